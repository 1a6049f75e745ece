//! The digest that each kind of proof signs.
//!
//! A timestamp is hashed as it is written, so send the very text that was signed. Pass a
//! [`Timestamp`](crate::Timestamp) when signing, and the text received when verifying.
//!
//! ```
//! use agenttool_sdk::Timestamp;
//! use agenttool_sdk::keys::{Phrase, scheme};
//!
//! let key = Phrase::generate().seed("").signing_key();
//! let target = scheme::request_target("/v1/vault/my key?")?;
//! assert_eq!(target, "/v1/vault/my%20key");
//!
//! let now = Timestamp::now();
//! let digest = scheme::authority_mutation("did:at:me", "DELETE", &target, b"", 1, now)?;
//! key.public().verify(&digest, &key.sign(&digest))?;
//! # Ok::<(), agenttool_sdk::Error>(())
//! ```

use std::fmt::Display;

use url::Url;

use super::{Encrypted, PublicKey, Sealed, ThoughtVersion, encoding};
use crate::{Code, Digest, Error, Result};

/// The largest sequence number: the service counts in JavaScript's exact integers.
pub const MAX_SEQUENCE: u64 = (1 << 53) - 1;

/// Any message of the user's own. The label keeps its signature from standing as one of the proofs.
pub fn message(bytes: &[u8]) -> Digest {
    hash(&[b"agenttool-connect-message/v1", bytes])
}

/// Asks which identities have `key`.
pub fn discovery(key: &PublicKey, timestamp: impl Display) -> Digest {
    hash(&[b"identity-discover/v1", key.as_bytes(), timestamp.to_string().as_bytes()])
}

/// Asks for a new bearer for the identity `did`, which must not hold U+0000.
pub fn recovery(did: &str, key: &PublicKey, timestamp: impl Display) -> Result<Digest> {
    let timestamp = timestamp.to_string();
    Ok(hash(&[b"identity-recover/v1", text("DID", did)?, key.as_bytes(), timestamp.as_bytes()]))
}

/// Authorises one write.
///
/// `target` comes from [`request_target`], `body` is the exact bytes sent, and `sequence` is the
/// identity's next number, from 1 to [`MAX_SEQUENCE`].
pub fn authority_mutation(
    did: &str,
    method: &str,
    target: &str,
    body: &[u8],
    sequence: u64,
    timestamp: impl Display,
) -> Result<Digest> {
    if sequence == 0 {
        return Err(bad_sequence());
    }
    let method = method.to_ascii_uppercase();
    authority("identity-authority/v1", did, &method, target, body, sequence, &timestamp)
}

/// Authorises one private `GET`.
///
/// `target` comes from [`request_target`], and `sequence` is the identity's current number, which
/// a read does not spend.
pub fn authority_read(
    did: &str,
    target: &str,
    sequence: u64,
    timestamp: impl Display,
) -> Result<Digest> {
    authority("identity-read-authority/v1", did, "GET", target, b"", sequence, &timestamp)
}

fn authority(
    label: &str,
    did: &str,
    method: &str,
    target: &str,
    body: &[u8],
    sequence: u64,
    timestamp: &dyn Display,
) -> Result<Digest> {
    if sequence > MAX_SEQUENCE {
        return Err(bad_sequence());
    }
    if !is_target(target) {
        return Err(bad_target());
    }
    Ok(hash(&[
        label.as_bytes(),
        text("DID", did)?,
        text("method", method)?,
        text("request target", target)?,
        Digest::of(body).to_string().as_bytes(),
        sequence.to_string().as_bytes(),
        timestamp.to_string().as_bytes(),
    ]))
}

