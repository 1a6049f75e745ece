//! A local store of immutable, searchable records: one SQLite file and a folder of blobs.
//!
//! The format is that of AgentTool's Data node, `agent-data/v1`, so both can use one store.
//!
//! ```
//! use agenttool_sdk::records::{AddOptions, Search, Store};
//!
//! # let home = tempfile::tempdir()?;
//! let store = Store::create(home.path().join("records"))?;
//! let old = store.add_text("Deploys run in the Tuesday window.", &AddOptions::default())?;
//! let replacing = AddOptions { supersedes: Some(old.id), ..AddOptions::default() };
//! store.add_text("The deploy window moved to Thursday.", &replacing)?;
//!
//! let hits = store.search(&Search::new("when is the deploy window?"))?;
//! assert_eq!(hits.len(), 1);
//! assert_eq!(hits[0].snippet, "The deploy window moved to Thursday.");
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```
//!
//! | To | Use | As the Data node does it |
//! |---|---|---|
//! | Write | [`Store::add_text`], [`Store::add_files`] | [`Store::define_collection`], [`Store::collect`] |
//! | Find | [`Store::search`] | [`Store::query`], [`Store::changes`] |
//! | Read | [`Store::read`] | [`Resolved::encoded`] |
//! | Remove | [`Store::forget`], then [`Store::gc`] | |
//!
//! Every call blocks. Any call can also fail with [`WriteLocked`](crate::Code::WriteLocked),
//! [`DatabaseDamaged`](crate::Code::DatabaseDamaged) or
//! [`DatabaseFailed`](crate::Code::DatabaseFailed).

mod add;
mod blobs;
mod collection;
mod draft;
mod erase;
mod exact;
mod feed;
mod files;
mod index;
mod labels;
mod names;
mod question;
mod rank;
mod recall;
mod record;
mod schema;
mod search;
mod snippet;
mod store;
mod walk;
mod words;
mod writer;

pub use add::{AddOptions, Added, Outcome};
pub use collection::{Collection, Definition, Policy, Schema, Visibility};
pub use draft::Draft;
pub use erase::{Erased, Tombstone};
pub use exact::{Match, Query};
pub use feed::{Change, Changes, Event, Page};
pub use files::{Ingest, Skipped};
pub use labels::{Labels, Provenance, Signature};
pub use names::{CollectionId, MediaType, RecordId};
pub use recall::Recall;
pub use record::{Content, Encoded, Record, Resolved, Source};
pub use search::{Hit, Search};
pub use store::Store;
pub use writer::Collected;
