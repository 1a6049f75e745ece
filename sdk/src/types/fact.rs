use serde::{Deserialize, Serialize};

use super::{Code, Error};

/// Something that a handoff states, and how its author knows it.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Fact {
    /// What.
    pub statement: String,
    /// How it is known.
    pub source: FactSource,
    /// Where to check it.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub refs: Vec<String>,
}

/// How a [`Fact`] is known.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum FactSource {
    /// The author saw it.
    SelfObserved,
    /// Another agent said so.
    PeerReported,
    /// A tool printed it.
    ToolOutput,
}

impl std::str::FromStr for FactSource {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self, Error> {
        Self::deserialize(serde::de::value::StrDeserializer::<serde::de::value::Error>::new(text))
            .map_err(|_| {
                Error::new(
                    Code::HandoffFact,
                    "unknown source of a fact",
                    "use self_observed, peer_reported or tool_output",
                )
            })
    }
}
