//! `/v1/handoff`: where an identity's work stands, kept by the service. Handoffs are only ever added.

use std::time::Duration;

use serde::{Deserialize, Serialize};

use super::{Call, Client, call::invalid_request, limits};
use crate::{Fact, HandoffId, IdentityId, Result, Timestamp};

/// What a handoff says. No text in it may be blank.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[non_exhaustive]
pub struct NewHandoff {
    /// Its author.
    #[serde(alias = "author_agent_id")]
    pub agent_id: IdentityId,
    /// The task, in at most 180 characters.
    pub task_summary: String,
    /// What can safely be done next.
    pub next_safe_action: String,
    /// When it goes stale, within 30 days.
    pub valid_until: Timestamp,
    /// How the task stands.
    #[serde(default)]
    pub status: TaskStatus,
    /// What the work touches.
    #[serde(default)]
    pub working_set: Touched,
    /// What the author says is and is not allowed. It grants nothing.
    #[serde(default)]
    pub authority: Permissions,
    /// What is known, inferred and unknown.
    #[serde(default)]
    pub epistemic_state: Knowledge,
    /// What was changed.
    #[serde(default)]
    pub changes: Vec<String>,
    /// What was checked.
    #[serde(default)]
    pub verification: Vec<Check>,
    /// What the reader should not take for granted.
    #[serde(default)]
    pub do_not_assume: Vec<String>,
    /// The declared facet that it is from.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub from_facet: Option<String>,
    /// The declared facet that it is for.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub to_facet: Option<String>,
    /// The handoff that it follows.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub supersedes_handoff_id: Option<HandoffId>,
    /// Whether it begins a line of work of its own, instead.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub starts_new_lineage: bool,
}

/// How a task stands.
#[derive(
    Clone,
    Copy,
    Debug,
    Default,
    PartialEq,
    Eq,
    Serialize,
    Deserialize,
    strum::Display,
    strum::EnumString,
    strum::VariantNames,
)]
#[serde(rename_all = "lowercase")]
#[strum(serialize_all = "lowercase")]
pub enum TaskStatus {
    /// Under way.
    #[default]
    Active,
    /// Waiting on something.
    Blocked,
    /// Done.
    Complete,
}

/// What the work touches.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Touched {
    /// Files.
    pub paths: Vec<String>,
    /// Areas.
    pub scope: Vec<String>,
}

/// What is said to be allowed, and not.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Permissions {
    /// Allowed.
    pub allowed: Vec<String>,
    /// Not allowed.
    pub not_authorized: Vec<String>,
}

/// What is known, inferred and unknown.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Knowledge {
    /// Known.
    pub facts: Vec<Fact>,
    /// Inferred.
    pub inferences: Vec<Inference>,
    /// Unknown.
    pub unknowns: Vec<String>,
}

/// Something concluded, and how surely.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Inference {
    /// What.
    pub statement: String,
    /// How surely.
    pub confidence: Confidence,
    /// What it rests on.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub refs: Vec<String>,
}

/// How sure an inference is.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Confidence {
    /// A guess.
    Low,
    /// Likely.
    Medium,
    /// All but certain.
    High,
}

/// Something that was checked.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Check {
    /// What.
    pub check: String,
    /// How it went.
    pub result: CheckResult,
    /// More about that.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub detail: Option<String>,
}

/// How a check went.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum CheckResult {
    /// It passed.
    Passed,
    /// It failed.
    Failed,
    /// It was not run.
    NotRun,
}

/// A stored handoff.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Handoff {
    /// Its id.
    pub id: HandoffId,
    /// When it was stored.
    pub created_at: Timestamp,
    /// What it says.
    #[serde(flatten)]
    pub content: NewHandoff,
}

/// A project's unfinished handoffs, from its newest 32.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[non_exhaustive]
pub struct OpenHandoffs {
    /// Those still valid.
    pub active: Vec<Handoff>,
    /// Those past their time.
    pub stale: Vec<Handoff>,
    /// Empty lists mean "none" only if this is `complete`, not `truncated` or `unavailable`.
    pub projection_status: String,
}

