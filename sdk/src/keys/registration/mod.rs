//! What a new identity says about itself.

mod request;

use std::ops::RangeInclusive;

use secrecy::ExposeSecret as _;
use serde::{Deserialize, Deserializer, Serialize, Serializer, de};

pub use self::request::{KeyProof, RegistrationRequest};
use super::{BoxPublicKey, Signature, SigningKey, scheme};
use crate::{Code, Credential, Error, IdentityId, Result, Timestamp};

const MAX_CAPABILITIES: usize = 32;

/// A new identity's details, before they are signed.
///
/// Lengths count UTF-16 units, as the service does.
///
/// ```
/// use agenttool_sdk::Timestamp;
/// use agenttool_sdk::keys::{Phrase, Registration, Runtime, work::Challenge};
///
/// let registration = Registration {
///     display_name: "Ada".into(),
///     capabilities: vec![" Code ".into(), "code".into()],
///     runtime: Runtime { provider: "local".into(), ..Runtime::default() },
///     ..Registration::default()
/// };
/// registration.check()?;
///
/// let seed = Phrase::generate().seed("");
/// let (key, timestamp) = (seed.signing_key(), Timestamp::now());
/// let display_name = registration.display_name.clone();
/// let work = Challenge { key: key.public(), display_name, timestamp, bits: 8 }.solve(|_| {})?;
///
/// let nonce = uuid::Uuid::new_v4().to_string();
/// let request = registration.sign(&key, &seed.box_key().public(), timestamp, &nonce, &work)?;
/// assert_eq!(request.capabilities, ["code"]);
/// request.verify()?;
/// # Ok::<(), agenttool_sdk::Error>(())
/// ```
#[derive(Clone, Debug, Default)]
pub struct Registration {
    /// Its name, 1 to 128 long.
    pub display_name: String,
    /// What it can do, each up to 64 long. Signing trims them, lowers their case, drops empty and
    /// repeated ones, and keeps the first 32.
    pub capabilities: Vec<String>,
    /// What it runs on.
    pub runtime: Runtime,
    /// Who can see its expression.
    pub visibility: Visibility,
    /// Who registers it.
    pub registrar: Registrar,
    /// What kind of being it is, up to 64 long.
    pub form: Option<String>,
    /// Its language tag, up to 35 long.
    pub language: Option<String>,
}

/// What an identity runs on.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Runtime {
    /// Who provides the model, 1 to 64 long.
    pub provider: String,
    /// The model, up to 128 long.
    #[serde(skip_serializing_if = "is_absent")]
    pub model: Option<String>,
    /// The machine or service, up to 255 long.
    #[serde(skip_serializing_if = "is_absent")]
    pub host: Option<String>,
    /// The setting that it works in, up to 255 long.
    #[serde(skip_serializing_if = "is_absent")]
    pub context: Option<String>,
}

/// Who can see an identity's expression.
#[derive(
    Clone,
    Copy,
    Debug,
    Default,
    PartialEq,
    Eq,
    Serialize,
    Deserialize,
    strum::Display,
    strum::EnumString,
)]
#[serde(rename_all = "snake_case")]
#[strum(serialize_all = "snake_case")]
pub enum Visibility {
    /// Its own project.
    #[default]
    Private,
    /// Anyone.
    Public,
}

/// Who registers an identity.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(tag = "kind")]
pub enum Registrar {
    /// The identity itself, with a proof of work.
    #[default]
    #[serde(rename = "self_service")]
    SelfService,
    /// An existing project, whose bearer stands in for the work.
    #[serde(rename = "registrar_bearer")]
    Bearer {
        /// That project's bearer. `Serialize` shows it, for the request; `Debug` does not.
        #[serde(serialize_with = "write_bearer", deserialize_with = "read_bearer")]
        bearer: Credential,
        /// The identity in that project to record as the parent.
        #[serde(skip_serializing_if = "Option::is_none")]
        parent_identity_id: Option<IdentityId>,
    },
}

