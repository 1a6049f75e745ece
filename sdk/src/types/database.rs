//! SQLite files that only their owner can use, shared between processes.

use std::{
    fs,
    io::ErrorKind,
    path::{Path, PathBuf},
    thread,
    time::Duration,
};

use rusqlite::{Connection, ErrorCode, OpenFlags};

use super::{Code, Error, FileLock, Result, private_file};

const BUSY_PAUSE: Duration = Duration::from_micros(500);
/// About 30 s of pauses.
const BUSY_TRIES: i32 = 50_000;

/// Makes a write-ahead-logged database at `path` unless a file is there.
///
/// It is built under another name, so that no process ever sees half a schema.
pub(crate) fn create(path: &Path, fill: impl FnOnce(&Connection) -> Result<()>) -> Result<()> {
    if path.symlink_metadata().is_ok() {
        return Ok(());
    }
    let failed = |cause| private_file::write_failed(path, &cause);
    let _lock = FileLock::acquire(beside(path, ".lock"))?;
    if path.symlink_metadata().is_ok() {
        return Ok(());
    }
    // A database that was moved or deleted can leave its log, which would be replayed into this one.
    let _ = fs::rename(beside(path, "-wal"), beside(path, "-wal.orphan"));
    let _ = fs::remove_file(beside(path, "-shm"));
    // Our handle is closed first: closing it later would drop SQLite's locks with it.
    let draft = private_file::temporary_beside(path).map_err(failed)?.into_temp_path();
    let database = open(&draft)?;
    database.execute_batch("PRAGMA journal_mode = OFF; BEGIN")?;
    fill(&database)?;
    database.execute_batch("COMMIT; PRAGMA journal_mode = WAL")?;
    database.close().map_err(|(_, cause)| cause)?;
    match draft.persist_noclobber(path) {
        Err(lost) if lost.error.kind() != ErrorKind::AlreadyExists => Err(failed(lost.error)),
        _ => private_file::sync_parent(path).map_err(failed),
    }
}

/// `path` with `suffix` added to its name.
pub(crate) fn beside(path: &Path, suffix: &str) -> PathBuf {
    let mut name = path.as_os_str().to_owned();
    name.push(suffix);
    name.into()
}

/// Opens an existing database. Commits are synced, and a writer waits its turn.
pub(crate) fn open(path: &Path) -> Result<Connection> {
    // SQLite would read a relative `file:name` as an address, and `:memory:` as no file.
    let path =
        std::path::absolute(path).map_err(|cause| private_file::write_failed(path, &cause))?;
    let flags = OpenFlags::SQLITE_OPEN_READ_WRITE | OpenFlags::SQLITE_OPEN_NO_MUTEX;
    let mut database = Connection::open_with_flags(path, flags)?;
    // SQLite's own pauses grow to 100 ms, in which quicker writers starve the one that waits.
    database.busy_handler(Some(|tries| {
        thread::sleep(BUSY_PAUSE);
        tries < BUSY_TRIES
    }))?;
    Ok(database)
}

impl From<rusqlite::Error> for Error {
    fn from(cause: rusqlite::Error) -> Self {
        let (code, hint) = match cause.sqlite_error_code() {
            Some(ErrorCode::DatabaseBusy | ErrorCode::DatabaseLocked) => {
                (Code::WriteLocked, "try again, or end the process that holds it")
            }
            Some(ErrorCode::NotADatabase | ErrorCode::DatabaseCorrupt) => (
                Code::DatabaseDamaged,
                "check the path, or go back to a backup: for a journal, with `connect mail restore`",
            ),
            _ => (Code::DatabaseFailed, "check that its folder is yours and has free space"),
        };
        Self::new(code, format_args!("cannot use the database: {cause}"), hint)
    }
}
