//! The service's side of the context read.

use http::Method;
use serde_json::json;

use super::{
    reply::{self, Refusal, Reply},
    routes::bearer,
    state::{Grant, Memory, State},
};
use crate::{
    Credential, Digest, IdentityId, Subject,
    context::{
        Authorization, Bounds, Omission, Reason, Record, RecordSummary, Scope,
        envelope::{GRANT_ACTION, format_id},
    },
    text,
    transport::Request,
};

pub(super) fn read(state: &State, request: &Request, identity: &str) -> Result<Reply, Refusal> {
    if request.method() != Method::GET {
        return Err(Refusal(405, "local_context_method_not_allowed"));
    }
    let identity_id = identity.parse().ok().filter(|_| request.uri().query().is_none());
    let identity_id = identity_id.ok_or(Refusal(400, "invalid_local_context_request"))?;
    let (subject, grant) = authorize(state, bearer(request), identity_id)?;

    let now = state.now();
    let mut newest_first = state.memories.iter().rev().filter(|memory| {
        memory.identity_id == identity_id && memory.expires_at.is_none_or(|time| time > now)
    });
    let (records, omissions, used) =
        select(newest_first.by_ref().take(Bounds::FIXED.max_candidates));
    let mut body = json!({
        "format": format_id(subject.authentication),
        "project_id": subject.project_id,
        "identity_id": identity_id,
        "generated_at": now,
        "scope": Scope::of(subject.authentication),
        "bounds": Bounds::FIXED,
        "used_content_bytes": used,
        "records": records,
        "omissions": omissions,
        "has_more": newest_first.next().is_some(),
    });
    if let Some(grant) = grant {
        body["authorization"] = json!(Authorization {
            grant_id: grant.id,
            origin: state.origin.to_string(),
            action: GRANT_ACTION.into(),
            method: Method::GET.to_string(),
            path: subject.path(),
            issued_at: grant.issued_at,
            expires_at: grant.expires_at,
            checked_at: now,
        });
    }
    Ok(reply::json(200, &body))
}

fn authorize<'a>(
    state: &'a State,
    token: &str,
    identity_id: IdentityId,
) -> Result<(Subject, Option<&'a Grant>), Refusal> {
    let owner = state.identities.get(&identity_id);
    if token.starts_with(Credential::GRANT_PREFIX) {
        let grant = state.grants.get(&Digest::of(token));
        let grant = grant
            .filter(|grant| grant.identity_id == identity_id && grant.expires_at > state.now());
        let (grant, &project_id) =
            grant.zip(owner).ok_or(Refusal(401, "local_context_grant_invalid_credential"))?;
        return Ok((Subject::new(project_id, identity_id).by_grant(), Some(grant)));
    }
    match state.keys.get(&Digest::of(token)) {
        None => Err(Refusal(401, "local_context_credential_invalid")),
        Some(project_id) if owner == Some(project_id) => {
            Ok((Subject::new(*project_id, identity_id), None))
        }
        Some(_) => Err(Refusal(404, "identity_not_found_or_not_owned")),
    }
}

/// The first rule that matches omits a memory; an older, smaller one may still be taken.
fn select<'a>(candidates: impl Iterator<Item = &'a Memory>) -> (Vec<Record>, Vec<Omission>, usize) {
    let Bounds { max_items, max_record_bytes, max_content_bytes, .. } = Bounds::FIXED;
    let (mut records, mut omissions, mut used) = (Vec::new(), Vec::new(), 0);
    for &Memory { id, ref content, created_at, expires_at, .. } in candidates {
        let content_bytes = content.len();
        let reason = if content_bytes > max_record_bytes {
            Reason::RecordTooLarge
        } else if text::forbidden_control(content).is_some() {
            Reason::InvalidContent
        } else if records.len() == max_items {
            Reason::ItemLimit
        } else if used + content_bytes > max_content_bytes {
            Reason::ContentBudget
        } else {
            let summary = RecordSummary {
                id,
                created_at,
                expires_at,
                content_bytes,
                sha256: Digest::of(content),
            };
            records.push(Record { summary, content: content.clone() });
            used += content_bytes;
            continue;
        };
        omissions.push(Omission { id, reason });
    }
    (records, omissions, used)
}
