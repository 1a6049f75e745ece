//! The flags that name a notes folder and a hosted identity.

use std::{path::PathBuf, time::Duration};

use agenttool_sdk::{
    Authentication, Client, Code, CredentialSource, Error, IdentityId, Origin, ProjectId, Result,
    Subject, context::PartialTarget, notes::Folder,
};
use clap::Args;

#[derive(Debug, Args)]
pub(crate) struct FolderArg {
    /// The notes folder
    #[arg(long, value_name = "FOLDER")]
    dir: Option<PathBuf>,
}

impl FolderArg {
    pub(crate) fn path(&self) -> Result<PathBuf> {
        self.dir.clone().ok_or_else(|| {
            Error::new(
                Code::MissingDirectory,
                "no notes folder is named",
                "pass --dir FOLDER; `connect init --dir FOLDER` makes one, and `connect demo` shows the whole job",
            )
        })
    }

    pub(crate) fn open(&self) -> Result<Folder> {
        Folder::open(self.path()?)
    }
}

#[derive(Debug, Args)]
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
    /// Whatever of the target is named. No credential flag is looked at.
    pub(crate) fn named(&self) -> Result<PartialTarget> {
        let parse =
            if self.allow_loopback_http { Origin::allowing_loopback_http } else { str::parse };
        let origin = self.origin.as_deref().map(parse).transpose()?;
        Ok(PartialTarget { origin, project_id: self.project_id, identity_id: self.identity_id })
    }

    /// The hosted read that the flags ask for, if they ask for one.
    pub(crate) fn reader(&self, timeout: Duration) -> Result<Option<(Client, Subject)>> {
        let (credential, named) = (self.credential()?, self.named()?);
        if credential.is_none() && named == PartialTarget::default() {
            return Ok(None);
        }
        let credential = credential.ok_or_else(|| {
            Error::new(
                Code::CredentialSourceRequired,
                "a hosted read needs a credential, and none is looked for unasked",
                "add --credential-env NAME, --credential-file or --credential-command; or --offline",
            )
        })?;
        let subject = Subject {
            project_id: required(named.project_id, "--project-id", Code::InvalidProject)?,
            identity_id: required(named.identity_id, "--identity-id", Code::InvalidIdentity)?,
            authentication: self.authentication.unwrap_or_default(),
        };
        let origin = required(named.origin, "--origin", Code::InvalidOrigin)?;
        let mut client = Client::builder(origin).credential(credential).timeout(timeout);
        if let Some(path) = &self.ca_file {
            client = client.ca_file(path);
        }
        Ok(Some((client.build(), subject)))
    }

    fn credential(&self) -> Result<Option<CredentialSource>> {
        Ok(match (&self.credential_env, &self.credential_file, &self.credential_command) {
            (Some(name), ..) => Some(CredentialSource::env(name)?),
            (_, Some(path), _) => Some(CredentialSource::file(path)),
            (.., Some(line)) => Some(CredentialSource::command(argv(line)?)),
            (None, None, None) => None,
        })
    }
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
