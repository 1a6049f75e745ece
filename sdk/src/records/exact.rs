//! The Data node's own full-text table and query, kept so that both give the same answers.

use std::collections::{HashMap, HashSet};

use rusqlite::Connection;
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};
use unicode_normalization::UnicodeNormalization;

use super::{CollectionId, Record, RecordId, Store, labels, schema};
use crate::{Code, Error, Result, text};

pub(super) const MAX_RESULTS: usize = 100;

/// The Data node's query. For people's questions, use [`Search`](super::Search).
#[derive(Clone, Debug, Default)]
pub struct Query {
    /// Only these collections. An empty list matches nothing.
    pub collections: Option<Vec<CollectionId>>,
    /// Words that must all occur, as they are written. With none, the newest records come first.
    pub text: Option<String>,
    /// Members that the envelope must have. An object matches in part, and all else exactly.
    pub filter: Map<String, Value>,
    /// How many: 20 by default, at most 100.
    pub limit: Option<usize>,
}

/// A record that a [`Query`] found. It may be superseded.
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct Match {
    /// Its envelope.
    pub record: Record,
    /// Its BM25 score, if the query had text.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub score: Option<f64>,
}

impl Query {
    /// Reads the body of one of the Data node's query requests.
    ///
    /// # Errors
    /// [`Code::UnsupportedConsistency`], [`Code::InvalidCollectionId`], [`Code::InvalidNumber`],
    /// [`Code::InvalidMetadata`] or [`Code::InvalidInput`].
    pub fn from_json(request: &Value) -> Result<Self> {
        if request.get("consistency").is_some_and(|level| level != "local") {
            let message = "a store gives only local consistency";
            return Err(Error::new(Code::UnsupportedConsistency, message, "leave it out"));
        }
        let names: Option<Vec<&str>> = labels::member(request, "collections")?;
        Ok(Self {
            collections: names.map(|all| all.into_iter().map(str::parse).collect()).transpose()?,
            text: labels::member(request, "text")?,
            filter: labels::object(request, "where")?,
            limit: labels::member(request, "limit").map_err(|_| not_a_limit())?,
        })
    }
}

impl Store {
    /// Answers as the Data node would, scores included.
    ///
    /// # Errors
    /// [`Code::InvalidNumber`], [`Code::LimitExceeded`], [`Code::CollectionNotFound`] or
    /// [`Code::InvalidMetadata`].
    pub fn query(&self, query: &Query) -> Result<Vec<Match>> {
        let limit = checked_limit(query.limit.unwrap_or(20), MAX_RESULTS)?;
        schema::check_depth("the filter", &query.filter)?;
        query.collections.iter().flatten().try_for_each(|id| self.collection(id).map(drop))?;
        let words = query.text.as_deref().filter(|text| !text::is_blank(text)).map(expression);
        let sql = match words.as_deref() {
            Some("") => return Ok(Vec::new()),
            Some(_) => {
                "SELECT record_id, collection_id, max(0.0, -bm25(record_fts)) FROM record_fts
                WHERE record_fts MATCH ? ORDER BY bm25(record_fts)"
            }
            None => "SELECT id, collection_id, ? FROM records ORDER BY rowid DESC",
        };
        self.snapshot(|_| {
            let (mut statement, mut found) = (self.database.prepare_cached(sql)?, Vec::new());
            for row in statement.query_map([&words], |row| row.try_into())? {
                let (id, collection, score): (RecordId, CollectionId, _) = row?;
                if query.collections.as_ref().is_some_and(|only| !only.contains(&collection)) {
                    continue;
                }
                let sql = "SELECT envelope_json FROM records
                    WHERE id = ? AND id NOT IN (SELECT record_id FROM tombstones)";
                let Some(stored) = schema::value::<String>(&self.database, sql, [id])? else {
                    continue;
                };
                let envelope: Value = schema::from_json(&stored)?;
                if has_members(&envelope, &query.filter) {
                    let record = Record::deserialize(envelope);
                    let record = record.map_err(|_| schema::damaged("an envelope is malformed"))?;
                    found.push(Match { record, score });
                }
                if found.len() == limit {
                    break;
                }
            }
            Ok(found)
        })
    }
}

pub(super) fn checked_limit(limit: usize, most: usize) -> Result<usize> {
    if limit > most {
        let message = format_args!("one call gives at most {most} results");
        return Err(Error::new(Code::LimitExceeded, message, "ask for fewer"));
    }
    if limit == 0 { Err(not_a_limit()) } else { Ok(limit) }
}

