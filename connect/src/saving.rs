//! Saves a note for a command or a tool, and says what came of it.

use std::path::Path;

use agenttool_sdk::{
    Result,
    context::BriefOptions,
    notes::{Change, Note, SaveOptions, Saved, Status, Writable},
    records::{AddOptions, Store},
    secret_shapes,
};

use crate::{
    delivery::{brief, notes_alone},
    hints,
    output::{self, Report},
    remote::HostedArgs,
    scope::Scope,
};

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
    notices_after(scope, saved).iter().for_each(|notice| output::note(notice));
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

/// What the writer of a note should know about its fate.
pub(crate) fn notices_after(scope: &Scope, saved: &Saved) -> Vec<String> {
    let (slot, mut notices) = (saved.source.slot(), Vec::new());
    if let count @ 1.. = saved.moved_to.len() {
        let what = match count {
            1 => "paragraph".to_owned(),
            _ => format!("{count} paragraphs"),
        };
        notices.push(format!(
            "the {slot} note was full, so its oldest {what} moved into records, where `connect records search` and `connect --recall` look"
        ));
    }
    let replaced = saved
        .kept_as
        .and_then(|version| scope.open().ok()?.version_bytes(saved.source, Some(version)).ok());
    if let Some(found) =
        replaced.and_then(|bytes| secret_shapes::find(&agenttool_sdk::text::decode(&bytes).ok()?))
    {
        notices.push(format!(
            "the replaced text holds {}; `connect history --purge` erases it",
            found.kind
        ));
    }
    // The save is done, so a fault from here on only means that there is less to say.
    let Ok(context) = notes_alone(scope) else { return notices };
    if let note @ Note { advice: Some(advice), .. } = context.local.note(slot)
        && note.status != Status::Empty
    {
        notices.push(format!(
            "saved, but not delivered ({}): {} {}; {}",
            note.status, note.path, advice.cause, advice.remedy
        ));
    }
    for over in brief(scope, &HostedArgs::default(), &context.into())
        .map(|brief| brief.notes_over_cap)
        .unwrap_or_default()
    {
        notices.push(format!(
            "the hook will leave out the {over} note: with the notes before it, it passes the hosts' cap of {} bytes; shorten one, or reorder with `connect slot set {over} --position 1`",
            BriefOptions::HOST_CAP_BYTES
        ));
    }
    notices
}
