//! Content on its way into a store.

use std::{
    fs::{self, File},
    io,
    path::{self, Component, Path, PathBuf},
    time::Duration,
};

use url::Url;

use super::{
    Content, Definition, Labels, MediaType, Record, RecordId, Source, Store,
    record::{FILE_COLLECTOR, Protocol, TEXT_COLLECTOR},
};
use crate::{Code, Digest, Error, Result, Timestamp, private_file};

/// Content and its labels, for [`Store::collect`].
#[derive(Clone, Debug)]
pub struct Draft {
    pub(super) bytes: Vec<u8>,
    pub(super) content: Content,
    pub(super) source: Source,
    pub(super) labels: Labels,
}

impl Draft {
    /// A text.
    ///
    /// # Errors
    /// [`Code::InvalidInput`] if it or a label is empty; [`Code::ContentTooLarge`];
    /// [`Code::InvalidMetadata`].
    pub fn text(text: impl Into<String>, labels: Labels) -> Result<Self> {
        let bytes = text.into().into_bytes();
        match bytes.len() {
            0 => Err(empty()),
            1..=Store::MAX_RECORD_BYTES => {
                Self::new(TEXT_COLLECTOR, bytes, MediaType::plain_text(), labels)
            }
            _ => Err(too_large()),
        }
    }

    /// A regular file, text or not, which is read now.
    ///
    /// # Errors
    /// [`Code::InvalidFile`], and those of [`Draft::text`]. An empty file is accepted.
    pub fn file(path: impl AsRef<Path>, mut labels: Labels) -> Result<Self> {
        let path = absolute(path.as_ref()).map_err(|cause| unreadable(&cause))?;
        let (bytes, modified_at) = read(&path).map_err(|cause| match cause.kind() {
            io::ErrorKind::FileTooLarge => too_large(),
            _ => unreadable(&cause),
        })?;
        let name = path.file_name().unwrap_or_default().to_string_lossy();
        labels.metadata.extend([
            ("file_name".to_owned(), name.into()),
            ("file_size".to_owned(), bytes.len().into()),
            ("file_modified_at".to_owned(), modified_at.to_string().into()),
        ]);
        labels.observed_at.get_or_insert(modified_at);
        labels.external_id.get_or_insert_with(|| path.to_string_lossy().into_owned());
        if labels.source_uri.is_none() {
            labels.source_uri = Some(file_uri(&path)?);
        }
        let by_name =
            MediaType::of_extension(&path.extension().unwrap_or_default().to_string_lossy());
        Self::new(FILE_COLLECTOR, bytes, by_name, labels)
    }

    fn new(collector: &str, bytes: Vec<u8>, usual: MediaType, mut labels: Labels) -> Result<Self> {
        labels.check()?;
        let sha256 = Digest::of(&bytes);
        let content = Content {
            blob_ref: format!("sha256:{sha256}"),
            media_type: labels.media_type.take().unwrap_or(usual),
            sha256,
            size: bytes.len() as u64,
        };
        let by_content = || format!("urn:agent-data:text:sha256:{sha256}");
        let source = Source {
            collector_id: collector.to_owned(),
            external_id: labels.external_id.take(),
            uri: labels.source_uri.take().unwrap_or_else(by_content),
        };
        Ok(Self { bytes, content, source, labels })
    }

    /// The record that this would be.
    pub(super) fn record(&self, within: &Definition, supersedes_id: Option<RecordId>) -> Record {
        let mut record = Record {
            collection_id: within.id.clone(),
            content: self.content.clone(),
            id: RecordId(self.content.sha256),
            ingested_at: Timestamp::now(),
            key: self.labels.key.clone(),
            metadata: self.labels.metadata.clone(),
            observed_at: self.labels.observed_at,
            protocol: Protocol::V1,
            provenance: self.labels.provenance.clone(),
            schema_version: within.schema.version.clone(),
            signature: self.labels.signature.clone(),
            source: self.source.clone(),
            supersedes_id,
            version: self.labels.version.clone(),
        };
        record.id = record.derived_id();
        record
    }
}

fn read(path: &Path) -> io::Result<(Vec<u8>, Timestamp)> {
    // Before opening, which would wait on a pipe.
    let metadata = fs::metadata(path)?;
    if !metadata.is_file() {
        return Err(io::Error::other("not a regular file"));
    }
    if metadata.len() > Store::MAX_RECORD_BYTES as u64 {
        return Err(io::ErrorKind::FileTooLarge.into());
    }
    let mut bytes = private_file::read_within(File::open(path)?, Store::MAX_RECORD_BYTES)?;
    bytes.shrink_to_fit();
    // The Data node rounds down, and a `Timestamp` to the nearest.
    let modified = metadata.modified()?;
    Ok((bytes, modified.checked_sub(Duration::from_micros(500)).unwrap_or(modified).into()))
}

/// Without following links, as the Data node does it: the path is part of the id.
fn absolute(path: &Path) -> io::Result<PathBuf> {
    let mut resolved = PathBuf::new();
    for component in path::absolute(path)?.components() {
        match component {
            Component::ParentDir => _ = resolved.pop(),
            other => resolved.push(other),
        }
    }
    Ok(resolved)
}

/// The Data node escapes five characters that the URL standard does not.
pub(super) fn file_uri(path: &Path) -> Result<String> {
    let url = Url::from_file_path(path).map_err(|()| unreadable(&"it has no file: address"))?;
    let mut uri = String::with_capacity(url.as_str().len());
    for c in url.as_str().chars() {
        match c {
            '~' | '[' | ']' | '^' | '|' => uri += &format!("%{:02X}", u32::from(c)),
            _ => uri.push(c),
        }
    }
    Ok(uri)
}

pub(super) fn unreadable(cause: &dyn std::fmt::Display) -> Error {
    let message = format_args!("it cannot be read: {cause}");
    Error::new(Code::InvalidFile, message, "check its path and its permissions")
}

pub(super) fn empty() -> Error {
    Error::new(Code::InvalidInput, "the text is empty", "check the command that produced it")
}

fn too_large() -> Error {
    let message = format_args!("it is over {} bytes", Store::MAX_RECORD_BYTES);
    Error::new(Code::ContentTooLarge, message, "split it")
}
