//! The two kinds of answer.

use bytes::Bytes;
use http::{Response, header};
use serde_json::{Value, json};

pub(super) type Reply = Response<Bytes>;

/// A status and the service's name for the refusal.
#[derive(Debug)]
pub(super) struct Refusal(pub(super) u16, pub(super) &'static str);

pub(super) fn json(status: u16, body: &Value) -> Reply {
    Response::builder()
        .status(status)
        .header(header::CONTENT_TYPE, "application/json")
        .header(header::CACHE_CONTROL, "private, no-store")
        .body(body.to_string().into())
        .expect("the status and headers are constants")
}

impl From<Refusal> for Reply {
    fn from(Refusal(status, error): Refusal) -> Self {
        json(status, &json!({ "error": error }))
    }
}
