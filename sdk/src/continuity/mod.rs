//! Continuity between sessions, as documents that are named by their own hashes.
//!
//! An [AFTERGLOW capsule](afterglow) says, by reference only, what a session carried and under
//! which wake. A [Wake Thread](wake_thread) offers context to a successor and records its answer.
//! Ids are byte-compatible with AgentTool's own packages. Nothing here touches a clock, a disk or
//! a network, and nothing is ever repaired: a document is accepted as it is, or refused.

pub mod afterglow;
mod dialect;
mod node;
mod reference;
pub mod wake_thread;

pub use dialect::Dialect;
pub use reference::Ref;

/// An enum whose variants are spelt in snake case on the wire.
macro_rules! names {
    ($(#[$doc:meta])* $name:ident { $($(#[$variant_doc:meta])* $variant:ident,)* }) => {
        $(#[$doc])*
        #[derive(Clone, Copy, Debug, PartialEq, Eq, serde::Serialize)]
        #[derive(strum::Display, strum::EnumString, strum::VariantNames)]
        #[serde(rename_all = "snake_case")]
        #[strum(serialize_all = "snake_case")]
        pub enum $name {
            $($(#[$variant_doc])* $variant,)*
        }
    };
}
use names;
