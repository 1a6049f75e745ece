//! Where a credential is, as flags name it and as a binding keeps it.

use std::path::PathBuf;

use agenttool_sdk::{CredentialSource, Result, secret_shapes};
use clap::Args;
use serde::{Deserialize, Serialize};

use crate::{places, secret_store::StorePlace, usage};

#[derive(Clone, Debug, Default, Args)]
pub(crate) struct CredentialArgs {
    /// Read the credential from this environment variable
    #[arg(long, value_name = "NAME", group = "credential")]
    credential_env: Option<String>,
    /// Read the credential from this file
    #[arg(long, value_name = "PATH", group = "credential")]
    credential_file: Option<PathBuf>,
    /// Read the credential from this program's output; quoted words or a JSON array, run with no shell
    #[arg(long, value_name = "ARGV", group = "credential")]
    credential_command: Option<String>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum CredentialPlace {
    Env(String),
    File(PathBuf),
    Command(Vec<String>),
    Stored { store: StorePlace, label: String },
}

impl CredentialArgs {
    pub(crate) fn place(&self) -> Result<Option<CredentialPlace>> {
        Ok(match (&self.credential_env, &self.credential_file, &self.credential_command) {
            (Some(name), ..) => Some(CredentialPlace::Env(usage::variable_name(name)?)),
            (_, Some(path), _) => Some(CredentialPlace::File(path.clone())),
            (.., Some(line)) => {
                Some(CredentialPlace::Command(usage::argv("--credential-command", line)?))
            }
            (None, None, None) => None,
        })
    }
}

impl CredentialPlace {
    pub(crate) fn source(&self) -> Result<CredentialSource> {
        Ok(match self {
            Self::Env(name) => CredentialSource::env(name)?,
            Self::File(path) => CredentialSource::file(path),
            Self::Command(argv) => CredentialSource::command(argv),
            Self::Stored { store, label } => CredentialSource::stored(store.open()?, label),
        })
    }

    /// The environment variable that it depends on, if any.
    pub(crate) fn variable(&self) -> Option<&str> {
        match self {
            Self::Env(name)
            | Self::Stored { store: StorePlace::File { passphrase_env: Some(name), .. }, .. } => {
                Some(name)
            }
            _ => None,
        }
    }

    /// The flag that names it. A stored one needs none.
    pub(crate) fn as_flag(&self) -> Option<String> {
        match self {
            Self::Env(name) => Some(format!("--credential-env={name}")),
            Self::File(path) => Some(format!("--credential-file={}", path.display())),
            Self::Command(argv) => {
                Some(format!("--credential-command={}", serde_json::json!(argv)))
            }
            Self::Stored { .. } => None,
        }
    }

    /// The same, fit to store: its file or program is found from any directory, and it holds no secret.
    pub(crate) fn storable(mut self) -> Result<Self> {
        let words = match &mut self {
            place @ (Self::Env(_) | Self::Stored { .. }) => {
                place.variable().unwrap_or_default().to_owned()
            }
            Self::File(path) => {
                *path = places::absolute(path)?;
                places::as_text(path)?
            }
            Self::Command(argv) => {
                if let Some(program) =
                    argv.first_mut().filter(|word| word.contains(std::path::is_separator))
                {
                    *program = places::as_text(&places::absolute(program.as_ref())?)?;
                }
                argv.join(" ")
            }
        };
        let hint =
            "name the variable, file or command that gives the credential, not the credential";
        secret_shapes::refuse(&words, "the credential flag", hint).map(|()| self)
    }
}
