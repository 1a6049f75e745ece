//! Parses arguments, and words usage errors without repeating what was typed: it could be a secret.

use std::{error::Error as _, ffi::OsString};

use agenttool_sdk::{Code, Error, Result};
use clap::{
    Args, Parser,
    error::{ContextKind, ErrorKind},
};

use crate::{cli::Cli, help};

const MAX_ARGUMENT_BYTES: usize = 4096;

pub(crate) enum Invocation {
    Run(Box<Cli>),
    Help(String),
}

pub(crate) fn parse(arguments: &[OsString]) -> Result<Invocation> {
    check(arguments.get(1..).unwrap_or_default())?;
    match Cli::try_parse_from(arguments) {
        Ok(cli) => Ok(Invocation::Run(Box::new(cli))),
        Err(plain) if !plain.use_stderr() => {
            let full = help::command().try_get_matches_from(arguments).err();
            Ok(Invocation::Help(full.unwrap_or(plain).to_string()))
        }
        Err(refusal) => Err(reword(&refusal, is_bare(arguments.get(1..).unwrap_or_default()))),
    }
}

pub(crate) fn is_bare(options: &[OsString]) -> bool {
    options.first().is_none_or(|first| first.as_encoded_bytes().starts_with(b"-"))
}

/// One command's own options, parsed without building the table of all the others.
///
/// It gives nothing for anything wrong, and leaves the wording, and `--help`, to [`parse`].
pub(crate) fn parse_alone<T: Args>(options: &[OsString]) -> Option<T> {
    check(options).ok()?;
    let command =
        T::augment_args(clap::Command::new("").no_binary_name(true).disable_help_flag(true));
    T::from_arg_matches_mut(&mut command.try_get_matches_from(options).ok()?).ok()
}

/// A question or a report may have several lines. In anything else a line break is a slip.
fn check(words: &[OsString]) -> Result<()> {
    let takes_prose = matches!(words, [first, second, ..] if [first, second] == ["records", "search"] || [first, second] == ["task", "report"]);
    let mut before: &[u8] = b"";
    for word in words.iter().map(|word| word.as_encoded_bytes()) {
        let is_value_of = |flag: &[u8]| {
            before == flag || word.strip_prefix(flag).is_some_and(|rest| rest.starts_with(b"="))
        };
        let is_bare = !before.starts_with(b"--") && !word.starts_with(b"--");
        check_word(
            word,
            is_value_of(b"--recall") || is_value_of(b"--text") || (takes_prose && is_bare),
        )?;
        before = word;
    }
    Ok(())
}

fn check_word(bytes: &[u8], is_prose: bool) -> Result<()> {
    let is_stray = |byte: &u8| byte.is_ascii_control() && !(is_prose && byte.is_ascii_whitespace());
    if bytes.len() > MAX_ARGUMENT_BYTES || bytes.iter().any(is_stray) {
        return Err(Error::new(
            Code::InvalidOptionValue,
            format_args!(
                "an argument is over {MAX_ARGUMENT_BYTES} bytes or holds a control character"
            ),
            "look for a stray line break, as a file with Windows line ends leaves in a variable",
        ));
    }
    Ok(())
}

fn reword(refusal: &clap::Error, is_bare: bool) -> Error {
    let context = |kind| refusal.get(kind).map(ToString::to_string).filter(|text| !text.is_empty());
    // Our own spelling of the option, except under `UnknownArgument`.
    let option = context(ContextKind::InvalidArg).unwrap_or_default();
    if let Some(ours) = refusal.source().and_then(|source| source.downcast_ref::<Error>()) {
        return Error::new(ours.code(), format_args!("{option}: {ours}"), ours.hint());
    }
    let prior = context(ContextKind::PriorArg);
    let (code, message) = match refusal.kind() {
        ErrorKind::InvalidSubcommand => (Code::InvalidCommand, "unknown command".to_owned()),
        ErrorKind::MissingSubcommand | ErrorKind::DisplayHelpOnMissingArgumentOrSubcommand => {
            (Code::InvalidCommand, "this command needs a subcommand".to_owned())
        }
        ErrorKind::UnknownArgument if is_option_name(&option) => {
            (Code::InvalidOption, format!("unknown option {option}"))
        }
        ErrorKind::UnknownArgument
            if !is_bare
                && context(ContextKind::Usage).is_some_and(|usage| usage.contains("COMMAND")) =>
        {
            (Code::InvalidCommand, "unknown command".to_owned())
        }
        ErrorKind::UnknownArgument => (Code::InvalidOption, "unexpected argument".to_owned()),
        ErrorKind::ArgumentConflict if prior.as_ref() == Some(&option) => {
            (Code::DuplicateOption, format!("{option} is given twice"))
        }
        ErrorKind::ArgumentConflict if option.is_empty() => {
            (Code::InvalidOption, "a command must come first, before any option".to_owned())
        }
        ErrorKind::ArgumentConflict => {
            let other = prior.as_deref().unwrap_or("the other options");
            (Code::InvalidOption, format!("{option} cannot be used with {other}"))
        }
        ErrorKind::MissingRequiredArgument => {
            (code_for(&option, Code::InvalidOption), format!("{option} is needed"))
        }
        ErrorKind::InvalidValue if context(ContextKind::InvalidValue).is_none() => {
            (Code::MissingOptionValue, format!("{option} needs a value"))
        }
        _ if option.is_empty() => (Code::InvalidOptionValue, "an argument is not valid".to_owned()),
        _ => (
            code_for(&option, Code::InvalidOptionValue),
            format!("the value of {option} is not valid"),
        ),
    };
    let suggestion =
        context(ContextKind::SuggestedArg).or_else(|| context(ContextKind::SuggestedSubcommand));
    let choices =
        context(ContextKind::ValidValue).or_else(|| context(ContextKind::ValidSubcommand));
    let hint = match (suggestion, choices) {
        (Some(similar), _) => format!("did you mean {similar}?"),
        (None, Some(choices)) => format!("choose from {choices}"),
        (None, None) => "add --help to see what is accepted".to_owned(),
    };
    // The bare command's format has fewer usage codes than that of the notes commands.
    let code = match code {
        Code::DuplicateOption if is_bare => Code::InvalidOption,
        Code::MissingOptionValue if is_bare => Code::InvalidOptionValue,
        code => code,
    };
    Error::new(code, message, hint)
}

fn is_option_name(text: &str) -> bool {
    text.len() <= 32
        && text.starts_with('-')
        && text.bytes().all(|byte| matches!(byte, b'a'..=b'z' | b'-'))
}

/// Some options have a code of their own for a bad or missing value.
fn code_for(option: &str, otherwise: Code) -> Code {
    match option.split(' ').next() {
        Some("--format") => Code::InvalidFormat,
        Some("--harness") => Code::InvalidHarness,
        Some("--write") => Code::InvalidWriteMode,
        Some("--transport") => Code::InvalidTransport,
        _ => otherwise,
    }
}
