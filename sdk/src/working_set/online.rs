//! The part of the job that needs the network.

use std::path::PathBuf;

use super::{Notes, WorkingSet};
use crate::{
    Client, Code, Context, Error, Result, Subject,
    context::{HostedInput, Target, Verified, merge_recalled},
    notes::{Manifest, Slot},
    private_file,
    transport::blocking,
};

impl WorkingSet {
    /// Keeps each verified reply in this file, readable by its owner only.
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
            if let Notes::Folder(folder) = notes {
                let names = Slot::ALL.map(Slot::file_name).into_iter().chain([Manifest::FILE_NAME]);
                if names
                    .map(|name| folder.join(name))
                    .any(|own| same_file::is_same_file(own, &path).unwrap_or(false))
                {
                    let message = format_args!("{} is part of the notes folder", path.display());
                    return Err(Error::new(
                        Code::WriteFailed,
                        message,
                        "give the snapshot a file of its own",
                    ));
                }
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
