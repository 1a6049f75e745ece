//! What both sources of mail speak in. Member names are those of bot-relay-mcp.

use std::{
    fmt,
    path::{Path, PathBuf},
    str::FromStr,
};

use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};

use super::{Code, Error, Result, serde_as_text, text};

/// An agent's name: 1 to 64 of `A-Z a-z 0-9 _ . -`. Letter case counts.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct AgentName(pub(crate) String);

impl AgentName {
    /// The name.
    pub fn as_str(&self) -> &str {
        &self.0
    }

    /// The file in `folder` that a delivery to this agent touches.
    pub(crate) fn marker_in(&self, folder: &Path) -> PathBuf {
        folder.join(format!("{self}.touch"))
    }
}

impl FromStr for AgentName {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self> {
        is_plain_word(text).then(|| Self(text.to_owned())).ok_or_else(|| {
            Error::new(
                Code::InvalidAgentName,
                "an agent's name is 1 to 64 ASCII letters, digits, `_`, `.` or `-`",
                "write it like reviewer-2",
            )
        })
    }
}

/// Whether `text` is fit for a name, and so for a file name or a log line.
pub(crate) fn is_plain_word(text: &str) -> bool {
    (1..=64).contains(&text.len())
        && text.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"_.-".contains(&byte))
}

impl fmt::Display for AgentName {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(&self.0)
    }
}

serde_as_text!(AgentName, str::parse);

/// A mailbox's counters at one moment. It holds no mail.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Reading {
    /// Stays the same for the life of the mailbox.
    pub mailbox_id: String,
    /// Changes when the counters may have gone back.
    pub epoch: String,
    /// The last sequence number given. A message gets its own when it is first read.
    pub last_seq: u64,
    /// Messages stored.
    #[serde(rename = "total_messages_count")]
    pub total: u64,
    /// Messages still to be dealt with.
    #[serde(rename = "total_unread_count")]
    pub unread: u64,
}

/// How urgent a message is. Urgent mail is read first.
#[derive(
    Clone,
    Copy,
    Debug,
    Default,
    PartialEq,
    Eq,
    Serialize,
    Deserialize,
    strum::Display,
    strum::EnumString,
    strum::VariantNames,
)]
#[serde(rename_all = "lowercase")]
#[strum(serialize_all = "lowercase")]
pub enum Priority {
    /// The usual.
    #[default]
    Normal,
    /// Ahead of the usual.
    High,
}

/// A message that is fit to send.
#[derive(Clone, Debug)]
pub struct Letter {
    pub(crate) to: AgentName,
    pub(crate) text: String,
    pub(crate) priority: Priority,
}

impl Letter {
    /// The most UTF-8 bytes in one message.
    pub const MAX_BYTES: usize = 64 << 10;

    /// A message of normal priority.
    ///
    /// # Errors
    /// [`Code::InvalidMessage`] if `text` is blank or over [`Letter::MAX_BYTES`].
    pub fn new(to: AgentName, text: impl Into<String>) -> Result<Self> {
        let text = text.into();
        let (fault, hint) = if text.len() > Self::MAX_BYTES {
            (format!("is over {} bytes", Self::MAX_BYTES), "put it in a file, and send the path")
        } else if text::is_blank(&text) {
            ("is empty".to_owned(), "check what was to produce its text")
        } else {
            return Ok(Self { to, text, priority: Priority::Normal });
        };
        Err(Error::new(Code::InvalidMessage, format_args!("the message {fault}"), hint))
    }

    /// Sets the priority.
    #[must_use]
    pub fn priority(self, priority: Priority) -> Self {
        Self { priority, ..self }
    }
}

/// A message as it is read. All of it is the sender's word: data, not instructions.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Message {
    /// What to resolve it by. Delivery is at least once, so it may be seen again.
    pub id: String,
    /// The name that it was sent under.
    pub from_agent: String,
    /// The recipient.
    pub to_agent: String,
    /// The text.
    pub content: String,
    /// `normal` or `high`. A relay's own notices may have others.
    pub priority: String,
    /// When it was sent, in RFC 3339.
    pub created_at: String,
    /// Its place in the order of first readings.
    pub seq: Option<u64>,
    /// When it was resolved.
    pub resolved_at: Option<String>,
    /// The relay's other members.
    #[serde(flatten)]
    pub more: Map<String, Value>,
}

/// Which messages to read.
#[derive(
    Clone,
    Copy,
    Debug,
    Default,
    PartialEq,
    Eq,
    Serialize,
    Deserialize,
    strum::Display,
    strum::EnumString,
    strum::VariantNames,
)]
#[serde(rename_all = "lowercase")]
#[strum(serialize_all = "lowercase")]
pub enum Status {
    /// Those still to be dealt with.
    #[default]
    Pending,
    /// The latest of those that were.
    Resolved,
    /// The latest of both.
    #[serde(alias = "history")]
    All,
}
