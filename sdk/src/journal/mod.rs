//! Mail and tasks between agents on one machine, in one private SQLite file with no server.
//!
//! Any number of processes share a journal. A call that returns has been synced to disk. Calls
//! block; [`Mailbox`](crate::mailbox::Mailbox) is the async way in, and can be watched.
//!
//! ```
//! use agenttool_sdk::{journal::Journal, mailbox::{Letter, Status}};
//!
//! # let folder = tempfile::tempdir()?;
//! let mut journal = Journal::open(folder.path().join("journal.sqlite"))?;
//! let (lead, worker) = ("lead".parse()?, "worker".parse()?);
//! let id = journal.send(&lead, &Letter::new("worker".parse()?, "The schema is merged.")?)?;
//!
//! assert_eq!(journal.read(&worker, Status::Pending, 20)?[0].content, "The schema is merged.");
//! journal.resolve(&worker, &[id])?;
//! assert_eq!(journal.peek(&worker)?.unread, 0);
//! # Ok::<(), agenttool_sdk::BoxError>(())
//! ```

mod backup;
mod columns;
mod file;
mod mail;
pub mod tasks;

use std::{
    fs::File,
    path::{Path, PathBuf},
};

use rusqlite::{Connection, Transaction, TransactionBehavior};

pub use self::backup::Restored;
use self::file::Identity;
use crate::{Code, Error, Result, Timestamp, database, mail::AgentName, private_file};

/// One connection to a journal.
#[derive(Debug)]
pub struct Journal {
    database: Connection,
    path: PathBuf,
    identity: Identity,
    log_identity: Option<Identity>,
}

/// A write in progress. No other process writes until it ends.
struct Writing<'a> {
    database: Transaction<'a>,
    now: Timestamp,
    recipients: Vec<AgentName>,
}

impl Journal {
    /// Opens the journal at `path`, and makes it if there is none.
    ///
    /// # Errors
    /// [`Code::JournalUnavailable`] if the file is open to other users or is not a journal,
    /// [`Code::NewerFormat`], [`Code::DatabaseDamaged`] or [`Code::WriteFailed`].
    pub fn open(path: impl AsRef<Path>) -> Result<Self> {
        let (path, identity) = file::find_or_create(path.as_ref())?;
        let database = file::connect(&path)?;
        // `write` syncs by itself, after it has let go of the lock.
        database.execute_batch("PRAGMA synchronous = NORMAL")?;
        let log_identity = Identity::at(&database::beside(&path, "-wal"));
        Ok(Self { database, path, identity, log_identity })
    }

    /// The file, with links resolved.
    pub fn path(&self) -> &Path {
        &self.path
    }

    /// The folder in which a delivery touches the recipient's marker.
    pub(crate) fn marker_folder(journal: &Path) -> PathBuf {
        database::beside(journal, "-markers")
    }

    /// Whether the file at our path is still the one that we have open.
    fn is_in_place(&self) -> bool {
        Identity::at(&self.path).as_ref() == Some(&self.identity)
    }

    /// Else a long-lived process would go on with a file that was moved, deleted or replaced.
    fn follow_path(&mut self, may_create: bool) -> Result<()> {
        if self.is_in_place() {
            return Ok(());
        }
        // A journal that was moved left its latest mail behind in the log, unless a successor has that.
        let is_gone = !self.path.exists();
        if is_gone || Identity::at(&database::beside(&self.path, "-wal")) != self.log_identity {
            self.database.query_row("PRAGMA wal_checkpoint(TRUNCATE)", [], |_| Ok(()))?;
        }
        if is_gone && !may_create {
            return Err(file::unavailable(&self.path, "it has been moved or deleted")
                .with_hint("put it back, or send mail to start a new one"));
        }
        *self = Self::open(&self.path)?;
        Ok(())
    }

    fn reading<T>(&mut self, read: impl FnOnce(&Connection) -> Result<T>) -> Result<T> {
        self.follow_path(false)?;
        read(&*self.database.transaction()?)
    }

    /// Commits, tells the recipients, and only then waits for the disk. So neither a watcher nor
    /// the next writer waits with it, and still nothing is acknowledged before it is safe.
    fn write<T>(&mut self, change: impl FnOnce(&mut Writing<'_>) -> Result<T>) -> Result<T> {
        self.follow_path(true)?;
        let database = self.database.transaction_with_behavior(TransactionBehavior::Immediate)?;
        let mut writing = Writing { database, now: Timestamp::now(), recipients: Vec::new() };
        let outcome = change(&mut writing)?;
        let Writing { database, recipients, .. } = writing;
        database.commit()?;
        recipients.iter().for_each(|agent| touch_marker(&self.path, agent));

        let log = File::options().write(true).open(database::beside(&self.path, "-wal"));
        log.and_then(|log| log.sync_data()).map_err(|cause| {
            let message = format_args!("the change is made, and may not be on the disk: {cause}");
            Error::new(Code::WriteUncertain, message, "check the disk, then repeat the request")
        })?;
        Ok(outcome)
    }
}

/// Only a hint. Without it the watcher's next poll finds the mail.
fn touch_marker(journal: &Path, agent: &AgentName) {
    let folder = Journal::marker_folder(journal);
    let touch = || private_file::open_own(&agent.marker_in(&folder))?.set_len(0);
    let _ = touch().or_else(|_| private_file::dir_builder().create(&folder).and(touch()));
}
