//! Recording a model's answer as a decision, when the caller asks for that.

use crate::{
    Client, Credential, Error, Result,
    api::{Decision, NewTrace, Reasoning},
};

// In UTF-16 units, as the service counts.
const SUMMARY_UNITS: usize = 200;
const OBSERVATION_UNITS: usize = 1000;
const CONCLUSION_UNITS: usize = 4000;

/// How to file a call's trace. Writing one costs a credit, and the service can read its text: the
/// start of the last user turn, and of the answer.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct TraceOptions {
    /// The kind of decision; `decision` if there is none.
    pub decision_type: Option<String>,
    /// Labels to find it by. Repeats are dropped.
    pub tags: Vec<String>,
    /// The trace that this one follows from.
    pub parent_trace_id: Option<String>,
    /// The application's own name for the agent.
    pub agent_id: Option<String>,
}

/// What became of a call's trace.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Traced {
    /// None was asked for.
    NotAsked,
    /// The provider did not call the answer complete, so none was written.
    Incomplete,
    /// It has this id.
    Written(String),
    /// The write failed. The answer is good all the same.
    Failed(Error),
}

/// A trace that lacks only the answer.
pub(super) struct Pending {
    client: Client,
    trace: NewTrace,
    question: String,
}

impl Pending {
    /// Checks the options now, before the model call is paid for.
    pub(super) fn new(client: Client, options: TraceOptions, question: String) -> Result<Self> {
        let TraceOptions { decision_type, tags: given, parent_trace_id, agent_id } = options;
        let mut seen = std::collections::HashSet::new();
        let tags = given.into_iter().filter(|tag| seen.insert(tag.clone())).collect();
        let kind = decision_type.unwrap_or_else(|| "decision".to_owned());
        let decision = Decision { kind, ..Decision::default() };
        let trace = NewTrace { decision, tags, parent_trace_id, agent_id, ..NewTrace::default() };
        with_texts(trace.clone(), "", "").check()?;
        Ok(Self { client, trace, question })
    }
}

/// Writes the trace if one is due. The provider's `key` is kept out of it.
pub(super) async fn conclude(
    asked: Option<Pending>,
    complete_answer: Option<&str>,
    key: Option<&Credential>,
) -> Traced {
    let Some(Pending { client, trace, question }) = asked else { return Traced::NotAsked };
    let Some(answer) = complete_answer else { return Traced::Incomplete };
    let masked = |text: &str| key.map_or_else(|| text.to_owned(), |key| key.mask_in(text));
    let trace = with_texts(trace, masked(&question).trim(), masked(answer).trim());
    match client.write_trace(&trace).await {
        Ok(receipt) => Traced::Written(receipt.trace_id),
        Err(failure) => Traced::Failed(failure),
    }
}

fn with_texts(mut trace: NewTrace, question: &str, answer: &str) -> NewTrace {
    let answer = if answer.is_empty() { "(empty response)" } else { answer };
    trace.decision.summary = cut(answer, SUMMARY_UNITS);
    trace.reasoning = Reasoning {
        conclusion: cut(answer, CONCLUSION_UNITS),
        observations: Vec::from_iter(
            (!question.is_empty()).then(|| cut(question, OBSERVATION_UNITS)),
        ),
        ..Reasoning::default()
    };
    trace
}

/// The whole characters that fit in `units`.
fn cut(text: &str, units: usize) -> String {
    let mut used = 0;
    let fits = |character: &char| {
        used += character.len_utf16();
        used <= units
    };
    text.chars().take_while(fits).collect()
}
