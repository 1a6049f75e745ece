//! Puts an agent's Wake, its merged [`Context`](crate::Context) or both into a model request.
//!
//! | You have | Use |
//! |---|---|
//! | The text, and your own HTTP client | [`Provider::wrap`], which is pure |
//! | A [`Client`](crate::Client), and your own HTTP client | [`Wrapper`], which fetches the Wake |
//! | No provider client | [`Sender`], which also sends, streams and traces |
//!
//! ```
//! # #[cfg(feature = "sandbox")]
//! # #[tokio::main(flavor = "current_thread")]
//! # async fn main() -> agenttool_sdk::Result<()> {
//! use agenttool_sdk::{providers::{Provider, Wrapper}, sandbox::Sandbox};
//!
//! # let sandbox = Sandbox::start()?;
//! # sandbox.remember("Deploys run on Tuesdays.");
//! # let client = sandbox.client();
//! let wrapper = Wrapper::new(client, Provider::OpenAi);
//! let body = wrapper.wrap(r#"{"model": "m", "input": "When do we deploy?"}"#).await?;
//! assert!(body.contains("Deploys run on Tuesdays."));
//! # Ok(())
//! # }
//! # #[cfg(not(feature = "sandbox"))]
//! # fn main() {}
//! ```
//!
//! Nothing that a model says is scanned for commands, so it cannot cause a write.

mod anthropic;
mod call;
mod chat;
mod draft;
mod gemini;
mod preamble;
mod provider;
mod raw;
mod responses;
mod sender;
mod stream;
mod trace;
mod wire;
mod wrapper;

pub use call::{ModelCall, ModelReply};
pub use draft::Draft;
pub use preamble::Preamble;
pub use provider::Provider;
pub use sender::{Sender, SenderBuilder};
pub use stream::{ModelEvent, ModelStream, StreamEnd};
pub use trace::{TraceOptions, Traced};
pub use wrapper::Wrapper;
