//! The only HTTP client: one origin, one deadline, a size cap, no redirect and no silent retry.
//!
//! An application can replace the part that moves bytes with its own [`Transport`]. The deadline,
//! the cap and every check on the reply still apply.

mod channel;
mod failure;
mod https;
mod sse;
pub(crate) mod tls;
mod trust;

use std::{fmt, pin::Pin};

pub use bytes::Bytes;
pub use http;
use http_body_util::{BodyExt, Full, combinators::UnsyncBoxBody};

#[cfg(feature = "providers")]
pub(crate) use channel::masked;
#[cfg(feature = "relay")]
pub(crate) use channel::secret_header;
pub(crate) use channel::{Channel, Deadline, Reply};
pub(crate) use https::{Https, HttpsOptions};
#[cfg(feature = "providers")]
pub(crate) use sse::Event;
pub(crate) use sse::Events;

use crate::BoxError;

/// A request with an absolute address. The header with its credential is marked sensitive.
pub type Request = http::Request<Bytes>;

/// A reply whose body may still be arriving.
pub type Response = http::Response<Body>;

/// The future that a [`Transport`] returns.
pub type Sending<'a> = Pin<Box<dyn Future<Output = Result<Response, BoxError>> + Send + 'a>>;

/// Sends one request, once.
///
/// An implementation must verify TLS, and must not follow redirects, retry or decompress. Any
/// async closure from [`Request`] to [`Response`] is one.
///
/// ```
/// use agenttool_sdk::{Client, transport::{Body, Request, Response}};
///
/// let client = Client::builder("https://api.agenttool.dev".parse()?)
///     .transport(|request: Request| async move {
///         // Hand `request` to your own HTTP stack here.
///         Ok(Response::new(Body::from("{}")))
///     })
///     .build();
/// # Ok::<(), agenttool_sdk::Error>(())
/// ```
pub trait Transport: Send + Sync + 'static {
    /// Resolves once the reply's status and headers are in.
    fn send(&self, request: Request) -> Sending<'_>;
}

impl<F, Sent> Transport for F
where
    F: Fn(Request) -> Sent + Send + Sync + 'static,
    Sent: Future<Output = Result<Response, BoxError>> + Send + 'static,
{
    fn send(&self, request: Request) -> Sending<'_> {
        Box::pin(self(request))
    }
}

/// A reply's body: whole, through `From`, or streamed.
pub struct Body(UnsyncBoxBody<Bytes, BoxError>);

impl Body {
    /// A body that is read as it arrives, so that the size cap can stop it early.
    pub fn streamed<B>(body: B) -> Self
    where
        B: http_body::Body<Data = Bytes, Error: Into<BoxError>> + Send + 'static,
    {
        Self(body.map_err(Into::into).boxed_unsync())
    }

    /// The next piece, as it arrives.
    pub(crate) async fn chunk(&mut self) -> Result<Option<Bytes>, BoxError> {
        while let Some(frame) = self.0.frame().await {
            if let Ok(bytes) = frame?.into_data() {
                return Ok(Some(bytes));
            }
        }
        Ok(None)
    }
}

impl<T: Into<Bytes>> From<T> for Body {
    fn from(bytes: T) -> Self {
        Self::streamed(Full::new(bytes.into()))
    }
}

impl fmt::Debug for Body {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Body").finish_non_exhaustive()
    }
}
