//! `hosted ...`: the records that the service keeps.

mod handoff;
pub(crate) mod memory;
mod request;
mod thought;
mod trace;
mod vault;

use agenttool_sdk::{Code, Error, Result, frame, secret_shapes};
use clap::{Args, Subcommand};
use serde::{Serialize, de::DeserializeOwned};
use serde_json::{Value, json};

use crate::{
    input,
    output::{self, Report},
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

/// The server can read these records, and a context hands them to a model.
pub(crate) fn refuse_secret(record: &impl Serialize, is_allowed: bool) -> Result<()> {
    fn search(member: &str, value: &Value) -> Option<String> {
        match value {
            Value::String(text) => secret_shapes::find(text).map(|found| {
                format!("line {} of `{member}` holds what looks like {}", found.line, found.kind)
            }),
            Value::Array(items) => items.iter().find_map(|item| search(member, item)),
            Value::Object(members) => members.iter().find_map(|(name, value)| search(name, value)),
            _ => None,
        }
    }
    match search("text", &json!(record)).filter(|_| !is_allowed) {
        Some(found) => Err(Error::new(
            Code::SecretRefused,
            format_args!("{found}, so nothing was sent"),
            "keep it with `connect hosted vault put`, or pass --allow-secret where the command has it",
        )),
        None => Ok(()),
    }
}

/// Records as Markdown: a heading of ours and a framed text for each.
fn framed<T: AsRef<str>>(records: impl IntoIterator<Item = (String, T)>) -> String {
    let mut markdown = String::new();
    for (heading, text) in records {
        markdown += &format!("{}## {heading}\n", if markdown.is_empty() { "" } else { "\n" });
        frame::block(&mut markdown, text.as_ref());
    }
    if markdown.is_empty() { "There are none.\n".to_owned() } else { markdown }
}
