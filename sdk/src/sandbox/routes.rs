//! Sends each request to its resource.

use serde_json::json;

use super::{
    access, account, local_context, providers, records,
    reply::{self, Outcome, Refusal, Reply, bearer},
    state::State,
    wake,
};
use crate::transport::Request;

pub(super) fn answer(state: &mut State, request: &Request) -> Reply {
    state.request_count += 1;
    if let Some(reply) = providers::answer(state, request) {
        return reply;
    }
    let segments: Vec<&str> = request.uri().path().split('/').skip(1).collect();
    match (request.method().as_str(), &segments[..]) {
        (_, ["v1", "identities", identity, "local-context"]) => {
            local_context::read(state, request, identity)
        }
        ("GET", ["public", "plans"]) => Ok(account::plans()),
        ("POST", ["public", "identities", "by-pubkey"]) => account::discover(state, request),
        ("POST", ["v1", "register", "agent"]) => account::register(state, request),
        ("POST", ["v1", "identity", "recover"]) => account::recover(state, request),
        (method, ["v1", path @ ..]) => with_bearer(state, request, method, path),
        _ => Err(Refusal::new(404, "not_found")),
    }
    .unwrap_or_else(Reply::from)
}

fn with_bearer(state: &mut State, request: &Request, method: &str, path: &[&str]) -> Outcome {
    let caller = state.caller(bearer(request)).ok_or(Refusal::new(401, "unauthorized"))?;
    match (method, path) {
        ("GET", ["bootstrap", "scaffold", "context"]) => Ok(reply::json(
            200,
            &json!({ "project": { "id": caller.project_id }, "authority": "project_root_bearer", "mutates_identity_state": false }),
        )),
        ("GET", ["identities"]) => Ok(account::identities(state, caller)),
        ("GET", ["identities", id, "authority"]) => account::authority(state.identity(caller, id)?),
        ("PATCH", ["identities", id]) => account::rename(state, request, caller, id),
        (_, ["identities", id, "local-context-grants", grant @ ..]) => {
            access::grants(state, request, caller, id, grant)
        }
        (_, ["memories", rest @ ..]) => records::memories(state, request, caller, rest),
        (_, ["handoff"]) => records::handoffs(state, request, caller),
        (_, ["traces", rest @ ..]) => records::traces(state, request, caller, rest),
        (_, ["vault", rest @ ..]) => records::vault(state, request, caller, rest),
        (_, ["strands", rest @ ..]) => records::strands(state, request, caller, rest),
        ("GET", ["wake"]) => wake::wake(state, request, caller),
        ("GET", ["wake", "handoffs"]) => Ok(wake::handoffs(state, caller)),
        ("GET", ["wake", "observe"]) => wake::observation(state, request, caller),
        ("GET", ["wake", "voice"]) => wake::voice(state, request, caller),
        (_, ["keys", key @ ..]) => access::keys(state, request, caller, key),
        _ => Err(Refusal::new(404, "not_found")),
    }
}
