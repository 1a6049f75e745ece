//! Secrets in one file, sealed with a passphrase.
//!
//! The file is a header line of JSON and a line of base64. Argon2id stretches the passphrase, HKDF
//! makes a key for this purpose, and XChaCha20-Poly1305 seals all the secrets with the header as
//! associated data.

use std::{
    collections::BTreeMap,
    fmt,
    io::ErrorKind,
    path::{Path, PathBuf},
    sync::{Arc, Mutex, PoisonError},
    time::Duration,
};

use argon2::{Algorithm, Argon2, Params, Version};
use base64::{Engine as _, prelude::BASE64_STANDARD};
use chacha20poly1305::{
    KeyInit, XChaCha20Poly1305,
    aead::{Aead, Payload},
};
use hkdf::Hkdf;
use secrecy::{ExposeSecret, SecretString, zeroize::Zeroizing};
use serde::{Deserialize, Serialize};
use sha2::Sha256;

use super::{SecretName, SecretStore, deadline};
use crate::{Code, Error, FileLock, Result, private_file, types::random_bytes, versioned::Format};

const FORMAT: Format = Format::new("agenttool-connect-sealed", 1);
const KEY_LABEL: &[u8] = b"agenttool-connect-sealed/v1 secrets";
const MAX_FILE_BYTES: usize = 1 << 20;

type Secrets = BTreeMap<String, SecretString>;

#[derive(Serialize, Deserialize)]
struct Header {
    format: String,
    argon2id: Stretch,
    nonce: String,
}

#[derive(Clone, PartialEq, Serialize, Deserialize)]
struct Stretch {
    memory_kib: u32,
    passes: u32,
    lanes: u32,
    salt: String,
}

impl Stretch {
    /// RFC 9106's choice for machines short of memory.
    fn fresh() -> Self {
        Self {
            memory_kib: 64 << 10,
            passes: 3,
            lanes: 4,
            salt: BASE64_STANDARD.encode(random_bytes::<16>()),
        }
    }

    /// Gives nothing for settings that are malformed, or so costly that the file must be damaged.
    fn cipher(&self, passphrase: &SecretString) -> Option<XChaCha20Poly1305> {
        let is_affordable = self.memory_kib <= 1 << 20 && self.passes <= 16;
        let params = Params::new(self.memory_kib, self.passes, self.lanes, None)
            .ok()
            .filter(|_| is_affordable)?;
        let (mut stretched, mut key) = (Zeroizing::new([0; 32]), Zeroizing::new([0; 32]));
        let (passphrase, salt) =
            (passphrase.expose_secret().as_bytes(), BASE64_STANDARD.decode(&self.salt).ok()?);
        Argon2::new(Algorithm::Argon2id, Version::V0x13, params)
            .hash_password_into(passphrase, &salt, &mut *stretched)
            .ok()?;
        Hkdf::<Sha256>::new(None, &*stretched).expand(KEY_LABEL, &mut *key).ok()?;
        XChaCha20Poly1305::new_from_slice(&*key).ok()
    }
}

/// A [`SecretStore`] for machines with no keyring. Clones share the stretched key.
///
/// ```
/// use agenttool_sdk::{ExposeSecret, secrets::{SealedFile, SecretName, SecretStore}};
/// use std::time::Duration;
///
/// # let folder = tempfile::tempdir()?;
/// let (name, timeout) = (SecretName::key("default"), Duration::from_secs(30));
/// let store = SealedFile::new(folder.path().join("secrets"), "a long passphrase".into());
/// store.set(&name, &"the secret".into(), timeout)?;
/// assert_eq!(store.get(&name, timeout)?.unwrap().expose_secret(), "the secret");
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
#[derive(Clone)]
pub struct SealedFile {
    path: PathBuf,
    passphrase: SecretString,
    stretched: Arc<Mutex<Option<(Stretch, XChaCha20Poly1305)>>>,
}

impl SealedFile {
    /// Opens nothing yet. The file is made, owner-only, by the first secret stored.
    pub fn new(path: impl Into<PathBuf>, passphrase: SecretString) -> Self {
        Self { path: path.into(), passphrase, stretched: Arc::default() }
    }

    fn cipher(&self, stretch: &Stretch, timeout: Duration) -> Result<XChaCha20Poly1305> {
        let mut stretched = self.stretched.lock().unwrap_or_else(PoisonError::into_inner);
        if let Some((_, cipher)) = stretched.as_ref().filter(|(known, _)| known == stretch) {
            return Ok(cipher.clone());
        }
        if self.passphrase.expose_secret().is_empty() {
            return Err(self.unusable("its passphrase is empty").with_hint("give it a passphrase"));
        }
        let (settings, passphrase) = (stretch.clone(), self.passphrase.clone());
        let cipher = deadline::run_for(timeout, move || settings.cipher(&passphrase))
            .ok_or_else(|| {
                self.unusable(format_args!("it took over {timeout:.1?} to open"))
                    .with_hint("try again")
            })?
            .ok_or_else(|| self.unusable("its header is damaged"))?;
        Ok(stretched.insert((stretch.clone(), cipher)).1.clone())
    }

