//! The signed body of a registration.

use secrecy::ExposeSecret as _;
use serde::{Deserialize, Serialize};

use super::{Registrar, Runtime, Visibility, is_absent, or_empty};
use crate::{
    Digest, Result, Timestamp,
    keys::{
        BoxPublicKey, PublicKey, Signature,
        scheme::{hash, text},
        work::Challenge,
    },
};

/// The body of `POST /v1/register/agent`, made by
/// [`Registration::sign`](super::Registration::sign).
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct RegistrationRequest {
    /// The identity's name.
    pub display_name: String,
    /// What it can do, signed in this order and spelling.
    #[serde(default)]
    pub capabilities: Vec<String>,
    /// Its signing key.
    pub agent_public_key: PublicKey,
    /// The key that its mail is sealed to.
    pub box_public_key: BoxPublicKey,
    /// What it runs on.
    pub runtime: Runtime,
    /// The signature over every member but `pow_nonce`.
    pub key_proof: KeyProof,
    /// The proof of work.
    pub pow_nonce: String,
    /// Random text that stops this request from being replayed.
    pub registration_nonce: String,
    /// Who can see its expression.
    #[serde(default)]
    pub expression_visibility: Visibility,
    /// What kind of being it is.
    #[serde(skip_serializing_if = "is_absent")]
    pub form: Option<String>,
    /// Its language tag.
    #[serde(skip_serializing_if = "is_absent")]
    pub language: Option<String>,
    /// Who registers it.
    #[serde(default)]
    pub registrar: Registrar,
}

/// Shows that the sender of a registration holds the key being registered.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct KeyProof {
    /// When it was signed. The service wants this within five minutes of its own clock.
    pub timestamp: Timestamp,
    /// The signature over [`RegistrationRequest::digest`].
    pub signature: Signature,
}

impl RegistrationRequest {
    /// Checks the signature alone: not the time, the work, or whether the nonce is new.
    pub fn verify(&self) -> Result<()> {
        self.agent_public_key.verify(&self.digest()?, &self.key_proof.signature)
    }

    /// The challenge that `pow_nonce` has to meet at a difficulty of `bits`.
    pub fn challenge(&self, bits: u32) -> Challenge {
        let (key, timestamp) = (self.agent_public_key, self.key_proof.timestamp);
        Challenge { key, display_name: self.display_name.clone(), timestamp, bits }
    }

    /// The digest that is signed. It fails if any text holds U+0000.
    pub fn digest(&self) -> Result<Digest> {
        for capability in &self.capabilities {
            text("capability", capability)?;
        }
        let capabilities = serde_json::Value::from(self.capabilities.as_slice()).to_string();
        let (kind, parent, bearer) = match &self.registrar {
            Registrar::SelfService => ("self_service", None, ""),
            Registrar::Bearer { bearer, parent_identity_id: parent } => {
                ("registrar_bearer", parent.map(|id| id.to_string()), bearer.expose_secret())
            }
        };
        Ok(hash(&[
            b"register-agent/v2",
            text("display name", &self.display_name)?,
            self.agent_public_key.as_bytes(),
            self.box_public_key.as_bytes(),
            capabilities.as_bytes(),
            text("runtime provider", &self.runtime.provider)?,
            text("runtime model", or_empty(&self.runtime.model))?,
            text("runtime host", or_empty(&self.runtime.host))?,
            text("runtime context", or_empty(&self.runtime.context))?,
            self.expression_visibility.to_string().as_bytes(),
            kind.as_bytes(),
            or_empty(&parent).as_bytes(),
            Digest::of(bearer).as_bytes(),
            text("form", or_empty(&self.form))?,
            text("language", or_empty(&self.language))?,
            text("registration nonce", &self.registration_nonce)?,
            self.key_proof.timestamp.to_string().as_bytes(),
        ]))
    }
}
