//! Makes a new folder.

use std::{
    fs,
    io::{self, ErrorKind},
    path::{Path, PathBuf},
};

use super::{Folder, Manifest, Slot};
use crate::{
    Code, Digest, Error, Result,
    private_file::{self, Staged},
    shell,
};

impl Slot {
    /// The text that a new folder starts with.
    pub(super) fn template(self) -> &'static str {
        match self {
            Self::Foundations => {
                "# Foundations\n\nReplace this with what holds in every session: working rules, and limits not to cross.\n"
            }
            Self::Orientation => {
                "# Orientation\n\nReplace this with what the project is for, where to start reading, and how to build and test it.\n"
            }
            Self::Handoff => {
                "# Handoff\n\nReplace this at the end of a session with what was done, what is open, and what comes next.\n"
            }
            _ => "",
        }
    }

    /// Whether `text` is still what either tool's `init` wrote.
    pub(crate) fn is_template(self, text: &str) -> bool {
        // Local Starter's templates, by digest; none is over 1 KiB.
        let digest = match self {
            Self::Foundations => "d4282861119f6aceacda7fb43c827c08ebef14fbb51062f0b8184afab8e1da3a",
            Self::Orientation => "848f1354fb79cde0b6e1b4b2338b8c1ea1a4f09d3e19b02631c5e4c21357de46",
            Self::Handoff => "050674d936f12b5907aa5e88c86a0e450e61c1960e7c1d807b75ef03017b4087",
            _ => return false,
        };
        text.lines().eq(self.template().lines())
            || (text.len() <= 1024 && Digest::of(text).to_string() == digest)
    }
}

impl Folder {
    /// Makes a private folder with seven notes and `manifest`.
    ///
    /// `path` must not exist yet, or be an empty directory of this user's.
    ///
    /// # Errors
    /// [`Code::AlreadyExists`], [`Code::ParentUnavailable`] and [`Code::InitFailed`] change nothing.
    /// After [`Code::InitIncomplete`] the folder has no manifest.
    pub fn init(path: impl Into<PathBuf>, manifest: &Manifest) -> Result<Self> {
        let path = path.into();
        claim_directory(&path)?;
        let create = |name, text: &str| Staged::write(&path.join(name), text.as_bytes())?.create();
        // The manifest goes last, so a folder that has one is complete.
        Slot::ALL
            .into_iter()
            .try_for_each(|slot| create(slot.file_name(), slot.template()))
            .and_then(|()| create(Manifest::FILE_NAME, &manifest.to_json()))
            .and_then(|()| private_file::sync_parent(&path))
            .map_err(|cause| match cause.kind() {
                ErrorKind::AlreadyExists => already_exists(&path),
                _ => Error::new(
                    Code::InitIncomplete,
                    format_args!("cannot fill {}: {cause}", path.display()),
                    "check for free space, remove the unfinished folder and try again",
                ),
            })?;
        Self::open(path)
    }
}

fn claim_directory(path: &Path) -> Result<()> {
    let failed = |cause: io::Error| {
        let message = format_args!("cannot make {}: {cause}", path.display());
        match cause.kind() {
            ErrorKind::NotFound | ErrorKind::NotADirectory => {
                Error::new(Code::ParentUnavailable, message, "make its parent folder first")
            }
            _ => Error::new(Code::InitFailed, message, "choose a place that you can write to"),
        }
    };
    match private_file::dir_builder().create(path) {
        Ok(()) => Ok(()),
        Err(cause) if cause.kind() != ErrorKind::AlreadyExists => Err(failed(cause)),
        Err(_) if is_own_and_empty(path) => private_file::set_mode(path, 0o700).map_err(failed),
        Err(_) => Err(already_exists(path)),
    }
}

fn is_own_and_empty(path: &Path) -> bool {
    fs::metadata(path).is_ok_and(|found| private_file::exposure(&found, 0).is_none())
        && fs::read_dir(path).is_ok_and(|mut entries| entries.next().is_none())
}

fn already_exists(path: &Path) -> Error {
    Error::new(
        Code::AlreadyExists,
        format_args!("{} exists and is not an empty folder of yours", path.display()),
        format_args!(
            "choose a new path; if it holds notes already, see `connect status --dir {}`",
            shell::quote_path(path)
        ),
    )
}
