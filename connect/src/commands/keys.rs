//! `keys`.

use std::{
    io::{self, IsTerminal},
    path::PathBuf,
};

use agenttool_sdk::{
    Code, Digest, Error, Result,
    keys::{PublicKey, Signature, scheme},
};
use clap::{Args, Subcommand};
use serde_json::json;

use crate::{
    account::key::{self, Key, KeyArgs},
    input,
    output::Report,
    prompt, usage,
};

const MAX_MESSAGE_BYTES: usize = 64 << 20;

#[derive(Debug, Subcommand)]
#[command(defer = true)]
pub(crate) enum KeysCommand {
    /// Make a recovery phrase, confirm it, and store it
    New(WithKey),
    /// Store a recovery phrase that you have
    Import(WithKey),
    /// Show the stored phrase again, on a terminal only
    Export(WithKey),
    /// Print the public keys
    Show(WithKey),
    /// Erase a stored phrase
    Remove {
        /// The key's signing public key, to show that you mean it
        #[arg(long, value_name = "KEY")]
        confirm: Option<PublicKey>,
        #[command(flatten)]
        with: WithKey,
    },
    /// Sign a file, stdin or a digest
    Sign(Sign),
    /// Check a signature
    Verify(Verify),
}

#[derive(Debug, Args)]
pub(crate) struct WithKey {
    #[command(flatten)]
    report: Report,
    #[command(flatten)]
    key: KeyArgs,
}

#[derive(Debug, Args)]
struct Message {
    /// The file [default: stdin]
    file: Option<PathBuf>,
    /// A protocol's own digest, in hex. A signature of it can authorise a request
    #[arg(long, value_name = "SHA256", conflicts_with = "file")]
    digest: Option<Digest>,
}

#[derive(Debug, Args)]
pub(crate) struct Sign {
    #[command(flatten)]
    message: Message,
    #[command(flatten)]
    with: WithKey,
}

#[derive(Debug, Args)]
pub(crate) struct Verify {
    #[command(flatten)]
    message: Message,
    /// The signer's public key, in base64
    #[arg(long, value_name = "KEY")]
    public_key: PublicKey,
    /// The signature, in base64
    #[arg(long)]
    signature: Signature,
    #[command(flatten)]
    report: Report,
}

impl Message {
    fn digest(&self) -> Result<Digest> {
        self.digest.map_or_else(
            || Ok(scheme::message(&input::bytes(self.file.as_deref(), MAX_MESSAGE_BYTES)?)),
            Ok,
        )
    }
}

impl KeysCommand {
    pub(crate) fn run(self) -> Result<String> {
        match self {
            Self::New(with) if with.key.phrase_stdin => {
                Err(usage::conflict("`keys new` makes its own phrase", "use `connect keys import`"))
            }
            Self::New(with) => with.store(&with.key.generated()?),
            Self::Import(with) => with.store(&with.key.typed()?),
            Self::Show(with) => Ok(with.public_keys(&with.key.key()?)),
            Self::Remove { confirm, with } => {
                with.key.remove(confirm)?;
                let name = with.key.name();
                Ok(with
                    .report
                    .text(&json!({ "removed": name }), || format!("Removed the key `{name}`.\n")))
            }
            Self::Export(with) => {
                let otherwise = "run it in a terminal, with nothing redirected";
                prompt::require_terminal("show the phrase", otherwise)?;
                if !io::stdout().is_terminal() {
                    return Err(Error::new(
                        Code::TerminalRequired,
                        "the phrase is never written to a file or a pipe",
                        otherwise,
                    ));
                }
                prompt::show_until_enter(
                    &key::sheet(&with.key.stored_phrase()?),
                    "\nPress Enter to hide it. ",
                )
                .map(|()| String::new())
            }
            Self::Sign(Sign { message, with }) => {
                if message.file.is_none() && message.digest.is_none() {
                    with.key.leave_stdin_alone()?;
                }
                let (digest, key) = (message.digest()?, with.key.key()?.seed.signing_key());
                let signature = key.sign(&digest);
                let signed = json!({ "signature": signature, "signing_public_key": key.public(), "digest": digest });
                Ok(with.report.text(&signed, || format!("{signature}\n")))
            }
            Self::Verify(Verify { message, public_key, signature, report }) => {
                public_key.verify(&message.digest()?, &signature)?;
                Ok(report
                    .text(&json!({ "valid": true }), || "The signature is valid.\n".to_owned()))
            }
        }
    }
}

impl WithKey {
    fn store(&self, key: &Key) -> Result<String> {
        self.key.save(key)?;
        crate::output::note(&format!("the phrase is stored in {}", self.key.place()?.open()?));
        Ok(self.public_keys(key))
    }

    fn public_keys(&self, key: &Key) -> String {
        let (signing, sealing) = (key.seed.signing_key().public(), key.seed.box_key().public());
        let keys = json!({ "signing_public_key": signing, "box_public_key": sealing });
        self.report.text(&keys, || {
            format!("Signing public key: {signing}\nBox public key:     {sealing}\n")
        })
    }
}
