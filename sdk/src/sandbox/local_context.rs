//! The service's side of the context read.

use http::Method;
use serde_json::json;

use super::{
    reply::{self, Outcome, Refusal, bearer},
    state::{Memory, State},
};
use crate::{
    Credential, Digest, IdentityId, Subject,
    api::Grant,
    context::{
        Authorization, Bounds, Omission, Reason, Record, RecordSummary, Scope, envelope::format_id,
    },
    transport::Request,
};

pub(super) fn read(state: &State, request: &Request, identity: &str) -> Outcome {
    if request.method() != Method::GET {
        return Err(Refusal::new(405, "local_context_method_not_allowed"));
    }
    let identity_id = identity.parse().ok().filter(|_| request.uri().query().is_none());
    let identity_id = identity_id.ok_or(Refusal::new(400, "invalid_local_context_request"))?;
    let (subject, grant) = authorize(state, bearer(request), identity_id)?;

    let now = state.now();
    let mut newest_first = state.memories.iter().rev().filter(|memory| {
        memory.new.identity_id == Some(identity_id)
            && memory.expires_at.is_none_or(|time| time > now)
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
            grant_id: grant.grant_id,
            origin: grant.origin.clone(),
            action: grant.action.clone(),
            method: grant.method.clone(),
            path: grant.path.clone(),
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
    if token.starts_with(Credential::GRANT_PREFIX) {
        let is_live = |grant: &&Grant| {
            grant.identity_id == identity_id
                && grant.expires_at > state.now()
                && grant.revoked_at.is_none()
                && state.keys.values().any(|(_, key)| key.id == grant.issuing_api_key_id)
        };
        let grant = state.grants.get(&Digest::of(token)).filter(is_live);
        let grant = grant.ok_or(Refusal::new(401, "local_context_grant_invalid_credential"))?;
        return Ok((Subject::new(grant.project_id, identity_id).by_grant(), Some(grant)));
    }
    let project_id = state
        .caller(token)
        .ok_or(Refusal::new(401, "local_context_credential_invalid"))?
        .project_id;
    match state
        .identities
        .iter()
        .any(|identity| identity.id == identity_id && identity.project_id == project_id)
    {
        true => Ok((Subject::new(project_id, identity_id), None)),
        false => Err(Refusal::new(404, "identity_not_found_or_not_owned")),
    }
}

/// The first rule that matches omits a memory; an older, smaller one may still be taken.
fn select<'a>(candidates: impl Iterator<Item = &'a Memory>) -> (Vec<Record>, Vec<Omission>, usize) {
    let Bounds { max_items, max_content_bytes, .. } = Bounds::FIXED;
    let (mut records, mut omissions, mut used) = (Vec::new(), Vec::new(), 0);
    for &Memory { id, ref new, created_at, expires_at, .. } in candidates {
        let (content, content_bytes) = (&new.content, new.content.len());
        let reason = if let Some(reason) = Reason::inherent_in(content) {
            reason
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
