//! Which agent a tool call is made for.

use agenttool_sdk::{Code, Error, Result, mailbox::AgentName};
use serde_json::{Value, json};

use super::listing::{Listing, bad_arguments, parse, string};

/// The name that `--agent` fixed. Without one, each call gives its own.
#[derive(Clone)]
pub(super) struct Acting(pub(super) Option<AgentName>);

impl Acting {
    pub(super) fn listed(&self, listing: Listing, member: &'static str) -> Listing {
        match &self.0 {
            Some(agent) => listing.optional(member, json!({ "type": "string", "enum": [agent] })),
            None => listing.required(member, string()),
        }
    }

    /// Takes the caller's name out of its arguments.
    pub(super) fn take(&self, arguments: &mut Value, member: &str) -> Result<AgentName> {
        let named = arguments.as_object_mut().and_then(|members| members.remove(member));
        let named = named.map(|name| parse::<String>(name)?.parse()).transpose()?;
        match (&self.0, named) {
            (Some(fixed), Some(other)) if *fixed != other => Err(Error::new(
                Code::InvalidAgentName,
                format_args!("this server acts for {fixed} alone"),
                format_args!("leave `{member}` out"),
            )),
            (fixed, named) => named
                .or(fixed.clone())
                .ok_or_else(|| bad_arguments(&format!("missing field `{member}`"))),
        }
    }
}
