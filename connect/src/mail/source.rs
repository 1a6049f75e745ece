//! A journal or a relay, from the flags and the binding.

use std::{
    env,
    path::{Path, PathBuf},
};

use agenttool_sdk::{
    Code, CredentialSource, Error, Result,
    mailbox::{AgentName, Mailbox, Relay},
};
use clap::Args;

use super::registration::Registration;
use crate::{
    bindings::BindingsFile,
    git::Repository,
    places,
    remote::{CredentialPlace, HostedArgs},
    scope::{FolderArg, Scope},
    secret_store::StoreArgs,
    usage,
};

#[derive(Clone, Debug, Default, Args)]
pub(crate) struct JournalArg {
    /// The journal, made if need be [default: this project's binding's]
    #[arg(long, value_name = "FILE")]
    pub(crate) journal: Option<PathBuf>,
}

#[derive(Clone, Debug, Default, Args)]
pub(crate) struct SourceArgs {
    #[command(flatten)]
    pub(crate) journal: JournalArg,
    /// Use a bot-relay-mcp daemon instead, at its /mcp endpoint
    #[arg(long, value_name = "URL", conflicts_with = "journal", help_heading = "Relay")]
    pub(crate) relay: Option<String>,
    /// Read the daemon's own secret from this variable
    #[arg(long, value_name = "NAME", requires = "relay", value_parser = usage::variable_name, help_heading = "Relay")]
    relay_secret_env: Option<String>,
}

/// Where a session is, if not in the current directory, and its bindings file, if not the usual one.
#[derive(Clone, Debug, Default)]
pub(crate) struct Place {
    pub(crate) folder: Option<PathBuf>,
    pub(crate) bindings: Option<PathBuf>,
}

pub(crate) enum Source {
    Journal { path: PathBuf, is_named: bool },
    Relay(Box<RelaySource>),
}

pub(crate) struct RelaySource {
    url: String,
    token: Option<CredentialPlace>,
    secret_variable: Option<String>,
    ca_file: Option<PathBuf>,
    store: StoreArgs,
    place: Place,
}

impl Place {
    pub(crate) fn folder(&self) -> Result<PathBuf> {
        self.folder.clone().map_or_else(places::here, Ok)
    }

    fn bindings_file(&self) -> Result<BindingsFile> {
        self.bindings.clone().map_or_else(BindingsFile::of_user, |path| Ok(BindingsFile { path }))
    }

    /// The bound project's folder in this checkout, else the repository's, else the session's own.
    pub(crate) fn project_root(&self) -> Result<PathBuf> {
        let (here, bindings) = (self.folder()?, self.bindings_file()?.load()?);
        let repository = Repository::around(&here);
        let bound = bindings.find(&here, repository.as_ref()).map(|found| found.root);
        Ok(bound.or(repository.map(|repository| repository.root)).unwrap_or(here))
    }

    fn scope(&self) -> Result<Scope> {
        FolderArg::default().scope_at(self.folder()?, self.bindings.as_ref())
    }
}

impl JournalArg {
    pub(crate) fn path(&self, place: &Place) -> Result<PathBuf> {
        if let Some(path) = &self.journal {
            return places::absolute(path);
        }
        match place.scope() {
            Ok(Scope { binding: Some(binding), .. }) => Ok(binding.journal_file()),
            Err(fault) if fault.code() != Code::MissingDirectory => Err(fault),
            _ => Err(Error::new(
                Code::MissingJournal,
                format_args!(
                    "no journal is named, and {} has no binding",
                    place.folder()?.display()
                ),
                "pass --journal FILE, or run `connect install --harness HOST` in the project",
            )),
        }
    }
}

impl SourceArgs {
    pub(crate) fn is_named(&self) -> bool {
        self.relay.is_some() || self.journal.journal.is_some()
    }

    /// For a command whose credential flags may be the hosted service's.
    pub(crate) fn locate_beside(&self, hosted: &mut HostedArgs, place: &Place) -> Result<Source> {
        let (token, ca_file) =
            if self.relay.is_some() { hosted.cede_to_relay() } else { Default::default() };
        self.locate(token.place()?, ca_file, place)
    }

