//! Changes a note so that no update and no earlier text is lost.

use std::{borrow::Cow, fmt, fs, path::PathBuf};

use serde::Serialize;

use super::{
    Advice, Folder, Policy, Status, Writable, note::deliverable, overflow, stored::Stored,
};
use crate::{
    Code, Digest, Error, FileLock, Result, Timestamp,
    private_file::{self, Staged},
    secret_shapes, text,
};

const MAX_BRANCH_BYTES: usize = 100;

/// What to do to a note.
#[derive(Clone, Copy, Debug)]
pub enum Change<'a> {
    /// Stores these bytes unchanged, in place of the note with the expected digest.
    Replace {
        /// The new text, in any encoding that notes load in.
        text: &'a [u8],
        /// The digest of the file as the writer last saw it. An absent file has that of no bytes.
        expect: Digest,
    },
    /// Adds text on a new line, after whatever is there by then. An untouched template is replaced.
    Append(&'a [u8]),
    /// Empties the note, if it has this digest or none is given.
    Clear(Option<Digest>),
    /// Brings back a version from the history, exactly; by default the newest.
    Restore(Option<u64>),
}

/// How to save.
#[derive(Clone, Debug, Default)]
pub struct SaveOptions {
    /// Stores the text even if it holds something shaped like a secret.
    pub allow_secret: bool,
    /// The Git branch to label a handoff with.
    pub branch: Option<String>,
}

/// The receipt of a save.
#[derive(Clone, Debug, Serialize)]
#[serde(tag = "format", rename = "agenttool-local-write/v1")]
#[non_exhaustive]
pub struct Saved {
    /// The slot.
    pub source: Writable,
    /// The digest of the file that was replaced.
    pub previous_sha256: Digest,
    /// The digest of the new file, which the next save must expect.
    pub sha256: Digest,
    /// The size of the new file.
    pub bytes: usize,
    /// How it was written.
    pub durability: &'static str,
    /// The version under which the history keeps the replaced text, if there was any.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub kept_as: Option<u64>,
    /// Where the paragraphs went that [made room](Folder::append_making_room), oldest first.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub moved_to: Vec<String>,
}

/// Stores paragraphs durably, and names the place of each.
type Archive<'a> = &'a dyn Fn(&[&str]) -> Result<Vec<String>>;

/// A note's file as a save finds it. An absent one is empty.
#[derive(Default, PartialEq)]
struct Current {
    bytes: Vec<u8>,
    modified_at: Option<Timestamp>,
}

impl Folder {
    /// Changes a note atomically and durably, and keeps the replaced text in the history.
    ///
    /// It never enables the slot. A refused save leaves the folder as it was.
    ///
    /// ```
    /// use agenttool_sdk::notes::{Change, Folder, Manifest, SaveOptions, Slot, Writable};
    ///
    /// # let home = tempfile::tempdir()?;
    /// let folder = Folder::init(home.path().join("notes"), &Manifest::default())?;
    /// let save = |change| folder.save(Writable::Handoff, change, &SaveOptions::default());
    ///
    /// let first = save(Change::Append(b"Next: migrate.\n"))?;
    /// save(Change::Replace { text: b"Migrated.\n", expect: first.sha256 })?;
    /// assert!(save(Change::Replace { text: b"Too late.\n", expect: first.sha256 }).is_err());
    ///
    /// save(Change::Restore(None))?;
    /// let restored = folder.note(Slot::Handoff, agenttool_sdk::Timestamp::now())?;
    /// assert_eq!(restored.text(), Some("Next: migrate.\n"));
    /// # Ok::<(), Box<dyn std::error::Error>>(())
    /// ```
    ///
    /// # Errors
    /// [`Code::InvalidHandoff`] or [`Code::InvalidMemory`] for a text that is empty, too long or
    /// not plain; [`Code::SecretRefused`]; [`Code::WriteLocked`]; [`Code::WriteConflict`];
    /// [`Code::UnsafeHandoff`] or [`Code::UnsafeMemory`]; [`Code::WriteFailed`]. Only after
    /// [`Code::WriteUncertain`] may the note have changed.
    pub fn save(&self, slot: Writable, change: Change<'_>, options: &SaveOptions) -> Result<Saved> {
        self.save_with(slot, change, options, None)
    }

