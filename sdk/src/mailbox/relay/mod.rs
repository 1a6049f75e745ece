//! A bot-relay-mcp daemon as a source of mail.

mod push;
mod wire;

use std::{fmt, path::PathBuf, sync::Arc, time::Duration};

use serde::Deserialize;
use serde_json::json;
use url::Url;

use super::{AgentName, Letter, Message, Reading, StateFolder, Status, hints::Hints, markers};
use crate::{
    Code, Credential, CredentialSource, Error, Origin, Result,
    mail::is_plain_word,
    transport::{Channel, Https, HttpsOptions, Transport},
};

/// The most messages or ids that the relay takes in one call.
const PAGE: u32 = 100;

/// The way to a bot-relay-mcp daemon. Its secrets go to that origin alone.
///
/// ```
/// use agenttool_sdk::{CredentialSource, mailbox::{Mailbox, Relay}};
///
/// let relay = Relay::at("http://127.0.0.1:3777/mcp")?.token(CredentialSource::env("RELAY_AGENT_TOKEN")?);
/// let mailbox = Mailbox::on_relay(relay, "worker".parse()?);
/// assert!(Relay::at("http://relay.example/mcp").is_err());
/// # Ok::<(), agenttool_sdk::Error>(())
/// ```
#[derive(Clone)]
pub struct Relay {
    channel: Channel,
    path: String,
    token: Option<CredentialSource>,
    secret: Option<CredentialSource>,
    marker_folder: Option<PathBuf>,
    timeout: Duration,
}

impl Relay {
    /// The relay whose `/mcp` endpoint is at `url`. Plain HTTP is for loopback only.
    ///
    /// # Errors
    /// [`Code::InvalidOrigin`], whose text does not repeat the address.
    pub fn at(url: &str) -> Result<Self> {
        let is_plain = |url: &Url| {
            url.has_host()
                && !url.authority().contains('@')
                && url.query().or(url.fragment()).is_none()
        };
        let url = Url::parse(url).ok().filter(is_plain).ok_or_else(|| {
            Error::new(
                Code::InvalidOrigin,
                "the relay's address is not a URL, or holds a user name or a query",
                "write it like http://127.0.0.1:3777/mcp",
            )
        })?;
        let origin = Origin::allowing_loopback_http(&url.origin().ascii_serialization())?;
        let path = Some(url.path().trim_end_matches('/')).filter(|path| !path.is_empty());
        let transport = Arc::new(Https::new(&origin, HttpsOptions::default()));
        Ok(Self {
            channel: Channel { origin, transport },
            path: path.unwrap_or("/mcp").to_owned(),
            token: None,
            secret: None,
            marker_folder: None,
            timeout: Duration::from_secs(10),
        })
    }

    /// Its origin.
    pub fn origin(&self) -> &Origin {
        &self.channel.origin
    }

    /// Sets the agent's token, or where to find it.
    #[must_use]
    pub fn token(self, source: impl Into<CredentialSource>) -> Self {
        Self { token: Some(source.into()), ..self }
    }

    /// Sets the secret of the whole daemon, for one that has it.
    #[must_use]
    pub fn secret(self, source: impl Into<CredentialSource>) -> Self {
        Self { secret: Some(source.into()), ..self }
    }

    /// Names the folder of the daemon's marker files, for a daemon on this machine.
    #[must_use]
    pub fn markers(self, folder: impl Into<PathBuf>) -> Self {
        Self { marker_folder: Some(folder.into()), ..self }
    }

    /// Sets the time limit on each call. It is 10 s otherwise.
    #[must_use]
    pub fn timeout(self, timeout: Duration) -> Self {
        Self { timeout, ..self }
    }

    /// Also trusts the certificate authorities in this PEM file.
    #[must_use]
    pub fn ca_file(self, path: impl Into<PathBuf>) -> Self {
        let options = HttpsOptions { ca_files: vec![path.into()], ..HttpsOptions::default() };
        let https = Https::new(self.origin(), options);
        self.transport(https)
    }

