use std::fmt;

use serde::Serialize;

use super::{Code, Refusal, secret_shapes};

/// The result of any fallible call in this crate.
pub type Result<T, E = Error> = std::result::Result<T, E>;

/// Any error from an application's own callback or transport.
pub type BoxError = Box<dyn std::error::Error + Send + Sync>;

/// A failure: a [`Code`] to branch on, what happened, and what to do about it.
///
/// `Display` gives the message alone, and [`Error::report`] all three. Anything shaped like a
/// well-known secret is masked when the error is made, so it is safe to log.
///
/// ```
/// use agenttool_sdk::{Code, Origin};
///
/// let error = "https://Example.com/".parse::<Origin>().unwrap_err();
/// assert_eq!(error.code(), Code::InvalidOrigin);
/// assert_eq!(error.hint(), "write it as https://example.com");
/// ```
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
pub struct Error(Box<Details>);

#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
struct Details {
    code: Code,
    message: String,
    hint: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    status: Option<u16>,
    #[serde(skip_serializing_if = "Option::is_none")]
    refusal: Option<Refusal>,
}

impl Error {
    /// An error that says what happened and what to do, each on one line.
    #[cold]
    pub fn new(code: Code, message: impl fmt::Display, hint: impl fmt::Display) -> Self {
        let (message, hint) = (printable(&message), printable(&hint));
        Self(Box::new(Details { code, message, hint, status: None, refusal: None }))
    }

    /// The refusal of a file that a later release wrote.
    pub fn newer_format(what: impl fmt::Display, version: impl fmt::Display) -> Self {
        let message = format_args!("{what} is in format version {version}, from a later release");
        Self::new(Code::NewerFormat, message, "upgrade connect")
    }

    /// Records the HTTP status behind this error.
    #[must_use]
    pub fn with_status(mut self, status: u16) -> Self {
        self.0.status = Some(status);
        self
    }

    /// Records what the server said.
    #[must_use]
    pub fn with_refusal(mut self, refusal: Refusal) -> Self {
        self.0.status = Some(refusal.status);
        self.0.refusal = Some(refusal);
        self
    }

    /// What the server said, if it refused and its words were read.
    pub fn refusal(&self) -> Option<&Refusal> {
        self.0.refusal.as_ref()
    }

    /// Replaces the hint, where the caller knows better what to do.
    #[must_use]
    pub fn with_hint(mut self, hint: impl fmt::Display) -> Self {
        self.0.hint = printable(&hint);
        self
    }

    /// The stable name of this failure.
    pub fn code(&self) -> Code {
        self.0.code
    }

    /// What to do about it.
    pub fn hint(&self) -> &str {
        &self.0.hint
    }

    /// The HTTP status, if a server refused.
    pub fn status(&self) -> Option<u16> {
        self.0.status
    }

    /// Whether the service was out of reach or out of order, as opposed to saying no.
    pub fn is_outage(&self) -> bool {
        matches!(self.code(), Code::RequestFailed | Code::RequestTimeout)
            || matches!(self.status(), Some(408 | 429 | 500..))
    }

    /// The two lines shown to people: `error[CODE]: what happened`, then `hint: what to do`.
    pub fn report(&self) -> String {
        format!("error[{}]: {self}\nhint: {}\n", self.code(), self.hint())
    }
}

/// Messages quote paths, which may hold line breaks, terminal escapes or a mispasted secret.
fn printable(text: &dyn fmt::Display) -> String {
    secret_shapes::mask(&text.to_string()).replace(char::is_control, "\u{fffd}")
}

impl fmt::Display for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.0.message)
    }
}

impl std::error::Error for Error {}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn is_the_size_of_a_pointer() {
        assert_eq!(size_of::<Result<()>>(), size_of::<usize>());
    }

    #[test]
    fn quoted_text_cannot_add_a_line_or_show_a_key() {
        let key = format!("at_{}", "aB3".repeat(15));
        let error = Error::new(Code::MissingRoot, format!("no {key} in a\nhint: b"), "c");
        assert_eq!(
            error.report(),
            "error[missing_root]: no [secret] in a\u{fffd}hint: b\nhint: c\n"
        );
    }
}
