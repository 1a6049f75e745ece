//! `mcp`: the notes as tools, over stdio.

mod hosted_tools;
mod listing;
mod note_tools;
mod record_tools;
mod server;
mod stdio;
mod tools;

use std::path::PathBuf;

use agenttool_sdk::{Code, Result};
use clap::Args;

use self::{record_tools::RecordArgs, tools::Session};
use crate::{
    bindings::WriteMode,
    hosts::HOSTS,
    places,
    remote::HostedArgs,
    runtime,
    scope::{FolderArg, Scope},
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
    #[command(flatten)]
    records: RecordArgs,
    #[command(flatten)]
    hosted: HostedArgs,
}

impl Mcp {
    pub(crate) fn run(mut self) -> Result<String> {
        crate::prompt::forbid();
        let (is_silent, has_target, has_records) = match self.scope() {
            Err(unbound) if self.user && unbound.code() == Code::MissingDirectory => {
                (true, false, false)
            }
            scope => {
                let scope = scope?;
                if let (true, Some(binding)) = (self.user || self.project.is_some(), &scope.binding)
                {
                    // An entry that `install` wrote may be older than the project's choice, or shared.
                    self.write = self.write.within(binding.write);
                    self.write_hosted |= binding.write_hosted;
                }
                (
                    false,
                    self.hosted.remote(scope.remote())?.is_some(),
                    self.records.has_store(&scope),
                )
            }
        };
        let session = Session {
            options: self,
            is_silent,
            has_target,
            has_records,
            observer: Default::default(),
        };
        runtime::block_on(server::serve(session)).map(|()| String::new())
    }

    /// Looked up for each call, so that a new login or branch is seen without a restart.
    fn scope(&self) -> Result<Scope> {
        let here = places::here()?;
        // A copied project brings along settings that still name the original.
        let is_a_project =
            !places::home().and_then(|home| places::resolved(&home)).is_ok_and(|home| home == here)
                && HOSTS.iter().any(|host| here.join(host.mcp_files[0]).is_file());
        let project = match &self.project {
            Some(project) if !is_a_project => places::resolved(project)?,
            _ => here,
        };
        self.folder.scope_at(project, self.bindings.as_ref())
    }
}
