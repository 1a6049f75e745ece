//! `mail backup` and `mail restore`.

use std::path::PathBuf;

use agenttool_sdk::{Code, Error, Result, journal::Journal};
use clap::Args;
use serde_json::json;

use crate::{
    mail::{JournalArg, Place},
    output::Report,
};

#[derive(Debug, Args)]
pub(crate) struct Backup {
    /// The new file
    #[arg(value_name = "FILE")]
    file: PathBuf,
    #[command(flatten)]
    journal: JournalArg,
    #[command(flatten)]
    report: Report,
}

impl Backup {
    pub(super) fn run(self) -> Result<String> {
        let path = self.journal.path(&Place::default())?;
        // Opening would make one, and an empty backup would pass for the real thing.
        if !path.exists() {
            let message = format_args!("there is no journal at {}", path.display());
            return Err(Error::new(Code::JournalUnavailable, message, "check the path"));
        }
        Journal::open(path)?.backup(&self.file)?;
        let text = || format!("Copied the journal to {}.\n", self.file.display());
        Ok(self.report.text(&json!({ "backup": self.file.to_string_lossy() }), text))
    }
}

#[derive(Debug, Args)]
pub(crate) struct Restore {
    /// The backup
    #[arg(value_name = "FILE")]
    file: PathBuf,
    #[command(flatten)]
    journal: JournalArg,
    #[command(flatten)]
    report: Report,
}

impl Restore {
    pub(super) fn run(self) -> Result<String> {
        let restored = Journal::restore(self.journal.path(&Place::default())?, &self.file)?;
        let kept = restored.replaced.as_ref().map(|path| path.to_string_lossy());
        let report = json!({ "epoch": restored.epoch, "replaced": kept });
        let kept =
            kept.map(|path| format!("What it held is kept in {path}.\n")).unwrap_or_default();
        Ok(self.report.text(&report, || format!("Restored the journal.\n{kept}")))
    }
}
