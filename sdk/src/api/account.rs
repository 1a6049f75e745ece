//! From a key to a project bearer: register, discover and recover. None of them needs a credential.

use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use super::{Call, Client, limits};
use crate::{
    Credential, IdentityId, KeyId, ProjectId, Refusal, RefusalKind, Result, Subject, blocking,
    keys::{Registrar, Registration, Seed, SigningKey, scheme, work},
};

/// An identity, and a new key to its project. The server shows that key only this once.
#[derive(Debug)]
#[non_exhaustive]
pub struct Account {
    /// The project and the identity.
    pub subject: Subject,
    /// The server's id for the signing key, which thoughts name.
    pub signing_key_id: KeyId,
    /// The project bearer.
    pub bearer: Credential,
}

/// An identity that has a given key.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Discovered {
    /// The identity.
    pub identity_id: IdentityId,
    /// Its DID.
    pub did: String,
    /// Its display name.
    pub name: String,
    /// The server's id for the key.
    pub kid: KeyId,
}

/// How far a registration has come.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Progress {
    /// The proof of work is under way. It takes about 2 to the power of `bits` attempts.
    Working {
        /// The difficulty.
        bits: u32,
        /// The attempts so far.
        attempts: u64,
    },
    /// The request is on its way.
    Sending,
}

#[derive(Deserialize)]
struct Created {
    agent: Agent,
    project: Project,
}

#[derive(Deserialize)]
struct Agent {
    id: IdentityId,
    signing_key_id: KeyId,
}

#[derive(Deserialize)]
struct Project {
    id: ProjectId,
    api_key: Credential,
}

impl From<Created> for Account {
    fn from(Created { agent, project }: Created) -> Self {
        Self {
            subject: Subject::new(project.id, agent.id),
            signing_key_id: agent.signing_key_id,
            bearer: project.api_key,
        }
    }
}

impl Client {
    /// The identities that have this key.
    ///
    /// # Errors
    /// As [`Client::call`].
    pub async fn discover(&self, key: &SigningKey) -> Result<Vec<Discovered>> {
        let (public, now) = (key.public(), self.now());
        let proof = json!({ "pubkey": public, "timestamp": now, "signature": key.sign(&scheme::discovery(&public, now)) });
        self.call(Call::post("/public/identities/by-pubkey", &proof).anonymous().reading())
            .await?
            .member("agents")
    }

    /// Makes a new project and identity for the seed's keys.
    ///
    /// **Registering a key twice makes two projects.** Store the phrase first, and
    /// [`discover`](Client::discover) before any second try.
    ///
    /// # Errors
    /// The registration's own limits, or as [`Client::call`].
    pub async fn register(
        &self,
        registration: &Registration,
        seed: &Seed,
        progress: impl Fn(Progress) + Clone + Send + Sync + 'static,
    ) -> Result<Account> {
        registration.check()?;
        let (key, bits) = (seed.signing_key(), self.work_bits().await?);
        let (timestamp, display_name) = (self.now(), registration.display_name.clone());
        let pow_nonce = match matches!(registration.registrar, Registrar::SelfService) {
            true => {
                let (challenge, progress) = (
                    work::Challenge { key: key.public(), display_name, timestamp, bits },
                    progress.clone(),
                );
                progress(Progress::Working { bits, attempts: 0 });
                blocking(move || {
                    challenge.solve(|attempts| progress(Progress::Working { bits, attempts }))
                })
                .await?
            }
            false => "skipped".to_owned(),
        };
        let nonce = uuid::Uuid::new_v4().to_string();
        let request =
            registration.sign(&key, &seed.box_key().public(), timestamp, &nonce, &pow_nonce)?;
        progress(Progress::Sending);
        Ok(self
            .call(Call::post("/v1/register/agent", &request).anonymous())
            .await?
            .json::<Created>()?
            .into())
    }

    /// The difficulty that the service publishes, or the usual one if it publishes none.
    async fn work_bits(&self) -> Result<u32> {
        let plans = match self.call(Call::get("/public/plans").anonymous()).await {
            Err(absent) if absent.status() == Some(404) => Value::Null,
            answer => answer?.json()?,
        };
        let published = plans["no_exploit_loophole"]["pow_difficulty_bits"].as_u64();
        Ok(published.map_or(work::DEFAULT_BITS, |bits| bits.try_into().unwrap_or(u32::MAX)))
    }

    /// Gets a new bearer for an identity by proving its key. Older bearers stay valid.
    ///
    /// # Errors
    /// As [`Client::call`].
    pub async fn recover(
        &self,
        did: &str,
        key: &SigningKey,
        device_label: Option<&str>,
    ) -> Result<Account> {
        let (public, now) = (key.public(), self.now());
        let signature = key.sign(&scheme::recovery(did, &public, now)?);
        let mut body = json!({ "did": did, "derived_pubkey": public, "timestamp": now, "signature": signature });
        if let Some(label) = device_label {
            limits::text("device_label", label, 1..=64)?;
            body["device_label"] = label.into();
        }
        let call = Call::post("/v1/identity/recover", &body).anonymous();

        // With no bearer yet, the only way to learn the sequence number is to be refused.
        let first = self.call(call.clone()).await;
        let refusal = first.as_ref().err().and_then(|refused| refused.refusal());
        let answer = match refusal
            .filter(|refusal| refusal.kind() == RefusalKind::AuthorityRequired)
            .and_then(Refusal::next_sequence)
        {
            Some(sequence) => self.call(self.with_proof(call, did, key, sequence)?).await?,
            None => first?,
        };
        Ok(answer.json::<Created>()?.into())
    }
}
