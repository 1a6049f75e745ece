//! What the account commands share: where secrets are kept, the user's key, and being logged in.

pub(crate) mod key;
pub(crate) mod session;
