//! Reading tasks.

use rusqlite::{Connection, OptionalExtension, Row, types::Type};
use serde::de::DeserializeOwned;

use super::{Task, TaskId};
use crate::{Code, Error, Result, Timestamp, journal::Journal};

const SELECT: &str = "SELECT id, title, state, author, created_at, paths,
    (SELECT json_group_array(needed) FROM task_needs WHERE task = tasks.id),
    (SELECT json_group_array(needed) FROM task_needs CROSS JOIN tasks AS other ON other.id = needed
     WHERE task = tasks.id AND other.state != 'accepted'),
    holder, lease_until, offered_by, offered_to FROM tasks";
/// Worded as the indexes are, so that SQLite can use them.
const UNFINISHED: &str = "WHERE state IN ('open', 'claimed', 'done')";

impl Journal {
    /// One task.
    ///
    /// # Errors
    /// [`Code::TaskNotFound`], or the database's.
    pub fn task(&mut self, id: &TaskId) -> Result<Task> {
        self.reading(|database| task(database, id, Timestamp::now()))
    }

    /// The tasks that are not accepted or cancelled, oldest first. Finished ones do not slow it.
    ///
    /// # Errors
    /// The database's.
    pub fn unfinished_tasks(&mut self) -> Result<Vec<Task>> {
        self.unfinished_page(0, u32::MAX)
    }

    /// At most `limit` of those, after the first `skip`.
    ///
    /// # Errors
    /// The database's.
    pub fn unfinished_page(&mut self, skip: u32, limit: u32) -> Result<Vec<Task>> {
        let which = format!("INDEXED BY unfinished {UNFINISHED} ORDER BY number LIMIT ? OFFSET ?");
        self.reading(|database| tasks(database, &which, [limit, skip]))
    }

    /// The latest `limit` tasks in any state, oldest first.
    ///
    /// # Errors
    /// The database's.
    pub fn latest_tasks(&mut self, limit: u32) -> Result<Vec<Task>> {
        let mut latest =
            self.reading(|database| tasks(database, "ORDER BY number DESC LIMIT ?", [limit]))?;
        latest.reverse();
        Ok(latest)
    }
}

pub(super) fn task(database: &Connection, id: &TaskId, now: Timestamp) -> Result<Task> {
    let mut query = database.prepare_cached(&format!("{SELECT} WHERE id = ?"))?;
    query.query_row([id], |row| read(row, now)).optional()?.ok_or_else(|| {
        Error::new(
            Code::TaskNotFound,
            format_args!("no task has the id {id}"),
            "`connect task list --all` shows the ids",
        )
    })
}

pub(super) fn unfinished_with_title(database: &Connection, title: &str) -> Result<Vec<Task>> {
    tasks(database, &format!("INDEXED BY unfinished_titles {UNFINISHED} AND title = ?"), [title])
}

fn tasks(database: &Connection, which: &str, values: impl rusqlite::Params) -> Result<Vec<Task>> {
    let (mut query, now) =
        (database.prepare_cached(&format!("{SELECT} {which}"))?, Timestamp::now());
    Ok(query.query_map(values, |row| read(row, now))?.collect::<Result<_, _>>()?)
}

fn read(row: &Row<'_>, now: Timestamp) -> rusqlite::Result<Task> {
    let lease_until: Option<Timestamp> = row.get(9)?;
    Ok(Task {
        id: row.get(0)?,
        title: row.get(1)?,
        state: row.get(2)?,
        author: row.get(3)?,
        created_at: row.get(4)?,
        paths: list(row, 5)?,
        after: list(row, 6)?,
        blocked_by: list(row, 7)?,
        holder: row.get(8)?,
        lease_until,
        is_expired: lease_until.is_some_and(|end| end <= now),
        offered_by: row.get(10)?,
        offered_to: row.get(11)?,
    })
}

fn list<T: DeserializeOwned>(row: &Row<'_>, column: usize) -> rusqlite::Result<Vec<T>> {
    serde_json::from_str(&row.get::<_, String>(column)?).map_err(|cause| {
        rusqlite::Error::FromSqlConversionFailure(column, Type::Text, cause.into())
    })
}
