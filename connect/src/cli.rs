//! The table of commands.

use agenttool_sdk::{Result, notes::Writable};
use clap::{CommandFactory, Parser, Subcommand};

use crate::{
    commands::{
        bindings, capsule, completions, context, demo, grant, history, hook, hosted, install, keys,
        login, mail, notes, plans, records, register, save, slot, task, thread, wake, watch, wrap,
    },
    doctor, mcp,
    output::Done,
};

/// Hands a coding agent its context: local notes first, then verified hosted memories.
#[derive(Debug, Parser)]
#[command(name = "connect", version, args_conflicts_with_subcommands = true)]
#[command(
    after_help = "Try it with no account:  connect demo\nSet up a project:        connect install --harness claude-code"
)]
pub(crate) struct Cli {
    #[command(subcommand)]
    command: Option<Command>,
    #[command(flatten)]
    context: context::Print,
}

// Deferred, so that start-up does not grow with the number of commands.
#[derive(Debug, Subcommand)]
#[command(defer = true)]
enum Command {
    /// Make a private notes folder
    Init(notes::Init),
    /// Show where each note stands, without its text
    Status(notes::Status),
    /// Print the local notes alone
    Render(notes::Render),
    /// Print one note, stale or not
    Show(notes::Show),
    /// Save the handoff: where this session stopped
    Handoff(save::Save),
    /// Save the note of lasting facts
    Memory(save::Save),
    /// List, compare or erase the texts that saves replaced
    History(history::History),
    /// Bring back a replaced text
    Restore(history::Restore),
    /// Turn a slot on or off, or change its limits
    #[command(subcommand)]
    Slot(slot::SlotCommand),
    /// Set this project up in an agent host
    Install(install::Install),
    /// Remove one host's entries; notes stay
    Uninstall(install::Uninstall),
    /// Check the notes, the hosts and the hosted target
    Doctor(doctor::Doctor),
    /// Print a session's context in a host's envelope
    Hook(hook::Hook),
    /// Serve the notes as MCP tools on stdio
    Mcp(mcp::Mcp),
    /// Print a hook to add to a host by hand
    Adapter(plans::Adapter),
    /// Print a hook, MCP entry and skill to add to a host by hand
    Delivery(plans::Delivery),
    /// List, move or remove the ties between projects and notes
    #[command(subcommand)]
    Bindings(bindings::BindingsCommand),
    /// Check a project key or a grant, store it, and bind this project to its identity
    Login(login::Login),
    /// Remove this project's stored credential, without revoking it
    Logout(login::Logout),
    /// Make a hosted identity from a recovery phrase, and log in
    Register(register::Register),
    /// Log in on this machine with a recovery phrase
    Recover(register::Recover),
    /// Make, store and use a recovery phrase
    #[command(subcommand)]
    Keys(keys::KeysCommand),
    /// Issue and revoke tokens that can only read one identity's context
    #[command(subcommand)]
    Grant(grant::GrantCommand),
    /// Print the identity's wake: the service's account of it
    Wake(wake::PrintWake),
    /// Check that an identity is there, without reading any of its text
    Observe(wake::Observe),
    /// Use hosted memories, handoffs, traces, the vault and thoughts
    #[command(subcommand)]
    Hosted(hosted::HostedCommand),
    /// Add the Wake to a model request on stdin, and print it
    Wrap(wrap::Wrap),
    /// Seal, compare and check AFTERGLOW capsules
    #[command(subcommand)]
    Capsule(capsule::CapsuleCommand),
    /// Make and check Wake Thread offers and receipts
    #[command(subcommand)]
    Thread(thread::ThreadCommand),
    /// Print a line whenever an agent has mail, and pass the wake on
    Watch(watch::Watch),
    /// Send and read mail between agents
    #[command(subcommand)]
    Mail(mail::MailCommand),
    /// Divide work between agents
    #[command(subcommand)]
    Task(task::TaskCommand),
    /// Keep and search what does not fit in notes
    #[command(subcommand)]
    Records(records::RecordsCommand),
    /// Run the whole job against a stand-in service on this machine
    Demo(demo::Demo),
    /// Print a completion script for a shell
    Completions(completions::Completions),
}

impl Cli {
    pub(crate) fn run(self) -> Result<Done> {
        let Some(command) = self.command else { return self.context.run().map(Done::from) };
        match command {
            Command::Init(command) => command.run(),
            Command::Status(command) => command.run(),
            Command::Render(command) => command.run(),
            Command::Show(command) => command.run(),
            Command::History(command) => command.run(),
            Command::Restore(command) => command.run(),
            Command::Slot(command) => command.run(),
            Command::Install(command) => command.run(),
            Command::Uninstall(command) => command.run(),
            Command::Doctor(command) => command.run(),
            Command::Mcp(command) => command.run(),
            Command::Adapter(command) => command.run(),
            Command::Delivery(command) => command.run(),
            Command::Bindings(command) => command.run(),
            Command::Handoff(command) => command.run(Writable::Handoff),
            Command::Memory(command) => command.run(Writable::Memory),
            Command::Hook(command) => Ok(command.run()),
            Command::Login(command) => command.run(),
            Command::Logout(command) => command.run(),
            Command::Register(command) => command.run(),
            Command::Recover(command) => command.run(),
            Command::Keys(command) => command.run(),
            Command::Grant(command) => command.run(),
            Command::Wake(command) => command.run(),
            Command::Observe(command) => command.run(),
            Command::Hosted(command) => command.run(),
            Command::Wrap(command) => command.run(),
            Command::Capsule(command) => command.run(),
            Command::Thread(command) => command.run(),
            Command::Task(command) => command.run(),
            Command::Records(command) => command.run(),
            Command::Demo(command) => command.run(),
            Command::Completions(command) => Ok(command.run(Self::command())),
            Command::Watch(command) => return command.run(),
            Command::Mail(command) => return command.run(),
        }
        .map(Done::from)
    }
}
