//! Files and folders that only their owner can use, written whole or not at all.
//!
//! On Windows, files take the access list of their folder, and owners are not checked.

use std::{
    fmt,
    fs::{self, DirBuilder, File, Metadata, OpenOptions},
    io::{self, Read, Write},
    path::{Path, PathBuf},
};

use tempfile::NamedTempFile;

use super::{Code, Error};

/// How a file or folder lets other users in.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Exposure {
    /// It belongs to the user with this id.
    ForeignOwner(u32),
    /// It has this mode.
    Mode(u32),
}

impl fmt::Display for Exposure {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::ForeignOwner(uid) => write!(f, "belongs to another user (uid {uid})"),
            Self::Mode(mode) => write!(f, "is open to other users (mode {mode:04o})"),
        }
    }
}

/// Whether another user owns this file, or its mode has any of the `forbidden` bits.
#[cfg(unix)]
pub fn exposure(metadata: &Metadata, forbidden: u32) -> Option<Exposure> {
    use std::os::unix::fs::MetadataExt;

    if metadata.uid() != rustix::process::geteuid().as_raw() {
        return Some(Exposure::ForeignOwner(metadata.uid()));
    }
    (metadata.mode() & forbidden != 0).then(|| Exposure::Mode(metadata.mode() & 0o7777))
}

/// Whether another user owns this file, or its mode has any of the `forbidden` bits.
#[cfg(not(unix))]
pub fn exposure(_metadata: &Metadata, _forbidden: u32) -> Option<Exposure> {
    None
}

/// Sets the mode, where the system has modes.
///
/// # Errors
/// The system's.
#[cfg_attr(not(unix), expect(unused_variables))]
pub fn set_mode(path: &Path, mode: u32) -> io::Result<()> {
    #[cfg(unix)]
    fs::set_permissions(path, std::os::unix::fs::PermissionsExt::from_mode(mode))?;
    Ok(())
}

/// A builder of owner-only directories.
pub fn dir_builder() -> DirBuilder {
    #[cfg_attr(not(unix), expect(unused_mut))]
    let mut builder = DirBuilder::new();
    #[cfg(unix)]
    std::os::unix::fs::DirBuilderExt::mode(&mut builder, 0o700);
    builder
}

/// Makes an owner-only folder, and any above it, unless it is there.
///
/// # Errors
/// [`Code::WriteFailed`].
pub fn make_folder(path: &Path) -> crate::Result<()> {
    dir_builder().recursive(true).create(path).map_err(|cause| write_failed(path, &cause))
}

/// An absolute path with links resolved, as far as the path exists.
///
/// # Errors
/// The system's, if the path is empty or the current directory is gone.
pub fn resolved(path: &Path) -> io::Result<PathBuf> {
    let path = std::path::absolute(path)?;
    let resolve = |start: &Path| {
        let rest = path.strip_prefix(start).ok()?;
        Some(start.canonicalize().ok()?.components().chain(rest.components()).collect())
    };
    Ok(path.ancestors().find_map(resolve).unwrap_or_else(|| path.clone()))
}

/// Opens for reading without following a final link or waiting on a pipe.
pub(crate) fn open_unfollowed(path: &Path) -> io::Result<File> {
    unfollowed(OpenOptions::new().read(true), path)
}

/// Opens for writing in the same way, and makes the file if need be.
#[cfg(any(feature = "journal", feature = "relay"))]
pub(crate) fn open_own(path: &Path) -> io::Result<File> {
    unfollowed(OpenOptions::new().write(true).create(true), path)
}

fn unfollowed(options: &mut OpenOptions, path: &Path) -> io::Result<File> {
    #[cfg(unix)]
    {
        use std::os::unix::fs::OpenOptionsExt;

        use rustix::fs::OFlags;
        options
            .custom_flags((OFlags::NOFOLLOW | OFlags::NONBLOCK).bits().cast_signed())
            .mode(0o600);
    }
    #[cfg(not(unix))]
    if path.is_symlink() {
        return Err(io::ErrorKind::InvalidInput.into());
    }
    options.open(path)
}

/// Reads all of `source`, but never much more than `limit` bytes.
///
/// # Errors
/// [`io::ErrorKind::FileTooLarge`] past the limit, or the reader's.
pub fn read_within(source: impl Read, limit: usize) -> io::Result<Vec<u8>> {
    let mut bytes = Vec::with_capacity(limit.min(8192) + 1);
    source.take(limit as u64 + 1).read_to_end(&mut bytes)?;
    if bytes.len() > limit {
        return Err(io::Error::new(io::ErrorKind::FileTooLarge, format!("over {limit} bytes")));
    }
    Ok(bytes)
}

