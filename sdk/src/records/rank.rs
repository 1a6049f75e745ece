//! Scores every record that a question touches, by BM25+.
//!
//! SQLite's own `bm25()` looks each match's length up in another table, which is most of its time
//! on a common word. Here the length is in the rowid, so scoring reads only the terms' own lists.
//!
//! The arithmetic is the `libm` crate's: the system's would be one more library to load at each start.

use std::{
    iter,
    panic::resume_unwind,
    path::Path,
    sync::atomic::{AtomicUsize, Ordering},
    thread,
};

use rusqlite::Connection;

use super::{
    index::Index,
    question::{Clause, Pattern},
    schema,
};
use crate::{Result, database};

/// BM25's `k1` and `b`, and the floor that keeps a match in a long record worth having.
const SATURATION: f32 = 1.2;
const LENGTH_WEIGHT: f32 = 0.75;
const FLOOR: f32 = 1.0;
const STEPS_PER_DOUBLING: f32 = 8.0;

const RECORDS_WORTH_A_THREAD: i64 = 2000;
/// Bounds the lists that are in memory together.
const CLAUSES_AT_ONCE: usize = 16;

/// A record's rowid in the index: its place in the feed, then a byte for its length in words.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct Entry(pub(super) i64);

impl Entry {
    pub(super) fn new(sequence: i64, words: u32) -> Self {
        let length = (libm::log2f(words.max(1) as f32) * STEPS_PER_DOUBLING).round() as u8;
        Self(sequence << 8 | i64::from(length))
    }
}

pub(super) struct Ranking {
    /// In order of entry.
    pub(super) scores: Vec<(Entry, f32)>,
    /// The patterns that were found, and how rare each is.
    pub(super) weights: Vec<(Pattern, f32)>,
}

pub(super) fn rank(
    database: &Connection,
    index: &Index<'_>,
    clauses: Vec<Clause>,
) -> Result<Ranking> {
    let (records, mean_length) = (index.records as f32, index.words as f32 / index.records as f32);
    let damping: [f32; 256] = std::array::from_fn(|step| {
        let length = libm::exp2f(step as f32 / STEPS_PER_DOUBLING);
        SATURATION * (1.0 - LENGTH_WEIGHT + LENGTH_WEIGHT * length / mean_length)
    });
    let (mut scores, mut weights) = (Vec::<(Entry, f32)>::new(), Vec::new());
    let mut allowed: Option<Vec<i64>> = None;
    let second = database.path().filter(|_| index.records >= RECORDS_WORTH_A_THREAD).map(Path::new);
    for looked_up in
        clauses.chunks(CLAUSES_AT_ONCE).flat_map(|some| look_up_all(database, second, some))
    {
        let Found { pattern, is_required, entries: mut found } = looked_up?;
        let by_record = || found.chunk_by(i64::eq);
        let holders = (by_record().count() as f32).min(records);
        let rarity = libm::log1pf((records - holders + 0.5) / (holders + 0.5));
        scores.extend(by_record().map(|run| {
            let (count, damping) = (run.len() as f32, damping[usize::from(run[0] as u8)]);
            (Entry(run[0]), rarity * (FLOOR + count * (SATURATION + 1.0) / (count + damping)))
        }));
        // Two sorted runs, which a stable sort merges in one pass.
        scores.sort_by_key(|(entry, _)| *entry);
        scores.dedup_by(|(entry, more), (kept, score)| {
            (entry == kept).then(|| *score += *more).is_some()
        });
        weights.extend((!found.is_empty()).then_some((pattern, rarity)));
        if is_required {
            found.retain(|entry| is_allowed(allowed.as_deref(), *entry));
            allowed = Some(found);
        }
    }
    scores.retain(|(Entry(entry), _)| is_allowed(allowed.as_deref(), *entry));
    Ok(Ranking { scores, weights })
}

struct Found {
    pattern: Pattern,
    is_required: bool,
    entries: Vec<i64>,
}

/// In the clauses' order. With the path of the database, a second connection shares the work. It may
/// see later records than the first does, and those are dropped when the hits are looked up.
fn look_up_all(
    database: &Connection,
    second: Option<&Path>,
    clauses: &[Clause],
) -> Vec<Result<Found>> {
    let next = AtomicUsize::new(0);
    let work = |database: &Connection| {
        let places = iter::repeat_with(|| next.fetch_add(1, Ordering::Relaxed));
        places
            .map_while(|place| Some((place, look_up(database, clauses.get(place)?))))
            .collect::<Vec<_>>()
    };
    let mut done = thread::scope(|scope| {
        let path = second.filter(|_| clauses.len() > 1);
        let helper =
            path.map(|path| scope.spawn(|| database::open(path).map(|second| work(&second))));
        let mut done = work(database);
        let shared =
            helper.map(|helper| helper.join().unwrap_or_else(|panic| resume_unwind(panic)));
        // A helper that could not connect took no clause.
        done.extend(shared.and_then(Result::ok).into_iter().flatten());
        done
    });
    done.sort_by_key(|(place, _)| *place);
    done.into_iter().map(|(_, found)| found).collect()
}

fn look_up(
    database: &Connection,
    Clause { pattern, is_required, otherwise }: &Clause,
) -> Result<Found> {
    let (pattern, entries) = match (occurrences(database, pattern)?, otherwise) {
        (none, Some(otherwise)) if none.is_empty() => {
            (otherwise, occurrences(database, otherwise)?)
        }
        (entries, _) => (pattern, entries),
    };
    Ok(Found { pattern: pattern.clone(), is_required: *is_required, entries })
}

fn is_allowed(allowed: Option<&[i64]>, entry: i64) -> bool {
    allowed.is_none_or(|allowed| allowed.binary_search(&entry).is_ok())
}

/// The entries that hold `pattern`, in order, each as many times as it counts.
fn occurrences(database: &Connection, pattern: &Pattern) -> Result<Vec<i64>> {
    let of_term = |term| {
        schema::column(database, "SELECT doc FROM connect_occurrences WHERE term = ?", [term])
    };
    let mut found: Vec<i64> = match pattern {
        Pattern::Term(term) => of_term(term)?,
        Pattern::Phrase(terms) => {
            let sql = "SELECT rowid FROM connect_terms WHERE connect_terms MATCH ?";
            schema::column(database, sql, [format!("\"{}\"", terms.join(" "))])?
        }
        Pattern::Prefix { start, shorter } => {
            let sql = "SELECT doc FROM connect_occurrences WHERE term >= ? AND term <= ?";
            let mut found: Vec<_> =
                schema::column(database, sql, [start, &format!("{start}{}", char::MAX)])?;
            for term in shorter {
                found.extend::<Vec<_>>(of_term(term)?);
            }
            found
        }
    };
    found.sort_unstable();
    Ok(found)
}
