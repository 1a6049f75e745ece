//! A verified reply, kept for use offline.

use std::{fmt, time::Duration};

use serde::{Deserialize, Serialize};

use super::{PartialTarget, Target, Verified, verify};
use crate::{Age, Code, Digest, Error, Result, Timestamp, types::json, versioned::Format};

const FORMAT: Format = Format::new("agenttool-connect-snapshot", 1);
const SAVE_AGAIN: &str = "save a new one with --save-snapshot while online";

#[derive(Serialize, Deserialize)]
struct Snapshot {
    format: String,
    #[serde(flatten)]
    target: Target,
    fetched_at: Timestamp,
    sha256: Digest,
    response: String,
}

/// Covers what the reply's own checks do not: its origin, its fetch time and its other bytes.
fn checksum(target: &Target, fetched_at: Timestamp, response: &str) -> Digest {
    Digest::of(format!("{}\n{fetched_at}\n{response}", target.origin))
}

impl Verified {
    /// The largest snapshot file: the longest reply with every byte escaped, in UTF-16.
    pub const MAX_SNAPSHOT_BYTES: usize = 256 << 10;

    /// The text of a snapshot file. It holds the memories in the clear, and no credential.
    pub fn to_snapshot(&self) -> String {
        json::pretty(&Snapshot {
            format: FORMAT.to_string(),
            target: self.target.clone(),
            fetched_at: self.fetched_at,
            sha256: checksum(&self.target, self.fetched_at, &self.body),
            response: self.body.clone(),
        })
    }

    /// Whether a new snapshot may take the place of `text`: an earlier one, whole or damaged.
    #[cfg(feature = "hosted")]
    pub(crate) fn may_replace(text: &str) -> Result<bool> {
        // One that was cut short still starts with its format.
        let is_ours = text.trim_start().strip_prefix('{').and_then(|rest| rest.split('"').nth(3))
            == Some(&FORMAT.to_string());
        Ok(FORMAT.is_of(text, "the snapshot")? || is_ours || text.trim().is_empty())
    }

    /// Verifies a snapshot again, as of the time that it was fetched.
    ///
    /// This detects damage, not forgery: whoever can write the file can compute its digests.
    ///
    /// # Errors
    /// [`Code::SnapshotDamaged`], [`Code::NewerFormat`], [`Code::SnapshotMismatch`] if it is not
    /// of what `named` names, or [`Code::SnapshotTooOld`].
    pub fn from_snapshot(
        text: &str,
        named: &PartialTarget,
        max_age: Duration,
        now: Timestamp,
    ) -> Result<Self> {
        let Snapshot { target, fetched_at, sha256, response, .. } = parse(text)?;
        if sha256 != checksum(&target, fetched_at, &response) {
            return Err(damaged("it does not match its checksum"));
        }
        let verified = verify(response.as_bytes(), &target, None, fetched_at).map_err(damaged)?;
        check_named(&target, named)?;
        check_age(fetched_at, max_age, now)?;
        Ok(verified)
    }
}

fn parse(text: &str) -> Result<Snapshot> {
    let value = json::parse(text.as_bytes()).map_err(damaged)?;
    if !FORMAT.is(value["format"].as_str().unwrap_or_default(), "the snapshot")? {
        return Err(damaged("it does not have a snapshot's format id"));
    }
    json::exact(&value).ok_or_else(|| damaged("a member is missing or malformed"))
}

fn check_named(Target { origin, subject }: &Target, named: &PartialTarget) -> Result<()> {
    let actual = if named.identity_id.is_some_and(|id| id != subject.identity_id) {
        format!("identity {}", subject.identity_id)
    } else if named.project_id.is_some_and(|id| id != subject.project_id) {
        format!("project {}", subject.project_id)
    } else if named.origin.as_ref().is_some_and(|named| named != origin) {
        format!("origin {origin}")
    } else {
        return Ok(());
    };
    let message = format_args!("the snapshot is of {actual}, not of the one named");
    Err(Error::new(
        Code::SnapshotMismatch,
        message,
        format_args!("use the right file, or {SAVE_AGAIN}"),
    ))
}

fn check_age(fetched_at: Timestamp, max_age: Duration, now: Timestamp) -> Result<()> {
    let (age, ahead) = (now.since(fetched_at), fetched_at.since(now));
    if ahead > Timestamp::SKEW {
        let message = format_args!("the snapshot is dated {} in the future", Age(ahead));
        return Err(Error::new(Code::SnapshotTooOld, message, "check this machine's clock"));
    }
    if age > max_age {
        return Err(Error::new(
            Code::SnapshotTooOld,
            format_args!("the snapshot is {} old, over the limit of {}", Age(age), Age(max_age)),
            format_args!("{SAVE_AGAIN}, or raise --snapshot-max-age"),
        ));
    }
    Ok(())
}

fn damaged(cause: impl fmt::Display) -> Error {
    Error::new(Code::SnapshotDamaged, format_args!("the snapshot is damaged: {cause}"), SAVE_AGAIN)
}
