use std::{fmt, time::Duration};

use secrecy::SecretString;

use crate::{Origin, Result};

/// What a secret is stored under.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct SecretName(String);

impl SecretName {
    /// A credential. The origin is part of its name, which binds it to that origin.
    pub fn credential(origin: &Origin, label: &str) -> Self {
        Self(format!("credential {origin} {label}"))
    }

    /// A recovery phrase.
    pub fn key(name: &str) -> Self {
        Self(format!("key {name}"))
    }

    /// The name as a store keeps it.
    pub fn as_str(&self) -> &str {
        &self.0
    }
}

/// A place that keeps secrets. Each call blocks, for at most its `timeout`.
///
/// `Display` names the place, for messages.
pub trait SecretStore: fmt::Display + Send + Sync + 'static {
    /// The secret of this name, if there is one.
    ///
    /// # Errors
    /// If the store cannot be reached or opened. That is never reported as "none".
    fn get(&self, name: &SecretName, timeout: Duration) -> Result<Option<SecretString>>;

    /// Stores a secret, over any of the same name.
    ///
    /// # Errors
    /// If it may not have been stored.
    fn set(&self, name: &SecretName, secret: &SecretString, timeout: Duration) -> Result<()>;

    /// Removes a secret, if there is one.
    ///
    /// # Errors
    /// If it may still be there.
    fn delete(&self, name: &SecretName, timeout: Duration) -> Result<()>;
}
