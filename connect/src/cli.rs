//! The table of commands.

use agenttool_sdk::Result;
use clap::{Parser, Subcommand};

use crate::commands::{context, demo, notes};

/// Hands a coding agent its context: local notes first, then verified hosted memories.
#[derive(Debug, Parser)]
#[command(name = "connect", version, args_conflicts_with_subcommands = true)]
#[command(after_help = "Try it with no account: connect demo")]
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
    /// Run the whole job against a stand-in service on this machine
    Demo(demo::Demo),
}

impl Cli {
    pub(crate) fn run(self) -> Result<String> {
        let Some(command) = self.command else { return self.context.run() };
        match command {
            Command::Init(command) => command.run(),
            Command::Status(command) => command.run(),
            Command::Render(command) => command.run(),
            Command::Demo(command) => command.run(),
        }
    }
}
