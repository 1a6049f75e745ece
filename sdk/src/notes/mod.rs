//! The notes folder: seven Markdown slots and a manifest that orders and limits them.
//!
//! The format is AgentTool Local Starter's, so both tools can share one folder.
//!
//! ```
//! use agenttool_sdk::{Timestamp, notes::{Folder, Manifest, Slot, Status}};
//!
//! # let home = tempfile::tempdir()?;
//! let folder = Folder::init(home.path().join("notes"), &Manifest::default())?;
//! std::fs::write(folder.path().join("handoff.md"), "Next: run the migration.\n")?;
//!
//! let local = folder.render(Timestamp::now())?;
//! assert_eq!(local.note(Slot::Handoff).text(), Some("Next: run the migration.\n"));
//! assert_eq!(local.note(Slot::Memory).status, Status::Disabled);
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```

mod folder;
mod history;
mod in_memory;
mod init;
mod manifest;
mod note;
mod overflow;
mod report;
mod save;
mod slot;
mod stored;

pub use folder::Folder;
pub use history::Version;
pub use in_memory::InMemory;
pub use manifest::{Manifest, Policy};
pub use note::{Advice, Note, Status};
pub use report::{FolderStatus, InitReceipt, LocalContext};
pub use save::{Change, SaveOptions, Saved};
pub use slot::{Slot, Writable};
