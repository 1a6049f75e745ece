//! `/v1/wake`: the service's account of an identity, for the start of a model's context.

mod brief;
mod cache;
mod changes;
mod document;
pub(crate) mod observe;

use std::sync::Arc;

use http::{HeaderValue, StatusCode, header};

pub(super) use self::cache::WakeCache;
pub use self::{
    brief::BriefWake,
    changes::{WakeChange, WakeChanges, WakeEvent},
    document::{Wake, WakePart},
    observe::{Observation, Observer, Unobserved},
};
use super::{Call, Client};
use crate::{Code, Credential, Error, IdentityId, Result, transport::Deadline};

/// The forms that a wake comes in. The server answers an unknown one with JSON, so none is sent.
#[derive(
    Clone,
    Copy,
    Debug,
    Default,
    PartialEq,
    Eq,
    Hash,
    strum::Display,
    strum::EnumString,
    strum::VariantNames,
)]
#[strum(serialize_all = "lowercase")]
#[non_exhaustive]
pub enum WakeFormat {
    /// Structured, for programs.
    Json,
    /// Markdown.
    #[default]
    #[strum(to_string = "md")]
    Markdown,
    /// Plain text.
    Text,
    /// System blocks for Anthropic's Messages API.
    Anthropic,
    /// A system message for OpenAI's APIs.
    OpenAi,
    /// A system instruction for Gemini.
    Gemini,
    /// A preamble for Cohere.
    Cohere,
    /// Structured, with no prose framing.
    Xenoform,
}

/// How much a wake holds.
#[derive(
    Clone,
    Copy,
    Debug,
    Default,
    PartialEq,
    Eq,
    Hash,
    strum::Display,
    strum::EnumString,
    strum::VariantNames,
)]
#[strum(serialize_all = "lowercase")]
pub enum Profile {
    /// Everything, with recent memories from the whole project.
    #[default]
    Full,
    /// Who the identity is and where to start, with no memory text.
    Brief,
}

/// Which wake to fetch.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub struct WakeRequest {
    /// Its form.
    pub format: WakeFormat,
    /// How much it holds.
    pub profile: Profile,
    /// Whose. With none, the server takes any identity of the project.
    pub identity_id: Option<IdentityId>,
    /// A declared subagent to speak as.
    pub facet: Option<String>,
}

impl WakeRequest {
    /// An identity's full wake in this form.
    pub fn new(identity: IdentityId, format: WakeFormat) -> Self {
        Self { format, identity_id: Some(identity), ..Self::default() }
    }

    /// The same, brief.
    #[must_use]
    pub fn brief(self) -> Self {
        Self { profile: Profile::Brief, ..self }
    }
}

impl WakeFormat {
    pub(crate) fn media_type(self) -> &'static str {
        match self {
            Self::Json => "application/json",
            Self::Markdown => "text/markdown",
            Self::Text => "text/plain",
            _ => "application/vnd.agenttool.wake+json",
        }
    }
}

impl Client {
    /// A wake, from the cache if it was fetched in the last five minutes.
    ///
    /// Any number of callers at once cause one request. The cache is never shared between
    /// credentials, and any write through this client or its clones empties it.
    ///
    /// ```
    /// # #[cfg(feature = "sandbox")]
    /// # #[tokio::main(flavor = "current_thread")]
    /// # async fn main() -> agenttool_sdk::Result<()> {
    /// use agenttool_sdk::api::{WakeFormat, WakeRequest};
    ///
    /// # let sandbox = agenttool_sdk::sandbox::Sandbox::start()?;
    /// # let (client, identity) = (sandbox.client(), sandbox.subject().identity_id);
    /// let wake = client.wake(&WakeRequest::new(identity, WakeFormat::Markdown).brief()).await?;
    /// assert!(wake.text().starts_with("# "));
    /// # Ok(())
    /// # }
    /// # #[cfg(not(feature = "sandbox"))]
    /// # fn main() {}
    /// ```
    ///
    /// # Errors
    /// As [`Client::call`]; [`Code::InvalidResponseType`], [`Code::WakeProfileMismatch`] or
    /// [`Code::CredentialReflection`]. An expired wake never stands in for a failure.
    pub async fn wake(&self, request: &WakeRequest) -> Result<Arc<Wake>> {
        self.cached_wake(request, false).await
    }

    /// As [`Client::wake`], but always asks the server. An unchanged wake is not sent again.
    ///
    /// # Errors
    /// As [`Client::wake`].
    pub async fn refresh_wake(&self, request: &WakeRequest) -> Result<Arc<Wake>> {
        self.cached_wake(request, true).await
    }

    async fn cached_wake(&self, request: &WakeRequest, must_ask: bool) -> Result<Arc<Wake>> {
        let deadline = self.deadline();
        let credential = self.credential(deadline).await?;
        let fetch = |known| self.fetch_wake(request, &credential, known, deadline);
        let cached = self.wake_cache().get(&credential, request, must_ask, || self.now(), fetch);
        deadline.bound(self.origin(), cached).await?
    }

    async fn fetch_wake(
        &self,
        request: &WakeRequest,
        credential: &Credential,
        known: Option<Arc<Wake>>,
        deadline: Deadline,
    ) -> Result<Arc<Wake>> {
        let WakeRequest { format, profile, identity_id, facet } = request;
        let mut call = Call::get("/v1/wake")
            .query("format", format)
            .query_if("identity_id", *identity_id)
            .query_if("profile", Some(profile).filter(|profile| **profile == Profile::Brief))
            .query_if("facet", facet.as_ref())
            .header(header::ACCEPT, HeaderValue::from_static("*/*"))
            .expecting(format.media_type())
            .max_reply_bytes(Wake::MAX_BYTES);
        let known = known.and_then(|wake| wake.etag.clone().zip(Some(wake)));
        if let Some((etag, _)) = &known {
            call = call.header(header::IF_NONE_MATCH, etag.clone());
        }
        let answer = self.call_with(&call, Some(credential), deadline).await?;
        if let (StatusCode::NOT_MODIFIED, Some((_, wake))) = (answer.status, known) {
            return Ok(wake);
        }
        let wake = Wake::read(request, answer)?;
        // It is on its way to a model provider.
        if credential.appears_in(wake.bytes()) || credential.appears_in(wake.text().as_bytes()) {
            let hint = "if a stored memory holds this credential, delete that memory and replace the credential";
            return Err(Error::new(
                Code::CredentialReflection,
                "the wake holds the credential itself, so none of it is used",
                hint,
            ));
        }
        Ok(wake.into())
    }
}
