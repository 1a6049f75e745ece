//! The rules that hold for every request, whichever [`Transport`] carries it.

use std::{sync::Arc, time::Duration};

use bytes::Bytes;
use http::{HeaderMap, HeaderName, HeaderValue, StatusCode, header};
use secrecy::{ExposeSecret, zeroize::Zeroizing};
use serde_json::Value;
use tokio::time::Instant;

use super::{Body, Request, Transport, failure};
use crate::{Code, Credential, Error, Origin, Refusal, Result, secret_shapes};

const MAX_REFUSAL_BYTES: usize = 64 << 10;
const USER_AGENT: &str = concat!("agenttool-sdk-rust/", env!("CARGO_PKG_VERSION"));

/// The one time limit on a call, from looking up the credential to the last byte.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Deadline {
    started: Instant,
    allowed: Duration,
}

impl Deadline {
    pub(crate) fn after(allowed: Duration) -> Self {
        Self { started: Instant::now(), allowed }
    }

    pub(crate) fn remaining(self) -> Duration {
        self.allowed.saturating_sub(self.started.elapsed())
    }

    pub(crate) async fn bound<T>(
        self,
        origin: &Origin,
        work: impl Future<Output = T>,
    ) -> Result<T> {
        tokio::time::timeout(self.remaining(), work).await.map_err(|_| {
            Error::new(
                Code::RequestTimeout,
                format_args!("{origin} did not answer in full within {:?}", self.allowed),
                "check the network and any proxy, or try again later",
            )
        })
    }
}

/// The way to one origin.
#[derive(Clone)]
pub(crate) struct Channel {
    pub(crate) origin: Origin,
    pub(crate) transport: Arc<dyn Transport>,
}

impl Channel {
    /// Sends `request`, whose address is a path, to the origin.
    pub(crate) async fn send(
        &self,
        request: Request,
        credential: Option<&Credential>,
        deadline: Deadline,
    ) -> Result<Reply> {
        self.send_with_key_in(header::AUTHORIZATION, request, credential, deadline).await
    }

    /// Like [`Self::send`], for a service that takes its credential in `key_header`.
    pub(crate) async fn send_with_key_in(
        &self,
        key_header: HeaderName,
        mut request: Request,
        credential: Option<&Credential>,
        deadline: Deadline,
    ) -> Result<Reply> {
        let origin = &self.origin;
        let path = request.uri().path_and_query().map(|path| path.as_str());
        *request.uri_mut() = path
            .filter(|path| path.starts_with('/'))
            .and_then(|path| format!("{origin}{path}").parse().ok())
            .ok_or_else(|| {
                Error::new(
                    Code::InvalidOrigin,
                    "the origin and path are not an address",
                    "check both",
                )
            })?;
        request.headers_mut().insert(header::USER_AGENT, HeaderValue::from_static(USER_AGENT));
        if let Some(credential) = credential {
            let scheme = if key_header == header::AUTHORIZATION { "Bearer " } else { "" };
            request.headers_mut().insert(key_header, secret_header(scheme, credential));
        }

        let sent = deadline.bound(origin, self.transport.send(request)).await?;
        let (head, body) =
            sent.map_err(|cause| failure::explain(origin, &*cause, credential))?.into_parts();
        let (origin, credential) = (origin.clone(), credential.cloned());
        Ok(Reply { status: head.status, headers: head.headers, body, origin, credential, deadline })
    }
}

pub(crate) fn secret_header(scheme: &str, credential: &Credential) -> HeaderValue {
    // Shared with the header and not copied, so the one copy is wiped when the request is done.
    let text = Zeroizing::new([scheme, credential.expose_secret()].concat().into_bytes());
    let mut value = HeaderValue::from_maybe_shared(Bytes::from_owner(text))
        .expect("a credential is visible ASCII");
    value.set_sensitive(true);
    value
}

/// A reply whose body has not been read.
pub(crate) struct Reply {
    pub(crate) status: StatusCode,
    pub(crate) headers: HeaderMap,
    body: Body,
    origin: Origin,
    credential: Option<Credential>,
    deadline: Deadline,
}

impl Reply {
    /// Refuses a redirect. Its destination is neither contacted nor shown.
    pub(crate) fn refuse_redirect(&self, was_conditional: bool) -> Result<()> {
        if !self.status.is_redirection()
            || (self.status == StatusCode::NOT_MODIFIED && was_conditional)
        {
            return Ok(());
        }
        let status = self.status.as_u16();
        let error = Error::new(
            Code::RedirectRefused,
            format_args!("{} answered with a redirect (HTTP {status})", self.origin),
            "a credential never follows a redirect; if the service has moved, name its new origin",
        );
        Err(error.with_status(status))
    }

    /// Requires one `Content-Type`, which is `expected` apart from case and parameters.
    pub(crate) fn require_media_type(&self, expected: &str) -> Result<()> {
        let mut values = self.headers.get_all(header::CONTENT_TYPE).iter();
        let essence = values.next().and_then(|value| value.to_str().ok()?.split(';').next());
        if essence.is_some_and(|found| found.trim().eq_ignore_ascii_case(expected))
            && values.next().is_none()
        {
            return Ok(());
        }
        Err(Error::new(
            Code::InvalidResponseType,
            format_args!("the reply from {} is not {expected}", self.origin),
            "check that the origin is the API and not a web site or a sign-in page",
        ))
    }

    /// How long the server asks us to wait, if it says so in seconds.
    pub(crate) fn retry_after(&self) -> Option<Duration> {
        let seconds: u32 = self.headers.get(header::RETRY_AFTER)?.to_str().ok()?.parse().ok()?;
        Some(Duration::from_secs(seconds.into()))
    }

    /// The next piece of the body, however long it takes.
    pub(crate) async fn chunk(&mut self) -> Result<Option<Bytes>> {
        let chunk = self.body.chunk().await;
        chunk.map_err(|cause| failure::cut_short(&self.origin, &*cause, self.credential.as_ref()))
    }

    /// Reads the whole body, stopping as soon as it passes `limit` bytes or the deadline.
    pub(crate) async fn read(&mut self, limit: usize) -> Result<Vec<u8>> {
        let (origin, deadline) = (self.origin.clone(), self.deadline);
        let read = async {
            let mut bytes = Vec::new();
            while let Some(chunk) = self.chunk().await? {
                if bytes.len() + chunk.len() > limit {
                    return Err(Error::new(
                        Code::ResponseTooLarge,
                        format_args!("the reply from {origin} is over {limit} bytes"),
                        "check that the origin is the service that you meant",
                    ));
                }
                bytes.extend_from_slice(&chunk);
            }
            Ok(bytes)
        };
        deadline.bound(&origin, read).await?
    }

    /// Reads what the server says in refusing, less the credential and anything shaped like one.
    pub(crate) async fn refusal(&mut self) -> Refusal {
        let body = self.read(MAX_REFUSAL_BYTES).await.unwrap_or_default();
        let body = serde_json::from_slice(&body).unwrap_or_default();
        let body = masked(&body, self.credential.as_ref());
        Refusal::new(self.status.as_u16(), self.retry_after(), body)
    }
}

/// A server's words, less the credential and anything shaped like one.
pub(crate) fn masked(said: &Value, credential: Option<&Credential>) -> Value {
    // Written again before masking, so that no JSON escape hides anything.
    let mut text = said.to_string();
    if let Some(credential) = credential {
        text = credential.mask_in(&text);
    }
    serde_json::from_str(&secret_shapes::mask(&text)).unwrap_or_default()
}
