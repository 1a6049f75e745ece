use serde::{Deserialize, Serialize};

use crate::{Authentication, IdentityId, Origin, ProjectId};

/// Whose memories to read, and with what kind of credential.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Subject {
    /// The project. It is never sent, only compared with the reply.
    pub project_id: ProjectId,
    /// The identity.
    pub identity_id: IdentityId,
    /// The kind of credential. A reply of the other kind is refused.
    pub authentication: Authentication,
}

impl Subject {
    /// An identity read with a project bearer.
    pub fn new(project_id: ProjectId, identity_id: IdentityId) -> Self {
        Self { project_id, identity_id, authentication: Authentication::ProjectBearer }
    }

    /// The same identity, read with a grant.
    #[must_use]
    pub fn by_grant(self) -> Self {
        Self { authentication: Authentication::LocalContextGrant, ..self }
    }

    /// The path of the read.
    pub fn path(&self) -> String {
        format!("/v1/identities/{}/local-context", self.identity_id)
    }
}

/// A [`Subject`] on one service.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Target {
    /// The service.
    pub origin: Origin,
    /// Whose memories.
    #[serde(flatten)]
    pub subject: Subject,
}

/// As much of a [`Target`] as was named. Offline, none of it is needed.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize)]
pub struct PartialTarget {
    /// The service.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub origin: Option<Origin>,
    /// The project.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub project_id: Option<ProjectId>,
    /// The identity.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub identity_id: Option<IdentityId>,
}

impl From<Target> for PartialTarget {
    fn from(Target { origin, subject }: Target) -> Self {
        Self {
            origin: Some(origin),
            project_id: Some(subject.project_id),
            identity_id: Some(subject.identity_id),
        }
    }
}
