//! What a writer may say about a record.

use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};

use super::{MediaType, RecordId, schema};
use crate::{Code, Error, Result, Timestamp};

/// The optional parts of a record. No text among them may be empty.
///
/// The first six are part of its id.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Labels {
    /// In place of the default address.
    pub source_uri: Option<String>,
    /// The source's own name for it.
    pub external_id: Option<String>,
    /// What it is about.
    pub key: Option<String>,
    /// Which version it is.
    pub version: Option<String>,
    /// The record, in the same collection, that it replaces.
    pub supersedes_id: Option<RecordId>,
    /// In place of `text/plain`, or of the type that a file's extension gives.
    pub media_type: Option<MediaType>,
    /// Anything else.
    pub metadata: Map<String, Value>,
    /// When its source was seen.
    pub observed_at: Option<Timestamp>,
    /// How it was made.
    pub provenance: Option<Vec<Provenance>>,
    /// A signature, stored unchecked.
    pub signature: Option<Signature>,
}

/// One step in the making of a record.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Provenance {
    /// What was done.
    pub activity: String,
    /// Who did it.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub actor: Option<String>,
    /// When.
    pub at: Timestamp,
    /// What it was made from.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub input_ids: Option<Vec<String>>,
}

/// A claim that someone signed a record.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Signature {
    /// The scheme.
    pub algorithm: String,
    /// Who signed.
    pub signer: String,
    /// The signature itself.
    pub value: String,
}

impl Labels {
    /// Reads the `input` of one of the Data node's collect requests. Other members are ignored.
    ///
    /// # Errors
    /// [`Code::InvalidInput`], [`Code::InvalidMetadata`], [`Code::InvalidDate`],
    /// [`Code::InvalidMediaType`] or [`Code::InvalidRecordId`].
    pub fn from_json(input: &Value) -> Result<Self> {
        let steps = |steps: &Value| {
            let mut steps = steps.clone();
            for at in steps.as_array_mut().into_iter().flatten().flat_map(|step| step.get_mut("at"))
            {
                *at = date(at.as_str().unwrap_or_default())?.to_string().into();
            }
            typed("provenance", &steps)
        };
        Ok(Self {
            source_uri: member(input, "source_uri")?,
            external_id: member(input, "external_id")?,
            key: member(input, "key")?,
            version: member(input, "version")?,
            supersedes_id: parsed(input, "supersedes_id", str::parse)?,
            media_type: parsed(input, "media_type", str::parse)?,
            metadata: object(input, "metadata")?,
            observed_at: parsed(input, "observed_at", date)?,
            provenance: input.get("provenance").map(steps).transpose()?,
            signature: member(input, "signature")?,
        })
    }

    pub(super) fn check(&self) -> Result<()> {
        let steps = || self.provenance.iter().flatten();
        let named = [&self.source_uri, &self.external_id, &self.key, &self.version];
        let of_steps = steps().flat_map(|step| step.actor.iter().chain([&step.activity]));
        let signed = self.signature.iter().flat_map(|by| [&by.algorithm, &by.signer, &by.value]);
        if named.into_iter().flatten().chain(of_steps).chain(signed).any(String::is_empty) {
            return Err(Error::new(Code::InvalidInput, "a label is empty", "leave it out"));
        }
        if !steps().map(|step| step.at).chain(self.observed_at).all(Timestamp::has_four_digit_year)
        {
            return Err(bad_date());
        }
        schema::check_depth("the metadata", &self.metadata)
    }
}

/// A member that may be absent, but not null.
pub(super) fn member<'a, T: Deserialize<'a>>(input: &'a Value, name: &str) -> Result<Option<T>> {
    input.get(name).map(|value| typed(name, value)).transpose()
}

pub(super) fn object(input: &Value, name: &str) -> Result<Map<String, Value>> {
    member(input, name).map(Option::unwrap_or_default).map_err(|_| {
        Error::new(Code::InvalidMetadata, format_args!("{name} is not an object"), "make it one")
    })
}

fn parsed<T>(input: &Value, name: &str, parse: fn(&str) -> Result<T>) -> Result<Option<T>> {
    member(input, name)?.map(parse).transpose()
}

fn typed<'a, T: Deserialize<'a>>(name: &str, value: &'a Value) -> Result<T> {
    T::deserialize(value).map_err(|_| {
        let message = format_args!("{name} has the wrong type");
        Error::new(Code::InvalidInput, message, "correct it, or leave it out")
    })
}

/// RFC 3339 with capitals and no leap second, which is narrower than what the parser takes.
fn date(text: &str) -> Result<Timestamp> {
    let shape = text.replace(|c: char| c.is_ascii_digit(), "0");
    let zone = shape.strip_prefix("0000-00-00T00:00:00").map(|rest| {
        rest.strip_prefix(".0").map_or(rest, |fraction| fraction.trim_start_matches('0'))
    });
    let is_strict = matches!(zone, Some("Z" | "+00:00" | "-00:00")) && &text[17..19] != "60";
    Timestamp::parse_any(text).ok().filter(|_| is_strict).ok_or_else(bad_date)
}

fn bad_date() -> Error {
    Error::new(Code::InvalidDate, "not an RFC 3339 time", "write it like 2026-10-01T12:00:00Z")
}
