//! The wake in each form, its observation and its change stream. The text is the sandbox's own.

use std::time::Duration;

use bytes::Bytes;
use http::{Response, header};
use serde_json::{Value, json};
use tokio::sync::broadcast;

use super::{
    reply::{self, Outcome, Refusal, Reply, header_of, parameter},
    state::{Caller, Identity, State},
};
use crate::{
    Digest,
    api::{Profile, WakeFormat, wake::observe},
    transport::Request,
};

/// On a reply, has the server keep its body open for these frames, and then cut it.
#[derive(Clone)]
pub(super) struct Subscription {
    pub(super) frames: std::sync::Arc<broadcast::Receiver<Bytes>>,
    pub(super) life: Duration,
}

fn named<'a>(
    state: &'a mut State,
    request: &Request,
    caller: Caller,
) -> Result<&'a mut Identity, Refusal> {
    let any = state
        .identities
        .iter()
        .find(|identity| identity.project_id == caller.project_id)
        .map(|identity| identity.id.to_string());
    state.identity(caller, &parameter(request, "identity_id").or(any).unwrap_or_default())
}

fn typed(media_type: &str, body: impl Into<Bytes>) -> Reply {
    Response::builder()
        .header(header::CONTENT_TYPE, media_type)
        .body(body.into())
        .expect("the media types are constants")
}

fn open_handoffs(state: &mut State, caller: Caller) -> Vec<Value> {
    let rows = &*state.rows(caller, "handoffs");
    let is_open = |row: &&Value| {
        row["status"] != "complete"
            && rows.iter().all(|later| later["supersedes_handoff_id"] != row["id"])
    };
    rows.iter().rev().filter(is_open).cloned().collect()
}

pub(super) fn handoffs(state: &mut State, caller: Caller) -> Reply {
    let open = json!({ "active": open_handoffs(state, caller), "stale": [], "projection_status": "complete" });
    reply::json(200, &json!({ "you_have_handoffs": open }))
}

pub(super) fn wake(state: &mut State, request: &Request, caller: Caller) -> Outcome {
    let format = parameter(request, "format")
        .and_then(|format| format.parse().ok())
        .unwrap_or(WakeFormat::Json);
    let profile =
        parameter(request, "profile").map_or(Ok(Profile::Full), |profile| profile.parse());
    let profile = profile.map_err(|_| Refusal::new(400, "unknown_wake_profile"))?;
    reply::ensure(parameter(request, "facet").is_none(), 400, "facet_not_declared")?;
    let handoff = open_handoffs(state, caller).into_iter().next().unwrap_or_default();
    let &mut Identity { id, ref name, wake_version, .. } = named(state, request, caller)?;

    let (name, stable) = (name.clone(), format!("# {name}\n\n{}", id.did()));
    let recent = state
        .memories
        .iter()
        .rev()
        .filter(|memory| memory.project_id == caller.project_id && profile == Profile::Full);
    let recent: Vec<_> = recent.take(20).map(|memory| memory.new.content.as_str()).collect();
    let changing: String = recent
        .iter()
        .chain(&handoff["task_summary"].as_str())
        .map(|line| format!("- {line}\n"))
        .collect();
    let text = format!("{stable}\n\n{changing}");
    let mut body = match format {
        WakeFormat::Anthropic => json!({ "system": [
            { "type": "text", "text": stable, "cache_control": { "type": "ephemeral" } },
            { "type": "text", "text": changing },
        ] }),
        WakeFormat::OpenAi => json!({ "messages": [{ "role": "system", "content": text }] }),
        WakeFormat::Gemini => json!({ "systemInstruction": { "parts": [{ "text": text }] } }),
        WakeFormat::Cohere => json!({ "preamble": text }),
        _ if profile == Profile::Full => {
            json!({ "project": { "id": caller.project_id }, "you_remember": { "recent": recent } })
        }
        _ => json!({
            "_format": "wake-brief/v1",
            "addressed_at": state.now(),
            "identity": { "agent": { "id": id, "did": id.did(), "name": name, "wake_version": wake_version }, "project": { "id": caller.project_id } },
            "start_here": { "summary": handoff["task_summary"] },
            "you_have_handoff": handoff,
            "handoff_projection": { "projection_status": "complete" },
        }),
    };
    body["_meta"] = json!({ "profile": profile.to_string() });
    let body = if matches!(format, WakeFormat::Markdown | WakeFormat::Text) {
        text
    } else {
        body.to_string()
    };

    let etag = format!("W/\"{}\"", Digest::of(&body));
    let is_known = header_of(request, "if-none-match") == Some(&etag);
    let reply = Response::builder()
        .status(if is_known { 304 } else { 200 })
        .header(header::CONTENT_TYPE, format.media_type());
    let reply = reply.header(header::ETAG, etag).header("x-wake-profile", profile.to_string());
    Ok(reply.body(if is_known { Bytes::new() } else { body.into() }).expect("each header is ASCII"))
}

pub(super) fn observation(state: &mut State, request: &Request, caller: Caller) -> Outcome {
    let identity = named(state, request, caller)?;
    Ok(typed(
        observe::MEDIA_TYPE,
        observe::envelope(identity.id, "active", identity.wake_version).to_string(),
    ))
}

pub(super) fn voice(state: &mut State, request: &Request, caller: Caller) -> Outcome {
    let life = state.stream_life;
    let identity = named(state, request, caller)?;
    let mut reply = typed(
        "text/event-stream",
        format!("event: connected\ndata: {}\n\n", json!({ "identity_id": identity.id })),
    );
    reply
        .extensions_mut()
        .insert(Subscription { frames: identity.changes.subscribe().into(), life });
    Ok(reply)
}
