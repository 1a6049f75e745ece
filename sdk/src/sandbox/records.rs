//! Memories, handoffs, traces, the vault and thoughts.

use std::time::Duration;

use serde_json::{Value, json};

use super::{
    account::spend_proof,
    reply::{self, Outcome, Refusal, body, ensure, parameter},
    state::{Caller, Memory, State},
};
use crate::{
    HandoffId, MemoryId, StrandId,
    api::{NewHandoff, NewMemory, NewTrace},
    keys::Thought,
    transport::Request,
};

fn ok(body: &Value) -> Outcome {
    Ok(reply::json(200, body))
}

fn not_found() -> Refusal {
    Refusal::new(404, "not_found")
}

fn limit(request: &Request, asked: &Value) -> usize {
    parameter(request, "limit")
        .and_then(|limit| limit.parse().ok())
        .or(asked["limit"].as_u64())
        .unwrap_or(20) as usize
}

/// Whether any word of the query is in `text`.
fn matches(asked: &Value, text: &str) -> bool {
    asked["query"]
        .as_str()
        .unwrap_or_default()
        .to_lowercase()
        .split_whitespace()
        .any(|word| text.to_lowercase().contains(word))
}

pub(super) fn memories(
    state: &mut State,
    request: &Request,
    caller: Caller,
    path: &[&str],
) -> Outcome {
    let (method, now, key) = (request.method().as_str(), state.now(), parameter(request, "key"));
    if (method, path) == ("POST", &[]) {
        let new: NewMemory = body(request)?;
        ensure(new.check().is_ok(), 400, "validation")?;
        new.identity_id.map(|id| state.identity(caller, &id.to_string())).transpose()?;
        let expires_at = new.ttl_seconds.map(|seconds| now + Duration::from_secs(seconds));
        let id = state.add_memory(caller.project_id, new, expires_at);
        return Ok(reply::json(201, &json!({ "id": id, "created_at": now, "kept": true })));
    }

    let asked: Value = body(request).unwrap_or_default();
    let identity =
        parameter(request, "identity_id").or(asked["identity_id"].as_str().map(str::to_owned));
    let is_wanted = |memory: &&Memory| {
        memory.project_id == caller.project_id
            && identity
                .as_ref()
                .is_none_or(|id| memory.new.identity_id.is_some_and(|own| own.to_string() == *id))
            && (key.is_none() || memory.new.key == key)
            && match path {
                ["search"] => matches(&asked, &memory.new.content),
                [id] => memory.id.to_string() == *id,
                _ => true,
            }
    };
    let found: Vec<_> = state.memories.iter().rev().filter(is_wanted).collect();
    let described = found.iter().take(limit(request, &asked)).map(|Memory { id, new, created_at, expires_at, .. }| {
        json!({
            "id": id, "type": new.kind, "content": new.content, "identity_id": new.identity_id, "key": new.key,
            "importance": new.importance.unwrap_or(0.5), "created_at": created_at, "expires_at": expires_at,
        })
    });
    let described: Vec<_> = described.collect();
    match (method, path) {
        ("GET", []) => ok(&json!({ "count": described.len(), "memories": described })),
        ("GET", [_]) => ok(described.first().ok_or_else(not_found)?),
        ("POST", ["search"]) => {
            ok(&json!({ "count": described.len(), "results": described, "mode": "text" }))
        }
        ("DELETE", _) if key.is_some() || path.len() == 1 => {
            let (owner, doomed): (_, Vec<MemoryId>) = (
                found.iter().find_map(|memory| memory.new.identity_id),
                found.iter().map(|memory| memory.id).collect(),
            );
            if let Some(owner) = owner {
                spend_proof(state.identity(caller, &owner.to_string())?, request, now)?;
                state.changed(owner, "memory");
            }
            state.memories.retain(|memory| !doomed.contains(&memory.id));
            ok(&json!({ "deleted": doomed.len() }))
        }
        _ => Err(not_found()),
    }
}

pub(super) fn handoffs(state: &mut State, request: &Request, caller: Caller) -> Outcome {
    if request.method() == "GET" {
        let author = parameter(request, "agent_id").unwrap_or_default();
        return ok(
            &json!({ "handoff": state.rows(caller, "handoffs").iter().rfind(|row| row["author_agent_id"] == author) }),
        );
    }
    let (new, now): (NewHandoff, _) = (body(request)?, state.now());
    ensure(new.check(now).is_ok(), 400, "invalid_handoff")?;
    state.identity(caller, &new.agent_id.to_string())?;
    let mut row = json!(new);
    (row["id"], row["created_at"]) = (json!(HandoffId::random()), json!(now));
    row["author_agent_id"] =
        row.as_object_mut().and_then(|members| members.remove("agent_id")).unwrap_or_default();
    state.rows(caller, "handoffs").push(row.clone());
    state.changed(new.agent_id, "handoffs");
    Ok(reply::json(201, &json!({ "handoff": row, "state": "current" })))
}

