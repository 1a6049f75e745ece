//! Identities, and the service's checks of signatures, proof of work and sequence numbers.

use secrecy::ExposeSecret;
use serde::Deserialize;
use serde_json::{Value, json};

use super::{
    reply::{self, Outcome, Refusal, Reply, body, ensure, header_of},
    state::{Caller, Identity, State},
};
use crate::{
    ProjectId, Timestamp,
    keys::{PublicKey, RegistrationRequest, Signature, scheme, work},
    transport::Request,
};

/// Easier than the service's, so that tests are quick, and published as the service does.
const WORK_BITS: u32 = 12;

#[derive(Deserialize)]
struct KeyProof {
    #[serde(alias = "derived_pubkey")]
    pubkey: PublicKey,
    signature: Signature,
    timestamp: Timestamp,
    #[serde(default)]
    did: String,
    device_label: Option<String>,
}

pub(super) fn plans() -> Reply {
    reply::json(200, &json!({ "no_exploit_loophole": { "pow_difficulty_bits": WORK_BITS } }))
}

pub(super) fn register(state: &mut State, request: &Request) -> Outcome {
    let registration: RegistrationRequest = body(request)?;
    let (key, timestamp) = (registration.agent_public_key, registration.key_proof.timestamp);
    ensure(timestamp.is_near(state.now()), 401, "stale")?;
    let challenge = work::Challenge {
        key,
        display_name: registration.display_name.clone(),
        timestamp,
        bits: WORK_BITS,
    };
    ensure(challenge.is_met_by(&registration.pow_nonce), 422, "pow_required")?;
    ensure(registration.verify().is_ok(), 401, "key_proof_invalid")?;
    ensure(
        state.used_proofs.insert(registration.registration_nonce),
        409,
        "registration_proof_replayed",
    )?;
    state.add_identity(ProjectId::random(), &registration.display_name, Some(key));
    Ok(new_bearer(state, state.identities.len() - 1, None))
}

pub(super) fn discover(state: &State, request: &Request) -> Outcome {
    let KeyProof { pubkey, signature, timestamp, .. } = body(request)?;
    ensure(timestamp.is_near(state.now()), 400, "timestamp_out_of_window")?;
    ensure(
        pubkey.verify(&scheme::discovery(&pubkey, timestamp), &signature).is_ok(),
        401,
        "signature_invalid",
    )?;
    let found = state.identities.iter().filter(|identity| identity.root == Some(pubkey));
    let agents: Vec<_> = found.map(|found| json!({ "did": found.id.did(), "name": found.name, "identity_id": found.id, "kid": found.key_id })).collect();
    Ok(reply::json(200, &json!({ "count": agents.len(), "agents": agents })))
}

pub(super) fn recover(state: &mut State, request: &Request) -> Outcome {
    let (KeyProof { pubkey, signature, timestamp, did, device_label }, now) =
        (body(request)?, state.now());
    ensure(timestamp.is_near(now), 400, "timestamp_out_of_window")?;
    let is_signed = scheme::recovery(&did, &pubkey, timestamp)
        .and_then(|digest| pubkey.verify(&digest, &signature));
    ensure(is_signed.is_ok(), 401, "signature_invalid")?;
    let index = state
        .identities
        .iter()
        .position(|identity| identity.id.did() == did && identity.root == Some(pubkey));
    let index = index.ok_or(Refusal::new(401, "recovery_not_authorized"))?;
    spend_proof(&mut state.identities[index], request, now)?;
    ensure(state.used_proofs.insert(signature.to_string()), 409, "recovery_proof_replayed")?;
    Ok(new_bearer(state, index, device_label))
}

fn new_bearer(state: &mut State, identity: usize, name: Option<String>) -> Reply {
    let Identity { id, project_id, key_id, .. } = state.identities[identity];
    let (bearer, _) = state.add_key(project_id, name, None);
    let agent = json!({ "id": id, "did": id.did(), "signing_key_id": key_id });
    reply::json(
        201,
        &json!({ "agent": agent, "project": { "id": project_id, "api_key": bearer.expose_secret() } }),
    )
}

/// Checks the root key's proof on a write, and uses up its sequence number.
pub(super) fn spend_proof(
    identity: &mut Identity,
    request: &Request,
    now: Timestamp,
) -> Result<(), Refusal> {
    let Some(root) = identity.root else { return Ok(()) };
    let next = identity.sequence + 1;
    let refuse = |status, error| Refusal::new(status, error).wanting(next);
    let header = |name| header_of(request, &format!("x-agenttool-authority-{name}"));
    let proof = || {
        Some((
            header("sequence")?.parse::<u64>().ok()?,
            header("timestamp")?.parse::<Timestamp>().ok()?,
            header("signature")?.parse().ok()?,
        ))
    };
    let (sequence, timestamp, signature) =
        proof().ok_or(refuse(428, "authority_proof_required"))?;
    let target = request.uri().path_and_query().map_or("", |target| target.as_str());
    let digest = scheme::authority_mutation(
        &identity.id.did(),
        request.method().as_str(),
        target,
        request.body(),
        sequence,
        timestamp,
    );
    if sequence != next {
        Err(refuse(409, "authority_sequence_conflict"))
    } else if !timestamp.is_near(now) {
        Err(refuse(401, "authority_proof_stale"))
    } else if digest.and_then(|digest| root.verify(&digest, &signature)).is_err() {
        Err(refuse(401, "authority_proof_invalid"))
    } else {
        identity.sequence = next;
        Ok(())
    }
}

fn described(identity: &Identity) -> Value {
    json!({ "id": identity.id, "did": identity.id.did(), "display_name": identity.name, "status": "active" })
}

pub(super) fn identities(state: &State, caller: Caller) -> Reply {
    let owned: Vec<_> = state
        .identities
        .iter()
        .filter(|identity| identity.project_id == caller.project_id)
        .map(described)
        .collect();
    reply::json(200, &json!({ "count": owned.len(), "identities": owned }))
}

pub(super) fn authority(&mut Identity { id, root, sequence, .. }: &mut Identity) -> Outcome {
    let mode = if root.is_some() { "agent_root" } else { "legacy_bearer" };
    Ok(reply::json(
        200,
        &json!({ "did": id.did(), "mode": mode, "root_public_key": root, "sequence": sequence, "next_sequence": sequence + 1 }),
    ))
}

pub(super) fn rename(state: &mut State, request: &Request, caller: Caller, id: &str) -> Outcome {
    let (changes, now): (Value, _) = (body(request)?, state.now());
    let identity = state.identity(caller, id)?;
    spend_proof(identity, request, now)?;
    if let Some(name) = changes["display_name"].as_str() {
        name.clone_into(&mut identity.name);
    }
    Ok(reply::json(200, &described(identity)))
}
