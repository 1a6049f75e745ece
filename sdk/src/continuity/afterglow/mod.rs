//! AFTERGLOW capsules: what a session carried, parked or let go, by reference only.
//!
//! ```
//! use agenttool_sdk::continuity::{Ref, afterglow::*};
//!
//! let wake = |wake_version| Anchor {
//!     snapshot_ref: Ref::random(),
//!     scope_ref: Ref::of("the same scope"),
//!     wake_version: Some(wake_version),
//!     handoff_projection: Projection::NotProvided,
//! };
//! let first = Draft::new(Phase::BetweenTasks, wake(1)).seal()?;
//!
//! let mut draft = Draft::new(Phase::Return, wake(2));
//! draft.threads.push(Thread::new(Ref::random(), Topic::ExternalContextOnly, Ref::random(), Disposition::Carry)?);
//! draft.predecessors.push(first);
//! let second = draft.seal()?;
//!
//! assert_eq!(second.predecessors()[0].relation, Relation::Advanced);
//! assert_eq!(Capsule::parse(&second.to_bytes())?.id(), second.id());
//! assert_eq!(second.lens().carry().len(), 1);
//! # Ok::<(), agenttool_sdk::Error>(())
//! ```

mod anchor;
mod capsule;
mod constants;
mod lens;
mod thread;

pub use anchor::{Anchor, Projection, Relation};
pub use capsule::{Capsule, Draft, Link, Phase};
pub use lens::{Closed, Lens};
pub use thread::{Disposition, Thread, Topic};

const MAX_THREADS: usize = 64;
const MAX_PREDECESSORS: usize = 8;
