//! `/v1/strands`: lines of thought that only the phrase's holder can read or add to.

use serde::{Deserialize, Serialize};
use serde_json::json;

use super::{Call, Client, limits};
use crate::{
    IdentityId, KeyId, Result, StrandId, Timestamp,
    keys::{Seed, Thought},
};

/// The most text whose ciphertext the server takes.
const MAX_THOUGHT_BYTES: usize = 149_984;

/// A thought whose signature verified, decrypted.
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct OpenedThought {
    /// Its place in the strand, from 1. The signature does not cover this.
    pub sequence_num: u64,
    /// When it was added.
    pub created_at: Timestamp,
    /// Its kind, which the server can read.
    pub kind: Option<String>,
    /// Its text.
    pub text: String,
}

#[derive(Serialize)]
struct Adding {
    #[serde(flatten)]
    thought: Thought,
    signing_key_id: KeyId,
}

#[derive(Deserialize)]
struct Held {
    sequence_num: u64,
    created_at: Timestamp,
    #[serde(flatten)]
    thought: Thought,
}

fn path(strand: StrandId) -> String {
    format!("/v1/strands/{strand}/thoughts")
}

/// Each fails with [`Code::InvalidRequest`](crate::Code::InvalidRequest) past one of the server's
/// limits, or as [`Client::call`].
impl Client {
    /// Starts a strand. The server can read its topic.
    pub async fn start_strand(&self, identity: IdentityId, topic: &str) -> Result<StrandId> {
        limits::text("topic", topic, 0..=2000)?;
        self.call(Call::post("/v1/strands", &json!({ "identity_id": identity, "topic": topic })))
            .await?
            .member("id")
    }

    /// Encrypts, signs and adds a thought, and gives its number.
    ///
    /// `signing_key_id` comes with an [`Account`](super::Account), or from [`Client::discover`].
    pub async fn add_thought(
        &self,
        strand: StrandId,
        text: &str,
        kind: Option<&str>,
        seed: &Seed,
        signing_key_id: KeyId,
    ) -> Result<u64> {
        limits::number("a thought's size in bytes", Some(text.len()), 0..=MAX_THOUGHT_BYTES)?;
        limits::optional_text("kind", kind, 64)?;
        let thought = Thought::sign(
            &seed.signing_key(),
            &strand.to_string(),
            seed.master_key().encrypt(text),
            kind,
        )?;
        self.call(Call::post(path(strand), &Adding { thought, signing_key_id }))
            .await?
            .member("sequence_num")
    }

    /// At most `limit` thoughts, up to 500, after number `after`. One that the seed did not sign
    /// for this strand fails the call.
    pub async fn thoughts(
        &self,
        strand: StrandId,
        after: Option<u64>,
        limit: u32,
        seed: &Seed,
    ) -> Result<Vec<OpenedThought>> {
        limits::number("`limit`", Some(limit), 1..=500)?;
        let call = Call::get(path(strand)).query_if("since_seq", after).query("limit", limit);
        let held: Vec<Held> =
            self.call(call.max_reply_bytes(limit as usize * 210_000)).await?.member("thoughts")?;
        let (author, key, strand) =
            (seed.signing_key().public(), seed.master_key(), strand.to_string());
        let open = |Held { sequence_num, created_at, thought }| {
            thought.verify(&author, &strand)?;
            Ok(OpenedThought {
                sequence_num,
                created_at,
                text: key.decrypt(&thought.payload)?,
                kind: thought.kind,
            })
        };
        held.into_iter().map(open).collect()
    }
}
