//! `bindings list`, `move` and `remove`.

use std::path::{Path, PathBuf};

use agenttool_sdk::{Code, Error, Result};
use clap::{Args, Subcommand};
use serde_json::json;

use crate::{
    account::session,
    bindings::{Binding, Bindings, BindingsFile, project_here},
    hosts::{plan::Plan, setup::Site},
    output::{self, Report},
    places,
};

#[derive(Debug, Subcommand)]
#[command(defer = true)]
pub(crate) enum BindingsCommand {
    /// Show every project and its notes
    List(List),
    /// Follow a project to its new directory
    Move(Move),
    /// Forget a project; its notes stay
    Remove(Remove),
}

#[derive(Debug, Args)]
pub(crate) struct List {
    #[command(flatten)]
    report: Report,
}

#[derive(Debug, Args)]
pub(crate) struct Move {
    /// Where the project was
    old: PathBuf,
    /// Where it is now
    #[arg(default_value = ".")]
    new: PathBuf,
    #[command(flatten)]
    report: Report,
}

#[derive(Debug, Args)]
pub(crate) struct Remove {
    /// The project [default: the current one]
    project: Option<PathBuf>,
    /// Also erase its stored credential, which may be the only copy
    #[arg(long)]
    logout: bool,
    #[command(flatten)]
    report: Report,
}

impl BindingsCommand {
    pub(crate) fn run(self) -> Result<String> {
        let file = BindingsFile::of_user()?;
        match self {
            Self::List(List { report }) => {
                let Bindings { bindings, .. } = file.load()?;
                Ok(report.text(&json!({ "bindings": bindings }), || listing(&bindings)))
            }
            Self::Move(Move { old, new, report }) => {
                let (old, new) = (places::resolved(&old)?, places::resolved(&new)?);
                let (binding, plan) = file.update(|bindings| follow(bindings, &old, &new))?;
                plan.apply(&new)?;
                Ok(report.text(&binding, || {
                    format!(
                        "{} now uses the notes in {}.\n",
                        new.display(),
                        binding.notes.display()
                    )
                }))
            }
            Self::Remove(Remove { project, logout, report }) => {
                let binding =
                    file.update(|bindings| forget(bindings, project.as_deref(), logout))?;
                binding.forget_snapshot();
                Ok(report.text(&binding, || {
                    let (project, notes) = (binding.project.display(), binding.notes.display());
                    format!("{project} has no binding now. Its notes remain, in {notes}.\n`connect uninstall` removes a host's entries.\n")
                }))
            }
        }
    }
}

fn listing(bindings: &[Binding]) -> String {
    if bindings.is_empty() {
        return "No project has a binding. `connect install --harness HOST` makes one.\n"
            .to_owned();
    }
    let rows = bindings.iter().map(|Binding { project, notes, hosted, .. }| {
        let gone = if project.is_dir() { "" } else { " (gone)" };
        let origin = hosted.as_ref().map_or("", |remote| remote.target.origin.as_str());
        format!("{}{gone}\t{}\t{origin}", project.display(), notes.display())
    });
    output::table(["PROJECT\tNOTES\tHOSTED".to_owned()].into_iter().chain(rows))
}

fn take(bindings: &mut Bindings, project: &Path) -> Result<Binding> {
    let index = bindings.bindings.iter().position(|binding| binding.project == project);
    index.map(|index| bindings.bindings.remove(index)).ok_or_else(|| {
        Error::new(
            Code::BindingMismatch,
            format_args!("{} has no binding", project.display()),
            "`connect bindings list` shows those that do",
        )
    })
}

fn forget(bindings: &mut Bindings, project: Option<&Path>, may_log_out: bool) -> Result<Binding> {
    let project = match project {
        Some(path) => places::resolved(path)?,
        None => project_here(bindings)
            .map(|(root, binding)| binding.map_or(root, |binding| binding.project))?,
    };
    let binding = take(bindings, &project)?;
    session::refuse_to_replace(binding.hosted.as_ref(), |_| may_log_out).map_err(|refusal| {
        refusal.with_hint("add --logout to erase it too, or keep it with `connect bindings move`")
    })?;
    // Nothing would lead to its stored credentials again.
    if let Some(Err(left_behind)) =
        binding.hosted.as_ref().map(|remote| session::erase(remote, None))
    {
        output::warning(&left_behind);
    }
    Ok(binding)
}

fn follow(bindings: &mut Bindings, old: &Path, new: &Path) -> Result<(Binding, Plan)> {
    let mut binding = take(bindings, old)?;
    let refuse = |cause: &str, hint| {
        Err(Error::new(Code::BindingMismatch, format_args!("{} {cause}", new.display()), hint))
    };
    if !new.is_dir() {
        return refuse("is not a directory", "move the project first");
    }
    if bindings.bindings.iter().any(|other| other.project == new) {
        return refuse(
            "has a binding of its own",
            "drop that one with `connect bindings remove`; its notes stay",
        );
    }
    let moved =
        |path: PathBuf| path.strip_prefix(old).map(|within| new.join(within)).unwrap_or(path);
    binding.project = places::as_text(new)?.into();
    if !binding.notes.exists() {
        binding.notes = moved(binding.notes);
    }
    let records = std::mem::take(&mut bindings.found_in_settings);
    bindings.found_in_settings = records
        .into_iter()
        .map(|(path, found)| (moved(path.into()).display().to_string(), found))
        .collect();
    bindings.put(binding.clone());

    // Each MCP entry names the project.
    let mut plan = Plan::default();
    Site::project(new).refresh(&binding, None, bindings, &mut plan)?;
    Ok((binding, plan))
}
