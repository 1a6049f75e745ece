//! Small types that every room shares, each written once.

#[cfg(any(feature = "hosted", feature = "journal"))]
mod blocking;
pub(crate) mod canonical;
mod code;
mod credential;
#[cfg(any(feature = "journal", feature = "records"))]
pub(crate) mod database;
mod digest;
mod error;
mod fact;
mod file_lock;
pub mod frame;
mod id;
pub(crate) mod json;
#[cfg(any(feature = "journal", feature = "relay"))]
pub(crate) mod mail;
mod origin;
pub mod private_file;
mod refusal;
pub mod secret_shapes;
pub mod shell;
pub mod text;
mod timestamp;
pub mod versioned;

#[cfg(any(feature = "hosted", feature = "journal"))]
pub(crate) use blocking::blocking;
pub use code::Code;
pub use credential::{Authentication, Credential};
pub use digest::Digest;
pub use error::{BoxError, Error, Result};
pub use fact::{Fact, FactSource};
pub use file_lock::{FileLock, LockState};
pub use id::{GrantId, HandoffId, IdentityId, KeyId, MemoryId, ProjectId, StrandId};
pub use origin::Origin;
pub use refusal::{Refusal, RefusalKind};
pub use timestamp::{Age, Timestamp};

/// Random bytes from the operating system.
pub fn random_bytes<const N: usize>() -> [u8; N] {
    let mut bytes = [0; N];
    getrandom::fill(&mut bytes).expect("the system gives random bytes");
    bytes
}

/// Serialises a type through its `Display` and deserialises it through `$parse`.
macro_rules! serde_as_text {
    ($type:ty, $parse:expr) => {
        impl serde::Serialize for $type {
            fn serialize<S: serde::Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
                serializer.collect_str(self)
            }
        }

        impl<'de> serde::Deserialize<'de> for $type {
            fn deserialize<D: serde::Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
                let text = <String as serde::Deserialize>::deserialize(deserializer)?;
                $parse(&text).map_err(serde::de::Error::custom)
            }
        }
    };
}
pub(crate) use serde_as_text;
