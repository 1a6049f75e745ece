//! Mail between agents, and a watcher that tells an idle one of it at no cost in tokens.
//!
//! A [`Mailbox`] is one agent's, in a journal on this machine or on a bot-relay-mcp daemon. Reading
//! consumes nothing: mail stays pending until it is resolved, so delivery is at least once.
//!
//! ```
//! # #[cfg(feature = "journal")]
//! # #[tokio::main(flavor = "current_thread")]
//! # async fn main() -> Result<(), agenttool_sdk::BoxError> {
//! use agenttool_sdk::mailbox::{Event, Letter, Mailbox, StateFolder, Status, WatchOptions, Watcher};
//!
//! # let folder = tempfile::tempdir()?;
//! let journal = folder.path().join("journal.sqlite");
//! let worker = Mailbox::in_journal(&journal, "worker".parse()?);
//! let state = StateFolder::new(folder.path().join("state"));
//! let mut watcher = Watcher::start(worker.clone(), &state, WatchOptions::default())?;
//!
//! let lead = Mailbox::in_journal(&journal, "lead".parse()?);
//! lead.send(Letter::new("worker".parse()?, "Please review the parser.")?).await?;
//!
//! if let Event::Wake(wake) = watcher.next().await? {
//!     assert_eq!(wake.reading.unread, 1);
//!     watcher.announced()?; // Only once the agent has been told.
//! }
//! let messages = worker.read(Status::Pending, 20).await?;
//! worker.resolve(vec![messages[0].id.clone()]).await?;
//! # Ok(())
//! # }
//! # #[cfg(not(feature = "journal"))]
//! # fn main() {}
//! ```

mod hints;
#[cfg(feature = "journal")]
mod local;
mod markers;
#[cfg(feature = "relay")]
mod relay;
mod rule;
mod state;
mod watcher;

#[cfg(feature = "relay")]
pub use self::relay::Relay;
pub use self::{
    rule::{Cause, Rule},
    state::{Pause, Saved, StateFolder},
    watcher::{Event, Wake, WatchOptions, Watcher},
};
pub use crate::mail::{AgentName, Letter, Message, Priority, Reading, Status};
use crate::{Code, Digest, Error, Result};

/// One agent's mail. It opens nothing until it is used, and clones share one connection.
#[derive(Clone, Debug)]
pub struct Mailbox {
    agent: AgentName,
    source: Source,
}

#[derive(Clone, Debug)]
enum Source {
    #[cfg(feature = "journal")]
    Journal(local::Local),
    #[cfg(feature = "relay")]
    Relay(Box<Relay>),
}

/// Both sources have the same methods.
macro_rules! from_either {
    ($source:expr, $name:ident => $call:expr) => {
        match $source {
            #[cfg(feature = "journal")]
            Source::Journal($name) => $call,
            #[cfg(feature = "relay")]
            Source::Relay($name) => $call,
        }
    };
}
use from_either;

impl Mailbox {
    /// The most messages that one read may ask for. A relay gives at most 100.
    pub const MAX_PAGE: u32 = 1000;

    /// `agent`'s mailbox in the journal at `path`, which is made on first use.
    #[cfg(feature = "journal")]
    pub fn in_journal(path: impl Into<std::path::PathBuf>, agent: AgentName) -> Self {
        Self { agent, source: Source::Journal(local::Local::new(path.into())) }
    }

    /// `agent`'s mailbox on a relay that has been given that agent's [token](Relay::token).
    #[cfg(feature = "relay")]
    pub fn on_relay(relay: Relay, agent: AgentName) -> Self {
        Self { agent, source: Source::Relay(relay.into()) }
    }

    /// Whose it is.
    pub fn agent(&self) -> &AgentName {
        &self.agent
    }

    /// A file name that is this mailbox's alone: the agent's name and a digest of where it is.
    pub fn key(&self) -> String {
        let place = from_either!(&self.source, source => source.place());
        // The name is in the digest too, for file systems that ignore letter case.
        format!("{}-{:.16}", self.agent, Digest::of(format!("{} {place}", self.agent)))
    }

    /// The counters. It fetches no mail and changes nothing.
    ///
    /// # Errors
    /// [`Code::AuthFailed`] for a rejected token, or the transport's or the journal's.
    pub async fn peek(&self) -> Result<Reading> {
        from_either!(&self.source, source => source.peek(&self.agent).await)
    }

    /// Sends `letter` from this agent, once, and gives its id.
    ///
    /// # Errors
    /// As [`Mailbox::peek`].
    pub async fn send(&self, letter: Letter) -> Result<String> {
        from_either!(&self.source, source => source.send(&self.agent, letter).await)
    }

    /// At most `limit` messages, urgent first and then oldest first. It consumes none.
    ///
    /// # Errors
    /// [`Code::InvalidOptionValue`] unless `limit` is 1 to [`Mailbox::MAX_PAGE`]; else as [`Mailbox::peek`].
    pub async fn read(&self, status: Status, limit: u32) -> Result<Vec<Message>> {
        if !(1..=Self::MAX_PAGE).contains(&limit) {
            let message = format_args!("one read gives 1 to {} messages", Self::MAX_PAGE);
            let hint = "read a page, resolve it, and read again";
            return Err(Error::new(Code::InvalidOptionValue, message, hint));
        }
        from_either!(&self.source, source => source.read(&self.agent, status, limit).await)
    }

    /// Marks messages as dealt with, and gives the ids that this changed. It can be repeated.
    ///
    /// # Errors
    /// As [`Mailbox::peek`].
    pub async fn resolve(&self, ids: Vec<String>) -> Result<Vec<String>> {
        from_either!(&self.source, source => source.resolve(&self.agent, ids).await)
    }
}
