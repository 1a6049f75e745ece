//! A hosted identity and the way to it, from flags and the binding.

use std::{path::PathBuf, time::Duration};

use agenttool_sdk::{
    Authentication, Client, Code, CredentialSource, Error, IdentityId, Origin, ProjectId, Result,
    Subject,
    context::{PartialTarget, Target},
    secret_shapes, shell,
};
use clap::Args;
use serde::{Deserialize, Serialize};

use crate::places;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) struct Remote {
    #[serde(flatten)]
    pub(crate) target: Target,
    pub(crate) credential: CredentialPlace,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub(crate) ca_file: Option<PathBuf>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum CredentialPlace {
    Env(String),
    File(PathBuf),
    Command(Vec<String>),
}

impl Remote {
    pub(crate) fn client(&self, timeout: Duration) -> Result<Client> {
        let credential = match &self.credential {
            CredentialPlace::Env(name) => CredentialSource::env(name)?,
            CredentialPlace::File(path) => CredentialSource::file(path),
            CredentialPlace::Command(argv) => CredentialSource::command(argv),
        };
        let mut client =
            Client::builder(self.target.origin.clone()).credential(credential).timeout(timeout);
        if let Some(path) = &self.ca_file {
            client = client.ca_file(path);
        }
        Ok(client.build())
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
        let words = match &mut self.credential {
            CredentialPlace::Env(name) => name.clone(),
            CredentialPlace::File(path) => {
                *path = places::absolute(path)?;
                places::as_text(path)?
            }
            CredentialPlace::Command(argv) => {
                if let Some(program) =
                    argv.first_mut().filter(|word| word.contains(std::path::is_separator))
                {
                    *program = places::as_text(&places::absolute(program.as_ref())?)?;
                }
                argv.join(" ")
            }
        };
        match secret_shapes::find(&words) {
            Some(found) => Err(Error::new(
                Code::SecretRefused,
                format_args!("the credential flag holds what looks like {}", found.kind),
                "name the variable, file or command that gives the credential, not the credential",
            )),
            None => Ok(self),
        }
    }
}

#[derive(Clone, Debug, Default, Args)]
#[command(next_help_heading = "Hosted memories")]
pub(crate) struct HostedArgs {
    /// The service, such as https://api.agenttool.dev
    #[arg(long, value_name = "URL")]
    origin: Option<String>,
    /// The project that the reply must be for
    #[arg(long, value_name = "UUID")]
    project_id: Option<ProjectId>,
    /// The identity whose memories to read
    #[arg(long, value_name = "UUID")]
    identity_id: Option<IdentityId>,
    /// Read the credential from this environment variable
    #[arg(long, value_name = "NAME", group = "credential")]
    credential_env: Option<String>,
    /// Read the credential from this file
    #[arg(long, value_name = "PATH", group = "credential")]
    credential_file: Option<PathBuf>,
    /// Read the credential from this program's output; quoted words or a JSON array, run with no shell
    #[arg(long, value_name = "ARGV", group = "credential")]
    credential_command: Option<String>,
    /// The kind of credential: project_bearer (default) or local_context_grant
    #[arg(long, value_name = "MODE")]
    authentication: Option<Authentication>,
    /// Also trust the certificate authorities in this file
    #[arg(long, value_name = "PEM")]
    ca_file: Option<PathBuf>,
    /// Allow an http:// origin on this machine
    #[arg(long)]
    allow_loopback_http: bool,
}

impl HostedArgs {
    /// Whatever of the target the flags or else the binding name. No credential flag is looked at.
    pub(crate) fn named(&self, bound: Option<&Remote>) -> Result<PartialTarget> {
        let parse =
            if self.allow_loopback_http { Origin::allowing_loopback_http } else { str::parse };
        let origin = self.origin.as_deref().map(parse).transpose()?;
        let bound = at_origin(bound, origin.as_ref()).map(|remote| &remote.target);
        Ok(PartialTarget {
            origin: origin.or(bound.map(|target| target.origin.clone())),
            project_id: self.project_id.or(bound.map(|target| target.subject.project_id)),
            identity_id: self.identity_id.or(bound.map(|target| target.subject.identity_id)),
        })
    }

    /// The hosted read that the flags and the binding ask for, if any. Flags win.
    pub(crate) fn remote(&self, bound: Option<&Remote>) -> Result<Option<Remote>> {
        let (own_credential, named) = (self.credential()?, self.named(bound)?);
        if own_credential.is_none() && named == PartialTarget::default() {
            return Ok(None);
        }
        let bound = at_origin(bound, named.origin.as_ref());
        let borrowed = bound.filter(|_| own_credential.is_none());
        let credential = own_credential.or(borrowed.map(|remote| remote.credential.clone())).ok_or_else(|| {
            Error::new(
                Code::CredentialSourceRequired,
                "a hosted read needs a credential, and none is named for this origin",
                "add --credential-env NAME, --credential-file or --credential-command; or --offline",
            )
        })?;
        let authentication =
            self.authentication.or(borrowed.map(|remote| remote.target.subject.authentication));
        let origin = required(named.origin, "--origin", Code::InvalidOrigin)?;
        let subject = Subject {
            project_id: required(named.project_id, "--project-id", Code::InvalidProject)?,
            identity_id: required(named.identity_id, "--identity-id", Code::InvalidIdentity)?,
            authentication: authentication.unwrap_or_default(),
        };
        let ca_file = self.ca_file.clone().or(bound.and_then(|remote| remote.ca_file.clone()));
        Ok(Some(Remote { target: Target { origin, subject }, credential, ca_file }))
    }

    fn credential(&self) -> Result<Option<CredentialPlace>> {
        Ok(match (&self.credential_env, &self.credential_file, &self.credential_command) {
            (Some(name), ..) => {
                Some(CredentialSource::env(name).map(|_| CredentialPlace::Env(name.clone()))?)
            }
            (_, Some(path), _) => Some(CredentialPlace::File(path.clone())),
            (.., Some(line)) => Some(CredentialPlace::Command(argv(line)?)),
            (None, None, None) => None,
        })
    }
}

/// A binding, and above all its credential, has no say about any origin but its own.
fn at_origin<'a>(bound: Option<&'a Remote>, origin: Option<&Origin>) -> Option<&'a Remote> {
    bound.filter(|remote| origin.is_none_or(|origin| *origin == remote.target.origin))
}

fn required<T>(value: Option<T>, flag: &str, code: Code) -> Result<T> {
    value.ok_or_else(|| {
        Error::new(
            code,
            format_args!("a hosted read needs {flag}"),
            format_args!("add {flag}, or --offline"),
        )
    })
}

fn argv(line: &str) -> Result<Vec<String>> {
    let words =
        if line.starts_with('[') { serde_json::from_str(line).ok() } else { shlex::split(line) };
    words.filter(|words: &Vec<String>| !words.is_empty()).ok_or_else(|| {
        Error::new(
            Code::InvalidOptionValue,
            "--credential-command is empty or has an unclosed quote or bracket",
            "write it like 'pass show agenttool'",
        )
    })
}
