//! A command's input, from a file or stdin.

use std::{
    fs::File,
    io::{self, IsTerminal, Read},
    path::Path,
};

use agenttool_sdk::{Code, Error, Result, text};

/// All of `file`, or of stdin if there is none or it is `-`.
pub(crate) fn bytes(file: Option<&Path>, limit: usize) -> Result<Vec<u8>> {
    Some(up_to(file, limit + 1)?)
        .filter(|bytes| bytes.len() <= limit)
        .ok_or_else(|| too_large(limit))
}

/// All of stdin, if it is text of at most `limit` UTF-8 bytes however it is encoded.
pub(crate) fn stored_text(limit: usize) -> Result<Vec<u8>> {
    // UTF-16 takes up to twice the bytes, and has a mark.
    let most = 2 * limit + 2;
    let stored = up_to(None, most + 1)?;
    if stored.len() > most || decoded(&stored)?.len() > limit {
        return Err(too_large(limit));
    }
    Ok(stored)
}

/// The same, decoded.
pub(crate) fn text(limit: usize) -> Result<String> {
    Ok(decoded(&stored_text(limit)?)?.into_owned())
}

fn too_large(limit: usize) -> Error {
    Error::new(Code::StdinTooLarge, format_args!("the input is over {limit} bytes"), "shorten it")
}

/// As much of that input as `count` bytes.
pub(crate) fn up_to(file: Option<&Path>, count: usize) -> Result<Vec<u8>> {
    let file = file.filter(|path| *path != Path::new("-"));
    if file.is_none() && io::stdin().is_terminal() {
        return Err(Error::new(
            Code::StdinRequired,
            "the input must come on stdin",
            "pipe it in; --help shows any other way",
        ));
    }
    let mut bytes = Vec::new();
    let read = match file {
        Some(path) => {
            File::open(path).and_then(|file| file.take(count as u64).read_to_end(&mut bytes))
        }
        None => io::stdin().lock().take(count as u64).read_to_end(&mut bytes),
    };
    read.map(|_| bytes).map_err(|cause| {
        Error::new(
            Code::InputUnavailable,
            format_args!("cannot read the input: {cause}"),
            "check the path",
        )
    })
}

/// Those bytes as text, less any byte-order mark.
pub(crate) fn decoded(bytes: &[u8]) -> Result<std::borrow::Cow<'_, str>> {
    text::decode(bytes).map_err(|fault| {
        Error::new(Code::InvalidUtf8, format_args!("the input's {fault}"), "send it as UTF-8")
    })
}

pub(crate) fn not_json(cause: impl std::fmt::Display) -> Error {
    Error::new(
        Code::InvalidJson,
        format_args!("the input is not the JSON expected: {cause}"),
        "correct it; the manual lists its members",
    )
}
