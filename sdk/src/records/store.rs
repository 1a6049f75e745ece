//! Opens a store, and reads from it by id.

use std::{
    fmt, fs,
    path::{Path, PathBuf},
};

use rusqlite::{Connection, Transaction, TransactionBehavior};
use uuid::{Uuid, Variant};

use super::{Record, RecordId, Resolved, blobs::Blobs, schema};
use crate::{Code, Error, Result, private_file, shell, types::database};

pub(super) const DATABASE_NAME: &str = "data.sqlite";

/// An open store. Many threads and processes may each have their own on one folder.
#[derive(Debug)]
pub struct Store {
    pub(super) database: Connection,
    pub(super) blobs: Blobs,
    root: PathBuf,
}

impl Store {
    /// The largest content of one record.
    pub const MAX_RECORD_BYTES: usize = 10 << 20;

    /// Whether `folder` holds a store. It opens nothing.
    pub fn exists(folder: impl AsRef<Path>) -> bool {
        // If that cannot be told, opening will say why.
        folder.as_ref().join(DATABASE_NAME).try_exists().unwrap_or(true)
    }

    /// Opens the store in `folder`, in a time that does not depend on its size.
    ///
    /// One that only the Data node has used gains our tables, which the node ignores.
    ///
    /// # Errors
    /// [`Code::StoreUnavailable`] if there is none, if others can write there, or if a newer
    /// release wrote it; [`Code::InvalidFeedId`].
    pub fn open(folder: impl Into<PathBuf>) -> Result<Self> {
        let root = folder.into();
        if !Self::exists(&root) {
            let hint = "check the path; `connect records add` makes a store";
            return Err(unavailable(&root, "does not exist", hint));
        }
        check_folder(&root)?;
        let database = database::open(&root.join(DATABASE_NAME))?;
        database.set_prepared_statement_cache_capacity(32);
        let store = Self { database, blobs: Blobs::of_store(&root), root };
        if !schema::is_installed(&store.database)? {
            if !schema::has_table(&store.database, "node_meta")? {
                let cause = format_args!("holds another program's {DATABASE_NAME}");
                return Err(unavailable(&store.root, cause, "use another folder"));
            }
            let transaction = store.lock()?;
            schema::install(&transaction, None)?;
            transaction.commit()?;
        }
        store.feed_id()?;
        Ok(store)
    }

    /// Opens the store in `folder`, after making an empty one if there is none.
    ///
    /// # Errors
    /// Those of [`Store::open`], or [`Code::WriteFailed`].
    pub fn create(folder: impl Into<PathBuf>) -> Result<Self> {
        Self::make(folder.into(), None)
    }

    /// As [`Store::create`], for a store that is to belong to the Data node with this id.
    ///
    /// # Errors
    /// Also [`Code::NodeIdConflict`], and [`Code::InvalidInput`] for an empty id.
    pub fn create_for_node(folder: impl Into<PathBuf>, node_id: &str) -> Result<Self> {
        if node_id.is_empty() {
            return Err(Error::new(Code::InvalidInput, "the node's id is empty", "give it one"));
        }
        let store = Self::make(folder.into(), Some(node_id))?;
        let owner = store.node_id()?;
        if owner != node_id {
            let message = format_args!("the store belongs to the node {owner}");
            return Err(Error::new(Code::NodeIdConflict, message, "use that id or another folder"));
        }
        Ok(store)
    }

    fn make(root: PathBuf, node_id: Option<&str>) -> Result<Self> {
        if !Self::exists(&root) {
            let made = private_file::dir_builder().recursive(true).create(&root);
            made.and_then(|()| private_file::sync_parent(&root))
                .map_err(|cause| private_file::write_failed(&root, &cause))?;
            check_folder(&root)?;
            database::create(&root.join(DATABASE_NAME), |new| schema::install(new, node_id))?;
        }
        Self::open(root)
    }

    /// The path that the store was opened with.
    pub fn path(&self) -> &Path {
        &self.root
    }

    /// The id of the Data node that the store belongs to.
    ///
    /// # Errors
    /// The database's.
    pub fn node_id(&self) -> Result<String> {
        self.meta("node_id")
    }

    /// The id of its change feed, which tells one store's cursors from another's.
    ///
    /// # Errors
    /// [`Code::InvalidFeedId`].
    pub fn feed_id(&self) -> Result<String> {
        let id = self.meta("change_feed_id")?;
        let is_valid = id.strip_prefix("feed_").and_then(|uuid| uuid.parse().ok()).is_some_and(
            |uuid: Uuid| {
                (1..=5).contains(&uuid.get_version_num())
                    && uuid.get_variant() == Variant::RFC4122
                    && id == format!("feed_{uuid}")
            },
        );
        is_valid.then_some(id).ok_or_else(|| {
            let hint = "put a backup in the store's place";
            Error::new(Code::InvalidFeedId, "the store's feed id is malformed", hint)
        })
    }

    fn meta(&self, key: &str) -> Result<String> {
        schema::value(&self.database, "SELECT value FROM node_meta WHERE key = ?", [key])?
            .ok_or_else(|| schema::damaged("an id of its own is missing"))
    }

    /// A record's envelope, which outlives its being forgotten.
    ///
    /// # Errors
    /// [`Code::RecordNotFound`].
    pub fn record(&self, id: RecordId) -> Result<Record> {
        self.find(id)?.ok_or_else(|| {
            let message = format_args!("the store has no record {id}");
            Error::new(Code::RecordNotFound, message, "check the id and the store")
        })
    }

    pub(super) fn find(&self, id: RecordId) -> Result<Option<Record>> {
        let sql = "SELECT envelope_json FROM records WHERE id = ?";
        let stored: Option<String> = schema::value(&self.database, sql, [id])?;
        stored.as_deref().map(schema::from_json).transpose()
    }

    /// A record with its content.
    ///
    /// # Errors
    /// [`Code::RecordNotFound`], [`Code::RecordTombstoned`], [`Code::BlobNotFound`] or
    /// [`Code::BlobIntegrity`].
    pub fn read(&self, id: RecordId) -> Result<Resolved> {
        let record = self.record(id)?;
        let bytes = self.blobs.read(&record);
        // Asked last, so that a blob erased a moment ago is not reported as damage.
        if self.tombstone(id)?.is_some() {
            let message = format_args!("{id} was forgotten");
            return Err(Error::new(
                Code::RecordTombstoned,
                message,
                "add it again if it is wanted",
            ));
        }
        Ok(Resolved { bytes: bytes?, record })
    }

    /// Begins the one write that may be under way.
    pub(super) fn lock(&self) -> Result<Transaction<'_>> {
        Ok(Transaction::new_unchecked(&self.database, TransactionBehavior::Immediate)?)
    }
}

/// Others may see the names in the folder, since every file that we make there is private.
fn check_folder(root: &Path) -> Result<()> {
    let metadata = fs::metadata(root).map_err(|cause| {
        unavailable(root, format_args!("cannot be opened: {cause}"), "check the path")
    })?;
    if !metadata.is_dir() {
        return Err(unavailable(root, "is not a folder", "name the folder that holds data.sqlite"));
    }
    private_file::exposure(&metadata, 0o002).map_or(Ok(()), |exposure| {
        let hint =
            format!("use a folder of your own, or run `chmod 700 {}`", shell::quote_path(root));
        Err(unavailable(root, exposure, &hint))
    })
}

fn unavailable(root: &Path, cause: impl fmt::Display, hint: &str) -> Error {
    let message = format_args!("the record store {} {cause}", root.display());
    Error::new(Code::StoreUnavailable, message, hint)
}
