//! `hosted vault put`, `get`, `list` and `delete`.

use std::io::{self, IsTerminal};

use agenttool_sdk::{
    ExposeSecret, Result, SecretString,
    api::{Authority, VaultValue},
};
use clap::{Args, Subcommand};
use serde_json::json;

use super::{Common, text_from_stdin};
use crate::{account::key::KeyArgs, output, prompt, remote::Api, usage};

#[derive(Debug, Subcommand)]
#[command(defer = true)]
pub(crate) enum VaultCommand {
    /// Encrypt a value from stdin or a hidden prompt, and store it
    Put(Put),
    /// Print a value, decrypted
    Get(Get),
    /// List the names
    List(Common),
    /// Delete a value
    Delete(Delete),
}

#[derive(Debug, Args)]
pub(crate) struct Put {
    /// Its name, which the server can read
    name: String,
    /// Do not encrypt it: the server can read it
    #[arg(long)]
    plain: bool,
    #[command(flatten)]
    common: Common,
    #[command(flatten)]
    key: KeyArgs,
}

#[derive(Debug, Args)]
pub(crate) struct Get {
    /// Its name
    name: String,
    /// An earlier version
    #[arg(long, value_name = "NUMBER")]
    version: Option<u64>,
    /// Accept a value that was stored unencrypted
    #[arg(long)]
    plain: bool,
    #[command(flatten)]
    common: Common,
    #[command(flatten)]
    key: KeyArgs,
}

#[derive(Debug, Args)]
pub(crate) struct Delete {
    /// Its name
    name: String,
    #[command(flatten)]
    common: Common,
}

impl VaultCommand {
    pub(super) async fn run(self) -> Result<String> {
        match self {
            Self::Put(put) => put.run().await,
            Self::Get(Get { name, version, plain, common, key }) => {
                let held = common.api()?.client.vault_get(&name, version).await?;
                let (value, encrypted) = match held {
                    VaultValue::Plain(value) if plain => (value, false),
                    held => {
                        held.encrypted()?;
                        (held.decrypt(&key.key()?.seed.vault_key())?, true)
                    }
                };
                let value = value.expose_secret();
                Ok(common.show(
                    &json!({ "name": name, "value": value, "agent_encrypted": encrypted }),
                    || value.to_owned(),
                ))
            }
            Self::List(common) => {
                let secrets = common.api()?.client.vault_list().await?;
                let rows = secrets
                    .iter()
                    .map(|entry| format!("{}\t{}", entry.name.escape_debug(), entry.version));
                Ok(common.show(&json!({ "secrets": secrets }), || {
                    output::table(["NAME\tVERSION".to_owned()].into_iter().chain(rows))
                }))
            }
            Self::Delete(Delete { name, common }) => {
                common.api()?.client.vault_delete(&name).await?;
                Ok(common
                    .show(&json!({ "name": name, "deleted": true }), || "Deleted.\n".to_owned()))
            }
        }
    }
}

impl Put {
    async fn run(self) -> Result<String> {
        self.key.leave_stdin_alone()?;
        let Api { client, named } = self.common.api()?;
        let seed = if self.plain { None } else { Some(self.key.key()?.seed) };
        // Under another phrase, the value could not be read on a machine that recovers this identity.
        if let Some((seed, identity_id)) = seed.as_ref().zip(named.identity_id) {
            client.check_authority(&Authority { identity_id, key: seed.signing_key() }).await?;
        }
        let key = seed.map(|seed| seed.vault_key());
        let value: SecretString = if io::stdin().is_terminal() {
            prompt::hidden("Value: ")?
        } else {
            text_from_stdin()?.into()
        };
        if value.expose_secret().is_empty() {
            return Err(usage::conflict(
                "the value is empty, so nothing was stored",
                "use `connect hosted vault delete` to remove one",
            ));
        }
        let entry = match &key {
            Some(key) => client.vault_put(&self.name, value.expose_secret(), key).await?,
            None => client.vault_put_plain(&self.name, value.expose_secret()).await?,
        };
        let how = if self.plain { "in the clear" } else { "encrypted" };
        Ok(self.common.show(&entry, || format!("Stored version {}, {how}.\n", entry.version)))
    }
}
