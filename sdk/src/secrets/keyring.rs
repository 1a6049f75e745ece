use std::{fmt, time::Duration};

use keyring::Entry;
use secrecy::{ExposeSecret, SecretString};

use super::{SecretName, SecretStore, deadline};
use crate::{Code, Error, Result};

const SERVICE: &str = "agenttool-connect";
const ALTERNATIVES: &str = "start or unlock it; or use --store file, which is sealed with a passphrase, with --store-passphrase-env NAME for hooks; \
    or name a --credential-env, --credential-file or --credential-command";

/// The operating system's keyring: Secret Service, Keychain or Credential Manager.
#[derive(Clone, Copy, Debug, Default)]
pub struct Keyring;

/// A locked keyring asks the user and waits without end, so each call has a thread to wait on.
fn call<T: Send + 'static>(
    name: &SecretName,
    timeout: Duration,
    work: impl FnOnce(Entry) -> keyring::Result<T> + Send + 'static,
) -> Result<Option<T>> {
    let name = name.clone();
    let cause =
        match deadline::run_for(timeout, move || Entry::new(SERVICE, name.as_str()).and_then(work))
        {
            Some(Ok(value)) => return Ok(Some(value)),
            Some(Err(keyring::Error::NoEntry)) => return Ok(None),
            Some(Err(keyring::Error::NoDefaultStore)) => {
                "there is no keyring in this session".to_owned()
            }
            Some(Err(cause)) => format!("the keyring is locked or refuses: {cause}"),
            None => format!("the keyring gave no answer within {timeout:.1?}"),
        };
    Err(Error::new(Code::KeyringUnavailable, cause, ALTERNATIVES))
}

impl SecretStore for Keyring {
    fn get(&self, name: &SecretName, timeout: Duration) -> Result<Option<SecretString>> {
        call(name, timeout, |entry| entry.get_password().map(SecretString::from))
    }

    fn set(&self, name: &SecretName, secret: &SecretString, timeout: Duration) -> Result<()> {
        let secret = secret.clone();
        call(name, timeout, move |entry| entry.set_password(secret.expose_secret()))?.ok_or_else(
            || {
                Error::new(
                    Code::KeyringUnavailable,
                    "the keyring has no default collection",
                    ALTERNATIVES,
                )
            },
        )
    }

    fn delete(&self, name: &SecretName, timeout: Duration) -> Result<()> {
        call(name, timeout, |entry| entry.delete_credential()).map(drop)
    }
}

impl fmt::Display for Keyring {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("the keyring")
    }
}
