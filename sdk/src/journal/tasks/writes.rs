//! Adding and changing tasks, each with its event and its mail in one transaction.

use rusqlite::params;

use super::{
    Action, Change, EventKind, NewTask, Outcome, State, Task, TaskId, board, log,
    transition::Request,
};
use crate::{
    Result,
    journal::{Journal, Writing},
    mail::{AgentName, Letter},
};

impl Journal {
    /// Adds a task. If this agent has an unfinished one just like it, that is the outcome.
    ///
    /// # Errors
    /// [`InvalidTask`](crate::Code::InvalidTask), [`TaskNotFound`](crate::Code::TaskNotFound) for a
    /// dependency, or the database's. A refusal changes nothing.
    pub fn add_task(&mut self, agent: &AgentName, task: NewTask) -> Result<Outcome> {
        let task = task.checked()?;
        self.write(|writing| writing.add_task(agent, &task))
    }

    /// Does something to a task. Repeating a request is harmless.
    ///
    /// # Errors
    /// A [`Code`](crate::Code) for each cause of refusal, such as `TaskClaimed`, `LeaseExpired`,
    /// `PathsOverlap`, `TaskBlocked`, `NotHolder` or `SelfReview`. A refusal changes nothing.
    pub fn change_task(
        &mut self,
        agent: &AgentName,
        id: &TaskId,
        change: Change,
    ) -> Result<Outcome> {
        let change = change.checked()?;
        self.write(|writing| {
            let changed = writing.change_task(agent, id, &change)?;
            Ok(Outcome { task: board::task(&writing.database, id, writing.now)?, changed })
        })
    }
}

impl Writing<'_> {
    fn add_task(
        &self,
        agent: &AgentName,
        NewTask { title, paths, after }: &NewTask,
    ) -> Result<Outcome> {
        let is_same =
            |task: &Task| (&task.author, &task.paths, &task.after) == (agent, paths, after);
        if let Some(task) =
            board::unfinished_with_title(&self.database, title)?.into_iter().find(is_same)
        {
            return Ok(Outcome { task, changed: false });
        }
        let mut insert = self.database.prepare_cached(
            "INSERT INTO tasks (id, title, author, created_at, paths, state)
             VALUES (?, ?, ?, ?, ?, 'open') ON CONFLICT (id) DO NOTHING",
        )?;
        let paths = serde_json::json!(paths).to_string();
        let mut id = TaskId::random();
        while insert.execute(params![id, title, agent, self.now, paths])? == 0 {
            id = TaskId::random();
        }
        self.add_dependencies(id, after)?;
        self.record(id, EventKind::Added, agent, None, Some(title))?;
        Ok(Outcome { task: board::task(&self.database, &id, self.now)?, changed: true })
    }

    fn change_task(&mut self, agent: &AgentName, id: &TaskId, change: &Change) -> Result<bool> {
        let mut task = board::task(&self.database, id, self.now)?;
        let last_own = log::latest(&self.database, *id, Some(agent))?;
        let request = Request { agent, change, last_own, now: self.now };
        // The same words after anything else has happened are a new report.
        let is_repeated_report = change.action == Action::Report
            && log::latest(&self.database, *id, None)?.is_some_and(|last| {
                (last.kind, &last.agent, &last.to, &last.text)
                    == (EventKind::Reported, agent, &change.to, &change.text)
            });
        if is_repeated_report || request.is_repeat(&task) {
            return Ok(false);
        }

        let offerer = task.offered_by.clone();
        let (kind, to) = request.apply(&mut task)?;
        match kind {
            // A renewal too: while a lease was out, another claim may have taken its paths.
            EventKind::Claimed
            | EventKind::TakenOver
            | EventKind::Renewed
            | EventKind::OfferAccepted => {
                for lapsed in self.hold(&task)? {
                    self.let_go(&lapsed)?;
                    let news = format!(
                        "{agent} has claimed some of its paths for {id}, since your lease had expired"
                    );
                    self.tell(
                        agent,
                        lapsed.holder.as_ref().filter(|holder| *holder != agent),
                        &lapsed,
                        &news,
                        None,
                    )?;
                }
            }
            EventKind::Depended => self.add_dependencies(*id, &change.after)?,
            EventKind::Cancelled => self.require_no_dependents(*id)?,
            _ => {}
        }
        if task.state != State::Claimed {
            self.let_go(&task)?;
        }
        self.database
            .prepare_cached("UPDATE tasks SET state = ?, holder = ?, lease_until = ?, offered_by = ?, offered_to = ? WHERE id = ?")?
            .execute(params![task.state, task.holder, task.lease_until, task.offered_by, task.offered_to, id])?;
        self.record(*id, kind, agent, to.as_ref(), change.text.as_deref())?;
        self.tell(
            agent,
            to.as_ref(),
            &task,
            &format!("{agent} {}", news(kind)),
            change.text.as_deref(),
        )?;
        // Else they would wait for an answer that cannot come.
        let let_down = offerer.filter(|offerer| {
            task.offered_by.is_none() && offerer != agent && Some(offerer) != to.as_ref()
        });
        self.tell(
            agent,
            let_down.as_ref(),
            &task,
            &format!("your offer has lapsed, since it is now {}", task.state),
            None,
        )?;
        Ok(true)
    }

    fn tell(
        &mut self,
        from: &AgentName,
        to: Option<&AgentName>,
        task: &Task,
        news: &str,
        words: Option<&str>,
    ) -> Result<()> {
        let Some(to) = to else { return Ok(()) };
        let words = words.map(|text| format!("\n{text}")).unwrap_or_default();
        let text = format!("Task {}: {news}.\nTitle: {}\n{words}", task.id, task.title);
        self.deliver(from, &Letter::new(to.clone(), text)?).map(drop)
    }
}

fn news(kind: EventKind) -> &'static str {
    match kind {
        EventKind::Offered => "offers it to you; accept or decline the offer",
        EventKind::OfferAccepted => "accepted your offer, and now holds it",
        EventKind::OfferDeclined => "declined your offer",
        EventKind::Done => "has done it, and asks you to review it",
        EventKind::Accepted => "reviewed your work and accepted it",
        EventKind::Rejected => "reviewed your work and rejected it; it is open to claim again",
        EventKind::TakenOver => "took it over, since your lease had expired",
        EventKind::Cancelled => "cancelled it, since your lease had expired",
        _ => "reports on it",
    }
}
