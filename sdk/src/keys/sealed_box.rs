//! The inbox's sealed box: X25519, HKDF-SHA256, then AES-256-GCM. It is not libsodium's.

use std::fmt;

use curve25519_dalek::{MontgomeryPoint, traits::IsIdentity as _};
use hkdf::Hkdf;
use secrecy::{ExposeSecret, zeroize::Zeroizing};
use serde::{Deserialize, Serialize};
use sha2::Sha256;

use super::{AesKey, Encrypted, encoding::base64_type, random};
use crate::{Code, Error, Result};

/// An X25519 private key, which opens what is sealed to its [`BoxPublicKey`].
#[derive(Clone)]
pub struct BoxKey(Box<Zeroizing<[u8; 32]>>);

base64_type!(
    /// An X25519 public key, to which anyone can seal a message.
    BoxPublicKey, 32, "box public key"
);

/// Text that only one [`BoxKey`] opens. Opening it proves nothing about who wrote it: for that,
/// see [`Envelope`](super::Envelope).
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Sealed {
    /// The ciphertext and its nonce.
    #[serde(flatten)]
    pub payload: Encrypted,
    /// The public half of the key that the sender made for this message alone.
    pub ephemeral_pubkey: BoxPublicKey,
}

impl BoxKey {
    /// The key with these bytes. They are kept as given, and clamped only when used.
    pub fn from_bytes(bytes: &[u8; 32]) -> Self {
        Self(Box::new(Zeroizing::new(*bytes)))
    }

    /// The key that senders seal to.
    pub fn public(&self) -> BoxPublicKey {
        BoxPublicKey(MontgomeryPoint::mul_base_clamped(**self.0).0)
    }

    /// The text inside `sealed`.
    ///
    /// # Errors
    ///
    /// As [`AesKey::decrypt`], and [`Code::InvalidKeyInput`] for an ephemeral key of small order.
    pub fn open(&self, sealed: &Sealed) -> Result<String> {
        self.agree(&sealed.ephemeral_pubkey)?.decrypt(&sealed.payload)
    }

    fn agree(&self, peer: &BoxPublicKey) -> Result<AesKey> {
        let shared = Zeroizing::new(x25519(&self.0, MontgomeryPoint(peer.0)));
        if shared.is_identity() {
            return Err(Error::new(
                Code::InvalidKeyInput,
                "the box public key has small order, so anyone could read the message",
                "ask its owner for a key derived from a recovery phrase or from random bytes",
            ));
        }
        let mut key = Zeroizing::new([0; 32]);
        Hkdf::<Sha256>::new(None, shared.as_bytes())
            .expand(b"agenttool-inbox-v1", &mut *key)
            .expect("32 bytes are within the limit of HKDF");
        Ok(AesKey::from_bytes(&key))
    }
}

/// RFC 7748's function. Only the Edwards form has a SIMD backend, so points that have that form
/// take it. Both ways are constant-time in `secret`, and only the public `point` chooses.
fn x25519(secret: &[u8; 32], point: MontgomeryPoint) -> MontgomeryPoint {
    match point.to_edwards(0) {
        Some(point) => Zeroizing::new(point.mul_clamped(*secret)).to_montgomery(),
        None => point.mul_clamped(*secret),
    }
}

impl BoxPublicKey {
    /// Seals text to this key, under a fresh ephemeral key and nonce.
    ///
    /// # Errors
    ///
    /// [`Code::InvalidKeyInput`] if this key has small order.
    pub fn seal(&self, plaintext: &str) -> Result<Sealed> {
        self.seal_with(plaintext, &BoxKey::from_bytes(&random()), &random())
    }

    /// [`BoxPublicKey::seal`] under `ephemeral` and `nonce`, which must be random and used once.
    pub fn seal_with(
        &self,
        plaintext: &str,
        ephemeral: &BoxKey,
        nonce: &[u8; 12],
    ) -> Result<Sealed> {
        let payload = ephemeral.agree(self)?.encrypt_with(plaintext, nonce);
        Ok(Sealed { payload, ephemeral_pubkey: ephemeral.public() })
    }
}

impl ExposeSecret<[u8; 32]> for BoxKey {
    fn expose_secret(&self) -> &[u8; 32] {
        &self.0
    }
}

impl fmt::Debug for BoxKey {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("BoxKey([secret])")
    }
}

#[cfg(test)]
mod tests {
    use curve25519_dalek::constants::EIGHT_TORSION;

    use super::*;
    use crate::Digest;

    #[test]
    fn agrees_with_the_ladder_on_the_curve_its_twist_and_the_edges() {
        let bytes = |label: &str, n: u8| *Digest::of(format!("{label} {n}")).as_bytes();
        // Either side of the field's prime, with the unused top bit clear and set.
        let near_the_prime = (0xeb..=0xff).flat_map(|low| {
            [0x7f, 0xff].map(|high| {
                std::array::from_fn(|i| match i {
                    0 => low,
                    31 => high,
                    _ => 0xff,
                })
            })
        });
        let points = (0..100)
            .map(|n| bytes("point", n))
            .chain(near_the_prime)
            .chain(EIGHT_TORSION.map(|point| point.to_montgomery().0));
        for (point, n) in points.map(MontgomeryPoint).zip(0..) {
            let secret = bytes("secret", n);
            assert_eq!(x25519(&secret, point).0, point.mul_clamped(secret).0, "{point:?}");
        }
    }
}
