//! `mail hook`: each host's own way to tell a session of mail.
//!
//! Hosts take exit 2 as "go on working", so only a wake may give it.

use std::{
    ffi::OsString,
    process::{Command, Stdio},
    time::Duration,
};

use agenttool_sdk::{
    Code, Error, Result,
    mailbox::{Mailbox, WatchOptions, Watcher},
};
use clap::Args;
use serde_json::{Value, json};

use crate::{
    commands::watch,
    hosts::{CURSOR, Host, mail_route::MailRoute, payload::Payload},
    mail::{self, MailboxArgs, Source, StateArg, lifetime},
    output::{self, Done},
    places, runtime,
};

const REWAKE: u8 = 2;
/// Within the five seconds that the host gives a hook which it waits for.
const PATIENCE: Duration = Duration::from_secs(2);

#[derive(Debug, Args)]
pub(crate) struct MailHook {
    /// The host that runs the hook
    #[arg(long, value_name = "HOST", value_parser = Host::parser())]
    harness: &'static Host,
    /// Say nothing in a project that has no binding
    #[arg(long)]
    user: bool,
    #[command(flatten)]
    state: StateArg,
    #[command(flatten)]
    mailbox: MailboxArgs,
}

impl MailHook {
    pub(super) fn run(self) -> Done {
        crate::prompt::forbid();
        match self.serve(&Payload::read()) {
            Ok(done) => done,
            Err(fault) if fault.code() == Code::AlreadyWatching => nothing(),
            Err(unbound) if self.user && unbound.code() == Code::MissingJournal => nothing(),
            Err(fault) => failed(self.harness, &fault),
        }
    }

    fn serve(&self, payload: &Payload) -> Result<Done> {
        let route = self.harness.mail;
        // Cursor runs Claude Code's hooks too, and would wait for this one.
        let is_borrowed = payload.is_from_cursor() && *self.harness != CURSOR;
        if is_borrowed || (route.ends_a_turn() && !payload.may_extend_turn()) {
            return Ok(nothing());
        }
        let source = self.mailbox.source_at(payload.folder())?;
        let (agent, host) = (&self.mailbox.agent, lifetime::parent());
        let (mailbox, notice) = (source.open(agent)?, mail::notice(agent, &source)?);
        let session = payload.session().map_or_else(|| format!("{host:?}"), str::to_owned);
        let start = |mailbox| {
            let options =
                WatchOptions { session: Some(session.clone()), ..WatchOptions::default() };
            Watcher::start(mailbox, &self.state.folder()?, options)
        };
        match route {
            MailRoute::Rewake => {
                let woken = watch::until_ended(start(mailbox)?, host, async |watcher| {
                    watch::next_wake(watcher, true).await?;
                    output::message(&format!("{notice}\n"));
                    watcher.announced().inspect_err(output::warning).or(Ok(()))
                })?;
                Ok(woken.map_or_else(nothing, |()| Done { text: String::new(), status: REWAKE }))
            }
            MailRoute::Queue => self.leave_watcher(&source, &mailbox, &notice, payload, host),
            MailRoute::FollowUp => {
                extend_turn(start(mailbox)?, &json!({ "followup_message": notice }))
            }
            MailRoute::Deny => {
                extend_turn(start(mailbox)?, &json!({ "decision": "deny", "reason": notice }))
            }
        }
    }

    /// For `doctor`: the counters of the mailbox that this hook would watch.
    pub(crate) fn try_mailbox(&self) -> Result<String> {
        let mailbox = self.mailbox.open()?;
        let reading = runtime::block_on(promptly(mailbox.peek()))?;
        Ok(format!("{} has {}", mailbox.agent(), output::count(reading.unread, "unread message")))
    }

    /// Starts a watcher that outlives the hook and ends with the host.
    fn leave_watcher(
        &self,
        source: &Source,
        mailbox: &Mailbox,
        notice: &str,
        payload: &Payload,
        host: Option<u32>,
    ) -> Result<Done> {
        let session = payload.session().ok_or_else(|| {
            Error::new(
                Code::InvalidJson,
                "the host gave no session_id",
                "check that it is Codex, and up to date",
            )
        })?;
        // Nobody will see the watcher's own errors. An outage it can wait out.
        if let Err(fault) = runtime::block_on(promptly(mailbox.peek()))
            && !fault.is_outage()
        {
            return Err(fault);
        }
        let queue = json!(["codex", "queue", "--thread", session, "--message", notice]);
        let mut watcher = Command::new(places::program()?);
        watcher.arg("watch").args(mail::flags(mailbox.agent(), source)?);
        watcher.args(["--session", session, "--exec", &queue.to_string()]);
        if let Source::Journal { path, is_named: false } = source {
            watcher.arg("--journal").arg(path);
        }
        if let Some(folder) = &self.state.state_dir {
            watcher.arg("--state-dir").arg(folder);
        }
        if let Some(file) = &self.mailbox.bindings {
            watcher.arg("--bindings").arg(file);
        }
        watcher.args(host.map(|id| format!("--with-process={id}")));
        // A host ends a hook's whole process group.
        #[cfg(unix)]
        std::os::unix::process::CommandExt::process_group(&mut watcher, 0);
        let started =
            watcher.stdin(Stdio::null()).stdout(Stdio::null()).stderr(Stdio::null()).spawn();
        started.map(|_| nothing()).map_err(|cause| {
            Error::new(
                Code::WakeUndelivered,
                format_args!("cannot start the watcher: {cause}"),
                "run `connect doctor`",
            )
        })
    }
}

fn extend_turn(mut watcher: Watcher, reply: &Value) -> Result<Done> {
    if runtime::block_on(promptly(watcher.check()))?.is_none() {
        return Ok(nothing());
    }
    if output::data(&output::json(reply))? {
        watcher.announced().unwrap_or_else(|fault| output::warning(&fault));
    }
    Ok(String::new().into())
}

async fn promptly<T>(peek: impl Future<Output = Result<T>>) -> Result<T> {
    tokio::time::timeout(PATIENCE, peek).await.map_err(|_| {
        let message = format_args!("the mailbox did not answer within {PATIENCE:?}");
        Error::new(Code::RequestTimeout, message, "check the relay")
    })?
}

fn nothing() -> Done {
    "{}\n".to_owned().into()
}

/// Through the host's message field where it has one, and else by exit 1.
fn failed(host: &Host, fault: &Error) -> Done {
    output::message(&fault.report());
    let message =
        format!("connect is not watching for mail. {}: {fault}; {}", fault.code(), fault.hint());
    match host.shows_messages() {
        true => output::json(&json!({ "systemMessage": message })).into(),
        false => Done { text: String::new(), status: 1 },
    }
}

/// The ending of a mail hook whose own arguments are wrong, if that is what these are.
pub(crate) fn after_wrong_usage(arguments: &[OsString], fault: &Error) -> Option<Done> {
    arguments.get(1..3).is_some_and(|words| words == ["mail", "hook"]).then(|| {
        output::message(&fault.report());
        Done { text: String::new(), status: 1 }
    })
}
