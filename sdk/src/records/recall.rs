//! A request to put records into an agent's context.

use std::path::PathBuf;

use super::Search;

/// Which records [`WorkingSet::recall`](crate::WorkingSet::recall) is to add.
#[derive(Clone, Debug)]
#[must_use]
pub struct Recall {
    pub(crate) store: PathBuf,
    pub(crate) search: Search,
    pub(crate) may_be_absent: bool,
    pub(crate) markdown_cap: usize,
}

impl Recall {
    /// How many of the best records are considered.
    pub const MOST_RECORDS: usize = 8;

    /// The current records, in the store in this folder, that best answer `question`.
    pub fn new(store: impl Into<PathBuf>, question: impl Into<String>) -> Self {
        let search = Search::new(question).limit(Self::MOST_RECORDS);
        Self { store: store.into(), search, may_be_absent: false, markdown_cap: usize::MAX }
    }

    /// Takes a store that has not been made yet for an empty one.
    pub fn if_present(self) -> Self {
        Self { may_be_absent: true, ..self }
    }

    /// Also leaves out a record that would take their Markdown past this many bytes.
    pub fn markdown_cap(self, bytes: usize) -> Self {
        Self { markdown_cap: bytes, ..self }
    }
}
