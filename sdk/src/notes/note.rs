//! Decides whether one note is delivered and, if not, why and what to do.

use std::time::Duration;

use serde::Serialize;

use super::{Manifest, Policy, Slot, stored::Stored};
use crate::{
    Age, Digest, Timestamp,
    text::{self, NotText},
};

/// Where a note stands.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, strum::Display)]
#[serde(rename_all = "snake_case")]
#[strum(serialize_all = "snake_case")]
#[non_exhaustive]
pub enum Status {
    /// The manifest turns its slot off.
    Disabled,
    /// There is no file.
    Missing,
    /// The file is a link, not a regular file, or open to tampering.
    UnsafeFile,
    /// The text is over its slot's limit.
    TooLarge,
    /// The file is not plain text.
    InvalidUtf8,
    /// The file holds only white space.
    Empty,
    /// The file is dated in the future.
    FutureTimestamp,
    /// The file is older than its slot allows.
    Stale,
    /// It can be delivered.
    Ready,
    /// It is ready, but earlier notes left no room.
    Budget,
    /// It is delivered.
    Included,
}

/// Why a note is left out, and how to bring it in.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
pub struct Advice {
    /// What is the matter, worded to follow the file's name.
    pub cause: String,
    /// What to do.
    pub remedy: String,
}

impl Advice {
    pub(super) fn new(cause: impl Into<String>, remedy: impl Into<String>) -> Self {
        Self { cause: cause.into(), remedy: remedy.into() }
    }
}

/// One slot, as a folder's status or render reports it.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct Note {
    /// The slot.
    pub id: Slot,
    /// The bare file name.
    pub path: &'static str,
    /// Whether the manifest turns the slot on.
    pub enabled: bool,
    /// Where the note stands.
    pub status: Status,
    /// The size of the file as stored.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub bytes: Option<u64>,
    /// The digest of the file as stored, which a save must expect.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub sha256: Option<Digest>,
    /// When the file last changed.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub modified_at: Option<Timestamp>,
    /// The plain text, if it is delivered.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub content: Option<String>,
    /// The cause and the remedy, if it is left out.
    #[serde(flatten)]
    pub advice: Option<Advice>,
}

impl Note {
    /// The plain text, if it is delivered.
    pub fn text(&self) -> Option<&str> {
        self.content.as_deref()
    }

    fn unread(policy: Policy) -> Self {
        Self {
            id: policy.id,
            path: policy.id.file_name(),
            enabled: policy.enabled,
            status: Status::Ready,
            bytes: None,
            sha256: None,
            modified_at: None,
            content: None,
            advice: None,
        }
    }

    pub(super) fn disabled(policy: Policy) -> Self {
        let remedy = format!("`connect slot enable {}` delivers it", policy.id);
        Self::unread(policy).left_out(Status::Disabled, Advice::new("is turned off", remedy))
    }

    /// Applies the slot's rules to what is stored. The first that fails decides.
    pub(super) fn judge(policy: Policy, stored: Stored, now: Timestamp) -> Self {
        let mut note = Self::unread(policy);
        let verdict = match stored {
            Stored::Missing => {
                Err((Status::Missing, Advice::new("does not exist", "create it to use this slot")))
            }
            Stored::Unsafe(advice) => Err((Status::UnsafeFile, advice)),
            Stored::Unread { size, modified_at } => {
                (note.bytes, note.modified_at) = (Some(size), Some(modified_at));
                Err(too_large(policy, size))
            }
            Stored::File { bytes, modified_at } => {
                (note.bytes, note.modified_at) = (Some(bytes.len() as u64), Some(modified_at));
                note.sha256 = Some(Digest::of(&bytes));
                deliverable(policy, &bytes)
                    .and_then(|text| check_age(policy, modified_at, now).map(|()| text))
            }
        };
        match verdict {
            Ok(text) => Self { content: Some(text), ..note },
            Err((status, advice)) => note.left_out(status, advice),
        }
    }

    pub(super) fn left_out(self, status: Status, advice: Advice) -> Self {
        Self { status, content: None, advice: Some(advice), ..self }
    }
}

pub(super) type Fault = (Status, Advice);

/// The text that these bytes deliver under `policy`, whatever their age.
pub(super) fn deliverable(policy: Policy, bytes: &[u8]) -> Result<String, Fault> {
    let decoded = text::plain(bytes);
    // The limit is on the delivered text, so that the encoding an editor chose does not matter.
    let size = decoded.as_ref().map_or(bytes.len(), |text| text.len());
    if size > policy.max_bytes {
        return Err(too_large(policy, size as u64));
    }
    let plain = decoded.map_err(|fault| {
        let remedy = match fault {
            NotText::Encoding { .. } | NotText::Control { found: '\0', .. } => "save it as UTF-8",
            NotText::Control { .. } => "remove that character",
        };
        (Status::InvalidUtf8, Advice::new(format!("is not plain text: {fault}"), remedy))
    })?;
    if text::is_blank(&plain) {
        return Err((Status::Empty, Advice::new("is empty", "write in it to use this slot")));
    }
    Ok(plain.into_owned())
}

fn too_large(Policy { id, max_bytes, .. }: Policy, size: u64) -> Fault {
    let remedy = if size <= *Manifest::NOTE_BYTES.end() as u64 {
        format!("shorten it, or run `connect slot set {id} --max-bytes {size}`")
    } else {
        "shorten it".to_owned()
    };
    let cause = format!("is {size} bytes, over its limit of {max_bytes}");
    (Status::TooLarge, Advice::new(cause, remedy))
}

fn check_age(policy: Policy, modified_at: Timestamp, now: Timestamp) -> Result<(), Fault> {
    let (ahead, age, id) = (modified_at.since(now), now.since(modified_at), policy.id);
    if ahead > Timestamp::SKEW {
        let cause = format!("is dated {} in the future", Age(ahead));
        return Err((
            Status::FutureTimestamp,
            Advice::new(cause, "check the clock, then save it again"),
        ));
    }
    match policy.max_age_hours {
        Some(hours) if age > Duration::from_hours(hours as u64) => {
            let cause = format!("is {} old, over its limit of {hours} h", Age(age));
            let remedy = format!(
                "`connect show {id}` prints it; `connect slot set {id} --max-age-hours none` lifts the limit"
            );
            Err((Status::Stale, Advice::new(cause, remedy)))
        }
        _ => Ok(()),
    }
}
