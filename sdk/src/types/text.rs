//! Files as editors and terminals save them, turned into plain text.

use std::{borrow::Cow, fmt};

const ESCAPE: char = '\u{1b}';

/// Why some bytes are not plain text.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum NotText {
    /// They are neither UTF-8 nor UTF-16 with a byte-order mark.
    Encoding {
        /// The first line at fault, counted from 1.
        line: usize,
    },
    /// They hold a control character other than tab, LF or CR.
    Control {
        /// The first line at fault, counted from 1.
        line: usize,
        /// The character.
        found: char,
    },
}

impl fmt::Display for NotText {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match *self {
            Self::Encoding { line } => write!(f, "line {line} is not valid UTF-8"),
            Self::Control { line, found: '\0' } => {
                write!(f, "line {line} holds U+0000, as binary files and unmarked UTF-16 do")
            }
            Self::Control { line, found } => {
                write!(f, "line {line} holds the control character U+{:04X}", u32::from(found))
            }
        }
    }
}

impl std::error::Error for NotText {}

/// Decodes UTF-8, or UTF-16 with a byte-order mark, and drops the mark.
///
/// # Errors
/// [`NotText::Encoding`]: other encodings cannot be told apart, so none is guessed.
pub fn decode(bytes: &[u8]) -> Result<Cow<'_, str>, NotText> {
    match encoding_rs::UTF_8.decode(bytes) {
        (text, _, false) => Ok(text),
        (text, _, true) => {
            let at = text.find(char::REPLACEMENT_CHARACTER).unwrap_or(0);
            Err(NotText::Encoding { line: line_at(&text, at) })
        }
    }
}

/// [`decode`]s a note and drops terminal colour codes.
///
/// # Errors
/// [`NotText`] for a bad encoding or any other control character.
pub fn plain(bytes: &[u8]) -> Result<Cow<'_, str>, NotText> {
    let text = uncoloured(bytes)?;
    match forbidden_control(&text) {
        Some(at) => {
            Err(NotText::Control { line: line_at(&text, at), found: text.as_bytes()[at].into() })
        }
        None => Ok(text),
    }
}

/// As [`plain`], for logs and source files, which may hold a form feed or a stray escape: any
/// control character but U+0000 becomes U+FFFD.
///
/// # Errors
/// [`NotText`] for a bad encoding or U+0000.
pub fn legible(bytes: &[u8]) -> Result<Cow<'_, str>, NotText> {
    let text = uncoloured(bytes)?;
    if forbidden_control(&text).is_none() {
        return Ok(text);
    }
    match text.find('\0') {
        Some(at) => Err(NotText::Control { line: line_at(&text, at), found: '\0' }),
        None => Ok(text.replace(|c| u8::try_from(c).is_ok_and(is_forbidden), "\u{fffd}").into()),
    }
}

fn uncoloured(bytes: &[u8]) -> Result<Cow<'_, str>, NotText> {
    let text = decode(bytes)?;
    Ok(if text.contains(ESCAPE) { without_colour(&text).into() } else { text })
}

fn is_forbidden(byte: u8) -> bool {
    byte.is_ascii_control() && !matches!(byte, b'\t' | b'\n' | b'\r')
}

/// Where the first C0 control or DEL is, other than tab, LF and CR.
pub(crate) fn forbidden_control(text: &str) -> Option<usize> {
    // A scan that cannot stop early is vectorised, and nearly all text is clean.
    let has_any = text.bytes().fold(false, |found, byte| found | is_forbidden(byte));
    has_any.then(|| text.bytes().position(is_forbidden)).flatten()
}

/// Blank as JavaScript sees it, so that both tools agree on which notes are empty.
pub(crate) fn is_blank(text: &str) -> bool {
    text.chars().all(|c| c == '\u{feff}' || (c.is_whitespace() && c != '\u{85}'))
}

/// The line, counted from 1, that holds byte `at`.
pub(crate) fn line_at(text: &str, at: usize) -> usize {
    1 + memchr::memchr_iter(b'\n', &text.as_bytes()[..at]).count()
}

/// Removes colour codes only. A general escape stripper would swallow the words after a broken
/// escape; here that escape stays, and the note is refused by name.
fn without_colour(text: &str) -> String {
    let mut pieces = text.split(ESCAPE);
    let mut kept = pieces.next().unwrap_or_default().to_owned();
    for piece in pieces {
        let after_code = piece
            .strip_prefix('[')
            .map(|code| code.trim_start_matches(|c| matches!(c, '0'..='9' | ';' | ':')))
            // grep and gcc follow each colour with `[K`; `tput sgr0` writes `(B`.
            .and_then(|code| code.strip_prefix(['m', 'K']))
            .or_else(|| piece.strip_prefix("(B"));
        if after_code.is_none() {
            kept.push(ESCAPE);
        }
        kept.push_str(after_code.unwrap_or(piece));
    }
    kept
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn marks_and_colours_are_dropped() {
        for stored in [
            &b"\xef\xbb\xbfok\r\n"[..],
            b"\xff\xfeo\0k\0\r\0\n\0",
            b"\xfe\xff\0o\0k\0\r\0\n",
            b"\x1b[01;31m\x1b[Kok\x1b(B\x1b[m\r\n",
        ] {
            assert_eq!(plain(stored).unwrap(), "ok\r\n");
        }
    }

    #[test]
    fn faults_name_their_line() {
        assert_eq!(plain(b"a\ncaf\xe9"), Err(NotText::Encoding { line: 2 }));
        assert_eq!(plain(b"\n\n\x1b]0;title"), Err(NotText::Control { line: 3, found: ESCAPE }));
    }
}
