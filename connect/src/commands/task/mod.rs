//! `task`.

mod views;

use std::time::Duration;

use agenttool_sdk::{
    Result,
    journal::{
        Journal,
        tasks::{Action, Change},
    },
    mailbox::AgentName,
};
use clap::{Args, Subcommand};
use serde_json::json;

use crate::{
    input,
    mail::{JournalArg, Place},
    output::{self, Report},
    tasks, usage,
};

#[derive(Debug, Subcommand)]
#[command(defer = true)]
pub(crate) enum TaskCommand {
    /// Put a task on the board
    Add {
        /// What is to be done, in one line
        title: String,
        /// A file or folder that it will change
        #[arg(long = "path", value_name = "PATH")]
        paths: Vec<String>,
        /// A task that must be accepted first
        #[arg(long, value_name = "ID")]
        after: Vec<String>,
        /// Who is adding it
        #[arg(long, value_name = "NAME")]
        agent: AgentName,
        #[command(flatten)]
        board: Board,
    },
    /// Show the unfinished tasks
    List {
        /// Show the latest tasks, finished or not
        #[arg(long)]
        all: bool,
        /// How many of those
        #[arg(long, value_name = "COUNT", default_value = "1000", requires = "all")]
        limit: u32,
        #[command(flatten)]
        reader: Reader,
    },
    /// Show every change in order, with reports, of one task or of all
    Log {
        /// The task
        id: Option<String>,
        /// Go on from where an earlier read ended
        #[arg(long)]
        cursor: Option<String>,
        /// The most events to show
        #[arg(long, value_name = "COUNT", default_value = "100")]
        limit: u32,
        #[command(flatten)]
        reader: Reader,
    },
    /// Take a lease on a task and its paths
    Claim {
        /// Take it even from someone else, if their lease has expired
        #[arg(long, alias = "takeover")]
        take_over: bool,
        #[command(flatten)]
        lease: Lease,
        #[command(flatten)]
        on: OnTask,
    },
    /// Start your lease afresh
    Renew {
        #[command(flatten)]
        lease: Lease,
        #[command(flatten)]
        on: OnTask,
    },
    /// Give a task back
    Release(OnTask),
    /// Add to a task's log
    #[group(skip)]
    Report {
        /// Also mail it to this agent
        #[arg(long, value_name = "NAME")]
        to: Option<AgentName>,
        #[command(flatten)]
        on: OnTask,
        /// The report [default: --text, else stdin]
        #[arg(value_name = "TEXT", conflicts_with = "text")]
        words: Option<String>,
    },
    /// Hand your work in for review
    Done {
        /// Ask this agent, by mail, to review it
        #[arg(long, value_name = "NAME")]
        to: Option<AgentName>,
        #[command(flatten)]
        on: OnTask,
    },
    /// Accept or reject another agent's work
    Review {
        /// The task is finished
        #[arg(long, required_unless_present = "reject")]
        accept: bool,
        /// The task is open again
        #[arg(long, conflicts_with = "accept")]
        reject: bool,
        #[command(flatten)]
        on: OnTask,
    },
    /// Offer another agent an open task, or your claim
    Offer {
        /// Who to
        #[arg(long, value_name = "NAME")]
        to: AgentName,
        #[command(flatten)]
        on: OnTask,
    },
    /// Accept or decline an offer
    Answer {
        /// Claim the task
        #[arg(long, required_unless_present = "decline")]
        accept: bool,
        /// Leave it as it is
        #[arg(long, conflicts_with = "accept")]
        decline: bool,
        #[command(flatten)]
        lease: Lease,
        #[command(flatten)]
        on: OnTask,
    },
    /// Make an open task wait for another
    Depend {
        /// A task that must be accepted first
        #[arg(long, value_name = "ID", required = true)]
        after: Vec<String>,
        #[command(flatten)]
        on: OnTask,
    },
    /// Withdraw a task
    Cancel(OnTask),
}

#[derive(Debug, Args)]
pub(crate) struct Board {
    #[command(flatten)]
    journal: JournalArg,
    #[command(flatten)]
    report: Report,
}