    fn open(&self, timeout: Duration) -> Result<(Option<Stretch>, Secrets)> {
        let text = match private_file::read_text(&self.path, MAX_FILE_BYTES) {
            Err(cause) if cause.kind() == ErrorKind::NotFound => return Ok((None, Secrets::new())),
            text => text.map_err(|cause| self.unusable(cause))?,
        };
        let mut lines = text.lines();
        let (first, sealed) = (lines.next().unwrap_or_default(), lines.next().unwrap_or_default());
        let header = self.header(first)?;
        let cipher = self.cipher(&header.argon2id, timeout)?;
        let opened = || {
            let (nonce, sealed) =
                (BASE64_STANDARD.decode(&header.nonce).ok()?, BASE64_STANDARD.decode(sealed).ok()?);
            let plain = cipher
                .decrypt(
                    nonce[..].try_into().ok()?,
                    Payload { msg: &sealed, aad: first.as_bytes() },
                )
                .ok()?;
            serde_json::from_slice(&Zeroizing::new(plain)).ok()
        };
        let secrets = opened()
            .ok_or_else(|| self.unusable("the passphrase is wrong, or the file is damaged"))?;
        Ok((Some(header.argon2id), secrets))
    }

    fn header(&self, line: &str) -> Result<Header> {
        if !FORMAT.is_of(line, self)? {
            return Err(self.unusable("it is not a sealed file"));
        }
        serde_json::from_str(line).map_err(|_| self.unusable("its header is damaged"))
    }

    fn update(&self, timeout: Duration, change: impl FnOnce(&mut Secrets) -> bool) -> Result<()> {
        let folder = self.path.parent().unwrap_or(Path::new("."));
        private_file::dir_builder()
            .recursive(true)
            .create(folder)
            .map_err(|cause| private_file::write_failed(folder, &cause))?;
        let _lock = FileLock::acquire(self.path.with_added_extension("lock"))?;
        let (stretch, mut secrets) = self.open(timeout)?;
        if !change(&mut secrets) {
            return Ok(());
        }

        let (stretch, nonce) = (stretch.unwrap_or_else(Stretch::fresh), random_bytes::<24>());
        let cipher = self.cipher(&stretch, timeout)?;
        let header = Header {
            format: FORMAT.to_string(),
            argon2id: stretch,
            nonce: BASE64_STANDARD.encode(nonce),
        };
        let header = serde_json::to_string(&header).expect("it has only string keys");
        let exposed: BTreeMap<_, _> =
            secrets.iter().map(|(name, secret)| (name, secret.expose_secret())).collect();
        // Sized in advance, so that growing leaves no copy behind.
        let mut plain = Zeroizing::new(Vec::with_capacity(MAX_FILE_BYTES));
        serde_json::to_writer(&mut *plain, &exposed).expect("it has only string keys");
        let sealed = cipher.encrypt(&nonce.into(), Payload { msg: &plain, aad: header.as_bytes() });
        let text = format!(
            "{header}\n{}\n",
            BASE64_STANDARD.encode(sealed.expect("it is far below the cipher's limit"))
        );
        if text.len() > MAX_FILE_BYTES {
            return Err(self
                .unusable("it would pass 1 MiB")
                .with_hint("remove secrets that you no longer use"));
        }
        private_file::replace(&self.path, text.as_bytes())
    }

    fn unusable(&self, cause: impl fmt::Display) -> Error {
        let message = format_args!("cannot open {self}: {cause}");
        Error::new(
            Code::SealedFileUnavailable,
            message,
            "check the passphrase, or restore the file from a backup",
        )
    }
}

impl SecretStore for SealedFile {
    fn get(&self, name: &SecretName, timeout: Duration) -> Result<Option<SecretString>> {
        Ok(self.open(timeout)?.1.remove(name.as_str()))
    }

    fn set(&self, name: &SecretName, secret: &SecretString, timeout: Duration) -> Result<()> {
        self.update(timeout, |secrets| {
            secrets.insert(name.as_str().to_owned(), secret.clone());
            true
        })
    }

    fn delete(&self, name: &SecretName, timeout: Duration) -> Result<()> {
        self.update(timeout, |secrets| secrets.remove(name.as_str()).is_some())
    }
}

impl fmt::Display for SealedFile {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "the sealed file {}", self.path.display())
    }
}

impl fmt::Debug for SealedFile {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("SealedFile").field("path", &self.path).finish_non_exhaustive()
    }
}
