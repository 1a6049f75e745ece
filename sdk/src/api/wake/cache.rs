//! Keeps wakes for five minutes, and makes one request for any number of callers.

use std::{
    collections::HashMap,
    sync::{
        Arc, Mutex, PoisonError,
        atomic::{AtomicU64, Ordering::SeqCst},
    },
    time::Duration,
};

use secrecy::ExposeSecret;

use super::{Wake, WakeRequest};
use crate::{Credential, Digest, Error, Result, Timestamp};

const LIFE: Duration = Duration::from_mins(5);
const MAX_ENTRIES: usize = 256;

type Entries = HashMap<(Digest, WakeRequest), Arc<tokio::sync::Mutex<Entry>>>;

/// Events are ordered by numbered moments and not by a clock, which could give two the same time.
#[derive(Default)]
pub(crate) struct WakeCache {
    entries: Mutex<Entries>,
    moments: AtomicU64,
    cleared: AtomicU64,
}

#[derive(Default)]
struct Entry {
    /// The wake, the moment that its request began, and the time.
    fetched: Option<(Arc<Wake>, u64, Timestamp)>,
    /// The last failure, and the moment that it came.
    failed: Option<(Error, u64)>,
}

impl WakeCache {
    /// Makes every wake stale, those still on their way included. Their ETags are kept.
    pub(crate) fn clear(&self) {
        self.cleared.fetch_max(self.moment(), SeqCst);
    }

    pub(crate) fn clear_on_drop(&self) -> impl Drop {
        struct Guard<'a>(&'a WakeCache);

        impl Drop for Guard<'_> {
            fn drop(&mut self) {
                self.0.clear();
            }
        }
        Guard(self)
    }

    pub(super) async fn get<F: Future<Output = Result<Arc<Wake>>>>(
        &self,
        credential: &Credential,
        request: &WakeRequest,
        must_ask: bool,
        now: impl Fn() -> Timestamp,
        fetch: impl FnOnce(Option<Arc<Wake>>) -> F,
    ) -> Result<Arc<Wake>> {
        let arrived = self.moment();
        let not_before = if must_ask { arrived } else { self.cleared.load(SeqCst) };
        let entry = self.entry(credential, request);
        let mut entry = entry.lock().await;

        let time = now();
        match (&entry.fetched, &entry.failed) {
            (Some((wake, began, at)), _)
                if *began > not_before && (*at..*at + LIFE).contains(&time) =>
            {
                return Ok(wake.clone());
            }
            // Whoever waited behind a failure shares it, and does not ask again in turn.
            (_, Some((failure, came))) if *came > arrived => return Err(failure.clone()),
            _ => {}
        }
        let began = self.moment();
        // Taken, so that a refused credential leaves nothing behind to serve.
        let outcome = fetch(entry.fetched.take().map(|(wake, ..)| wake)).await;
        *entry = match &outcome {
            Ok(wake) => Entry { fetched: Some((wake.clone(), began, time)), failed: None },
            Err(failure) => Entry { fetched: None, failed: Some((failure.clone(), self.moment())) },
        };
        outcome
    }

    fn moment(&self) -> u64 {
        self.moments.fetch_add(1, SeqCst) + 1
    }

    fn entry(
        &self,
        credential: &Credential,
        request: &WakeRequest,
    ) -> Arc<tokio::sync::Mutex<Entry>> {
        let key = (Digest::of(credential.expose_secret()), request.clone());
        let mut entries = self.entries.lock().unwrap_or_else(PoisonError::into_inner);
        if entries.len() >= MAX_ENTRIES && !entries.contains_key(&key) {
            entries
                .extract_if(|_, entry| Arc::strong_count(entry) == 1)
                .take(MAX_ENTRIES / 4)
                .for_each(drop);
        }
        entries.entry(key).or_default().clone()
    }
}