#[derive(Debug, Args)]
pub(crate) struct Reader {
    /// Who is looking; the board calls that agent "you"
    #[arg(long, value_name = "NAME")]
    agent: Option<AgentName>,
    #[command(flatten)]
    board: Board,
}

#[derive(Debug, Args)]
pub(crate) struct Lease {
    /// How long the claim lasts, up to 24h [default: 30m]
    #[arg(long, value_name = "SPAN", value_parser = usage::duration)]
    lease: Option<Duration>,
}

#[derive(Debug, Args)]
pub(crate) struct OnTask {
    /// The task
    id: String,
    /// Who is doing this
    #[arg(long, value_name = "NAME")]
    agent: AgentName,
    /// Words for the log, and for any mail that this sends
    #[arg(long)]
    text: Option<String>,
    #[command(flatten)]
    board: Board,
}

impl Board {
    fn open(&self) -> Result<Journal> {
        Journal::open(self.journal.path(&Place::default())?)
    }
}

impl Lease {
    fn of(self, action: Action) -> Change {
        Change { lease: self.lease, ..action.into() }
    }
}

impl OnTask {
    fn apply(self, change: impl Into<Change>) -> Result<String> {
        let mut change = Change { text: self.text, ..change.into() };
        if change.action == Action::Report && change.text.is_none() {
            change.text = Some(input::text(Change::MAX_TEXT_BYTES)?);
        }
        let outcome = tasks::change(&mut self.board.open()?, &self.agent, &self.id, change)?;
        Ok(self.board.report.render(&outcome, || views::outcome(&outcome, &self.agent)))
    }
}

impl TaskCommand {
    pub(crate) fn run(self) -> Result<String> {
        match self {
            Self::Add { title, paths, after, agent, board } => {
                let new = tasks::new_task(&Place::default(), title, &paths, &after)?;
                let outcome = board.open()?.add_task(&agent, new)?;
                Ok(board.report.render(&outcome, || views::outcome(&outcome, &agent)))
            }
            Self::List { all, limit, reader: Reader { agent, board } } => {
                let mut journal = board.open()?;
                let tasks =
                    if all { journal.latest_tasks(limit) } else { journal.unfinished_tasks() }?;
                if all && tasks.len() == limit as usize {
                    output::note(&format!("these are the latest {limit}; --limit shows more"));
                }
                let listed = std::collections::BTreeMap::from([("tasks", &tasks)]);
                Ok(board.report.render(&listed, || views::board(&tasks, agent.as_ref())))
            }
            Self::Log { id, cursor, limit, reader: Reader { board, .. } } => {
                let id = id.map(|id| id.parse()).transpose()?;
                let page = board.open()?.task_events(id.as_ref(), cursor.as_deref(), limit)?;
                let report = json!({ "events": page.events, "cursor": page.cursor(), "has_more": page.has_more });
                Ok(board.report.render(&report, || output::harmless(&views::log(&page))))
            }
            Self::Claim { take_over: false, lease, on } => on.apply(lease.of(Action::Claim)),
            Self::Claim { take_over: true, lease, on } => on.apply(lease.of(Action::TakeOver)),
            Self::Renew { lease, on } => on.apply(lease.of(Action::Renew)),
            Self::Release(on) => on.apply(Action::Release),
            Self::Report { to, on, words } => OnTask { text: words.or(on.text), ..on }
                .apply(Change { to, ..Action::Report.into() }),
            Self::Done { to, on } => on.apply(Change { to, ..Action::Done.into() }),
            Self::Review { accept: true, on, .. } => on.apply(Action::Accept),
            Self::Review { accept: false, on, .. } => on.apply(Action::Reject),
            Self::Offer { to, on } => on.apply(Change { to: Some(to), ..Action::Offer.into() }),
            Self::Answer { accept: true, lease, on, .. } => on.apply(lease.of(Action::AcceptOffer)),
            Self::Answer { accept: false, on, .. } => on.apply(Action::DeclineOffer),
            Self::Depend { after, on } => {
                on.apply(Change { after: tasks::ids(&after)?, ..Action::Depend.into() })
            }
            Self::Cancel(on) => on.apply(Action::Cancel),
        }
    }
}
