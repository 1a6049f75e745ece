//! The folder, its locks, its notes and their history.

use std::{fs, path::Path};

use agenttool_sdk::{
    FileLock, LockState, Timestamp,
    notes::{Folder, Note, Slot, Status, Writable},
    private_file::{self, Exposure},
    secret_shapes, shell, text,
};

use super::{Checkup, Level};
use crate::{editor::DRAFT_PREFIX, scope::Scope};

/// Gives nothing if the folder cannot be read at all.
pub(super) fn check(checkup: &mut Checkup, scope: &Scope) -> Option<()> {
    if !check_mode(checkup, &scope.notes) {
        return None;
    }
    let (folder, now) = (checkup.passed("folder", scope.open())?, Timestamp::now());
    let local = checkup.passed("manifest", folder.render(now))?;
    checkup.ok(
        "folder",
        format!(
            "private, with {} of its {} bytes of budget used",
            local.used_bytes, local.budget_bytes
        ),
    );
    folder.lock_paths().into_iter().for_each(|lock| check_lock(checkup, &lock));
    local.sources.iter().for_each(|note| check_note(checkup, note));
    check_secrets(checkup, &folder, now);
    check_drafts(checkup, &folder);
    Some(())
}

/// Whether there is any point in looking further.
fn check_mode(checkup: &mut Checkup, path: &Path) -> bool {
    // Only a folder of notes: `--dir ~` must not lock a home directory.
    let is_notes = path.join(agenttool_sdk::notes::Manifest::FILE_NAME).exists();
    let exposure = fs::metadata(path)
        .ok()
        .filter(|_| is_notes)
        .and_then(|found| private_file::exposure(&found, 0o077));
    let Some(open @ Exposure::Mode(_)) = exposure else { return true };
    let remedy = format!("run `chmod 700 {}`", shell::quote_path(path));
    checkup.fixable("folder", format!("the folder {open} [unsafe_root]"), &remedy, || {
        private_file::set_mode(path, 0o700)
            .map_err(|cause| private_file::write_failed(path, &cause))
    });
    checkup.may_fix
}

fn check_lock(checkup: &mut Checkup, lock: &Path) {
    let name = lock.file_name().unwrap_or_default().display();
    match FileLock::state(lock) {
        LockState::Free | LockState::Held => {}
        LockState::Abandoned => {
            let message = format!("{name} was left by a killed writer, and blocks Local Starter");
            checkup.fixable("locks", message, "the next save clears it", || {
                FileLock::acquire(lock.to_owned()).map(drop)
            });
        }
        LockState::Foreign => {
            let remedy =
                format!("if no other tool is saving, run `rm {}`", shell::quote_path(lock));
            checkup.found(
                Level::Problem,
                "locks",
                format!("{name} is another tool's lock, and blocks saves"),
                remedy,
            );
        }
    }
}

fn check_note(checkup: &mut Checkup, note: &Note) {
    let level = match note.status {
        Status::Disabled | Status::Empty => return,
        Status::Stale | Status::Missing => Level::Warning,
        _ => Level::Problem,
    };
    if let Some(advice) = &note.advice {
        checkup.found(
            level,
            "notes",
            format!("{} {} [{}]", note.path, advice.cause, note.status),
            &advice.remedy,
        );
    }
}

fn check_secrets(checkup: &mut Checkup, folder: &Folder, now: Timestamp) {
    for note in Slot::ALL.into_iter().filter_map(|slot| folder.note(slot, now).ok()) {
        if let Some(found) = note.text().and_then(secret_shapes::find) {
            let message = format!(
                "line {} of {} holds what looks like {}",
                found.line, note.path, found.kind
            );
            checkup.found(
                Level::Problem,
                "secrets",
                message,
                "remove it, run `connect history --purge`, and replace the secret",
            );
        }
    }
    for slot in Writable::ALL {
        for kept in checkup.passed("history", folder.history(slot)).unwrap_or_default() {
            let bytes = folder.version_bytes(slot, Some(kept.version)).unwrap_or_default();
            let text = text::decode(&bytes).unwrap_or_else(|_| String::from_utf8_lossy(&bytes));
            if let Some(found) = secret_shapes::find(&text) {
                let message = format!(
                    "version {} in the history of the {slot} note holds what looks like {}",
                    kept.version, found.kind
                );
                checkup.found(
                    Level::Problem,
                    "secrets",
                    message,
                    format!("run `connect history {slot} --purge`"),
                );
            }
        }
    }
}

fn check_drafts(checkup: &mut Checkup, folder: &Folder) {
    for entry in fs::read_dir(folder.path()).into_iter().flatten().flatten() {
        let name = entry.file_name().to_string_lossy().into_owned();
        if name.starts_with(DRAFT_PREFIX) {
            let text =
                private_file::read_text(&entry.path(), Folder::MAX_FILE_BYTES).unwrap_or_default();
            let (level, what) = match secret_shapes::find(&text) {
                Some(found) => {
                    (Level::Problem, format!(", and holds what looks like {}", found.kind))
                }
                None => (Level::Warning, String::new()),
            };
            let remedy = format!(
                "save what you need of it, then run `rm {}`",
                shell::quote_path(&entry.path())
            );
            checkup.found(
                level,
                "drafts",
                format!("{name} is an edit that was not saved{what}"),
                remedy,
            );
        }
    }
}
