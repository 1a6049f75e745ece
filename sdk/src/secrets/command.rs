//! Reads a secret from the output of a helper program.

use std::{
    process::{Command, Stdio},
    thread,
    time::{Duration, Instant},
};

use super::{deadline, source::read_secret, unavailable};
use crate::{Credential, Result};

const WHAT: &str = "the credential command";
const TRY_IT: &str = "run it yourself: it must print the token alone and exit 0";

/// Runs `argv` with no shell. Messages name no word of it, since one could be the secret.
pub(super) fn run(argv: &[String], timeout: Duration) -> Result<Credential> {
    let started = Instant::now();
    let (program, arguments) =
        argv.split_first().ok_or_else(|| unavailable(format_args!("{WHAT} is empty"), TRY_IT))?;
    let mut child = Command::new(program)
        .args(arguments)
        .stdin(Stdio::null())
        .stdout(Stdio::piped())
        .stderr(Stdio::null())
        .spawn()
        .map_err(|cause| unavailable(format_args!("{WHAT} cannot start: {cause}"), TRY_IT))?;
    let stdout = child.stdout.take().expect("stdout is piped");
    let credential = deadline::within(timeout, WHAT, || read_secret(WHAT, stdout));

    // Its output ends as it exits, so this rarely waits.
    let status = loop {
        match child.try_wait() {
            Ok(None) if started.elapsed() < timeout => thread::sleep(Duration::from_micros(200)),
            ended => break ended.ok().flatten(),
        }
    };
    match status {
        Some(status) if status.success() => credential,
        Some(status) => Err(unavailable(format_args!("{WHAT} failed ({status})"), TRY_IT)),
        None => {
            // It can only fail if the child has exited after all.
            let _ = child.kill().and_then(|()| child.wait());
            credential.and(Err(unavailable(format_args!("{WHAT} did not exit"), TRY_IT)))
        }
    }
}
