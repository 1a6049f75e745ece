//! `demo`: the whole job, with no account.

use std::{env, path::Path};

use agenttool_sdk::{
    Result, WorkingSet,
    notes::{Folder, Manifest, Slot},
    private_file,
    sandbox::Sandbox,
};
use clap::Args;

use super::context;
use crate::{
    output::{self, DocumentFormat},
    runtime,
};

const NOTES: [(Slot, &str); 3] = [
    (Slot::Foundations, "Ask before deleting data. Keep commits small.\n"),
    (
        Slot::Orientation,
        "A billing service in Rust. Start at src/invoice.rs; test with `cargo test`.\n",
    ),
    (
        Slot::Handoff,
        "Rounding of credit notes is fixed and tested.\nNext: migrate the 2026 invoices.\n",
    ),
];

const NEXT: &str = "
That was a temporary notes folder, merged with memories that were fetched over TLS
from a stand-in service on this machine and verified. Nothing was kept.

Next:
  cargo install --locked --path .          in this checkout, to put connect on your PATH
  connect install --harness claude-code    in your project; or codex, cursor, gemini
";

#[derive(Debug, Args)]
pub(crate) struct Demo {
    /// Output form
    #[arg(long, value_enum, default_value_t)]
    format: DocumentFormat,
}

impl Demo {
    pub(crate) fn run(self) -> Result<String> {
        let home = tempfile::tempdir()
            .map_err(|cause| private_file::write_failed(&env::temp_dir(), &cause))?;
        let folder = sample_notes(home.path())?;
        let sandbox = Sandbox::start()?;
        // Too long for the service to send, which shows how an omission reads.
        sandbox.remember("A pasted build log.\n".repeat(300));
        sandbox.remember("Invoice totals are stored in cents, never as floats.");
        sandbox.remember("Deploys run in the Tuesday window, 10:00 to 12:00 UTC.");

        let set = WorkingSet::folder(folder.path());
        let context = runtime::block_on(set.fetch(&sandbox.client(), sandbox.subject()))?;
        // Printed here so that the advice comes after it.
        output::data(&context::render(&context, self.format))?;
        output::message(NEXT);
        Ok(String::new())
    }
}

fn sample_notes(home: &Path) -> Result<Folder> {
    let folder = Folder::init(home.join("notes"), &Manifest::default())?;
    for (slot, text) in NOTES {
        private_file::replace(&folder.path().join(slot.file_name()), text.as_bytes())?;
    }
    Ok(folder)
}
