//! One file for each command or family of commands.

pub(crate) mod context;
pub(crate) mod demo;
pub(crate) mod notes;
