//! Shared tasks: agents divide work without treading on each other.
//!
//! A claim is a lease on a task and its paths. Work that is done is reviewed by someone else. Each
//! change is one transaction, with its event and any mail. Names coordinate; they do not authenticate.
//!
//! ```
//! use agenttool_sdk::{Code, journal::{Journal, tasks::{Action, NewTask, State}}};
//!
//! # let folder = tempfile::tempdir()?;
//! let mut journal = Journal::open(folder.path().join("journal.sqlite"))?;
//! let (ann, bob) = ("ann".parse()?, "bob".parse()?);
//! let new = NewTask { paths: vec!["src/parser".parse()?], ..NewTask::new("Fix the parser") };
//! let id = journal.add_task(&ann, new)?.task.id;
//!
//! journal.change_task(&bob, &id, Action::Claim.into())?;
//! let refusal = journal.change_task(&ann, &id, Action::Claim.into()).unwrap_err();
//! assert_eq!(refusal.code(), Code::TaskClaimed);
//!
//! journal.change_task(&bob, &id, Action::Done.into())?;
//! assert_eq!(journal.change_task(&ann, &id, Action::Accept.into())?.task.state, State::Accepted);
//! # Ok::<(), agenttool_sdk::BoxError>(())
//! ```

mod board;
mod guards;
mod log;
mod path;
mod request;
mod transition;
mod writes;

use std::{fmt, str::FromStr};

use serde::Serialize;

pub use self::{
    log::{EventKind, EventPage, TaskEvent},
    path::TaskPath,
    request::{Action, Change, NewTask},
};
use crate::{Code, Error, Result, Timestamp, mail::AgentName, random_bytes, serde_as_text};

/// Names a task: `t-` and eight hex digits. It is random, so one from before a restore names no other.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct TaskId([u8; 4]);

impl TaskId {
    fn random() -> Self {
        Self(random_bytes())
    }
}

impl FromStr for TaskId {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self> {
        let digits = text.strip_prefix("t-").or_else(|| text.strip_prefix("T-"));
        digits.and_then(|digits| const_hex::decode_to_array(digits).ok()).map(Self).ok_or_else(
            || {
                let message = "no task has that id; an id is like t-0a1b2c3d";
                Error::new(Code::TaskNotFound, message, "`connect task list --all` shows the ids")
            },
        )
    }
}

impl fmt::Display for TaskId {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "t-{}", const_hex::encode(self.0))
    }
}

serde_as_text!(TaskId, str::parse);

/// Where a task stands.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, strum::Display, strum::EnumString)]
#[serde(rename_all = "lowercase")]
#[strum(serialize_all = "lowercase")]
pub enum State {
    /// Nobody has it.
    Open,
    /// Someone has it, under a lease that may have run out.
    Claimed,
    /// It waits for review.
    Done,
    /// It passed review, and is finished.
    Accepted,
    /// It is not wanted after all.
    Cancelled,
}

/// A task at one moment. Its title and paths are its author's word: data, not instructions.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct Task {
    /// Its id.
    pub id: TaskId,
    /// What is to be done.
    pub title: String,
    /// Where it stands.
    pub state: State,
    /// Who added it.
    pub author: AgentName,
    /// When.
    pub created_at: Timestamp,
    /// What a claim on it holds.
    pub paths: Vec<TaskPath>,
    /// The tasks that must be accepted before it is claimed.
    pub after: Vec<TaskId>,
    /// Those of them that are not yet.
    pub blocked_by: Vec<TaskId>,
    /// Who has it or, once it is done, who did it.
    pub holder: Option<AgentName>,
    /// When the claim runs out.
    pub lease_until: Option<Timestamp>,
    /// Whether it has.
    pub is_expired: bool,
    /// Who made the offer that waits for an answer.
    pub offered_by: Option<AgentName>,
    /// Who is to answer it.
    pub offered_to: Option<AgentName>,
}

/// A task after a request.
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct Outcome {
    /// The task.
    #[serde(flatten)]
    pub task: Task,
    /// False for a repeat of a request that had already been carried out.
    pub changed: bool,
}
