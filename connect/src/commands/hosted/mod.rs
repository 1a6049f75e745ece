//! `hosted ...`: the records that the service keeps.

mod handoff;
pub(crate) mod memory;
mod request;
mod thought;
mod trace;
mod vault;

use agenttool_sdk::Result;
use clap::{Args, Subcommand};
use serde::{Serialize, de::DeserializeOwned};
use serde_json::Value;

use crate::{
    input,
    output::{self, Report},
    remote::texts::{framed, refuse_secret},
    remote::{Api, HostedArgs},
    runtime,
};

const MAX_INPUT_BYTES: usize = 1 << 20;

#[derive(Debug, Subcommand)]
#[command(defer = true)]
pub(crate) enum HostedCommand {
    /// Store, find and delete memories
    #[command(subcommand)]
    Memory(memory::MemoryCommand),
    /// Write and read hosted handoffs
    #[command(subcommand)]
    Handoff(handoff::HandoffCommand),
    /// Record and find decisions
    #[command(subcommand)]
    Trace(trace::TraceCommand),
    /// Keep secrets, encrypted on this machine
    #[command(subcommand)]
    Vault(vault::VaultCommand),
    /// Keep encrypted, signed thoughts
    #[command(subcommand)]
    Thought(thought::ThoughtCommand),
    /// Send any other request, plain or signed
    Request(request::Request),
}

impl HostedCommand {
    pub(crate) fn run(self) -> Result<String> {
        runtime::block_on(async {
            match self {
                Self::Memory(command) => command.run().await,
                Self::Handoff(command) => command.run().await,
                Self::Trace(command) => command.run().await,
                Self::Vault(command) => command.run().await,
                Self::Thought(command) => command.run().await,
                Self::Request(command) => command.run().await,
            }
        })
    }
}

#[derive(Debug, Args)]
pub(crate) struct Common {
    #[command(flatten)]
    report: Report,
    #[command(flatten)]
    hosted: HostedArgs,
}

impl Common {
    pub(crate) fn api(&self) -> Result<Api> {
        self.hosted.bound_api()
    }

    pub(crate) fn show(&self, value: &impl Serialize, text: impl FnOnce() -> String) -> String {
        self.report.text(value, || output::harmless(&text()))
    }
}

fn text_from_stdin() -> Result<String> {
    Ok(input::decoded(&input::bytes(None, MAX_INPUT_BYTES)?)?.into_owned())
}

/// Reads JSON as a `T`. A member that `T` does not have would be dropped unseen, so it is refused.
fn typed<T: DeserializeOwned>(json: Value) -> Result<T> {
    let mut unknown = None;
    let mut note_unknown =
        |path: serde_ignored::Path<'_>| _ = unknown.get_or_insert(path.to_string());
    let typed =
        serde_path_to_error::deserialize(serde_ignored::Deserializer::new(json, &mut note_unknown))
            .map_err(input::not_json)?;
    unknown
        .map_or(Ok(typed), |path| Err(input::not_json(format_args!("there is no member `{path}`"))))
}
