use super::{Code, Error, Result};

/// Runs file or helper work off the executor.
pub(crate) async fn blocking<T: Send + 'static>(
    work: impl FnOnce() -> Result<T> + Send + 'static,
) -> Result<T> {
    tokio::task::spawn_blocking(work).await.unwrap_or_else(|stopped| {
        match stopped.try_into_panic() {
            Ok(panic) => std::panic::resume_unwind(panic),
            Err(cause) => Err(Error::new(Code::Internal, cause, "keep the runtime running")),
        }
    })
}
