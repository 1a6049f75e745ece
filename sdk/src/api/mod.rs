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
mod identities;
mod local_context;

pub use account::{Account, Discovered, Progress};
pub use api_keys::{ApiKey, NewApiKey};
pub use authority::Authority;
pub use call::{Answer, Call};
pub use client::{Client, ClientBuilder};
pub use grants::{Grant, IssuedGrant};
pub use identities::Identity;
