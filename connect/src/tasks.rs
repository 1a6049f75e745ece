//! Turns what a person or a model typed into a request to the board.

use agenttool_sdk::{
    Result,
    journal::{
        Journal,
        tasks::{Change, NewTask, Outcome, TaskId, TaskPath},
    },
    mailbox::AgentName,
};

use crate::mail::{self, Place};

pub(crate) fn new_task(
    place: &Place,
    title: String,
    paths: &[String],
    after: &[String],
) -> Result<NewTask> {
    mail::refuse_secret(&title, false)?;
    let (root, here) = (place.project_root()?, place.folder()?);
    let paths = paths.iter().map(|typed| TaskPath::within(&root, &here, typed));
    Ok(NewTask { title, paths: paths.collect::<Result<_>>()?, after: ids(after)? })
}

pub(crate) fn ids(typed: &[String]) -> Result<Vec<TaskId>> {
    typed.iter().map(|id| id.parse()).collect()
}

pub(crate) fn change(
    journal: &mut Journal,
    agent: &AgentName,
    id: &str,
    change: Change,
) -> Result<Outcome> {
    mail::refuse_secret(change.text.as_deref().unwrap_or_default(), false)?;
    journal.change_task(agent, &id.parse()?, change)
}
