//! A binding ties a project directory to its notes, and perhaps to a hosted identity.
//!
//! Bindings live in one file of the user's and never in a project, so a cloned repository cannot
//! steer us. They say where a credential is, and never hold one.

mod file;
mod project;

use std::{
    collections::BTreeMap,
    path::{Path, PathBuf},
};

use agenttool_sdk::{Digest, Result, notes::Writable};
use clap::ValueEnum;
use serde::{Deserialize, Serialize};

pub(crate) use self::{
    file::BindingsFile,
    project::{is_unmade, make_folders, project_here, project_to_bind},
};
use crate::{
    git::Repository,
    places,
    remote::{CredentialPlace, Remote},
};

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct Bindings {
    format: String,
    pub(crate) bindings: Vec<Binding>,
    /// For each settings file that `install` edited, what was there before, as a JSON pointer
    /// to the deepest container, or null for no file. `uninstall` removes only what it made.
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    pub(crate) found_in_settings: BTreeMap<String, BTreeMap<String, Option<String>>>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct Binding {
    pub(crate) project: PathBuf,
    pub(crate) notes: PathBuf,
    /// Our own files for this project.
    pub(crate) state: PathBuf,
    pub(crate) write: WriteMode,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub(crate) hosted: Option<Remote>,
    /// Whether the hook keeps a snapshot to use in an outage.
    #[serde(default)]
    pub(crate) snapshots: bool,
    /// Whether the hook adds the identity's own part of its wake.
    #[serde(default)]
    pub(crate) wake: bool,
    /// Whether the MCP server may save and search hosted memories.
    #[serde(default)]
    pub(crate) write_hosted: bool,
}

/// Which notes an agent's tools may write.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, ValueEnum, strum::Display)]
#[serde(rename_all = "lowercase")]
#[strum(serialize_all = "lowercase")]
pub(crate) enum WriteMode {
    None,
    Handoff,
    Memory,
    Both,
}

impl WriteMode {
    pub(crate) fn slots(self) -> &'static [Writable] {
        match self {
            Self::None => &[],
            Self::Handoff => &[Writable::Handoff],
            Self::Memory => &[Writable::Memory],
            Self::Both => &Writable::ALL,
        }
    }

    /// What both this and `limit` allow.
    pub(crate) fn within(self, limit: Self) -> Self {
        match (self, limit) {
            (Self::Both, only) | (only, Self::Both) => only,
            _ if self == limit => self,
            _ => Self::None,
        }
    }
}

/// A binding, and the folder that stands for its project in this checkout.
pub(crate) struct Found<'a> {
    pub(crate) binding: &'a Binding,
    pub(crate) root: PathBuf,
}

impl Bindings {
    /// The binding nearest above `here`, in this checkout or in the one that it is a worktree of.
    pub(crate) fn find(&self, here: &Path, repository: Option<&Repository>) -> Option<Found<'_>> {
        let direct =
            self.nearest(here).map(|binding| Found { binding, root: binding.project.clone() });
        let through_worktree = repository.and_then(|worktree| {
            let main = worktree.main_checkout()?;
            let binding = self.nearest(&main.join(here.strip_prefix(&worktree.root).ok()?))?;
            let within = binding.project.strip_prefix(main).ok()?;
            Some(Found {
                binding,
                root: worktree.root.components().chain(within.components()).collect(),
            })
        });
        through_worktree.into_iter().chain(direct).max_by_key(|found| found.root.as_os_str().len())
    }

    fn nearest(&self, folder: &Path) -> Option<&Binding> {
        let above = self.bindings.iter().filter(|binding| {
            // Comparing bytes first is much the cheaper, and rules out nearly all.
            bytes(folder).starts_with(bytes(&binding.project))
                && folder.starts_with(&binding.project)
        });
        above.max_by_key(|binding| binding.project.as_os_str().len())
    }

    /// A binding for `project`, with folders of its own in the user's data directory.
    pub(crate) fn propose(&self, project: &Path) -> Result<Binding> {
        let digest = Digest::of(places::as_text(project)?);
        let name = project.file_name().unwrap_or_default().to_string_lossy();
        let name: String =
            name.chars().filter(|c| c.is_alphanumeric() || *c == '-').take(40).collect();
        let projects = places::data()?.join("projects");
        // A project that moved away from this path took the first choice with it.
        let state = (1..)
            .map(|number| projects.join(format!("{name}-{digest:.12}-{number}")))
            .find(|state| self.bindings.iter().all(|binding| binding.state != *state))
            .expect("the numbers do not run out");
        let (project, notes) = (project.to_owned(), state.join("notes"));
        Ok(Binding {
            project,
            notes,
            state,
            write: WriteMode::Both,
            hosted: None,
            snapshots: false,
            wake: false,
            write_hosted: false,
        })
    }

    pub(crate) fn put(&mut self, binding: Binding) {
        match self.bindings.iter_mut().find(|known| known.project == binding.project) {
            Some(known) => *known = binding,
            None => self.bindings.push(binding),
        }
    }
}

impl Binding {
    pub(crate) fn credential_variables(&self) -> impl Iterator<Item = &str> {
        self.hosted.iter().flat_map(Remote::places).filter_map(CredentialPlace::variable)
    }

    pub(crate) fn snapshot_file(&self) -> PathBuf {
        self.state.join("snapshot.json")
    }

    /// For when nothing would use or refresh that copy of hosted memories again.
    pub(crate) fn forget_snapshot(&self) {
        let _ = std::fs::remove_file(self.snapshot_file());
    }

    pub(crate) fn journal_file(&self) -> PathBuf {
        self.state.join("journal.sqlite")
    }

    pub(crate) fn records_folder(&self) -> PathBuf {
        self.state.join("records")
    }

    /// An empty file whose time is that of the hook's last run for this host.
    pub(crate) fn last_run_file(&self, host: &str, is_user: bool) -> PathBuf {
        self.state.join(format!("last-run-{host}{}", if is_user { "-user" } else { "" }))
    }
}

fn bytes(path: &Path) -> &[u8] {
    path.as_os_str().as_encoded_bytes()
}
