//! Signed, sealed inbox messages.

use serde::{Deserialize, Serialize};

use super::{BoxKey, PublicKey, Sealed, Signature, SigningKey, scheme};
use crate::Result;

/// The signed members of an inbox message, under their names on the wire.
///
/// The signature covers nothing else: not the sender's DID, a subject or any metadata.
///
/// ```
/// use agenttool_sdk::keys::{Envelope, Phrase};
///
/// let sender = Phrase::generate().seed("").signing_key();
/// let recipient = Phrase::generate().seed("").box_key();
///
/// let envelope = Envelope::sign(&sender, "did:at:you", recipient.public().seal("Hello.")?)?;
/// assert_eq!(envelope.open(&sender.public(), &recipient)?, "Hello.");
/// # Ok::<(), agenttool_sdk::Error>(())
/// ```
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Envelope {
    /// The recipient as the sender wrote it. A federated message is signed for
    /// `did:at:host/uuid` but stored under the local form, so a reader may have to try both.
    pub to_did: String,
    /// The text, sealed to the recipient's box key.
    #[serde(flatten)]
    pub sealed: Sealed,
    /// The sender's signature over the other two members.
    pub signature: Signature,
}

impl Envelope {
    /// Signs a sealed message for the recipient `to_did`.
    pub fn sign(sender: &SigningKey, to_did: &str, sealed: Sealed) -> Result<Self> {
        let signature = sender.sign(&scheme::inbox_message(to_did, &sealed)?);
        Ok(Self { to_did: to_did.to_owned(), sealed, signature })
    }

    /// Checks that `sender` signed this message for its recipient.
    pub fn verify(&self, sender: &PublicKey) -> Result<()> {
        sender.verify(&scheme::inbox_message(&self.to_did, &self.sealed)?, &self.signature)
    }

    /// The text, once the signature has proved to be `sender`'s.
    pub fn open(&self, sender: &PublicKey, recipient: &BoxKey) -> Result<String> {
        self.verify(sender)?;
        recipient.open(&self.sealed)
    }

    /// The second signature that releases this message, which the service holds as `message_id`.
    pub fn cosign(&self, key: &SigningKey, message_id: &str) -> Result<Signature> {
        Ok(key.sign(&scheme::inbox_cosign(message_id, &self.to_did, &self.sealed.payload)?))
    }
}
