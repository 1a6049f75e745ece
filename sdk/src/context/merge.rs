//! Joins hosted memories to local notes, within one budget.

use serde::Serialize;

use super::{Omission, PartialTarget, Reason, Recalled, Receipt, Record, Verified};
use crate::{Digest, Error, Origin, Timestamp, notes::LocalContext, types::json};

/// What the hosted side of a merge has to offer.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub enum HostedInput {
    /// Nothing was asked of it.
    Offline(PartialTarget),
    /// A reply fetched just now.
    Fetched(Verified),
    /// A reply fetched earlier, and the failure that it stands in for, if any.
    Snapshot(Verified, Option<Error>),
    /// It was asked and failed.
    Unavailable(PartialTarget, Error),
}

/// An agent's context: local notes first, then the recalled records and hosted memories that fit.
#[derive(Clone, Debug, Serialize)]
#[serde(tag = "format", rename = "agenttool-connected-context/v1")]
#[non_exhaustive]
pub struct Context {
    /// The manifest's budget.
    pub budget_bytes: usize,
    /// The UTF-8 bytes of all text delivered: notes, recalled records and hosted memories.
    pub used_bytes: usize,
    /// The notes.
    pub local: LocalContext,
    /// The local records that answer a question, if one was asked.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub recalled: Option<Recalled>,
    /// The hosted memories, or why there are none.
    pub hosted: Hosted,
    /// Why a snapshot that was asked for could not be saved.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub snapshot_not_saved: Option<Error>,
}

/// The hosted part of a [`Context`].
#[derive(Clone, Debug, Serialize)]
#[serde(tag = "status", rename_all = "snake_case")]
#[non_exhaustive]
pub enum Hosted {
    /// No hosted read was made.
    Offline(PartialTarget),
    /// Memories fetched just now.
    Selected(Memories),
    /// Memories from a snapshot.
    Snapshot {
        /// The memories.
        #[serde(flatten)]
        memories: Memories,
        /// The time since they were fetched.
        age_seconds: u64,
        /// The failure that they stand in for, if a read was tried.
        #[serde(skip_serializing_if = "Option::is_none")]
        cause: Option<Error>,
    },
    /// The hosted read failed.
    Unavailable {
        /// What was asked for.
        #[serde(flatten)]
        target: PartialTarget,
        /// The failure.
        cause: Error,
    },
}

/// A verified reply, and the part of it that fits.
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct Memories {
    /// The service.
    pub origin: Origin,
    /// The path that was read.
    pub path: String,
    /// When the reply arrived.
    pub fetched_at: Timestamp,
    /// The digest of the reply's body.
    pub response_sha256: Digest,
    /// What the server said.
    pub receipt: Receipt,
    /// What is delivered.
    pub selection: Selection,
}

/// The hosted records that are delivered, and every one that is not.
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct Selection {
    /// Whole records, in the server's order.
    pub records: Vec<Record>,
    /// The server's omissions, then ours.
    pub omissions: Vec<Omission>,
    /// The UTF-8 bytes of the records' text.
    pub used_content_bytes: usize,
}

/// Adds whole hosted records, in the server's order, to whatever room the notes left.
///
/// A record that does not fit, or has expired by `now`, is named as an omission, and a later one
/// may still fit. No note is ever displaced.
pub fn merge(local: LocalContext, hosted: HostedInput, now: Timestamp) -> Context {
    merge_recalled(local, None, hosted, now)
}

/// As [`merge`], after `recalled`, which must have been fitted to the room that `local` left.
pub(crate) fn merge_recalled(
    local: LocalContext,
    recalled: Option<Recalled>,
    hosted: HostedInput,
    now: Timestamp,
) -> Context {
    let local_bytes = local.used_bytes + recalled.as_ref().map_or(0, |it| it.used_content_bytes);
    let room = local.budget_bytes.saturating_sub(local_bytes);
    let hosted = match hosted {
        HostedInput::Offline(target) => Hosted::Offline(target),
        HostedInput::Unavailable(target, cause) => Hosted::Unavailable { target, cause },
        HostedInput::Fetched(reply) => Hosted::Selected(select(reply, room, now)),
        HostedInput::Snapshot(reply, cause) => Hosted::Snapshot {
            age_seconds: now.since(reply.fetched_at).as_secs(),
            memories: select(reply, room, now),
            cause,
        },
    };
    let hosted_bytes =
        hosted.memories().map_or(0, |memories| memories.selection.used_content_bytes);
    let (budget_bytes, used_bytes) = (local.budget_bytes, local_bytes + hosted_bytes);
    Context { budget_bytes, used_bytes, local, recalled, hosted, snapshot_not_saved: None }
}

fn select(reply: Verified, room: usize, now: Timestamp) -> Memories {
    let Verified { target, fetched_at, body, receipt, records } = reply;
    let omissions = receipt.omissions.clone();
    let mut selection = Selection { records: Vec::new(), omissions, used_content_bytes: 0 };
    for record in records {
        let reason = if record.summary.expires_at.is_some_and(|time| time <= now) {
            Reason::Expired
        } else if selection.used_content_bytes + record.content.len() > room {
            Reason::CombinedContextBudget
        } else {
            selection.used_content_bytes += record.content.len();
            selection.records.push(record);
            continue;
        };
        selection.omissions.push(Omission { id: record.summary.id, reason });
    }
    let (path, response_sha256) = (target.subject.path(), Digest::of(body));
    Memories { origin: target.origin, path, fetched_at, response_sha256, receipt, selection }
}

impl Hosted {
    /// The memories, whether fetched now or from a snapshot.
    pub fn memories(&self) -> Option<&Memories> {
        match self {
            Self::Selected(memories) | Self::Snapshot { memories, .. } => Some(memories),
            Self::Offline(_) | Self::Unavailable { .. } => None,
        }
    }

    /// The failure of the hosted read, if there was one.
    pub fn failure(&self) -> Option<&Error> {
        match self {
            Self::Snapshot { cause, .. } => cause.as_ref(),
            Self::Unavailable { cause, .. } => Some(cause),
            Self::Offline(_) | Self::Selected(_) => None,
        }
    }
}

impl Context {
    /// The context as indented JSON, with a final newline.
    pub fn to_json(&self) -> String {
        json::pretty(self)
    }
}
