//! `mail peek`, `pause` and `resume`.

use agenttool_sdk::{
    Age, Code, Error, Result, Timestamp,
    mailbox::{Pause, Reading},
};
use clap::Args;
use serde_json::{Value, json};

use crate::{
    mail::{MailboxArgs, StateArg, shapes},
    output::Report,
    runtime, usage,
};

#[derive(Debug, Args)]
pub(crate) struct Resume {
    #[command(flatten)]
    report: Report,
    #[command(flatten)]
    state: StateArg,
    #[command(flatten)]
    mailbox: MailboxArgs,
}

#[derive(Debug, Args)]
pub(crate) struct PauseWakes {
    /// When to resume: a time with an offset, or a span such as 2h [default: never]
    #[arg(long, value_name = "TIME", value_parser = future_time)]
    until: Option<Timestamp>,
    #[command(flatten)]
    of: Resume,
}

#[derive(Debug, Args)]
pub(crate) struct Peek {
    /// Show what a watcher last saved, with no credential or network
    #[arg(long)]
    offline: bool,
    #[command(flatten)]
    of: Resume,
}

fn future_time(text: &str) -> Result<Timestamp> {
    let now = Timestamp::now();
    let time = usage::duration(text).map(|span| now + span).or_else(|_| Timestamp::parse_any(text));
    let hint = "write it like 2h, 2027-10-01T12:00:00Z or 2027-10-01T14:00:00+02:00";
    match time.map_err(|fault| fault.with_hint(hint))? {
        past if past <= now => {
            Err(Error::new(Code::InvalidOptionValue, "that time has passed", hint))
        }
        time => Ok(time),
    }
}

impl PauseWakes {
    pub(super) fn run(self) -> Result<String> {
        let (mailbox, pause) = (self.of.mailbox.unopened()?, Pause { until: self.until });
        self.of.state.folder()?.pause(&mailbox, pause)?;
        Ok(self.of.report(json!({}), "", Some(pause)))
    }
}

impl Resume {
    pub(super) fn run(self) -> Result<String> {
        self.state.folder()?.resume(&self.mailbox.unopened()?)?;
        Ok(self.report(json!({}), "", None))
    }

    fn report(&self, mut report: Value, before: &str, pause: Option<Pause>) -> String {
        let (agent, until) = (&self.mailbox.agent, pause.and_then(|pause| pause.until));
        (report["agent"], report["paused"]) = (json!(agent), json!(pause.is_some()));
        report["paused_until"] = json!(until);
        let wakes = match (pause, until) {
            (None, _) => "on".to_owned(),
            (_, Some(time)) => format!("paused until {time}"),
            _ => "paused until `connect mail resume`".to_owned(),
        };
        self.report.text(&report, || format!("{before}Wakes for {agent} are {wakes}.\n"))
    }
}

impl Peek {
    pub(super) fn run(self) -> Result<String> {
        let (folder, unopened) = (self.of.state.folder()?, self.of.mailbox.unopened()?);
        let counts =
            |reading: &Reading| format!("{} unread, of {} stored", reading.unread, reading.total);
        let (report, text) = if self.offline {
            let saved = folder.saved(&unopened)?;
            match saved.as_ref().and_then(|saved| Some((saved.saved_at, saved.rule.reading()?))) {
                Some((at, reading)) => {
                    let mut report = shapes::peeked(reading);
                    report["saved_at"] = json!(at);
                    let age = Age(Timestamp::now().since(at));
                    (report, format!("{}, as a watcher saved it {age} ago.\n", counts(reading)))
                }
                None => {
                    (json!({ "saved_at": null }), "No watcher has saved any counts.\n".to_owned())
                }
            }
        } else {
            let reading = runtime::block_on(self.of.mailbox.open()?.peek())?;
            (shapes::peeked(&reading), counts(&reading) + ".\n")
        };
        Ok(self.of.report(report, &text, folder.paused(&unopened, Timestamp::now())?))
    }
}
