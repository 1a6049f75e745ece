//! `records search` and `records show`.

use agenttool_sdk::{
    Result,
    records::{self, CollectionId, Hit, RecordId},
};
use clap::Args;
use serde::Serialize;
use serde_json::json;

use super::{StoreArg, one_line};
use crate::{
    output::{self, Report},
    usage,
};

#[derive(Debug, Args)]
pub(crate) struct Search {
    /// A question or some words. "A phrase" must occur, and pre* is a prefix
    #[arg(value_name = "QUERY", allow_hyphen_values = true)]
    query: String,
    /// The rest of it, if it is not in quotes
    #[arg(value_name = "WORD")]
    more: Vec<String>,
    /// The most hits, up to 100
    #[arg(long, value_name = "COUNT", default_value_t = records::Search::DEFAULT_LIMIT)]
    limit: usize,
    /// Look in this collection only
    #[arg(long, value_name = "NAME")]
    collection: Option<CollectionId>,
    /// List superseded records too
    #[arg(long)]
    all: bool,
    #[command(flatten)]
    store: StoreArg,
    #[command(flatten)]
    report: Report,
}

#[derive(Debug, Args)]
pub(crate) struct Show {
    /// The record
    id: RecordId,
    #[command(flatten)]
    store: StoreArg,
    #[command(flatten)]
    report: Report,
}

#[derive(Serialize)]
struct Hits<'a> {
    hits: &'a [Hit],
}

impl Search {
    pub(super) fn run(self) -> Result<String> {
        if self.query.starts_with("--") && !self.more.is_empty() {
            return Err(usage::conflict(
                "unknown option",
                "if it is part of the query, quote the whole",
            ));
        }
        if self.query.starts_with("--") {
            output::note("that is not an option of this command, so it is the query");
        }
        let query = [vec![self.query], self.more].concat().join(" ");
        let mut search = records::Search::new(query).limit(self.limit);
        if let Some(collection) = self.collection {
            search = search.within(collection);
        }
        if self.all {
            search = search.include_superseded();
        }
        let store = self.store.open_if_used()?;
        let hits = store.map(|store| store.search(&search)).transpose()?.unwrap_or_default();
        Ok(self.report.render(&Hits { hits: &hits }, || match &hits[..] {
            [] => "No record matches.\n".to_owned(),
            _ => hits.iter().map(describe).collect::<Vec<_>>().join("\n"),
        }))
    }
}

fn describe(Hit { id, snippet, source, ingested_at, superseded_by, .. }: &Hit) -> String {
    let source =
        source.as_ref().map(|name| format!(" from {}", one_line(name))).unwrap_or_default();
    let standing = if superseded_by.is_some() { " (superseded)" } else { "" };
    format!("{id}{standing}\n  Added {ingested_at}{source}\n  {}\n", one_line(snippet))
}

impl Show {
    pub(super) fn run(self) -> Result<String> {
        let store = self.store.open()?;
        let (found, superseded_by) = (store.read(self.id)?, store.superseded_by(self.id)?);
        superseded_by.inspect(|later| output::note(&format!("it is superseded by {later}")));
        let text = found.text();
        let whole = json!({
            "record": found.record,
            "content": found.encoded(),
            "text": text.as_ref().ok(),
            "superseded_by": superseded_by,
        });
        // Binary content has no text form.
        let mut refusal = None;
        let shown = self.report.text(&whole, || {
            text.map(|text| output::harmless(&text))
                .map_err(|it| refusal = Some(it))
                .unwrap_or_default()
        });
        refusal.map_or(Ok(shown), Err)
    }
}