pub(super) fn traces(
    state: &mut State,
    request: &Request,
    caller: Caller,
    path: &[&str],
) -> Outcome {
    let (asked, now): (Value, _) = (body(request).unwrap_or_default(), state.now());
    let rows = state.rows(caller, "traces");
    match (request.method().as_str(), path) {
        ("POST", []) => {
            let new: NewTrace = body(request)?;
            ensure(new.check().is_ok(), 400, "validation")?;
            let trace_id = format!("tr_{:012x}", rows.len() + 1);
            rows.push(json!({
                "trace_id": trace_id, "decision_type": new.decision.kind, "decision_summary": new.decision.summary,
                "observations": new.reasoning.observations, "conclusion": new.reasoning.conclusion, "tags": new.tags,
                "parent_trace_id": new.parent_trace_id, "identity_id": new.identity_id, "created_at": now,
            }));
            Ok(reply::json(
                201,
                &json!({ "trace_id": trace_id, "created_at": now, "recorded": true }),
            ))
        }
        ("GET", []) => ok(
            &json!({ "traces": rows.iter().rev().take(limit(request, &asked)).collect::<Vec<_>>() }),
        ),
        ("GET", [id]) => {
            ok(rows.iter().find(|row| row["trace_id"] == *id).ok_or_else(not_found)?)
        }
        ("POST", ["search"]) => ok(
            &json!({ "results": rows.iter().filter(|row| matches(&asked, &row.to_string())).collect::<Vec<_>>() }),
        ),
        _ => Err(not_found()),
    }
}

pub(super) fn vault(
    state: &mut State,
    request: &Request,
    caller: Caller,
    path: &[&str],
) -> Outcome {
    let rows = state.rows(caller, "vault");
    let name =
        percent_encoding::percent_decode_str(path.first().unwrap_or(&"")).decode_utf8_lossy();
    let listing = |row: &Value| json!({ "name": row["name"], "version": row["version"] });
    let mut versions = rows.iter().filter(|row| row["name"] == *name);
    match (request.method().as_str(), path) {
        ("GET", []) => {
            let newest: std::collections::BTreeMap<_, _> =
                rows.iter().map(|row| (row["name"].as_str(), listing(row))).collect();
            ok(&json!({ "secrets": newest.into_values().collect::<Vec<_>>() }))
        }
        ("GET", [_]) => {
            let wanted =
                parameter(request, "version").and_then(|version| version.parse::<u64>().ok());
            ok(versions
                .rfind(|row| wanted.is_none_or(|version| row["version"] == version))
                .ok_or_else(not_found)?)
        }
        ("PUT", [_]) => {
            let mut row = Value::Object(body(request)?);
            (row["name"], row["version"], row["agent_encrypted"]) =
                (json!(name), json!(versions.count() + 1), json!(row["agent_encrypted"] == true));
            rows.push(row.clone());
            ok(&listing(&row))
        }
        ("DELETE", [_]) => {
            ensure(versions.next().is_some(), 404, "not_found")?;
            rows.retain(|row| row["name"] != *name);
            ok(&json!({ "name": name, "deleted": true }))
        }
        _ => Err(not_found()),
    }
}

pub(super) fn strands(
    state: &mut State,
    request: &Request,
    caller: Caller,
    path: &[&str],
) -> Outcome {
    let [strand, "thoughts"] = path else {
        ensure(request.method() == "POST" && path.is_empty(), 404, "not_found")?;
        let row = json!({ "id": StrandId::random(), "status": "active" });
        state.rows(caller, "strands").push(row.clone());
        return Ok(reply::json(201, &row));
    };
    ensure(state.rows(caller, "strands").iter().any(|row| row["id"] == *strand), 404, "not_found")?;
    if request.method() == "GET" {
        let after =
            parameter(request, "since_seq").and_then(|number| number.parse().ok()).unwrap_or(0);
        return ok(
            &json!({ "thoughts": state.rows(caller, strand).iter().skip(after).take(limit(request, &Value::Null)).collect::<Vec<_>>() }),
        );
    }
    let (thought, mut row, now): (Thought, Value, _) =
        (body(request)?, body(request)?, state.now());
    let signer = state.identities.iter().find(|identity| {
        identity.project_id == caller.project_id && row["signing_key_id"] == json!(identity.key_id)
    });
    ensure(
        signer
            .and_then(|signer| signer.root)
            .is_some_and(|key| thought.verify(&key, strand).is_ok()),
        401,
        "signature_invalid",
    )?;
    let rows = state.rows(caller, strand);
    (row["sequence_num"], row["created_at"]) = (json!(rows.len() + 1), json!(now));
    rows.push(row.clone());
    Ok(reply::json(201, &row))
}
