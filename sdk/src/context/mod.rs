//! Verifies a hosted reply, merges it with local notes and renders the result.
//!
//! Everything here is pure: bytes and a time go in, a value comes out. Only [`verify`] and
//! [`Verified::from_snapshot`] make the [`Verified`] that [`merge`] takes, so unchecked bytes
//! cannot reach an agent.

mod brief;
pub(crate) mod envelope;
mod markdown;
mod merge;
mod recalled;
mod snapshot;
mod target;
mod verify;

pub use brief::{Brief, BriefOptions};
pub use envelope::{
    Authorization, Bounds, Omission, Reason, Receipt, Record, RecordSummary, Scope,
};
pub(crate) use merge::merge_recalled;
pub use merge::{Context, Hosted, HostedInput, Memories, Selection, merge};
pub use recalled::{NotRecalled, Recalled, RecalledRecord, Unfit};
pub use target::{PartialTarget, Subject, Target};
pub use verify::{Verified, verify};
