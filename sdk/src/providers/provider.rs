//! The request shapes that we know.

use super::{Draft, Preamble, anthropic, chat, gemini, responses, wire::Wire};
use crate::{Result, api::WakeFormat};

/// A model API, by the shape of its requests.
#[derive(
    Clone,
    Copy,
    Debug,
    PartialEq,
    Eq,
    Hash,
    strum::Display,
    strum::EnumString,
    strum::VariantNames,
    strum::VariantArray,
)]
#[non_exhaustive]
pub enum Provider {
    /// Anthropic Messages. The text leads `system`.
    #[strum(serialize = "anthropic")]
    Anthropic,
    /// OpenAI Responses. The text leads `instructions`, and an absent `store` becomes `false`.
    #[strum(serialize = "openai")]
    OpenAi,
    /// OpenAI Chat Completions, which Ollama, vLLM and llama.cpp also speak. The text leads a
    /// single first `system` message.
    #[strum(serialize = "openai-chat")]
    OpenAiChat,
    /// Gemini. The text leads `systemInstruction`.
    #[strum(serialize = "gemini")]
    Gemini,
}

impl Provider {
    /// Puts `preamble` before the instructions in `body`, a JSON object.
    ///
    /// Every other member keeps its place and its exact spelling. The controls in
    /// `metadata.agenttool` are removed: see [`Draft`].
    ///
    /// ```
    /// use agenttool_sdk::providers::{Preamble, Provider};
    ///
    /// let preamble = Preamble::new().text("You are Wren.");
    /// let body = Provider::OpenAi.wrap(r#"{"instructions":"Be brief.","top_p":1.0}"#, &preamble)?;
    /// assert_eq!(body, r#"{"instructions":"You are Wren.\n\nBe brief.","top_p":1.0,"store":false}"#);
    /// # Ok::<(), agenttool_sdk::Error>(())
    /// ```
    ///
    /// # Errors
    /// As [`Draft::parse`].
    pub fn wrap(self, body: &str, preamble: &Preamble) -> Result<String> {
        Ok(Draft::parse(self, body)?.finish(preamble))
    }

    /// The form of the Wake that is made for this provider.
    pub fn wake_format(self) -> WakeFormat {
        match self {
            Self::Anthropic => WakeFormat::Anthropic,
            Self::OpenAi | Self::OpenAiChat => WakeFormat::OpenAi,
            Self::Gemini => WakeFormat::Gemini,
        }
    }

    pub(super) fn wire(self) -> &'static dyn Wire {
        match self {
            Self::Anthropic => &anthropic::Messages,
            Self::OpenAi => &responses::Responses,
            Self::OpenAiChat => &chat::Completions,
            Self::Gemini => &gemini::GenerateContent,
        }
    }
}
