//! Wake Return: learns that an identity is there, and nothing that it wrote.

use std::time::Duration;

use http::{HeaderValue, StatusCode, header};
use serde::Serialize;
use serde_json::{Value, json};

use crate::{
    Code, Credential, Error, IdentityId, Result, Subject, Timestamp,
    api::{Call, Client},
    transport::Deadline,
    types::json,
};

const TIME_ALLOWED: Duration = Duration::from_secs(5);
pub(crate) const MEDIA_TYPE: &str = "application/vnd.agenttool.wake-observation+json";

/// What the service says of an identity. It is the service's word, not the identity's signature.
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct Observation {
    /// The identity.
    pub identity_id: IdentityId,
    /// `active` or `memorial`.
    pub status: &'static str,
    /// A number that rises as its state changes.
    pub wake_version: u64,
    /// When the reply arrived.
    pub received_at: Timestamp,
    provenance: &'static str,
}

/// Why there is no observation.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Unobserved {
    /// Wake Return's name for it, such as `project_mismatch`.
    pub failure: &'static str,
    /// The same for people. It holds none of the server's text.
    pub error: Error,
}

/// Observes one identity, and remembers the highest version that it has seen.
#[derive(Debug)]
pub struct Observer {
    subject: Subject,
    session: uuid::Uuid,
    highest_seen: tokio::sync::Mutex<u64>,
}

impl Observer {
    /// Opens nothing.
    pub fn new(subject: Subject) -> Self {
        Self { subject, session: uuid::Uuid::new_v4(), highest_seen: 0.into() }
    }

    /// Whom it observes.
    pub fn subject(&self) -> Subject {
        self.subject
    }

    /// Makes two fixed GETs within 5 s in all, with no retry, redirect or cache.
    ///
    /// # Errors
    /// An [`Unobserved`] for any fault, a second call during the first included.
    pub async fn observe(&self, client: &Client) -> Result<Observation, Unobserved> {
        let Ok(mut highest_seen) = self.highest_seen.try_lock() else {
            return Err(unobserved(
                "observation_in_progress",
                Code::InvalidRequest,
                "another observation is under way",
            ));
        };
        let (deadline, Subject { project_id, identity_id, .. }) =
            (Deadline::after(TIME_ALLOWED), self.subject);
        let credential = client.credential(deadline).await.map_err(Unobserved::no_credential)?;
        let invalid = || {
            unobserved(
                "response_invalid",
                Code::InvalidResponseSchema,
                "the reply is not what its format fixes",
            )
        };

        let scaffold = get(
            client,
            Call::get("/v1/bootstrap/scaffold/context"),
            ("application/json", 4096),
            &credential,
            deadline,
        )
        .await?;
        if scaffold["authority"] != "project_root_bearer"
            || scaffold["mutates_identity_state"] != false
        {
            return Err(invalid());
        }
        if !json::is_written_as(&project_id, &scaffold["project"]["id"]) {
            return Err(unobserved(
                "project_mismatch",
                Code::ResponseSubjectMismatch,
                "the credential is for another project",
            ));
        }

        let reply = get(
            client,
            Call::get("/v1/wake/observe").query("identity_id", identity_id),
            (MEDIA_TYPE, 2048),
            &credential,
            deadline,
        )
        .await?;
        let subject = &reply["subject"];
        let status = ["active", "memorial"]
            .into_iter()
            .find(|status| subject["status"] == *status)
            .ok_or_else(invalid)?;
        let wake_version = subject["wake_version"]
            .as_u64()
            .filter(|version| *version < 1 << 53)
            .ok_or_else(invalid)?;
        let observed: IdentityId = json::exact(&subject["identity_id"]).ok_or_else(invalid)?;
        if reply != envelope(observed, status, wake_version) {
            return Err(invalid());
        }
        if observed != identity_id {
            return Err(unobserved(
                "subject_mismatch",
                Code::ResponseSubjectMismatch,
                "the reply is about another identity",
            ));
        }
        if wake_version < *highest_seen {
            return Err(unobserved(
                "cursor_regressed",
                Code::ResponseNotFresh,
                "the wake version went backwards",
            ));
        }
        *highest_seen = wake_version;
        let provenance = "authenticated_service_projection_not_identity_signature";
        Ok(Observation { identity_id, status, wake_version, received_at: client.now(), provenance })
    }

