//! Sends each request to its resource.

use super::{
    local_context,
    reply::{Refusal, Reply},
    state::State,
};
use crate::transport::Request;

pub(super) fn answer(state: &mut State, request: &Request) -> Reply {
    state.request_count += 1;
    let segments: Vec<&str> = request.uri().path().split('/').skip(1).collect();
    match segments[..] {
        ["v1", "identities", identity, "local-context"] => {
            local_context::read(state, request, identity)
        }
        _ => Err(Refusal(404, "not_found")),
    }
    .unwrap_or_else(Reply::from)
}

/// The token that a request presents, or nothing.
pub(super) fn bearer(request: &Request) -> &str {
    let header = request.headers().get(http::header::AUTHORIZATION);
    header.and_then(|value| value.to_str().ok()?.strip_prefix("Bearer ")).unwrap_or_default()
}
