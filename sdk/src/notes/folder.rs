use std::{
    fs, io,
    path::{Path, PathBuf},
};

use super::{
    Advice, FolderStatus, LocalContext, Manifest, Note, Policy, Slot, Status,
    stored::{self, Stored},
};
use crate::{
    Code, Digest, Error, FileLock, Result, Timestamp,
    private_file::{self, Exposure},
    shell, text,
};

/// Room for the longest note in UTF-16, or thick with colour codes.
const RENDER_READ_LIMIT: usize = 64 << 10;

/// A private notes folder. Each call reads the files anew.
#[derive(Clone, Debug)]
pub struct Folder {
    path: PathBuf,
}

impl Folder {
    /// The largest file that is hashed, shown or saved over.
    pub const MAX_FILE_BYTES: usize = 16 << 20;

    /// Opens a folder, or a link to one, that only this user can enter.
    ///
    /// # Errors
    /// [`Code::MissingRoot`] or [`Code::UnsafeRoot`].
    pub fn open(path: impl Into<PathBuf>) -> Result<Self> {
        let path = path.into();
        let refuse = |cause: &dyn std::fmt::Display, hint: &str| {
            let message = format_args!("the notes folder {} {cause}", path.display());
            Err(Error::new(Code::UnsafeRoot, message, hint))
        };
        let metadata = match fs::metadata(&path) {
            Ok(metadata) if metadata.is_dir() => metadata,
            Ok(_) => {
                return refuse(&"is not a directory", "name the folder that holds manifest.json");
            }
            Err(cause) if cause.kind() == io::ErrorKind::NotFound => {
                return Err(Error::new(
                    Code::MissingRoot,
                    format_args!("there is no notes folder at {}", path.display()),
                    format_args!("run `connect init --dir {}`", shell::quote_path(&path)),
                ));
            }
            Err(cause) => {
                return refuse(&format_args!("cannot be opened: {cause}"), "check the path");
            }
        };
        match private_file::exposure(&metadata, 0o077) {
            None => Ok(Self { path }),
            Some(open @ Exposure::Mode(_)) => {
                refuse(&open, &format!("run `chmod 700 {}`", shell::quote_path(&path)))
            }
            Some(foreign) => refuse(&foreign, "use a folder of your own"),
        }
    }

    /// The path that the folder was opened with.
    pub fn path(&self) -> &Path {
        &self.path
    }

    /// Reads the manifest, and gives the digest of its file.
    ///
    /// # Errors
    /// [`Code::ManifestUnavailable`] or [`Code::InvalidManifest`].
    pub fn manifest(&self) -> Result<(Manifest, Digest)> {
        let (name, limit) = (Manifest::FILE_NAME, Manifest::MAX_FILE_BYTES);
        let restore =
            "restore it from a backup, or copy the one that `connect init` makes in a new folder";
        let Advice { cause, remedy } = match &Stored::read(&self.path.join(name), limit) {
            Stored::File { bytes, .. } => match text::plain(bytes) {
                Ok(plain) if text::is_blank(&plain) => Advice::new("is empty", restore),
                Ok(plain) => return Ok((Manifest::parse(&plain)?, Digest::of(bytes))),
                Err(fault) => {
                    Advice::new(format!("is not plain text: {fault}"), "save it as UTF-8")
                }
            },
            Stored::Unread { size, .. } => {
                Advice::new(format!("is {size} bytes, over its limit of {limit}"), restore)
            }
            Stored::Unsafe(advice) => advice.clone(),
            Stored::Missing => self.misnamed(name, name).unwrap_or_else(|| {
                let remedy =
                    format!("if the folder is empty, run `connect init` on it; else {restore}");
                Advice::new("does not exist", remedy)
            }),
        };
        let message = format!("{} {cause}", self.path.join(name).display());
        Err(Error::new(Code::ManifestUnavailable, message, remedy))
    }

    /// Inspects every slot, enabled or not.
    ///
    /// # Errors
    /// As [`Folder::manifest`]. A faulty note is a [`Status`], never an error.
    pub fn status(&self, now: Timestamp) -> Result<FolderStatus> {
        let (manifest, digest) = self.manifest()?;
        let judge = |policy| self.judge(policy, Self::MAX_FILE_BYTES, now);
        Ok(FolderStatus::new(&manifest, digest, judge))
    }

    /// Reads the enabled notes and fits them to the budget.
    ///
    /// # Errors
    /// As [`Folder::manifest`]. A faulty note is a [`Status`], never an error.
    pub fn render(&self, now: Timestamp) -> Result<LocalContext> {
        let (manifest, digest) = self.manifest()?;
        let judge = |policy| self.judge(policy, RENDER_READ_LIMIT, now);
        Ok(LocalContext::new(&manifest, digest, now, judge))
    }

    /// One note with its text, even if it is stale, over its limit or turned off.
    ///
    /// # Errors
    /// As [`Folder::manifest`], or [`Code::NoteUnavailable`] if it is missing, unsafe or not text.
    pub fn note(&self, slot: Slot, now: Timestamp) -> Result<Note> {
        let stored = Stored::read(&self.path.join(slot.file_name()), Self::MAX_FILE_BYTES);
        let content = match &stored {
            Stored::File { bytes, .. } => text::plain(bytes).ok().map(String::from),
            _ => None,
        };
        let note = Note::judge(self.manifest()?.0.policy(slot), stored, now);
        match (content, &note.advice) {
            (None, Some(Advice { cause, remedy })) => Err(Error::new(
                Code::NoteUnavailable,
                format_args!("{} {cause}", note.path),
                remedy,
            )),
            (content, _) => Ok(Note { content, ..note }),
        }
    }

    /// Changes the manifest under its lock, and gives the new one. A change of nothing writes nothing.
    ///
    /// # Errors
    /// As [`Folder::manifest`], `change`'s own, [`Code::WriteLocked`] or [`Code::WriteFailed`].
    pub fn update_manifest(
        &self,
        change: impl FnOnce(&mut Manifest) -> Result<()>,
    ) -> Result<Manifest> {
        let _lock = FileLock::acquire(self.lock_path("manifest"))?;
        let (before, _) = self.manifest()?;
        let mut after = before.clone();
        change(&mut after)?;
        if after != before {
            private_file::replace(
                &self.path.join(Manifest::FILE_NAME),
                after.to_json().as_bytes(),
            )?;
        }
        Ok(after)
    }

    /// The lock files that writers of this folder use.
    pub fn lock_paths(&self) -> [PathBuf; 3] {
        ["handoff", "memory", "manifest"].map(|name| self.lock_path(name))
    }

    pub(super) fn lock_path(&self, name: impl std::fmt::Display) -> PathBuf {
        self.path.join(format!(".{name}.lock"))
    }

    fn judge(&self, policy: Policy, read_limit: usize, now: Timestamp) -> Note {
        let name = policy.id.file_name();
        let mut note = Note::judge(policy, Stored::read(&self.path.join(name), read_limit), now);
        if note.status == Status::Missing {
            note.advice = self.misnamed(name, &format!("{}.md", policy.id)).or(note.advice);
        }
        note
    }

    fn misnamed(&self, name: &str, alias: &str) -> Option<Advice> {
        let found = stored::lookalike(&self.path, name, alias)?;
        Some(Advice::new(
            format!("does not exist, but {found} does"),
            format!("rename it to {name}"),
        ))
    }
}
