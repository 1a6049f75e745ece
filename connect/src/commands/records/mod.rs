//! `records`: keep and search what does not fit in notes.

mod add;
mod erase;
mod find;

use std::path::PathBuf;

use agenttool_sdk::{
    Code, Error, Result,
    records::{Recall, Store},
};
use clap::{Args, Subcommand};

use crate::scope::{FolderArg, Scope};

#[derive(Debug, Subcommand)]
#[command(defer = true)]
pub(crate) enum RecordsCommand {
    /// Add stdin, files, or the text files in folders
    Add(add::Add),
    /// List the records that best answer a question
    Search(find::Search),
    /// Print one record
    Show(find::Show),
    /// Hide records for good
    Forget(erase::Forget),
    /// Erase the text of forgotten records from the disk
    Gc(erase::Gc),
}

impl RecordsCommand {
    pub(crate) fn run(self) -> Result<String> {
        match self {
            Self::Add(command) => command.run(),
            Self::Search(command) => command.run(),
            Self::Show(command) => command.run(),
            Self::Forget(command) => command.run(),
            Self::Gc(command) => command.run(),
        }
    }
}

#[derive(Clone, Debug, Args)]
pub(crate) struct StoreArg {
    /// The record store [default: this project's binding]
    #[arg(long, value_name = "FOLDER")]
    pub(crate) store: Option<PathBuf>,
}

impl StoreArg {
    fn folder(&self) -> Result<PathBuf> {
        if let Some(named) = &self.store {
            return Ok(named.clone());
        }
        match FolderArg::default().scope() {
            Err(unbound) if unbound.code() == Code::MissingDirectory => Err(no_store()),
            scope => bound_folder(&scope?),
        }
    }

    fn open(&self) -> Result<Store> {
        Store::open(self.folder()?)
    }

    /// Nothing for a binding's store that nothing has been added to. A named one must exist.
    fn open_if_used(&self) -> Result<Option<Store>> {
        let folder = self.folder()?;
        (self.store.is_some() || Store::exists(&folder)).then(|| Store::open(folder)).transpose()
    }

    pub(crate) fn recall(&self, scope: &Scope, query: &str) -> Result<Recall> {
        match &self.store {
            Some(named) => Ok(Recall::new(named, query)),
            None => Ok(Recall::new(bound_folder(scope)?, query).if_present()),
        }
    }
}

fn bound_folder(scope: &Scope) -> Result<PathBuf> {
    scope.binding.as_ref().map(|binding| binding.records_folder()).ok_or_else(no_store)
}

fn no_store() -> Error {
    Error::new(
        Code::MissingDirectory,
        "no record store is named, and no binding applies",
        "pass --store FOLDER, or run `connect install --harness HOST` in the project",
    )
}

/// Text from a record or a path, on one line and with nothing for a terminal to act on.
fn one_line(text: &str) -> String {
    text.replace(char::is_control, "\u{fffd}")
}
