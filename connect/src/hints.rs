//! Keeps a suggested command about the folder that was named, not about the project's binding.

use std::{path::Path, sync::OnceLock};

use agenttool_sdk::{frame, notes::Note, shell};

const NOTES_COMMANDS: [&str; 9] =
    ["doctor", "handoff", "history", "memory", "render", "restore", "show", "slot", "status"];

static FOLDER_FLAG: OnceLock<String> = OnceLock::new();

/// Records this process's `--dir`.
pub(crate) fn follow(folder: &Path) {
    FOLDER_FLAG.get_or_init(|| format!(" --dir {}", shell::quote_path(folder)));
}

/// `text`, which must be our own wording, with `--dir` added to each notes command in it.
pub(crate) fn placed(text: &str) -> String {
    let Some(flag) = FOLDER_FLAG.get() else { return text.to_owned() };
    let (mut placed, mut rest) = (String::new(), text);
    while let Some((before, after)) = rest.split_once("`connect ") {
        let Some((words, after)) = after.split_once('`') else { break };
        let needs_flag = !words.contains("--dir")
            && words.split(' ').next().is_some_and(|name| NOTES_COMMANDS.contains(&name));
        placed.extend([
            before,
            &frame::inline(&format!("connect {words}{}", if needs_flag { flag } else { "" })),
        ]);
        rest = after;
    }
    placed + rest
}

pub(crate) fn place_remedies(notes: &mut [Note]) {
    for advice in notes.iter_mut().filter_map(|note| note.advice.as_mut()) {
        advice.remedy = placed(&advice.remedy);
    }
}
