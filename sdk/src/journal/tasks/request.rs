//! What can be asked of the board, and the limits on it.

use std::time::Duration;

use serde::Deserialize;

use super::{TaskId, TaskPath};
use crate::{Code, Error, Result, mail::AgentName, text};

const MAX_TITLE_CHARACTERS: usize = 200;
const MAX_LIST: usize = 64;
const LONGEST_LEASE: Duration = Duration::from_secs(24 * 3600);

/// A task to add.
#[derive(Clone, Debug)]
pub struct NewTask {
    /// One line of at most 200 characters.
    pub title: String,
    /// At most 64 files or folders that it will change.
    pub paths: Vec<TaskPath>,
    /// At most 64 tasks that must be accepted first.
    pub after: Vec<TaskId>,
}

/// What an agent does to a task.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize, strum::VariantNames)]
#[serde(rename_all = "snake_case")]
#[strum(serialize_all = "snake_case")]
pub enum Action {
    /// Takes a lease on an open task and its paths.
    Claim,
    /// Like a claim, and also of a task whose lease has run out. Its holder is told.
    TakeOver,
    /// Starts the holder's lease afresh.
    Renew,
    /// Gives the task back.
    Release,
    /// Adds [`Change::text`] to the log, and mails it to [`Change::to`], if that is set.
    Report,
    /// Hands the work in for review, and tells [`Change::to`], if that is set.
    Done,
    /// Passes another's work, and tells them.
    Accept,
    /// Opens the task again, and tells whoever did it.
    Reject,
    /// Offers [`Change::to`] an open task, or one's own claim.
    Offer,
    /// Takes up an offer, as a claim, and tells whoever made it.
    AcceptOffer,
    /// Turns an offer down, and tells whoever made it.
    DeclineOffer,
    /// Makes an open task wait for [`Change::after`] as well.
    Depend,
    /// Withdraws a task.
    Cancel,
}

/// An [`Action`] and its particulars.
#[derive(Clone, Debug)]
pub struct Change {
    /// What to do.
    pub action: Action,
    /// Words for the log and for any mail, of at most [`Change::MAX_TEXT_BYTES`].
    pub text: Option<String>,
    /// Who a report, finished work or an offer is for.
    pub to: Option<AgentName>,
    /// How long a claim lasts: at most a day. Without one it is [`Change::USUAL_LEASE`], and a
    /// renewal never shortens it.
    pub lease: Option<Duration>,
    /// The tasks to wait for.
    pub after: Vec<TaskId>,
}

impl NewTask {
    /// A task with no paths and no dependencies.
    pub fn new(title: impl Into<String>) -> Self {
        Self { title: title.into(), paths: Vec::new(), after: Vec::new() }
    }

    /// In one spelling, so that a repeat is known for one.
    pub(super) fn checked(mut self) -> Result<Self> {
        self.title = self.title.trim().to_owned();
        self.paths.sort();
        self.paths.dedup();
        self.after.sort();
        self.after.dedup();
        if text::is_blank(&self.title) || self.title.contains(breaks_a_line) {
            return Err(invalid(
                "the title is empty, or is not one line of text",
                "put details in a report",
            ));
        }
        if self.title.chars().count() > MAX_TITLE_CHARACTERS {
            let message = format!("the title is over {MAX_TITLE_CHARACTERS} characters");
            return Err(invalid(&message, "put details in a report"));
        }
        within_list_limit(self.paths.len().max(self.after.len())).map(|()| self)
    }
}

impl From<Action> for Change {
    fn from(action: Action) -> Self {
        Self { action, text: None, to: None, lease: None, after: Vec::new() }
    }
}

impl Change {
    /// The lease unless another is asked for.
    pub const USUAL_LEASE: Duration = Duration::from_secs(30 * 60);
    /// The most UTF-8 bytes of text.
    pub const MAX_TEXT_BYTES: usize = 16 << 10;

    pub(super) fn checked(mut self) -> Result<Self> {
        self.text.take_if(|text| text::is_blank(text));
        let takes_recipient = matches!(self.action, Action::Report | Action::Done | Action::Offer);
        let (fault, hint) = match self.action {
            Action::Report if self.text.is_none() => ("a report needs text", "say what you found"),
            Action::Offer if self.to.is_none() => ("an offer needs a recipient", "name one"),
            _ if self.to.is_some() && !takes_recipient => {
                ("only report, done and offer take a recipient", "leave it out")
            }
            action if (action == Action::Depend) == self.after.is_empty() => {
                ("depend, and nothing else, needs the tasks to wait for", "check the action")
            }
            _ if self.text.as_ref().is_some_and(|text| text.len() > Self::MAX_TEXT_BYTES) => {
                ("the text is over 16384 bytes", "put it in a file, and give the path")
            }
            _ if self
                .lease
                .is_some_and(|lease| lease.as_millis() == 0 || lease > LONGEST_LEASE) =>
            {
                ("a lease is from 1 ms to 24 hours", "take a shorter one, and renew it")
            }
            _ => return within_list_limit(self.after.len()).map(|()| self),
        };
        Err(invalid(fault, hint))
    }
}

/// Also what would turn the rest of a line on the board around.
fn breaks_a_line(c: char) -> bool {
    c.is_control() || matches!(c, '\u{2028}'..='\u{202e}' | '\u{2066}'..='\u{2069}')
}

pub(super) fn within_list_limit(count: usize) -> Result<()> {
    if count > MAX_LIST {
        let message = format!("a task has at most {MAX_LIST} paths and {MAX_LIST} dependencies");
        return Err(invalid(&message, "name their folder, or split the task"));
    }
    Ok(())
}

pub(super) fn invalid(message: &str, hint: &str) -> Error {
    Error::new(Code::InvalidTask, message, hint)
}
