//! The parts of a hosted reply, as they are on the wire.

use serde::{Deserialize, Serialize};

use crate::{Authentication, Digest, GrantId, IdentityId, MemoryId, ProjectId, Timestamp};

/// The one thing that a grant allows.
pub(crate) const GRANT_ACTION: &str = "local_context.read";

/// The reply's format id under each kind of credential.
pub(crate) fn format_id(authentication: Authentication) -> &'static str {
    match authentication {
        Authentication::ProjectBearer => "agenttool-local-api-context/v1",
        Authentication::LocalContextGrant => "agenttool-local-api-context/v2",
    }
}

/// What the server says that its selection does and does not cover.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
pub struct Scope {
    authentication: Authentication,
    selection: &'static str,
    identity_proven: bool,
    bearer_attenuated: bool,
    project_shared_included: bool,
}

impl Scope {
    pub(crate) fn of(authentication: Authentication) -> Self {
        Self {
            authentication,
            selection: "identity_partition",
            identity_proven: false,
            bearer_attenuated: authentication == Authentication::LocalContextGrant,
            project_shared_included: false,
        }
    }
}

/// The limits of a reply.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct Bounds {
    /// The most records.
    pub max_items: usize,
    /// The most records and omissions together.
    pub max_candidates: usize,
    /// The longest record, in UTF-8 bytes.
    pub max_record_bytes: usize,
    /// The most text in all records.
    pub max_content_bytes: usize,
    /// The longest body.
    pub max_response_bytes: usize,
}

impl Bounds {
    /// The limits that every reply must state and keep.
    pub const FIXED: Self = Self {
        max_items: 8,
        max_candidates: 32,
        max_record_bytes: 4096,
        max_content_bytes: 8192,
        max_response_bytes: 32768,
    };
}

/// A hosted memory, less its text.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct RecordSummary {
    /// The memory.
    pub id: MemoryId,
    /// When it was stored.
    pub created_at: Timestamp,
    /// When it lapses, if ever.
    pub expires_at: Option<Timestamp>,
    /// The UTF-8 length of its text.
    pub content_bytes: usize,
    /// The digest of its text.
    pub sha256: Digest,
}

/// A hosted memory.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Record {
    /// Its id, times, length and digest.
    #[serde(flatten)]
    pub summary: RecordSummary,
    /// Its text, byte for byte.
    pub content: String,
}

/// A hosted memory that is left out.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Omission {
    /// The memory.
    pub id: MemoryId,
    /// Why.
    pub reason: Reason,
}

/// Why a hosted memory is left out.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, strum::Display)]
#[serde(rename_all = "snake_case")]
#[strum(serialize_all = "snake_case")]
#[non_exhaustive]
pub enum Reason {
    /// The server's: it is over 4,096 bytes.
    RecordTooLarge,
    /// The server's: it holds control characters.
    InvalidContent,
    /// The server's: newer memories used up the 8,192 bytes.
    ContentBudget,
    /// The server's: eight newer memories were taken.
    ItemLimit,
    /// Ours: notes and newer memories left no room in the manifest's budget.
    #[serde(skip_deserializing)]
    CombinedContextBudget,
    /// Ours: it lapsed after the snapshot was saved.
    #[serde(skip_deserializing)]
    Expired,
}

impl Reason {
    /// Why a memory with this text would be left out of any context, if it would.
    pub fn inherent_in(content: &str) -> Option<Self> {
        if content.len() > Bounds::FIXED.max_record_bytes {
            return Some(Self::RecordTooLarge);
        }
        crate::text::forbidden_control(content).map(|_| Self::InvalidContent)
    }

    /// The cause and the remedy, in words.
    pub fn explain(self) -> &'static str {
        match self {
            Self::RecordTooLarge => {
                "over the service's 4096 bytes a record; store it in shorter parts"
            }
            Self::InvalidContent => "holds control characters; store it again as plain text",
            Self::ContentBudget => {
                "newer memories fill the service's 8192 bytes; shorten or delete some"
            }
            Self::ItemLimit => {
                "the service sends only the newest eight; store it again to bring it back"
            }
            Self::CombinedContextBudget => {
                "no room left in the budget; `connect slot set --budget BYTES` makes room"
            }
            Self::Expired => "expired since the snapshot was saved; go online for current memories",
        }
    }
}

/// The grant under which a reply was given.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Authorization {
    /// The grant.
    pub grant_id: GrantId,
    /// The service that it is for.
    pub origin: String,
    /// What it allows.
    pub action: String,
    /// The method that it allows.
    pub method: String,
    /// The path that it allows.
    pub path: String,
    /// When it was issued.
    pub issued_at: Timestamp,
    /// When it lapses.
    pub expires_at: Timestamp,
    /// When the server checked it.
    pub checked_at: Timestamp,
}

/// All that the server said, less the text of its records.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct Receipt {
    /// This receipt's format id.
    pub format: &'static str,
    /// The reply's format id.
    pub source_format: &'static str,
    /// The project.
    pub project_id: ProjectId,
    /// The identity.
    pub identity_id: IdentityId,
    /// When the server made the reply.
    pub generated_at: Timestamp,
    /// What the selection covers.
    pub scope: Scope,
    /// The reply's limits.
    pub bounds: Bounds,
    /// The bytes of text in the reply.
    pub source_used_content_bytes: usize,
    /// Every record in the reply.
    pub records: Vec<RecordSummary>,
    /// What the server left out.
    pub omissions: Vec<Omission>,
    /// Whether there are older memories than those listed.
    pub has_more: bool,
    /// The grant, if one was used.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub authorization: Option<Authorization>,
}

impl Receipt {
    pub(super) fn format_id(authentication: Authentication) -> &'static str {
        match authentication {
            Authentication::ProjectBearer => "agenttool-local-api-context-receipt/v1",
            Authentication::LocalContextGrant => "agenttool-local-api-context-receipt/v2",
        }
    }
}
