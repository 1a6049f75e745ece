//! The user's recovery phrase: typed, made or stored.

use std::io::{self, IsTerminal};

use agenttool_sdk::{
    Code, Error, ExposeSecret, FileLock, Result, SecretString,
    keys::{Phrase, PublicKey, Seed},
    private_file,
    secrets::SecretName,
    versioned::Format,
};
use clap::Args;
use secrecy::zeroize::Zeroizing;
use serde::Deserialize;
use serde_json::json;

use crate::{
    output, places, prompt,
    secret_store::{StoreArgs, StorePlace, patience},
    usage,
};

const FORMAT: Format = Format::new("agenttool-connect-key", 1);

#[derive(Clone, Debug, Args)]
#[command(next_help_heading = "Key")]
pub(crate) struct KeyArgs {
    /// The name that the key is stored under [default: this project's, else default]
    #[arg(long, value_name = "NAME", value_parser = key_name)]
    key: Option<String>,
    /// Read the recovery phrase from stdin
    #[arg(long)]
    pub(crate) phrase_stdin: bool,
    /// Read the phrase's optional BIP39 passphrase from this variable; it is never stored
    #[arg(long, value_name = "NAME", value_parser = usage::variable_name)]
    passphrase_env: Option<String>,
    /// Ask for a BIP39 passphrase
    #[arg(long, conflicts_with = "passphrase_env")]
    ask_passphrase: bool,
    #[command(flatten)]
    store: StoreArgs,
}

pub(crate) struct Key {
    pub(crate) phrase: Phrase,
    pub(crate) seed: Seed,
    has_passphrase: bool,
}

/// The public key tells a wrong passphrase, which would otherwise just give another identity.
#[derive(Deserialize)]
struct Stored {
    phrase: SecretString,
    has_passphrase: bool,
    signing_public_key: PublicKey,
}

fn key_name(text: &str) -> Result<String> {
    let is_name = (1..=32).contains(&text.len())
        && text.chars().all(|c| c.is_ascii_alphanumeric() || c == '-' || c == '_');
    is_name.then(|| text.to_owned()).ok_or_else(|| {
        Error::new(
            Code::InvalidOptionValue,
            "not a key's name",
            "use up to 32 letters, digits, - and _",
        )
    })
}

impl KeyArgs {
    pub(crate) fn name(&self) -> String {
        // A fault in the bindings is reported by `place`, which every use of the name goes through.
        let of_project = || crate::scope::bound_remote().ok()??.key;
        self.key.clone().or_else(of_project).unwrap_or_else(|| "default".to_owned())
    }

    pub(crate) fn place(&self) -> Result<StorePlace> {
        self.store.place(crate::scope::bound_remote()?.as_ref().and_then(|remote| remote.store()))
    }

    /// The phrase on stdin if asked for, else the stored one.
    pub(crate) fn key(&self) -> Result<Key> {
        if self.phrase_stdin {
            return self.read_typed(false);
        }
        self.stored_key()?.ok_or_else(|| self.absent())
    }

    /// For a command whose own input is on stdin.
    pub(crate) fn leave_stdin_alone(&self) -> Result<()> {
        match self.phrase_stdin {
            true => Err(usage::conflict(
                "stdin cannot hold both the phrase and the input",
                "store the phrase with `connect keys import`",
            )),
            false => Ok(()),
        }
    }

    pub(crate) fn stored_key(&self) -> Result<Option<Key>> {
        let Some(stored) = self.stored()? else { return Ok(None) };
        let key = self.derive(
            stored.phrase.expose_secret().parse()?,
            stored.has_passphrase || self.ask_passphrase,
            false,
        )?;
        if key.seed.signing_key().public() != stored.signing_public_key {
            let hint = if stored.has_passphrase {
                "try the passphrase again"
            } else {
                "it has no passphrase; give none"
            };
            return Err(Error::new(
                Code::KeyUnavailable,
                format_args!("that is not the passphrase of the key `{}`", self.name()),
                hint,
            ));
        }
        Ok(Some(key))
    }

    pub(crate) fn stored_phrase(&self) -> Result<Phrase> {
        self.stored()?.ok_or_else(|| self.absent())?.phrase.expose_secret().parse()
    }

    /// A phrase that the user has, from stdin or a hidden prompt, to be stored.
    pub(crate) fn typed(&self) -> Result<Key> {
        self.read_typed(true)
    }

    fn read_typed(&self, is_new: bool) -> Result<Key> {
        let phrase = match self.phrase_stdin && !io::stdin().is_terminal() {
            true => prompt::secret_from_stdin()?.expose_secret().parse()?,
            false => ask_for_phrase()?,
        };
        self.derive(phrase, self.ask_passphrase, is_new)
    }

    /// A new phrase, which the user has seen and confirmed.
    pub(crate) fn generated(&self) -> Result<Key> {
        prompt::require_terminal(
            "show a new phrase",
            "run it in a terminal, or give a phrase of yours with --phrase-stdin",
        )?;
        // Before anyone copies out 24 words for nothing.
        if self.stored()?.is_some() {
            return Err(self.taken());
        }
        let phrase = Phrase::generate();
        confirm(&phrase)?;
        self.derive(phrase, self.ask_passphrase, true)
    }

