use std::{env, fmt, fs::File, io::Read, path::PathBuf, sync::Arc, time::Duration};

use secrecy::zeroize::Zeroizing;

use super::{command, deadline, unavailable};
use crate::{BoxError, Code, Credential, Error, Result, private_file, text};

/// Room for the longest credential in UTF-16, with white space around it.
const READ_LIMIT: usize = 4 * Credential::MAX_LEN;

type Callback = dyn Fn() -> Result<Credential, BoxError> + Send + Sync;

/// Where to find a credential when a request needs one.
///
/// ```
/// use agenttool_sdk::{CredentialSource, ExposeSecret};
/// use std::time::Duration;
///
/// let source = CredentialSource::callback(|| Ok("at_from_your_vault".parse()?));
/// assert_eq!(source.resolve(Duration::from_secs(1))?.expose_secret(), "at_from_your_vault");
/// # Ok::<(), agenttool_sdk::Error>(())
/// ```
#[derive(Clone)]
pub struct CredentialSource(Place);

#[derive(Clone, strum::IntoStaticStr)]
enum Place {
    Value(Credential),
    Variable(String),
    File(PathBuf),
    Command(Vec<String>),
    Callback(Arc<Callback>),
}

impl CredentialSource {
    /// An environment variable.
    ///
    /// # Errors
    /// [`Code::CredentialSourceRequired`] if `name` is not a variable's name.
    pub fn env(name: &str) -> Result<Self> {
        let is_name = name.starts_with(|c: char| !c.is_ascii_digit())
            && name.chars().all(|c| c.is_ascii_alphanumeric() || c == '_');
        is_name.then(|| Self(Place::Variable(name.to_owned()))).ok_or_else(|| {
            Error::new(
                Code::CredentialSourceRequired,
                "that is not the name of an environment variable",
                "give the name, not the value: --credential-env AT_API_KEY",
            )
        })
    }

    /// A file that holds the token alone.
    pub fn file(path: impl Into<PathBuf>) -> Self {
        Self(Place::File(path.into()))
    }

    /// A program that prints the token. It runs with no shell and no input.
    pub fn command(argv: impl IntoIterator<Item = impl Into<String>>) -> Self {
        Self(Place::Command(argv.into_iter().map(Into::into).collect()))
    }

    /// The application's own look-up. It runs for each request, on a thread where it may block.
    pub fn callback(
        look_up: impl Fn() -> Result<Credential, BoxError> + Send + Sync + 'static,
    ) -> Self {
        Self(Place::Callback(Arc::new(look_up)))
    }

    /// Looks the credential up, blocking for at most `timeout`.
    ///
    /// # Errors
    /// [`Code::CredentialUnavailable`].
    pub fn resolve(&self, timeout: Duration) -> Result<Credential> {
        match self.0.clone() {
            Place::Value(credential) => Ok(credential),
            Place::Variable(name) => read_variable(&name),
            Place::Command(argv) => command::run(&argv, timeout),
            Place::File(path) => {
                // The path is not named: people paste the token where the path goes.
                const WHAT: &str = "the credential file";
                deadline::within(timeout, WHAT, || {
                    read_secret(WHAT, File::open(path).map_err(|cause| unreadable(WHAT, &cause))?)
                })
            }
            Place::Callback(look_up) => {
                const WHAT: &str = "the credential callback";
                deadline::within(timeout, WHAT, move || {
                    look_up().map_err(|cause| {
                        unavailable(format_args!("{WHAT} failed: {cause}"), "check where it looks")
                    })
                })
            }
        }
    }

    /// Whether [`CredentialSource::resolve`] may wait on something outside this process.
    pub fn may_block(&self) -> bool {
        !matches!(self.0, Place::Value(_) | Place::Variable(_))
    }
}

impl From<Credential> for CredentialSource {
    fn from(credential: Credential) -> Self {
        Self(Place::Value(credential))
    }
}

impl fmt::Debug for CredentialSource {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "CredentialSource::{}(..)", <&str>::from(&self.0))
    }
}

fn read_variable(name: &str) -> Result<Credential> {
    let Some(value) = env::var_os(name) else {
        // A token is a valid name too, and `--credential-env $KEY` passes one.
        let is_surely_a_name = name.len() <= 40 && !name.contains(|c: char| c.is_ascii_lowercase());
        let shown = if is_surely_a_name { name } else { "for the credential" };
        return Err(unavailable(
            format_args!("the environment variable {shown} is not set"),
            "export it with the token as its value, and pass its name without a $",
        ));
    };
    Zeroizing::new(value.to_string_lossy().into_owned()).parse()
}

pub(super) fn read_secret(what: &str, source: impl Read) -> Result<Credential> {
    let bytes =
        private_file::read_within(source, READ_LIMIT).map_err(|cause| unreadable(what, &cause))?;
    let bytes = Zeroizing::new(bytes);
    let text = text::decode(&bytes).map_err(|cause| unreadable(what, &cause))?;
    Zeroizing::new(text.into_owned()).parse()
}

fn unreadable(what: &str, cause: &dyn fmt::Display) -> Error {
    unavailable(
        format_args!("{what} cannot be read: {cause}"),
        "it must give the token alone, as text",
    )
}
