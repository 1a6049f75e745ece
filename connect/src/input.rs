//! A command's input, from a file or stdin.

use std::{
    fs::File,
    io::{self, ErrorKind, IsTerminal},
    path::Path,
};

use agenttool_sdk::{Code, Error, Result, private_file, text};

/// All of `file`, or of stdin if there is none or it is `-`.
pub(crate) fn bytes(file: Option<&Path>, limit: usize) -> Result<Vec<u8>> {
    let file = file.filter(|path| *path != Path::new("-"));
    if file.is_none() && io::stdin().is_terminal() {
        return Err(Error::new(
            Code::StdinRequired,
            "the input must come on stdin",
            "pipe it in; --help shows any other way",
        ));
    }
    let read = match file {
        Some(path) => File::open(path).and_then(|file| private_file::read_within(file, limit)),
        None => private_file::read_within(io::stdin().lock(), limit),
    };
    read.map_err(|cause| match cause.kind() {
        ErrorKind::FileTooLarge => {
            Error::new(Code::StdinTooLarge, format_args!("the input is {cause}"), "shorten it")
        }
        _ => Error::new(
            Code::InputUnavailable,
            format_args!("cannot read the input: {cause}"),
            "check the path",
        ),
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
