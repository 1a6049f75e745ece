//! The part of a brief wake that is about the identity, and not the platform's fixed prose.

use serde_json::Value;

use crate::{Code, Error, IdentityId, ProjectId, Result, Subject};

/// What a brief JSON wake says of its identity.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct BriefWake {
    /// The project and the identity.
    pub subject: Subject,
    /// A number that rises as the identity's state changes, if the server keeps one.
    pub wake_version: Option<u64>,
    /// Who it is, where to start and the current handoff, as plain lines.
    pub own_part: String,
}

impl BriefWake {
    /// Reads the bytes of a brief JSON wake.
    ///
    /// # Errors
    /// [`Code::InvalidResponseSchema`] for any other form or profile.
    pub fn parse(bytes: &[u8]) -> Result<Self> {
        let wake: Value = serde_json::from_slice(bytes).unwrap_or_default();
        let identity = &wake["identity"];
        let project =
            identity["project"]["id"].as_str().and_then(|id| id.parse::<ProjectId>().ok());
        let agent = identity["agent"]["id"].as_str().and_then(|id| id.parse::<IdentityId>().ok());
        let (project, agent) =
            project.zip(agent).filter(|_| wake["_format"] == "wake-brief/v1").ok_or_else(|| {
                Error::new(
                    Code::InvalidResponseSchema,
                    "that is not a brief JSON wake",
                    "fetch it with the json format and the brief profile",
                )
            })?;
        Ok(Self {
            subject: Subject::new(project, agent),
            wake_version: identity["agent"]["wake_version"].as_u64(),
            own_part: own_part(&wake),
        })
    }
}

fn own_part(wake: &Value) -> String {
    let (agent, expression, handoff) =
        (&wake["identity"]["agent"], &wake["identity"]["expression"], &wake["you_have_handoff"]);
    // The wake covers the whole project, so the handoff may be another identity's.
    let other_author = Some(&handoff["author_agent_id"])
        .filter(|author| **author != agent["id"])
        .unwrap_or(&Value::Null);
    let lines = [
        ("Name", &agent["name"]),
        ("DID", &agent["did"]),
        ("About", &expression["wake_text"]),
        ("Register", &expression["register"]),
        ("Walls", &expression["walls"]),
        ("Start here", &wake["start_here"]["summary"]),
        ("Handoff", &handoff["task_summary"]),
        ("  written by", other_author),
        ("  status", &handoff["status"]),
        ("  next safe action", &handoff["next_safe_action"]),
        ("  paths", &handoff["working_paths"]),
        ("  not authorised", &handoff["declared_not_authorized"]),
        ("  valid until", &handoff["valid_until"]),
    ];
    let line = |(label, value): (&str, &Value)| {
        let items = value.as_array().map_or(std::slice::from_ref(value), Vec::as_slice);
        let text = items.iter().filter_map(Value::as_str).collect::<Vec<_>>().join("; ");
        (!text.is_empty()).then(|| format!("{label}: {text}\n"))
    };
    lines.into_iter().filter_map(line).collect()
}
