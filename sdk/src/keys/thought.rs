//! Signed, encrypted thoughts.

use serde::{Deserialize, Serialize};

use super::{Encrypted, PublicKey, Signature, SigningKey, scheme};
use crate::Result;

/// How a thought's fields are laid out for signing. The version is not sent with the thought.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum ThoughtVersion {
    /// Fields between zero bytes, as the official SDKs sign by default. Binary fields can hold
    /// zero bytes too, so two different thoughts can share a digest.
    #[default]
    V1,
    /// Each field after its length, which is unambiguous. The hosted service may not accept it yet.
    V2,
}

/// The signed members of a thought, under their names on the wire.
///
/// ```
/// use agenttool_sdk::keys::{Phrase, Thought};
///
/// let seed = Phrase::generate().seed("");
/// let (key, cipher) = (seed.signing_key(), seed.master_key());
///
/// let thought = Thought::sign(&key, "strand-1", cipher.encrypt("Why?"), Some("question"))?;
/// thought.verify(&key.public(), "strand-1")?;
/// assert_eq!(cipher.decrypt(&thought.payload)?, "Why?");
/// # Ok::<(), agenttool_sdk::Error>(())
/// ```
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Thought {
    /// The text, encrypted under [`Seed::master_key`](super::Seed::master_key).
    #[serde(flatten)]
    pub payload: Encrypted,
    /// What sort of thought it is. This is signed and not encrypted.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub kind: Option<String>,
    /// The author's signature over the strand, the payload and the kind.
    pub signature: Signature,
}

impl Thought {
    /// Signs in the default version.
    pub fn sign(
        key: &SigningKey,
        strand_id: &str,
        payload: Encrypted,
        kind: Option<&str>,
    ) -> Result<Self> {
        Self::sign_as(ThoughtVersion::default(), key, strand_id, payload, kind)
    }

    /// Signs in `version`.
    pub fn sign_as(
        version: ThoughtVersion,
        key: &SigningKey,
        strand_id: &str,
        payload: Encrypted,
        kind: Option<&str>,
    ) -> Result<Self> {
        let signature = key.sign(&scheme::thought(version, strand_id, &payload, kind)?);
        Ok(Self { payload, kind: kind.map(str::to_owned), signature })
    }

    /// Checks that `author` signed this for the strand, in either version, and says which.
    pub fn verify(&self, author: &PublicKey, strand_id: &str) -> Result<ThoughtVersion> {
        let verify_as = |version| {
            let digest = scheme::thought(version, strand_id, &self.payload, self.kind.as_deref())?;
            author.verify(&digest, &self.signature).map(|()| version)
        };
        // Most thoughts are in the first version, and the order changes no verdict.
        verify_as(ThoughtVersion::V1).or_else(|_| verify_as(ThoughtVersion::V2))
    }
}
