//! Ed25519 over 32-byte digests.

use std::fmt;

use base64::{Engine as _, engine::general_purpose::URL_SAFE_NO_PAD_INDIFFERENT};
use ed25519_dalek::{Signer as _, VerifyingKey};
use secrecy::ExposeSecret;

use super::encoding::base64_type;
use crate::{Code, Digest, Error, Result};

/// An Ed25519 private key. It signs the digests that [`scheme`](super::scheme) makes.
#[derive(Clone)]
pub struct SigningKey(Box<ed25519_dalek::SigningKey>);

impl SigningKey {
    /// The key with this RFC 8032 seed.
    pub fn from_bytes(bytes: &[u8; 32]) -> Self {
        Self(Box::new(ed25519_dalek::SigningKey::from_bytes(bytes)))
    }

    /// The key that verifies this one's signatures.
    pub fn public(&self) -> PublicKey {
        PublicKey(self.0.verifying_key().to_bytes())
    }

    /// Signs the digest's 32 bytes. The same digest always gives the same signature.
    pub fn sign(&self, digest: &Digest) -> Signature {
        Signature(self.0.sign(digest.as_bytes()).to_bytes())
    }
}

impl ExposeSecret<[u8; 32]> for SigningKey {
    fn expose_secret(&self) -> &[u8; 32] {
        self.0.as_bytes()
    }
}

impl fmt::Debug for SigningKey {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("SigningKey([secret])")
    }
}

base64_type!(
    /// An Ed25519 public key. Any 32 bytes parse; those that are no sound key verify nothing.
    PublicKey, 32, "public key"
);
base64_type!(
    /// An Ed25519 signature.
    Signature, 64, "signature"
);

impl PublicKey {
    /// Reads a key that may also be URL-safe or unpadded, as an inbox sender's can be.
    pub fn parse_lenient(text: &str) -> Result<Self> {
        let bytes = URL_SAFE_NO_PAD_INDIFFERENT.decode(text.replace('+', "-").replace('/', "_"));
        // The strict parser words the refusal.
        bytes
            .ok()
            .and_then(|bytes| bytes.try_into().ok())
            .map_or_else(|| text.parse(), |bytes| Ok(Self(bytes)))
    }

    /// Checks that this key signed `digest`.
    ///
    /// The check is strict: it refuses keys of small order, for which anyone can sign, and second
    /// spellings of a signature.
    ///
    /// # Errors
    ///
    /// [`Code::InvalidSignature`].
    pub fn verify(&self, digest: &Digest, signature: &Signature) -> Result<()> {
        VerifyingKey::from_bytes(&self.0)
            .and_then(|key| key.verify_strict(digest.as_bytes(), &(&signature.0).into()))
            .map_err(|_| {
                Error::new(
                    Code::InvalidSignature,
                    "the signature does not match this key and content",
                    "check that the key is the signer's and that no signed field has changed",
                )
            })
    }
}
