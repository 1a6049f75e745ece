//! Our own tables: each record's terms and successor, kept level with the change feed.

use std::collections::HashSet;

use rusqlite::{Connection, OptionalExtension, Transaction};

use super::{
    CollectionId, Record, RecordId, Store, exact,
    feed::Kind,
    rank::Entry,
    schema,
    words::{Stems, Terms},
};
use crate::{Result, text};

/// How many of another writer's changes are taken in before the lock is let go.
const CATCH_UP_STEP: i64 = 10_000;

pub(super) struct Index<'a> {
    database: &'a Connection,
    sequence: i64,
    pub(super) records: i64,
    pub(super) words: i64,
}

/// Where a record stands.
pub(super) struct Standing {
    pub(super) entry: Entry,
    pub(super) id: RecordId,
    pub(super) collection: CollectionId,
    pub(super) superseded_by: Option<RecordId>,
    pub(super) is_forgotten: bool,
}

impl<'a> Index<'a> {
    pub(super) fn load(database: &'a Connection) -> Result<Self> {
        let sql = "SELECT sequence, records, words FROM connect_state";
        let (sequence, records, words) =
            database.prepare_cached(sql)?.query_row([], |row| row.try_into())?;
        Ok(Self { database, sequence, records, words })
    }

    pub(super) fn save(&self) -> Result<()> {
        let sql = "UPDATE connect_state SET sequence = ?, records = ?, words = ?";
        schema::execute(self.database, sql, [self.sequence, self.records, self.words]).map(drop)
    }

    fn is_level(&self) -> Result<bool> {
        let sql = "SELECT sequence FROM changes WHERE sequence > ?";
        Ok(schema::value::<i64>(self.database, sql, [self.sequence])?.is_none())
    }

    /// Takes in a new record, with its terms and its row in `record_fts` unless it is forgotten.
    pub(super) fn enter(
        &mut self,
        sequence: i64,
        record: &Record,
        live: Option<(&Terms, i64)>,
    ) -> Result<()> {
        let Record { id, collection_id, source, supersedes_id, key, version, .. } = record;
        let address = source.address(key.is_some() || version.is_some());
        // The Data node does not link a file's versions, and a record names only one other.
        let last = address.map(|uri| self.last_at(collection_id, uri)).transpose()?;
        for older in last.flatten().map(|last| last.id).iter().chain(supersedes_id) {
            let sql = "UPDATE connect_entries SET superseded_by = ?
                WHERE record_id = ? AND superseded_by IS NULL";
            schema::execute(self.database, sql, (id, older))?;
        }
        let (words, exact_row) = live.map(|(terms, row)| (terms.count, row)).unzip();
        let Entry(entry) = Entry::new(sequence, words.unwrap_or(0));
        let row = (entry, id, collection_id, address, words, exact_row);
        let sql = "INSERT INTO connect_entries VALUES (?, ?, ?, ?, NULL, ?, ?)";
        schema::execute(self.database, sql, row)?;
        if let Some((terms, _)) = live {
            let sql = "INSERT INTO connect_terms (rowid, terms) VALUES (?, ?)";
            schema::execute(self.database, sql, (entry, &terms.joined))?;
            self.records += 1;
            self.words += i64::from(terms.count);
        }
        self.sequence = sequence;
        Ok(())
    }

    /// Takes a forgotten record out of both full-text tables.
    pub(super) fn remove(&mut self, sequence: i64, id: RecordId) -> Result<()> {
        self.sequence = sequence;
        let sql = "SELECT entry, words, exact_row FROM connect_entries
            WHERE record_id = ? AND words IS NOT NULL";
        let found = self.database.prepare_cached(sql)?.query_row([id], |row| row.try_into());
        let Some((entry, words, exact_row)): Option<(i64, i64, i64)> = found.optional()? else {
            return Ok(());
        };
        exact::remove(self.database, id, exact_row)?;
        schema::execute(self.database, "DELETE FROM connect_terms WHERE rowid = ?", [entry])?;
        let sql = "UPDATE connect_entries SET words = NULL, exact_row = NULL WHERE entry = ?";
        schema::execute(self.database, sql, [entry])?;
        self.records -= 1;
        self.words -= words;
        Ok(())
    }

    pub(super) fn of_record(&self, id: RecordId) -> Result<Option<Standing>> {
        self.standing("record_id = ?", [id])
    }

    pub(super) fn of_entry(&self, Entry(entry): Entry) -> Result<Option<Standing>> {
        self.standing("entry = ?", [entry])
    }

    pub(super) fn last_at(&self, within: &CollectionId, uri: &str) -> Result<Option<Standing>> {
        self.standing("address = ? AND collection_id = ? ORDER BY entry DESC", (uri, within))
    }

