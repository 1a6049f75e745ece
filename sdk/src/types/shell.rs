//! Writes words into a POSIX shell line so that they stay words.

use std::{borrow::Cow, path::Path};

/// One word, quoted only if it needs to be.
pub fn quote(word: &str) -> Cow<'_, str> {
    // Refusing NUL is the only way that quoting fails, and no argument or path can hold one.
    shlex::Quoter::new().allow_nul(true).quote(word).unwrap_or_default()
}

/// A path as one word.
pub fn quote_path(path: &Path) -> String {
    quote(&path.to_string_lossy()).into_owned()
}

/// An argument vector as one line.
pub fn join(words: &[impl AsRef<str>]) -> String {
    words.iter().map(|word| quote(word.as_ref())).collect::<Vec<_>>().join(" ")
}
