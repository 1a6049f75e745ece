//! The recovery phrase: BIP39, in English.

use std::{fmt, str::FromStr};

use bip39::{Language, Mnemonic};
use secrecy::{ExposeSecret as _, SecretString, zeroize::Zeroizing};
use sha2::Sha512;
use unicode_normalization::UnicodeNormalization as _;

use super::{Seed, pasted, random};
use crate::{Code, Error, Result};

const ROUNDS: u32 = 2048;

/// A recovery phrase of 12, 15, 18, 21 or 24 words with a valid checksum.
///
/// It parses from text as people paste it, and an error never repeats a word.
///
/// ```
/// use agenttool_sdk::keys::Phrase;
///
/// let backup = "1. Legal   5. wave     9. legal
///               2. winner  6. sausage  10. winner
///               3. thank   7. worth    11. thank
///               4. year    8. useful   12. yellow";
/// assert_eq!(backup.parse::<Phrase>()?.words().nth(1), Some("winner"));
///
/// let error = backup.replace("wave", "waive").parse::<Phrase>().unwrap_err();
/// assert_eq!(error.to_string(), "word 5 is not in the BIP39 English list");
/// # Ok::<(), agenttool_sdk::Error>(())
/// ```
#[derive(Clone)]
pub struct Phrase(Box<Mnemonic>);

impl Phrase {
    /// A new phrase of 24 words.
    pub fn generate() -> Self {
        Self::from_entropy(&*random::<32>()).expect("32 bytes make a phrase")
    }

    /// The phrase that spells 16, 20, 24, 28 or 32 random bytes.
    pub fn from_entropy(entropy: &[u8]) -> Result<Self> {
        Mnemonic::from_entropy(entropy).map(|words| Self(Box::new(words))).map_err(|_| {
            Error::new(
                Code::InvalidKeyInput,
                format_args!("{} bytes do not make a recovery phrase", entropy.len()),
                "supply 16, 20, 24, 28 or 32 random bytes",
            )
        })
    }

    /// The words in order, to show to their owner.
    pub fn words(&self) -> impl Iterator<Item = &'static str> {
        self.0.words()
    }

    /// The one spelling that every BIP39 tool reads: lower case, with single spaces.
    pub fn to_secret(&self) -> SecretString {
        let text = wiped(self.0.words().flat_map(|word| " ".chars().chain(word.chars())).skip(1));
        text.as_str().into()
    }

    /// The seed of this phrase under `passphrase`, which is usually empty.
    ///
    /// The passphrase is not trimmed, and none is wrong: each gives different keys.
    pub fn seed(&self, passphrase: &str) -> Seed {
        let salt = wiped("mnemonic".chars().chain(passphrase.nfkd()));
        let mut seed = Zeroizing::new([0; 64]);
        let phrase = self.to_secret();
        // Faster than the `bip39` crate's own, which also leaves the passphrase in memory.
        pbkdf2::pbkdf2_hmac::<Sha512>(
            phrase.expose_secret().as_bytes(),
            salt.as_bytes(),
            ROUNDS,
            &mut *seed,
        );
        Seed::from_bytes(&seed)
    }
}

/// Collects secret text in one allocation, since a string that grows leaves copies behind.
fn wiped(chars: impl Iterator<Item = char> + Clone) -> Zeroizing<String> {
    let mut text = Zeroizing::new(String::with_capacity(chars.clone().map(char::len_utf8).sum()));
    text.extend(chars);
    text
}

impl FromStr for Phrase {
    type Err = Error;

    /// Ignores case, white space and punctuation. Numbered words are put in their numbers' order.
    fn from_str(text: &str) -> Result<Self> {
        let plain = wiped(text.nfkd().map(|letter| letter.to_ascii_lowercase()));
        let words = pasted::words(&plain)?;
        let spaced = wiped(words.iter().flat_map(|word| word.chars().chain([' '])));
        match Mnemonic::parse_in_normalized(Language::English, &spaced) {
            Ok(words) => Ok(Self(Box::new(words))),
            Err(bip39::Error::BadWordCount(count)) => Err(Error::new(
                Code::InvalidPhrase,
                format_args!("the phrase has {count} word{}", if count == 1 { "" } else { "s" }),
                "enter all of it and nothing else: a phrase has 12, 15, 18, 21 or 24 words",
            )),
            Err(_) => Err(Error::new(
                Code::InvalidPhrase,
                "every word is in the list, but the phrase fails its checksum",
                "compare it with your backup: look for swapped words, or a word like the right one",
            )),
        }
    }
}

impl fmt::Debug for Phrase {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("Phrase([secret])")
    }
}
