//! `mail`.

mod backup;
pub(crate) mod hook;
mod messages;
mod quiet;
mod register;

use agenttool_sdk::Result;
use clap::Subcommand;

use crate::output::Done;

#[derive(Debug, Subcommand)]
#[command(defer = true)]
pub(crate) enum MailCommand {
    /// Send the text on stdin
    Send(messages::Send),
    /// Print the waiting mail; it stays until it is marked done
    Read(messages::Read),
    /// Mark messages as dealt with
    Done(messages::Resolve),
    /// Show the counts, and no mail
    Peek(quiet::Peek),
    /// Stop this agent's wakes; mail still arrives
    Pause(quiet::PauseWakes),
    /// Allow wakes again
    Resume(quiet::Resume),
    /// Get a new agent its token from a relay, and store it
    Register(register::Register),
    /// Copy the journal, even while it is in use
    Backup(backup::Backup),
    /// Put a backup in the journal's place, keeping what it replaces
    Restore(backup::Restore),
    /// Wake a host's session; `install --wake-on-mail` sets this up
    Hook(hook::MailHook),
}

impl MailCommand {
    pub(crate) fn run(self) -> Result<Done> {
        match self {
            Self::Send(command) => command.run(),
            Self::Read(command) => command.run(),
            Self::Done(command) => command.run(),
            Self::Peek(command) => command.run(),
            Self::Pause(command) => command.run(),
            Self::Resume(command) => command.run(),
            Self::Register(command) => command.run(),
            Self::Backup(command) => command.run(),
            Self::Restore(command) => command.run(),
            Self::Hook(command) => return Ok(command.run()),
        }
        .map(Done::from)
    }
}
