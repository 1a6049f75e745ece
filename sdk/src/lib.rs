//! An independent client for [AgentTool](https://agenttool.dev).
//!
//! Its main job is to hand an agent its context: the user's private [`notes`] first, then at most
//! eight hosted memories, each verified byte for byte, within one budget and with every omission
//! named. [`WorkingSet`] does all of it.
//!
//! ```
//! # #[cfg(feature = "sandbox")]
//! # #[tokio::main(flavor = "current_thread")]
//! # async fn main() -> agenttool_sdk::Result<()> {
//! use agenttool_sdk::{WorkingSet, notes::{InMemory, Slot}, sandbox::Sandbox};
//!
//! let sandbox = Sandbox::start()?; // Stands in for the hosted service.
//! sandbox.remember("Deploys run on Tuesdays.");
//!
//! let notes = InMemory::default().with(Slot::Handoff, "Next: run the migration.");
//! let context = WorkingSet::in_memory(notes).fetch(&sandbox.client(), sandbox.subject()).await?;
//! assert!(context.to_markdown().contains("Deploys run on Tuesdays."));
//! # Ok(())
//! # }
//! # #[cfg(not(feature = "sandbox"))]
//! # fn main() {}
//! ```
//!
//! The crate never prints or exits. Every failure is an [`Error`] with a [`Code`] and a hint.
//!
//! # Features
//!
//! | Feature | Adds |
//! |---|---|
//! | none | Notes, verification, snapshots, merging and continuity, with no network code or async runtime |
//! | `hosted` (default) | The async client, on tokio, reqwest and rustls |
//! | `keys` (default, and part of `hosted`) | Recovery phrases, signatures and encryption |
//! | `keyring` | Secrets in the operating system's keyring |
//! | `sealed-file` | Secrets in a file sealed with a passphrase |
//! | `providers` | Putting context into model requests, and sending them |
//! | `journal` | Mail and tasks between agents on one machine, in SQLite |
//! | `relay` | Mail through a bot-relay-mcp daemon |
//! | `records` | A local store of searchable records, in SQLite |
//! | `sandbox` | A stand-in for the hosted API on loopback, for tests and demos |

#[cfg(feature = "hosted")]
pub mod api;
pub mod context;
pub mod continuity;
#[cfg(feature = "journal")]
pub mod journal;
#[cfg(feature = "keys")]
pub mod keys;
#[cfg(any(feature = "journal", feature = "relay"))]
pub mod mailbox;
pub mod notes;
#[cfg(feature = "providers")]
pub mod providers;
#[cfg(feature = "records")]
pub mod records;
#[cfg(feature = "sandbox")]
pub mod sandbox;
pub mod secrets;
#[cfg(feature = "hosted")]
pub mod transport;
mod types;
mod working_set;

#[cfg(feature = "hosted")]
pub use api::Client;
pub use context::{Context, Subject};
pub use secrecy::{ExposeSecret, SecretString};
pub use secrets::CredentialSource;
pub use types::*;
pub use working_set::WorkingSet;
