//! The way to a provider, apart from the way to AgentTool.

use std::{fmt, path::PathBuf, sync::Arc, time::Duration};

use http::{HeaderMap, HeaderName, HeaderValue, Method, StatusCode, header};
use serde::Serialize;
use serde_json::Value;
use url::{Position, Url};

use super::{ModelCall, Provider, Wrapper, wrapper};
use crate::{
    Client, Code, Credential, CredentialSource, Error, Origin, Refusal, RefusalKind, Result,
    api::WakeRequest,
    transport::{self, Channel, Deadline, Https, HttpsOptions, Reply, Request, Transport},
};

/// Sends model requests to one provider, each once. Clones share their connections.
///
/// It has an origin and a key of its own, so neither that key nor the AgentTool credential reaches
/// the other party. It follows no redirect.
///
/// ```
/// # #[cfg(feature = "sandbox")]
/// # #[tokio::main(flavor = "current_thread")]
/// # async fn main() -> agenttool_sdk::Result<()> {
/// use agenttool_sdk::providers::{Provider, Sender};
/// use serde_json::json;
///
/// # let sandbox = agenttool_sdk::sandbox::Sandbox::start()?;
/// # sandbox.set_model_answer("On Tuesdays.");
/// # let (client, key) = (sandbox.client(), sandbox.provider_key());
/// let sender = Sender::builder(Provider::OpenAi).key(key).wake(client)
/// #   .base_url(&sandbox.provider_url())?.ca_pem(sandbox.ca_pem()).no_proxy()
///     .build();
/// let reply = sender.call(&json!({ "model": "m", "input": "When do we deploy?" })).send().await?;
/// assert_eq!(reply.text, "On Tuesdays.");
/// # Ok(())
/// # }
/// # #[cfg(not(feature = "sandbox"))]
/// # fn main() {}
/// ```
#[derive(Clone)]
pub struct Sender {
    pub(super) settings: Arc<SenderBuilder>,
    channel: Channel,
}

impl Sender {
    /// The default time limit: on a plain call, and on each wait within a streamed one.
    pub const DEFAULT_TIMEOUT: Duration = Duration::from_secs(600);
    /// The limit on a plain reply, on one event, and on the text of a stream.
    pub const MAX_REPLY_BYTES: usize = 64 << 20;

    /// Starts a sender for the provider's own service.
    pub fn builder(provider: Provider) -> SenderBuilder {
        let (origin, base_path) = provider.wire().base_url();
        let headers = [("content-type", "application/json")].iter();
        let headers = headers.chain(provider.wire().default_headers());
        SenderBuilder {
            provider,
            origin: origin.parse().expect("the providers' origins are canonical"),
            base_path: base_path.to_owned(),
            headers: headers
                .map(|(name, value)| {
                    (HeaderName::from_static(name), HeaderValue::from_static(value))
                })
                .collect(),
            key: None,
            wrapper: None,
            timeout: Self::DEFAULT_TIMEOUT,
            https: HttpsOptions::default(),
            transport: None,
        }
    }

    /// Starts a call with `body`, in the provider's own shape. For Gemini it also names the `model`.
    ///
    /// JSON that is already text goes through unchanged as a [`serde_json::value::RawValue`].
    pub fn call(&self, body: &(impl Serialize + ?Sized)) -> ModelCall {
        ModelCall::new(self.clone(), wrapper::to_json(body))
    }

    /// Posts once, and gives a good reply of `media_type` with its body unread.
    pub(super) async fn post(
        &self,
        route: &str,
        body: String,
        media_type: &'static str,
    ) -> Result<(Reply, Speaker)> {
        let SenderBuilder { provider, base_path, headers, timeout, .. } = &*self.settings;
        let deadline = Deadline::after(*timeout);
        let speaker = Speaker { origin: self.channel.origin.clone(), key: self.key().await? };

        let mut request = Request::new(body.into());
        *request.method_mut() = Method::POST;
        *request.uri_mut() = format!("{base_path}{route}").parse().map_err(|_| bad_base_url())?;
        *request.headers_mut() = headers.clone();
        request.headers_mut().insert(header::ACCEPT, HeaderValue::from_static(media_type));
        let (key_header, key) = (provider.wire().key_header(), speaker.key.as_ref());
        let mut reply = self.channel.send_with_key_in(key_header, request, key, deadline).await?;

        reply.refuse_redirect(false)?;
        if let (StatusCode::UNAUTHORIZED, Some(source)) = (reply.status, &self.settings.key) {
            source.forget();
        }
        if !reply.status.is_success() {
            return Err(speaker.refused(reply.refusal().await));
        }
        reply.require_media_type(media_type)?;
        Ok((reply, speaker))
    }

    async fn key(&self) -> Result<Option<Credential>> {
        let Some(source) = &self.settings.key else { return Ok(None) };
        source.find(&self.channel.origin, self.settings.timeout).await.map(Some)
    }
}

/// Who is answering, and the key that it must not be quoted as saying.
pub(super) struct Speaker {
    pub(super) origin: Origin,
    pub(super) key: Option<Credential>,
}

