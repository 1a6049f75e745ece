//! A lock that Local Starter respects and that a killed writer cannot leave stuck.
//!
//! Local Starter takes a lock by creating an empty file, and treats any file of that name as held.
//! Ours appears under the same name already marked and already locked by the OS, so it is never
//! seen half made. A marked file whose OS lock is free was left by a writer that died.

use std::{
    fs::{self, File, TryLockError},
    io::{self, ErrorKind, Write},
    path::{Path, PathBuf},
    thread,
    time::{Duration, Instant},
};

use same_file::Handle;

use super::{Code, Error, Result, private_file, shell};

const MARK: &[u8] = b"agenttool-connect lock v1\n";
const PATIENCE_WITH_OURS: Duration = Duration::from_secs(10);
/// Long enough for a save in progress. Such a lock may equally have been left for good.
const PATIENCE_WITH_OTHERS: Duration = Duration::from_millis(250);

/// Who has a lock.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum LockState {
    /// Nobody.
    Free,
    /// One of our writers, which is running.
    Held,
    /// One of our writers, which died. The next writer takes it over.
    Abandoned,
    /// Another tool, running or not.
    Foreign,
}

/// A held lock file, removed on drop.
#[derive(Debug)]
pub struct FileLock {
    path: PathBuf,
    file: Handle,
}

enum Found {
    Nothing,
    Taken(LockState),
    Abandoned(Handle),
}

impl FileLock {
    /// Takes the lock at `path`, waiting up to 10 s for one of our writers and briefly for another tool.
    ///
    /// # Errors
    /// [`Code::WriteLocked`], naming the holder, or [`Code::WriteFailed`].
    pub fn acquire(path: PathBuf) -> Result<Self> {
        let started = Instant::now();
        let mut foreign_since = None;
        loop {
            let failed = |cause| private_file::write_failed(&path, &cause);
            let (taken, state) = match inspect(&path).map_err(failed)? {
                Found::Nothing => (publish(&path).map_err(failed)?, LockState::Held),
                Found::Abandoned(file) => (Some(file), LockState::Abandoned),
                Found::Taken(state) => (None, state),
            };
            if let Some(file) = taken {
                // A live writer whose draft goes with these only has to try again.
                private_file::temporaries_of(&path).for_each(|draft| _ = fs::remove_file(draft));
                return Ok(Self { path, file });
            }
            foreign_since =
                foreign_since.or(Some(Instant::now())).filter(|_| state == LockState::Foreign);
            if started.elapsed() > PATIENCE_WITH_OURS
                || foreign_since.is_some_and(|since| since.elapsed() > PATIENCE_WITH_OTHERS)
            {
                return Err(locked(&path, state));
            }
            thread::sleep(Duration::from_millis(1));
        }
    }

    /// Looks at the lock at `path` without changing it.
    pub fn state(path: &Path) -> LockState {
        match inspect(path) {
            Ok(Found::Nothing) => LockState::Free,
            Ok(Found::Taken(state)) => state,
            Ok(Found::Abandoned(_)) => LockState::Abandoned,
            Err(_) => LockState::Foreign,
        }
    }
}

impl Drop for FileLock {
    fn drop(&mut self) {
        // The name goes before the OS lock does. If it cannot, the next writer takes it over.
        if is_at(&self.file, &self.path) {
            let _ = fs::remove_file(&self.path);
        }
    }
}

fn inspect(path: &Path) -> io::Result<Found> {
    let file = match private_file::open_unfollowed(path) {
        Ok(file) => file,
        Err(cause) if cause.kind() == ErrorKind::NotFound => return Ok(Found::Nothing),
        Err(_) if path.is_symlink() => return Ok(Found::Taken(LockState::Foreign)),
        Err(cause) => return Err(cause),
    };
    // Before reading, since on Windows a locked file cannot be read.
    match file.try_lock() {
        Ok(()) => {}
        Err(TryLockError::WouldBlock) => return Ok(Found::Taken(LockState::Held)),
        Err(TryLockError::Error(cause)) => return Err(cause),
    }
    if !private_file::read_within(&file, MARK.len()).is_ok_and(|text| text == MARK) {
        return Ok(Found::Taken(LockState::Foreign));
    }
    let file = Handle::from_file(file)?;
    // Its holder may have finished between our open and our lock.
    Ok(if is_at(&file, path) { Found::Abandoned(file) } else { Found::Nothing })
}

/// Gives nothing if another writer was quicker.
fn publish(path: &Path) -> io::Result<Option<Handle>> {
    let (mut file, draft): (File, _) = private_file::temporary_beside(path)?.into_parts();
    file.write_all(MARK)?;
    // Else a power cut could leave it empty, like the other tool's.
    file.sync_data()?;
    file.lock()?;
    match fs::hard_link(&draft, path) {
        Ok(()) => Handle::from_file(file).map(Some),
        Err(cause) if matches!(cause.kind(), ErrorKind::AlreadyExists | ErrorKind::NotFound) => {
            Ok(None)
        }
        Err(cause) => Err(cause),
    }
}

fn is_at(file: &Handle, path: &Path) -> bool {
    private_file::open_unfollowed(path)
        .and_then(Handle::from_file)
        .is_ok_and(|found| found == *file)
}

fn locked(path: &Path, state: LockState) -> Error {
    let (holder, hint) = match state {
        LockState::Foreign => (
            "another tool, such as AgentTool Local Starter",
            format!("try again; if no other tool is saving, run `rm {}`", shell::quote_path(path)),
        ),
        _ => ("another writer that is still running", "try again, or end that writer".to_owned()),
    };
    Error::new(Code::WriteLocked, format_args!("{} is held by {holder}", path.display()), hint)
}
