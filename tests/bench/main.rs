//! `cargo bench`: the release build against yardsticks run alongside it. `cargo bench -- WORD`
//! runs the groups whose name holds WORD.
//!
//! Times differ between machines, so each target is a ratio. A miss is printed and never fails.
#![allow(clippy::print_stdout, reason = "the figures are the output")]

mod commands;
mod context;
mod continuity;
mod hosts;
mod keys;
mod mail;
mod measure;
mod python;
mod records;
mod session;
mod tasks;
mod wake;

use agenttool_sdk::BoxError;

type Result<T = ()> = std::result::Result<T, BoxError>;
type Group = fn() -> Result;

const GROUPS: &[(&str, Group)] = &[
    ("offline", context::offline),
    ("hosted", context::hosted),
    ("library", context::library),
    ("hook", hosts::hook),
    ("mcp", hosts::mcp),
    ("save", hosts::save),
    ("commands", commands::commands),
    ("keys", keys::keys),
    ("wake", wake::wake),
    ("continuity", continuity::continuity),
    ("mail-wake", mail::wake),
    ("mail-peek", mail::peek),
    ("mail-relay", mail::relay),
    ("tasks", tasks::tasks),
    ("records", records::records),
];

fn main() -> Result {
    let arguments: Vec<String> = std::env::args().skip(1).collect();
    match &arguments[..] {
        [flag, command @ ..] if flag == measure::PEAK_MEMORY_FLAG => {
            return measure::report_peak_memory(command);
        }
        [flag, folder] if flag == mail::NOTIFY_FLAG => return mail::print_notifications(folder),
        _ => {}
    }
    let words: Vec<_> = arguments.iter().filter(|word| !word.starts_with('-')).collect();
    for (name, group) in GROUPS {
        if words.is_empty() || words.iter().any(|word| name.contains(*word)) {
            println!("\n== {name}");
            group()?;
        }
    }
    Ok(())
}
