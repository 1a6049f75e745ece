//! `/v1/traces`: decisions and their reasons. The server can read them.

use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};

use super::{Call, Client, call::invalid_request, limits};
use crate::{IdentityId, Result, Timestamp};

const PATH: &str = "/v1/traces";

/// A trace to write.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct NewTrace {
    /// What was decided.
    pub decision: Decision,
    /// Why.
    pub reasoning: Reasoning,
    /// The identity that decided.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub identity_id: Option<IdentityId>,
    /// A label for the agent.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub agent_id: Option<String>,
    /// A label for the session.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub session_id: Option<String>,
    /// The trace that this one is part of.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub parent_trace_id: Option<String>,
    /// At most 32 labels.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub tags: Vec<String>,
    /// What was at hand, such as `files_read` and `key_facts`.
    #[serde(default, skip_serializing_if = "Map::is_empty")]
    pub context: Map<String, Value>,
    /// Anything else.
    #[serde(default, skip_serializing_if = "Map::is_empty")]
    pub metadata: Map<String, Value>,
}

/// What was decided.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Decision {
    /// A short name for the kind of decision.
    #[serde(rename = "type")]
    pub kind: String,
    /// The decision.
    pub summary: String,
    /// Where its result is.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub output_ref: Option<String>,
}

/// Why it was decided.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Reasoning {
    /// What was seen.
    #[serde(default)]
    pub observations: Vec<String>,
    /// What was concluded.
    pub conclusion: String,
    /// What was supposed.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub hypothesis: Option<String>,
    /// From 0 to 1.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub confidence: Option<f64>,
    /// What was not chosen.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub alternatives: Vec<Alternative>,
}

/// Something that was not chosen.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Alternative {
    /// What.
    pub option: String,
    /// Why not.
    pub why_not: String,
}

/// The receipt of a written trace.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[non_exhaustive]
pub struct TraceReceipt {
    /// `tr_` and hex digits.
    pub trace_id: String,
    /// When it was written.
    pub created_at: Timestamp,
}

/// A stored trace.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Trace {
    /// `tr_` and hex digits.
    pub trace_id: String,
    /// The decision.
    pub decision_summary: String,
    /// What was concluded.
    pub conclusion: String,
    /// When it was written.
    pub created_at: Timestamp,
    /// All else that the server says of it.
    #[serde(flatten)]
    pub other: Map<String, Value>,
}

impl NewTrace {
    /// Checks the server's limits.
    ///
    /// # Errors
    /// [`Code::InvalidRequest`](crate::Code::InvalidRequest), naming the field.
    pub fn check(&self) -> Result<()> {
        limits::text("type", &self.decision.kind, 1..=64)?;
        limits::text("summary", &self.decision.summary, 1..=2000)?;
        limits::text("conclusion", &self.reasoning.conclusion, 1..=4000)?;
        limits::count("observations", &self.reasoning.observations, 64)?;
        limits::count("alternatives", &self.reasoning.alternatives, 16)?;
        limits::number("`confidence`", self.reasoning.confidence, 0.0..=1.0)?;
        limits::optional_text("agent_id", self.agent_id.as_deref(), 255)?;
        limits::count("tags", &self.tags, 32)?;
        self.tags.iter().try_for_each(|tag| limits::text("tags", tag, 0..=64))?;
        self.parent_trace_id.as_deref().map_or(Ok(()), check_id)
    }
}

fn check_id(id: &str) -> Result<()> {
    let is_id = id
        .strip_prefix("tr_")
        .is_some_and(|hex| !hex.is_empty() && hex.bytes().all(|byte| byte.is_ascii_hexdigit()));
    if is_id { Ok(()) } else { Err(invalid_request("a trace id is `tr_` and hex digits")) }
}

/// Each fails with [`Code::InvalidRequest`](crate::Code::InvalidRequest) past one of the server's
/// limits, or as [`Client::call`].
impl Client {
    /// Writes a trace.
    pub async fn write_trace(&self, trace: &NewTrace) -> Result<TraceReceipt> {
        trace.check()?;
        self.call(Call::post(PATH, trace)).await?.json()
    }

    /// One trace.
    pub async fn trace(&self, trace_id: &str) -> Result<Trace> {
        check_id(trace_id)?;
        self.call(Call::get(format!("{PATH}/{trace_id}"))).await?.json()
    }

    /// The newest traces, at most 200.
    pub async fn traces(&self, limit: u32) -> Result<Vec<Trace>> {
        limits::number("`limit`", Some(limit), 1..=200)?;
        self.call(Call::get(PATH).query("limit", limit)).await?.member("traces")
    }

    /// The best matches, at most 100. A search costs credits.
    pub async fn search_traces(&self, query: &str, limit: Option<u32>) -> Result<Vec<Trace>> {
        limits::text("query", query, 1..=500)?;
        limits::number("`limit`", limit, 1..=100)?;
        let body: Map<_, _> = [("query".into(), query.into())]
            .into_iter()
            .chain(limit.map(|limit| ("limit".into(), limit.into())))
            .collect();
        self.call(Call::post(format!("{PATH}/search"), &body).reading()).await?.member("results")
    }
}
