//! The server's limits, checked before sending. It counts text in UTF-16 units.

use std::ops::RangeInclusive;

use super::call::invalid_request;
use crate::Result;

pub(super) fn text(field: &str, text: &str, units: RangeInclusive<usize>) -> Result<()> {
    // The server answers that one with a 500.
    if text.contains('\0') {
        return Err(invalid_request(format_args!("`{field}` holds U+0000")));
    }
    number(&format!("the length of `{field}`"), Some(text.encode_utf16().count()), units)
}

pub(super) fn optional_text(field: &str, value: Option<&str>, most: usize) -> Result<()> {
    value.map_or(Ok(()), |value| text(field, value, 0..=most))
}

pub(super) fn number<T: PartialOrd + std::fmt::Display>(
    what: &str,
    value: Option<T>,
    range: RangeInclusive<T>,
) -> Result<()> {
    match value.filter(|value| !range.contains(value)) {
        Some(value) => Err(invalid_request(format_args!(
            "{what} is {value}, and must be from {} to {}",
            range.start(),
            range.end()
        ))),
        None => Ok(()),
    }
}

pub(super) fn count<T>(field: &str, items: &[T], most: usize) -> Result<()> {
    number(&format!("the number of `{field}`"), Some(items.len()), 0..=most)
}

/// A name as one segment of a path.
pub(super) fn segment(field: &str, name: &str) -> Result<String> {
    text(field, name, 1..=255)?;
    if matches!(name, "." | "..") {
        return Err(invalid_request(format_args!("`{field}` cannot be `{name}`")));
    }
    Ok(percent_encoding::utf8_percent_encode(name, &SEGMENT).to_string())
}

static SEGMENT: percent_encoding::AsciiSet =
    percent_encoding::NON_ALPHANUMERIC.remove(b'-').remove(b'_').remove(b'.').remove(b'~');