    /// Wake Return's `agenttool-return/v1` report of an outcome, or with none, of being ready.
    pub fn report(&self, outcome: Option<&Result<Observation, Unobserved>>) -> Value {
        json!({
            "_format": "agenttool-return/v1",
            "mode": "observe",
            "session_instance_id": self.session.to_string(),
            "status": outcome.map_or("ready", |outcome| if outcome.is_ok() { "observed" } else { "unavailable" }),
            "binding": {
                "source": "explicit_host_configuration",
                "project_id": self.subject.project_id,
                "identity_id": self.subject.identity_id,
                "reader_identity_proven": false,
            },
            "observation": outcome.and_then(|outcome| outcome.as_ref().ok()),
            "failure": outcome.and_then(|outcome| Some(outcome.as_ref().err()?.failure)),
            "boundaries": {
                "placement": "tool_data_only",
                "identity_adoption": "none",
                "authority_granted": "none",
                "same_being_continuity": "not_proven",
                "private_memory": "not_read",
                "private_state_return": "not_implemented",
                "remote_prose": "not_returned",
                "local_arrival": "untouched",
                "persistence": "none_in_adapter_host_may_retain",
                "provider_visibility": "locator_is_visible_when_tool_result_is_sent_to_provider",
                "credential_scope": "project_bearer_not_identity_proof",
                "auth_bookkeeping": "project_verification_may_update_bearer_last_used",
                "host_isolation": "not_a_same_user_sandbox",
                "freshness": "no_cache_in_process_cursor_check_not_global_replay_proof",
            },
        })
    }
}

impl Unobserved {
    /// For a credential that could not be had.
    pub fn no_credential(error: Error) -> Self {
        Self { failure: "credential_unavailable", error }
    }
}

async fn get(
    client: &Client,
    call: Call,
    (media_type, limit): (&'static str, usize),
    credential: &Credential,
    deadline: Deadline,
) -> Result<Value, Unobserved> {
    let read = async {
        let request =
            call.header(header::ACCEPT, HeaderValue::from_static(media_type)).request()?;
        let mut reply = client.send(request, Some(credential), deadline).await?;
        if reply.status != StatusCode::OK {
            let message = format_args!(
                "{} refused the observation (HTTP {})",
                client.origin(),
                reply.status.as_u16()
            );
            return Err(Error::new(
                Code::RemoteReadRefused,
                message,
                "it needs a project key, and an identity of that project",
            )
            .with_status(reply.status.as_u16()));
        }
        reply.require_media_type(media_type)?;
        reply.read(limit).await
    };
    let body = read.await.map_err(|error| match error.code() {
        Code::RequestFailed | Code::RequestTimeout => {
            Unobserved { failure: "transport_unavailable", error }
        }
        _ if error.status().is_some() => Unobserved { failure: "observation_unavailable", error },
        _ => Unobserved { failure: "response_invalid", error },
    })?;
    let parsed = json::parse(&body).ok().filter(|_| !credential.appears_in(&body));
    parsed.ok_or_else(|| {
        unobserved(
            "response_invalid",
            Code::InvalidResponseJson,
            "the reply is not JSON, or holds the credential",
        )
    })
}

fn unobserved(failure: &'static str, code: Code, message: &str) -> Unobserved {
    Unobserved {
        failure,
        error: Error::new(
            code,
            format_args!("{message} ({failure})"),
            "check the origin and the ids, then try again",
        ),
    }
}

/// The whole reply. All but its subject is constant, so no prose can arrive in it.
pub(crate) fn envelope(identity_id: IdentityId, status: &str, wake_version: u64) -> Value {
    json!({
        "_format": "wake-observation/v1",
        "mode": "observe",
        "subject": { "identity_id": identity_id, "status": status, "wake_version": wake_version },
        "reader": { "binding": "none" },
        "authority": { "granted_by_observation": "none", "identity_binding": "none", "instruction": "none", "action": "none" },
        "placement": {
            "mode": "data_only",
            "prohibited": ["system", "developer", "preamble", "systemInstruction", "SessionStart.additionalContext"],
        },
        "boundaries": {
            "bearer": {
                "kind": "project", "reader_identity_proven": false, "selected_identity_requires_explicit_id": true,
                "subject_consent_proven": false, "subject_authorized_read_proven": false,
                "continuity_proven": false, "presence_proven": false,
            },
            "provenance": {
                "kind": "server_projection", "source": "identity_table_allowlist",
                "selected_fields": ["id", "status", "wake_version"],
            },
            "scope": { "subject": "selected_identity", "broader_wake": "intentionally_omitted", "broader_state": "not_assessed" },
            "completeness": {
                "complete": true, "applies_to": "identity_locator_only", "degraded_sections": "none",
                "broader_wake": "intentionally_omitted", "broader_state": "not_assessed",
            },
            "effects": {
                "observation_counter_incremented": false, "wake_version_bumped": false, "wake_event_published": false,
                "subject_read_proven": false, "subject_felt_proven": false, "subject_accepted_proven": false,
            },
            "privacy": {
                "classification": "bearer_private", "cache": "no_store", "raw_prose": "omitted",
                "authored_text": "omitted", "private_bodies": "omitted", "secret_values": "omitted",
            },
        },
    })
}
