//! Requests signed by an identity's root key.

use http::{HeaderName, HeaderValue};
use serde::Deserialize;

use super::{Answer, Call, Client};
use crate::{
    Code, Error, IdentityId, Result,
    keys::{PublicKey, SigningKey, scheme},
};

/// An identity and the key that it was registered with.
#[derive(Clone, Debug)]
pub struct Authority {
    /// The identity.
    pub identity_id: IdentityId,
    /// Its root key: the phrase's [`signing_key`](crate::keys::Seed::signing_key).
    pub key: SigningKey,
}

#[derive(Deserialize)]
struct State {
    did: String,
    root_public_key: Option<PublicKey>,
    sequence: Option<u64>,
    next_sequence: Option<u64>,
}

impl Client {
    /// Requires `authority`'s key to be its identity's root key, if that identity has one.
    ///
    /// # Errors
    /// [`Code::KeyUnavailable`], or as [`Client::call`].
    pub async fn check_authority(&self, authority: &Authority) -> Result<()> {
        self.authority_state(authority).await.map(drop)
    }

    async fn authority_state(&self, Authority { identity_id, key }: &Authority) -> Result<State> {
        let state: State = self
            .call(Call::get(format!("/v1/identities/{identity_id}/authority")))
            .await?
            .json()?;
        if state.root_public_key.is_some_and(|root| root != key.public()) {
            return Err(Error::new(
                Code::KeyUnavailable,
                format_args!("this key is not the root key of identity {identity_id}"),
                "use the phrase and any passphrase that it was registered with; --key names another stored key",
            ));
        }
        Ok(state)
    }

    /// Sends a request with a proof by the identity's root key: a mutation proof, or for a GET a
    /// read proof. An identity that has no root key needs none, and gets none.
    ///
    /// It reads the sequence number first. Through this client and its clones, one such request is
    /// in flight for an identity at a time. It is never repeated.
    ///
    /// # Errors
    /// [`Code::KeyUnavailable`] if the key is not the identity's; a 409 if another process used
    /// the sequence number first, in which case nothing was changed; else as [`Client::call`].
    pub async fn call_signed(&self, call: Call, authority: &Authority) -> Result<Answer> {
        let turn = self.signing_turn(authority.identity_id);
        let _turn = turn.lock().await;
        let state = self.authority_state(authority).await?;
        let sequence =
            if call.method == http::Method::GET { state.sequence } else { state.next_sequence };
        match state.root_public_key.and(sequence) {
            None => self.call(call).await,
            Some(sequence) => {
                self.call(self.with_proof(call, &state.did, &authority.key, sequence)?).await
            }
        }
    }

    pub(super) fn with_proof(
        &self,
        call: Call,
        did: &str,
        key: &SigningKey,
        sequence: u64,
    ) -> Result<Call> {
        let (target, now) = (call.target()?, self.now());
        let digest = match call.method {
            http::Method::GET => scheme::authority_read(did, &target, sequence, now)?,
            _ => scheme::authority_mutation(
                did,
                call.method.as_str(),
                &target,
                &call.body.clone()?,
                sequence,
                now,
            )?,
        };
        let headers = [
            ("x-agenttool-authority-sequence", sequence.to_string()),
            ("x-agenttool-authority-timestamp", now.to_string()),
            ("x-agenttool-authority-signature", key.sign(&digest).to_string()),
        ];
        Ok(headers.into_iter().fold(call.once(), |call, (name, value)| {
            call.header(
                HeaderName::from_static(name),
                HeaderValue::try_from(value).expect("each is visible ASCII"),
            )
        }))
    }
}
