//! Replaced texts, kept as `.history/SLOT-NUMBER.md` with the time that each was written.

use std::{
    fs,
    io::{self, ErrorKind},
    path::{Path, PathBuf},
};

use serde::Serialize;

use super::{Folder, Writable, stored::Stored};
use crate::{
    Code, Error, FileLock, Result, Timestamp,
    private_file::{self, Staged},
};

/// A text that a save replaced.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct Version {
    /// The slot.
    pub source: Writable,
    /// Its number, which rises with each text kept for the slot.
    pub version: u64,
    /// The size of the file.
    pub bytes: u64,
    /// When the text was written.
    pub modified_at: Timestamp,
}

/// A version that is removed again unless its save goes ahead.
pub(super) struct Kept {
    version: u64,
    path: Option<PathBuf>,
}

impl Kept {
    pub(super) fn commit(mut self) -> u64 {
        self.path = None;
        self.version
    }
}

impl Drop for Kept {
    fn drop(&mut self) {
        if let Some(path) = &self.path {
            let _ = fs::remove_file(path);
            // This succeeds only if the folder is empty.
            let _ = path.parent().map(fs::remove_dir);
        }
    }
}

impl Folder {
    /// The most versions kept for each slot.
    pub const MAX_VERSIONS: usize = 100;
    /// The most bytes kept for each slot. The newest version is kept whatever its size.
    pub const MAX_HISTORY_BYTES: u64 = 1 << 20;

    /// A slot's kept versions, newest first.
    ///
    /// # Errors
    /// [`Code::HistoryUnavailable`].
    pub fn history(&self, slot: Writable) -> Result<Vec<Version>> {
        let path = self.history_path()?;
        let entries = match fs::read_dir(&path) {
            Err(cause) if cause.kind() == ErrorKind::NotFound => return Ok(Vec::new()),
            entries => entries.map_err(|cause| unavailable(&path, &cause))?,
        };
        let prefix = format!("{slot}-");
        let version = |entry: io::Result<fs::DirEntry>| {
            let entry = entry.ok()?;
            let version = entry
                .file_name()
                .to_str()?
                .strip_prefix(&prefix)?
                .strip_suffix(".md")?
                .parse()
                .ok()?;
            let metadata = entry.metadata().ok()?;
            let modified_at = metadata.modified().ok()?.into();
            Some(Version { source: slot, version, bytes: metadata.len(), modified_at })
        };
        let mut versions: Vec<_> = entries.filter_map(version).collect();
        versions.sort_by_key(|found| std::cmp::Reverse(found.version));
        Ok(versions)
    }

    /// The stored bytes of one version; by default the newest.
    ///
    /// # Errors
    /// [`Code::HistoryUnavailable`].
    pub fn version_bytes(&self, slot: Writable, version: Option<u64>) -> Result<Vec<u8>> {
        let newest = self.history(slot)?.first().map(|newest| newest.version);
        let path = version_path(&self.history_path()?, slot, version.or(newest).unwrap_or(1));
        match Stored::read(&path, Self::MAX_FILE_BYTES) {
            Stored::File { bytes, .. } => Ok(bytes),
            Stored::Unsafe(advice) => Err(unavailable(&path, &advice.cause)),
            Stored::Missing | Stored::Unread { .. } => Err(Error::new(
                Code::HistoryUnavailable,
                format_args!("the history has no such version of the {slot} note"),
                "`connect history` lists what is kept",
            )),
        }
    }

    /// Erases a slot's history, and gives the number of versions erased.
    ///
    /// # Errors
    /// [`Code::WriteLocked`], [`Code::HistoryUnavailable`] or [`Code::WriteFailed`].
    pub fn purge_history(&self, slot: Writable) -> Result<usize> {
        let _lock = FileLock::acquire(self.lock_path(slot))?;
        let (folder, versions) = (self.history_path()?, self.history(slot)?);
        // What killed writers left holds old text too.
        let drafts = private_file::temporaries_of(&self.path().join(slot.slot().file_name()))
            .chain(private_file::temporaries_of(&draft_path(&folder, slot)));
        for path in
            versions.iter().map(|kept| version_path(&folder, slot, kept.version)).chain(drafts)
        {
            fs::remove_file(&path).map_err(|cause| private_file::write_failed(&path, &cause))?;
        }
        Ok(versions.len())
    }

    /// Copies a text into the history, durably. The caller holds the slot's lock.
    pub(super) fn keep(&self, slot: Writable, bytes: &[u8], written: Timestamp) -> Result<Kept> {
        let folder = self.history_path()?;
        let version =
            self.history(slot)?.first().map_or(1, |newest| newest.version.saturating_add(1));
        let (path, draft) = (version_path(&folder, slot, version), draft_path(&folder, slot));
        let kept = Kept { version, path: Some(path.clone()) };
        private_file::temporaries_of(&draft).for_each(|left| _ = fs::remove_file(left));
        let write = || {
            if !folder.exists() {
                private_file::dir_builder().recursive(true).create(&folder)?;
                private_file::sync_parent(&folder)?;
            }
            let staged = Staged::write(&draft, bytes)?;
            staged.file().set_modified(written.into())?;
            staged.bound_for(&path).replace()
        };
        write().map_err(|cause| private_file::write_failed(&path, &cause))?;
        Ok(kept)
    }

    /// Drops the oldest versions past the limits. What it cannot drop, the next save will.
    pub(super) fn trim_history(&self, slot: Writable) {
        let (Ok(folder), Ok(versions)) = (self.history_path(), self.history(slot)) else { return };
        let mut total = 0;
        for (newer, kept) in versions.iter().enumerate() {
            total += kept.bytes;
            if newer >= Self::MAX_VERSIONS || (newer > 0 && total > Self::MAX_HISTORY_BYTES) {
                let _ = fs::remove_file(version_path(&folder, slot, kept.version));
            }
        }
    }

    fn history_path(&self) -> Result<PathBuf> {
        let path = self.path().join(".history");
        // A link could lead private text out of the private folder.
        if path.is_symlink() { Err(unavailable(&path, &"it is a symbolic link")) } else { Ok(path) }
    }
}

fn version_path(folder: &Path, slot: Writable, version: u64) -> PathBuf {
    folder.join(format!("{slot}-{version}.md"))
}

/// Drafts of every version share this name, so that a dead writer's can be found.
fn draft_path(folder: &Path, slot: Writable) -> PathBuf {
    folder.join(slot.to_string())
}

fn unavailable(path: &Path, cause: &dyn std::fmt::Display) -> Error {
    let message = format_args!("cannot use {}: {cause}", path.display());
    Error::new(Code::HistoryUnavailable, message, "move it out of the notes folder")
}
