//! SLIP-0010 derivation for Ed25519, where every child is hardened.

use hmac::{Hmac, KeyInit as _, Mac as _};
use secrecy::zeroize::Zeroizing;
use sha2::Sha512;

/// The bit that marks a child as hardened. Indices are below it.
pub(super) const HARDENED: u32 = 1 << 31;

/// The secret at `path` under `seed`.
pub(super) fn derive(seed: &[u8], path: &[u32]) -> Zeroizing<[u8; 32]> {
    let node = path.iter().fold(hmac(b"ed25519 seed", &[seed]), |node, index| {
        let (secret, chain_code) = node.split_at(32);
        hmac(chain_code, &[&[0], secret, &(index | HARDENED).to_be_bytes()])
    });
    Zeroizing::new(std::array::from_fn(|i| node[i]))
}

fn hmac(key: &[u8], parts: &[&[u8]]) -> Zeroizing<[u8; 64]> {
    let mut mac = Hmac::<Sha512>::new_from_slice(key).expect("HMAC takes a key of any length");
    parts.iter().for_each(|part| mac.update(part));
    Zeroizing::new(mac.finalize().into_bytes().into())
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Test vector 1 for ed25519 in SLIP-0010, by SatoshiLabs.
    #[test]
    fn gives_the_published_secrets() {
        let seed: Vec<u8> = (0..16).collect();
        let path = [0, 1, 2, 2, 1_000_000_000];
        let secrets = [
            "2b4be7f19ee27bbf30c667b642d5f4aa69fd169872f8fc3059c08ebae2eb19e7",
            "68e0fe46dfb67e368c75379acec591dad19df3cde26e63b93a8e704f1dade7a3",
            "b1d0bad404bf35da785a64ca1ac54b2617211d2777696fbffaf208f746ae84f2",
            "92a5b23c0b8a99e37d07df3fb9966917f5d06e02ddbd909c7e184371463e9fc9",
            "30d1dc7e5fc04c31219ab25a27ae00b50f6fd66622f6e9c913253d6511d1e662",
            "8f94d394a8e8fd6b1bc2f3f49f5c47e385281d5c17e65324b0f62483e37e8793",
        ];
        for (depth, secret) in secrets.into_iter().enumerate() {
            assert_eq!(const_hex::encode(*derive(&seed, &path[..depth])), secret);
        }
    }
}
