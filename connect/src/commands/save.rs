//! `handoff` and `memory`.

use std::{env, fs, io, path::Path, process::Command};

use agenttool_sdk::{
    Code, Digest, Error, Result, Timestamp,
    notes::{Change, Folder, Manifest, SaveOptions, Saved, Status, Writable},
    private_file,
    records::{AddOptions, Store},
};
use clap::Args;

use crate::{
    delivery, hints, input,
    output::{self, Report},
    scope::{FolderArg, Scope},
};

/// Starts the name of the file that `--edit` works on.
pub(crate) const DRAFT_PREFIX: &str = "draft-";

#[derive(Debug, Args)]
pub(crate) struct Save {
    /// Replace the note with stdin, if its digest is still this one (`status` shows it)
    #[arg(long, value_name = "SHA256")]
    expect: Option<Digest>,
    /// Add stdin to the end of the note; a bound project's full memory overflows into records
    #[arg(long, group = "how", conflicts_with = "expect")]
    append: bool,
    /// Open the note in $VISUAL or $EDITOR
    #[arg(long, group = "how", conflicts_with = "expect")]
    edit: bool,
    /// Empty the note
    #[arg(long, group = "how")]
    clear: bool,
    /// Save even if the text looks like it holds a key
    #[arg(long)]
    allow_secret: bool,
    #[command(flatten)]
    folder: FolderArg,
    #[command(flatten)]
    report: Report,
}

impl Save {
    pub(crate) fn run(self, slot: Writable) -> Result<String> {
        let scope = self.folder.scope()?;
        let save = |change: Change<'_>| apply(&scope, slot, change, self.allow_secret);
        let saved = match self.expect {
            _ if self.append => save(Change::Append(&read_input()?))?,
            _ if self.edit => match edit(&scope.open()?, slot, save)? {
                Some(saved) => saved,
                None => {
                    output::note("nothing was changed");
                    return Ok(String::new());
                }
            },
            expect if self.clear => save(Change::Clear(expect))?,
            Some(expect) => save(Change::Replace { text: &read_input()?, expect })?,
            None => {
                return Err(Error::new(
                    Code::InvalidExpectedHash,
                    "replacing a note needs the digest that you last saw, so that no update is lost",
                    "add --expect SHA256 from `connect status`; or use --append, --edit or --clear",
                ));
            }
        };
        Ok(receipt(&scope, &saved, self.report))
    }
}

pub(crate) fn apply(
    scope: &Scope,
    slot: Writable,
    change: Change<'_>,
    allow_secret: bool,
) -> Result<Saved> {
    // Past a file size limit, fail the write instead of dying with the lock held.
    #[cfg(unix)]
    {
        static CAUGHT: std::sync::Once = std::sync::Once::new();
        CAUGHT.call_once(|| {
            _ = signal_hook::flag::register(signal_hook::consts::SIGXFSZ, std::sync::Arc::default())
        });
    }
    // A restored handoff was not written on this branch.
    let branch = scope.branch().filter(|_| !matches!(change, Change::Restore(_)));
    let (folder, options) = (scope.open()?, SaveOptions { allow_secret, branch });
    match (slot, change, &scope.binding) {
        (Writable::Memory, Change::Append(text), Some(binding)) => {
            let archive = |paragraphs: &[&str]| archive(&binding.records_folder(), paragraphs);
            folder.append_making_room(slot, text, &options, archive)
        }
        _ => folder.save(slot, change, &options),
    }
}

fn archive(store: &Path, paragraphs: &[&str]) -> Result<Vec<String>> {
    // They were let into the note, and refusing one now would block every later append.
    let options = AddOptions { allow_secret: true, ..AddOptions::default() };
    let added = Store::create(store)?.add_texts(paragraphs, &options)?;
    Ok(added.iter().map(|added| added.id.to_string()).collect())
}

pub(crate) fn receipt(scope: &Scope, saved: &Saved, report: Report) -> String {
    delivery::notices_after(scope, saved).iter().for_each(|notice| output::note(notice));
    report.render(saved, || {
        let undo = saved.kept_as.map(|version| {
            hints::placed(&format!("To undo: `connect restore {} {version}`\n", saved.source))
        });
        format!(
            "Saved the {} note: {} bytes, SHA-256 {}\n{}",
            saved.source,
            saved.bytes,
            saved.sha256,
            undo.unwrap_or_default()
        )
    })
}

fn read_input() -> Result<Vec<u8>> {
    let bytes = input::bytes(None, *Manifest::NOTE_BYTES.end())?;
    input::decoded(&bytes)?;
    Ok(bytes)
}

/// Edits a draft, so the lock is not held while someone types. A refused draft is kept.
fn edit(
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
    let after = fs::read(&draft).map_err(failed)?;
    if after == before.as_bytes() {
        return edited.map(|()| None);
    }
    edited.and_then(|()| save(Change::Replace { text: &after, expect })).map(Some).map_err(
        |refusal| {
            draft.disable_cleanup(true);
            let hint = format!("your text is kept in {}; {}", draft.display(), refusal.hint());
            refusal.with_hint(hint)
        },
    )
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
