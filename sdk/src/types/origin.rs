use std::{fmt, str::FromStr};

use url::{Host, Url};

use super::{Code, Error, Result, serde_as_text};

/// The scheme, host and port that a credential may go to.
///
/// Only the canonical spelling parses, with at most one trailing `/`, so what the user wrote is
/// exactly what is contacted.
///
/// ```
/// use agenttool_sdk::Origin;
///
/// assert!("https://api.agenttool.dev".parse::<Origin>().is_ok());
/// assert!("http://127.0.0.1:8080".parse::<Origin>().is_err());
/// assert!(Origin::allowing_loopback_http("http://127.0.0.1:8080").is_ok());
/// assert!(Origin::allowing_loopback_http("http://example.com").is_err());
/// ```
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Origin(String);

impl Origin {
    /// Parses an HTTPS origin, or a plain HTTP one on a loopback address or `localhost`.
    ///
    /// # Errors
    /// [`Code::InvalidOrigin`], whose text never repeats a user name, path or query.
    pub fn allowing_loopback_http(text: &str) -> Result<Self> {
        let url = Url::parse(text).ok().filter(|url| matches!(url.scheme(), "https" | "http"));
        let url = url.ok_or_else(|| {
            invalid("the origin is not an HTTPS address", "write it like https://api.agenttool.dev")
        })?;
        if url.scheme() == "http" && !is_loopback(&url) {
            return Err(invalid(
                "plain HTTP would expose the credential",
                "use an https:// origin",
            ));
        }
        let canonical = url.origin().ascii_serialization();
        if canonical != text.strip_suffix('/').unwrap_or(text) {
            return Err(invalid(
                "an origin is only a scheme, host and port, in their shortest lower-case form",
                &format!("write it as {canonical}"),
            ));
        }
        Ok(Self(canonical))
    }

    /// The origin without a trailing slash.
    pub fn as_str(&self) -> &str {
        &self.0
    }

    /// Whether this is loopback HTTP and not HTTPS.
    pub fn is_plain_http(&self) -> bool {
        self.0.starts_with("http:")
    }
}

fn is_loopback(url: &Url) -> bool {
    match url.host() {
        Some(Host::Ipv4(address)) => address.is_loopback(),
        Some(Host::Ipv6(address)) => address.is_loopback(),
        host => host == Some(Host::Domain("localhost")),
    }
}

fn invalid(message: &str, hint: &str) -> Error {
    Error::new(Code::InvalidOrigin, message, hint)
}

impl FromStr for Origin {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self> {
        let origin = Self::allowing_loopback_http(text)?;
        if origin.is_plain_http() {
            return Err(invalid(
                "the origin is plain HTTP",
                "use https://, or add --allow-loopback-http for a server on this machine",
            ));
        }
        Ok(origin)
    }
}

impl fmt::Display for Origin {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.0)
    }
}

// A stored origin was allowed when it was stored.
serde_as_text!(Origin, Origin::allowing_loopback_http);
