//! The main job, assembled once for every caller.

#[cfg(feature = "hosted")]
mod online;
#[cfg(feature = "records")]
mod recall;

use std::{
    path::{Path, PathBuf},
    time::Duration,
};

use crate::{
    Code, Context, Error, Result, Timestamp,
    context::{HostedInput, PartialTarget, Recalled, Verified, merge_recalled},
    notes::{Folder, InMemory, LocalContext},
    private_file,
};

/// Assembles an agent's [`Context`]: notes, then any recalled records, then hosted memories or a
/// snapshot of them.
///
/// ```
/// use agenttool_sdk::{Timestamp, WorkingSet, context::PartialTarget, notes::{InMemory, Slot}};
///
/// let notes = InMemory::default().with(Slot::Handoff, "Next: run the migration.");
/// let context = WorkingSet::in_memory(notes).offline(PartialTarget::default(), Timestamp::now())?;
/// assert_eq!(context.used_bytes, 24);
/// # Ok::<(), agenttool_sdk::Error>(())
/// ```
#[derive(Clone, Debug)]
#[must_use]
pub struct WorkingSet {
    notes: Notes,
    falls_back: bool,
    snapshot: Option<PathBuf>,
    snapshot_max_age: Duration,
    #[cfg(feature = "hosted")]
    save_snapshot: Option<PathBuf>,
    #[cfg(feature = "records")]
    recall: Option<crate::records::Recall>,
}

#[derive(Clone, Debug)]
enum Notes {
    Folder(PathBuf),
    InMemory(InMemory),
}

impl WorkingSet {
    /// The default age past which a snapshot is refused.
    pub const DEFAULT_SNAPSHOT_MAX_AGE: Duration = Duration::from_hours(24);

    /// Takes the notes from a folder, which is read anew on each call.
    pub fn folder(path: impl Into<PathBuf>) -> Self {
        Self::new(Notes::Folder(path.into()))
    }

    /// Takes the notes from the application.
    pub fn in_memory(notes: InMemory) -> Self {
        Self::new(Notes::InMemory(notes))
    }

    fn new(notes: Notes) -> Self {
        Self {
            notes,
            falls_back: false,
            snapshot: None,
            snapshot_max_age: Self::DEFAULT_SNAPSHOT_MAX_AGE,
            #[cfg(feature = "hosted")]
            save_snapshot: None,
            #[cfg(feature = "records")]
            recall: None,
        }
    }

    /// Delivers the notes even when the hosted side fails, with the failure in
    /// [`Hosted::failure`](crate::context::Hosted::failure).
    pub fn fall_back_to_local(mut self) -> Self {
        self.falls_back = true;
        self
    }

    /// Takes memories from this snapshot when offline, and when a fetch that may fall back meets
    /// an [outage](Error::is_outage). A refused credential never falls back to a snapshot.
    pub fn snapshot(mut self, path: impl Into<PathBuf>) -> Self {
        self.snapshot = Some(path.into());
        self
    }

    /// Refuses a snapshot older than this.
    pub fn snapshot_max_age(mut self, max_age: Duration) -> Self {
        self.snapshot_max_age = max_age;
        self
    }

    /// Assembles the context with no credential and no network.
    ///
    /// A snapshot must be of whatever `named` names.
    ///
    /// # Errors
    /// The folder's; and the record store's and the snapshot's, unless
    /// [falling back](WorkingSet::fall_back_to_local).
    pub fn offline(&self, named: PartialTarget, now: Timestamp) -> Result<Context> {
        let (local, recalled) = self.local(now)?;
        let hosted =
            match self.snapshot.as_deref().map(|path| self.read_snapshot(path, &named, now)) {
                None => HostedInput::Offline(named),
                Some(Ok(reply)) => HostedInput::Snapshot(reply, None),
                Some(Err(cause)) if self.falls_back => HostedInput::Unavailable(named, cause),
                Some(Err(cause)) => return Err(cause),
            };
        Ok(merge_recalled(local, recalled, hosted, now))
    }

    /// The notes alone, with `cause` as the reason that no hosted read could even be tried.
    ///
    /// # Errors
    /// The folder's.
    pub fn unavailable(&self, cause: Error, now: Timestamp) -> Result<Context> {
        let (local, recalled) = self.local(now)?;
        let hosted = HostedInput::Unavailable(PartialTarget::default(), cause);
        Ok(merge_recalled(local, recalled, hosted, now))
    }

    fn local(&self, now: Timestamp) -> Result<(LocalContext, Option<Recalled>)> {
        let local = match &self.notes {
            Notes::Folder(path) => Folder::open(path)?.render(now)?,
            Notes::InMemory(notes) => notes.render(now),
        };
        #[cfg(feature = "records")]
        if let Some(recall) = &self.recall {
            let recalled = self.recalled(recall, local.budget_bytes - local.used_bytes)?;
            return Ok((local, Some(recalled)));
        }
        Ok((local, None))
    }

    fn read_snapshot(
        &self,
        path: &Path,
        named: &PartialTarget,
        now: Timestamp,
    ) -> Result<Verified> {
        let text =
            private_file::read_text(path, Verified::MAX_SNAPSHOT_BYTES).map_err(|cause| {
                Error::new(
                    Code::SnapshotUnavailable,
                    format_args!("cannot read the snapshot {}: {cause}", path.display()),
                    "save one with --save-snapshot while online",
                )
            })?;
        Verified::from_snapshot(&text, named, self.snapshot_max_age, now)
    }
}