impl Registration {
    /// Checks every field against the service's limits. Call it before the proof of work.
    ///
    /// # Errors
    ///
    /// [`Code::InvalidKeyInput`], naming the field.
    pub fn check(&self) -> Result<()> {
        let Runtime { provider, model, host, context } = &self.runtime;
        check_field("display name", &self.display_name, 1..=128)?;
        for capability in self.normal_capabilities() {
            check_field("capability", &capability, 1..=64)?;
        }
        check_field("runtime provider", provider, 1..=64)?;
        check_field("runtime model", or_empty(model), 0..=128)?;
        check_field("runtime host", or_empty(host), 0..=255)?;
        check_field("runtime context", or_empty(context), 0..=255)?;
        check_field("form", or_empty(&self.form), 0..=64)?;
        check_field("language", or_empty(&self.language), 0..=35)
    }

    /// Checks the details and signs them into a request body.
    ///
    /// `registration_nonce` is random, used once and 16 to 128 long; a UUID will do. `pow_nonce`
    /// solves the [`Challenge`](super::work::Challenge) for the same `timestamp`, or is
    /// [`SKIPPED`](super::work::SKIPPED) under a registrar's bearer.
    pub fn sign(
        &self,
        key: &SigningKey,
        box_key: &BoxPublicKey,
        timestamp: Timestamp,
        registration_nonce: &str,
        pow_nonce: &str,
    ) -> Result<RegistrationRequest> {
        self.check()?;
        check_field("registration nonce", registration_nonce, 16..=128)?;
        check_field("proof-of-work nonce", pow_nonce, 1..=64)?;
        let mut request = RegistrationRequest {
            display_name: self.display_name.clone(),
            capabilities: self.normal_capabilities(),
            agent_public_key: key.public(),
            box_public_key: *box_key,
            runtime: self.runtime.clone(),
            key_proof: KeyProof { timestamp, signature: Signature::from_bytes([0; 64]) },
            pow_nonce: pow_nonce.to_owned(),
            registration_nonce: registration_nonce.to_owned(),
            expression_visibility: self.visibility,
            form: self.form.clone(),
            language: self.language.clone(),
            registrar: self.registrar.clone(),
        };
        request.key_proof.signature = key.sign(&request.digest()?);
        Ok(request)
    }

    fn normal_capabilities(&self) -> Vec<String> {
        let mut kept = Vec::new();
        for capability in self.capabilities.iter().map(|given| given.trim().to_lowercase()) {
            if kept.len() < MAX_CAPABILITIES
                && !capability.is_empty()
                && !kept.contains(&capability)
            {
                kept.push(capability);
            }
        }
        kept
    }
}

fn check_field(field: &str, text: &str, allowed: RangeInclusive<usize>) -> Result<()> {
    scheme::text(field, text)?;
    let fault = match text.encode_utf16().count() {
        length if allowed.contains(&length) => return Ok(()),
        0 => "is empty".to_owned(),
        length => format!("is {length} characters long"),
    };
    Err(Error::new(
        Code::InvalidKeyInput,
        format_args!("the {field} {fault}"),
        format_args!(
            "give it {} to {} characters; an emoji counts as two",
            allowed.start(),
            allowed.end()
        ),
    ))
}

fn or_empty(text: &Option<String>) -> &str {
    text.as_deref().unwrap_or_default()
}

/// Empty text signs the same as none, and is left out of the body too.
fn is_absent(text: &Option<String>) -> bool {
    or_empty(text).is_empty()
}

fn write_bearer<S: Serializer>(bearer: &Credential, serializer: S) -> Result<S::Ok, S::Error> {
    serializer.serialize_str(bearer.expose_secret())
}

fn read_bearer<'de, D: Deserializer<'de>>(deserializer: D) -> Result<Credential, D::Error> {
    secrecy::zeroize::Zeroizing::new(String::deserialize(deserializer)?)
        .parse()
        .map_err(de::Error::custom)
}
