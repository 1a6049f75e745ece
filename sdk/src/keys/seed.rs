//! From a seed to the key for each purpose.

use std::fmt;

use secrecy::{ExposeSecret, SecretBox, zeroize::Zeroizing};

use super::{
    AesKey, BoxKey, SigningKey,
    slip10::{self, HARDENED},
};
use crate::{Code, Digest, Error, Result};

/// The 64 bytes from which every key comes, at `m/44'/169'/purpose'/index'` under SLIP-0010.
#[derive(Clone)]
pub struct Seed(Box<Zeroizing<[u8; 64]>>);

#[derive(Clone, Copy)]
enum Purpose {
    Signing = 0,
    Master = 1,
    Vault = 2,
    Inbox = 3,
    Bridge = 4,
    Wallet = 5,
}

impl Seed {
    /// The seed with these bytes. [`Phrase::seed`](super::Phrase::seed) is the usual way to one.
    pub fn from_bytes(bytes: &[u8; 64]) -> Self {
        Self(Box::new(Zeroizing::new(*bytes)))
    }

    /// The identity's signing key, which is also the root of its authority.
    pub fn signing_key(&self) -> SigningKey {
        SigningKey::from_bytes(&self.derive(Purpose::Signing, 0))
    }

    /// The key that encrypts thoughts.
    pub fn master_key(&self) -> AesKey {
        AesKey::from_bytes(&self.derive(Purpose::Master, 0))
    }

    /// The key that encrypts vault values.
    pub fn vault_key(&self) -> AesKey {
        AesKey::from_bytes(&self.derive(Purpose::Vault, 0))
    }

    /// The key that opens inbox messages.
    pub fn box_key(&self) -> BoxKey {
        BoxKey::from_bytes(&self.derive(Purpose::Inbox, 0))
    }

    /// The signing key of the bridge on one device. `device` is below 2³¹.
    pub fn bridge_key(&self, device: u32) -> Result<SigningKey> {
        Ok(SigningKey::from_bytes(&self.derive(Purpose::Bridge, in_range(device)?)))
    }

    /// The secret of one wallet. `wallet` is below 2³¹.
    pub fn wallet_secret(&self, wallet: u32) -> Result<SecretBox<[u8; 32]>> {
        Ok(Box::new(*self.derive(Purpose::Wallet, in_range(wallet)?)).into())
    }

    fn derive(&self, purpose: Purpose, index: u32) -> Zeroizing<[u8; 32]> {
        slip10::derive(self.expose_secret(), &[44, 169, purpose as u32, index])
    }
}

fn in_range(index: u32) -> Result<u32> {
    if index < HARDENED {
        return Ok(index);
    }
    Err(Error::new(
        Code::InvalidKeyInput,
        "the key index is too large",
        format_args!("use a number from 0 to {}", HARDENED - 1),
    ))
}

/// The index that the service gives a wallet it holds, from that wallet's id. Letter case matters.
///
/// The official SDKs have no such mapping, so give them the number and not the id.
pub fn wallet_index(wallet_id: &str) -> u32 {
    let [a, b, c, d, ..] = *Digest::of(wallet_id).as_bytes();
    u32::from_be_bytes([a, b, c, d]) & !HARDENED
}

impl ExposeSecret<[u8; 64]> for Seed {
    fn expose_secret(&self) -> &[u8; 64] {
        &self.0
    }
}

impl fmt::Debug for Seed {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("Seed([secret])")
    }
}
