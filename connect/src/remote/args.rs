//! The flags that name a service, an identity and a credential. Flags win over the binding.

use std::{path::PathBuf, time::Duration};

use agenttool_sdk::{
    Authentication, Client, Code, Error, IdentityId, Origin, ProjectId, Result, Subject,
    context::{PartialTarget, Target},
};
use clap::Args;

use super::{CredentialArgs, CredentialPlace, Remote, Service};

#[derive(Clone, Debug, Default, Args)]
#[command(next_help_heading = "Hosted service")]
pub(crate) struct ServiceArgs {
    #[arg(long, value_name = "URL", help = "The service, such as https://api.agenttool.dev")]
    origin: Option<String>,
    /// Also trust the certificate authorities in this file
    #[arg(long, value_name = "PEM")]
    ca_file: Option<PathBuf>,
    /// Allow an http:// origin on this machine
    #[arg(long)]
    allow_loopback_http: bool,
}

#[derive(Clone, Debug, Default, Args)]
#[command(next_help_heading = "Hosted service")]
pub(crate) struct HostedArgs {
    #[command(flatten)]
    service: ServiceArgs,
    /// The project that the reply must be for
    #[arg(long, value_name = "UUID")]
    project_id: Option<ProjectId>,
    /// The identity
    #[arg(long, value_name = "UUID")]
    identity_id: Option<IdentityId>,
    #[command(flatten)]
    credential: CredentialArgs,
    /// The kind of credential: project_bearer (default) or local_context_grant
    #[arg(long, value_name = "MODE")]
    authentication: Option<Authentication>,
}

/// A client that holds a project bearer, and whichever ids are known.
pub(crate) struct Api {
    pub(crate) client: Client,
    pub(crate) named: PartialTarget,
}

impl Api {
    pub(crate) fn subject(&self) -> Result<Subject> {
        subject_of(&self.named)
    }

    pub(crate) fn identity(&self) -> Result<IdentityId> {
        required(self.named.identity_id, "--identity-id", Code::InvalidIdentity)
    }
}

impl ServiceArgs {
    fn origin(&self) -> Result<Option<Origin>> {
        let parse =
            if self.allow_loopback_http { Origin::allowing_loopback_http } else { str::parse };
        self.origin.as_deref().map(parse).transpose()
    }

    /// A binding, and above all its credential, has no say about any origin but its own.
    fn applicable<'a>(&self, bound: Option<&'a Remote>) -> Result<Option<&'a Remote>> {
        let origin = self.origin()?;
        Ok(bound.filter(|remote| origin.is_none_or(|origin| origin == remote.target.origin)))
    }

    /// No origin is assumed, so that a credential goes only where the user said.
    pub(crate) fn service(&self, bound: Option<&Remote>) -> Result<Service> {
        let bound = self.applicable(bound)?.map(Remote::service);
        let origin = self.origin()?.or(bound.as_ref().map(|service| service.origin.clone()));
        let origin = required(origin, "--origin", Code::InvalidOrigin).map_err(|absent| {
            absent.with_hint(
                "add --origin, which for the public service is https://api.agenttool.dev",
            )
        })?;
        Ok(Service {
            origin,
            ca_file: self.ca_file.clone().or(bound.and_then(|service| service.ca_file)),
        })
    }
}

impl HostedArgs {
    pub(crate) fn service(&self, bound: Option<&Remote>) -> Result<Service> {
        self.service.service(bound)
    }

    /// The ids that the flags alone name.
    pub(crate) fn ids(&self) -> PartialTarget {
        PartialTarget { origin: None, project_id: self.project_id, identity_id: self.identity_id }
    }

    /// Whatever of the target is named. No credential flag is looked at.
    pub(crate) fn named(&self, bound: Option<&Remote>) -> Result<PartialTarget> {
        let bound = self.service.applicable(bound)?.map(|remote| &remote.target);
        Ok(PartialTarget {
            origin: self.service.origin()?.or(bound.map(|target| target.origin.clone())),
            project_id: self.project_id.or(bound.map(|target| target.subject.project_id)),
            identity_id: self.identity_id.or(bound.map(|target| target.subject.identity_id)),
        })
    }

