//! Finding, making and vetting the journal's file.

use std::{
    fmt,
    fs::{self, Metadata},
    io::ErrorKind,
    path::{Path, PathBuf},
};

use rusqlite::Connection;
use uuid::Uuid;

use crate::{Code, Error, Result, database, private_file, shell};

/// "ATCJ", in SQLite's header.
const APPLICATION_ID: i32 = 0x4154_434a;
const VERSION: i32 = 1;

/// Tells one file from its replacement, without opening it: closing it would drop SQLite's locks.
#[derive(Debug, PartialEq, Eq)]
pub(super) struct Identity(#[cfg(unix)] (u64, u64));

impl Identity {
    #[cfg(unix)]
    fn of(metadata: &Metadata) -> Self {
        use std::os::unix::fs::MetadataExt;
        Self((metadata.dev(), metadata.ino()))
    }

    /// Windows does not let an open database be replaced.
    #[cfg(not(unix))]
    fn of(_: &Metadata) -> Self {
        Self()
    }

    pub(super) fn at(path: &Path) -> Option<Self> {
        fs::metadata(path).ok().as_ref().map(Self::of)
    }
}

pub(super) fn find_or_create(named: &Path) -> Result<(PathBuf, Identity)> {
    let found = match fs::metadata(named) {
        Err(absent) if absent.kind() == ErrorKind::NotFound => {
            create(named)?;
            fs::metadata(named)
        }
        found => found,
    };
    let found = found.and_then(|metadata| Ok((named.canonicalize()?, metadata)));
    let (path, metadata) = found.map_err(|cause| unavailable(named, cause))?;
    if !metadata.is_file() {
        return Err(unavailable(named, "it is not a regular file"));
    }
    let is_in_open_folder = || {
        let folder = path.parent().and_then(|folder| fs::metadata(folder).ok());
        folder.is_none_or(|folder| private_file::exposure(&folder, 0o011).is_some())
    };
    // What `cp` leaves readable is still private inside a private folder.
    if let Some(exposure) = private_file::exposure(&metadata, 0o077).filter(|_| is_in_open_folder())
    {
        let hint = format!("if it is your journal, run `chmod 600 {}`", shell::quote_path(named));
        return Err(unavailable(named, format_args!("it {exposure}")).with_hint(hint));
    }
    Ok((path, Identity::of(&metadata)))
}

fn create(path: &Path) -> Result<()> {
    if let Some(folder) = path.parent() {
        private_file::make_folder(folder)?;
    }
    database::create(path, |database| {
        database.execute_batch(include_str!("schema.sql"))?;
        database.execute("INSERT INTO journal VALUES (?, ?)", [random_id(), random_id()])?;
        database.pragma_update(None, "application_id", APPLICATION_ID)?;
        Ok(database.pragma_update(None, "user_version", VERSION)?)
    })
}

/// Opens a journal or a backup of one, and changes nothing in any other file.
pub(super) fn connect(path: &Path) -> Result<Connection> {
    let database = database::open(path)?;
    let header = |name| {
        database.pragma_query_value(None, name, |row| row.get::<_, i32>(0)).map_err(|cause| {
            let fault = Error::from(cause);
            Error::new(fault.code(), format_args!("{}: {fault}", path.display()), fault.hint())
        })
    };
    match (header("application_id")?, header("user_version")?) {
        (APPLICATION_ID, VERSION) => Ok(database),
        (APPLICATION_ID, later) if later > VERSION => {
            Err(Error::newer_format(path.display(), later))
        }
        _ => Err(unavailable(path, "it is not a journal")),
    }
}

pub(super) fn random_id() -> String {
    Uuid::new_v4().to_string()
}

pub(super) fn unavailable(path: &Path, cause: impl fmt::Display) -> Error {
    Error::new(
        Code::JournalUnavailable,
        format_args!("cannot use {}: {cause}", path.display()),
        "check the path; a new journal is made only where there is no file",
    )
}