impl NewHandoff {
    /// The longest that a handoff can be valid for.
    pub const MAX_VALIDITY: Duration = Duration::from_hours(30 * 24);

    /// An active handoff with only what is required.
    pub fn new(
        author: IdentityId,
        task_summary: impl Into<String>,
        next_safe_action: impl Into<String>,
        valid_until: Timestamp,
    ) -> Self {
        Self {
            agent_id: author,
            task_summary: task_summary.into(),
            next_safe_action: next_safe_action.into(),
            valid_until,
            status: TaskStatus::Active,
            working_set: Touched::default(),
            authority: Permissions::default(),
            epistemic_state: Knowledge::default(),
            changes: Vec::new(),
            verification: Vec::new(),
            do_not_assume: Vec::new(),
            from_facet: None,
            to_facet: None,
            supersedes_handoff_id: None,
            starts_new_lineage: false,
        }
    }

    pub(crate) fn check(&self, now: Timestamp) -> Result<()> {
        let line = |field, text: &str, most| limits::text(field, text.trim(), 1..=most);
        let list = |field, texts: &[String], count, most| {
            limits::count(field, texts, count)
                .and_then(|()| texts.iter().try_for_each(|text| line(field, text, most)))
        };
        line("task_summary", &self.task_summary, 180)?;
        line("next_safe_action", &self.next_safe_action, 1000)?;
        let Knowledge { facts, inferences, unknowns } = &self.epistemic_state;
        for (field, texts, count, most) in [
            ("paths", &self.working_set.paths, 50, 500),
            ("scope", &self.working_set.scope, 30, 500),
            ("allowed", &self.authority.allowed, 30, 300),
            ("not_authorized", &self.authority.not_authorized, 30, 300),
            ("unknowns", unknowns, 30, 1000),
            ("changes", &self.changes, 50, 1000),
            ("do_not_assume", &self.do_not_assume, 30, 1000),
        ] {
            list(field, texts, count, most)?;
        }
        limits::count("facts", facts, 20)?;
        limits::count("inferences", inferences, 20)?;
        let claims = facts.iter().map(|fact| (&fact.statement, &fact.refs));
        for (statement, refs) in
            claims.chain(inferences.iter().map(|inference| (&inference.statement, &inference.refs)))
        {
            line("statement", statement, 1000)?;
            list("refs", refs, 10, 500)?;
        }
        limits::count("verification", &self.verification, 30)?;
        for Check { check, detail, .. } in &self.verification {
            line("check", check, 500)?;
            detail.iter().try_for_each(|detail| line("detail", detail, 1000))?;
        }
        if self.valid_until <= now || self.valid_until > now + Self::MAX_VALIDITY {
            return Err(invalid_request("`valid_until` must be within the next 30 days"));
        }
        if self.starts_new_lineage && self.supersedes_handoff_id.is_some() {
            return Err(invalid_request(
                "a handoff cannot both follow another and start a new lineage",
            ));
        }
        limits::number(
            "its size in bytes",
            serde_json::to_vec(self).ok().map(|body| body.len()),
            0..=50_000,
        )
    }
}

/// Each fails with [`Code::InvalidRequest`](crate::Code::InvalidRequest) past one of the server's
/// limits, or as [`Client::call`].
impl Client {
    /// Adds a handoff.
    pub async fn write_handoff(&self, handoff: &NewHandoff) -> Result<Handoff> {
        handoff.check(self.now())?;
        self.call(Call::post("/v1/handoff", handoff)).await?.member("handoff")
    }

    /// An identity's latest handoff, which may be past its `valid_until`.
    pub async fn handoff(&self, identity: IdentityId) -> Result<Option<Handoff>> {
        self.call(Call::get("/v1/handoff").query("agent_id", identity)).await?.member("handoff")
    }

    /// The unfinished handoffs of the identity's whole project.
    pub async fn open_handoffs(&self, identity: IdentityId) -> Result<OpenHandoffs> {
        self.call(Call::get("/v1/wake/handoffs").query("identity_id", identity))
            .await?
            .member("you_have_handoffs")
    }
}
