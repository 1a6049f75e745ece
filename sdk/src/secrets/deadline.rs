use std::{sync::mpsc, thread, time::Duration};

use super::unavailable;
use crate::Result;

/// Runs `work` on its own thread and stops waiting for it after `timeout`.
///
/// Pipes, helpers and keyrings can block for ever and cannot be cancelled, so a thread that
/// overruns is left behind.
pub(super) fn within<T: Send + 'static>(
    timeout: Duration,
    what: &str,
    work: impl FnOnce() -> Result<T> + Send + 'static,
) -> Result<T> {
    let overran = || {
        let message = format_args!("{what} gave no answer within {timeout:.1?}");
        Err(unavailable(message, "check that it is unlocked and does not wait for input"))
    };
    run_for(timeout, work).unwrap_or_else(overran)
}

pub(super) fn run_for<T: Send + 'static>(
    timeout: Duration,
    work: impl FnOnce() -> T + Send + 'static,
) -> Option<T> {
    let (sender, receiver) = mpsc::sync_channel(1);
    thread::spawn(move || sender.send(work()).is_ok());
    receiver.recv_timeout(timeout).ok()
}
