//! The real binary, real files and real TLS.
#![cfg(unix)]
#![cfg(test)]

mod account;
mod bindings;
mod continuity;
mod doctor;
mod formats;
mod hook;
mod hosted;
mod hosted_faults;
mod install;
mod limits;
mod mail;
mod mail_hosts;
mod mail_relay;
mod mail_under_stress;
mod mcp;
mod notes;
mod offline;
mod records;
mod saves;
mod saves_under_stress;
mod support;
mod tasks;
mod tasks_under_stress;
mod usage;
mod wake;
mod watch;
mod wrap;
