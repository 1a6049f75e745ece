//! The hosted API: one [`Client`], and one thin file for each resource.
//!
//! A refusal is an [`Error`](crate::Error) whose [`refusal`](crate::Error::refusal) keeps the
//! server's status, code and hint. Safe reads are retried within the call's deadline. Writes never are.
//!
//! ```
//! # #[cfg(feature = "sandbox")]
//! # #[tokio::main(flavor = "current_thread")]
//! # async fn main() -> agenttool_sdk::Result<()> {
//! use std::time::Duration;
//!
//! use agenttool_sdk::{ExposeSecret, api::{NewHandoff, NewMemory, WakeEvent}, keys::Phrase};
//!
//! # let sandbox = agenttool_sdk::sandbox::Sandbox::start()?;
//! # let (client, subject) = (sandbox.client(), sandbox.subject());
//! let (identity, hour) = (subject.identity_id, Duration::from_secs(3600));
//! let mut changes = client.wake_changes(identity, &["memory"]);
//! assert!(matches!(changes.next().await, Some(Ok(WakeEvent::Connected))));
//!
//! client.store_memory(&NewMemory::new(identity, "Deploys run on Tuesdays.")).await?;
//! assert!(matches!(changes.next().await, Some(Ok(WakeEvent::Changed(_)))));
//! client.write_handoff(&NewHandoff::new(identity, "The parser", "Run its tests.", client.now() + hour)).await?;
//!
//! // The vault's values are encrypted here, under a key from the recovery phrase.
//! let key = Phrase::generate().seed("").vault_key();
//! client.vault_put("door", "1234", &key).await?;
//! assert_eq!(client.vault_get("door", None).await?.decrypt(&key)?.expose_secret(), "1234");
//!
//! // A grant can read this identity's context for an hour, and do nothing else.
//! let reader = client.with_credential(client.issue_grant(identity, hour).await?.token);
//! assert_eq!(reader.local_context(subject.by_grant()).await?.records().len(), 1);
//! # Ok(())
//! # }
//! # #[cfg(not(feature = "sandbox"))]
//! # fn main() {}
//! ```

mod account;
mod api_keys;
mod authority;
mod call;
mod client;
mod grants;
mod handoffs;
mod identities;
mod limits;
mod local_context;
mod memories;
mod thoughts;
mod traces;
mod vault;
pub(crate) mod wake;

pub use account::{Account, Discovered, Progress};
pub use api_keys::{ApiKey, NewApiKey};
pub use authority::Authority;
pub use call::{Answer, Call};
pub use client::{Client, ClientBuilder};
pub use grants::{Grant, IssuedGrant};
pub use handoffs::{
    Check, CheckResult, Confidence, Handoff, Inference, Knowledge, NewHandoff, OpenHandoffs,
    Permissions, TaskStatus, Touched,
};
pub use identities::Identity;
pub use memories::{Doomed, Memory, MemoryFilter, MemoryKind, MemoryReceipt, NewMemory, Query};
pub use thoughts::OpenedThought;
pub use traces::{Alternative, Decision, NewTrace, Reasoning, Trace, TraceReceipt};
pub use vault::{VaultEntry, VaultValue};
pub use wake::{
    BriefWake, Observation, Observer, Profile, Unobserved, Wake, WakeChange, WakeChanges,
    WakeEvent, WakeFormat, WakePart, WakeRequest,
};
