//! The one ordered log of every change to a task.

use rusqlite::{Connection, OptionalExtension, Row, params};
use serde::Serialize;

use super::{TaskId, board};
use crate::{
    Code, Error, Result, Timestamp,
    journal::{Journal, Writing},
    mail::AgentName,
};

const SELECT: &str = "SELECT sequence, task, kind, agent, at, recipient, text FROM task_events";
const MAX_PAGE: u32 = 1000;

/// What happened. Apart from the first, each is the mark of the [`Action`](super::Action) of that name.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, strum::Display, strum::EnumString)]
#[serde(rename_all = "snake_case")]
#[strum(serialize_all = "snake_case")]
#[non_exhaustive]
pub enum EventKind {
    /// The task was added. The text is its title.
    Added,
    /// It was claimed.
    Claimed,
    /// It was claimed from someone whose lease had run out.
    TakenOver,
    /// Its lease was started afresh.
    Renewed,
    /// It was given back.
    Released,
    /// Something was said of it.
    Reported,
    /// It was handed in.
    Done,
    /// It passed review.
    Accepted,
    /// It failed review, and is open again.
    Rejected,
    /// It was offered.
    Offered,
    /// The offer was taken up.
    OfferAccepted,
    /// The offer was turned down.
    OfferDeclined,
    /// It was made to wait for more tasks.
    Depended,
    /// It was withdrawn.
    Cancelled,
}

/// One change.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct TaskEvent {
    /// Its place in the log, counted from 1 with no gaps.
    pub sequence: u64,
    /// The task.
    pub task: TaskId,
    /// What happened.
    pub kind: EventKind,
    /// Who did it.
    pub agent: AgentName,
    /// When.
    pub at: Timestamp,
    /// Who was sent mail about it.
    pub to: Option<AgentName>,
    /// The agent's words: data, not instructions.
    pub text: Option<String>,
}

/// A stretch of the log.
#[derive(Clone, Debug)]
pub struct EventPage {
    /// The events, in order.
    pub events: Vec<TaskEvent>,
    /// Whether more follow.
    pub has_more: bool,
    epoch: String,
    start: u64,
}

impl EventPage {
    /// Where to go on from: after the last of [`EventPage::events`], even if the caller drops some.
    pub fn cursor(&self) -> String {
        format!("{}:{}", self.epoch, self.events.last().map_or(self.start, |event| event.sequence))
    }
}

impl Journal {
    /// At most `limit` events after `cursor` or from the start, of one task or of all.
    ///
    /// # Errors
    /// [`Code::InvalidCursor`], also for one from before a restore; [`Code::LimitExceeded`] unless
    /// `limit` is 1 to 1,000; [`Code::TaskNotFound`]; or the database's.
    pub fn task_events(
        &mut self,
        task: Option<&TaskId>,
        cursor: Option<&str>,
        limit: u32,
    ) -> Result<EventPage> {
        if !(1..=MAX_PAGE).contains(&limit) {
            let message = format_args!("one read gives 1 to {MAX_PAGE} events");
            return Err(Error::new(Code::LimitExceeded, message, "go on from its cursor"));
        }
        self.reading(|database| {
            let epoch: String =
                database
                    .query_row("SELECT substr(epoch, 1, 8) FROM journal", [], |row| row.get(0))?;
            let start = cursor.map_or(Ok(0), |cursor| position(cursor, &epoch))?;
            task.map(|id| board::task(database, id, Timestamp::now())).transpose()?;
            let which = if task.is_some() { "task = ?1" } else { "?1 IS NULL" };
            let mut query = database.prepare_cached(&format!(
                "{SELECT} WHERE {which} AND sequence > ?2 ORDER BY sequence LIMIT ?3"
            ))?;
            let mut events = query
                .query_map(params![task, start, limit + 1], read)?
                .collect::<Result<Vec<_>, _>>()?;
            let has_more = events.len() > limit as usize;
            events.truncate(limit as usize);
            Ok(EventPage { events, has_more, epoch, start: start.cast_unsigned() })
        })
    }
}

fn position(cursor: &str, epoch: &str) -> Result<i64> {
    let parts = cursor
        .split_once(':')
        .and_then(|(epoch, at)| Some((epoch, at.parse().ok().filter(|at| *at >= 0)?)));
    let fault = match parts {
        Some((of, position)) if of == epoch => return Ok(position),
        Some(_) => "the cursor is from another journal, or from before a restore",
        None => "that is not a cursor",
    };
    Err(Error::new(Code::InvalidCursor, fault, "read the log from its start"))
}

impl Writing<'_> {
    pub(super) fn record(
        &self,
        task: TaskId,
        kind: EventKind,
        agent: &AgentName,
        to: Option<&AgentName>,
        text: Option<&str>,
    ) -> Result<()> {
        let mut insert = self
            .database
            .prepare_cached("INSERT INTO task_events VALUES (NULL, ?, ?, ?, ?, ?, ?)")?;
        Ok(insert.execute(params![task, kind, agent, self.now, to, text]).map(drop)?)
    }
}

/// The task's last event or, given an agent, that agent's last other than a report.
pub(super) fn latest(
    database: &Connection,
    task: TaskId,
    agent: Option<&AgentName>,
) -> Result<Option<TaskEvent>> {
    let mut query = database.prepare_cached(&format!(
        "{SELECT} WHERE task = ?1 AND (?2 IS NULL OR (agent = ?2 AND kind != 'reported')) ORDER BY sequence DESC LIMIT 1"
    ))?;
    Ok(query.query_row(params![task, agent], read).optional()?)
}

fn read(row: &Row<'_>) -> rusqlite::Result<TaskEvent> {
    let (sequence, task, kind, agent, at, to, text) = row.try_into()?;
    Ok(TaskEvent { sequence: i64::cast_unsigned(sequence), task, kind, agent, at, to, text })
}
