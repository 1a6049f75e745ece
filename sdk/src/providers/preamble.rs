//! The text that goes before a request's own instructions.

use std::{fmt, sync::Arc};

use super::raw;
use crate::{Context, api::Wake};

/// The text to add: the application's own and the merged context, in the order given, and then
/// the Wake.
///
/// It is escaped once, when it is made, so keep one for as long as its text holds.
#[derive(Clone, Default)]
#[must_use]
pub struct Preamble {
    own: Vec<Part>,
    wake: Vec<Part>,
}

/// Text that is not blank, escaped for a JSON string.
#[derive(Clone)]
pub(super) struct Part {
    pub(super) escaped: Arc<str>,
    pub(super) is_cacheable: bool,
}

impl Part {
    fn new(text: &str, is_cacheable: bool) -> Option<Self> {
        (!text.trim().is_empty()).then(|| Self { escaped: raw::escape(text).into(), is_cacheable })
    }
}

impl Preamble {
    /// No text yet.
    pub fn new() -> Self {
        Self::default()
    }

    /// Adds any text. Blank text adds nothing.
    pub fn text(mut self, text: &str) -> Self {
        self.own.extend(Part::new(text, false));
        self
    }

    /// Adds the local notes and hosted memories, each in its frame.
    pub fn context(self, context: &Context) -> Self {
        self.text(&context.to_markdown())
    }

    /// Sets the Wake.
    pub fn wake(mut self, wake: &Wake) -> Self {
        let parts = wake.parts().iter();
        self.wake = parts.filter_map(|part| Part::new(&part.text, part.is_cacheable)).collect();
        self
    }

    pub(super) fn with_wake_of(&self, other: &Self) -> Self {
        Self { own: self.own.clone(), wake: other.wake.clone() }
    }

    pub(super) fn parts(&self, with_wake: bool) -> Vec<&Part> {
        self.own.iter().chain(self.wake.iter().filter(|_| with_wake)).collect()
    }
}

// The text is private.
impl fmt::Debug for Preamble {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Preamble").finish_non_exhaustive()
    }
}
