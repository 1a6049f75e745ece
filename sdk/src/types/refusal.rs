use std::time::Duration;

use serde::Serialize;
use serde_json::Value;

const MAX_TEXT_BYTES: usize = 500;

/// What a server said in refusing a request, with secrets masked. Its words are not verified.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct Refusal {
    /// The HTTP status.
    pub status: u16,
    /// The server's most specific name for the refusal, such as `memory_not_found`.
    pub code: Option<String>,
    /// Its explanation.
    pub message: Option<String>,
    /// Its advice.
    pub hint: Option<String>,
    /// Its details, which differ from route to route; `null` if there are none.
    pub details: Value,
    /// How long it asks us to wait.
    #[serde(skip)]
    pub retry_after: Option<Duration>,
}

/// The kinds of [`Refusal`] that callers handle differently.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum RefusalKind {
    /// The request is malformed.
    Invalid,
    /// The credential or a signature is not accepted.
    Unauthorized,
    /// The project is out of credits.
    InsufficientCredits,
    /// The credential may not do this.
    Forbidden,
    /// There is no such thing, or it has expired.
    NotFound,
    /// It clashes with something done before.
    Conflict,
    /// It needs a signature by the identity's root key.
    AuthorityRequired,
    /// There have been too many requests.
    RateLimited,
    /// The server is out of order.
    ServerFault,
    /// Anything else.
    Other,
}

impl Refusal {
    /// Makes sense of an error body, in any of the shapes that AgentTool and model providers use.
    pub fn new(status: u16, retry_after: Option<Duration>, body: Value) -> Self {
        let text = |value: &Value| {
            let text = value.as_str().filter(|text| !text.is_empty())?;
            Some(text[..text.floor_char_boundary(MAX_TEXT_BYTES)].replace(char::is_control, " "))
        };
        let error = &body["error"];
        // A name and a sentence turn up in each of these, and the more specific name comes first.
        let said = [
            &body["message"],
            error,
            &error["message"],
            &error["code"],
            &error["type"],
            &error["status"],
        ];
        let (names, sentences): (Vec<_>, Vec<_>) =
            said.into_iter().filter_map(text).partition(|text| !text.contains(' '));
        let details = match &body["details"] {
            Value::String(nested) => {
                serde_json::from_str(nested).unwrap_or_else(|_| nested.as_str().into())
            }
            Value::Null if error.is_object() => error.clone(),
            Value::Null if body["difficulty_bits"].is_number() || body["known"].is_array() => {
                body.clone()
            }
            details => details.clone(),
        };
        let (code, message) = (names.into_iter().next(), sentences.into_iter().next());
        Self { status, code, message, hint: text(&body["hint"]), details, retry_after }
    }

    /// The kind, from the status: it is the one thing that every shape of refusal has.
    pub fn kind(&self) -> RefusalKind {
        match self.status {
            400 | 413 | 422 => RefusalKind::Invalid,
            401 => RefusalKind::Unauthorized,
            402 => RefusalKind::InsufficientCredits,
            403 => RefusalKind::Forbidden,
            404 | 410 => RefusalKind::NotFound,
            409 => RefusalKind::Conflict,
            428 => RefusalKind::AuthorityRequired,
            429 => RefusalKind::RateLimited,
            500.. => RefusalKind::ServerFault,
            _ => RefusalKind::Other,
        }
    }

    /// The sequence number that the identity's next signed request must have.
    pub fn next_sequence(&self) -> Option<u64> {
        self.details["next_sequence"].as_u64()
    }
}

impl std::fmt::Display for Refusal {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(f, "HTTP {}", self.status)?;
        self.code.iter().try_for_each(|code| write!(f, " {code}"))?;
        self.message.iter().try_for_each(|message| write!(f, ": {message}"))?;
        let details = self.details.to_string();
        match self.kind() {
            RefusalKind::Invalid if !self.details.is_null() => {
                write!(f, " {}", &details[..details.floor_char_boundary(MAX_TEXT_BYTES)])
            }
            _ => Ok(()),
        }
    }
}
