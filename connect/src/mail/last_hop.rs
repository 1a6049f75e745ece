//! Passes a wake on to a program or a tmux pane. No mail goes with it.

use std::{
    io,
    process::{Command, Stdio},
    sync::{
        Arc,
        atomic::{AtomicBool, Ordering},
    },
    thread,
    time::Duration,
};

use agenttool_sdk::{Code, Error, Result, mailbox::Wake};
use clap::Args;

use crate::usage;

/// A program that takes a quick run of keys for a paste would take Enter as part of it.
const PAUSE_BEFORE_ENTER: Duration = Duration::from_millis(200);

#[derive(Clone, Debug, Args)]
pub(crate) struct LastHopArgs {
    /// Run this at each wake; quoted words or a JSON array, run with no shell
    #[arg(long, value_name = "ARGV")]
    exec: Option<String>,
    /// Type a fixed notice into this tmux pane at each wake
    #[arg(long, value_name = "TARGET", value_parser = clap::builder::NonEmptyStringValueParser::new())]
    tmux: Option<String>,
    /// Press Enter after the notice, which can approve a prompt that is open there
    #[arg(long, requires = "tmux")]
    submit: bool,
}

#[derive(Clone)]
pub(crate) struct LastHop {
    argv: Option<Vec<String>>,
    pane: Option<String>,
    submits: bool,
    /// So that a wake which is repeated for the program is not typed again.
    is_typed: Arc<AtomicBool>,
    notice: String,
    secret_variables: Vec<String>,
}

impl LastHopArgs {
    /// `describe` gives the notice, and the variables that must not be passed on.
    pub(crate) fn prepare(
        &self,
        describe: impl FnOnce() -> Result<(String, Vec<String>)>,
    ) -> Result<Option<LastHop>> {
        if self.exec.is_none() && self.tmux.is_none() {
            return Ok(None);
        }
        let argv = self.exec.as_deref().map(|line| usage::argv("--exec", line)).transpose()?;
        let (notice, secret_variables) = describe()?;
        Ok(Some(LastHop {
            argv,
            pane: self.tmux.as_deref().map(exact_target),
            is_typed: Arc::default(),
            submits: self.submit,
            notice,
            secret_variables,
        }))
    }
}

impl LastHop {
    /// Blocks until each program has ended.
    pub(crate) fn pass_on(&self, wake: &Wake) -> Result<()> {
        if let Some(pane) = self.pane.as_ref().filter(|_| !self.is_typed.load(Ordering::Relaxed)) {
            let keys = |keys: &[&str]| {
                self.run("tmux", Command::new("tmux").args(["send-keys", "-t", pane]).args(keys))
            };
            // The space also keeps tmux from taking a last `;` as its own.
            keys(&["-l", "--", &format!("{} ", self.notice)])?;
            if self.submits {
                thread::sleep(PAUSE_BEFORE_ENTER);
                keys(&["Enter"])?;
            }
        }
        let Some([program, arguments @ ..]) = self.argv.as_deref() else { return Ok(()) };
        let mut command = Command::new(program);
        command.args(arguments).envs([
            ("CONNECT_AGENT", wake.agent.to_string()),
            ("CONNECT_UNREAD", wake.reading.unread.to_string()),
            ("CONNECT_NOTICE", self.notice.clone()),
        ]);
        let ran = self.run("the --exec program", &mut command);
        self.is_typed.store(ran.is_err(), Ordering::Relaxed);
        ran
    }

    fn run(&self, what: &str, command: &mut Command) -> Result<()> {
        self.secret_variables.iter().for_each(|name| _ = command.env_remove(name));
        // Our stdout is one line a wake.
        let fault = match command.stdin(Stdio::null()).stdout(io::stderr()).status() {
            Ok(status) if status.success() => return Ok(()),
            Ok(status) => format!("failed ({status})"),
            Err(cause) => format!("cannot start: {cause}"),
        };
        let hint = "try it yourself; a wake is repeated until it is passed on";
        Err(Error::new(Code::WakeUndelivered, format_args!("{what} {fault}"), hint))
    }
}

/// Left to itself, tmux takes `worker` for `worker-2` once `worker` is gone.
fn exact_target(target: &str) -> String {
    match target.contains(':') {
        _ if target.starts_with(['%', '@', '$', '=', ':', '{']) => target.to_owned(),
        true => format!("={target}"),
        false if target.contains('.') => target.to_owned(),
        false => format!("={target}:"),
    }
}
