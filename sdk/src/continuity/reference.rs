use std::{fmt, str::FromStr};

use serde::Serialize;

use crate::{
    Code, Digest, Error,
    types::{canonical, random_bytes},
};

/// A reference: `sha256:` and 64 lower-case hex digits.
///
/// The hash of a guessable value hides nothing, so name things with [`Ref::random`] and content
/// with [`Ref::salted`].
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Ref(Digest);

impl Ref {
    /// The reference of these bytes. Anyone who can guess them can confirm it.
    pub fn of(bytes: impl AsRef<[u8]>) -> Self {
        Self(Digest::of(bytes))
    }

    /// A new reference that says nothing of what it names.
    pub fn random() -> Self {
        Self::of(random_bytes::<32>())
    }

    /// A reference to content that only a holder of `salt`, a [`Ref::random`], can check.
    pub fn salted(salt: Self, content: Digest) -> Self {
        Self::of([salt.0.as_bytes().as_slice(), content.as_bytes()].concat())
    }

    /// Its digest.
    pub fn digest(self) -> Digest {
        self.0
    }

    /// The id of `value` in `domain`.
    pub(super) fn id(domain: &str, value: &impl Serialize) -> Self {
        let mut bytes = Vec::with_capacity(4096);
        bytes.extend(domain.bytes().chain([0]));
        canonical::write(&mut bytes, value);
        Self::of(bytes)
    }

    pub(super) fn parse(text: &str) -> Option<Self> {
        Digest::from_hex(text.strip_prefix("sha256:")?).map(Self)
    }
}

impl FromStr for Ref {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self, Error> {
        Self::parse(text).ok_or_else(|| {
            Error::new(
                Code::InvalidOptionValue,
                "not a reference",
                "write sha256: and 64 lower-case hex digits",
            )
        })
    }
}

impl fmt::Display for Ref {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "sha256:{}", self.0)
    }
}

impl fmt::Debug for Ref {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(self, f)
    }
}

crate::types::serde_as_text!(Ref, str::parse);
