//! The tool that searches local records.

use agenttool_sdk::Result;
use clap::Args;
use serde_json::Value;

use super::listing::{Effect, Listing, bad_arguments, string};
use crate::scope::Scope;

#[derive(Clone, Debug, Args)]
pub(super) struct RecordArgs {}

pub(super) fn listing() -> Listing {
    Listing::new("local_records_search", Effect::Reads, "").required("query", string())
}

impl RecordArgs {
    pub(super) fn has_store(&self, _: &Scope) -> bool {
        false
    }

    pub(super) fn search(&self, _: &Scope, _: Value) -> Result<String> {
        Err(bad_arguments("that note cannot be written"))
    }
}