impl Speaker {
    /// Reads a reply or an event that came with a good status, and may yet report an error.
    pub(super) fn read(&self, json: &[u8]) -> Result<Value> {
        let said = serde_json::from_slice(json).ok().filter(Value::is_object).ok_or_else(|| {
            let message = format_args!("{} sent something that is not a JSON object", self.origin);
            Error::new(Code::InvalidResponseJson, message, "check the base URL")
        })?;
        let Some(error) = super::wire::error_in(&said) else { return Ok(said) };
        Err(self.refused(Refusal::new(200, None, transport::masked(&error, self.key.as_ref()))))
    }

    fn refused(&self, refusal: Refusal) -> Error {
        let hint = match refusal.kind() {
            _ if refusal.code.as_deref() == Some("previous_response_not_found") => {
                "chaining needs `store: true` from the first turn; an absent `store` is sent as false"
            }
            RefusalKind::Unauthorized | RefusalKind::Forbidden => "check the provider's key",
            RefusalKind::NotFound => "check the base URL and the model's name",
            RefusalKind::Invalid => "correct the request",
            _ => "nothing was retried; try again later",
        };
        let message = format_args!("{} reported an error: {refusal}", self.origin);
        Error::new(Code::ProviderRefused, message, hint).with_refusal(refusal)
    }
}

/// The settings of a [`Sender`].
#[derive(Clone)]
#[must_use]
pub struct SenderBuilder {
    pub(super) provider: Provider,
    origin: Origin,
    base_path: String,
    headers: HeaderMap,
    key: Option<CredentialSource>,
    pub(super) wrapper: Option<Wrapper>,
    pub(super) timeout: Duration,
    https: HttpsOptions,
    transport: Option<Arc<dyn Transport>>,
}

impl SenderBuilder {
    /// Sets the provider's key, or where to find it. A local server may need none.
    pub fn key(mut self, source: impl Into<CredentialSource>) -> Self {
        self.key = Some(source.into());
        self
    }

    /// Adds the Wake from `client` to every call, and writes there any trace that is asked for.
    pub fn wake(self, client: Client) -> Self {
        self.wake_with(client, WakeRequest::default())
    }

    /// Like [`Self::wake`], with a choice of identity, profile and facet.
    pub fn wake_with(mut self, client: Client, request: WakeRequest) -> Self {
        self.wrapper = Some(Wrapper::for_wake(client, self.provider, request));
        self
    }

    /// Sends to this address, which includes the API's version: `http://127.0.0.1:11434/v1`, say.
    ///
    /// # Errors
    /// [`Code::InvalidOrigin`] for a user name, a query, or plain HTTP beyond this machine.
    pub fn base_url(mut self, url: &str) -> Result<Self> {
        let url = Url::parse(url).map_err(|_| bad_base_url())?;
        if !url[Position::AfterPath..].is_empty() {
            return Err(bad_base_url());
        }
        self.origin = Origin::allowing_loopback_http(&url[..Position::BeforePath])?;
        url.path().trim_end_matches('/').clone_into(&mut self.base_path);
        Ok(self)
    }

    /// Sets a header on every call, such as `anthropic-version` or `OpenAI-Project`.
    pub fn header(mut self, name: HeaderName, value: HeaderValue) -> Self {
        self.headers.insert(name, value);
        self
    }

    /// Replaces [`Sender::DEFAULT_TIMEOUT`]. The Wake and traces keep their client's limit.
    pub fn timeout(mut self, timeout: Duration) -> Self {
        self.timeout = timeout;
        self
    }

    /// Also trusts the authorities in this PEM file, for the provider alone.
    pub fn ca_file(mut self, path: impl Into<PathBuf>) -> Self {
        self.https.ca_files.push(path.into());
        self
    }

    /// Also trusts the authorities in this PEM text, for the provider alone.
    pub fn ca_pem(mut self, pem: impl Into<String>) -> Self {
        self.https.ca_pems.push(pem.into());
        self
    }

    /// Reaches the provider directly, whatever `HTTPS_PROXY` says.
    pub fn no_proxy(mut self) -> Self {
        self.https.no_proxy = true;
        self
    }

    /// Reaches the provider through the application's own transport.
    pub fn transport(mut self, transport: impl Transport) -> Self {
        self.transport = Some(Arc::new(transport));
        self
    }

    /// Makes the sender. It opens nothing until the first call.
    pub fn build(mut self) -> Sender {
        let built_in = || Arc::new(Https::new(&self.origin, self.https.clone())) as _;
        let transport = self.transport.take().unwrap_or_else(built_in);
        let channel = Channel { origin: self.origin.clone(), transport };
        Sender { settings: Arc::new(self), channel }
    }
}

fn bad_base_url() -> Error {
    Error::new(
        Code::InvalidOrigin,
        "the base URL is not an origin and a path alone",
        "write it like https://api.openai.com/v1",
    )
}

impl fmt::Debug for SenderBuilder {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("SenderBuilder")
            .field("provider", &self.provider)
            .field("origin", &self.origin)
            .finish_non_exhaustive()
    }
}

impl fmt::Debug for Sender {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("Sender").field(&self.settings).finish()
    }
}
