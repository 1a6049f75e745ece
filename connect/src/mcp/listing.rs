//! How a tool presents itself, and how its arguments are read.

use agenttool_sdk::{Code, Error, Result};
use rmcp::model::ToolAnnotations;
use serde::{Deserialize, de::DeserializeOwned};
use serde_json::{Map, Value, json};

/// Some hosts cut the middle out of a longer result.
pub(super) const MAX_RESULT_BYTES: usize = 9000;

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Effect {
    Reads,
    Adds,
    Replaces,
}

pub(super) struct Listing {
    pub(super) name: &'static str,
    purpose: &'static str,
    pub(super) effect: Effect,
    pub(super) uses_network: bool,
    properties: Map<String, Value>,
    required: Vec<&'static str>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct NoArguments {}

impl Listing {
    pub(super) fn new(name: &'static str, effect: Effect, purpose: &'static str) -> Self {
        let (properties, required) = Default::default();
        Self { name, purpose, effect, uses_network: false, properties, required }
    }

    pub(super) fn online(self, uses_network: bool) -> Self {
        Self { uses_network, ..self }
    }

    pub(super) fn optional(mut self, name: &'static str, schema: Value) -> Self {
        self.properties.insert(name.to_owned(), schema);
        self
    }

    pub(super) fn required(mut self, name: &'static str, schema: Value) -> Self {
        self.required.push(name);
        self.optional(name, schema)
    }
}

impl From<Listing> for rmcp::model::Tool {
    fn from(
        Listing { name, purpose, effect, uses_network, properties, required }: Listing,
    ) -> Self {
        let schema = json!({ "type": "object", "properties": properties, "required": required, "additionalProperties": false });
        let annotations = ToolAnnotations::new()
            .read_only(effect == Effect::Reads)
            .destructive(effect == Effect::Replaces)
            .open_world(uses_network);
        Self::new(name, purpose, rmcp::model::object(schema)).with_annotations(annotations)
    }
}

pub(super) fn string() -> Value {
    json!({ "type": "string" })
}

/// Serde's own wording would quote the input, so only the part that is about our schema is kept.
pub(super) fn parse<T: DeserializeOwned>(arguments: Value) -> Result<T> {
    serde_path_to_error::deserialize(arguments).map_err(|fault| {
        let said = fault.inner().to_string();
        let expected = said.rsplit_once(", expected ").map(|(_, expected)| expected);
        bad_arguments(&match expected {
            _ if said.ends_with("there are no fields") => "it takes none".to_owned(),
            Some(expected) if said.starts_with("unknown field") => {
                format!("each must be {expected}")
            }
            Some(expected) => format!("`{}` must be {expected}", fault.path()),
            None if said.starts_with("missing field") => said,
            None => format!("`{}` is not valid", fault.path()),
        })
    })
}

pub(super) fn bad_arguments(cause: &str) -> Error {
    Error::new(
        Code::BadToolArguments,
        format_args!("the arguments do not fit this tool: {cause}"),
        "follow its input schema, and add nothing",
    )
}
