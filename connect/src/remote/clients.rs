//! Clients for the hosted service. A server keeps them, and with them their connections.

use std::{
    path::PathBuf,
    sync::{Mutex, PoisonError},
    time::Duration,
};

use agenttool_sdk::{Client, Origin, Result, api::ClientBuilder};

use super::CredentialPlace;

/// One for the context and one for the rest. A new login displaces them.
const MOST_KEPT: usize = 2;

type Kept = Vec<((Service, CredentialPlace, Duration), Client)>;

static KEPT: Mutex<Option<Kept>> = Mutex::new(None);

#[derive(Clone, PartialEq)]
pub(crate) struct Service {
    pub(crate) origin: Origin,
    pub(crate) ca_file: Option<PathBuf>,
}

/// For a process that has one runtime for all its life, since a connection dies with its runtime.
pub(crate) fn keep_connections() {
    *KEPT.lock().unwrap_or_else(PoisonError::into_inner) = Some(Vec::new());
}

impl Service {
    pub(crate) fn builder(&self) -> ClientBuilder {
        self.ca_file.iter().fold(Client::builder(self.origin.clone()), ClientBuilder::ca_file)
    }

    pub(crate) fn client(self, credential: &CredentialPlace, timeout: Duration) -> Result<Client> {
        let key = (self, credential.clone(), timeout);
        let mut kept = KEPT.lock().unwrap_or_else(PoisonError::into_inner);
        if let Some((_, client)) = kept.iter().flatten().find(|(known, _)| *known == key) {
            return Ok(client.clone());
        }
        let client = key.0.builder().credential(credential.source()?).timeout(timeout).build();
        if let Some(kept) = &mut *kept {
            kept.insert(0, (key, client.clone()));
            kept.truncate(MOST_KEPT);
        }
        Ok(client)
    }
}
