//! Finds the records that best answer a question.

use std::collections::{BinaryHeap, HashSet};

use serde::Serialize;

use super::{
    CollectionId, RecordId, Store, exact,
    index::{Index, Standing},
    question,
    rank::{self, Entry, Ranking},
    snippet,
    words::Stems,
};
use crate::{Code, Error, Result, Timestamp};

/// A question, in ordinary words.
///
/// Any of its words may match, in any English form, and rarer ones count for more. `"A phrase"`
/// must occur, and `pre*` is a prefix. Nothing else is syntax.
#[derive(Clone, Debug)]
#[must_use]
pub struct Search {
    question: String,
    limit: usize,
    collection: Option<CollectionId>,
    includes_superseded: bool,
}

/// A record that a [`Search`] found.
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct Hit {
    /// The record.
    pub id: RecordId,
    /// One line from its checked content; empty if that is not text.
    pub snippet: String,
    /// How well it matches, for comparing with other hits of the same search.
    pub score: f32,
    /// Its collection.
    pub collection_id: CollectionId,
    /// Its file or address, if it has one.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub source: Option<String>,
    /// The size of its content.
    pub bytes: u64,
    /// When it was stored.
    pub ingested_at: Timestamp,
    /// The record that replaced it.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub superseded_by: Option<RecordId>,
}

impl Search {
    /// The longest question.
    pub const MAX_BYTES: usize = 4096;
    /// How many hits are given unless another limit is set.
    pub const DEFAULT_LIMIT: usize = 10;

    /// Looks among the current records of every collection.
    pub fn new(question: impl Into<String>) -> Self {
        let (question, limit) = (question.into(), Self::DEFAULT_LIMIT);
        Self { question, limit, collection: None, includes_superseded: false }
    }

    /// Gives at most this many hits, from 1 to 100.
    pub fn limit(self, limit: usize) -> Self {
        Self { limit, ..self }
    }

    /// Looks in this collection only.
    pub fn within(self, collection: CollectionId) -> Self {
        Self { collection: Some(collection), ..self }
    }

    /// Gives superseded records too, each after its newest replacement if that also matches.
    pub fn include_superseded(self) -> Self {
        Self { includes_superseded: true, ..self }
    }

    /// What was asked.
    pub fn question(&self) -> &str {
        &self.question
    }

    fn check(&self) -> Result<()> {
        if self.question.len() > Self::MAX_BYTES {
            let message = format_args!("the query is over {} bytes", Self::MAX_BYTES);
            return Err(Error::new(Code::InvalidRecordRequest, message, "shorten it"));
        }
        exact::checked_limit(self.limit, exact::MAX_RESULTS).map(drop)
    }

    /// The best of `scores` that this search admits. Of equals, the newer comes first.
    fn choose(&self, index: &Index<'_>, scores: &[(Entry, f32)]) -> Result<Vec<(Standing, f32)>> {
        // Positive floats are ordered as their bits are.
        let mut heap: BinaryHeap<_> =
            scores.iter().map(|(entry, score)| (score.to_bits(), *entry)).collect();
        let (mut chosen, mut seen) = (Vec::new(), HashSet::new());
        while chosen.len() < self.limit
            && let Some((score, entry)) = heap.pop()
        {
            let Some(found) = index.of_entry(entry)?.filter(|found| self.admits(found)) else {
                continue;
            };
            let newest = newest_replacement(index, &found)?.filter(|newest| {
                scores.binary_search_by_key(&newest.entry, |(entry, _)| *entry).is_ok()
            });
            let fresh = newest.into_iter().chain([found]).filter(|each| seen.insert(each.entry.0));
            chosen.extend(fresh.map(|each| (each, f32::from_bits(score))));
        }
        chosen.truncate(self.limit);
        Ok(chosen)
    }

    fn admits(&self, found: &Standing) -> bool {
        (self.includes_superseded || found.superseded_by.is_none())
            && self.collection.as_ref().is_none_or(|only| *only == found.collection)
    }
}

fn newest_replacement(index: &Index<'_>, of: &Standing) -> Result<Option<Standing>> {
    let (mut newest, mut next, mut reached) = (None, of.superseded_by, of.entry);
    // A successor is always later, and checking that keeps a damaged index from making a loop.
    while let Some(id) = next
        && let Some(later) = index.of_record(id)?.filter(|later| later.entry > reached)
    {
        (next, reached) = (later.superseded_by, later.entry);
        newest = Some(later);
    }
    Ok(newest)
}

impl Store {
    /// The best records, best first. The first search after the Data node has written indexes
    /// what it wrote.
    ///
    /// # Errors
    /// [`Code::BlobNotFound`] or [`Code::BlobIntegrity`] if a hit is damaged;
    /// [`Code::CollectionNotFound`]; [`Code::InvalidRecordRequest`], [`Code::InvalidNumber`] or
    /// [`Code::LimitExceeded`] past a limit. No question is malformed.
    pub fn search(&self, search: &Search) -> Result<Vec<Hit>> {
        let (Ranking { weights, .. }, chosen) = self.ranked(search)?;
        let (mut hits, mut stems) = (Vec::new(), Stems::default());
        for (Standing { id, collection, superseded_by, .. }, score) in chosen {
            let found = match self.read(id) {
                Err(since) if since.code() == Code::RecordTombstoned => continue,
                found => found?,
            };
            hits.push(Hit {
                id,
                snippet: snippet::of(&found.text().unwrap_or_default(), &weights, &mut stems),
                score,
                collection_id: collection,
                source: found.record.source.name().map(str::to_owned),
                bytes: found.record.content.size,
                ingested_at: found.record.ingested_at,
                superseded_by,
            });
        }
        Ok(hits)
    }

    /// The ids that [`Store::search`] would give, without reading any content.
    ///
    /// # Errors
    /// Those of [`Store::search`], apart from damage to content.
    pub fn search_ids(&self, search: &Search) -> Result<Vec<RecordId>> {
        Ok(self.ranked(search)?.1.into_iter().map(|(found, _)| found.id).collect())
    }

    fn ranked(&self, search: &Search) -> Result<(Ranking, Vec<(Standing, f32)>)> {
        search.check()?;
        search.collection.as_ref().map(|id| self.collection(id)).transpose()?;
        let clauses = question::parse(&search.question);
        self.snapshot(|index| {
            let ranking = rank::rank(&self.database, index, clauses)?;
            let chosen = search.choose(index, &ranking.scores)?;
            Ok((ranking, chosen))
        })
    }
}
