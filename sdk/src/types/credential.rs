use std::{fmt, str::FromStr};

use base64::{Engine as _, prelude::BASE64_URL_SAFE_NO_PAD};
use secrecy::{ExposeSecret, SecretString, zeroize::Zeroizing};
use serde::{Deserialize, Serialize};

use super::{Code, Error, Result};

/// A bearer token. It is wiped on drop, and only [`ExposeSecret`] shows it.
///
/// ```
/// use agenttool_sdk::Credential;
///
/// let credential: Credential = "at_example\n".parse()?;
/// assert_eq!(format!("{credential:?}"), "Credential([secret])");
/// # Ok::<(), agenttool_sdk::Error>(())
/// ```
#[derive(Clone)]
pub struct Credential(SecretString);

impl Credential {
    /// The longest credential, in characters.
    pub const MAX_LEN: usize = 4096;

    pub(crate) const GRANT_PREFIX: &str = "atlc_";

    /// Whether this has the exact shape of a grant token.
    pub fn is_grant(&self) -> bool {
        self.expose_secret()
            .strip_prefix(Self::GRANT_PREFIX)
            .and_then(|encoded| BASE64_URL_SAFE_NO_PAD.decode(encoded).ok())
            .is_some_and(|bytes| Zeroizing::new(bytes).len() == 32)
    }

    /// Whether `bytes` hold this credential.
    pub fn appears_in(&self, bytes: &[u8]) -> bool {
        memchr::memmem::find(bytes, self.expose_secret().as_bytes()).is_some()
    }

    /// `text` with this credential replaced by `[secret]`.
    pub fn mask_in(&self, text: &str) -> String {
        text.replace(self.expose_secret(), "[secret]")
    }
}

impl FromStr for Credential {
    type Err = Error;

    /// Trims surrounding white space, then wants 1 to 4,096 visible ASCII characters.
    fn from_str(text: &str) -> Result<Self> {
        let token = text.trim();
        let fault = if token.is_empty() {
            "is empty"
        } else if token.len() > Self::MAX_LEN {
            "is over 4096 characters long"
        } else if token.starts_with("Bearer ") {
            "starts with the word `Bearer`"
        } else if !token.bytes().all(|byte| byte.is_ascii_graphic()) {
            "holds a space, a line break or a character outside ASCII"
        } else {
            return Ok(Self(token.into()));
        };
        Err(Error::new(
            Code::CredentialUnavailable,
            format_args!("the credential {fault}"),
            "supply the token alone: it starts with at_, or with atlc_ for a grant",
        ))
    }
}

impl<'de> Deserialize<'de> for Credential {
    fn deserialize<D: serde::Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        Zeroizing::new(String::deserialize(deserializer)?).parse().map_err(serde::de::Error::custom)
    }
}

impl ExposeSecret<str> for Credential {
    fn expose_secret(&self) -> &str {
        self.0.expose_secret()
    }
}

impl fmt::Debug for Credential {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("Credential([secret])")
    }
}

/// What kind of credential a context read presents.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize, strum::Display)]
#[serde(rename_all = "snake_case")]
#[strum(serialize_all = "snake_case")]
pub enum Authentication {
    /// A key to the whole project.
    #[default]
    ProjectBearer,
    /// A token that can read one identity's context, for at most a day.
    LocalContextGrant,
}

impl FromStr for Authentication {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self> {
        [Self::ProjectBearer, Self::LocalContextGrant]
            .into_iter()
            .find(|mode| mode.to_string() == text)
            .ok_or_else(|| {
                Error::new(
                    Code::InvalidAuthentication,
                    "unknown authentication mode",
                    "use project_bearer or local_context_grant",
                )
            })
    }
}
