//! `/v1/wake/voice`: word that a wake has changed.

use std::{
    fmt,
    pin::Pin,
    task::{Context, Poll},
    time::Duration,
};

use backon::{BackoffBuilder, ExponentialBackoff, ExponentialBuilder};
use futures_util::{Stream, StreamExt, stream};
use http::{HeaderValue, header};
use serde::{Deserialize, Serialize};
use serde_json::Value;
use tokio::time::{Instant, sleep, timeout};

use crate::{
    Code, Error, IdentityId, Result,
    api::{Call, Client},
    transport::Events,
};

const EVENT_STREAM: &str = "text/event-stream";
const MAX_EVENT_BYTES: usize = 64 << 10;
/// Three of the server's keepalives.
const LONGEST_SILENCE: Duration = Duration::from_secs(45);
/// A stream that lasted this long ended routinely, and is opened again at once.
const ROUTINE_LIFE: Duration = Duration::from_secs(1);
const BACKOFF: ExponentialBuilder = ExponentialBuilder::new()
    .with_min_delay(Duration::from_millis(250))
    .with_max_delay(Duration::from_secs(30))
    .without_max_times()
    .with_jitter();

/// What a [`WakeChanges`] stream tells.
#[derive(Clone, Debug, Serialize)]
#[serde(tag = "event", rename_all = "snake_case")]
#[non_exhaustive]
pub enum WakeEvent {
    /// The stream has opened, or opened again. Changes in between are not replayed, so fetch the wake.
    Connected,
    /// Something changed, so fetch the wake.
    Changed(WakeChange),
    /// The stream could not be opened, and will be tried again.
    Interrupted {
        /// Why.
        cause: Error,
    },
}

/// One change.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default)]
#[non_exhaustive]
pub struct WakeChange {
    /// The part of the wake: `memory`, `handoffs`, `traces` and so on.
    pub key: String,
    /// What happened to it: `added`, `updated` and so on.
    pub kind: String,
    /// Ids of what changed.
    pub context: Value,
}

/// A stream that reconnects by itself. It ends only after an error that trying again cannot cure.
pub struct WakeChanges(Pin<Box<dyn Stream<Item = Result<WakeEvent>> + Send>>);

impl WakeChanges {
    /// The next event. Cancelling the wait loses nothing.
    pub async fn next(&mut self) -> Option<Result<WakeEvent>> {
        self.0.next().await
    }
}

impl Stream for WakeChanges {
    type Item = Result<WakeEvent>;

    fn poll_next(mut self: Pin<&mut Self>, context: &mut Context<'_>) -> Poll<Option<Self::Item>> {
        self.0.as_mut().poll_next(context)
    }
}

impl fmt::Debug for WakeChanges {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("WakeChanges").finish_non_exhaustive()
    }
}

impl Client {
    /// Follows changes to an identity's wake; with `keys`, only to those parts.
    ///
    /// Each event empties the wake cache, so [`Client::wake`] after it is current.
    pub fn wake_changes(&self, identity: IdentityId, keys: &[&str]) -> WakeChanges {
        let call = Call::get("/v1/wake/voice")
            .query("identity_id", identity)
            .query_if("keys", Some(keys.join(",")).filter(|keys| !keys.is_empty()))
            .header(header::ACCEPT, HeaderValue::from_static(EVENT_STREAM))
            .expecting(EVENT_STREAM);
        let follower = Follower {
            client: self.clone(),
            call,
            open: None,
            backoff: BACKOFF.build(),
            pause: Duration::ZERO,
        };
        WakeChanges(Box::pin(
            stream::unfold(Some(follower), |follower| async {
                let mut follower = follower?;
                let event = follower.next().await;
                let goes_on = event.is_ok();
                Some((event, goes_on.then_some(follower)))
            })
            .fuse(),
        ))
    }
}

struct Follower {
    client: Client,
    call: Call,
    open: Option<(Events, Instant)>,
    backoff: ExponentialBackoff,
    pause: Duration,
}

impl Follower {
    async fn next(&mut self) -> Result<WakeEvent> {
        loop {
            let Some((events, opened)) = &mut self.open else {
                sleep(self.pause).await;
                match self.connect().await {
                    Ok(events) => self.open = Some((events, Instant::now())),
                    Err(cause) if cause.is_outage() => return Ok(self.interrupted(cause)),
                    Err(refused) => return Err(refused),
                }
                continue;
            };
            let (event, opened) = (timeout(LONGEST_SILENCE, events.next()).await, *opened);
            let event = event.ok().and_then(|event| event.ok().flatten());
            let told = match event
                .as_ref()
                .map(|event| (event.name.as_deref().unwrap_or_default(), &event.data))
            {
                Some(("connected", _)) => WakeEvent::Connected,
                // Even a change that cannot be read is a change.
                Some(("change", data)) => {
                    WakeEvent::Changed(serde_json::from_str(data).unwrap_or_default())
                }
                Some(("rejected", _)) => {
                    let message = "the service has too many streams open for this identity";
                    return Ok(self.interrupted(Error::new(
                        Code::RemoteRefused,
                        message,
                        "close one of the others",
                    )));
                }
                Some(("refresh" | "disconnect", _)) | None => {
                    self.close(opened.elapsed() >= ROUTINE_LIFE);
                    continue;
                }
                Some(_) => continue,
            };
            self.client.wake_cache().clear();
            return Ok(told);
        }
    }

    async fn connect(&mut self) -> Result<Events> {
        let deadline = self.client.deadline();
        let credential = self.client.credential(deadline).await?;
        Ok(self.client.open(&self.call, Some(&credential), deadline).await?.events(MAX_EVENT_BYTES))
    }

    fn close(&mut self, is_routine: bool) {
        self.open = None;
        if is_routine {
            (self.backoff, self.pause) = (BACKOFF.build(), Duration::ZERO);
        } else {
            self.pause = self.backoff.next().unwrap_or_default();
        }
    }

    fn interrupted(&mut self, cause: Error) -> WakeEvent {
        self.close(false);
        self.pause = self
            .pause
            .max(cause.refusal().and_then(|refusal| refusal.retry_after).unwrap_or_default());
        WakeEvent::Interrupted { cause }
    }
}
