//! One file for each command or family of commands.

pub(crate) mod bindings;
pub(crate) mod capsule;
pub(crate) mod completions;
pub(crate) mod context;
pub(crate) mod demo;
pub(crate) mod grant;
pub(crate) mod history;
pub(crate) mod hook;
pub(crate) mod hosted;
pub(crate) mod install;
pub(crate) mod keys;
pub(crate) mod login;
pub(crate) mod mail;
pub(crate) mod notes;
pub(crate) mod plans;
pub(crate) mod records;
pub(crate) mod register;
pub(crate) mod save;
pub(crate) mod slot;
pub(crate) mod task;
pub(crate) mod thread;
pub(crate) mod wake;
pub(crate) mod watch;
pub(crate) mod wrap;