    /// As [`Change::Append`], but if the note would pass its limit, its oldest paragraphs move out.
    ///
    /// `archive` must store them durably and name the place of each. Only then is the note
    /// replaced, so a crash between the two leaves them in both places.
    ///
    /// # Errors
    /// Those of [`Folder::save`] and of `archive`.
    pub fn append_making_room(
        &self,
        slot: Writable,
        text: &[u8],
        options: &SaveOptions,
        archive: impl Fn(&[&str]) -> Result<Vec<String>>,
    ) -> Result<Saved> {
        self.save_with(slot, Change::Append(text), options, Some(&archive))
    }

    fn save_with(
        &self,
        slot: Writable,
        change: Change<'_>,
        options: &SaveOptions,
        archive: Option<Archive<'_>>,
    ) -> Result<Saved> {
        let (manifest, manifest_digest) = self.manifest()?;
        let policy = manifest.policy(slot.slot());
        if let Change::Replace { text, .. } | Change::Append(text) = change {
            check_input(slot, policy, text, options)?;
        }

        let _lock = FileLock::acquire(self.lock_path(slot))?;
        let current = self.current(slot)?;
        let previous_sha256 = Digest::of(&current.bytes);
        let mut moved_to = Vec::new();
        let bytes: Cow<'_, [u8]> = match change {
            Change::Replace { expect, .. } | Change::Clear(Some(expect))
                if expect != previous_sha256 =>
            {
                return Err(conflict(slot));
            }
            Change::Replace { text, .. } => text.into(),
            Change::Append(text) => {
                let bytes;
                (bytes, moved_to) = appended(slot, policy, &current.bytes, text, archive)?;
                bytes.into()
            }
            Change::Clear(_) => Cow::default(),
            Change::Restore(version) => self.version_bytes(slot, version)?.into(),
        };
        let kept_as = self.replace_note(slot, &current, &bytes, manifest_digest)?;

        let sha256 = Digest::of(&bytes);
        if slot == Writable::Handoff {
            self.label_handoff(sha256, options.branch.as_deref());
        }
        let durability = "file-fsync-and-rename";
        let bytes = bytes.len();
        Ok(Saved { source: slot, previous_sha256, sha256, bytes, durability, kept_as, moved_to })
    }

    /// The branch on which the handoff with this digest was saved, if that is known.
    pub fn handoff_branch(&self, handoff: Digest) -> Option<String> {
        let Stored::File { bytes, .. } = Stored::read(&self.label_path(), 66 + MAX_BRANCH_BYTES)
        else {
            return None;
        };
        let branch = str::from_utf8(&bytes).ok()?.strip_prefix(&format!("{handoff} "))?;
        Some(branch.trim_end().to_owned())
    }

    fn note_path(&self, slot: Writable) -> PathBuf {
        self.path().join(slot.slot().file_name())
    }

    fn label_path(&self) -> PathBuf {
        self.path().join(".handoff.branch")
    }

    fn current(&self, slot: Writable) -> Result<Current> {
        let Advice { cause, remedy } =
            match Stored::read(&self.note_path(slot), Self::MAX_FILE_BYTES) {
                Stored::Missing => return Ok(Current::default()),
                Stored::File { bytes, modified_at } => {
                    return Ok(Current { bytes, modified_at: Some(modified_at) });
                }
                Stored::Unsafe(advice) => advice,
                Stored::Unread { size, .. } => Advice::new(
                    format!("is {size} bytes, too large to keep in the history"),
                    "move it elsewhere",
                ),
            };
        let code = match slot {
            Writable::Handoff => Code::UnsafeHandoff,
            Writable::Memory => Code::UnsafeMemory,
        };
        Err(Error::new(code, format_args!("{} {cause}", slot.slot().file_name()), remedy))
    }

    fn replace_note(
        &self,
        slot: Writable,
        current: &Current,
        bytes: &[u8],
        manifest: Digest,
    ) -> Result<Option<u64>> {
        let path = self.note_path(slot);
        // Under the lock, any such file is a dead writer's.
        private_file::temporaries_of(&path).for_each(|draft| _ = fs::remove_file(draft));
        let staged = Staged::write(&path, bytes)
            .map_err(|cause| private_file::write_failed(&path, &cause))?;
        let worth_keeping =
            current.modified_at.filter(|_| !current.bytes.is_empty() && current.bytes != bytes);
        let kept = worth_keeping.map(|time| self.keep(slot, &current.bytes, time)).transpose()?;

        // An editor takes no lock, so look again at the last moment.
        if self.current(slot)?.bytes != current.bytes || self.manifest()?.1 != manifest {
            return Err(conflict(slot));
        }
        let kept_as = kept.map(|kept| kept.commit());
        staged.replace().map_err(|cause| {
            let message = format_args!("{} may not have been replaced: {cause}", path.display());
            Error::new(
                Code::WriteUncertain,
                message,
                format_args!("check with `connect show {slot}`"),
            )
        })?;
        self.trim_history(slot);
        Ok(kept_as)
    }

    /// The label names the digest that it is for, so one that is stale or torn is only ignored.
    fn label_handoff(&self, handoff: Digest, branch: Option<&str>) {
        let _ = match branch.filter(|branch| branch.len() <= MAX_BRANCH_BYTES) {
            Some(branch) => private_file::temporary_beside(&self.label_path()).and_then(|draft| {
                fs::write(&draft, format!("{handoff} {branch}\n"))?;
                Ok(draft.into_temp_path().persist(self.label_path())?)
            }),
            None => fs::remove_file(self.label_path()),
        };
    }
}

