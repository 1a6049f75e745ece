//! `mail register`.

use agenttool_sdk::{Code, Result};
use clap::Args;
use serde_json::json;

use crate::{
    mail::{MailboxArgs, Source},
    output::Report,
    runtime, usage,
};

#[derive(Debug, Args)]
pub(crate) struct Register {
    /// What the agent does, for the relay's list of agents
    #[arg(long, default_value = "agent")]
    role: String,
    #[command(flatten)]
    report: Report,
    #[command(flatten)]
    mailbox: MailboxArgs,
}

impl Register {
    pub(super) fn run(self) -> Result<String> {
        let (agent, flags) = (&self.mailbox.agent, &self.mailbox.store);
        let source = match self.mailbox.source() {
            Ok(Source::Relay(source)) if !source.names_a_token() => source,
            Ok(Source::Relay(_)) => {
                return Err(usage::conflict(
                    "an agent that has a token is registered already",
                    "leave the credential out to register a new one",
                ));
            }
            Err(fault) if fault.code() != Code::MissingJournal => return Err(fault),
            _ => {
                return Err(usage::conflict(
                    "this needs --relay",
                    "a journal needs no registration: just send",
                ));
            }
        };
        let registration = source.registration(agent)?;
        // Registering again would take over the agent's session.
        let has_token = registration.token(flags)?.is_some()
            && match runtime::block_on(self.mailbox.open()?.peek()) {
                Err(fault)
                    if matches!(fault.code(), Code::AuthFailed | Code::CredentialUnavailable) =>
                {
                    false
                }
                peeked => peeked.map(|_| true)?,
            };
        let text = match has_token {
            true => format!("{agent} is registered already, and its stored token works.\n"),
            false => {
                let store = registration.make(&source.relay()?, &self.role, flags)?;
                format!(
                    "Registered {agent}. Its token is in {store}; commands with this --relay and --agent use it.\n"
                )
            }
        };
        Ok(self
            .report
            .text(&json!({ "success": true, "agent": agent, "is_new": !has_token }), || text))
    }
}
