//! The part of the job that needs the network.

use std::path::{Path, PathBuf};

use super::{Notes, WorkingSet};
use crate::{
    Client, Code, Context, Error, Result, Subject, blocking,
    context::{HostedInput, Target, Verified, merge_recalled},
    notes::{Manifest, Slot},
    private_file,
};

impl Notes {
    /// Whether `path` is one of the folder's own files, made yet or not.
    fn has_file(&self, path: &Path) -> bool {
        let (Self::Folder(folder), Ok(path)) = (self, private_file::resolved(path)) else {
            return false;
        };
        let mut names = Slot::ALL.map(Slot::file_name).into_iter().chain([Manifest::FILE_NAME]);
        names.any(|name| private_file::resolved(&folder.join(name)).is_ok_and(|own| own == path))
    }
}

impl WorkingSet {
    /// Keeps each verified reply in this file, readable by its owner only. It replaces nothing but
    /// an earlier snapshot.
    pub fn save_snapshot(mut self, path: impl Into<PathBuf>) -> Self {
        self.save_snapshot = Some(path.into());
        self
    }

    /// Reads the notes, then fetches, verifies and merges the subject's memories.
    ///
    /// # Errors
    /// The folder's, before anything is sent. Unless [falling back](WorkingSet::fall_back_to_local),
    /// also those of [`Client::local_context`] and a failure to save the snapshot.
    pub async fn fetch(&self, client: &Client, subject: Subject) -> Result<Context> {
        let (this, now) = (self.clone(), client.now());
        let (local, recalled) = blocking(move || this.local(now)).await?;
        let (hosted, snapshot_not_saved) = match client.local_context(subject).await {
            Ok(reply) => match self.keep(&reply).await {
                Err(cause) if !self.falls_back => return Err(cause),
                kept => (HostedInput::Fetched(reply), kept.err()),
            },
            Err(cause) if self.falls_back => (self.stand_in(client, subject, cause).await, None),
            Err(cause) => return Err(cause),
        };
        Ok(Context { snapshot_not_saved, ..merge_recalled(local, recalled, hosted, client.now()) })
    }

    async fn keep(&self, reply: &Verified) -> Result<()> {
        let Some(path) = self.save_snapshot.clone() else { return Ok(()) };
        let (notes, text) = (self.notes.clone(), reply.to_snapshot());
        blocking(move || {
            let is_taken = match private_file::read_text(&path, Verified::MAX_SNAPSHOT_BYTES) {
                Ok(present) => !Verified::may_replace(&present)?,
                Err(_) => path.is_file(),
            };
            if is_taken || notes.has_file(&path) {
                let message = format_args!(
                    "{} is a note, or holds something other than a snapshot",
                    path.display()
                );
                return Err(Error::new(
                    Code::WriteFailed,
                    message,
                    "give the snapshot a file of its own, or remove that one",
                ));
            }
            private_file::replace(&path, text.as_bytes())
        })
        .await
    }

    async fn stand_in(&self, client: &Client, subject: Subject, cause: Error) -> HostedInput {
        let target = Target { origin: client.origin().clone(), subject };
        if let Some(path) = self.snapshot.clone().filter(|_| cause.is_outage()) {
            let (this, named, now) = (self.clone(), target.clone().into(), client.now());
            // If the snapshot fails too, the outage is the cause worth telling.
            if let Ok(reply) = blocking(move || this.read_snapshot(&path, &named, now)).await {
                return HostedInput::Snapshot(reply, Some(cause));
            }
        }
        HostedInput::Unavailable(target.into(), cause)
    }
}
