//! Tasks and their log, for people and models to read.

use agenttool_sdk::{
    Age, Timestamp, frame,
    journal::tasks::{EventKind, EventPage, Outcome, State, Task, TaskEvent},
    mailbox::AgentName,
};

use crate::output;

pub(super) fn outcome(Outcome { task, changed, .. }: &Outcome, agent: &AgentName) -> String {
    let repeat = if *changed { "" } else { "That was already so; nothing changed.\n" };
    format!("{repeat}{}", output::table([row(task, Some(agent))]))
}

pub(super) fn board(tasks: &[Task], reader: Option<&AgentName>) -> String {
    if tasks.is_empty() {
        return "There are no tasks to show. `connect task add` adds one.\n".to_owned();
    }
    let rows = tasks.iter().map(|task| row(task, reader));
    output::table(["ID\tSTATE\tWHO\tTITLE\tPATHS".to_owned()].into_iter().chain(rows))
}

fn row(task: &Task, reader: Option<&AgentName>) -> String {
    let name = |agent: &AgentName| {
        if Some(agent) == reader { "you".to_owned() } else { agent.to_string() }
    };
    let state = match (task.state, task.lease_until, task.blocked_by.as_slice()) {
        (_, Some(_), _) if task.is_expired => "expired".to_owned(),
        (_, Some(end), _) => format!("claimed, {} left", Age(end.since(Timestamp::now()))),
        (State::Open, _, [first, rest @ ..]) => format!("after {first}{}", more(rest.len())),
        (State::Done, ..) => "done, to review".to_owned(),
        (state, ..) => state.to_string(),
    };
    let offer = task.offered_to.as_ref().map(|to| format!("offered to {}", name(to)));
    let who: Vec<_> = task.holder.iter().map(name).chain(offer).collect();
    let paths: Vec<_> = task.paths.iter().take(3).map(ToString::to_string).collect();
    let others = more(task.paths.len() - paths.len());
    format!("{}\t{state}\t{}\t{}\t{}{others}", task.id, who.join(", "), task.title, paths.join(" "))
}

fn more(count: usize) -> String {
    if count == 0 { String::new() } else { format!(" +{count}") }
}

pub(super) fn log(page: &EventPage) -> String {
    let mut log = String::new();
    for TaskEvent { sequence, task, kind, agent, at, to, text, .. } in &page.events {
        let to = to.as_ref().map(|to| format!(", mail to {to}")).unwrap_or_default();
        log += &format!(
            "{sequence}  {at}  {task}  {} by {agent}{to}",
            kind.to_string().replace('_', " ")
        );
        match text {
            Some(title) if *kind == EventKind::Added => {
                log += &format!(": {}\n", frame::inline(title))
            }
            Some(text) => {
                log.push('\n');
                frame::block(&mut log, text);
            }
            None => log.push('\n'),
        }
    }
    let more = if page.has_more { "There is more. " } else { "" };
    log + &format!("{more}To go on from here: --cursor {}\n", page.cursor())
}
