//! `mcp`: the notes as tools, over stdio.

mod acting;
mod hosted_tools;
mod listing;
mod mail_tools;
mod note_tools;
mod record_tools;
mod server;
mod stdio;
mod task_tools;
mod tools;

use std::{path::PathBuf, sync::Arc};

use agenttool_sdk::{Code, Result, mailbox::AgentName};
use clap::Args;

use self::{
    acting::Acting, mail_tools::MailDesk, record_tools::RecordArgs, task_tools::TaskDesk,
    tools::Session,
};
use crate::{
    bindings::WriteMode,
    hosts::{HOSTS, setup::Site},
    mail::{Place, Source, SourceArgs},
    places,
    remote::HostedArgs,
    runtime,
    scope::{FolderArg, Scope},
    usage,
};

#[derive(Clone, Debug, Args)]
pub(crate) struct Mcp {
    /// The notes that the tools may write
    #[arg(long, value_name = "SLOTS", default_value = "none")]
    write: WriteMode,
    /// Add tools that save and search hosted memories
    #[arg(long)]
    write_hosted: bool,
    #[command(flatten)]
    folder: FolderArg,
    /// The project whose binding to use [default: the current directory]
    #[arg(long, value_name = "FOLDER")]
    project: Option<PathBuf>,
    /// Offer no tools in a project that has no binding
    #[arg(long)]
    user: bool,
    /// The bindings file, if it is not in the usual place
    #[arg(long, value_name = "FILE")]
    bindings: Option<PathBuf>,
    /// Add tools that send and read mail
    #[arg(long)]
    mail: bool,
    /// Add tools that share tasks
    #[arg(long, conflicts_with = "relay")]
    tasks: bool,
    /// The one agent that those tools act for [default: each call names one]
    #[arg(long, value_name = "NAME")]
    agent: Option<AgentName>,
    #[command(flatten)]
    source: SourceArgs,
    #[command(flatten)]
    records: RecordArgs,
    #[command(flatten)]
    hosted: HostedArgs,
}

impl Mcp {
    pub(crate) fn run(mut self) -> Result<String> {
        crate::prompt::forbid();
        crate::remote::keep_connections();
        let (source, agent) = (self.team_source()?, Acting(self.agent.clone()));
        let tasks = match &source {
            Some(Source::Journal { path, .. }) if self.tasks => {
                Some(TaskDesk::new(path.clone(), self.place()?, agent.clone()).into())
            }
            _ => None,
        };
        let needs_no_notes = self.user || source.is_some();
        let mail =
            source.filter(|_| self.mail).map(|source| Arc::new(MailDesk::new(source, agent)));
        let scope = match self.scope() {
            Err(unbound) if unbound.code() == Code::MissingDirectory && needs_no_notes => None,
            scope => Some(scope?),
        };
        let binding = scope.as_ref().and_then(|scope| scope.binding.as_ref());
        if let Some(binding) = binding.filter(|_| self.user || self.project.is_some()) {
            // An entry that `install` wrote may be older than the project's choice, or shared.
            self.write = self.write.within(binding.write);
            self.write_hosted |= binding.write_hosted;
        }
        let target = scope.as_ref().map(|scope| self.hosted.remote(scope.remote())).transpose()?;
        let session = Session {
            has_notes: scope.is_some(),
            has_target: target.flatten().is_some(),
            has_records: scope.is_some_and(|scope| self.records.has_store(&scope)),
            mail,
            tasks,
            observer: Default::default(),
            options: self,
        };
        runtime::block_on(server::serve(session)).map(|()| String::new())
    }

    fn team_source(&mut self) -> Result<Option<Source>> {
        if !self.mail && !self.tasks {
            return match self.agent.is_some() || self.source.is_named() {
                true => Err(usage::conflict(
                    "no tool here uses that name or mailbox",
                    "add --mail or --tasks",
                )),
                false => Ok(None),
            };
        }
        let place = self.place()?;
        match self.source.locate_beside(&mut self.hosted, &place) {
            Err(unbound) if self.user && unbound.code() == Code::MissingJournal => Ok(None),
            source => source.map(Some),
        }
    }

    /// Looked up for each call, so that a new login or branch is seen without a restart.
    fn scope(&self) -> Result<Scope> {
        self.folder.scope_at(self.place()?.folder()?, self.bindings.as_ref())
    }

    fn place(&self) -> Result<Place> {
        let here = places::here()?;
        // A copied project brings along settings that still name the original.
        let is_a_project = !Site::project(&here).is_home()
            && HOSTS.iter().any(|host| here.join(host.mcp_files[0]).is_file());
        let project = match &self.project {
            Some(project) if !is_a_project => places::resolved(project)?,
            _ => here,
        };
        Ok(Place { folder: Some(project), bindings: self.bindings.clone() })
    }
}
