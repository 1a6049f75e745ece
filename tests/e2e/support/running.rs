//! A process that keeps running, and what it prints meanwhile.

use std::{
    io::{BufRead, BufReader, Read, Write},
    process::{Child, ExitStatus},
    sync::mpsc::{self, Receiver},
    thread,
    time::{Duration, Instant},
};

use serde_json::Value;

use super::Run;

/// Long enough for a loaded machine. Only a failing test waits it out.
const PATIENCE: Duration = Duration::from_secs(20);

pub(crate) struct Running {
    pub(crate) child: Child,
    stdout: Receiver<String>,
    stderr: Receiver<String>,
}

fn lines(pipe: impl Read + Send + 'static) -> Receiver<String> {
    let (sender, receiver) = mpsc::channel();
    thread::spawn(move || {
        BufReader::new(pipe).lines().map_while(Result::ok).try_for_each(|line| sender.send(line))
    });
    receiver
}

impl Run {
    /// Starts it with its input written and its stdin closed.
    pub(crate) fn start(mut self) -> Running {
        let mut child = self.command.spawn().unwrap();
        let _ = child.stdin.take().unwrap().write_all(&self.input);
        let (stdout, stderr) =
            (lines(child.stdout.take().unwrap()), lines(child.stderr.take().unwrap()));
        Running { child, stdout, stderr }
    }
}

impl Running {
    #[track_caller]
    pub(crate) fn line(&self) -> String {
        self.stdout
            .recv_timeout(PATIENCE)
            .unwrap_or_else(|_| panic!("no line; stderr: {:?}", self.complaints()))
    }

    #[track_caller]
    pub(crate) fn wake(&self) -> Value {
        serde_json::from_str(&self.line()).unwrap()
    }

    #[track_caller]
    pub(crate) fn complaint(&self) -> String {
        self.stderr.recv_timeout(PATIENCE).unwrap()
    }

    pub(crate) fn complaints(&self) -> String {
        self.stderr.try_iter().collect::<Vec<_>>().join("\n")
    }

    /// Gives the lines that it had printed.
    pub(crate) fn kill(mut self) -> Vec<String> {
        assert_eq!(self.child.try_wait().unwrap(), None, "{}", self.complaints());
        self.child.kill().unwrap();
        self.stdout.iter().collect()
    }

    pub(crate) fn forget_lines(&self) {
        self.stdout.try_iter().for_each(drop);
    }

    /// Requires that it is still running, and prints nothing for a while.
    #[track_caller]
    pub(crate) fn stays_quiet(&mut self) {
        assert_eq!(self.stdout.recv_timeout(Duration::from_millis(600)).ok(), None);
        assert_eq!(self.child.try_wait().unwrap(), None, "{}", self.complaints());
    }

    #[track_caller]
    pub(crate) fn ended(&mut self) -> ExitStatus {
        eventually(|| self.child.try_wait().unwrap().is_some());
        self.child.wait().unwrap()
    }
}

impl Drop for Running {
    fn drop(&mut self) {
        let _ = self.child.kill().and_then(|()| self.child.wait());
    }
}

#[track_caller]
pub(crate) fn eventually(mut holds: impl FnMut() -> bool) {
    let started = Instant::now();
    while !holds() {
        assert!(started.elapsed() < PATIENCE, "it never came to hold");
        thread::sleep(Duration::from_millis(10));
    }
}
