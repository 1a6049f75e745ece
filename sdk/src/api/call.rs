//! One request to any route, and the rules for repeating it.

use std::{fmt, time::Duration};

use backon::{ExponentialBuilder, Retryable};
use bytes::Bytes;
use http::{HeaderMap, HeaderName, HeaderValue, Method, StatusCode, header};
use serde::{Serialize, de::DeserializeOwned};

use super::Client;
use crate::{
    Code, Credential, Error, Refusal, RefusalKind, Result,
    keys::scheme,
    transport::{Deadline, Reply, Request},
};

pub(super) const JSON: &str = "application/json";

const BACKOFF: ExponentialBuilder = ExponentialBuilder::new()
    .with_min_delay(Duration::from_millis(100))
    .with_max_times(3)
    .with_jitter();

/// A request, for the resources that have no typed method.
///
/// ```
/// # #[cfg(feature = "sandbox")]
/// # #[tokio::main(flavor = "current_thread")]
/// # async fn main() -> agenttool_sdk::Result<()> {
/// use agenttool_sdk::api::Call;
///
/// # let sandbox = agenttool_sdk::sandbox::Sandbox::start()?;
/// # let client = sandbox.client();
/// let listed: serde_json::Value = client.call(Call::get("/v1/memories").query("limit", 5)).await?.json()?;
/// assert!(listed["memories"].is_array());
/// # Ok(())
/// # }
/// # #[cfg(not(feature = "sandbox"))]
/// # fn main() {}
/// ```
#[derive(Clone)]
#[must_use]
pub struct Call {
    pub(super) method: Method,
    target: String,
    headers: HeaderMap,
    pub(super) body: Result<Bytes>,
    is_anonymous: bool,
    is_write: bool,
    is_repeatable: bool,
    media_type: Option<&'static str>,
    max_reply_bytes: usize,
}

impl Call {
    /// The default limit on a reply's body.
    pub const DEFAULT_MAX_REPLY_BYTES: usize = 16 << 20;

    /// A request for `path`, which starts with `/`. Only a GET is ever repeated.
    pub fn new(method: Method, path: impl Into<String>) -> Self {
        Self {
            is_write: !method.is_safe(),
            is_repeatable: method == Method::GET,
            media_type: None,
            method,
            target: path.into(),
            headers: HeaderMap::from_iter([(header::ACCEPT, HeaderValue::from_static(JSON))]),
            body: Ok(Bytes::new()),
            is_anonymous: false,
            max_reply_bytes: Self::DEFAULT_MAX_REPLY_BYTES,
        }
    }

    /// A GET.
    pub fn get(path: impl Into<String>) -> Self {
        Self::new(Method::GET, path)
    }

    /// A POST of `body` as JSON.
    pub fn post(path: impl Into<String>, body: &impl Serialize) -> Self {
        Self::new(Method::POST, path).json(body)
    }

    /// A DELETE.
    pub fn delete(path: impl Into<String>) -> Self {
        Self::new(Method::DELETE, path)
    }

    /// Sets the body. It is written once, so the bytes that are signed are the bytes that are sent.
    pub fn json(mut self, body: &impl Serialize) -> Self {
        self.body = serde_json::to_vec(body).map(Bytes::from).map_err(invalid_request);
        self.header(header::CONTENT_TYPE, HeaderValue::from_static(JSON))
    }

    /// Adds a parameter to the query, escaped.
    pub fn query(mut self, name: &str, value: impl fmt::Display) -> Self {
        self.target.push(if self.target.contains('?') { '&' } else { '?' });
        let start = self.target.len();
        url::form_urlencoded::Serializer::for_suffix(&mut self.target, start)
            .append_pair(name, &value.to_string());
        self
    }

    /// Adds a parameter if there is a value for it.
    pub fn query_if(self, name: &str, value: Option<impl fmt::Display>) -> Self {
        match value {
            Some(value) => self.query(name, value),
            None => self,
        }
    }

    /// Sets a header.
    pub fn header(mut self, name: HeaderName, value: HeaderValue) -> Self {
        self.headers.insert(name, value);
        self
    }

    /// Sends no credential, and looks none up.
    pub fn anonymous(mut self) -> Self {
        self.is_anonymous = true;
        self
    }

    /// Sends it once at most, even if it is a GET.
    pub fn once(mut self) -> Self {
        self.is_repeatable = false;
        self
    }

    /// Marks a POST that changes nothing, such as a search, so that it is treated like a GET.
    pub fn reading(mut self) -> Self {
        (self.is_write, self.is_repeatable) = (false, true);
        self
    }

    /// Refuses a reply of any other media type.
    pub fn expecting(mut self, media_type: &'static str) -> Self {
        self.media_type = Some(media_type);
        self
    }

    /// Sets the limit on the reply's body.
    pub fn max_reply_bytes(mut self, limit: usize) -> Self {
        self.max_reply_bytes = limit;
        self
    }

    /// The path and query as the server will see them.
    pub(super) fn target(&self) -> Result<String> {
        if !self.target.starts_with('/') {
            return Err(invalid_request("a path must start with /"));
        }
        scheme::request_target(&self.target)
    }

    pub(super) fn request(&self) -> Result<Request> {
        let mut request = Request::new(self.body.clone()?);
        *request.method_mut() = self.method.clone();
        *request.uri_mut() = self.target()?.try_into().map_err(invalid_request)?;
        *request.headers_mut() = self.headers.clone();
        Ok(request)
    }
}

// A body can hold a secret.
impl fmt::Debug for Call {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Call")
            .field("method", &self.method)
            .field("target", &self.target)
            .finish_non_exhaustive()
    }
}

