//! A fetched wake: its exact bytes, and the text in them.

use std::fmt;

use bytes::Bytes;
use http::{HeaderValue, header};
use serde_json::Value;

use super::{BriefWake, Profile, WakeFormat, WakeRequest};
use crate::{Code, Digest, Error, Result, api::Answer};

/// A wake as the server sent it.
pub struct Wake {
    bytes: Bytes,
    digest: Digest,
    parts: Vec<WakePart>,
    text: String,
    pub(super) etag: Option<HeaderValue>,
}

/// One block of a wake's text.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct WakePart {
    /// The text.
    pub text: String,
    /// Whether the server marked it as stable enough for a provider to cache.
    pub is_cacheable: bool,
}

impl Wake {
    /// The largest wake. Only the full JSON form, which holds whole memories, can come near it.
    pub const MAX_BYTES: usize = 4 << 20;

    pub(super) fn read(request: &WakeRequest, answer: Answer) -> Result<Self> {
        let malformed = || {
            Error::new(
                Code::InvalidResponseSchema,
                "the reply is not a wake of the form asked for",
                "check the origin",
            )
        };
        let whole = str::from_utf8(&answer.body).map_err(|_| malformed())?;
        let json = match request.format {
            WakeFormat::Markdown | WakeFormat::Text => Value::Null,
            _ => answer.json()?,
        };
        let part = |text: &Value, is_cacheable| {
            text.as_str().map(|text| WakePart { text: text.into(), is_cacheable })
        };
        let listed = |list: &Value, member| {
            list.as_array()?
                .iter()
                .map(|item| part(&item[member], item["cache_control"].is_object()))
                .collect()
        };
        let parts: Option<Vec<_>> = match request.format {
            WakeFormat::Anthropic => listed(&json["system"], "text"),
            WakeFormat::OpenAi => listed(&json["messages"], "content"),
            WakeFormat::Gemini => listed(&json["systemInstruction"]["parts"], "text"),
            WakeFormat::Cohere => part(&json["preamble"], false).map(|part| vec![part]),
            _ => Some(vec![WakePart { text: whole.into(), is_cacheable: false }]),
        };
        let mut parts = parts.ok_or_else(malformed)?;
        parts.retain(|part| !part.text.trim().is_empty());

        // An older server ignores `profile`, and the full wake holds the project's memories.
        let stated = answer.headers.get("x-wake-profile").and_then(|value| value.to_str().ok());
        let stated = stated.or(json["_meta"]["profile"].as_str()).unwrap_or("full");
        if stated.parse::<Profile>() != Ok(request.profile) {
            let message =
                format_args!("the server did not confirm the {} profile", request.profile);
            return Err(Error::new(
                Code::WakeProfileMismatch,
                message,
                "it may be too old to have profiles",
            ));
        }
        let text = parts.iter().map(|part| part.text.as_str()).collect::<Vec<_>>().join("\n\n");
        let etag = answer.headers.get(header::ETAG).cloned();
        Ok(Self { digest: Digest::of(&answer.body), bytes: answer.body, parts, text, etag })
    }

    /// The reply's body, exactly.
    pub fn bytes(&self) -> &[u8] {
        &self.bytes
    }

    /// The digest of those bytes.
    pub fn digest(&self) -> Digest {
        self.digest
    }

    /// The text's blocks, without a provider form's wrapping. None is blank.
    pub fn parts(&self) -> &[WakePart] {
        &self.parts
    }

    /// The blocks, joined by a blank line.
    pub fn text(&self) -> &str {
        &self.text
    }

    /// The typed form of a brief JSON wake.
    ///
    /// # Errors
    /// As [`BriefWake::parse`].
    pub fn brief(&self) -> Result<BriefWake> {
        BriefWake::parse(&self.bytes)
    }
}

impl fmt::Debug for Wake {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Wake")
            .field("bytes", &self.bytes.len())
            .field("digest", &self.digest)
            .finish_non_exhaustive()
    }
}
