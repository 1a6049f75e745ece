use std::{
    fmt,
    io::{self, BufRead},
    str::FromStr,
};

use sha2::{Digest as _, Sha256};

use super::{Code, Error, serde_as_text};

/// A SHA-256 digest, written as 64 lower-case hex digits.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Digest([u8; 32]);

impl Digest {
    /// The digest of these bytes.
    pub fn of(bytes: impl AsRef<[u8]>) -> Self {
        Self(Sha256::digest(bytes).into())
    }

    /// The digest of all that `source` gives, in constant memory.
    ///
    /// # Errors
    /// The reader's.
    pub fn of_reader(source: impl io::Read) -> io::Result<Self> {
        let (mut source, mut hasher) =
            (io::BufReader::with_capacity(64 << 10, source), Sha256::new());
        loop {
            let piece = source.fill_buf()?;
            let length = piece.len();
            if length == 0 {
                return Ok(Self(hasher.finalize().into()));
            }
            hasher.update(piece);
            source.consume(length);
        }
    }

    pub(crate) fn from_hex(text: &str) -> Option<Self> {
        // The decoder also takes capitals and a `0x`.
        let is_lower_case = text.len() == 64
            && !text.bytes().fold(false, |found, byte| found | byte.is_ascii_uppercase());
        const_hex::decode_to_array(text).ok().filter(|_| is_lower_case).map(Self)
    }

    /// The 32 raw bytes.
    pub fn as_bytes(&self) -> &[u8; 32] {
        &self.0
    }
}

impl FromStr for Digest {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self, Error> {
        Self::from_hex(text).ok_or_else(|| {
            Error::new(
                Code::InvalidExpectedHash,
                "a digest is 64 lower-case hex digits",
                "copy the `sha256` that `connect status --format json` shows for the note",
            )
        })
    }
}

impl fmt::Display for Digest {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(const_hex::Buffer::<32>::new().format(&self.0))
    }
}

impl fmt::Debug for Digest {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(self, f)
    }
}

serde_as_text!(Digest, str::parse);
