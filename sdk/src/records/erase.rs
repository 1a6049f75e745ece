//! Forgetting hides a record at once; `gc` then erases its text.

use std::collections::HashSet;

use rusqlite::OptionalExtension;
use serde::{Deserialize, Serialize};

use super::{
    CollectionId, RecordId, Store,
    feed::{self, Kind},
    schema,
    writer::Writer,
};
use crate::{Code, Digest, Error, Result, Timestamp};

const MAX_REASON_UNITS: usize = 1000;

/// The mark that a forgotten record leaves.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Tombstone {
    /// The record's collection.
    pub collection_id: CollectionId,
    /// Why it was forgotten.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub reason: Option<String>,
    /// The record.
    pub record_id: RecordId,
    /// When it was forgotten.
    pub tombstoned_at: Timestamp,
}

/// What [`Store::gc`] did.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct Erased {
    /// How many files were removed.
    pub blobs: usize,
    /// Their total size.
    pub blob_bytes: u64,
    /// Live records with the same content as a forgotten one, which therefore stays.
    pub still_held_by: Vec<RecordId>,
}

impl Store {
    /// Hides these records for good, all or none. One that is forgotten keeps its first tombstone.
    ///
    /// What they superseded stays superseded. Their text stays on disk until [`Store::gc`].
    ///
    /// # Errors
    /// [`Code::RecordNotFound`], or [`Code::InvalidRecordRequest`] for a reason over 1,000 UTF-16
    /// units.
    pub fn forget(&self, ids: &[RecordId], reason: Option<&str>) -> Result<Vec<Tombstone>> {
        let reason = reason.filter(|reason| !reason.is_empty());
        if reason.is_some_and(|reason| reason.encode_utf16().count() > MAX_REASON_UNITS) {
            let message = format_args!("the reason is over {MAX_REASON_UNITS} characters");
            return Err(Error::new(Code::InvalidRecordRequest, message, "shorten it"));
        }
        self.write(0, |writer| ids.iter().map(|id| writer.forget(*id, reason)).collect())
    }

    /// The tombstone of a record, if it is forgotten.
    ///
    /// # Errors
    /// The database's.
    pub fn tombstone(&self, record_id: RecordId) -> Result<Option<Tombstone>> {
        let sql = "SELECT collection_id, reason, tombstoned_at FROM tombstones WHERE record_id = ?";
        let found = self.database.prepare_cached(sql)?.query_row([record_id], |row| row.try_into());
        let read = |(collection_id, reason, at): (_, _, String)| {
            let tombstoned_at = at.parse().map_err(|_| schema::damaged("a time is malformed"))?;
            Ok(Tombstone { collection_id, reason, record_id, tombstoned_at })
        };
        found.optional()?.map(read).transpose()
    }

    /// The records that these superseded, however long ago, and that are not forgotten.
    ///
    /// They often hold much the same text.
    ///
    /// # Errors
    /// [`Code::RecordNotFound`].
    pub fn earlier_versions(&self, ids: &[RecordId]) -> Result<Vec<RecordId>> {
        self.snapshot(|index| {
            let mut seen: HashSet<_> = ids.iter().copied().collect();
            let (mut pending, mut live) = (ids.to_vec(), Vec::new());
            while let Some(id) = pending.pop() {
                let named = self.record(id)?.supersedes_id;
                for older in index.predecessors(id)?.into_iter().chain(named) {
                    if seen.insert(older) {
                        pending.push(older);
                        live.extend(self.tombstone(older)?.is_none().then_some(older));
                    }
                }
            }
            Ok(live)
        })
    }

    /// Erases forgotten text from the blobs, both indexes, free pages and the write-ahead log.
    ///
    /// Envelopes stay, with their paths, digests and metadata. It rewrites the database, so it
    /// takes time and disk space in proportion to the store.
    ///
    /// # Errors
    /// [`Code::WriteFailed`], or [`Code::WriteLocked`] if a reader keeps the log in use. The text
    /// may then remain until a later call succeeds.
    pub fn gc(&self) -> Result<Erased> {
        let erased = self.write(0, |_| {
            let erased = self.sweep_blobs()?;
            // Deleting only marks terms as gone. Merging each index into one piece drops them.
            self.database.execute_batch(
                "DELETE FROM record_fts WHERE record_id IN (SELECT record_id FROM tombstones);
                INSERT INTO record_fts (record_fts) VALUES ('optimize');
                INSERT INTO connect_terms (connect_terms) VALUES ('optimize')",
            )?;
            Ok(erased)
        })?;
        self.database.execute_batch("VACUUM")?;
        match schema::value(&self.database, "PRAGMA wal_checkpoint(TRUNCATE)", [])? {
            Some(0) => Ok(erased),
            _ => Err(Error::new(
                Code::WriteLocked,
                "another process is using the store, so forgotten text may remain in its log",
                "run `connect records gc` again when it has finished",
            )),
        }
    }

    fn sweep_blobs(&self) -> Result<Erased> {
        let sql =
            "SELECT id, content_sha256, id IN (SELECT record_id FROM tombstones) FROM records";
        let (mut live, mut forgotten) = (Vec::new(), HashSet::new());
        for row in self.database.prepare(sql)?.query_map([], |row| row.try_into())? {
            let (id, digest, is_forgotten): (RecordId, String, bool) = row?;
            let digest = Digest::from_hex(&digest);
            let digest = digest.ok_or_else(|| schema::damaged("a digest is malformed"))?;
            if is_forgotten {
                forgotten.insert(digest);
            } else {
                live.push((id, digest));
            }
        }
        let sizes =
            self.blobs.sweep(&live.iter().map(|(_, digest)| *digest).collect(), &forgotten)?;
        let holders = live.iter().filter(|(_, digest)| forgotten.contains(digest));
        let still_held_by = holders.map(|(id, _)| *id).collect();
        Ok(Erased { blobs: sizes.len(), blob_bytes: sizes.iter().sum(), still_held_by })
    }
}

impl Writer<'_> {
    fn forget(&mut self, record_id: RecordId, reason: Option<&str>) -> Result<Tombstone> {
        if let Some(first) = self.store.tombstone(record_id)? {
            return Ok(first);
        }
        let tombstone = Tombstone {
            collection_id: self.store.record(record_id)?.collection_id,
            reason: reason.map(str::to_owned),
            record_id,
            tombstoned_at: Timestamp::now(),
        };
        let (database, collection) = (&self.store.database, &tombstone.collection_id);
        let (at, payload) = (tombstone.tombstoned_at.to_string(), schema::to_json(&tombstone));
        let row = (record_id, collection, reason, &at);
        schema::execute(database, "INSERT INTO tombstones VALUES (?, ?, ?, ?)", row)?;
        let sequence = feed::log(database, Kind::Tombstone, collection, record_id, &at, &payload)?;
        self.index.remove(sequence, record_id)?;
        Ok(tombstone)
    }
}
