//! Which mailbox a command is about, and how a wake reaches an agent.

pub(crate) mod last_hop;
pub(crate) mod lifetime;
pub(crate) mod registration;
pub(crate) mod shapes;
mod source;
pub(crate) mod team;

use std::path::PathBuf;

use agenttool_sdk::{
    Result,
    mailbox::{AgentName, Letter, Mailbox, StateFolder},
    secret_shapes, shell,
};
use clap::Args;

pub(crate) use self::source::{JournalArg, Place, Source, SourceArgs};
use crate::{places, remote::CredentialArgs, secret_store::StoreArgs};

#[derive(Clone, Debug, Args)]
pub(crate) struct MailboxArgs {
    /// The agent whose mailbox this is
    #[arg(long, value_name = "NAME")]
    pub(crate) agent: AgentName,
    /// The bindings file, if it is not in the usual place
    #[arg(long, value_name = "FILE", hide = true)]
    pub(crate) bindings: Option<PathBuf>,
    #[command(flatten)]
    source: SourceArgs,
    #[command(flatten, next_help_heading = "Relay")]
    credential: CredentialArgs,
    /// Also trust the certificate authorities in this file
    #[arg(long, value_name = "PEM", requires = "relay", help_heading = "Relay")]
    ca_file: Option<PathBuf>,
    #[command(flatten, next_help_heading = "Relay")]
    pub(crate) store: StoreArgs,
}

#[derive(Clone, Debug, Args)]
pub(crate) struct StateArg {
    /// Where watchers keep their state and lock [default: in your data directory]
    #[arg(long, value_name = "FOLDER", help_heading = None::<&str>)]
    pub(crate) state_dir: Option<PathBuf>,
}

impl MailboxArgs {
    pub(crate) fn source(&self) -> Result<Source> {
        self.source_at(None)
    }

    /// For a session in `folder`, if that is not the current directory.
    pub(crate) fn source_at(&self, folder: Option<PathBuf>) -> Result<Source> {
        let place = &Place { folder, bindings: self.bindings.clone() };
        let source = self.source.locate(self.credential.place()?, self.ca_file.clone(), place)?;
        Ok(source.with_store(self.store.clone()))
    }

    pub(crate) fn open(&self) -> Result<Mailbox> {
        self.source()?.open(&self.agent)
    }

    /// Enough to name the mailbox's files, with no credential.
    pub(crate) fn unopened(&self) -> Result<Mailbox> {
        self.source()?.unopened(&self.agent)
    }
}

impl StateArg {
    pub(crate) fn folder(&self) -> Result<StateFolder> {
        Ok(match (&self.state_dir, usual_state_folder()) {
            (Some(own), Ok(common)) => StateFolder::new(own).in_common(common),
            (Some(own), Err(_)) => StateFolder::new(own),
            (None, common) => StateFolder::new(common?),
        })
    }
}

pub(crate) fn usual_state_folder() -> Result<PathBuf> {
    Ok(places::data()?.join("watch"))
}

/// The flags that name a mailbox, each as one word.
pub(crate) fn flags(agent: &AgentName, source: &Source) -> Result<Vec<String>> {
    Ok([format!("--agent={agent}")].into_iter().chain(source.flags()?).collect())
}

/// What a woken agent is told. It is the same at every wake, so no sender has a say in it, and it
/// holds nothing that a shell would run.
pub(crate) fn notice(agent: &AgentName, source: &Source) -> Result<String> {
    let words = [places::as_text(&places::program()?)?, "mail".into(), "read".into()];
    let words: Vec<_> = words.into_iter().chain(flags(agent, source)?).collect();
    let line =
        words.iter().map(|word| match word.split_once('=').filter(|_| word.starts_with("--")) {
            Some((_, value)) if value.starts_with('-') => shell::quote(word).into_owned(),
            // The command's own words could be a secret.
            Some(("--credential-command", _)) => "--credential-command ARGV".to_owned(),
            Some((flag, value)) => format!("{flag} {}", shell::quote(value)),
            None => shell::quote(word).into_owned(),
        });
    let line = line.collect::<Vec<_>>().join(" ");
    Ok(format!(
        "Unread mail is waiting for {agent}. The get_messages tool reads it, as does: {line}"
    ))
}

/// A letter, unless its text holds a secret: mail is stored, and read by a model.
pub(crate) fn letter(to: AgentName, text: &str, may_hold_secret: bool) -> Result<Letter> {
    let letter = Letter::new(to, text)?;
    refuse_secret(text, may_hold_secret).map(|()| letter)
}

pub(crate) fn refuse_secret(text: &str, is_allowed: bool) -> Result<()> {
    let hint = "nothing was sent; say where the secret is kept instead, or pass --allow-secret where the command has it";
    if is_allowed { Ok(()) } else { secret_shapes::refuse(text, "the text", hint) }
}
