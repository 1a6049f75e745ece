//! `init`, `status` and `render`.

use agenttool_sdk::{
    Age, Result, Timestamp,
    notes::{Advice, Folder, FolderStatus, InitReceipt, Manifest, Note},
    shell,
};
use clap::Args;

use crate::{
    output::{self, DocumentFormat, Report},
    target::FolderArg,
};

#[derive(Debug, Args)]
pub(crate) struct Init {
    #[command(flatten)]
    folder: FolderArg,
    #[command(flatten)]
    report: Report,
}

impl Init {
    pub(crate) fn run(self) -> Result<String> {
        let folder = Folder::init(self.folder.path()?, &Manifest::default())?;
        let receipt = InitReceipt::default();
        Ok(self.report.render(&receipt, || {
            let path = shell::quote_path(folder.path());
            format!(
                "Made {path}, private to you, with:\n  {}\n\n\
                Write in the first three, then run: connect --dir {path}\n",
                receipt.created.join("\n  ")
            )
        }))
    }
}

#[derive(Debug, Args)]
pub(crate) struct Status {
    #[command(flatten)]
    folder: FolderArg,
    #[command(flatten)]
    report: Report,
}

impl Status {
    pub(crate) fn run(self) -> Result<String> {
        let now = Timestamp::now();
        let status = self.folder.open()?.status(now)?;
        Ok(self.report.render(&status, || status_table(&status, now)))
    }
}

fn status_table(status: &FolderStatus, now: Timestamp) -> String {
    let row = |note: &Note| {
        let enabled = if note.enabled { "on" } else { "off" };
        let bytes = note.bytes.map(|bytes| bytes.to_string()).unwrap_or_default();
        let age = note.modified_at.map(|time| Age(now.since(time)).to_string()).unwrap_or_default();
        format!("{}\t{enabled}\t{}\t{bytes}\t{age}", note.id, note.status)
    };
    let header = "SLOT\tENABLED\tSTATUS\tBYTES\tAGE".to_owned();
    let mut text = output::table([header].into_iter().chain(status.sources.iter().map(row)));
    text += &format!("\nBudget: {} bytes\n", status.budget_bytes);
    for note in status.sources.iter().filter(|note| note.enabled) {
        if let Some(Advice { cause, remedy }) = &note.advice {
            text += &format!("{} {cause}; {remedy}.\n", note.path);
        }
    }
    text
}

#[derive(Debug, Args)]
pub(crate) struct Render {
    #[command(flatten)]
    folder: FolderArg,
    /// Output form
    #[arg(long, value_enum, default_value_t)]
    format: DocumentFormat,
}

impl Render {
    pub(crate) fn run(self) -> Result<String> {
        let local = self.folder.open()?.render(Timestamp::now())?;
        Ok(match self.format {
            DocumentFormat::Markdown => local.to_markdown(),
            DocumentFormat::Json => output::json(&local),
        })
    }
}
