//! Bearers and grants.

use std::time::Duration;

use secrecy::ExposeSecret;
use serde::Deserialize;
use serde_json::{Value, json};

use super::{
    reply::{self, Outcome, Refusal, body, ensure},
    state::{Caller, State},
};
use crate::{
    GrantId, Timestamp,
    api::{ApiKey, Grant},
    transport::Request,
};

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct WantedGrant {
    grant_id: GrantId,
    expires_at: Timestamp,
}

pub(super) fn keys(state: &mut State, request: &Request, caller: Caller, path: &[&str]) -> Outcome {
    let owned = state.keys.values().filter(|(project, _)| *project == caller.project_id);
    let owned: Vec<_> = owned
        .map(|(_, key)| ApiKey { is_current: key.id == caller.key_id, ..key.clone() })
        .collect();
    match (request.method().as_str(), path) {
        ("GET", []) => Ok(reply::json(200, &json!({ "count": owned.len(), "keys": owned }))),
        ("POST", []) => {
            let wanted: Value = body(request)?;
            let life = wanted["expires_in_days"]
                .as_u64()
                .map(|days| Duration::from_hours(days.min(3650) * 24));
            let (bearer, key) =
                state.add_key(caller.project_id, wanted["name"].as_str().map(str::to_owned), life);
            let mut made = json!(key);
            made["key"] = bearer.expose_secret().into();
            Ok(reply::json(201, &made))
        }
        ("DELETE", [id]) => {
            let Some(key) = owned.iter().find(|key| key.id.to_string() == *id) else {
                return Ok(reply::json(200, &json!({ "ok": true, "already_revoked": true })));
            };
            ensure(owned.len() > 1, 409, "conflict")?;
            state.keys.retain(|_, (_, other)| other.id != key.id);
            Ok(reply::json(
                200,
                &json!({ "ok": true, "revoked": { "id": key.id, "prefix": key.prefix } }),
            ))
        }
        _ => Err(Refusal::new(404, "not_found")),
    }
}

pub(super) fn grants(
    state: &mut State,
    request: &Request,
    caller: Caller,
    identity: &str,
    path: &[&str],
) -> Outcome {
    let (identity_id, now) = (state.identity(caller, identity)?.id, state.now());
    let mut owned = state.grants.values_mut().filter(|grant| grant.identity_id == identity_id);
    match (request.method().as_str(), path) {
        ("GET", []) => {
            let mut grants: Vec<_> = owned.collect();
            grants.sort_by_key(|grant| std::cmp::Reverse(grant.issued_at));
            grants.truncate(50);
            Ok(reply::json(200, &json!({ "grants": grants })))
        }
        ("POST", []) => {
            let WantedGrant { grant_id, expires_at } = body(request)?;
            ensure(
                expires_at > now && expires_at <= now + Grant::MAX_LIFETIME,
                400,
                "local_context_grant_invalid_request",
            )?;
            ensure(
                owned.all(|grant| grant.grant_id != grant_id),
                409,
                "local_context_grant_conflict",
            )?;
            let (token, grant) = state.add_grant(caller, identity_id, grant_id, expires_at);
            Ok(reply::json(201, &json!({ "grant": grant, "token": token.expose_secret() })))
        }
        (method @ ("GET" | "DELETE"), [id]) => {
            let grant = owned
                .find(|grant| grant.grant_id.to_string() == *id)
                .ok_or(Refusal::new(404, "local_context_grant_not_found"))?;
            if method == "DELETE" {
                grant.revoked_at.get_or_insert(now);
            }
            Ok(reply::json(200, &json!({ "grant": grant })))
        }
        _ => Err(Refusal::new(404, "not_found")),
    }
}
