//! Kinds of option value that several commands share.

use std::{str::FromStr, time::Duration};

use agenttool_sdk::{Code, CredentialSource, Error, Result};
use clap::builder::{PossibleValuesParser, TypedValueParser};
use strum::VariantNames;

/// A span such as `500ms` or `24h`.
pub(crate) fn duration(text: &str) -> Result<Duration> {
    humantime::parse_duration(text).map_err(|_| {
        Error::new(
            Code::InvalidOptionValue,
            "not a span of time",
            "write it like 500ms, 10s, 24h or 7d",
        )
    })
}

pub(crate) fn variable_name(text: &str) -> Result<String> {
    CredentialSource::env(text).map(|_| text.to_owned())
}

/// A program and its arguments, as quoted words or a JSON array.
pub(crate) fn argv(flag: &str, line: &str) -> Result<Vec<String>> {
    let words =
        if line.starts_with('[') { serde_json::from_str(line).ok() } else { shlex::split(line) };
    words.filter(|words: &Vec<String>| !words.is_empty()).ok_or_else(|| {
        let message = format_args!("{flag} is empty or has an unclosed quote or bracket");
        Error::new(Code::InvalidOptionValue, message, "write it like 'program \"an argument\"'")
    })
}

/// One of an SDK enum's names.
pub(crate) fn choice<T>() -> impl TypedValueParser<Value = T>
where
    T: VariantNames + FromStr<Err = strum::ParseError> + Clone + Send + Sync + 'static,
{
    PossibleValuesParser::new(T::VARIANTS).try_map(|name| name.parse())
}

pub(crate) fn conflict(message: &str, hint: &str) -> Error {
    Error::new(Code::InvalidOption, message, hint)
}
