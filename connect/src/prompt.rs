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

/// Reads a line without showing it, and any more that were pasted with it.
pub(crate) fn hidden(prompt: &str) -> Result<SecretString> {
    let read = || {
        let line = Zeroizing::new(rpassword::prompt_password(prompt)?);
        // Left unread, the rest of a paste would be run by the shell.
        let rest = pending_input()?;
        let rest = Zeroizing::new(
            String::from_utf8_lossy(&rest).replace("\r\n", "\n").replace('\r', "\n"),
        );
        let line_end = if rest.is_empty() { "" } else { "\n" };
        io::Result::Ok([&line, line_end, rest.strip_suffix('\n').unwrap_or(&rest)].concat().into())
    };
    read().map_err(|cause| {
        Error::new(
            Code::TerminalRequired,
            format_args!("cannot read from the terminal: {cause}"),
            "run the command again",
        )
    })
}

#[cfg(unix)]
fn pending_input() -> io::Result<Zeroizing<Vec<u8>>> {
    use rustix::termios::{
        LocalModes, OptionalActions::Now, SpecialCodeIndex, tcgetattr, tcsetattr,
    };

    let terminal = std::fs::File::open("/dev/tty")?;
    let usual = tcgetattr(&terminal)?;
    // Reads end after a tenth of a second with no input.
    let mut draining = usual.clone();
    draining.local_modes.remove(LocalModes::ICANON | LocalModes::ECHO);
    draining.special_codes[SpecialCodeIndex::VMIN] = 0;
    draining.special_codes[SpecialCodeIndex::VTIME] = 1;
    tcsetattr(&terminal, Now, &draining)?;
    let rest = private_file::read_within(&terminal, 1 << 20).map(Zeroizing::new);
    tcsetattr(&terminal, Now, &usual)?;
    rest
}

#[cfg(not(unix))]
fn pending_input() -> io::Result<Zeroizing<Vec<u8>>> {
    Ok(Zeroizing::default())
}

/// A passphrase from the variable named, else from a prompt; twice if a slip could lock the user out.
pub(crate) fn passphrase(
    what: &str,
    flag: &str,
    variable: Option<&str>,
    is_new: bool,
) -> Result<SecretString> {
    if let Some(Ok(value)) = variable.map(env::var) {
        return Ok(value.into());
    }
    let otherwise = format!("name a variable that holds it with {flag}");
    // A passphrase that a later process must find in the variable is not asked for instead.
    let may_ask = require_terminal(&format!("ask for {what}"), &otherwise);
    match variable {
        Some(name) if is_new || may_ask.is_err() => {
            // `--flag $SECRET` passes the secret, which can be a valid name too.
            let is_surely_a_name = !name.contains(|c: char| c.is_ascii_lowercase());
            let shown = if is_surely_a_name { format!(", {name},") } else { String::new() };
            let message = format_args!("the variable that {flag} names{shown} is not set");
            return Err(Error::new(
                Code::CredentialUnavailable,
                message,
                "export it, and pass its name without a $",
            ));
        }
        _ => may_ask?,
    }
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
    // Ctrl-C must not end the process while the secret is on the screen; it ends the prompt instead.
    let may_die = std::sync::Arc::new(AtomicBool::new(false));
    #[cfg(unix)]
    let guard = signal_hook::flag::register_conditional_default(
        signal_hook::consts::SIGINT,
        may_die.clone(),
    );
    #[cfg(unix)]
    guard.map_err(|cause| Error::new(Code::Internal, cause, "run the command again"))?;
    output::message("\x1b[?1049h\x1b[H");
    output::message(secret);
    let entered = hidden(prompt);
    output::message("\x1b[2J\x1b[?1049l");
    may_die.store(true, Ordering::Relaxed);
    entered.map(drop)
}
