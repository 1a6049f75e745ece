//! What a folder reports, in the shapes that AgentTool's own tools print.

use serde::Serialize;

use super::{Advice, Manifest, Note, Policy, Slot, Status};
use crate::{Digest, Timestamp};

const PERMISSIONS: &str = if cfg!(unix) { "posix-owner-only" } else { "windows-acl-unverified" };

/// What [`Folder::init`](super::Folder::init) makes.
#[derive(Clone, Debug, Serialize)]
#[serde(tag = "format", rename = "agenttool-local-init/v1")]
#[non_exhaustive]
pub struct InitReceipt {
    /// The files, in the order that they are written.
    pub created: Vec<&'static str>,
    /// How the folder is kept private.
    pub permissions: &'static str,
}

impl Default for InitReceipt {
    fn default() -> Self {
        let notes = Slot::ALL.into_iter().map(Slot::file_name);
        Self { created: notes.chain([Manifest::FILE_NAME]).collect(), permissions: PERMISSIONS }
    }
}

/// Every slot's standing, disabled ones included, without any text.
#[derive(Clone, Debug, Serialize)]
#[serde(tag = "format", rename = "agenttool-local-status/v1")]
#[non_exhaustive]
pub struct FolderStatus {
    /// The digest of the manifest file.
    pub manifest_sha256: Digest,
    /// How the folder is kept private.
    pub permissions: &'static str,
    /// The manifest's budget.
    pub budget_bytes: usize,
    /// The slots, in order of priority.
    pub sources: Vec<Note>,
}

impl FolderStatus {
    pub(super) fn new(
        manifest: &Manifest,
        manifest_sha256: Digest,
        judge: impl Fn(Policy) -> Note,
    ) -> Self {
        let inspect = |&policy| {
            let note = judge(policy);
            // A save treats an absent note as an empty one.
            let absent = (note.status == Status::Missing).then(|| Digest::of(""));
            Note { content: None, sha256: note.sha256.or(absent), ..note }
        };
        let sources = manifest.policies().iter().map(inspect).collect();
        let budget_bytes = manifest.budget_bytes();
        Self { manifest_sha256, permissions: PERMISSIONS, budget_bytes, sources }
    }

    /// One slot's standing.
    pub fn note(&self, slot: Slot) -> &Note {
        find(&self.sources, slot)
    }
}

/// The notes that fit the budget, whole, and the reason for each that is left out.
#[derive(Clone, Debug, Serialize)]
#[serde(tag = "format", rename = "agenttool-local-context/v1")]
#[non_exhaustive]
pub struct LocalContext {
    /// When the notes were read.
    pub generated_at: Timestamp,
    /// The digest of the manifest file.
    pub manifest_sha256: Digest,
    /// The manifest's budget.
    pub budget_bytes: usize,
    /// The UTF-8 bytes of the text delivered.
    pub used_bytes: usize,
    /// The slots, in order of priority.
    pub sources: Vec<Note>,
}

impl LocalContext {
    pub(super) fn new(
        manifest: &Manifest,
        manifest_sha256: Digest,
        now: Timestamp,
        judge: impl Fn(Policy) -> Note,
    ) -> Self {
        let (budget_bytes, mut used_bytes) = (manifest.budget_bytes(), 0);
        let admit = |&policy: &Policy| {
            let note = if policy.enabled { judge(policy) } else { Note::disabled(policy) };
            let Some(size) = note.text().map(str::len) else { return note };
            let left = budget_bytes - used_bytes;
            if size > left {
                let cause =
                    format!("needs {size} bytes, and earlier notes left {left} of the budget");
                let remedy = format!(
                    "`connect show {}` prints it; `connect slot set --budget BYTES` makes room",
                    note.id
                );
                return note.left_out(Status::Budget, Advice::new(cause, remedy));
            }
            used_bytes += size;
            Note { status: Status::Included, ..note }
        };
        let sources = manifest.policies().iter().map(admit).collect();
        Self { generated_at: now, manifest_sha256, budget_bytes, used_bytes, sources }
    }

    /// One slot's note.
    pub fn note(&self, slot: Slot) -> &Note {
        find(&self.sources, slot)
    }
}

fn find(notes: &[Note], slot: Slot) -> &Note {
    notes.iter().find(|note| note.id == slot).expect("every slot is listed")
}
