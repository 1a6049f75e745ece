//! Hints from the relay's event stream.

use std::{sync::Arc, time::Duration};

use http::{HeaderValue, Method};
use serde_json::json;
use tokio::time::{Instant, timeout};

use super::{
    Relay,
    wire::{SESSION, request},
};
use crate::{
    Digest, Error, Result,
    mailbox::{AgentName, StateFolder, hints::Bell},
};

/// Each stream holds one of the ten connections that all agents at an address share.
const STREAMS_PER_USER: usize = 4;
/// The relay sends a comment every 20 s.
const SILENCE: Duration = Duration::from_secs(50);
const FIRST_RETRY: Duration = Duration::from_millis(500);
/// An attempt costs four requests, of a shared 200 a minute.
const LONGEST_RETRY: Duration = Duration::from_secs(300);
const RETRY_AFTER_A_REFUSAL: Duration = Duration::from_secs(30);
const FAREWELL: Duration = Duration::from_millis(500);

/// Keeps a stream open while the relay has room for one. Without it, the watcher polls.
pub(super) async fn follow(relay: Relay, agent: AgentName, folder: StateFolder, bell: Arc<Bell>) {
    let (turns, mut retry) =
        (format!("push-{:.16}", Digest::of(relay.origin().as_str())), FIRST_RETRY);
    loop {
        let mut wait = RETRY_AFTER_A_REFUSAL;
        if let Some(_turn) = folder.take_turn(&turns, STREAMS_PER_USER) {
            let (mut session, started) = (None, Instant::now());
            let at_least = tokio::select! {
                ended = listen(&relay, &agent, &mut session, &bell) => ended.err().map(rest_after),
                () = bell.crowded.notified() => Some(LONGEST_RETRY),
                () = bell.closed() => None,
            };
            bell.set_pushing(false);
            if let Some(id) = session {
                let _ = timeout(FAREWELL, relay.exchange(Method::DELETE, Some(&id), None)).await;
            }
            if started.elapsed() > SILENCE {
                retry = FIRST_RETRY;
            }
            wait = retry.max(at_least.unwrap_or_default());
            retry = (retry * 2).min(LONGEST_RETRY);
        }
        if timeout(wait, bell.closed()).await.is_ok() {
            return;
        }
    }
}

/// A daemon that is restarting is tried again soon, and one that said no is left alone.
fn rest_after(failure: Error) -> Duration {
    match failure.refusal() {
        Some(refusal) => refusal.retry_after.unwrap_or_default().max(RETRY_AFTER_A_REFUSAL),
        None if failure.is_outage() => Duration::ZERO,
        None => RETRY_AFTER_A_REFUSAL,
    }
}

async fn listen(
    relay: &Relay,
    agent: &AgentName,
    session: &mut Option<HeaderValue>,
    bell: &Bell,
) -> Result<()> {
    let client = json!({ "name": "connect", "version": env!("CARGO_PKG_VERSION") });
    let hello =
        json!({ "protocolVersion": "2025-06-18", "capabilities": {}, "clientInfo": client });
    let opened = relay.exchange(Method::POST, None, Some(request("initialize", hello))).await?;
    // Without a session, subscribing reports success and nothing ever comes.
    let id = opened.reply.headers.get(SESSION).ok_or_else(|| relay.misshapen())?;
    let id = Some(&*session.insert(id.clone()));
    relay.result(opened).await?;

    let ready = json!({ "jsonrpc": "2.0", "method": "notifications/initialized" });
    relay.exchange(Method::POST, id, Some(ready)).await?;
    let subscribe =
        request("resources/subscribe", json!({ "uri": format!("relay://inbox/{agent}") }));
    relay.result(relay.exchange(Method::POST, id, Some(subscribe)).await?).await?;
    let mut stream = relay.exchange(Method::GET, id, None).await?.reply;
    stream.require_media_type("text/event-stream")?;

    bell.set_pushing(true);
    while let Some(chunk) = timeout(SILENCE, stream.chunk()).await.unwrap_or(Ok(None))? {
        // An event says only that something changed, so any line but a comment will do.
        if chunk
            .trim_ascii()
            .split(|&byte| byte == b'\n')
            .any(|line| !matches!(line, [] | [b':', ..]))
        {
            bell.ring();
        }
    }
    Ok(())
}
