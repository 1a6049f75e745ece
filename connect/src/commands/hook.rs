//! `hook`: a session's context, in its host's envelope. It always exits 0.

use std::{
    env,
    ffi::OsString,
    fs::File,
    path::{Path, PathBuf},
    time::SystemTime,
};

use agenttool_sdk::{Code, Error, Result, frame};
use clap::Args;

use crate::{
    bindings::Binding,
    delivery::{self, Delivery},
    hosts::{CLAUDE_CODE, CURSOR, Host, payload::Payload, settings::Part, setup::Site},
    output, places,
    remote::HostedArgs,
    scope::FolderArg,
};

#[derive(Debug, Args)]
pub(crate) struct Hook {
    /// The host that runs the hook
    #[arg(long, value_name = "HOST", value_parser = Host::parser())]
    harness: &'static Host,
    #[command(flatten)]
    folder: FolderArg,
    /// Say nothing in a project that has no binding
    #[arg(long)]
    user: bool,
    /// The bindings file, if it is not in the usual place
    #[arg(long, value_name = "FILE")]
    bindings: Option<PathBuf>,
    /// Add who the identity is, where to start and its hosted handoff
    #[arg(long)]
    wake: bool,
    /// Deliver the notes alone, whatever target is set
    #[arg(long)]
    offline: bool,
    #[command(flatten)]
    hosted: HostedArgs,
}

impl Hook {
    pub(crate) fn run(self) -> String {
        crate::prompt::forbid();
        let payload = Payload::read();
        // Cursor runs Claude Code's hooks as well as its own.
        let reader = if *self.harness == CLAUDE_CODE && payload.is_from_cursor() {
            &CURSOR
        } else {
            self.harness
        };
        match self.deliver(reader, &payload) {
            Ok(envelope) => envelope,
            Err(unbound) if self.user && unbound.code() == Code::MissingDirectory => {
                reader.envelope("", None)
            }
            Err(failure) => failed(reader, &failure),
        }
    }

    fn deliver(&self, reader: &Host, payload: &Payload) -> Result<String> {
        let here = payload.folder().map_or_else(places::here, Ok)?;
        let scope = self.folder.scope_at(here.clone(), self.bindings.as_ref())?;
        if let Some(binding) = &scope.binding {
            // A try by hand does not show that the host trusts it.
            if !payload.is_by_hand {
                record_run(binding, self.harness, self.user);
            }
            if self.is_outranked(reader, binding, &here) {
                return Ok(reader.envelope("", None));
            }
        }
        let delivered = match self.offline {
            true => delivery::notes_alone(&scope).map(Delivery::from),
            false => delivery::for_hook(&scope, &self.hosted, self.wake || scope.wants_wake()),
        };
        let delivered = delivered.map_err(|fault| scope.explained(fault))?;
        delivered.failures().for_each(output::warning);
        let brief = delivery::brief(&scope, &self.hosted, &delivered)?;
        let message = (!brief.warnings.is_empty()).then(|| {
            format!("connect: {}. `connect doctor` says what to do.", brief.warnings.join("; "))
        });
        Ok(reader.envelope(&brief.text, message.as_deref()))
    }

    /// Of our hooks that one session starts, only the first of these speaks: the host's own before
    /// a borrowed one, and the project's before the user's.
    fn is_outranked(&self, reader: &Host, binding: &Binding, here: &Path) -> bool {
        let mut ranks =
            [reader, self.harness].into_iter().flat_map(|host| [(host, false), (host, true)]);
        let is_installed = |(host, is_user): (&Host, bool)| {
            if host.skips_new_hooks && !binding.last_run_file(host.name, is_user).exists() {
                return None;
            }
            // Claude Code's session may have moved from where its settings were read.
            let started_in = env::var_os("CLAUDE_PROJECT_DIR")
                .filter(|_| *host == CLAUDE_CODE)
                .map_or(here.into(), PathBuf::from);
            let site = if is_user { Site::user().ok()? } else { Site::project(started_in) };
            let argv = site.installed(host, Part::Hook).ok()??;
            // In the home directory the two sites are one file; and a moved program runs no more.
            (argv.contains(&"--user".to_owned()) == is_user && Path::new(&argv[0]).is_file())
                .then_some(())
        };
        ranks
            .by_ref()
            .take_while(|&rank| rank != (self.harness, self.user))
            .any(|rank| is_installed(rank).is_some())
    }
}

/// For `doctor`. A hook that cannot record its run still has a job to do.
fn record_run(binding: &Binding, host: &Host, is_user: bool) {
    let file =
        File::options().append(true).create(true).open(binding.last_run_file(host.name, is_user));
    let _ = file.and_then(|file| file.set_modified(SystemTime::now()));
}

fn failed(host: &Host, failure: &Error) -> String {
    output::message(&failure.report());
    let message = format!(
        "connect delivered no saved context. {}: {failure}; {}",
        failure.code(),
        failure.hint()
    );
    if host.shows_messages() {
        return host.envelope("", Some(&message));
    }
    let mut context = "The user has not been told of this failure:\n".to_owned();
    frame::block(&mut context, &message[..message.floor_char_boundary(2000)]);
    host.envelope(&context, None)
}

/// The envelope for a hook whose own arguments are wrong, if that is what these are.
pub(crate) fn after_wrong_usage(arguments: &[OsString], failure: &Error) -> Option<String> {
    let mut words = arguments.iter().skip(1).map(|word| word.to_str().unwrap_or_default());
    (words.next()? == "hook").then(|| {
        let host = words.find_map(|word| Host::named(word.trim_start_matches("--harness=")));
        failed(host.unwrap_or(&CLAUDE_CODE), failure)
    })
}
