//! `watch`: one line for each wake.

use std::time::Duration;

use agenttool_sdk::{
    Code, Error, Result,
    mailbox::{Cause, Event, Rule, Wake, WatchOptions, Watcher},
};
use clap::Args;

use crate::{
    mail::{
        self, MailboxArgs, StateArg,
        last_hop::{LastHop, LastHopArgs},
        lifetime,
    },
    output::{self, Done, Report},
    runtime, usage,
};

const NO_MAIL: u8 = 3;
const SHORTEST_INTERVAL: Duration = Duration::from_millis(1);

#[derive(Debug, Args)]
pub(crate) struct Watch {
    /// Look once, and exit 0 for unread mail, 3 for none and 1 for a failure
    #[arg(long, conflicts_with_all = ["session", "with_process"])]
    once: bool,
    /// The time between polls, and the first back-off [default: 3s, and 30s while a relay pushes]
    #[arg(long, value_name = "SPAN", value_parser = interval)]
    interval: Option<Duration>,
    /// Remind of unread mail after this long, then twice as long each time [default: 60s]
    #[arg(long, value_name = "SPAN", value_parser = interval)]
    remind: Option<Duration>,
    /// Watch for this session alone, beside any other watcher of the agent
    #[arg(long, value_name = "ID")]
    session: Option<String>,
    /// End when this process does
    #[arg(long, value_name = "PID", value_parser = clap::value_parser!(u32).range(1..1 << 31))]
    with_process: Option<u32>,
    /// The same as --format json
    #[arg(long, conflicts_with = "format")]
    json: bool,
    #[command(flatten)]
    report: Report,
    #[command(flatten)]
    last_hop: LastHopArgs,
    #[command(flatten)]
    state: StateArg,
    #[command(flatten)]
    mailbox: MailboxArgs,
}

/// A bare number is seconds, as the relay's own watcher takes it.
fn interval(text: &str) -> Result<Duration> {
    let seconds = text.parse().ok().and_then(|seconds| Duration::try_from_secs_f64(seconds).ok());
    let span = seconds.map_or_else(|| usage::duration(text), Ok)?;
    (span >= SHORTEST_INTERVAL).then_some(span).ok_or_else(|| {
        Error::new(Code::InvalidOptionValue, "the span is under 1 ms", "write it like 100ms or 3s")
    })
}

impl Watch {
    pub(crate) fn run(self) -> Result<Done> {
        let (source, agent) = (self.mailbox.source()?, &self.mailbox.agent);
        let (mailbox, folder) = (source.open(agent)?, self.state.folder()?);
        let last_hop = self
            .last_hop
            .prepare(|| Ok((mail::notice(agent, &source)?, source.variables(agent)?)))?;
        if self.once {
            let Some(wake) = runtime::block_on(Watcher::once(&mailbox, &folder))? else {
                return Ok(Done { text: String::new(), status: NO_MAIL });
            };
            last_hop.map_or(Ok(()), |hop| hop.pass_on(&wake))?;
            return Ok(self.line(&wake).into());
        }
        let options = WatchOptions {
            interval: self.interval,
            first_reminder: self.remind.unwrap_or(Rule::FIRST_REMINDER),
            session: self.session.clone(),
        };
        let watcher = Watcher::start(mailbox, &folder, options)?;
        until_ended(watcher, self.with_process, async |watcher| {
            self.announce(watcher, last_hop).await
        })?;
        Ok(String::new().into())
    }

    /// Ends when nobody reads the lines any more.
    async fn announce(&self, watcher: &mut Watcher, last_hop: Option<LastHop>) -> Result<()> {
        loop {
            let wake = next_wake(watcher, self.with_process.is_some()).await?;
            if !output::data(&self.line(&wake))? {
                return Ok(());
            }
            let passed_on = match last_hop.clone() {
                Some(hop) => runtime::aside(move || hop.pass_on(&wake)).await,
                None => Ok(()),
            };
            if let Err(fault) = passed_on.and_then(|()| watcher.announced()) {
                output::warning(&fault);
            }
        }
    }

    fn line(&self, wake: &Wake) -> String {
        if self.json || self.report.is_json() {
            return format!("{}\n", serde_json::json!(wake));
        }
        let still = if wake.cause == Cause::Reminder { "still " } else { "" };
        let unread = output::count(wake.reading.unread, "unread message");
        format!("[connect] {} {still}has {unread}\n", wake.agent)
    }
}

/// A host's watcher gives up on a rejected token: nobody reads its warnings, and its next hook tells.
pub(crate) async fn next_wake(watcher: &mut Watcher, is_a_hosts: bool) -> Result<Wake> {
    loop {
        match watcher.next().await? {
            Event::Wake(wake) => return Ok(wake),
            Event::Failed(fault) if is_a_hosts && fault.code() == Code::AuthFailed => {
                return Err(fault);
            }
            Event::Failed(fault) => output::warning(&fault),
        }
    }
}

/// Runs `work` to its end, and gives nothing if a signal or the end of `process` comes first.
pub(crate) fn until_ended<T>(
    mut watcher: Watcher,
    process: Option<u32>,
    work: impl AsyncFnOnce(&mut Watcher) -> Result<T>,
) -> Result<Option<T>> {
    runtime::block_on(async {
        let (outcome, signal) = tokio::select! {
            biased;
            signal = lifetime::ended(process) => (Ok(None), signal),
            outcome = work(&mut watcher) => (outcome.map(Some), None),
        };
        watcher.close().await;
        lifetime::obey(signal);
        outcome
    })
}