/// Reads a regular file of at most `limit` bytes as text; see [`text::decode`](super::text::decode).
///
/// # Errors
/// The system's, or one that names the size, the kind of file or the line at fault.
pub fn read_text(path: &Path, limit: usize) -> io::Result<String> {
    if !fs::metadata(path)?.is_file() {
        return Err(io::Error::other("not a regular file"));
    }
    let bytes = read_within(File::open(path)?, limit)?;
    Ok(super::text::decode(&bytes).map_err(io::Error::other)?.into_owned())
}

/// A synced, owner-only file beside its destination, removed unless it is committed.
#[derive(Debug)]
pub struct Staged<'a> {
    file: NamedTempFile,
    destination: &'a Path,
}

impl<'a> Staged<'a> {
    /// Writes `bytes` to `.NAME-XXXXXX.tmp`, beside `destination`.
    ///
    /// # Errors
    /// The system's, or a refusal if `destination` is anything but a regular file or absent.
    pub fn write(destination: &'a Path, bytes: &[u8]) -> io::Result<Self> {
        if fs::symlink_metadata(destination).is_ok_and(|found| !found.is_file()) {
            return Err(io::Error::other("not a regular file"));
        }
        let mut file = temporary_beside(destination)?;
        file.as_file_mut().write_all(bytes)?;
        file.as_file().sync_all()?;
        Ok(Self { file, destination })
    }

    /// The file, for setting its mode or time before it appears.
    pub fn file(&self) -> &File {
        self.file.as_file()
    }

    /// Changes the destination to another name in the same folder.
    pub(crate) fn bound_for(self, destination: &'a Path) -> Self {
        Self { destination, ..self }
    }

    /// Puts the file in place, over whatever is there.
    ///
    /// # Errors
    /// The system's.
    pub fn replace(self) -> io::Result<()> {
        self.file.persist(self.destination)?;
        sync_parent(self.destination)
    }

    /// Puts the file in place only if nothing is there.
    ///
    /// # Errors
    /// [`io::ErrorKind::AlreadyExists`], or the system's.
    pub fn create(self) -> io::Result<()> {
        self.file.persist_noclobber(self.destination)?;
        sync_parent(self.destination)
    }
}

/// Replaces `path` with an owner-only file, atomically and durably.
///
/// # Errors
/// [`Code::WriteFailed`].
pub fn replace(path: &Path, bytes: &[u8]) -> crate::Result<()> {
    Staged::write(path, bytes).and_then(Staged::replace).map_err(|cause| write_failed(path, &cause))
}

/// The error for a file that could not be written.
pub fn write_failed(path: &Path, cause: &io::Error) -> Error {
    Error::new(
        Code::WriteFailed,
        format_args!("cannot write {}: {cause}", path.display()),
        "check that its folder exists, is yours and has free space",
    )
}

pub(crate) fn temporary_beside(path: &Path) -> io::Result<NamedTempFile> {
    tempfile::Builder::new()
        .prefix(&temporary_prefix(path))
        .suffix(".tmp")
        .tempfile_in(parent(path))
}

/// The temporary files that writers of `path` have made and not yet removed.
pub(crate) fn temporaries_of(path: &Path) -> impl Iterator<Item = PathBuf> + use<> {
    let prefix = temporary_prefix(path);
    fs::read_dir(parent(path)).into_iter().flatten().flatten().filter_map(move |entry| {
        let name = entry.file_name().into_string().ok()?;
        (name.starts_with(&prefix) && name.ends_with(".tmp")).then(|| entry.path())
    })
}

fn temporary_prefix(path: &Path) -> String {
    format!(".{}-", path.file_name().unwrap_or_default().to_string_lossy().trim_start_matches('.'))
}

/// Makes a rename or a new name in a folder survive a power cut.
pub(crate) fn sync_parent(path: &Path) -> io::Result<()> {
    if cfg!(unix) { File::open(parent(path))?.sync_all() } else { Ok(()) }
}

fn parent(path: &Path) -> &Path {
    path.parent().filter(|parent| !parent.as_os_str().is_empty()).unwrap_or(Path::new("."))
}
