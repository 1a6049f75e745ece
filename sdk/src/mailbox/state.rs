//! What watchers keep on disk: the rule's memory, pauses and locks. None of it is mail or a secret.

use std::{
    fs::{self, File, TryLockError},
    io::{self, ErrorKind, Write},
    path::{Path, PathBuf},
    time::Duration,
};

use serde::{Deserialize, Serialize};

use super::{Mailbox, Rule};
use crate::{Code, Digest, Error, Result, Timestamp, json, private_file, versioned::Format};

const STATE: Format = Format::new("agenttool-connect-watch", 1);
const PAUSE: Format = Format::new("agenttool-connect-pause", 1);
const SESSION_KEPT: Duration = Duration::from_secs(7 * 24 * 3600);

/// A folder for watchers' files. It need not be private, and losing it costs a repeated wake.
#[derive(Clone, Debug)]
pub struct StateFolder {
    own: PathBuf,
    common: PathBuf,
}

/// A watcher's last good reading, and where it stood with it.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Saved {
    /// When it last changed.
    pub saved_at: Timestamp,
    /// The rule's memory.
    #[serde(flatten)]
    pub rule: Rule,
}

/// A time without wakes.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Pause {
    /// When it ends by itself.
    pub until: Option<Timestamp>,
}

/// One watcher's file, and the lock on it.
#[derive(Debug)]
pub(super) struct Slot {
    path: PathBuf,
    _lock: File,
}

impl StateFolder {
    /// Keeps everything in `folder`, which is made if need be.
    pub fn new(folder: impl Into<PathBuf>) -> Self {
        let own = folder.into();
        Self { common: own.clone(), own }
    }

    /// Names the folder that all of one user's watchers have in common. Pauses are kept there,
    /// for them all, and they share out a relay's few connections through it.
    #[must_use]
    pub fn in_common(self, folder: impl Into<PathBuf>) -> Self {
        Self { common: folder.into(), ..self }
    }

    /// Stops wakes for this mailbox. Nothing is sent anywhere, and mail goes on arriving.
    ///
    /// # Errors
    /// [`Code::WriteFailed`] or [`Code::NewerFormat`].
    pub fn pause(&self, mailbox: &Mailbox, pause: Pause) -> Result<()> {
        self.paused(mailbox, Timestamp::now())?;
        let [own, common] = self.pause_files(mailbox);
        let path = match private_file::make_folder(&self.common) {
            Ok(()) => common,
            Err(_) => private_file::make_folder(&self.own).map(|()| own)?,
        };
        private_file::replace(&path, json::pretty(&PAUSE.tagged(&pause)).as_bytes())
    }

    /// Lets wakes through again. Mail that came meanwhile is announced once.
    ///
    /// # Errors
    /// [`Code::WriteFailed`].
    pub fn resume(&self, mailbox: &Mailbox) -> Result<()> {
        self.pause_files(mailbox).iter().try_for_each(|path| remove(path))
    }

    /// The pause in force at `now`. A damaged one is none.
    ///
    /// # Errors
    /// [`Code::NewerFormat`].
    pub fn paused(&self, mailbox: &Mailbox, now: Timestamp) -> Result<Option<Pause>> {
        pause_in(&self.pause_files(mailbox), now)
    }

    /// The latest that any watcher of this mailbox saved here. It needs no credential or network.
    ///
    /// # Errors
    /// [`Code::NewerFormat`].
    pub fn saved(&self, mailbox: &Mailbox) -> Result<Option<Saved>> {
        let prefix = format!("{}.", mailbox.key());
        let states = self.states(&prefix).map(|path| STATE.load::<Saved>(&path));
        let states = states.collect::<Result<Vec<_>>>()?;
        Ok(states.into_iter().flatten().max_by_key(|saved| saved.saved_at))
    }

    pub(super) fn pause_files(&self, mailbox: &Mailbox) -> [PathBuf; 2] {
        let name = format!("{}.pause", mailbox.key());
        [self.own.join(&name), self.common.join(&name)]
    }

