//! A record's envelope and id. Fields are declared in sorted order, which makes their JSON canonical.

use std::borrow::Cow;

use base64::prelude::*;
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};

use super::{CollectionId, MediaType, Provenance, RecordId, Signature, schema};
use crate::{Code, Digest, Error, Result, Timestamp, text};

pub(super) const TEXT_COLLECTOR: &str = "text";
pub(super) const FILE_COLLECTOR: &str = "file";

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub(super) enum Protocol {
    #[serde(rename = "agent-data/v1")]
    V1,
}

/// All that is known of a record, apart from its content. It never changes.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Record {
    /// Its collection.
    pub collection_id: CollectionId,
    /// What its content is.
    pub content: Content,
    /// Its id.
    pub id: RecordId,
    /// When it was stored.
    pub ingested_at: Timestamp,
    /// The writer's label for what it is about. It need not be unique.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub key: Option<String>,
    /// Anything else that the writer said.
    #[serde(serialize_with = "schema::sorted")]
    pub metadata: Map<String, Value>,
    /// When its source was seen.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub observed_at: Option<Timestamp>,
    pub(super) protocol: Protocol,
    /// How it was made.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub provenance: Option<Vec<Provenance>>,
    /// The version of its collection's schema.
    pub schema_version: String,
    /// A signature, which the store has not checked.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub signature: Option<Signature>,
    /// Where it came from.
    pub source: Source,
    /// The record that it replaces.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub supersedes_id: Option<RecordId>,
    /// The writer's label for this version.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub version: Option<String>,
}

/// Describes a record's bytes.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Content {
    /// `sha256:` and the digest.
    pub blob_ref: String,
    /// Their type.
    pub media_type: MediaType,
    /// Their digest.
    pub sha256: Digest,
    /// Their number.
    pub size: u64,
}

/// Where a record came from.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Source {
    /// `text`, `file`, or another of the Data node's collectors.
    pub collector_id: String,
    /// The source's own name for it: by default, a file's absolute path.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub external_id: Option<String>,
    /// Its address.
    pub uri: String,
}

/// A record with its content, checked against its digest.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Resolved {
    /// The envelope.
    pub record: Record,
    /// The content, as it was added.
    pub bytes: Vec<u8>,
}

/// Content as the Data node puts it into JSON.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
#[serde(tag = "encoding", content = "data", rename_all = "lowercase")]
pub enum Encoded<'a> {
    /// UTF-8 of a textual media type, less any byte-order mark.
    Utf8(&'a str),
    /// Anything else.
    Base64(String),
}

impl Record {
    /// The id that the other fields give.
    pub(super) fn derived_id(&self) -> RecordId {
        #[derive(Serialize)]
        struct Identity<'a> {
            collection_id: &'a CollectionId,
            content: ContentIdentity<'a>,
            #[serde(skip_serializing_if = "Option::is_none")]
            key: Option<&'a str>,
            protocol: Protocol,
            schema_version: &'a str,
            source: &'a Source,
            #[serde(skip_serializing_if = "Option::is_none")]
            supersedes_id: Option<RecordId>,
            #[serde(skip_serializing_if = "Option::is_none")]
            version: Option<&'a str>,
        }
        #[derive(Serialize)]
        struct ContentIdentity<'a> {
            media_type: &'a MediaType,
            sha256: Digest,
            size: u64,
        }
        let Content { ref media_type, sha256, size, .. } = self.content;
        RecordId(Digest::of(schema::to_json(&Identity {
            collection_id: &self.collection_id,
            content: ContentIdentity { media_type, sha256, size },
            key: self.key.as_deref(),
            protocol: self.protocol,
            schema_version: &self.schema_version,
            source: &self.source,
            supersedes_id: self.supersedes_id,
            version: self.version.as_deref(),
        })))
    }
}

impl Source {
    /// What to call it for people: its path or address, unless it is text with no source.
    pub fn name(&self) -> Option<&str> {
        let address = Some(self.uri.as_str()).filter(|uri| !uri.starts_with("urn:agent-data:"));
        self.external_id.as_deref().or(address)
    }

    /// What its versions share: a file's address, or the digest of a text that has no other name.
    pub(super) fn address(&self, is_labelled: bool) -> Option<&str> {
        let is_bare_text = self.name().is_none() && !is_labelled;
        (self.collector_id == FILE_COLLECTOR || is_bare_text).then_some(&self.uri)
    }
}

impl Resolved {
    /// The content as [legible](text::legible) text, whatever its media type says.
    ///
    /// # Errors
    /// [`Code::InvalidUtf8`] for binary content.
    pub fn text(&self) -> Result<Cow<'_, str>> {
        text::legible(&self.bytes).map_err(|fault| {
            let message = format_args!("{} is not text: {fault}", self.record.id);
            Error::new(Code::InvalidUtf8, message, "its JSON form holds the bytes in base64")
        })
    }

    /// The content as the Data node gives it.
    pub fn encoded(&self) -> Encoded<'_> {
        match self.record.content.media_type.textual(&self.bytes) {
            Some(text) => Encoded::Utf8(text),
            None => Encoded::Base64(BASE64_STANDARD.encode(&self.bytes)),
        }
    }
}
