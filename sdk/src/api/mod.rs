//! The hosted API: one [`Client`], and one thin file for each resource.

mod client;
mod local_context;

pub use client::{Client, ClientBuilder};
