//! `mail send`, `read` and `done`.

use std::collections::HashSet;

use agenttool_sdk::{
    Result, frame,
    mailbox::{AgentName, Letter, Message, Priority, Status},
};
use clap::Args;
use serde_json::json;

use crate::{
    input,
    mail::{self, MailboxArgs, shapes},
    output::{self, Report},
    runtime, usage,
};

#[derive(Debug, Args)]
pub(crate) struct Send {
    /// The recipient, who need not have been seen yet
    #[arg(long, value_name = "NAME")]
    to: AgentName,
    /// High is read first
    #[arg(long, default_value = "normal", value_parser = usage::choice::<Priority>())]
    priority: Priority,
    /// Send it even if it looks as if it holds a secret
    #[arg(long)]
    allow_secret: bool,
    #[command(flatten)]
    report: Report,
    #[command(flatten)]
    mailbox: MailboxArgs,
}

impl Send {
    pub(super) fn run(self) -> Result<String> {
        let mailbox = self.mailbox.open()?;
        let text = input::text(Letter::MAX_BYTES)?;
        let letter = mail::letter(self.to.clone(), &text, self.allow_secret)?;
        let id = runtime::block_on(mailbox.send(letter.priority(self.priority)))?;
        let mut receipt = shapes::sent(&id, mailbox.agent(), &self.to, self.priority);
        receipt["id"] = json!(id);
        Ok(self.report.text(&receipt, || format!("Sent {id} to {}.\n", self.to)))
    }
}

#[derive(Debug, Args)]
pub(crate) struct Read {
    /// The most messages to print; a relay gives at most 100
    #[arg(long, value_name = "COUNT", default_value = "100")]
    limit: u32,
    /// Which messages
    #[arg(long, default_value = "pending", value_parser = usage::choice::<Status>())]
    status: Status,
    #[command(flatten)]
    report: Report,
    #[command(flatten)]
    mailbox: MailboxArgs,
}

impl Read {
    pub(super) fn run(self) -> Result<String> {
        let mailbox = self.mailbox.open()?;
        let page = runtime::block_on(shapes::Page::read(&mailbox, self.status, self.limit))?;
        Ok(self.report.text(&page, || output::harmless(&markdown(&page))))
    }
}

fn markdown(page: &shapes::Page) -> String {
    if page.messages.is_empty() {
        let which = if page.filter == Status::Pending { "unread" } else { "such" };
        return format!("There is no {which} mail for {}.\n", page.agent);
    }
    let mut text = format!(
        "# Mail for {}\n\n{} Each stays until `connect mail done` is given its id.\n",
        frame::inline(page.agent.as_str()),
        page.notice
    );
    if page.has_more {
        text += match page.filter {
            Status::Pending => "More is waiting: mark these done, and read again.\n",
            _ => "There is older mail; --limit shows more.\n",
        };
    }
    for Message { id, from_agent, priority, created_at, resolved_at, content, .. } in &page.messages
    {
        let urgent = if matches!(priority.as_str(), "normal" | "low") { "" } else { ", urgent" };
        let done = if resolved_at.is_some() { ", done" } else { "" };
        let [id, from, sent] = [id, from_agent, created_at].map(|word| frame::inline(word));
        text += &format!("\n## {id} from {from}, sent {sent}{urgent}{done}\n");
        frame::block(&mut text, content);
    }
    text
}

#[derive(Debug, Args)]
pub(crate) struct Resolve {
    /// The messages, as `mail read` names them
    #[arg(value_name = "ID", required = true)]
    ids: Vec<String>,
    #[command(flatten)]
    report: Report,
    #[command(flatten)]
    mailbox: MailboxArgs,
}

impl Resolve {
    pub(super) fn run(self) -> Result<String> {
        let mailbox = self.mailbox.open()?;
        let resolved = runtime::block_on(mailbox.resolve(self.ids.clone()))?;
        let skipped = HashSet::<&String>::from_iter(&self.ids).len().saturating_sub(resolved.len());
        if skipped > 0 {
            let ids = output::count(skipped, "id");
            output::note(&format!("{ids} matched no waiting mail of {}", mailbox.agent()));
        }
        let receipt = shapes::resolved(mailbox.agent(), &resolved, self.ids.len());
        let text = || format!("Marked {} done.\n", output::count(resolved.len(), "message"));
        Ok(self.report.text(&receipt, text))
    }
}