    /// Sends through the application's own [`Transport`].
    #[must_use]
    pub fn transport(mut self, transport: impl Transport) -> Self {
        self.channel.transport = Arc::new(transport);
        self
    }

    /// Registers a new agent and gives its token, which the relay shows only this once.
    ///
    /// # Errors
    /// [`Code::NameInUse`], or the transport's.
    pub async fn register(&self, agent: &AgentName, role: &str) -> Result<Credential> {
        #[derive(Deserialize)]
        struct Registered {
            agent_token: Credential,
        }
        let arguments = json!({ "name": agent, "role": role, "capabilities": [] });
        let anonymous = Self { token: None, ..self.clone() };
        match anonymous.call("register_agent", arguments).await {
            Ok(Registered { agent_token }) => Ok(agent_token),
            // A name that is registered and idle asks for its old token.
            Err(refusal) if refusal.code() == Code::AuthFailed && refusal.status() != Some(401) => {
                Err(wire::name_in_use())
            }
            Err(failure) => Err(failure),
        }
    }

    pub(super) fn place(&self) -> String {
        format!("{}{}", self.origin(), self.path)
    }

    pub(super) async fn peek(&self, agent: &AgentName) -> Result<Reading> {
        let reading: Reading =
            self.call("peek_inbox_version", json!({ "agent_name": agent })).await?;
        // These two reach wake lines.
        let is_plain = is_plain_word(&reading.mailbox_id) && is_plain_word(&reading.epoch);
        is_plain.then_some(reading).ok_or_else(|| self.misshapen())
    }

    pub(super) async fn send(&self, agent: &AgentName, letter: Letter) -> Result<String> {
        #[derive(Deserialize)]
        struct Sent {
            message_id: String,
        }
        let Letter { to, text, priority } = letter;
        let arguments = json!({ "from": agent, "to": to, "content": text, "priority": priority });
        let Sent { message_id } = self.call("send_message", arguments).await?;
        is_plain_word(&message_id).then_some(message_id).ok_or_else(|| self.misshapen())
    }

    pub(super) async fn read(
        &self,
        agent: &AgentName,
        status: Status,
        limit: u32,
    ) -> Result<Vec<Message>> {
        #[derive(Deserialize)]
        struct Page {
            messages: Vec<Message>,
        }
        // Without `peek` a crash loses the page; without `since` old mail stays unread and unseen.
        let arguments = json!({ "agent_name": agent, "status": status, "peek": true, "since": "all", "limit": limit.min(PAGE) });
        let Page { mut messages } = self.call("get_messages", arguments).await?;
        // It sends the newest first.
        messages.chunk_by_mut(|a, b| a.priority == b.priority).for_each(<[_]>::reverse);
        let is_plain = messages.iter().all(|message| is_plain_word(&message.id));
        is_plain.then_some(messages).ok_or_else(|| self.misshapen())
    }

    pub(super) async fn resolve(&self, agent: &AgentName, ids: Vec<String>) -> Result<Vec<String>> {
        #[derive(Deserialize)]
        struct Resolved {
            resolved_ids: Vec<String>,
        }
        let mut resolved = Vec::new();
        for page in ids.chunks(PAGE as usize) {
            let arguments = json!({ "agent_name": agent, "message_ids": page });
            let Resolved { resolved_ids } = self.call("resolve_messages", arguments).await?;
            resolved.extend(page.iter().filter(|id| resolved_ids.contains(id)).cloned());
        }
        Ok(resolved)
    }

    pub(super) fn listen(&self, agent: &AgentName, folder: &StateFolder, hints: &mut Hints) {
        hints.add(|bell| push::follow(self.clone(), agent.clone(), folder.clone(), bell));
        if let Some(folder) = &self.marker_folder {
            hints.add(|bell| markers::follow(agent.marker_in(folder), markers::Owner::Relay, bell));
        }
    }
}

impl fmt::Debug for Relay {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("Relay").field(&self.place()).finish()
    }
}
