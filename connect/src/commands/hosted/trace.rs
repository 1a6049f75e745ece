//! `hosted trace write`, `get`, `list` and `search`.

use agenttool_sdk::{
    Result,
    api::{Decision, NewTrace, Reasoning, Trace},
    frame,
};
use clap::{Args, Subcommand};
use serde_json::json;

use super::{Common, framed, refuse_secret, text_from_stdin, typed};
use crate::input;

#[derive(Debug, Subcommand)]
#[command(defer = true)]
pub(crate) enum TraceCommand {
    /// Record a decision, from flags or from the service's JSON on stdin
    Write(Write),
    /// Print one trace
    Get(Get),
    /// Print the newest traces
    List(List),
    /// Print the traces that match; this costs credits
    Search(Search),
}

#[derive(Debug, Args)]
pub(crate) struct Write {
    /// What was decided
    #[arg(long, value_name = "TEXT", requires = "conclusion")]
    summary: Option<String>,
    /// Why
    #[arg(long, value_name = "TEXT", requires = "summary")]
    conclusion: Option<String>,
    /// A label; may be repeated
    #[arg(long)]
    tag: Vec<String>,
    /// Write it even if it looks like it holds a key
    #[arg(long)]
    allow_secret: bool,
    #[command(flatten)]
    common: Common,
}

#[derive(Debug, Args)]
pub(crate) struct Get {
    /// The trace: tr_ and hex digits
    id: String,
    #[command(flatten)]
    common: Common,
}

#[derive(Debug, Args)]
pub(crate) struct List {
    /// At most this many
    #[arg(long, default_value_t = 20)]
    limit: u32,
    #[command(flatten)]
    common: Common,
}

#[derive(Debug, Args)]
pub(crate) struct Search {
    /// The words to look for
    query: String,
    #[command(flatten)]
    list: List,
}

impl TraceCommand {
    pub(super) async fn run(self) -> Result<String> {
        match self {
            Self::Write(write) => write.run().await,
            Self::Get(Get { id, common }) => {
                let trace = common.api()?.client.trace(&id).await?;
                Ok(common.show(&trace, || markdown(std::slice::from_ref(&trace))))
            }
            Self::List(List { limit, common }) => {
                let traces = common.api()?.client.traces(limit).await?;
                Ok(common.show(&json!({ "traces": traces }), || markdown(&traces)))
            }
            Self::Search(Search { query, list: List { limit, common } }) => {
                let results = common.api()?.client.search_traces(&query, Some(limit)).await?;
                Ok(common.show(&json!({ "results": results }), || markdown(&results)))
            }
        }
    }
}

impl Write {
    async fn run(self) -> Result<String> {
        let api = self.common.api()?;
        let mut trace = match self.summary.zip(self.conclusion) {
            Some((summary, conclusion)) => NewTrace {
                decision: Decision { kind: "decision".into(), summary, output_ref: None },
                reasoning: Reasoning { conclusion, ..Reasoning::default() },
                ..NewTrace::default()
            },
            None => typed(serde_json::from_str(&text_from_stdin()?).map_err(input::not_json)?)?,
        };
        trace.identity_id = trace.identity_id.or(api.named.identity_id);
        trace.tags.extend(self.tag);
        refuse_secret(&trace, self.allow_secret)?;
        let receipt = api.client.write_trace(&trace).await?;
        Ok(self.common.show(&receipt, || format!("Wrote trace {}.\n", receipt.trace_id)))
    }
}

fn markdown(traces: &[Trace]) -> String {
    framed(traces.iter().map(|trace| {
        (
            format!("{}, written {}", frame::inline(&trace.trace_id), trace.created_at),
            format!("{}\n{}", trace.decision_summary, trace.conclusion),
        )
    }))
}
