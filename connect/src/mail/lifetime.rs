//! What ends a watcher: a signal, or the end of its session's process. The end of stdin does not.

use std::future::pending;

/// Resolves on SIGINT or SIGTERM, with that signal, or once `process` is gone.
#[cfg(unix)]
pub(crate) async fn ended(process: Option<u32>) -> Option<i32> {
    use signal_hook::consts::{SIGINT, SIGTERM};

    tokio::select! {
        () = signalled(SIGINT) => Some(SIGINT),
        () = signalled(SIGTERM) => Some(SIGTERM),
        () = gone(process) => None,
    }
}

#[cfg(unix)]
async fn signalled(signal: i32) {
    let listen = || {
        let (heard, told) = std::os::unix::net::UnixStream::pair()?;
        heard.set_nonblocking(true)?;
        let heard = tokio::net::UnixStream::from_std(heard)?;
        signal_hook::low_level::pipe::register(signal, told).map(|_| heard)
    };
    // With no handler the signal ends the process by itself.
    let Ok(heard) = listen() else { return pending().await };
    while heard.readable().await.is_ok() && heard.try_read(&mut [0]).is_err() {}
}

#[cfg(unix)]
async fn gone(process: Option<u32>) {
    use rustix::{
        io::Errno,
        process::{Pid, test_kill_process},
    };

    let Some(process) = process.and_then(|id| Pid::from_raw(id.try_into().ok()?)) else {
        return pending().await;
    };
    while test_kill_process(process) != Err(Errno::SRCH) {
        tokio::time::sleep(std::time::Duration::from_secs(1)).await;
    }
}

#[cfg(not(unix))]
pub(crate) async fn ended(_: Option<u32>) -> Option<i32> {
    pending().await
}

/// The process that started this one.
pub(crate) fn parent() -> Option<u32> {
    #[cfg(unix)]
    return Some(std::os::unix::process::parent_id());
    #[cfg(not(unix))]
    None
}

/// Ends as the signal would have ended us, now that all is tidied up.
pub(crate) fn obey(signal: Option<i32>) {
    #[cfg(unix)]
    signal
        .into_iter()
        .for_each(|signal| _ = signal_hook::low_level::emulate_default_handler(signal));
    #[cfg(not(unix))]
    let _ = signal;
}
