//! Reads one file of a folder, refusing whatever another user could have put there.

use std::{
    fs::{self, Metadata},
    io::{self, ErrorKind},
    path::Path,
};

use super::Advice;
use crate::{
    Timestamp,
    private_file::{self, Exposure},
};

/// The private folder already keeps readers out; a world-writable file may have other ways in.
const WORLD_WRITABLE: u32 = 0o002;

/// What is on disk under one name.
#[derive(Debug)]
pub(super) enum Stored {
    Missing,
    Unsafe(Advice),
    /// Over the limit, so not read.
    Unread {
        size: u64,
        modified_at: Timestamp,
    },
    File {
        bytes: Vec<u8>,
        modified_at: Timestamp,
    },
}

impl Stored {
    pub(super) fn read(path: &Path, limit: usize) -> Self {
        Self::try_read(path, limit).unwrap_or_else(|cause| match cause.kind() {
            ErrorKind::NotFound => Self::Missing,
            _ if path.is_symlink() => Self::refused(
                "is a symbolic link",
                "replace the link with the file itself; the whole folder may be a link",
            ),
            _ => Self::refused(format!("cannot be read: {cause}"), "make it readable by you"),
        })
    }

    fn try_read(path: &Path, limit: usize) -> io::Result<Self> {
        let file = private_file::open_unfollowed(path)?;
        let before = file.metadata()?;
        if let Some(refusal) = Self::refusal(&before) {
            return Ok(refusal);
        }
        let (size, modified) = (before.len(), before.modified()?);
        if size > limit as u64 {
            return Ok(Self::Unread { size, modified_at: modified.into() });
        }
        let bytes = private_file::read_within(&file, limit)?;
        if bytes.len() as u64 != size || file.metadata()?.modified()? != modified {
            return Ok(Self::refused("changed while it was being read", "try again"));
        }
        Ok(Self::File { bytes, modified_at: modified.into() })
    }

    fn refusal(metadata: &Metadata) -> Option<Self> {
        if !metadata.is_file() {
            return Some(Self::refused("is not a regular file", "replace it with a text file"));
        }
        private_file::exposure(metadata, WORLD_WRITABLE).map(|exposure| match exposure {
            Exposure::Mode(mode) => Self::refused(
                format!("is writable by everyone (mode {mode:04o})"),
                "check its text, then `chmod 600` it",
            ),
            Exposure::ForeignOwner(_) => {
                Self::refused(exposure.to_string(), "check its text, then `chown` it to yourself")
            }
        })
    }

    fn refused(cause: impl Into<String>, remedy: &str) -> Self {
        Self::Unsafe(Advice::new(cause, remedy))
    }
}

/// A file that was probably meant to be `name`: `Handoff.md`, or Notepad's `handoff.md.txt`.
pub(super) fn lookalike(folder: &Path, name: &str, alias: &str) -> Option<String> {
    let spellings = [name.to_owned(), format!("{name}.txt"), alias.to_owned()];
    fs::read_dir(folder)
        .ok()?
        .take(1000)
        .filter_map(|entry| entry.ok()?.file_name().into_string().ok())
        .find(|found| spellings.iter().any(|spelling| found.eq_ignore_ascii_case(spelling)))
}