    /// Stores the key and reads it back. Storing the same key again changes nothing.
    pub(crate) fn save(&self, key: &Key) -> Result<()> {
        // A keyring cannot refuse to overwrite, so two of us must not both find the name free.
        private_file::make_folder(&places::data()?)?;
        let (store, public) = (self.place()?.open()?, key.seed.signing_key().public());
        let _lock = FileLock::acquire(places::data()?.join(".keys.lock"))?;
        if self.stored()?.is_none() {
            let phrase = key.phrase.to_secret();
            let public_part = json!({ "format": FORMAT.to_string(), "has_passphrase": key.has_passphrase, "signing_public_key": public }).to_string();
            // By hand, so that the words pass through no buffer that is not wiped. They need no escaping.
            let record =
                [r#"{"phrase":""#, phrase.expose_secret(), "\",", &public_part[1..]].concat();
            store.set(&SecretName::key(&self.name()), &record.into(), patience())?;
        }
        match self.stored()? {
            Some(stored) if stored.signing_public_key == public => Ok(()),
            Some(_) => Err(self.taken()),
            None => Err(self.absent()),
        }
    }

    fn stored(&self) -> Result<Option<Stored>> {
        let Some(text) = self.place()?.open()?.get(&SecretName::key(&self.name()), patience())?
        else {
            return Ok(None);
        };
        let name = format!("the key `{}`", self.name());
        let is_ours = FORMAT.is_of(text.expose_secret(), &name)?;
        let stored = serde_json::from_str(text.expose_secret()).ok().filter(|_| is_ours);
        stored.map(Some).ok_or_else(|| {
            Error::new(
                Code::KeyUnavailable,
                format_args!("{name} is damaged"),
                "import its phrase under another name, with --key",
            )
        })
    }

    /// Erases the stored phrase, for someone who shows which key they mean.
    pub(crate) fn remove(&self, confirmation: Option<PublicKey>) -> Result<()> {
        let public = self.stored()?.ok_or_else(|| self.absent())?.signing_public_key;
        if confirmation != Some(public) {
            let message =
                format!("removing the key `{}` cannot be undone without its phrase", self.name());
            return Err(usage::conflict(
                &message,
                &format!("if you are sure, add --confirm {public}"),
            ));
        }
        self.place()?.open()?.delete(&SecretName::key(&self.name()), patience())
    }

    fn derive(&self, phrase: Phrase, must_ask: bool, is_new: bool) -> Result<Key> {
        let passphrase = match must_ask || self.passphrase_env.is_some() {
            true => prompt::passphrase(
                "the phrase's passphrase",
                "--passphrase-env",
                self.passphrase_env.as_deref(),
                is_new,
            )?,
            false => SecretString::default(),
        };
        if self.passphrase_env.is_some() && passphrase.expose_secret().is_empty() {
            output::note("the passphrase is empty, which gives the same keys as none");
        }
        Ok(Key {
            seed: phrase.seed(passphrase.expose_secret()),
            phrase,
            has_passphrase: !passphrase.expose_secret().is_empty(),
        })
    }

    fn absent(&self) -> Error {
        let hint =
            "make one with `connect keys new` or `connect keys import`, or check --key and --store";
        Error::new(
            Code::KeyUnavailable,
            format_args!("no key named `{}` is stored", self.name()),
            hint,
        )
    }

    fn taken(&self) -> Error {
        let message = format_args!(
            "another key named `{}` is stored, and a key is never overwritten",
            self.name()
        );
        Error::new(
            Code::KeyExists,
            message,
            "choose another name with --key, or run `connect keys remove`",
        )
    }
}

/// Reads to an empty line: a pasted phrase may have several, and its first 12 words can pass alone.
fn ask_for_phrase() -> Result<Phrase> {
    prompt::require_terminal("ask for the phrase", "pipe it in with --phrase-stdin")?;
    output::message("Type or paste the recovery phrase, then an empty line. It is not shown.\n");
    let mut text = Zeroizing::new(String::with_capacity(4096));
    loop {
        let line = prompt::hidden("> ")?;
        text.extend([line.expose_secret(), "\n"]);
        if line.expose_secret().rsplit('\n').next().is_some_and(|last| last.trim().is_empty()) {
            return text.parse();
        }
    }
}

/// The words, numbered, four to a line.
pub(crate) fn sheet(phrase: &Phrase) -> Zeroizing<String> {
    let mut sheet = Zeroizing::new(String::with_capacity(1024));
    for (number, word) in (1..).zip(phrase.words()) {
        let gap = if number % 4 == 0 { "\n" } else { &"          "[word.len()..] };
        sheet.extend([&format!("{number:>3}. "), word, gap]);
    }
    sheet
}

fn confirm(phrase: &Phrase) -> Result<()> {
    let words: Vec<_> = phrase.words().collect();
    // One from each third, at places that reveal nothing of the words.
    let dice = agenttool_sdk::random_bytes::<3>();
    let places = [0, 1, 2].map(|third| third * 8 + usize::from(dice[third]) % 8);
    let page = Zeroizing::new(["Your recovery phrase. Whoever has it has your identity, and nothing else can bring that back.\n\n", &sheet(phrase), "\n"].concat());
    for _ in 0..3 {
        prompt::show_until_enter(&page, "Write it down, then press Enter. ")?;
        let answers = places.iter().map(|&place| {
            Ok(prompt::hidden(&format!("Word {}: ", place + 1))?
                .expose_secret()
                .trim()
                .eq_ignore_ascii_case(words[place]))
        });
        if answers.collect::<Result<Vec<_>>>()?.into_iter().all(|is_right| is_right) {
            return Ok(());
        }
        prompt::hidden("Those do not match. Press Enter to see the phrase again. ")?;
    }
    Err(Error::new(
        Code::InvalidPhrase,
        "the phrase was not confirmed, and was not stored",
        "run the command again for a new one",
    ))
}
