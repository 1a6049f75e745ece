//! A note in the user's editor.

use std::{env, fs, io, path::Path, process::Command};

use agenttool_sdk::{
    Code, Digest, Error, Result, Timestamp,
    notes::{Change, Folder, Saved, Status, Writable},
    private_file,
};

use crate::input;

/// Starts the name of the file that `--edit` works on.
pub(crate) const DRAFT_PREFIX: &str = "draft-";

/// As much as a note's file can be and still be opened.
const MAX_DRAFT_BYTES: usize = 16 << 20;

/// Edits a draft, so the lock is not held while someone types. A refused draft is kept.
pub(crate) fn edit(
    folder: &Folder,
    slot: Writable,
    save: impl FnOnce(Change<'_>) -> Result<Saved>,
) -> Result<Option<Saved>> {
    let now = Timestamp::now();
    let (before, expect) = match folder.note(slot.slot(), now) {
        Ok(note) => (note.content.unwrap_or_default(), note.sha256.unwrap_or(Digest::of(""))),
        Err(_) if folder.status(now)?.note(slot.slot()).status == Status::Missing => {
            (String::new(), Digest::of(""))
        }
        Err(cause) => return Err(cause),
    };
    let failed = |cause| private_file::write_failed(folder.path(), &cause);
    let draft = tempfile::Builder::new()
        .prefix(&format!("{DRAFT_PREFIX}{slot}-"))
        .suffix(".md")
        .tempfile_in(folder.path());
    let mut draft = draft.map_err(failed)?.into_temp_path();
    fs::write(&draft, &before).map_err(failed)?;

    let edited = run_editor(&draft);
    let saved = || match input::bytes(Some(&draft), MAX_DRAFT_BYTES)? {
        after if after == before.as_bytes() => Ok(None),
        after => {
            edited.clone().and_then(|()| save(Change::Replace { text: &after, expect })).map(Some)
        }
    };
    match saved() {
        Ok(None) => edited.map(|()| None),
        Ok(saved) => Ok(saved),
        Err(refusal) => {
            draft.disable_cleanup(true);
            let hint = format!("your text is kept in {}; {}", draft.display(), refusal.hint());
            Err(refusal.with_hint(hint))
        }
    }
}

fn run_editor(draft: &Path) -> Result<()> {
    let failed = |what: &dyn std::fmt::Display| {
        Error::new(
            Code::EditorFailed,
            format_args!("the editor {what}"),
            "set VISUAL or EDITOR to an editor that waits",
        )
    };
    let chosen = ["VISUAL", "EDITOR"]
        .iter()
        .find_map(|name| env::var(name).ok().filter(|line| !line.is_empty()));
    let words =
        shlex::split(chosen.as_deref().unwrap_or(if cfg!(windows) { "notepad" } else { "vi" }))
            .unwrap_or_default();
    let (program, arguments) = words.split_first().ok_or_else(|| failed(&"is not a command"))?;
    // Our stdout is for the receipt.
    match Command::new(program).args(arguments).arg(draft).stdout(io::stderr()).status() {
        Ok(status) if status.success() => Ok(()),
        Ok(status) => Err(failed(&format_args!("failed ({status})"))),
        Err(cause) => Err(failed(&format_args!("cannot start: {cause}"))),
    }
}
