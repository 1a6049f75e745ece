//! `init`, `status`, `render` and `show`.

use agenttool_sdk::{
    Age, Result, Timestamp,
    notes::{Advice, Folder, FolderStatus, InitReceipt, Manifest, Note, Slot},
    shell,
};
use clap::Args;
use serde_json::json;

use crate::{
    bindings::Binding,
    hints,
    output::{self, DocumentFormat, Report},
    scope::FolderArg,
    usage,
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
        let folder = Folder::init(self.folder.scope()?.notes, &Manifest::default())?;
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
        let (scope, now) = (self.folder.scope()?, Timestamp::now());
        let mut status = scope.open()?.status(now)?;
        hints::place_remedies(&mut status.sources);
        let mut report = json!(status);
        let mut heading = String::new();
        if let Some(Binding { project, notes, .. }) = &scope.binding {
            report["binding"] = json!({ "project": project, "notes": notes });
            heading = format!("Project: {}\nNotes:   {}\n\n", project.display(), notes.display());
        }
        Ok(self.report.render(&report, || heading + &status_table(&status, now)))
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
    for note in &status.sources {
        if let (Slot::Handoff | Slot::Memory, Some(sha256)) = (note.id, note.sha256) {
            text += &hints::placed(&format!(
                "To replace the {0}: `connect {0} --expect {sha256}`\n",
                note.id
            ));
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
        let mut local = self.folder.open()?.render(Timestamp::now())?;
        hints::place_remedies(&mut local.sources);
        Ok(match self.format {
            DocumentFormat::Markdown => local.to_markdown(),
            DocumentFormat::Json => output::json(&local),
        })
    }
}

#[derive(Debug, Args)]
pub(crate) struct Show {
    /// The note to print
    #[arg(value_parser = usage::choice::<Slot>())]
    slot: Slot,
    #[command(flatten)]
    folder: FolderArg,
    /// Output form; markdown is the bare text
    #[arg(long, value_enum, default_value_t)]
    format: DocumentFormat,
}

impl Show {
    pub(crate) fn run(self) -> Result<String> {
        let note = self.folder.open()?.note(self.slot, Timestamp::now())?;
        Ok(match self.format {
            DocumentFormat::Markdown => note.content.unwrap_or_default(),
            DocumentFormat::Json => output::json(&note),
        })
    }
}