/// A reply with status 2xx or 304.
#[non_exhaustive]
pub struct Answer {
    /// The status.
    pub status: StatusCode,
    /// The headers.
    pub headers: HeaderMap,
    /// The exact bytes.
    pub body: Bytes,
}

impl Answer {
    /// Reads the body as a `T`, ignoring members that `T` does not know.
    ///
    /// # Errors
    /// [`Code::InvalidResponseSchema`]. Its text never quotes the body.
    pub fn json<T: DeserializeOwned>(&self) -> Result<T> {
        serde_json::from_slice(&self.body).map_err(|cause| {
            let message = format_args!(
                "the reply is not the JSON expected, at line {} column {}",
                cause.line(),
                cause.column()
            );
            Error::new(
                Code::InvalidResponseSchema,
                message,
                "check that the origin is an AgentTool service",
            )
        })
    }

    /// Reads one member of the body.
    pub(super) fn member<T: DeserializeOwned>(&self, name: &str) -> Result<T> {
        let mut body: std::collections::HashMap<String, serde_json::Value> = self.json()?;
        T::deserialize(body.remove(name).unwrap_or_default()).map_err(|_| {
            let message = format_args!("the reply's `{name}` is missing or malformed");
            Error::new(
                Code::InvalidResponseSchema,
                message,
                "check that the origin is an AgentTool service",
            )
        })
    }
}

impl fmt::Debug for Answer {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Answer").field("status", &self.status).finish_non_exhaustive()
    }
}

impl Client {
    /// Sends a request to any route of the service.
    ///
    /// A GET is tried up to four times, with jitter, when the connection fails or the status is 408,
    /// 429, 502, 503 or 504. It waits as `Retry-After` asks, if the deadline allows.
    ///
    /// # Errors
    /// The credential's, the transport's, or [`Code::RemoteRefused`].
    pub async fn call(&self, call: Call) -> Result<Answer> {
        let deadline = self.deadline();
        let credential =
            if call.is_anonymous { None } else { Some(self.credential(deadline).await?) };
        self.call_with(&call, credential.as_ref(), deadline).await
    }

    pub(super) async fn call_with(
        &self,
        call: &Call,
        credential: Option<&Credential>,
        deadline: Deadline,
    ) -> Result<Answer> {
        let attempt = || async {
            let mut reply = self.open(call, credential, deadline).await?;
            let body = reply.read(call.max_reply_bytes).await?.into();
            Ok(Answer { status: reply.status, headers: reply.headers, body })
        };
        if !call.is_repeatable {
            // However it ends, even by being dropped, a write may have changed the wake.
            let _stales_the_wake = call.is_write.then(|| self.wake_cache().clear_on_drop());
            return attempt().await.map_err(|failure: Error| {
                if !(call.is_write && failure.is_outage()) || failure.status() == Some(429) {
                    return failure;
                }
                let hint = format!(
                    "{}; but the request may have taken effect, so look before repeating it",
                    failure.hint()
                );
                failure.with_hint(hint)
            });
        }
        let wait = |failure: &Error, planned: Option<Duration>| {
            let asked =
                failure.refusal().and_then(|refusal| refusal.retry_after).unwrap_or_default();
            planned.map(|planned| planned.max(asked)).filter(|wait| *wait < deadline.remaining())
        };
        attempt.retry(BACKOFF).when(is_transient).adjust(wait).await
    }

    /// Sends once, and gives a good reply with its body unread.
    pub(super) async fn open(
        &self,
        call: &Call,
        credential: Option<&Credential>,
        deadline: Deadline,
    ) -> Result<Reply> {
        let mut reply = self.send(call.request()?, credential, deadline).await?;
        if reply.status == StatusCode::NOT_MODIFIED {
            return Ok(reply);
        }
        if reply.status.is_success() {
            return call
                .media_type
                .map_or(Ok(()), |expected| reply.require_media_type(expected))
                .map(|()| reply);
        }
        let refusal = reply.refusal().await;
        let error = Error::new(
            Code::RemoteRefused,
            format_args!("{} refused: {refusal}", self.origin()),
            advice(&refusal),
        );
        Err(error.with_refusal(refusal))
    }
}

fn is_transient(failure: &Error) -> bool {
    failure.code() == Code::RequestFailed || matches!(failure.status(), Some(408 | 429 | 502..=504))
}

fn advice(refusal: &Refusal) -> String {
    let is_about_time = matches!(
        refusal.code.as_deref(),
        Some("stale" | "authority_proof_stale" | "timestamp_out_of_window")
    );
    let ours = match refusal.kind() {
        _ if is_about_time => {
            "set this machine's clock; it must be within 5 minutes of the server's"
        }
        RefusalKind::RateLimited => return wait_hint(refusal.retry_after),
        RefusalKind::Unauthorized => {
            "check the credential or the key; `connect login` stores a new credential"
        }
        RefusalKind::InsufficientCredits => "add credits to the project",
        RefusalKind::NotFound => "check the id or name, and that it belongs to this project",
        RefusalKind::ServerFault => "try again later",
        _ => "correct the request",
    };
    refusal
        .hint
        .as_ref()
        .map_or_else(|| ours.to_owned(), |theirs| format!("{ours} (the server says: {theirs})"))
}

pub(super) fn wait_hint(retry_after: Option<Duration>) -> String {
    let wait = retry_after
        .map_or_else(|| "a while".to_owned(), |wait| format!("{} seconds", wait.as_secs()));
    format!("wait {wait}, then try again")
}

pub(super) fn invalid_request(cause: impl fmt::Display) -> Error {
    Error::new(
        Code::InvalidRequest,
        format_args!("the request was not sent: {cause}"),
        "correct it and try again",
    )
}
