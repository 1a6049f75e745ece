//! A relay token that `mail register` stored, and the small file that says in which store.

use std::path::{Path, PathBuf};

use agenttool_sdk::{
    ExposeSecret, Result,
    mailbox::{Mailbox, Relay},
    private_file,
    secrets::SecretName,
    versioned::Format,
};
use serde::{Deserialize, Serialize};

use crate::{
    output,
    remote::CredentialPlace,
    runtime,
    secret_store::{StoreArgs, StorePlace, patience},
};

const FORMAT: Format = Format::new("agenttool-connect-relay-agent", 1);

pub(crate) struct Registration {
    mailbox: Mailbox,
    file: PathBuf,
}

#[derive(Serialize, Deserialize)]
struct Kept {
    store: StorePlace,
}

impl Registration {
    pub(super) fn of(mailbox: &Mailbox, bindings_file: &Path) -> Self {
        let file = bindings_file.with_file_name("relay-agents").join(mailbox.key() + ".json");
        Self { mailbox: mailbox.clone(), file }
    }

    fn label(&self) -> String {
        format!("relay {}", self.mailbox.key())
    }

    pub(crate) fn token(&self, flags: &StoreArgs) -> Result<Option<CredentialPlace>> {
        let Some(Kept { store }) = FORMAT.load(&self.file)? else { return Ok(None) };
        Ok(Some(CredentialPlace::Stored { store: flags.place(Some(&store))?, label: self.label() }))
    }

    /// Registers the agent, and says where its token went.
    pub(crate) fn make(&self, relay: &Relay, role: &str, flags: &StoreArgs) -> Result<String> {
        let usual = FORMAT.load(&self.file)?.map(|Kept { store }| store);
        let place = flags.place(usual.as_ref())?;
        let store = place.open()?;
        // The relay shows a token once, so all else that can fail is tried first.
        let trial = SecretName::credential(relay.origin(), &(self.label() + " trial"));
        store.set(&trial, &"trial".into(), patience())?;
        store.delete(&trial, patience())?;
        private_file::make_folder(self.file.parent().unwrap_or(&self.file))?;

        let token = runtime::block_on(relay.register(self.mailbox.agent(), role))?;
        let name = SecretName::credential(relay.origin(), &self.label());
        store.set(&name, &token.expose_secret().into(), patience()).map_err(|failure| {
            failure.with_hint("the agent is registered and its token is lost; the relay's `relay mint-token` gives another")
        })?;
        private_file::replace(
            &self.file,
            output::json(&FORMAT.tagged(Kept { store: place })).as_bytes(),
        )?;
        Ok(store.to_string())
    }
}
