use std::{
    env, fmt,
    fs::File,
    io::Read,
    path::PathBuf,
    sync::{Arc, Mutex, PoisonError},
    time::Duration,
};

use secrecy::{ExposeSecret, zeroize::Zeroizing};

use super::{SecretName, SecretStore, command, deadline, unavailable};
use crate::{BoxError, Code, Credential, Error, Origin, Result, private_file, text};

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
/// let origin = "https://api.agenttool.dev".parse()?;
/// assert_eq!(source.resolve(&origin, Duration::from_secs(1))?.expose_secret(), "at_from_your_vault");
/// # Ok::<(), agenttool_sdk::Error>(())
/// ```
#[derive(Clone)]
pub struct CredentialSource {
    place: Place,
    /// What a slow place gave, and for which origin. Clones share it.
    remembered: Arc<Mutex<Option<(Origin, Credential)>>>,
}

#[derive(Clone, strum::IntoStaticStr)]
enum Place {
    Value(Credential),
    Variable(String),
    File(PathBuf),
    Command(Vec<String>),
    Callback(Arc<Callback>),
    Stored(Arc<dyn SecretStore>, String),
}

impl CredentialSource {
    fn at(place: Place) -> Self {
        Self { place, remembered: Arc::default() }
    }

    /// An environment variable.
    ///
    /// # Errors
    /// [`Code::CredentialSourceRequired`] if `name` is not a variable's name.
    pub fn env(name: &str) -> Result<Self> {
        let is_name = name.starts_with(|c: char| !c.is_ascii_digit())
            && name.chars().all(|c| c.is_ascii_alphanumeric() || c == '_');
        is_name.then(|| Self::at(Place::Variable(name.to_owned()))).ok_or_else(|| {
            Error::new(
                Code::CredentialSourceRequired,
                "that is not the name of an environment variable",
                "give the name, not the value: --credential-env AT_API_KEY",
            )
        })
    }

    /// A file that holds the token alone.
    pub fn file(path: impl Into<PathBuf>) -> Self {
        Self::at(Place::File(path.into()))
    }

    /// A program that prints the token. It runs with no shell and no input.
    pub fn command(argv: impl IntoIterator<Item = impl Into<String>>) -> Self {
        Self::at(Place::Command(argv.into_iter().map(Into::into).collect()))
    }

    /// The application's own look-up. It runs for each request, on a thread where it may block.
    pub fn callback(
        look_up: impl Fn() -> Result<Credential, BoxError> + Send + Sync + 'static,
    ) -> Self {
        Self::at(Place::Callback(Arc::new(look_up)))
    }

    /// The credential that `store` keeps under `label` for the origin being asked. One that was
    /// stored for another origin is never found.
    pub fn stored(store: Arc<dyn SecretStore>, label: impl Into<String>) -> Self {
        Self::at(Place::Stored(store, label.into()))
    }

    /// Looks up the credential for `origin`, blocking for at most `timeout`.
    ///
    /// A command's or a store's answer is remembered until [`CredentialSource::forget`].
    ///
    /// # Errors
    /// [`Code::CredentialUnavailable`], or the store's.
    pub fn resolve(&self, origin: &Origin, timeout: Duration) -> Result<Credential> {
        if !matches!(self.place, Place::Command(_) | Place::Stored(..)) {
            return self.look_up(origin, timeout);
        }
        // Held throughout, so that many callers at once cause one look-up.
        let mut remembered = self.remembered.lock().unwrap_or_else(PoisonError::into_inner);
        match &*remembered {
            Some((known, credential)) if known == origin => Ok(credential.clone()),
            _ => Ok(remembered.insert((origin.clone(), self.look_up(origin, timeout)?)).1.clone()),
        }
    }

    /// What an earlier look-up gave for `origin`, if that can be had without waiting.
    pub fn remembered(&self, origin: &Origin) -> Option<Credential> {
        let remembered = self.remembered.try_lock().ok()?;
        remembered
            .as_ref()
            .filter(|(known, _)| known == origin)
            .map(|(_, credential)| credential.clone())
    }

    /// Makes the next look-up ask again. A client does this when its credential is refused.
    pub fn forget(&self) {
        // If a look-up is under way, its answer is fresh anyway.
        if let Ok(mut remembered) = self.remembered.try_lock() {
            *remembered = None;
        }
    }

    /// [`CredentialSource::resolve`], off the executor if it can block.
    #[cfg(feature = "hosted")]
    pub(crate) async fn find(&self, origin: &Origin, timeout: Duration) -> Result<Credential> {
        if let Some(remembered) = self.remembered(origin) {
            Ok(remembered)
        } else if self.may_block() {
            let (source, origin) = (self.clone(), origin.clone());
            crate::blocking(move || source.resolve(&origin, timeout)).await
        } else {
            self.resolve(origin, timeout)
        }
    }

    fn look_up(&self, origin: &Origin, timeout: Duration) -> Result<Credential> {
        match self.place.clone() {
            Place::Stored(store, label) => {
                match store.get(&SecretName::credential(origin, &label), timeout)? {
                    Some(token) => token.expose_secret().parse(),
                    None => Err(unavailable(
                        format_args!("{store} has no credential for {origin}"),
                        "run `connect login`",
                    )),
                }
            }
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
        !matches!(self.place, Place::Value(_) | Place::Variable(_))
    }
}

impl From<Credential> for CredentialSource {
    fn from(credential: Credential) -> Self {
        Self::at(Place::Value(credential))
    }
}

impl fmt::Debug for CredentialSource {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "CredentialSource::{}(..)", <&str>::from(&self.place))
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
