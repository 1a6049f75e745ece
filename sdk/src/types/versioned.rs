//! Our JSON formats, each of which names itself and its version in a `format` member.

use std::{fmt, fs, path::Path};

use serde::{Deserialize, Serialize, de::DeserializeOwned};

use super::{Error, Result, private_file};

/// The limit on a file that [`Format::load`] reads.
const MAX_SMALL_BYTES: usize = 16 << 10;

/// A kind of document at its present version. It displays as `FAMILY/vVERSION`.
#[derive(Clone, Copy, Debug)]
pub struct Format {
    family: &'static str,
    version: u32,
}

#[derive(Serialize)]
struct Tagged<T> {
    format: String,
    #[serde(flatten)]
    content: T,
}

impl Format {
    /// The present version of a kind of document.
    pub const fn new(family: &'static str, version: u32) -> Self {
        Self { family, version }
    }

    /// `content`, with the `format` member ahead of its own.
    pub fn tagged(self, content: impl Serialize) -> impl Serialize {
        Tagged { format: self.to_string(), content }
    }

    /// Whether `id` names this format. `what` is the document, for the error.
    ///
    /// # Errors
    /// [`Code::NewerFormat`](super::Code::NewerFormat) for a later version, so that it is neither
    /// taken for damage nor written over.
    pub fn is(self, id: &str, what: impl fmt::Display) -> Result<bool> {
        let version = id
            .strip_prefix(self.family)
            .and_then(|rest| rest.strip_prefix("/v")?.parse::<u32>().ok());
        match version {
            Some(later) if later > self.version => Err(Error::newer_format(what, later)),
            version => Ok(version == Some(self.version)),
        }
    }

    /// The same for a whole document, whatever its other members are.
    ///
    /// # Errors
    /// As [`Format::is`].
    pub fn is_of(self, json: &str, what: impl fmt::Display) -> Result<bool> {
        #[derive(Deserialize)]
        struct Header {
            format: String,
        }
        serde_json::from_str(json).map_or(Ok(false), |Header { format }| self.is(&format, what))
    }

    /// A small file that can be made again: nothing if it is absent, damaged or another user's.
    ///
    /// # Errors
    /// As [`Format::is`].
    pub fn load<T: DeserializeOwned>(self, path: &Path) -> Result<Option<T>> {
        let own =
            fs::metadata(path).ok().filter(|found| private_file::exposure(found, 0o002).is_none());
        match own.and_then(|_| private_file::read_text(path, MAX_SMALL_BYTES).ok()) {
            Some(text) if self.is_of(&text, path.display())? => {
                Ok(serde_json::from_str(&text).ok())
            }
            _ => Ok(None),
        }
    }
}

impl fmt::Display for Format {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}/v{}", self.family, self.version)
    }
}
