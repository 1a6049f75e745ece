//! Derives keys from a recovery phrase, signs and encrypts, byte for byte as AgentTool's own SDKs
//! do.
//!
//! ```
//! use agenttool_sdk::Timestamp;
//! use agenttool_sdk::keys::{Phrase, scheme};
//!
//! let seed = Phrase::generate().seed("");
//!
//! let key = seed.signing_key();
//! let digest = scheme::discovery(&key.public(), Timestamp::now());
//! key.public().verify(&digest, &key.sign(&digest))?;
//!
//! let stored = seed.vault_key().encrypt("a database password");
//! assert_eq!(seed.vault_key().decrypt(&stored)?, "a database password");
//!
//! let letter = seed.box_key().public().seal("Meet at noon.")?;
//! assert_eq!(seed.box_key().open(&letter)?, "Meet at noon.");
//! # Ok::<(), agenttool_sdk::Error>(())
//! ```
//!
//! Nothing here reads a clock, a file or the network. A function that draws random bytes from the
//! operating system has a twin that takes them as arguments, and panics if the system has none.
//!
//! Secret types are wiped on drop. They have no `Display` or `Serialize`, and their `Debug` shows
//! nothing secret: the bytes come out through [`ExposeSecret`](crate::ExposeSecret) alone.

mod aes;
mod encoding;
mod inbox;
mod pasted;
mod phrase;
mod registration;
pub mod scheme;
mod sealed_box;
mod seed;
mod signing;
mod slip10;
mod thought;
pub mod work;

pub use aes::{AesKey, Encrypted};
pub use inbox::Envelope;
pub use phrase::Phrase;
pub use registration::{
    KeyProof, Registrar, Registration, RegistrationRequest, Runtime, Visibility,
};
pub use sealed_box::{BoxKey, BoxPublicKey, Sealed};
pub use seed::{Seed, wallet_index};
pub use signing::{PublicKey, Signature, SigningKey};
pub use thought::{Thought, ThoughtVersion};

use secrecy::zeroize::Zeroizing;

fn random<const N: usize>() -> Zeroizing<[u8; N]> {
    let mut bytes = Zeroizing::new([0; N]);
    getrandom::fill(&mut *bytes).expect("the operating system supplies random bytes");
    bytes
}
