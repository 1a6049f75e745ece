//! The hosted API: one [`Client`], and one thin file for each resource.
//!
//! A refusal is an [`Error`](crate::Error) whose [`refusal`](crate::Error::refusal) keeps the
//! server's status, code and hint. Safe reads are retried within the call's deadline. Writes never are.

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