fn check_input(slot: Writable, policy: Policy, bytes: &[u8], options: &SaveOptions) -> Result<()> {
    let text = deliverable(policy, bytes).map_err(|(status, Advice { cause, remedy })| {
        let remedy = match status {
            Status::Empty => {
                format!("nothing was changed; to empty the note, run `connect {slot} --clear`")
            }
            _ => remedy,
        };
        invalid(slot, format_args!("the text {cause}"), remedy)
    })?;
    if options.allow_secret {
        return Ok(());
    }
    let hint = "nothing was saved, since notes are sent to the model: say where the secret is kept instead, or pass --allow-secret";
    secret_shapes::refuse(&text, "the text", hint)
}

/// The new note, and the places of what had to leave it.
fn appended(
    slot: Writable,
    policy: Policy,
    current: &[u8],
    addition: &[u8],
    archive: Option<Archive<'_>>,
) -> Result<(Vec<u8>, Vec<String>)> {
    let replace_it = format!(
        "replace it whole with `connect {slot} --expect SHA256`; the history keeps the old text"
    );
    let decode = |bytes| {
        text::decode(bytes).map_err(|fault| {
            invalid(slot, format_args!("the note is not plain text: {fault}"), &replace_it)
        })
    };
    let (current, addition) = (decode(current)?, decode(addition)?);
    let current = if policy.id.is_template(&current) { "" } else { &current };
    let line_end = if current.is_empty() || current.ends_with('\n') { "" } else { "\n" };
    let current = [current, line_end].concat();
    let after = |kept: &str| {
        let joined = [kept, &addition].concat().into_bytes();
        deliverable(policy, &joined).map(|_| joined)
    };
    let refuse = |(_, Advice { cause, remedy })| {
        invalid(slot, format_args!("with this added, the note {cause}"), remedy)
    };
    match (after(&current), archive) {
        (Err((Status::TooLarge, _)), Some(archive)) => {
            let room = policy.max_bytes.saturating_sub(addition.len());
            let (moved, kept) = overflow::make_room(&current, room);
            Ok((after(&kept).map_err(refuse)?, archive(&moved)?))
        }
        (joined, _) => Ok((joined.map_err(refuse)?, Vec::new())),
    }
}

fn invalid(slot: Writable, message: impl fmt::Display, hint: impl fmt::Display) -> Error {
    let code = match slot {
        Writable::Handoff => Code::InvalidHandoff,
        Writable::Memory => Code::InvalidMemory,
    };
    Error::new(code, message, hint)
}

fn conflict(slot: Writable) -> Error {
    Error::new(
        Code::WriteConflict,
        format_args!("the {slot} note or the manifest has changed since it was read"),
        "read the note again, merge your text into it, and save with its new digest",
    )
}
