//! What a host tells its hook on stdin. None of it is needed, so nothing about it is an error.

use std::{
    io::{self, IsTerminal},
    path::{Path, PathBuf},
    time::{Duration, Instant},
};

use serde_json::Value;

const MAX_BYTES: usize = 1 << 20;
/// Hosts write it as they start the hook, but some never close the pipe.
const PATIENCE: Duration = Duration::from_millis(200);

/// Each member is read apart, so that an odd one spoils no other.
#[derive(Debug, Default)]
pub(crate) struct Payload {
    members: Value,
    pub(crate) is_by_hand: bool,
}

impl Payload {
    pub(crate) fn read() -> Self {
        if io::stdin().is_terminal() {
            return Self { is_by_hand: true, ..Self::default() };
        }
        let (started, mut bytes) = (Instant::now(), Vec::new());
        while let Some(chunk) = next_chunk(PATIENCE.saturating_sub(started.elapsed())) {
            bytes.extend(chunk);
            // Cursor on Windows sends two byte-order marks.
            let text = String::from_utf8_lossy(&bytes);
            match serde_json::from_str(text.trim_start_matches('\u{feff}')) {
                Err(unfinished) if unfinished.is_eof() && bytes.len() < MAX_BYTES => {}
                parsed => return Self { members: parsed.unwrap_or_default(), is_by_hand: false },
            }
        }
        Self::default()
    }

    /// The session's directory, which need not be the hook's.
    pub(crate) fn folder(&self) -> Option<PathBuf> {
        let named = [&self.members["cwd"]]
            .into_iter()
            .chain(self.members["workspace_roots"].as_array().into_iter().flatten());
        let named = named.filter_map(Value::as_str).map(Path::new);
        named.filter(|path| path.is_absolute()).find_map(|path| path.canonicalize().ok())
    }

    /// The session's id, if it is fit to be an argument.
    pub(crate) fn session(&self) -> Option<&str> {
        let is_plain = |id: &&str| {
            id.len() <= 200
                && id.starts_with(char::is_alphanumeric)
                && !id.contains(char::is_control)
        };
        self.members["session_id"]
            .as_str()
            .or(self.members["conversation_id"].as_str())
            .filter(is_plain)
    }

    /// Not a turn that a hook began, which could go round for ever, nor one that was broken off.
    pub(crate) fn may_extend_turn(&self) -> bool {
        self.members["stop_hook_active"] != true
            && self.members["loop_count"].as_u64().unwrap_or(0) == 0
            && !matches!(self.members["status"].as_str(), Some("aborted" | "error"))
    }

    pub(crate) fn is_from_cursor(&self) -> bool {
        !self.members["cursor_version"].is_null()
    }
}

/// The next bytes on stdin; none at its end or after `patience`.
#[cfg(unix)]
fn next_chunk(patience: Duration) -> Option<Vec<u8>> {
    use rustix::event::{PollFd, PollFlags, poll};

    let stdin = rustix::stdio::stdin();
    let ready = poll(&mut [PollFd::new(&stdin, PollFlags::IN)], Some(&patience.try_into().ok()?));
    ready.ok().filter(|&count| count > 0)?;
    let mut chunk = Vec::with_capacity(16 << 10);
    let count = rustix::io::read(stdin, rustix::buffer::spare_capacity(&mut chunk)).ok()?;
    (count > 0).then_some(chunk)
}

/// The next bytes on stdin; none at its end or after `patience`.
#[cfg(not(unix))]
fn next_chunk(patience: Duration) -> Option<Vec<u8>> {
    let (sender, receiver) = std::sync::mpsc::channel();
    std::thread::spawn(move || {
        let mut chunk = vec![0; 16 << 10];
        let count = io::Read::read(&mut io::stdin(), &mut chunk).unwrap_or(0);
        chunk.truncate(count);
        sender.send(chunk)
    });
    receiver.recv_timeout(patience).ok().filter(|chunk| !chunk.is_empty())
}
