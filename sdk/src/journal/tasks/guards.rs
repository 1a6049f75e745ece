//! The checks that look beyond one task: at the paths that others hold, and at dependencies.

use std::collections::BTreeMap;

use rusqlite::{OptionalExtension, params};

use super::{State, Task, TaskId, board, request::within_list_limit, transition::wrong_state};
use crate::{Code, Error, Result, journal::Writing};

impl Writing<'_> {
    /// Holds the task's paths, if its dependencies are accepted and no live claim overlaps them.
    /// Gives the expired claims that do.
    pub(super) fn hold(&self, task: &Task) -> Result<Vec<Task>> {
        if !task.blocked_by.is_empty() {
            let ids = task.blocked_by.iter().map(TaskId::to_string).collect::<Vec<_>>().join(", ");
            let message =
                format_args!("{} is blocked by dependencies that are not accepted: {ids}", task.id);
            return Err(Error::new(Code::TaskBlocked, message, "finish and review those first"));
        }
        let mut overlapping = self.database.prepare_cached(
            "SELECT task FROM held_paths WHERE path BETWEEN ?1 AND ?2 AND task != ?3",
        )?;
        let mut lapsed = BTreeMap::new();
        for path in &task.paths {
            let key = path.key();
            let above = key.match_indices('/').map(|(at, _)| (&key[..=at], key[..=at].to_owned()));
            let below = (key.as_str(), format!("{key}{}", char::MAX));
            for (first, last) in above.chain([below]) {
                for id in overlapping.query_map(params![first, last, task.id], |row| row.get(0))? {
                    let other = board::task(&self.database, &id?, self.now)?;
                    if let Some(holder) = other.holder.as_ref().filter(|_| !other.is_expired) {
                        let message = format_args!(
                            "the path {path} overlaps {}, which {holder} has claimed",
                            other.id
                        );
                        return Err(Error::new(
                            Code::PathsOverlap,
                            message,
                            "wait for that claim to end, or choose another task",
                        ));
                    }
                    lapsed.insert(other.id, other);
                }
            }
            self.database
                .prepare_cached("INSERT OR IGNORE INTO held_paths VALUES (?, ?)")?
                .execute(params![key, task.id])?;
        }
        Ok(lapsed.into_values().collect())
    }

    pub(super) fn let_go(&self, task: &Task) -> Result<()> {
        let mut delete =
            self.database.prepare_cached("DELETE FROM held_paths WHERE path = ? AND task = ?")?;
        task.paths
            .iter()
            .try_for_each(|path| Ok(delete.execute(params![path.key(), task.id]).map(drop)?))
    }

    pub(super) fn add_dependencies(&self, id: TaskId, after: &[TaskId]) -> Result<()> {
        for needed in after {
            let needed = board::task(&self.database, needed, self.now)?;
            if needed.state == State::Cancelled {
                return Err(wrong_state(&needed, "nothing can wait for it"));
            }
            // Upward from this task, since few wait for an open task and any number lie behind one.
            let mut cycle = self.database.prepare_cached(
                "WITH RECURSIVE waiting (id) AS (
                     SELECT ?1 UNION SELECT task FROM waiting CROSS JOIN task_needs ON needed = id
                 ) SELECT 1 FROM waiting WHERE id = ?2",
            )?;
            if cycle.exists([id, needed.id])? {
                let message = format_args!(
                    "{id} cannot wait for {}: that would be a dependency cycle",
                    needed.id
                );
                return Err(Error::new(
                    Code::DependencyCycle,
                    message,
                    "decide which of them comes first",
                ));
            }
            self.database
                .prepare_cached("INSERT OR IGNORE INTO task_needs VALUES (?, ?)")?
                .execute([id, needed.id])?;
        }
        within_list_limit(board::task(&self.database, &id, self.now)?.after.len())
    }

    /// Else those tasks could never be claimed.
    pub(super) fn require_no_dependents(&self, id: TaskId) -> Result<()> {
        let mut waiting = self.database.prepare_cached(
            "SELECT id FROM task_needs CROSS JOIN tasks ON id = task WHERE needed = ? AND state = 'open'",
        )?;
        match waiting.query_row([id], |row| row.get::<_, TaskId>(0)).optional()? {
            Some(other) => Err(Error::new(
                Code::TaskBlocked,
                format_args!("{other} waits for {id}"),
                "cancel that task first",
            )),
            None => Ok(()),
        }
    }
}
