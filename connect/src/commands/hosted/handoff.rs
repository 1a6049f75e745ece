//! `hosted handoff write`, `show` and `list`.

use std::{path::PathBuf, time::Duration};

use agenttool_sdk::{
    FactSource, Result, Timestamp,
    api::{Handoff, NewHandoff, TaskStatus},
};
use clap::{Args, Subcommand};
use serde_json::{Map, Value, json};

use super::{Common, framed, refuse_secret, text_from_stdin, typed};
use crate::{
    commands::capsule::{self, ShelfArg},
    input, output, usage,
};

#[derive(Debug, Subcommand)]
#[command(defer = true)]
pub(crate) enum HandoffCommand {
    /// Add a handoff, from flags or from the service's JSON on stdin
    Write(Write),
    /// Print the identity's latest handoff
    Show(Common),
    /// Print the project's unfinished handoffs
    List(Common),
}

#[derive(Debug, Args)]
pub(crate) struct Write {
    /// The task, in at most 180 characters
    #[arg(long, value_name = "TEXT", requires = "next")]
    summary: Option<String>,
    /// What can safely be done next
    #[arg(long, value_name = "TEXT", requires = "summary")]
    next: Option<String>,
    /// How the task stands [default: active]
    #[arg(long, value_parser = usage::choice::<TaskStatus>())]
    status: Option<TaskStatus>,
    /// How long it is good for, unless the JSON says; at most 30d
    #[arg(long, value_name = "SPAN", default_value = "7d", value_parser = usage::duration)]
    valid_for: Duration,
    /// Add a fact that names this capsule: a file, the start of an id, or last
    #[arg(long, value_name = "CAPSULE")]
    capsule: Option<PathBuf>,
    #[command(flatten)]
    shelf: ShelfArg,
    /// Write it even if it looks like it holds a key
    #[arg(long)]
    allow_secret: bool,
    #[command(flatten)]
    common: Common,
}

impl HandoffCommand {
    pub(super) async fn run(self) -> Result<String> {
        match self {
            Self::Write(write) => write.run().await,
            Self::Show(common) => {
                let api = common.api()?;
                let latest = api.client.handoff(api.identity()?).await?;
                Ok(common.show(&json!({ "handoff": latest }), || markdown(&latest)))
            }
            Self::List(common) => {
                let api = common.api()?;
                let open = api.client.open_handoffs(api.identity()?).await?;
                if open.projection_status != "complete" {
                    output::note("the service could not list them all, so there may be more");
                }
                Ok(common.show(&open, || markdown(open.active.iter().chain(&open.stale))))
            }
        }
    }
}

impl Write {
    async fn run(self) -> Result<String> {
        let api = self.common.api()?;
        let mut members: Map<String, Value> = match self.summary.zip(self.next) {
            Some((summary, next)) => Map::from_iter([
                ("task_summary".into(), summary.into()),
                ("next_safe_action".into(), next.into()),
            ]),
            None => serde_json::from_str(&text_from_stdin()?).map_err(input::not_json)?,
        };
        if !members.contains_key("agent_id") {
            members.insert("agent_id".into(), json!(api.identity()?));
        }
        let valid_until = members
            .get("valid_until")
            .map(|time| Timestamp::parse_any(time.as_str().unwrap_or_default()))
            .transpose();
        let valid_until = valid_until.map_err(|fault| {
            input::not_json(format_args!("`valid_until` is {fault}")).with_hint(fault.hint())
        })?;
        members.insert(
            "valid_until".into(),
            json!(valid_until.unwrap_or(api.client.now() + self.valid_for)),
        );
        let mut handoff: NewHandoff = typed(members.into())?;
        handoff.status = self.status.unwrap_or(handoff.status);
        if let Some(name) = &self.capsule {
            handoff
                .epistemic_state
                .facts
                .push(capsule::load(&self.shelf.find(name)?)?.handoff_fact(FactSource::ToolOutput));
        }
        refuse_secret(&handoff, self.allow_secret)?;
        let stored = api.client.write_handoff(&handoff).await?;
        Ok(self
            .common
            .show(&json!({ "handoff": stored }), || format!("Wrote handoff {}.\n", stored.id)))
    }
}

fn markdown<'a>(handoffs: impl IntoIterator<Item = &'a Handoff>) -> String {
    framed(handoffs.into_iter().map(|Handoff { id, content, .. }| {
        let heading = format!("{id}, {}, valid until {}", content.status, content.valid_until);
        (heading, format!("{}\nNext: {}", content.task_summary, content.next_safe_action))
    }))
}
