//! Copying a journal that is in use, and going back to a copy.

use std::{
    fs,
    io::ErrorKind,
    path::{Path, PathBuf},
};

use rusqlite::{
    Connection,
    backup::{Backup, StepResult},
};
use serde::Serialize;
use tempfile::TempPath;

use super::{Journal, Writing, file};
use crate::{Code, Error, Result, Timestamp, database, private_file};

/// What a restore did.
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct Restored {
    /// The new epoch of every mailbox.
    pub epoch: String,
    /// Where the journal as it was just before is kept, if there was one.
    pub replaced: Option<PathBuf>,
}

impl Journal {
    /// Writes a whole, private copy to `destination`, while others go on using the journal.
    ///
    /// # Errors
    /// [`Code::AlreadyExists`]: a backup replaces nothing. Else the database's or the system's.
    pub fn backup(&mut self, destination: impl AsRef<Path>) -> Result<()> {
        self.follow_path(false)?;
        keep_copy(&self.database, destination.as_ref())
    }

    /// Makes the journal at `path` hold what `backup` holds, in one step and under a new epoch, so
    /// that every watcher looks again. The journal may be in use, damaged or absent.
    ///
    /// # Errors
    /// Those of [`Journal::open`], for either file. A damaged backup changes nothing.
    pub fn restore(path: impl AsRef<Path>, backup: impl AsRef<Path>) -> Result<Restored> {
        let (path, backup) = (path.as_ref(), backup.as_ref());
        if !backup.is_file() {
            return Err(
                file::unavailable(backup, "there is no such file").with_hint("name a backup")
            );
        }
        let source = file::connect(backup)?;
        check(&source)?;

        let stamp = Timestamp::now().to_string().replace([':', '-'], "");
        let kept = path.exists().then(|| database::beside(path, &format!(".before-{stamp}")));
        let opened =
            Self::open(path).and_then(|journal| check(&journal.database).map(|()| journal));
        let (mut journal, to_copy) = match (opened, &kept) {
            (Err(fault), Some(kept)) if fault.code() == Code::DatabaseDamaged => {
                move_aside(path, kept)?;
                (Self::open(path)?, None)
            }
            (opened, kept) => (opened?, kept.as_ref()),
        };

        // A copy is attached, since attaching would lock the backup itself for writing.
        let copy = copy_beside(&source, &journal.path)?;
        let name = copy.as_os_str().as_encoded_bytes();
        journal.database.execute("ATTACH CAST(? AS TEXT) AS backup", [name])?;
        let (live, epoch) = (journal.path.clone(), file::random_id());
        journal.write(|writing| {
            // Under the lock, so that no mail falls between this copy and the restore.
            to_copy.map_or(Ok(()), |kept| keep_copy(&file::connect(&live)?, kept))?;
            writing.take_attached_backup(&epoch)
        })?;
        journal.database.execute_batch("DETACH backup")?;
        Ok(Restored { epoch, replaced: kept })
    }
}

impl Writing<'_> {
    fn take_attached_backup(&mut self, epoch: &str) -> Result<()> {
        let mut tables =
            self.database.prepare("SELECT name FROM main.sqlite_schema WHERE type = 'table'")?;
        for table in tables.query_map([], |row| row.get(0))?.collect::<Result<Vec<String>, _>>()? {
            let table = format!("\"{}\"", table.replace('"', "\"\""));
            self.database.execute_batch(&format!(
                "DELETE FROM main.{table}; INSERT INTO main.{table} SELECT * FROM backup.{table}"
            ))?;
        }
        self.database.execute("UPDATE main.journal SET epoch = ?", [epoch])?;
        let mut agents = self.database.prepare("SELECT agent FROM main.mailboxes")?;
        self.recipients = agents.query_map([], |row| row.get(0))?.collect::<Result<_, _>>()?;
        Ok(())
    }
}

fn check(database: &Connection) -> Result<()> {
    match database
        .query_row("PRAGMA integrity_check(1)", [], |row| row.get::<_, String>(0))?
        .as_str()
    {
        "ok" => Ok(()),
        fault => Err(Error::new(
            Code::DatabaseDamaged,
            format_args!("{} is damaged: {fault}", database.path().unwrap_or_default()),
            "use an earlier backup",
        )),
    }
}

/// Its log goes with it: that may hold the last mail.
fn move_aside(path: &Path, kept: &Path) -> Result<()> {
    let path = path.canonicalize().map_err(|cause| file::unavailable(path, cause))?;
    for suffix in ["-wal", ""] {
        match fs::rename(database::beside(&path, suffix), database::beside(kept, suffix)) {
            Err(cause) if cause.kind() != ErrorKind::NotFound => {
                return Err(private_file::write_failed(kept, &cause));
            }
            _ => {}
        }
    }
    Ok(())
}

fn keep_copy(source: &Connection, destination: &Path) -> Result<()> {
    let copy = copy_beside(source, destination)?;
    let kept = copy.persist_noclobber(destination).map_err(|lost| lost.error);
    kept.and_then(|()| private_file::sync_parent(destination)).map_err(|cause| match cause.kind() {
        ErrorKind::AlreadyExists => Error::new(
            Code::AlreadyExists,
            format_args!("{} exists", destination.display()),
            "name a new file",
        ),
        _ => private_file::write_failed(destination, &cause),
    })
}

fn copy_beside(source: &Connection, neighbour: &Path) -> Result<TempPath> {
    let draft = private_file::temporary_beside(neighbour)
        .map_err(|cause| private_file::write_failed(neighbour, &cause))?
        .into_temp_path();
    let mut copy = database::open(&draft)?;
    // In one step, it is a snapshot that writers do not restart.
    if Backup::new(source, &mut copy)?.step(-1)? != StepResult::Done {
        return Err(Error::new(Code::WriteLocked, "the journal could not be copied", "try again"));
    }
    copy.close().map_err(|(_, cause)| cause)?;
    Ok(draft)
}
