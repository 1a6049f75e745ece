//! `records add`.

use std::path::{Path, PathBuf};

use agenttool_sdk::{
    Result,
    records::{AddOptions, Added, CollectionId, Ingest, Outcome, RecordId, Store},
};
use clap::Args;

use super::{StoreArg, one_line};
use crate::{
    input,
    output::{self, Report},
    usage,
};

/// Past this many, a terminal gets the totals alone.
const MOST_LISTED: usize = 20;

#[derive(Debug, Args)]
pub(crate) struct Add {
    /// Files and folders; in a folder, what is hidden or ignored by Git is passed over [default: stdin]
    #[arg(value_name = "PATH")]
    paths: Vec<PathBuf>,
    /// The record that this text or file replaces
    #[arg(long, value_name = "ID")]
    supersedes: Option<RecordId>,
    /// The collection, which is made if need be [default: default]
    #[arg(long, value_name = "NAME")]
    collection: Option<CollectionId>,
    /// Add even what looks like it holds a key
    #[arg(long)]
    allow_secret: bool,
    /// Also forget the records of files that are gone from these folders
    #[arg(long)]
    prune: bool,
    #[command(flatten)]
    store: StoreArg,
    #[command(flatten)]
    report: Report,
}

impl Add {
    pub(super) fn run(self) -> Result<String> {
        let Self { paths, supersedes, collection, allow_secret, prune, store, report } = self;
        let (folder, options) =
            (store.folder()?, AddOptions { collection, supersedes, allow_secret });
        let ingest =
            match (paths.iter().filter(|path| *path == Path::new("-")).count(), paths.len()) {
                (0, 1..) => add_files(&Store::create(folder)?, &paths, &options, prune)?,
                (_, 0 | 1) => {
                    let bytes = input::bytes(None, Store::MAX_RECORD_BYTES)?;
                    let text = input::decoded(&bytes)?;
                    let mut ingest = Ingest::default();
                    ingest.records.push(Store::create(folder)?.add_text(&text, &options)?);
                    ingest
                }
                _ => {
                    return Err(usage::conflict(
                        "- cannot be used with paths",
                        "add stdin by itself",
                    ));
                }
            };
        Ok(report.render(&ingest, || summary(&ingest)))
    }
}

fn add_files(
    store: &Store,
    paths: &[PathBuf],
    options: &AddOptions,
    prunes: bool,
) -> Result<Ingest> {
    let ingest = store.add_files(paths, options, |so_far| {
        output::progress(&format!("Stored {}", output::count(so_far.records.len(), "file")));
    })?;
    ingest.skipped.iter().for_each(|skipped| output::warning(&skipped.clone().into_error()));
    if ingest.records.is_empty() && ingest.skipped.is_empty() {
        output::note("no file was found; one that is hidden or ignored by Git must be named");
    }
    if !ingest.gone.is_empty() {
        let records = output::count(ingest.gone.len(), "record");
        output::note(&match prunes {
            true => store
                .prune(&ingest.gone)
                .map(|()| format!("forgot {records} whose file is gone"))?,
            false => {
                format!("searches still find {records} whose file is gone; --prune forgets those")
            }
        });
    }
    Ok(ingest)
}

fn summary(Ingest { records, skipped, .. }: &Ingest) -> String {
    let row = |Added { id, outcome, path, .. }: &Added| {
        format!("{id}\t{outcome}\t{}", one_line(path.as_deref().unwrap_or_default()))
    };
    let listed = output::table(records.iter().filter(|_| records.len() <= MOST_LISTED).map(row));
    let [new, updated, unchanged] = [Outcome::New, Outcome::Updated, Outcome::Unchanged]
        .map(|outcome| records.iter().filter(|added| added.outcome == outcome).count());
    let skipped = skipped.len();
    format!("{listed}{new} new, {updated} updated, {unchanged} unchanged, {skipped} skipped\n")
}
