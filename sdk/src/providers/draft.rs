//! A request body between being checked and being wrapped.

use std::fmt;

use serde::Deserialize;

use super::{
    Preamble, Provider, TraceOptions,
    raw::{self, Object},
    wire::Insert,
};
use crate::Result;

/// A checked request body, with its per-call controls taken out.
///
/// The controls are those of AgentTool's own wrappers, in `metadata.agenttool`: `skip_wake`, and
/// `trace: "decision"` with `decision_type`, `tags`, `parent_trace_id` and `agent_id`. They never
/// reach the provider, and `metadata` goes too if nothing else is in it.
pub struct Draft<'a> {
    pub(super) body: Object<'a>,
    insert: Insert<'a>,
    pub(super) skips_wake: bool,
    pub(super) trace: Option<TraceOptions>,
}

// A misspelt `skip_wake` must not send the Wake.
#[derive(Default, Deserialize)]
#[serde(deny_unknown_fields)]
struct Controls {
    skip_wake: Option<bool>,
    trace: Option<TraceKind>,
    decision_type: Option<String>,
    tags: Option<Vec<String>>,
    parent_trace_id: Option<String>,
    agent_id: Option<String>,
    #[serde(rename = "skip_markup")]
    _markup_is_never_read: Option<bool>,
}

#[derive(Deserialize)]
#[serde(rename_all = "lowercase")]
enum TraceKind {
    Decision,
}

impl<'a> Draft<'a> {
    /// Checks `body`, a JSON object.
    ///
    /// # Errors
    /// [`Code::InvalidRequest`](crate::Code::InvalidRequest) if it is not one, repeats a key, has
    /// malformed controls, or has instructions in a shape that adding to would lose.
    pub fn parse(provider: Provider, body: &'a str) -> Result<Self> {
        let mut body = Object::parse(body).map_err(|cause| {
            let (line, column) = (cause.line(), cause.column());
            raw::refused(
                format_args!(
                    "is not one JSON object with distinct keys, at line {line} column {column}"
                ),
                "give the body as the provider would receive it",
            )
        })?;
        let controls = take_controls(&mut body)?;
        let insert = provider.wire().read_instructions(&body)?;
        provider.wire().set_defaults(&mut body);
        let trace = controls.trace.map(|TraceKind::Decision| TraceOptions {
            decision_type: controls.decision_type,
            tags: controls.tags.unwrap_or_default(),
            parent_trace_id: controls.parent_trace_id,
            agent_id: controls.agent_id,
        });
        Ok(Self { body, insert, skips_wake: controls.skip_wake == Some(true), trace })
    }

    /// Whether the body asks to go without the Wake, so that there is no need to fetch it.
    pub fn skips_wake(&self) -> bool {
        self.skips_wake
    }

    /// The trace that the body asks for. Only a [`Sender`](super::Sender) writes it.
    pub fn trace(&self) -> Option<&TraceOptions> {
        self.trace.as_ref()
    }

    /// The body with `preamble` in it, less the Wake if that is skipped.
    pub fn finish(mut self, preamble: &Preamble) -> String {
        let parts = preamble.parts(!self.skips_wake);
        if !parts.is_empty() {
            (self.insert)(&mut self.body, &parts);
        }
        self.body.to_json()
    }
}

fn take_controls(body: &mut Object<'_>) -> Result<Controls> {
    let Some(metadata) = body.given("metadata") else { return Ok(Controls::default()) };
    let mut metadata =
        Object::parse(metadata).map_err(|_| raw::misshapen("metadata", "an object"))?;
    if !metadata.has("agenttool") {
        return Ok(Controls::default());
    }
    let controls = serde_json::from_str(metadata.given("agenttool").unwrap_or("{}"));
    metadata.remove("agenttool");
    if metadata.is_empty() {
        body.remove("metadata");
    } else {
        body.set("metadata", metadata.to_json());
    }
    controls.map_err(|_| {
        raw::misshapen(
            "metadata.agenttool",
            "an object with any of skip_wake (true or false), trace (\"decision\"), tags (strings), decision_type, parent_trace_id and agent_id",
        )
    })
}

impl fmt::Debug for Draft<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Draft").field("skips_wake", &self.skips_wake).finish_non_exhaustive()
    }
}
