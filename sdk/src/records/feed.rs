//! The change feed: every record and tombstone, in the order of their commits.

use base64::prelude::*;
use rusqlite::{
    Connection,
    types::{FromSql, FromSqlError, FromSqlResult, ValueRef},
};
use serde::{Deserialize, Serialize};

use super::{
    CollectionId, Record, RecordId, Store, Tombstone, collection::MAX_SAFE_INTEGER, exact, schema,
};
use crate::{Code, Error, Result, Timestamp};

/// Which changes to list.
#[derive(Clone, Debug, Default, Deserialize)]
pub struct Changes {
    /// Only those of this collection.
    pub collection_id: Option<CollectionId>,
    /// Only those after this [`Page::cursor`], which must be of the same collection.
    pub cursor: Option<String>,
    /// How many: 100 by default, at most 1,000.
    pub limit: Option<usize>,
}

/// Some changes, oldest first.
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct Page {
    /// The changes.
    pub changes: Vec<Change>,
    /// Where to go on from.
    pub cursor: String,
    /// Whether there are more already.
    pub has_more: bool,
}

/// One entry of the feed.
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct Change {
    /// `change_` and the sequence number.
    pub id: String,
    /// Its place in the feed.
    pub sequence: i64,
    /// The record's collection.
    pub collection_id: CollectionId,
    /// The record.
    pub record_id: RecordId,
    /// When it happened.
    pub occurred_at: Timestamp,
    /// What happened.
    #[serde(flatten)]
    pub event: Event,
}

/// What happened to a record.
#[derive(Clone, Debug, Serialize)]
#[serde(tag = "type")]
pub enum Event {
    /// It was stored.
    #[serde(rename = "record.created")]
    Created {
        /// Its envelope.
        record: Box<Record>,
    },
    /// It was forgotten.
    #[serde(rename = "record.tombstoned")]
    Tombstoned {
        /// When and why.
        tombstone: Tombstone,
    },
}

#[derive(Clone, Copy, PartialEq, Eq, strum::EnumString, strum::IntoStaticStr)]
#[strum(serialize_all = "lowercase")]
pub(super) enum Kind {
    Record,
    Tombstone,
}

impl FromSql for Kind {
    fn column_result(value: ValueRef<'_>) -> FromSqlResult<Self> {
        value.as_str()?.parse().map_err(FromSqlError::other)
    }
}

/// In the Data node's order, so that both write the same cursors.
#[derive(Serialize, Deserialize)]
struct Cursor {
    v: u8,
    sequence: i64,
    collection_id: Option<CollectionId>,
}

impl Cursor {
    fn resuming(request: &Changes) -> Result<Self> {
        let collection_id = request.collection_id.clone();
        let Some(text) = request.cursor.as_ref().filter(|text| !text.is_empty()) else {
            return Ok(Self { v: 1, sequence: 0, collection_id });
        };
        let json = BASE64_URL_SAFE_NO_PAD.decode(text).unwrap_or_default();
        let is_valid = |cursor: &Self| {
            (cursor.v, &cursor.collection_id) == (1, &collection_id)
                && cursor.sequence.cast_unsigned() <= MAX_SAFE_INTEGER
        };
        serde_json::from_slice(&json).ok().filter(is_valid).ok_or_else(|| {
            Error::new(
                Code::InvalidCursor,
                "the cursor is malformed, or was given for another collection",
                "pass back the last page's cursor unchanged, or start again without one",
            )
        })
    }
}

/// Appends a change, and gives its sequence number.
pub(super) fn log(
    database: &Connection,
    kind: Kind,
    collection: &CollectionId,
    id: RecordId,
    at: &str,
    payload: &str,
) -> Result<i64> {
    let row = (<&str>::from(kind), collection, id, at, payload);
    schema::execute(database, "INSERT INTO changes VALUES (NULL, ?, ?, ?, ?, ?)", row)?;
    Ok(database.last_insert_rowid())
}

impl Store {
    /// A page of the change feed.
    ///
    /// # Errors
    /// [`Code::InvalidCursor`], [`Code::InvalidNumber`], [`Code::LimitExceeded`] or
    /// [`Code::CollectionNotFound`].
    pub fn changes(&self, request: &Changes) -> Result<Page> {
        let limit = exact::checked_limit(request.limit.unwrap_or(100), 1000)?;
        let filter = match &request.collection_id {
            Some(id) => self.collection(id).map(|_| "collection_id = ?1")?,
            None => "?1 IS NULL",
        };
        let mut cursor = Cursor::resuming(request)?;
        let mut statement = self.database.prepare_cached(&format!(
            "SELECT sequence, type, collection_id, record_id, payload_json FROM changes
            WHERE {filter} AND sequence > ?2 ORDER BY sequence"
        ))?;
        let mut rows =
            statement.query_map((&request.collection_id, cursor.sequence), |row| row.try_into())?;
        let mut changes = Vec::new();
        for row in rows.by_ref().take(limit) {
            let (sequence, kind, collection_id, record_id, payload): (_, _, _, _, String) = row?;
            let (occurred_at, event) = match kind {
                Kind::Record => {
                    let record: Box<Record> = schema::from_json(&payload)?;
                    (record.ingested_at, Event::Created { record })
                }
                Kind::Tombstone => {
                    let tombstone: Tombstone = schema::from_json(&payload)?;
                    (tombstone.tombstoned_at, Event::Tombstoned { tombstone })
                }
            };
            let id = format!("change_{sequence}");
            changes.push(Change { id, sequence, collection_id, record_id, occurred_at, event });
            cursor.sequence = sequence;
        }
        let has_more = rows.next().transpose()?.is_some();
        let cursor = BASE64_URL_SAFE_NO_PAD.encode(schema::to_json(&cursor));
        Ok(Page { changes, cursor, has_more })
    }
}
