//! Gemini's `generateContent`.

use http::HeaderName;
use serde_json::Value;

use super::{
    raw::{self, Object},
    wire::{self, Insert, Progress, Step, Wire},
};
use crate::Result;

pub(super) struct GenerateContent;

impl Wire for GenerateContent {
    fn base_url(&self) -> (&'static str, &'static str) {
        ("https://generativelanguage.googleapis.com", "/v1beta")
    }

    fn key_header(&self) -> HeaderName {
        HeaderName::from_static("x-goog-api-key")
    }

    fn read_instructions<'a>(&self, body: &Object<'a>) -> Result<Insert<'a>> {
        // The provider reads either spelling, so we add to the one that is there.
        let key = match (body.has("systemInstruction"), body.has("system_instruction")) {
            (true, true) => {
                return Err(raw::refused("spells `systemInstruction` both ways", "keep one"));
            }
            (false, true) => "system_instruction",
            _ => "systemInstruction",
        };
        let misshapen = || raw::misshapen(key, r#"an object like {"parts": [{"text": "..."}]}"#);
        let mut content =
            Object::parse(body.given(key).unwrap_or("{}")).map_err(|_| misshapen())?;
        let theirs = match content.given("parts").unwrap_or("[]") {
            one if one.starts_with('{') => vec![one],
            list => raw::elements(list).ok_or_else(misshapen)?,
        };
        Ok(Box::new(move |body, parts| {
            let ours: Vec<_> =
                parts.iter().map(|part| format!(r#"{{"text":"{}"}}"#, part.escaped)).collect();
            content.set("parts", raw::array(&ours, &theirs));
            body.set(key, content.to_json());
        }))
    }

    // The model is named in the path, so its name must not be able to leave its segment.
    fn route(&self, body: &mut Object<'_>, is_streamed: bool) -> Result<String> {
        let model = body.given("model").and_then(raw::string).unwrap_or_default();
        let model = model.strip_prefix("models/").unwrap_or(&model);
        let is_plain = |byte: u8| byte.is_ascii_alphanumeric() || b"-._".contains(&byte);
        if model.is_empty() || !model.bytes().all(is_plain) {
            return Err(raw::misshapen("model", "a name of letters, digits, `-`, `.` and `_`"));
        }
        body.remove("model");
        body.remove("stream");
        let method = if is_streamed { "streamGenerateContent?alt=sse" } else { "generateContent" };
        Ok(format!("/models/{model}:{method}"))
    }

    fn question(&self, request: &Value) -> String {
        // A turn with no role is the user's.
        let turn = wire::items(&request["contents"]).iter().rfind(|turn| turn["role"] != "model");
        turn.map(|turn| wire::text_of(&turn["parts"], "\n")).unwrap_or_default()
    }

    fn answer(&self, reply: &Value) -> String {
        wire::text_of(&wire::first_choice(&reply["candidates"])["content"]["parts"], "")
    }

    fn is_complete(&self, reply: &Value) -> bool {
        reply["promptFeedback"]["blockReason"].is_null()
    }

    fn read_event(&self, event: &Value) -> Step {
        let progress = match wire::first_choice(&event["candidates"])["finishReason"] {
            _ if !self.is_complete(event) => Progress::GaveUp,
            Value::Null => Progress::Answering,
            _ => Progress::Answered,
        };
        Step { text: self.answer(event), progress, ..Step::default() }
    }
}