    pub(crate) fn subject(&self, bound: Option<&Remote>) -> Result<Subject> {
        subject_of(&self.named(bound)?)
    }

    /// The context read that is asked for, if any.
    pub(crate) fn remote(&self, bound: Option<&Remote>) -> Result<Option<Remote>> {
        let (own_credential, named) = (self.credential()?, self.named(bound)?);
        if own_credential.is_none() && named == PartialTarget::default() {
            return Ok(None);
        }
        let borrowed = self.service.applicable(bound)?.filter(|_| own_credential.is_none());
        let credential = own_credential
            .or(borrowed.map(|remote| remote.credential.clone()))
            .ok_or_else(no_credential)?;
        let authentication =
            self.authentication.or(borrowed.map(|remote| remote.target.subject.authentication));
        let Service { origin, ca_file } = self.service(bound)?;
        let subject =
            Subject { authentication: authentication.unwrap_or_default(), ..subject_of(&named)? };
        let (bearer, grant_id) =
            borrowed.map(|remote| (remote.bearer.clone(), remote.grant_id)).unwrap_or_default();
        let key = self
            .service
            .applicable(bound)?
            .filter(|remote| remote.target.subject.identity_id == subject.identity_id);
        let key = key.and_then(|remote| remote.key.clone());
        Ok(Some(Remote {
            target: Target { origin, subject },
            credential,
            ca_file,
            bearer,
            grant_id,
            key,
        }))
    }

    /// For the routes that a grant cannot open.
    pub(crate) fn api(&self, bound: Option<&Remote>) -> Result<Api> {
        self.api_within(bound, Client::DEFAULT_TIMEOUT)
    }

    /// The same, with the current project's binding.
    pub(crate) fn bound_api(&self) -> Result<Api> {
        self.api(crate::scope::bound_remote()?.as_ref())
    }

    pub(crate) fn api_within(&self, bound: Option<&Remote>, timeout: Duration) -> Result<Api> {
        let bearer = match (self.credential()?, self.service.applicable(bound)?) {
            (Some(own), _) => own,
            (None, Some(remote)) => remote.bearer().cloned().ok_or_else(|| {
                Error::new(
                    Code::NotLoggedIn,
                    "this project has only a grant, which cannot do this",
                    "run `connect login` with a project key",
                )
            })?,
            (None, None) => return Err(no_credential()),
        };
        Ok(Api {
            client: self.service(bound)?.client(&bearer, timeout)?,
            named: self.named(bound)?,
        })
    }

    pub(crate) fn credential(&self) -> Result<Option<CredentialPlace>> {
        self.credential.place()
    }

    /// Gives up the flags that a relay could use too, unless the others show that they are ours.
    pub(crate) fn cede_to_relay(&mut self) -> (CredentialArgs, Option<PathBuf>) {
        let names_a_target = self.service.origin.is_some()
            || self.authentication.is_some()
            || self.ids() != PartialTarget::default();
        match names_a_target {
            true => Default::default(),
            false => (std::mem::take(&mut self.credential), self.service.ca_file.take()),
        }
    }
}

fn subject_of(named: &PartialTarget) -> Result<Subject> {
    let project = required(named.project_id, "--project-id", Code::InvalidProject)?;
    Ok(Subject::new(project, required(named.identity_id, "--identity-id", Code::InvalidIdentity)?))
}

fn no_credential() -> Error {
    Error::new(
        Code::CredentialSourceRequired,
        "this needs a credential, and none is named for this origin",
        "run `connect login`, or add --credential-env NAME, --credential-file or --credential-command",
    )
}

fn required<T>(value: Option<T>, flag: &str, code: Code) -> Result<T> {
    value.ok_or_else(|| {
        Error::new(
            code,
            format_args!("this needs {flag}"),
            format_args!("add {flag}, or run `connect login`"),
        )
    })
}
