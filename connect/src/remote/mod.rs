//! A hosted identity and the way to it.

mod args;
mod clients;
mod credential;
pub(crate) mod texts;

use std::{path::PathBuf, time::Duration};

use agenttool_sdk::{
    Authentication, Client, GrantId, Result, Subject, context::Target, secret_shapes, shell,
};
use serde::{Deserialize, Serialize};

pub(crate) use self::{
    args::{Api, HostedArgs, ServiceArgs},
    clients::{Service, keep_connections},
    credential::{CredentialArgs, CredentialPlace},
};
use crate::{places, secret_store::StorePlace};

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) struct Remote {
    #[serde(flatten)]
    pub(crate) target: Target,
    /// What the context is read with.
    pub(crate) credential: CredentialPlace,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub(crate) ca_file: Option<PathBuf>,
    /// The project bearer, when `credential` is a grant.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub(crate) bearer: Option<CredentialPlace>,
    /// That grant, if we issued it.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub(crate) grant_id: Option<GrantId>,
    /// The name of the stored key that the identity was registered or recovered with.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub(crate) key: Option<String>,
}

impl Remote {
    pub(crate) fn service(&self) -> Service {
        Service { origin: self.target.origin.clone(), ca_file: self.ca_file.clone() }
    }

    pub(crate) fn client(&self, timeout: Duration) -> Result<Client> {
        self.service().client(&self.credential, timeout)
    }

    pub(crate) fn bearer(&self) -> Option<&CredentialPlace> {
        match self.target.subject.authentication {
            Authentication::ProjectBearer => Some(&self.credential),
            Authentication::LocalContextGrant => self.bearer.as_ref(),
        }
    }

    pub(crate) fn places(&self) -> impl Iterator<Item = &CredentialPlace> {
        [&self.credential].into_iter().chain(&self.bearer)
    }

    pub(crate) fn store(&self) -> Option<&StorePlace> {
        self.places().find_map(|place| match place {
            CredentialPlace::Stored { store, .. } => Some(store),
            _ => None,
        })
    }

    /// The flags that name it, for a model to read. A command's words could hold a secret.
    pub(crate) fn as_flags(&self) -> String {
        let Target { origin, subject: Subject { project_id, identity_id, authentication } } =
            &self.target;
        let path = |path: &PathBuf| {
            shell::quote_path(&places::absolute(path).unwrap_or_else(|_| path.clone()))
        };
        let credential = match &self.credential {
            CredentialPlace::Env(name) => format!("env {name}"),
            CredentialPlace::File(file) => format!("file {}", path(file)),
            _ => "command ARGV".to_owned(),
        };
        let ca_file = self
            .ca_file
            .as_ref()
            .map(|file| format!(" --ca-file {}", path(file)))
            .unwrap_or_default();
        let plain = if origin.is_plain_http() { " --allow-loopback-http" } else { "" };
        secret_shapes::mask(&format!(
            "--origin {} --project-id {project_id} --identity-id {identity_id} --authentication {authentication} --credential-{credential}{ca_file}{plain}",
            shell::quote(origin.as_str())
        ))
    }

    /// The same, fit to store: it means the same from any directory, and holds no secret.
    pub(crate) fn storable(mut self) -> Result<Self> {
        self.ca_file = self.ca_file.as_deref().map(places::absolute).transpose()?;
        self.credential = self.credential.storable()?;
        Ok(self)
    }
}
