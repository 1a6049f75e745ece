//! Asking for secrets, and showing one, on a terminal only.

use std::{
    env,
    io::{self, IsTerminal},
    sync::atomic::{AtomicBool, Ordering},
};

use agenttool_sdk::{Code, Error, ExposeSecret, Result, SecretString, private_file, text};
use secrecy::zeroize::Zeroizing;

use crate::output;

const MAX_SECRET_BYTES: usize = 16 << 10;

static IS_FORBIDDEN: AtomicBool = AtomicBool::new(false);

/// For a process that a host runs: any terminal is the host's.
pub(crate) fn forbid() {
    IS_FORBIDDEN.store(true, Ordering::Relaxed);
}

pub(crate) fn require_terminal(what: &str, otherwise: &str) -> Result<()> {
    if io::stderr().is_terminal() && !IS_FORBIDDEN.load(Ordering::Relaxed) {
        return Ok(());
    }
    Err(Error::new(
        Code::TerminalRequired,
        format_args!("there is no terminal on which to {what}"),
        otherwise,
    ))
}

/// Reads one line without showing it.
pub(crate) fn hidden(prompt: &str) -> Result<SecretString> {
    rpassword::prompt_password(prompt).map(SecretString::from).map_err(|cause| {
        Error::new(
            Code::TerminalRequired,
            format_args!("cannot read from the terminal: {cause}"),
            "run it in a terminal",
        )
    })
}

/// A passphrase from the variable named, else from a prompt; twice if a slip could lock the user out.
pub(crate) fn passphrase(
    what: &str,
    flag: &str,
    variable: Option<&str>,
    is_new: bool,
) -> Result<SecretString> {
    if let Some(name) = variable {
        return env::var(name).map(SecretString::from).map_err(|_| {
            let message = format_args!("the variable that {flag} names is not set");
            Error::new(
                Code::CredentialUnavailable,
                message,
                "export it, and pass its name without a $",
            )
        });
    }
    require_terminal(
        &format!("ask for {what}"),
        &format!("name a variable that holds it with {flag}"),
    )?;
    let typed = hidden(&format!("Enter {what}: "))?;
    if is_new && hidden("Enter it again: ")?.expose_secret() != typed.expose_secret() {
        return Err(Error::new(
            Code::InvalidOptionValue,
            "the two entries differ",
            "run the command again",
        ));
    }
    Ok(typed)
}

pub(crate) fn secret_from_stdin() -> Result<SecretString> {
    let unreadable = |cause: &dyn std::fmt::Display| {
        Error::new(
            Code::InputUnavailable,
            format_args!("cannot read stdin: {cause}"),
            "pipe in the secret alone, as text",
        )
    };
    let bytes = Zeroizing::new(
        private_file::read_within(io::stdin().lock(), MAX_SECRET_BYTES)
            .map_err(|cause| unreadable(&cause))?,
    );
    Ok(text::decode(&bytes).map_err(|cause| unreadable(&cause))?.as_ref().into())
}

/// Shows a secret on the alternate screen, which leaves nothing in the scrollback, until Enter.
pub(crate) fn show_until_enter(secret: &str, prompt: &str) -> Result<()> {
    output::message("\x1b[?1049h\x1b[H");
    output::message(secret);
    let entered = hidden(prompt);
    output::message("\x1b[2J\x1b[?1049l");
    entered.map(drop)
}
