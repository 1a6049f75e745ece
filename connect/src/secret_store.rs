//! Which store keeps the secrets: the keyring, or a sealed file. There is no third, plain choice.

use std::{
    io::{self, IsTerminal},
    path::PathBuf,
    sync::{Arc, Mutex, PoisonError},
    time::Duration,
};

use agenttool_sdk::{
    Result,
    secrets::{Keyring, SealedFile, SecretStore},
};
use clap::{Args, ValueEnum};
use serde::{Deserialize, Serialize};

use crate::{places, prompt, usage};

#[derive(Clone, Debug, Default, Args)]
pub(crate) struct StoreArgs {
    /// Where secrets are kept [default: the sealed file if you have one, else the keyring]
    #[arg(long)]
    store: Option<Kind>,
    /// Read the sealed file's passphrase from this variable, as a hook must
    #[arg(long, value_name = "NAME", value_parser = usage::variable_name)]
    store_passphrase_env: Option<String>,
}

#[derive(Clone, Copy, Debug, ValueEnum)]
enum Kind {
    Keyring,
    File,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum StorePlace {
    Keyring,
    File { path: PathBuf, passphrase_env: Option<String> },
}

impl StoreArgs {
    /// With no flag, `usual` if there is one: the store that this project already uses.
    pub(crate) fn place(&self, usual: Option<&StorePlace>) -> Result<StorePlace> {
        let (path, passphrase_env) =
            (places::data()?.join("secrets.sealed"), self.store_passphrase_env.clone());
        Ok(match (self.store, usual) {
            (Some(Kind::Keyring), _) => StorePlace::Keyring,
            (None, Some(usual)) | (_, Some(usual @ StorePlace::File { .. }))
                if passphrase_env.is_none() =>
            {
                usual.clone()
            }
            (None, _) if passphrase_env.is_none() && !path.exists() => StorePlace::Keyring,
            _ => StorePlace::File { path, passphrase_env },
        })
    }
}

impl StorePlace {
    /// Asks for a passphrase, and stretches it, once in a process.
    pub(crate) fn open(&self) -> Result<Arc<dyn SecretStore>> {
        static OPENED: Mutex<Option<(StorePlace, SealedFile)>> = Mutex::new(None);

        let Self::File { path, passphrase_env } = self else { return Ok(Arc::new(Keyring)) };
        let mut opened = OPENED.lock().unwrap_or_else(PoisonError::into_inner);
        if let Some((_, file)) = opened.as_ref().filter(|(place, _)| place == self) {
            return Ok(Arc::new(file.clone()));
        }
        let what = if path.exists() {
            "the sealed file's passphrase"
        } else {
            "a passphrase for the new sealed file"
        };
        let passphrase = prompt::passphrase(
            what,
            "--store-passphrase-env",
            passphrase_env.as_deref(),
            !path.exists(),
        )?;
        Ok(Arc::new(opened.insert((self.clone(), SealedFile::new(path, passphrase))).1.clone()))
    }
}

/// How long to wait for a store: on a terminal, long enough for someone to unlock it.
pub(crate) fn patience() -> Duration {
    Duration::from_secs(if io::stderr().is_terminal() { 60 } else { 5 })
}