fn not_a_limit() -> Error {
    Error::new(Code::InvalidNumber, "a limit is a whole number above 0", "ask for at least one")
}

/// Each piece is quoted and holds no quote, so none is syntax.
fn expression(text: &str) -> String {
    let text: String = text.nfkc().collect();
    let is_separator =
        |c: char| "\"*:^(){}[]~+-\0".contains(c) || text::is_blank(c.encode_utf8(&mut [0; 4]));
    let pieces = text.split(is_separator).filter(|piece| !piece.is_empty());
    pieces.map(|piece| format!("\"{piece}\"")).collect::<Vec<_>>().join(" AND ")
}

fn has_members(actual: &Value, wanted: &Map<String, Value>) -> bool {
    actual.is_object()
        && wanted.iter().all(|(name, wanted)| actual.get(name).is_some_and(|it| fits(it, wanted)))
}

fn fits(actual: &Value, wanted: &Value) -> bool {
    match (actual, wanted) {
        (_, Value::Object(members)) => has_members(actual, members),
        (Value::Array(actual), Value::Array(wanted)) => {
            actual.len() == wanted.len() && actual.iter().zip(wanted).all(|(a, w)| fits(a, w))
        }
        (Value::Number(actual), Value::Number(wanted)) => actual.as_f64() == wanted.as_f64(),
        _ => actual == wanted,
    }
}

/// Indexes a record, and gives its row.
pub(super) fn insert(database: &Connection, record: &Record, bytes: &[u8]) -> Result<i64> {
    let Record { id, collection_id, content, source, key, metadata, .. } = record;
    let body = content.media_type.textual(bytes);
    let mut document = String::with_capacity(body.map_or(0, str::len) + 512);
    let heads = [body, Some(&source.uri), source.external_id.as_deref(), key.as_deref()];
    heads.into_iter().flatten().for_each(|part| push_line(&mut document, part));
    push_members(&mut document, metadata);
    let row = (id, collection_id, document);
    schema::execute(database, "INSERT INTO record_fts VALUES (?, ?, ?)", row)?;
    Ok(database.last_insert_rowid())
}

fn push_line(document: &mut String, part: &str) {
    let separator = if document.is_empty() || part.is_empty() { "" } else { "\n" };
    document.extend([separator, part]);
}

/// In JavaScript's order: names that are array indexes first, by number.
fn push_members(document: &mut String, members: &Map<String, Value>) {
    let place = |name: &str| {
        name.parse().ok().filter(|index: &u32| index.to_string() == name).unwrap_or(u32::MAX)
    };
    let mut members: Vec<_> = members.iter().collect();
    members.sort_by(|(one, _), (other, _)| {
        place(one).cmp(&place(other)).then_with(|| one.encode_utf16().cmp(other.encode_utf16()))
    });
    for (name, value) in members {
        push_line(document, name);
        push_value(document, value);
    }
}

fn push_value(document: &mut String, value: &Value) {
    match value {
        Value::Null => {}
        Value::String(text) => push_line(document, text),
        Value::Array(items) => items.iter().for_each(|item| push_value(document, item)),
        Value::Object(members) => push_members(document, members),
        Value::Bool(_) | Value::Number(_) => push_line(document, &schema::to_json(value)),
    }
}

/// The table has no index on ids, so a row is removed by its number. The Data node may have
/// removed it already, and given the number to another.
pub(super) fn remove(database: &Connection, id: RecordId, row: i64) -> Result<()> {
    let sql = "DELETE FROM record_fts WHERE rowid = ? AND record_id = ?";
    schema::execute(database, sql, (row, id)).map(drop)
}

/// The rows of these records, which are most likely among the newest.
pub(super) fn rows_of(
    database: &Connection,
    ids: &HashSet<RecordId>,
) -> Result<HashMap<RecordId, i64>> {
    let mut statement =
        database.prepare("SELECT record_id, rowid FROM record_fts ORDER BY rowid DESC")?;
    let rows = statement.query_map([], |row| <(RecordId, i64)>::try_from(row))?;
    let wanted = rows.filter(|row| row.as_ref().map_or(true, |(id, _)| ids.contains(id)));
    Ok(wanted.take(ids.len()).collect::<Result<_, _>>()?)
}

pub(super) fn document_at(database: &Connection, row: i64) -> Result<String> {
    let sql = "SELECT document FROM record_fts WHERE rowid = ?";
    schema::value(database, sql, [row]).map(Option::unwrap_or_default)
}
