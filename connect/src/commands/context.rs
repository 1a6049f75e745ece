//! The bare command: notes, then any recalled records, then hosted memories.

use std::{path::PathBuf, time::Duration};

use agenttool_sdk::{Client, Context, Result, Timestamp, WorkingSet, context::Recalled};
use clap::{Args, ValueEnum};

use crate::{
    commands::records::StoreArg,
    delivery, hints,
    output::{self, DocumentFormat},
    remote::HostedArgs,
    runtime,
    scope::{FolderArg, Scope},
    usage,
};

#[derive(Debug, Args)]
pub(crate) struct Print {
    #[command(flatten)]
    folder: FolderArg,
    /// Output form
    #[arg(long, value_enum, default_value_t)]
    format: DocumentFormat,
    /// After the notes, add the local records that best answer this
    #[arg(long, value_name = "QUERY", allow_hyphen_values = true)]
    recall: Option<String>,
    /// The record store to recall from [default: this project's binding]
    #[arg(long, value_name = "FOLDER", requires = "recall")]
    store: Option<PathBuf>,
    #[command(flatten)]
    hosted: HostedArgs,
    /// The one time limit on the hosted read [default: 10s]
    #[arg(long, value_name = "SPAN", value_parser = usage::duration)]
    timeout: Option<Duration>,
    /// Look up no credential and open no socket
    #[arg(long)]
    offline: bool,
    /// If the hosted read or the recall fails, print the notes and the cause
    #[arg(long)]
    fallback: Option<Fallback>,
    /// Keep the verified reply in this file, for --snapshot
    #[arg(long, value_name = "FILE", conflicts_with = "offline")]
    save_snapshot: Option<PathBuf>,
    /// Take memories from this file: with --offline, or with --fallback during an outage
    #[arg(long, value_name = "FILE")]
    snapshot: Option<PathBuf>,
    /// Refuse an older snapshot [default: 24h]
    #[arg(long, value_name = "SPAN", value_parser = usage::duration, requires = "snapshot")]
    snapshot_max_age: Option<Duration>,
}

#[derive(Clone, Copy, Debug, ValueEnum)]
enum Fallback {
    Local,
}

impl Print {
    pub(crate) fn run(self) -> Result<String> {
        let scope = self.folder.scope()?;
        let outcome = self.assemble(&scope);
        if let Some(failure) =
            outcome.as_ref().map_or_else(Some, |context| context.hosted.failure())
            && let Ok(Some(remote)) = self.hosted.remote(scope.remote())
        {
            delivery::forget_if_refused(&scope, &remote, failure);
        }
        let mut context = outcome.map_err(|fault| scope.explained(fault))?;
        hints::place_remedies(&mut context.local.sources);
        context
            .hosted
            .failure()
            .into_iter()
            .chain(&context.snapshot_not_saved)
            .chain(context.recalled.iter().flat_map(Recalled::failures))
            .for_each(output::warning);
        Ok(render(&context, self.format))
    }

    fn assemble(&self, scope: &Scope) -> Result<Context> {
        let set = self.working_set(scope)?;
        let timeout = self.timeout.unwrap_or(Client::DEFAULT_TIMEOUT);
        match if self.offline { None } else { self.hosted.remote(scope.remote())? } {
            Some(_) if self.snapshot.is_some() && self.fallback.is_none() => Err(usage::conflict(
                "--snapshot is not read during a hosted read",
                "add --offline to use it now, or --fallback local to use it in an outage",
            )),
            Some(remote) => match remote.client(timeout) {
                Err(cause) if self.fallback.is_some() => set.unavailable(cause, Timestamp::now()),
                client => runtime::block_on(set.fetch(&client?, remote.target.subject)),
            },
            None if self.save_snapshot.is_some() => Err(usage::conflict(
                "--save-snapshot needs a hosted read to save",
                "name the origin, project, identity and credential",
            )),
            None => set.offline(self.hosted.named(scope.remote())?, Timestamp::now()),
        }
    }

    fn working_set(&self, scope: &Scope) -> Result<WorkingSet> {
        let max_age = self.snapshot_max_age.unwrap_or(WorkingSet::DEFAULT_SNAPSHOT_MAX_AGE);
        let mut set = WorkingSet::folder(&scope.notes).snapshot_max_age(max_age);
        if let Some(Fallback::Local) = self.fallback {
            set = set.fall_back_to_local();
        }
        if let Some(path) = &self.snapshot {
            set = set.snapshot(path);
        }
        if let Some(path) = &self.save_snapshot {
            set = set.save_snapshot(path);
        }
        let Some(query) = &self.recall else { return Ok(set) };
        Ok(set.recall(StoreArg { store: self.store.clone() }.recall(scope, query)?))
    }
}

pub(crate) fn render(context: &Context, format: DocumentFormat) -> String {
    match format {
        DocumentFormat::Markdown => context.to_markdown(),
        DocumentFormat::Json => context.to_json(),
    }
}
