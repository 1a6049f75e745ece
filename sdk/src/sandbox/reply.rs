//! Reading a request, and the two kinds of answer.

use bytes::Bytes;
use http::{Response, header};
use serde::de::DeserializeOwned;
use serde_json::{Value, json};

use crate::transport::Request;

pub(super) type Reply = Response<Bytes>;
pub(super) type Outcome = Result<Reply, Refusal>;

/// A status, the service's name for the refusal, and the sequence number that it wants.
#[derive(Debug)]
pub(super) struct Refusal {
    status: u16,
    error: &'static str,
    next_sequence: Option<u64>,
}

impl Refusal {
    pub(super) fn new(status: u16, error: &'static str) -> Self {
        Self { status, error, next_sequence: None }
    }

    pub(super) fn wanting(self, next_sequence: u64) -> Self {
        Self { next_sequence: Some(next_sequence), ..self }
    }
}

pub(super) fn ensure(holds: bool, status: u16, error: &'static str) -> Result<(), Refusal> {
    if holds { Ok(()) } else { Err(Refusal::new(status, error)) }
}

pub(super) fn body<T: DeserializeOwned>(request: &Request) -> Result<T, Refusal> {
    serde_json::from_slice(request.body()).map_err(|_| Refusal::new(400, "validation"))
}

pub(super) fn header_of<'a>(request: &'a Request, name: &str) -> Option<&'a str> {
    request.headers().get(name)?.to_str().ok()
}

pub(super) fn parameter(request: &Request, name: &str) -> Option<String> {
    let mut pairs = url::form_urlencoded::parse(request.uri().query()?.as_bytes());
    pairs.find(|(found, _)| found == name).map(|(_, value)| value.into_owned())
}

/// The token that a request presents, or nothing.
pub(super) fn bearer(request: &Request) -> &str {
    header_of(request, "authorization")
        .and_then(|value| value.strip_prefix("Bearer "))
        .unwrap_or_default()
}

pub(super) fn json(status: u16, body: &Value) -> Reply {
    Response::builder()
        .status(status)
        .header(header::CONTENT_TYPE, "application/json")
        .header(header::CACHE_CONTROL, "private, no-store")
        .body(body.to_string().into())
        .expect("the status and headers are constants")
}

impl From<Refusal> for Reply {
    fn from(Refusal { status, error, next_sequence }: Refusal) -> Self {
        json(
            status,
            &json!({ "error": error, "details": next_sequence.map(|next| json!({ "next_sequence": next })) }),
        )
    }
}