    pub(crate) fn locate(
        &self,
        token: Option<CredentialPlace>,
        ca_file: Option<PathBuf>,
        place: &Place,
    ) -> Result<Source> {
        let Some(url) = self.relay.clone() else {
            if token.is_some() {
                return Err(usage::conflict(
                    "a journal takes no credential",
                    "add --relay URL, or leave it out",
                ));
            }
            let is_named = self.journal.journal.is_some();
            return Ok(Source::Journal { path: self.journal.path(place)?, is_named });
        };
        Relay::at(&url)?;
        let (secret_variable, place) = (self.relay_secret_env.clone(), place.clone());
        let store = StoreArgs::default();
        Ok(Source::Relay(RelaySource { url, token, secret_variable, ca_file, store, place }.into()))
    }
}

impl Source {
    pub(super) fn with_store(mut self, store: StoreArgs) -> Self {
        if let Self::Relay(relay) = &mut self {
            relay.store = store;
        }
        self
    }

    pub(crate) fn open(&self, agent: &AgentName) -> Result<Mailbox> {
        let Self::Relay(source) = self else { return self.unopened(agent) };
        let relay = source.relay()?.token(source.token(agent)?.source()?);
        Ok(Mailbox::on_relay(relay, agent.clone()))
    }

    pub(crate) fn unopened(&self, agent: &AgentName) -> Result<Mailbox> {
        Ok(match self {
            Self::Journal { path, .. } => Mailbox::in_journal(path, agent.clone()),
            Self::Relay(source) => Mailbox::on_relay(Relay::at(&source.url)?, agent.clone()),
        })
    }

    /// The flags that name it from any directory, each as one word.
    pub(crate) fn flags(&self) -> Result<Vec<String>> {
        let path_flag = |flag: &str, path: &Path| {
            Ok::<_, Error>(format!("{flag}={}", places::as_text(&places::absolute(path)?)?))
        };
        let source = match self {
            Self::Journal { is_named: false, .. } => return Ok(Vec::new()),
            Self::Journal { path, .. } => return Ok(vec![path_flag("--journal", path)?]),
            Self::Relay(source) => source,
        };
        let flags = [
            Some(format!("--relay={}", source.url)),
            source
                .token
                .clone()
                .map(CredentialPlace::storable)
                .transpose()?
                .and_then(|token| token.as_flag()),
            source.secret_variable.as_ref().map(|name| format!("--relay-secret-env={name}")),
            source.ca_file.as_deref().map(|path| path_flag("--ca-file", path)).transpose()?,
        ];
        Ok(flags.into_iter().flatten().collect())
    }

    /// The environment variables that hold its secrets.
    pub(crate) fn variables(&self, agent: &AgentName) -> Result<Vec<String>> {
        let Self::Relay(source) = self else { return Ok(Vec::new()) };
        let token = source.token(agent)?.variable().map(str::to_owned);
        Ok(token.into_iter().chain(source.secret_variable.clone()).collect())
    }
}

impl RelaySource {
    /// With no token yet.
    pub(crate) fn relay(&self) -> Result<Relay> {
        let mut relay = Relay::at(&self.url)?;
        if let Some(name) = &self.secret_variable {
            relay = relay.secret(CredentialSource::env(name)?);
        }
        if let Some(path) = &self.ca_file {
            relay = relay.ca_file(path);
        }
        let usual = || Some(places::home().ok()?.join(".bot-relay/marker"));
        let markers = env::var_os("RELAY_MARKER_DIR").map(PathBuf::from).or_else(usual);
        // Plain HTTP is allowed on loopback alone, so that daemon shares our disk.
        Ok(match markers.filter(|_| relay.origin().is_plain_http()) {
            Some(folder) => relay.markers(folder),
            None => relay,
        })
    }

    pub(crate) fn registration(&self, agent: &AgentName) -> Result<Registration> {
        let bindings = self.place.bindings_file()?.path;
        Ok(Registration::of(&Mailbox::on_relay(Relay::at(&self.url)?, agent.clone()), &bindings))
    }

    pub(crate) fn names_a_token(&self) -> bool {
        self.token.is_some()
    }

    fn token(&self, agent: &AgentName) -> Result<CredentialPlace> {
        if let Some(token) = &self.token {
            return Ok(token.clone());
        }
        self.registration(agent)?.token(&self.store)?.ok_or_else(|| {
            Error::new(
                Code::CredentialSourceRequired,
                format_args!("no token is named or stored for {agent} at this relay"),
                "run `connect mail register`, or add --credential-env NAME",
            )
        })
    }
}
