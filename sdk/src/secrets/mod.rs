//! Where a secret lives. Nothing is looked up until it is needed, and every look-up has a deadline.

mod command;
mod deadline;
mod source;

pub use source::CredentialSource;

use crate::{Code, Error};

fn unavailable(message: impl std::fmt::Display, hint: impl std::fmt::Display) -> Error {
    Error::new(Code::CredentialUnavailable, message, hint)
}
