//! Which notes a command is about: those that `--dir` names, else those of the binding.

use std::path::PathBuf;

use agenttool_sdk::{Code, Error, Result, notes::Folder};
use clap::Args;

use crate::{
    bindings::{Binding, BindingsFile, Found},
    git::Repository,
    hints, places,
    remote::Remote,
};

#[derive(Clone, Debug, Default, Args)]
pub(crate) struct FolderArg {
    /// The notes folder [default: this project's binding]
    #[arg(long, value_name = "FOLDER")]
    pub(crate) dir: Option<PathBuf>,
}

#[derive(Clone, Debug)]
pub(crate) struct Scope {
    pub(crate) notes: PathBuf,
    /// Absent under `--dir`: a named folder brings no hosted identity with it.
    pub(crate) binding: Option<Binding>,
    pub(crate) repository: Option<Repository>,
}

impl FolderArg {
    pub(crate) fn scope(&self) -> Result<Scope> {
        self.scope_at(places::here()?, None)
    }

    /// The scope of a session in `here`, under the user's bindings file or the one given.
    pub(crate) fn scope_at(&self, here: PathBuf, bindings: Option<&PathBuf>) -> Result<Scope> {
        let repository = Repository::around(&here);
        if let Some(notes) = self.dir.clone() {
            hints::follow(&notes);
            return Ok(Scope { notes, binding: None, repository });
        }
        let file = bindings
            .cloned()
            .map_or_else(BindingsFile::of_user, |path| Ok(BindingsFile { path }))?;
        let bindings = file.load()?;
        let Some(Found { binding, .. }) = bindings.find(&here, repository.as_ref()) else {
            let bind = "run `connect install --harness HOST` in the project, or pass --dir FOLDER";
            let hint = match bindings.bindings.iter().any(|binding| !binding.project.exists()) {
                true => format!(
                    "if the project has moved, run `connect bindings move OLD NEW` to keep its notes; else {bind}"
                ),
                false => bind.to_owned(),
            };
            let message =
                format_args!("no notes folder is named, and {} has no binding", here.display());
            return Err(Error::new(Code::MissingDirectory, message, hint));
        };
        let binding = binding.clone();
        Ok(Scope { notes: binding.notes.clone(), binding: Some(binding), repository })
    }

    pub(crate) fn open(&self) -> Result<Folder> {
        self.scope()?.open()
    }
}

impl Scope {
    pub(crate) fn open(&self) -> Result<Folder> {
        Folder::open(&self.notes).map_err(|fault| self.explained(fault))
    }

    /// A bound folder that is gone has lost its parents too, which `init` does not make.
    pub(crate) fn explained(&self, fault: Error) -> Error {
        match (&self.binding, fault.code()) {
            (Some(_), Code::MissingRoot) => fault
                .with_hint("restore it, or run `connect install --harness generic` for a new one"),
            _ => fault,
        }
    }

    pub(crate) fn remote(&self) -> Option<&Remote> {
        self.binding.as_ref()?.hosted.as_ref()
    }

    pub(crate) fn wants_wake(&self) -> bool {
        self.binding.as_ref().is_some_and(|binding| binding.wake && binding.hosted.is_some())
    }

    pub(crate) fn branch(&self) -> Option<String> {
        self.repository.as_ref()?.branch()
    }
}

/// The hosted part of the current project's binding, for commands that need no notes.
pub(crate) fn bound_remote() -> Result<Option<Remote>> {
    match FolderArg::default().scope() {
        Err(unbound) if unbound.code() == Code::MissingDirectory => Ok(None),
        scope => Ok(scope?.binding.and_then(|binding| binding.hosted)),
    }
}
