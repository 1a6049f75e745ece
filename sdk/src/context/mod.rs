//! Verifies a hosted reply, merges it with local notes and renders the result.
//!
//! Everything here is pure: bytes and a time go in, a value comes out. Only [`verify`] and
//! [`Verified::from_snapshot`] make the [`Verified`] that [`merge`] takes, so unchecked bytes
//! cannot reach an agent.
//!
//! ```
//! # #[cfg(feature = "sandbox")]
//! # #[tokio::main(flavor = "current_thread")]
//! # async fn main() -> agenttool_sdk::Result<()> {
//! use agenttool_sdk::{Timestamp, WorkingSet, context::{BriefOptions, PartialTarget, Verified}, notes::InMemory};
//!
//! # let sandbox = agenttool_sdk::sandbox::Sandbox::start()?;
//! # sandbox.remember("Deploys run on Tuesdays.");
//! # let (client, subject) = (sandbox.client(), sandbox.subject());
//! let snapshot = client.local_context(subject).await?.to_snapshot();
//! let age = WorkingSet::DEFAULT_SNAPSHOT_MAX_AGE;
//! let reopen = |text: &str| Verified::from_snapshot(text, &PartialTarget::default(), age, Timestamp::now());
//! assert_eq!(reopen(&snapshot)?.records()[0].content, "Deploys run on Tuesdays.");
//! assert!(reopen(&snapshot.replace("Tuesdays", "Saturday")).is_err());
//!
//! let context = WorkingSet::in_memory(InMemory::default()).fetch(&client, subject).await?;
//! assert!(context.to_brief(&BriefOptions::default()).text.len() <= BriefOptions::HOST_CAP_BYTES);
//! # Ok(())
//! # }
//! # #[cfg(not(feature = "sandbox"))]
//! # fn main() {}
//! ```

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
