//! AES-256-GCM, for thoughts, vault values and the inside of a sealed box.

use std::fmt;

use aes_gcm::{AeadInOut as _, Aes256Gcm, KeyInit as _};
use secrecy::{ExposeSecret, zeroize::Zeroizing};
use serde::{Deserialize, Serialize};

use super::{encoding, random};
use crate::{Code, Error, Result};

const TAG_LEN: usize = 16;

/// An AES-256-GCM key.
#[derive(Clone)]
pub struct AesKey(Box<Expanded>);

#[derive(Clone)]
struct Expanded {
    bytes: Zeroizing<[u8; 32]>,
    cipher: Aes256Gcm,
}

/// Encrypted text as the service stores it.
///
/// It is bound to no name or place: a copy decrypts wherever it is put.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Encrypted {
    /// The encrypted bytes and then the 16-byte tag, in base64.
    pub ciphertext: String,
    /// The 12-byte nonce, in base64.
    pub nonce: String,
}

impl AesKey {
    /// The key with these bytes.
    pub fn from_bytes(bytes: &[u8; 32]) -> Self {
        let cipher = Aes256Gcm::new(bytes.into());
        Self(Box::new(Expanded { bytes: Zeroizing::new(*bytes), cipher }))
    }

    /// Encrypts under a fresh random nonce.
    ///
    /// # Panics
    ///
    /// If the text is over 64 GiB, the cipher's limit.
    pub fn encrypt(&self, plaintext: &str) -> Encrypted {
        self.encrypt_with(plaintext, &random())
    }

    /// [`AesKey::encrypt`] under `nonce`. Using a nonce twice with one key exposes both texts
    /// and allows forgery.
    pub fn encrypt_with(&self, plaintext: &str, nonce: &[u8; 12]) -> Encrypted {
        // With room for the tag, the buffer never moves and leaves no plaintext behind.
        let mut buffer = Vec::with_capacity(plaintext.len() + TAG_LEN);
        buffer.extend_from_slice(plaintext.as_bytes());
        let outcome = self.0.cipher.encrypt_in_place(nonce.into(), &[], &mut buffer);
        outcome.expect("the text is within the limit of AES-GCM");
        Encrypted { ciphertext: encoding::encode(&buffer), nonce: encoding::encode(nonce) }
    }

    /// The text, exactly as it was encrypted.
    ///
    /// # Errors
    ///
    /// [`Code::InvalidKeyInput`] for a malformed field, and [`Code::DecryptionFailed`] for another
    /// key, changed bytes, or a plaintext that is not UTF-8.
    pub fn decrypt(&self, encrypted: &Encrypted) -> Result<String> {
        let nonce: [u8; 12] = encoding::decode_array("nonce", &encrypted.nonce)?;
        let mut buffer = encoding::decode("ciphertext", &encrypted.ciphertext)?;
        self.0.cipher.decrypt_in_place((&nonce).into(), &[], &mut buffer).map_err(|_| {
            Error::new(
                Code::DecryptionFailed,
                "the ciphertext was made for another key, or has been changed",
                "use the recovery phrase and passphrase that it was encrypted for",
            )
        })?;
        String::from_utf8(buffer).map_err(|cause| {
            drop(Zeroizing::new(cause.into_bytes()));
            Error::new(
                Code::DecryptionFailed,
                "the decrypted bytes are not UTF-8 text",
                "have the writer encode binary data as text before encrypting it",
            )
        })
    }
}

impl ExposeSecret<[u8; 32]> for AesKey {
    fn expose_secret(&self) -> &[u8; 32] {
        &self.0.bytes
    }
}

impl fmt::Debug for AesKey {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("AesKey([secret])")
    }
}