    /// The current records whose address starts with `folder`, which ends in `/`.
    pub(super) fn current_under(
        &self,
        within: &CollectionId,
        folder: &str,
    ) -> Result<Vec<RecordId>> {
        let sql = "SELECT record_id FROM connect_entries WHERE address BETWEEN ? AND ?
            AND collection_id = ? AND superseded_by IS NULL AND words IS NOT NULL";
        schema::column(self.database, sql, (folder, format!("{folder}{}", char::MAX), within))
    }

    /// The records whose first successor this is.
    pub(super) fn predecessors(&self, id: RecordId) -> Result<Vec<RecordId>> {
        let sql = "SELECT record_id FROM connect_entries WHERE superseded_by = ?";
        schema::column(self.database, sql, [id])
    }

    fn standing(&self, filter: &str, values: impl rusqlite::Params) -> Result<Option<Standing>> {
        let sql = format!(
            "SELECT entry, record_id, collection_id, superseded_by, words IS NULL
            FROM connect_entries WHERE {filter}"
        );
        let found = self.database.prepare_cached(&sql)?.query_row(values, |row| {
            let (entry, id, collection, superseded_by, is_forgotten) = row.try_into()?;
            Ok(Standing { entry: Entry(entry), id, collection, superseded_by, is_forgotten })
        });
        Ok(found.optional()?)
    }

    /// Takes in the next of the changes that the Data node has made.
    fn catch_up(&mut self, store: &Store) -> Result<()> {
        let sql =
            "SELECT sequence, type, record_id, record_id IN (SELECT record_id FROM tombstones)
            FROM changes WHERE sequence > ? ORDER BY sequence LIMIT ?";
        let changes: Vec<(i64, Kind, RecordId, bool)> = (self.database.prepare(sql)?)
            .query_map([self.sequence, CATCH_UP_STEP], |row| row.try_into())?
            .collect::<Result<_, _>>()?;
        let live: HashSet<_> =
            changes.iter().filter(|change| !change.3).map(|change| change.2).collect();
        let (exact_rows, mut stems) = (exact::rows_of(self.database, &live)?, Stems::default());
        for (sequence, kind, id, is_forgotten) in changes {
            if kind == Kind::Tombstone {
                self.remove(sequence, id)?;
                continue;
            }
            let record = store.record(id)?;
            if is_forgotten {
                self.enter(sequence, &record, None)?;
                continue;
            }
            let (bytes, exact_row) = match (store.blobs.read(&record), exact_rows.get(&id)) {
                (Ok(bytes), Some(&row)) => (bytes, row),
                // Found by the node's copy of its words, it is reported as damaged and not missed.
                (Err(_), Some(&row)) => (exact::document_at(self.database, row)?.into(), row),
                // The node writes that row after its commit, and may have been stopped between.
                (read, None) => {
                    let bytes = read.unwrap_or_default();
                    let row = exact::insert(self.database, &record, &bytes)?;
                    (bytes, row)
                }
            };
            let body = text::legible(&bytes).unwrap_or_default();
            let terms = Terms::of(&body, record.key.as_deref(), &record.metadata, &mut stems);
            self.enter(sequence, &record, Some((&terms, exact_row)))?;
        }
        self.save()
    }
}

impl Store {
    /// Takes the write lock, with the index level with the feed.
    pub(super) fn lock_with_index(&self) -> Result<(Transaction<'_>, Index<'_>)> {
        loop {
            let transaction = self.lock()?;
            // A newer release may have taken the store over since it was opened.
            schema::is_installed(&self.database)?;
            let mut index = Index::load(&self.database)?;
            if index.is_level()? {
                return Ok((transaction, index));
            }
            index.catch_up(self)?;
            transaction.commit()?;
        }
    }

    /// Runs `read` on one state of the store. It waits for a writer only if the index is behind.
    pub(super) fn snapshot<T>(&self, read: impl FnOnce(&Index<'_>) -> Result<T>) -> Result<T> {
        let snapshot = self.database.unchecked_transaction()?;
        let index = Index::load(&self.database)?;
        if index.is_level()? {
            return read(&index);
        }
        drop(snapshot);
        let (_lock, index) = self.lock_with_index()?;
        read(&index)
    }

    /// The record that replaced this one: the first to name it, or its file's next version.
    ///
    /// # Errors
    /// The database's.
    pub fn superseded_by(&self, id: RecordId) -> Result<Option<RecordId>> {
        self.snapshot(|index| Ok(index.of_record(id)?.and_then(|found| found.superseded_by)))
    }
}
