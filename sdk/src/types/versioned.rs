//! Small JSON files of ours that can be made again if they are damaged.

use std::{fs, path::Path};

use serde::{Serialize, de::DeserializeOwned};
use serde_json::Value;

use super::{Error, Result, private_file};

/// A kind of file, whose `format` member is `FAMILY/vVERSION`.
#[derive(Clone, Copy, Debug)]
pub struct Format {
    family: &'static str,
    version: u32,
    max_bytes: usize,
}

#[derive(Serialize)]
struct Tagged<T> {
    format: String,
    #[serde(flatten)]
    content: T,
}

impl Format {
    /// The present version of a kind of file.
    pub const fn new(family: &'static str, version: u32, max_bytes: usize) -> Self {
        Self { family, version, max_bytes }
    }

    /// `content`, with the `format` member ahead of its own.
    pub fn tagged(self, content: impl Serialize) -> impl Serialize {
        Tagged { format: format!("{}/v{}", self.family, self.version), content }
    }

    /// The file's content, or nothing if it is absent, damaged or another user's.
    ///
    /// # Errors
    /// [`Code::NewerFormat`](super::Code::NewerFormat), so that it is not written over.
    pub fn load<T: DeserializeOwned>(self, path: &Path) -> Result<Option<T>> {
        let read = || {
            fs::metadata(path)
                .ok()
                .filter(|found| private_file::exposure(found, 0o002).is_none())?;
            let file: Value =
                serde_json::from_str(&private_file::read_text(path, self.max_bytes).ok()?).ok()?;
            let version = file["format"].as_str()?.strip_prefix(self.family)?.strip_prefix("/v")?;
            Some((version.parse::<u32>().ok()?, file))
        };
        match read() {
            Some((version, _)) if version > self.version => Err(Error::newer_format(path, version)),
            found => Ok(found.and_then(|(_, file)| T::deserialize(file).ok())),
        }
    }
}
