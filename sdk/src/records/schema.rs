//! The Data node's tables, our own beside them, and the JSON that both hold.

use rusqlite::{Connection, OptionalExtension, Params, types::FromSql};
use serde::{Serialize, Serializer, de::DeserializeOwned};
use serde_json::{Map, Value};
use uuid::Uuid;

use crate::{
    Code, Error, Result,
    types::canonical::{self, Sorted},
};

/// Of our tables, and of the way that [`words`](super::words) turns text into terms.
const VERSION: i64 = 1;
const MAX_JSON_DEPTH: usize = 64;

const SHARED_TABLES: &str = "
    CREATE TABLE IF NOT EXISTS node_meta (key TEXT PRIMARY KEY, value TEXT NOT NULL);
    CREATE TABLE IF NOT EXISTS collections (
        id TEXT PRIMARY KEY, definition_json TEXT NOT NULL, created_at TEXT NOT NULL);
    CREATE TABLE IF NOT EXISTS records (
        id TEXT PRIMARY KEY, collection_id TEXT NOT NULL REFERENCES collections(id),
        envelope_json TEXT NOT NULL, content_sha256 TEXT NOT NULL, blob_ref TEXT NOT NULL,
        created_at TEXT NOT NULL);
    CREATE INDEX IF NOT EXISTS records_collection_idx ON records(collection_id, created_at, id);
    CREATE TABLE IF NOT EXISTS tombstones (
        record_id TEXT PRIMARY KEY REFERENCES records(id), collection_id TEXT NOT NULL,
        reason TEXT, tombstoned_at TEXT NOT NULL);
    CREATE TABLE IF NOT EXISTS changes (
        sequence INTEGER PRIMARY KEY AUTOINCREMENT,
        type TEXT NOT NULL CHECK(type IN ('record', 'tombstone')), collection_id TEXT NOT NULL,
        record_id TEXT NOT NULL, at TEXT NOT NULL, payload_json TEXT NOT NULL);
    CREATE INDEX IF NOT EXISTS changes_collection_idx ON changes(collection_id, sequence);
    CREATE VIRTUAL TABLE IF NOT EXISTS record_fts USING fts5(
        record_id UNINDEXED, collection_id UNINDEXED, document, tokenize = 'unicode61');";

/// All of this can be made again from the change feed and the blobs.
const OWN_TABLES: &str = "
    CREATE TABLE connect_state (
        version INTEGER NOT NULL,
        sequence INTEGER NOT NULL, -- the last change that these tables reflect
        records INTEGER NOT NULL,  -- how many are in connect_terms
        words INTEGER NOT NULL);   -- and their total length
    CREATE TABLE connect_entries (
        entry INTEGER PRIMARY KEY, -- its rowid in connect_terms
        record_id TEXT NOT NULL UNIQUE,
        collection_id TEXT NOT NULL,
        address TEXT,              -- what its versions have in common
        superseded_by TEXT,
        words INTEGER,             -- null once forgotten
        exact_row INTEGER);        -- its rowid in record_fts
    CREATE INDEX connect_entries_address ON connect_entries(address, collection_id)
        WHERE address IS NOT NULL;
    CREATE INDEX connect_entries_successor ON connect_entries(superseded_by)
        WHERE superseded_by IS NOT NULL;
    CREATE VIRTUAL TABLE connect_terms USING fts5(
        terms, content = '', contentless_delete = 1, tokenize = 'ascii');
    INSERT INTO connect_terms (connect_terms, rank) VALUES ('hashsize', 16777216);
    CREATE VIRTUAL TABLE connect_occurrences USING fts5vocab(connect_terms, instance);";

/// Whether our tables are there. It writes nothing.
pub(super) fn is_installed(database: &Connection) -> Result<bool> {
    if !has_table(database, "connect_state")? {
        return Ok(false);
    }
    match value(database, "SELECT version FROM connect_state", [])? {
        Some(VERSION) => Ok(true),
        Some(later) if later > VERSION => Err(Error::newer_format("the store's index", later)),
        _ => Err(damaged("the index has no version")),
    }
}

pub(super) fn has_table(database: &Connection, name: &str) -> Result<bool> {
    Ok(database.table_exists(None, name)?)
}

/// Adds whatever is missing, within the caller's transaction.
pub(super) fn install(database: &Connection, node_id: Option<&str>) -> Result<()> {
    if is_installed(database)? {
        return Ok(());
    }
    database.execute_batch(SHARED_TABLES)?;
    database.execute_batch(OWN_TABLES)?;
    database.execute("INSERT INTO connect_state VALUES (?, 0, 0, 0)", [VERSION])?;
    let node_id = node_id.map_or_else(|| format!("node_{}", Uuid::new_v4()), str::to_owned);
    database.execute(
        "INSERT OR IGNORE INTO node_meta VALUES ('node_id', ?), ('change_feed_id', ?)",
        [node_id, format!("feed_{}", Uuid::new_v4())],
    )?;
    Ok(())
}

/// The first column of the first row, if there is one.
pub(super) fn value<T: FromSql>(
    database: &Connection,
    sql: &str,
    parameters: impl Params,
) -> Result<Option<T>> {
    Ok(database.prepare_cached(sql)?.query_row(parameters, |row| row.get(0)).optional()?)
}

/// The first column of every row.
pub(super) fn column<T: FromSql, C: FromIterator<T>>(
    database: &Connection,
    sql: &str,
    parameters: impl Params,
) -> Result<C> {
    let mut statement = database.prepare_cached(sql)?;
    Ok(statement.query_map(parameters, |row| row.get(0))?.collect::<Result<_, _>>()?)
}

pub(super) fn execute(database: &Connection, sql: &str, parameters: impl Params) -> Result<usize> {
    Ok(database.prepare_cached(sql)?.execute(parameters)?)
}

/// Canonical JSON of a type that declares its fields in sorted order.
pub(super) fn to_json(value: &impl Serialize) -> String {
    let mut bytes = Vec::with_capacity(1024);
    canonical::write(&mut bytes, value);
    String::from_utf8(bytes).expect("JSON is UTF-8")
}

pub(super) fn from_json<T: DeserializeOwned>(stored: &str) -> Result<T> {
    // Serde's own wording would quote the row.
    serde_json::from_str(stored).map_err(|_| damaged("a row does not hold the JSON expected"))
}

/// Writes a caller's object in canonical order.
pub(super) fn sorted<S: Serializer>(
    object: &Map<String, Value>,
    out: S,
) -> Result<S::Ok, S::Error> {
    Sorted(&Value::Object(object.clone())).serialize(out)
}

/// Refuses an object that the Data node could not read back.
pub(super) fn check_depth(name: &str, object: &Map<String, Value>) -> Result<()> {
    fn fits(value: &Value, room: usize) -> bool {
        room > 0
            && match value {
                Value::Array(items) => items.iter().all(|item| fits(item, room - 1)),
                Value::Object(members) => members.values().all(|item| fits(item, room - 1)),
                _ => true,
            }
    }
    if object.values().all(|value| fits(value, MAX_JSON_DEPTH)) {
        return Ok(());
    }
    let message = format_args!("{name} nests more than {MAX_JSON_DEPTH} deep");
    Err(Error::new(Code::InvalidMetadata, message, "flatten it"))
}

pub(super) fn damaged(how: &str) -> Error {
    let message = format_args!("the record store is damaged: {how}");
    Error::new(Code::DatabaseDamaged, message, "check the path, or put a backup in its place")
}
