//! Which files a path stands for.

use std::{
    fs,
    path::{Path, PathBuf},
};

use ignore::WalkBuilder;

use super::{Skipped, add, blobs::Blobs, draft, store::DATABASE_NAME};
use crate::{Code, Error, Result};

/// Files of settings and keys, whose secrets often have no shape to be known by.
const SECRET_EXTENSIONS: [&str; 6] = ["env", "key", "pem", "ppk", "tfstate", "tfvars"];
const SECRET_STEMS: [&str; 3] = ["credentials", "secret", "secrets"];
/// Under those names, source code and prose are about secrets, and these hold them.
const SETTINGS_EXTENSIONS: [&str; 8] = ["", "csv", "ini", "json", "toml", "txt", "yaml", "yml"];

pub(super) struct Found {
    pub(super) path: PathBuf,
    /// Whether the caller named it, and not only a folder above it.
    pub(super) is_named: bool,
}

/// `path` with its links resolved, so that a file has one history however it is reached.
pub(super) fn root(path: &Path) -> Result<PathBuf> {
    let refuse = |cause| Skipped { path: path.to_owned(), cause }.into_error();
    let root = fs::canonicalize(path).map_err(|cause| refuse(draft::unreadable(&cause)))?;
    if root.ancestors().any(is_part_of_a_store) {
        let hint = "name the files that it was filled from";
        return Err(refuse(Error::new(Code::InvalidFile, "it is part of a record store", hint)));
    }
    Ok(root)
}

/// The files at or under `root`, in order of name, less those that are hidden or that Git ignores.
pub(super) fn files(
    root: &Path,
    allow_secret: bool,
) -> impl Iterator<Item = Result<Found, Skipped>> {
    // Outside a repository a folder's own .gitignore still counts, but none above it.
    let is_in_repository = root.ancestors().any(|folder| folder.join(".git").exists());
    let walk = WalkBuilder::new(root)
        .require_git(is_in_repository)
        .parents(is_in_repository)
        .ignore(false)
        // The walker's own rule gives way to a pattern such as `!*/`, which would let `.git` in.
        .filter_entry(|entry| {
            !entry.file_name().as_encoded_bytes().starts_with(b".")
                && !is_part_of_a_store(entry.path())
        })
        .sort_by_file_path(|one, other| one.as_os_str().cmp(other.as_os_str()))
        .build();
    walk.filter_map(move |entry| {
        let entry = match entry {
            Ok(entry) if entry.file_type().is_some_and(|kind| kind.is_dir()) => return None,
            Ok(entry) => entry,
            Err(fault) => return Some(Err(unlisted(root, &fault))),
        };
        let (is_named, is_link) = (entry.depth() == 0, entry.path_is_symlink());
        let path = entry.into_path();
        let cause = if is_link {
            Error::new(Code::InvalidFile, "it is a symbolic link", "name it to add its target")
        } else if !allow_secret && is_named_like_a_secret(&path) {
            add::secret_refused(&"it is named like a file of secrets")
        } else {
            return Some(Ok(Found { path, is_named }));
        };
        Some(Err(Skipped { path, cause }))
    })
}

fn unlisted(root: &Path, fault: &ignore::Error) -> Skipped {
    let path = match fault {
        ignore::Error::WithPath { path, .. } => path,
        _ => root,
    };
    let cause = match fault.io_error() {
        Some(cause) => draft::unreadable(&cause.kind()),
        None => draft::unreadable(fault),
    };
    Skipped { path: path.to_owned(), cause }
}

fn is_named_like_a_secret(path: &Path) -> bool {
    let name = path.file_name().unwrap_or_default().to_string_lossy().to_ascii_lowercase();
    let name = name.trim_end_matches(".backup");
    let (stem, extension) = name.rsplit_once('.').unwrap_or((name, ""));
    name.starts_with(".env.")
        || SECRET_EXTENSIONS.contains(&extension)
        || (SECRET_STEMS.contains(&stem) && SETTINGS_EXTENSIONS.contains(&extension))
}

/// Blobs may hold forgotten text, and closing the database's file would drop SQLite's locks on it.
fn is_part_of_a_store(path: &Path) -> bool {
    let name = path.file_name().and_then(|name| name.to_str()).unwrap_or_default();
    let is_own_name = name == Blobs::FOLDER_NAME
        || matches!(name.strip_prefix(DATABASE_NAME), Some("" | "-wal" | "-shm"));
    is_own_name && path.with_file_name(DATABASE_NAME).is_file()
}
