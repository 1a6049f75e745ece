//! The real binary, real files and real TLS.
#![cfg(unix)]
#![cfg(test)]

mod hosted;
mod hosted_faults;
mod notes;
mod offline;
mod support;
mod usage;
