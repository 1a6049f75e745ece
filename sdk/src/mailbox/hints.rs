//! Signs that it is worth peeking now. A hint is never itself a wake, and a lost one only delays it.

use std::sync::{
    Arc,
    atomic::{AtomicBool, Ordering},
};

use tokio::{sync::Notify, task::JoinSet};

/// What a watcher shares with its sources of hints.
#[derive(Debug, Default)]
pub(super) struct Bell {
    hint: Notify,
    is_pushing: AtomicBool,
    /// The relay has refused a request, and wants its connections back.
    pub(super) crowded: Notify,
    pub(super) closing: tokio::sync::watch::Sender<bool>,
}

impl Bell {
    /// Hints that come before the watcher looks count as one.
    pub(super) fn ring(&self) {
        self.hint.notify_one();
    }

    pub(super) async fn rung(&self) {
        self.hint.notified().await;
    }

    pub(super) fn is_pushing(&self) -> bool {
        self.is_pushing.load(Ordering::Relaxed)
    }

    /// Nothing is replayed across either change, so both are hints.
    #[cfg(feature = "relay")]
    pub(super) fn set_pushing(&self, is_pushing: bool) {
        if self.is_pushing.swap(is_pushing, Ordering::Relaxed) != is_pushing {
            self.ring();
        }
    }

    pub(super) async fn closed(&self) {
        // We hold the sender, so this cannot fail.
        let _ = self.closing.subscribe().wait_for(|is_closing| *is_closing).await;
    }
}

/// The tasks that ring the bell. Dropping this ends them.
#[derive(Debug, Default)]
pub(super) struct Hints {
    pub(super) bell: Arc<Bell>,
    tasks: JoinSet<()>,
}

impl Hints {
    pub(super) fn add<F: Future<Output = ()> + Send + 'static>(
        &mut self,
        task: impl FnOnce(Arc<Bell>) -> F,
    ) {
        self.tasks.spawn(task(self.bell.clone()));
    }

    /// Lets each task tidy up.
    pub(super) async fn close(self) {
        self.bell.closing.send_replace(true);
        self.tasks.join_all().await;
    }
}
