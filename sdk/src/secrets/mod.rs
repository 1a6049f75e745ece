//! Where a secret lives. Nothing is looked up until it is needed, and every look-up has a deadline.
//!
//! A [`CredentialSource`] finds a credential in any of the places. A [`SecretStore`] is a place that
//! we can also write to. Neither ever falls back to a plain file.

mod command;
mod deadline;
#[cfg(feature = "keyring")]
mod keyring;
#[cfg(feature = "sealed-file")]
mod sealed_file;
mod source;
mod store;

#[cfg(feature = "keyring")]
pub use self::keyring::Keyring;
#[cfg(feature = "sealed-file")]
pub use sealed_file::SealedFile;
pub use source::CredentialSource;
pub use store::{SecretName, SecretStore};

use crate::{Code, Error};

fn unavailable(message: impl std::fmt::Display, hint: impl std::fmt::Display) -> Error {
    Error::new(Code::CredentialUnavailable, message, hint)
}
