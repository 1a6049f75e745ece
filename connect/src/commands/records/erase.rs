//! `records forget` and `records gc`.

use agenttool_sdk::{
    Result,
    records::{Erased, RecordId},
};
use clap::Args;
use serde_json::json;

use super::StoreArg;
use crate::output::{self, Report};

#[derive(Debug, Args)]
pub(crate) struct Forget {
    /// The records
    #[arg(value_name = "ID", required = true)]
    ids: Vec<RecordId>,
    /// Also forget every earlier version that they superseded
    #[arg(long)]
    earlier: bool,
    /// Why, to keep with the tombstone
    #[arg(long, value_name = "TEXT")]
    reason: Option<String>,
    #[command(flatten)]
    store: StoreArg,
    #[command(flatten)]
    report: Report,
}

#[derive(Debug, Args)]
pub(crate) struct Gc {
    #[command(flatten)]
    store: StoreArg,
    #[command(flatten)]
    report: Report,
}

impl Forget {
    pub(super) fn run(mut self) -> Result<String> {
        let store = self.store.open()?;
        let mut earlier = store.earlier_versions(&self.ids)?;
        if self.earlier {
            self.ids.append(&mut earlier);
        }
        let tombstones = store.forget(&self.ids, self.reason.as_deref())?;
        if !earlier.is_empty() {
            let versions = output::count(earlier.len(), "earlier version");
            output::note(&format!(
                "{versions} may hold the same text; run this again with --earlier"
            ));
        }
        Ok(self.report.render(
            &json!({ "tombstones": tombstones, "earlier_versions": earlier }),
            || {
                let records = output::count(tombstones.len(), "record");
                format!("Forgot {records}. `connect records gc` erases the text from the disk.\n")
            },
        ))
    }
}

impl Gc {
    pub(super) fn run(self) -> Result<String> {
        output::progress("Rewriting the store");
        let store = self.store.open_if_used()?;
        let erased: Erased = store.map(|store| store.gc()).transpose()?.unwrap_or_default();
        if erased.blobs > 0 && self.store.store.is_none() {
            output::note(
                "text that was once in a note stays in its history, until `connect history --purge`",
            );
        }
        for id in &erased.still_held_by {
            output::note(&format!(
                "{id} has the same content as a forgotten record, so that stays"
            ));
        }
        Ok(self.report.render(&erased, || {
            format!(
                "Erased {}, {} bytes.\n",
                output::count(erased.blobs, "blob"),
                erased.blob_bytes
            )
        }))
    }
}