    fn states(&self, prefix: &str) -> impl Iterator<Item = PathBuf> {
        fs::read_dir(&self.own).into_iter().flatten().flatten().filter_map(move |entry| {
            let name = entry.file_name().into_string().ok()?;
            (name.starts_with(prefix) && name.ends_with(".json")).then(|| entry.path())
        })
    }

    /// The slot of this mailbox and session, unless a watcher has it.
    pub(super) fn claim(&self, mailbox: &Mailbox, session: Option<&str>) -> Result<Option<Slot>> {
        private_file::make_folder(&self.own)?;
        let key = mailbox.key();
        let name = match session {
            Some(session) => {
                self.sweep_sessions(&key);
                format!("{key}.session-{:.16}.json", Digest::of(session))
            }
            None => format!("{key}.json"),
        };
        let path = self.own.join(name);
        let lock = try_lock(&path.with_extension("lock"));
        let lock = lock.map_err(|cause| private_file::write_failed(&path, &cause))?;
        Ok(lock.map(|_lock| Slot { path, _lock }))
    }

    /// No host says that a session will never be resumed, so its files go by age.
    fn sweep_sessions(&self, key: &str) {
        for state in self.states(&format!("{key}.session-")) {
            let age =
                fs::metadata(&state).and_then(|found| found.modified()).map(|time| time.elapsed());
            let lock = state.with_extension("lock");
            if matches!(age, Ok(Ok(age)) if age > SESSION_KEPT)
                && let Ok(Some(_held)) = try_lock(&lock)
            {
                let _ = fs::remove_file(lock).and(fs::remove_file(state));
            }
        }
    }

    /// One of `count` turns that this user's watchers share, held until the file is dropped.
    #[cfg(feature = "relay")]
    pub(super) fn take_turn(&self, name: &str, count: usize) -> Option<File> {
        let folder = [&self.common, &self.own]
            .into_iter()
            .find(|folder| private_file::make_folder(folder).is_ok())?;
        (0..count).find_map(|turn| try_lock(&folder.join(format!("{name}-{turn}.lock"))).ok()?)
    }
}

impl Slot {
    /// What is damaged is forgotten, which repeats a wake and loses none.
    pub(super) fn load(&self) -> Result<Rule> {
        Ok(STATE.load::<Saved>(&self.path)?.map(|saved| saved.rule).unwrap_or_default())
    }

    /// Atomic, and not synced: an older state is as safe as none.
    pub(super) fn save(&self, rule: &Rule) -> Result<()> {
        private_file::make_folder(self.path.parent().unwrap_or(&self.path))?;
        let saved = Saved { saved_at: Timestamp::now(), rule: rule.clone() };
        let write = || -> io::Result<()> {
            let mut draft = private_file::temporary_beside(&self.path)?;
            draft.write_all(json::pretty(&STATE.tagged(&saved)).as_bytes())?;
            Ok(draft.persist(&self.path).map(drop)?)
        };
        write().map_err(|cause| private_file::write_failed(&self.path, &cause))
    }
}

pub(super) fn pause_in(files: &[PathBuf], now: Timestamp) -> Result<Option<Pause>> {
    let pauses = files.iter().map(|path| PAUSE.load::<Pause>(path)).collect::<Result<Vec<_>>>()?;
    Ok(pauses.into_iter().flatten().find(|pause| pause.until.is_none_or(|end| end > now)))
}

pub(super) fn already_watched(mailbox: &Mailbox) -> Error {
    Error::new(
        Code::AlreadyWatching,
        format_args!("a watcher for {} is already running", mailbox.agent()),
        "use that one, or give this one a --session or --state-dir of its own",
    )
}

/// The system's lock, which goes with its process however that ends.
fn try_lock(path: &Path) -> io::Result<Option<File>> {
    let file = private_file::open_own(path)?;
    match file.try_lock() {
        Ok(()) => Ok(Some(file)),
        Err(TryLockError::WouldBlock) => Ok(None),
        Err(TryLockError::Error(cause)) => Err(cause),
    }
}

fn remove(path: &Path) -> Result<()> {
    match fs::remove_file(path) {
        Err(cause) if cause.kind() != ErrorKind::NotFound => {
            Err(private_file::write_failed(path, &cause))
        }
        _ => Ok(()),
    }
}
