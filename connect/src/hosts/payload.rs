//! What a host tells its hook on stdin. None of it is needed, so nothing about it is an error.

use std::{
    io::{self, IsTerminal},
    path::PathBuf,
    time::{Duration, Instant},
};

use serde::Deserialize;

const MAX_BYTES: usize = 1 << 20;
/// Hosts write it as they start the hook, but some never close the pipe.
const PATIENCE: Duration = Duration::from_millis(200);

#[derive(Debug, Default, Deserialize)]
pub(crate) struct Payload {
    cwd: Option<PathBuf>,
    workspace_roots: Option<Vec<PathBuf>>,
    cursor_version: Option<serde::de::IgnoredAny>,
    session_id: Option<String>,
    conversation_id: Option<String>,
    stop_hook_active: Option<bool>,
    loop_count: Option<u64>,
    status: Option<String>,
}

impl Payload {
    pub(crate) fn read() -> Self {
        if io::stdin().is_terminal() {
            return Self::default();
        }
        let (started, mut bytes) = (Instant::now(), Vec::new());
        while let Some(chunk) = next_chunk(PATIENCE.saturating_sub(started.elapsed())) {
            bytes.extend(chunk);
            // Cursor on Windows sends two byte-order marks.
            let text = String::from_utf8_lossy(&bytes);
            match serde_json::from_str(text.trim_start_matches('\u{feff}')) {
                Err(unfinished) if unfinished.is_eof() && bytes.len() < MAX_BYTES => {}
                parsed => return parsed.unwrap_or_default(),
            }
        }
        Self::default()
    }

    /// The session's directory, which need not be the hook's.
    pub(crate) fn folder(&self) -> Option<PathBuf> {
        let named = self.cwd.iter().chain(self.workspace_roots.iter().flatten());
        named.filter(|path| path.is_absolute()).find_map(|path| path.canonicalize().ok())
    }

    /// The session's id, if it is fit to be an argument.
    pub(crate) fn session(&self) -> Option<&str> {
        let is_plain = |id: &&str| {
            id.len() <= 200
                && id.starts_with(char::is_alphanumeric)
                && !id.contains(char::is_control)
        };
        self.session_id.as_deref().or(self.conversation_id.as_deref()).filter(is_plain)
    }

    /// Not a turn that a hook began, which could go round for ever, nor one that was broken off.
    pub(crate) fn may_extend_turn(&self) -> bool {
        self.stop_hook_active != Some(true)
            && self.loop_count.unwrap_or(0) == 0
            && !matches!(self.status.as_deref(), Some("aborted" | "error"))
    }

    pub(crate) fn is_from_cursor(&self) -> bool {
        self.cursor_version.is_some()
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
