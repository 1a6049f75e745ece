//! `/v1/vault`: named secrets, encrypted here unless the caller says otherwise.

use http::Method;
use secrecy::SecretString;
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value, json};

use super::{Call, Client, limits};
use crate::{
    Code, Error, Result,
    keys::{AesKey, Encrypted},
};

/// A secret's listing, without its value.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[non_exhaustive]
pub struct VaultEntry {
    /// Its name.
    pub name: String,
    /// Its version, which each put raises.
    pub version: u64,
    /// All else that the server says of it.
    #[serde(flatten)]
    pub other: Map<String, Value>,
}

/// A value as the vault holds it.
#[derive(Debug)]
pub enum VaultValue {
    /// Encrypted by a client.
    Encrypted(Encrypted),
    /// Readable by the server, and by any holder of a bearer, who may also have written it.
    Plain(SecretString),
}

#[derive(Deserialize)]
struct Held {
    #[serde(default)]
    agent_encrypted: bool,
    ciphertext_b64: Option<String>,
    nonce_b64: Option<String>,
    value: Option<SecretString>,
}

impl VaultValue {
    /// Decrypts it with the phrase's [`vault_key`](crate::keys::Seed::vault_key).
    ///
    /// The format does not bind a value to its name, so a server could swap two.
    ///
    /// # Errors
    /// [`Code::NotEncrypted`] for a plain value, or [`Code::DecryptionFailed`].
    pub fn decrypt(&self, key: &AesKey) -> Result<SecretString> {
        key.decrypt(self.encrypted()?).map(SecretString::from)
    }

    /// The ciphertext.
    ///
    /// # Errors
    /// [`Code::NotEncrypted`] for a plain value.
    pub fn encrypted(&self) -> Result<&Encrypted> {
        match self {
            Self::Encrypted(sealed) => Ok(sealed),
            Self::Plain(_) => Err(Error::new(
                Code::NotEncrypted,
                "the value is stored in the clear, so the server can read it and anyone with a bearer could have set it",
                "pass --plain to take it as it is, or put it again encrypted",
            )),
        }
    }
}

fn path(name: &str) -> Result<String> {
    Ok(format!("/v1/vault/{}", limits::segment("name", name)?))
}

/// Each fails with [`Code::InvalidRequest`] for a name that cannot be one, or as [`Client::call`].
impl Client {
    /// Encrypts a value with the phrase's [`vault_key`](crate::keys::Seed::vault_key), and stores it.
    pub async fn vault_put(&self, name: &str, value: &str, key: &AesKey) -> Result<VaultEntry> {
        let Encrypted { ciphertext, nonce } = key.encrypt(value);
        self.put(
            name,
            json!({ "agent_encrypted": true, "ciphertext_b64": ciphertext, "nonce_b64": nonce }),
        )
        .await
    }

    /// Stores a value that the server can read.
    pub async fn vault_put_plain(&self, name: &str, value: &str) -> Result<VaultEntry> {
        limits::text("value", value, 1..=usize::MAX)?;
        self.put(name, json!({ "value": value })).await
    }

    async fn put(&self, name: &str, body: Value) -> Result<VaultEntry> {
        self.call(Call::new(Method::PUT, path(name)?).json(&body)).await?.json()
    }

    /// A value, by default its newest version, marked as encrypted or plain.
    pub async fn vault_get(&self, name: &str, version: Option<u64>) -> Result<VaultValue> {
        match self.call(Call::get(path(name)?).query_if("version", version)).await?.json()? {
            Held {
                agent_encrypted: true,
                ciphertext_b64: Some(ciphertext),
                nonce_b64: Some(nonce),
                ..
            } => Ok(VaultValue::Encrypted(Encrypted { ciphertext, nonce })),
            Held { agent_encrypted: false, value: Some(value), .. } => Ok(VaultValue::Plain(value)),
            _ => Err(Error::new(
                Code::InvalidResponseSchema,
                "the reply does not hold the kind of value that it claims",
                "put it again",
            )),
        }
    }

    /// The project's secrets, without their values.
    pub async fn vault_list(&self) -> Result<Vec<VaultEntry>> {
        self.call(Call::get("/v1/vault")).await?.member("secrets")
    }

    /// Deletes a secret.
    pub async fn vault_delete(&self, name: &str) -> Result<()> {
        self.call(Call::delete(path(name)?)).await.map(drop)
    }
}
