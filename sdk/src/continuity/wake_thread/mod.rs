//! Wake Thread: context that is offered to a successor, who may carry, fork, rest or refuse it.
//!
//! ```
//! use agenttool_sdk::continuity::{Ref, wake_thread::*};
//!
//! let now = "2027-01-01T09:00:00.000Z".parse()?;
//! let wake = WakeSource::new(Ref::random(), SourceFormat::Brief, Scope::Identity);
//! let offer = Terms::new(now, "Finish the parser", Ref::random(), wake).offer(None)?;
//!
//! let receipt = offer.resolve(Response { choice: Choice::Carry, responded_at: now, note_ref: None })?;
//! assert_eq!(Chain::new(vec![receipt])?.receipts().len(), 1);
//! # Ok::<(), agenttool_sdk::Error>(())
//! ```

mod chain;
mod offer;
mod receipt;
mod terms;

pub use chain::Chain;
pub use offer::Offer;
pub use receipt::{Choice, Receipt, Response};
use serde::Serialize;
pub use terms::{
    Coverage, Evidence, FactKind, Gap, OfferedFact, Retention, Scope, SourceFormat, Terms,
    WakeSource,
};

use super::{
    Dialect,
    node::{Constant::Text, Node, Table},
};
use crate::{Code, Result};

/// In every offer and receipt, and hashed into its id.
const BOUNDARIES: Table = Table(&[
    (
        "authority",
        Text(
            "no_permission_obligation_credential_tool_or_representative_authority_inherited_or_granted",
        ),
    ),
    ("choice", Text("caller_report_not_identity_consent_assent_or_authorship_proof")),
    ("continuity", Text("artifact_context_not_identity_memory_consciousness_or_same_being_proof")),
    ("effects", Text("no_fetch_parse_execution_network_filesystem_clock_or_state_mutation")),
    ("persistence", Text("pure_return_value_not_stored_by_package")),
    ("retention", Text("caller_declaration_not_storage_deletion_or_host_compliance_proof")),
]);

/// Any of the three things that can be verified.
#[derive(Clone, Debug, Serialize)]
#[serde(untagged)]
pub enum Document {
    /// An offer.
    Offer(Offer),
    /// A receipt.
    Receipt(Receipt),
    /// A chain.
    Chain(Chain),
}

impl Document {
    /// Validates a list as a chain, what has a receipt's id or an offer inside as a receipt, and all else as an offer.
    ///
    /// # Errors
    /// As that document's own `parse`.
    pub fn parse(json: &[u8]) -> Result<Self> {
        parse(json, |node| match node.value {
            serde_json::Value::Array(_) => Chain::read(node).map(Self::Chain),
            value if value.get("receipt_id").is_some() || value.get("offer").is_some() => {
                Receipt::read(node).map(Self::Receipt)
            }
            _ => Offer::read(node).map(Self::Offer),
        })
    }
}

fn parse<T>(json: &[u8], read: impl FnOnce(Node<'_>) -> Result<T>) -> Result<T> {
    read(Node::root(&Dialect::WakeThread.parse(json)?, Code::InvalidInput))
}
