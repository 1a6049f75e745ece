//! An async runtime, for the commands that need one.

use agenttool_sdk::{Code, Error, Result};

/// Not inlined, so that a caller's offline path does not carry a future's stack frame.
#[inline(never)]
pub(crate) fn block_on<T>(work: impl Future<Output = Result<T>>) -> Result<T> {
    let runtime =
        tokio::runtime::Builder::new_current_thread().enable_all().build().map_err(|cause| {
            Error::new(
                Code::Internal,
                format_args!("cannot start: {cause}"),
                "check this process's limits",
            )
        })?;
    let result = runtime.block_on(work);
    // A name look-up that outlived the deadline must not hold the process.
    runtime.shutdown_background();
    result
}

/// Runs work that blocks, such as on a lock or a child process.
pub(crate) async fn aside<T: Send + 'static>(
    work: impl FnOnce() -> Result<T> + Send + 'static,
) -> Result<T> {
    tokio::task::spawn_blocking(work).await.map_err(|_| {
        Error::new(Code::Internal, "the work stopped", "check what it changed, then try again")
    })?
}
