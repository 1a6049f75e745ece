//! `connect` hands a coding agent its context: arguments in, one SDK call, output out.

mod account;
mod arguments;
mod bindings;
mod cli;
mod commands;
mod delivery;
mod doctor;
mod editor;
mod git;
mod help;
mod hints;
mod hosts;
mod input;
mod mail;
mod mcp;
mod output;
mod places;
mod prompt;
mod remote;
mod runtime;
mod saving;
mod scope;
mod secret_store;
mod tasks;
mod usage;

use std::process::ExitCode;

use agenttool_sdk::Result;

use crate::{
    arguments::Invocation,
    commands::{context::Print, hook::Hook},
    output::Done,
};

fn main() -> ExitCode {
    let arguments: Vec<_> = std::env::args_os().collect();
    match run(&arguments).and_then(|done| output::data(&done.text).map(|_| done.status)) {
        Ok(status) => status.into(),
        Err(error) => {
            output::message(&error.report());
            ExitCode::from(if error.code().is_usage() { 2 } else { 1 })
        }
    }
}

/// Commands return their output whole, so a failure leaves stdout empty.
fn run(arguments: &[std::ffi::OsString]) -> Result<Done> {
    // These two start every session, and are worth a tenth of a millisecond.
    match arguments {
        [_, name, options @ ..] if name == "hook" => {
            arguments::parse_alone(options).map(|hook| Ok(Hook::run(hook)))
        }
        [_, options @ ..] if arguments::is_bare(options) => {
            arguments::parse_alone(options).map(Print::run)
        }
        _ => None,
    }
    .map_or_else(|| run_any(arguments), |text| text.map(Done::from))
}

/// Apart, so that its large stack frame is touched only when it runs.
#[inline(never)]
fn run_any(arguments: &[std::ffi::OsString]) -> Result<Done> {
    match arguments::parse(arguments) {
        Ok(Invocation::Help(text)) => Ok(text.into()),
        Ok(Invocation::Run(cli)) => cli.run(),
        Err(wrong) => commands::hook::after_wrong_usage(arguments, &wrong)
            .map(Done::from)
            .or_else(|| commands::mail::hook::after_wrong_usage(arguments, &wrong))
            .ok_or(wrong),
    }
}