/// The path and query that the service will see, given a whole URL or a path from its first `/`.
///
/// It follows WHATWG URL parsing, as the service does: dot segments are resolved, spaces and
/// text outside ASCII are percent-encoded, and a bare `?` is dropped.
pub fn request_target(url: &str) -> Result<String> {
    // Appended and not joined, so that `//a` stays a path.
    let parsed =
        if is_target(url) { Url::parse(&format!("http://host{url}")) } else { Url::parse(url) };
    let url = parsed
        .ok()
        .filter(|url| matches!(url.scheme(), "http" | "https"))
        .ok_or_else(bad_target)?;
    Ok(match url.query() {
        None | Some("") => url.path().to_owned(),
        Some(query) => format!("{}?{query}", url.path()),
    })
}

/// Vouches for an encrypted thought in a strand. [`Thought`](super::Thought) signs it too.
pub fn thought(
    version: ThoughtVersion,
    strand_id: &str,
    payload: &Encrypted,
    kind: Option<&str>,
) -> Result<Digest> {
    let (ciphertext, nonce) = raw(payload)?;
    let parts = [strand_id.as_bytes(), &ciphertext, &nonce, kind.unwrap_or_default().as_bytes()];
    match version {
        ThoughtVersion::V1 => Ok(hash(&parts)),
        ThoughtVersion::V2 => hash_with_lengths(b"strand-thought/v2", &parts),
    }
}

/// Vouches for a sealed message to one recipient. [`Envelope`](super::Envelope) signs it too.
pub fn inbox_message(recipient_did: &str, sealed: &Sealed) -> Result<Digest> {
    let (ciphertext, nonce) = raw(&sealed.payload)?;
    let ephemeral = sealed.ephemeral_pubkey.as_bytes();
    Ok(hash(&[b"inbox-message/v1", recipient_did.as_bytes(), &ciphertext, &nonce, ephemeral]))
}

/// Releases a message that the service holds for a second signature.
pub fn inbox_cosign(message_id: &str, recipient_did: &str, payload: &Encrypted) -> Result<Digest> {
    let (ciphertext, nonce) = raw(payload)?;
    Ok(hash(&[
        b"inbox-cosign/v1",
        message_id.as_bytes(),
        recipient_did.as_bytes(),
        &ciphertext,
        &nonce,
    ]))
}

/// SHA-256 of the parts with a zero byte between neighbours.
pub(super) fn hash(parts: &[&[u8]]) -> Digest {
    Digest::of(parts.join(&0))
}

fn hash_with_lengths(label: &[u8], parts: &[&[u8]]) -> Result<Digest> {
    let mut message = label.to_vec();
    for part in parts {
        let length = u32::try_from(part.len()).map_err(|_| {
            Error::new(Code::InvalidKeyInput, "a signed field is 4 GiB or more", "split it up")
        })?;
        message.extend_from_slice(&length.to_be_bytes());
        message.extend_from_slice(part);
    }
    Ok(Digest::of(message))
}

/// Text as one part of a [`hash`], where a zero byte would pass for the end of the part.
pub(super) fn text<'a>(field: &str, text: &'a str) -> Result<&'a [u8]> {
    if text.contains('\0') {
        return Err(Error::new(
            Code::InvalidKeyInput,
            format_args!("the {field} holds the character U+0000"),
            "remove that character",
        ));
    }
    Ok(text.as_bytes())
}

fn raw(payload: &Encrypted) -> Result<(Vec<u8>, Vec<u8>)> {
    Ok((
        encoding::decode("ciphertext", &payload.ciphertext)?,
        encoding::decode("nonce", &payload.nonce)?,
    ))
}

fn is_target(text: &str) -> bool {
    text.starts_with('/') && !text.contains('#')
}

fn bad_target() -> Error {
    Error::new(
        Code::InvalidKeyInput,
        "the request target is not a path with an optional query",
        "start it with / and leave out any # fragment",
    )
}

fn bad_sequence() -> Error {
    Error::new(
        Code::InvalidKeyInput,
        "the authority sequence number is out of range",
        "sign the identity's next number for a write, and its current one for a read",
    )
}
