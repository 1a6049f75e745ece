//! Content on disk, named by its digest.
//!
//! Blobs are written and removed only under the database's write lock, so that `gc` cannot take
//! one whose record is about to be committed.

use std::{
    collections::HashSet,
    fs,
    io::{self, ErrorKind, Write},
    path::{Path, PathBuf},
    time::Duration,
};

use super::{Draft, Record};
use crate::{Code, Digest, Error, Result, private_file};

/// The Data node writes a blob before it takes the lock, so one with no record may yet get one.
const GRACE: Duration = Duration::from_mins(10);

#[derive(Debug)]
pub(super) struct Blobs {
    folder: PathBuf,
}

impl Blobs {
    pub(super) const FOLDER_NAME: &str = "blobs";

    pub(super) fn of_store(root: &Path) -> Self {
        Self { folder: root.join(Self::FOLDER_NAME) }
    }

    fn path(&self, digest: Digest) -> PathBuf {
        self.folder.join(format!("{digest:.2}")).join(format!("{digest}.blob"))
    }

    fn load(&self, digest: Digest, size: u64) -> io::Result<Vec<u8>> {
        let limit = u32::try_from(size).map_err(io::Error::other)? as usize;
        private_file::read_within(private_file::open_unfollowed(&self.path(digest))?, limit)
    }

    pub(super) fn read(&self, record: &Record) -> Result<Vec<u8>> {
        let (id, digest) = (record.id, record.content.sha256);
        let (code, fault) = match self.load(digest, record.content.size) {
            Ok(bytes) if Digest::of(&bytes) == digest => return Ok(bytes),
            Err(cause) if cause.kind() == ErrorKind::NotFound => {
                (Code::BlobNotFound, "is missing".to_owned())
            }
            Err(cause) if cause.kind() != ErrorKind::FileTooLarge => {
                (Code::BlobIntegrity, format!("cannot be read: {cause}"))
            }
            _ => (Code::BlobIntegrity, "does not match its digest".to_owned()),
        };
        Err(Error::new(
            code,
            format_args!("the content of {id} {fault}"),
            "add the same file or text again to repair it, or drop it with `connect records forget`",
        ))
    }

    /// Stores each content durably, over a damaged copy if there is one.
    ///
    /// In `bulk`, two syncs of the file system stand for two of each file, where that is possible.
    pub(super) fn write<'a>(
        &self,
        drafts: impl Iterator<Item = &'a Draft>,
        bulk: bool,
    ) -> Result<()> {
        self.try_write(drafts, bulk && cfg!(target_os = "linux"))
            .map_err(|cause| private_file::write_failed(&self.folder, &cause))
    }

    fn try_write<'a>(&self, drafts: impl Iterator<Item = &'a Draft>, bulk: bool) -> io::Result<()> {
        let (mut staged, mut seen, mut shards) = (Vec::new(), HashSet::new(), HashSet::new());
        for Draft { bytes, content, .. } in drafts.filter(|draft| seen.insert(draft.content.sha256))
        {
            let path = self.path(content.sha256);
            if shards.insert(content.sha256.as_bytes()[0]) {
                private_file::dir_builder().recursive(true).create(path.with_file_name(""))?;
            }
            if self.load(content.sha256, content.size).is_ok_and(|stored| stored == *bytes) {
                // A killed writer may have left it in place, with its name not yet synced.
                staged.push((None, path));
                continue;
            }
            let mut file = private_file::temporary_beside(&path)?;
            file.as_file_mut().write_all(bytes)?;
            if !bulk {
                file.as_file().sync_all()?;
            }
            staged.push((Some(file.into_temp_path()), path));
        }
        if staged.is_empty() {
            return Ok(());
        }
        if bulk {
            sync_file_system(&self.folder)?;
        }
        for (temporary, path) in staged {
            temporary.map(|temporary| temporary.persist(&path)).transpose()?;
            if !bulk {
                // The blob's folder may be new, and so may `blobs`.
                path.ancestors().take(3).try_for_each(private_file::sync_parent)?;
            }
        }
        if bulk { sync_file_system(&self.folder) } else { Ok(()) }
    }

    /// Removes what no live record needs, and gives the size of each file removed.
    pub(super) fn sweep(
        &self,
        live: &HashSet<Digest>,
        forgotten: &HashSet<Digest>,
    ) -> Result<Vec<u64>> {
        let is_garbage = |name: &str, file: &fs::DirEntry| {
            let is_old = || {
                let modified = file.metadata().and_then(|metadata| metadata.modified());
                modified.is_ok_and(|time| time.elapsed().is_ok_and(|age| age > GRACE))
            };
            let bare = name.trim_start_matches('.');
            let Some(digest) = bare.get(..64).and_then(Digest::from_hex) else { return false };
            let is_blob = name.get(64..) == Some(".blob");
            !(is_blob && live.contains(&digest)) && (forgotten.contains(&digest) || is_old())
        };
        let mut sizes = Vec::new();
        let mut sweep = || -> io::Result<()> {
            for shard in (0..=u8::MAX).map(|byte| self.folder.join(format!("{byte:02x}"))) {
                let files = match fs::read_dir(&shard) {
                    Err(cause) if cause.kind() == ErrorKind::NotFound => continue,
                    files => files?,
                };
                let mut last_removed = None;
                for file in files {
                    let file = file?;
                    if file.file_name().to_str().is_some_and(|name| is_garbage(name, &file)) {
                        sizes.push(file.metadata()?.len());
                        fs::remove_file(last_removed.insert(file.path()))?;
                    }
                }
                last_removed.as_deref().map(private_file::sync_parent).transpose()?;
            }
            Ok(())
        };
        sweep().map_err(|cause| private_file::write_failed(&self.folder, &cause))?;
        Ok(sizes)
    }
}

#[cfg(target_os = "linux")]
fn sync_file_system(inside: &Path) -> io::Result<()> {
    Ok(rustix::fs::syncfs(fs::File::open(inside)?)?)
}

#[cfg(not(target_os = "linux"))]
fn sync_file_system(_inside: &Path) -> io::Result<()> {
    Err(ErrorKind::Unsupported.into())
}
