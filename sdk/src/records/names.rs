//! The three kinds of name in a store, each checked once.

use std::{fmt, str::FromStr};

use rusqlite::{
    ToSql,
    types::{Assign, FromSql, FromSqlError, FromSqlResult, ValueRef},
};

use crate::{Code, Digest, Error, Result, types::serde_as_text};

/// Names a record: `rec_` and the digest of its content and origin.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct RecordId(pub(super) Digest);

/// Names a collection. The default is `default`.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct CollectionId(String);

/// A media type in lower case, without parameters.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct MediaType(String);

impl FromStr for RecordId {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self> {
        text.strip_prefix("rec_").and_then(Digest::from_hex).map(Self).ok_or_else(|| {
            Error::new(
                Code::InvalidRecordId,
                "a record's id is rec_ and 64 lower-case hex digits",
                "copy it whole from `connect records search`",
            )
        })
    }
}

impl FromStr for CollectionId {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self> {
        let is_valid = text.len() <= 128
            && text.starts_with(|c: char| c.is_ascii_alphanumeric())
            && is_made_of(text, "._:-");
        is_valid.then(|| Self(text.to_owned())).ok_or_else(|| {
            Error::new(
                Code::InvalidCollectionId,
                "not a collection's id",
                "use up to 128 of A-Z a-z 0-9 . _ : -, starting with a letter or digit",
            )
        })
    }
}

impl FromStr for MediaType {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self> {
        let essence = text.split(';').next().unwrap_or_default().trim().to_ascii_lowercase();
        let is_token = |part: &str| !part.is_empty() && is_made_of(part, "!#$&^_.+-");
        let is_valid =
            essence.split_once('/').is_some_and(|(kind, sub)| is_token(kind) && is_token(sub));
        is_valid.then_some(Self(essence)).ok_or_else(|| {
            Error::new(Code::InvalidMediaType, "not a media type", "write it like text/markdown")
        })
    }
}

fn is_made_of(text: &str, punctuation: &str) -> bool {
    text.chars().all(|c| c.is_ascii_alphanumeric() || punctuation.contains(c))
}

impl Default for CollectionId {
    fn default() -> Self {
        Self("default".to_owned())
    }
}

impl MediaType {
    pub(super) fn plain_text() -> Self {
        Self("text/plain".to_owned())
    }

    /// The type is part of a record's id, so this table must stay the Data node's.
    pub(super) fn of_extension(extension: &str) -> Self {
        let name = match extension.to_ascii_lowercase().as_str() {
            "txt" => "text/plain",
            "md" | "markdown" => "text/markdown",
            "csv" => "text/csv",
            "html" | "htm" => "text/html",
            "json" => "application/json",
            "xml" => "application/xml",
            "pdf" => "application/pdf",
            "jsonl" => "application/x-ndjson",
            "yaml" | "yml" => "application/yaml",
            "png" => "image/png",
            "webp" => "image/webp",
            "jpg" | "jpeg" => "image/jpeg",
            _ => "application/octet-stream",
        };
        Self(name.to_owned())
    }

    /// `bytes` as text, if the Data node would take them as such under this type.
    pub(super) fn textual<'a>(&self, bytes: &'a [u8]) -> Option<&'a str> {
        let name = self.0.as_str();
        let is_textual = name.starts_with("text/")
            || name.ends_with("+json")
            || name.ends_with("+xml")
            || matches!(name, "application/json" | "application/xml" | "application/javascript");
        let text = is_textual.then(|| str::from_utf8(bytes).ok())??;
        Some(text.strip_prefix('\u{feff}').unwrap_or(text))
    }
}

macro_rules! stored_as_text {
    ($($type:ty = $prefix:literal),*) => {$(
        impl fmt::Display for $type {
            fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
                write!(f, "{}{}", $prefix, self.0)
            }
        }

        impl ToSql for $type {
            fn to_sql(&self, to: Assign<'_>) -> rusqlite::Result<()> {
                to.assign_transient_text(self.to_string())
            }
        }

        impl FromSql for $type {
            fn column_result(value: ValueRef<'_>) -> FromSqlResult<Self> {
                value.as_str()?.parse().map_err(FromSqlError::other)
            }
        }

        serde_as_text!($type, str::parse);
    )*};
}

stored_as_text!(RecordId = "rec_", CollectionId = "", MediaType = "");
