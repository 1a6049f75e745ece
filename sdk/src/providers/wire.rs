//! What differs from one provider to the next.

use http::{HeaderName, header};
use serde_json::Value;

use super::{preamble::Part, raw::Object};
use crate::Result;

/// Puts the text into the body whose instructions were read. It is given at least one part.
pub(super) type Insert<'a> = Box<dyn FnOnce(&mut Object<'a>, &[&Part]) + Send + Sync + 'a>;

pub(super) trait Wire: Sync {
    /// The provider's own origin, and the path before [`Self::route`].
    fn base_url(&self) -> (&'static str, &'static str);

    fn key_header(&self) -> HeaderName {
        header::AUTHORIZATION
    }

    fn default_headers(&self) -> &'static [(&'static str, &'static str)] {
        &[]
    }

    /// Sets what holds whether or not any text is added.
    fn set_defaults(&self, _body: &mut Object<'_>) {}

    /// Reads the caller's instructions. Apart from inserting, so that a body is refused before
    /// anything is fetched for it.
    fn read_instructions<'a>(&self, body: &Object<'a>) -> Result<Insert<'a>>;

    /// The path to post to, once `body` is made to agree with it.
    fn route(&self, body: &mut Object<'_>, is_streamed: bool) -> Result<String>;

    /// The text of the last user turn.
    fn question(&self, request: &Value) -> String {
        text_of(&last_user_turn(&request["messages"])["content"], "\n")
    }

    /// The text of a whole reply.
    fn answer(&self, reply: &Value) -> String;

    /// Whether a whole reply is the model's last word.
    fn is_complete(&self, _reply: &Value) -> bool {
        true
    }

    fn read_event(&self, event: &Value) -> Step;
}

/// What one event of a stream means.
#[derive(Default)]
pub(super) struct Step {
    pub(super) text: String,
    /// The answer in full, where the provider repeats it.
    pub(super) whole_text: Option<String>,
    pub(super) starts_text_block: bool,
    pub(super) progress: Progress,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Progress {
    #[default]
    Answering,
    /// The answer is whole, though events such as usage figures may follow.
    Answered,
    /// The provider ended the stream and called the answer incomplete.
    GaveUp,
    Ended,
}

/// For the providers that take `stream` in the body.
pub(super) fn route_by_flag(path: &str, body: &mut Object<'_>, is_streamed: bool) -> String {
    if is_streamed {
        body.set("stream", "true");
    }
    path.to_owned()
}

/// The part of a reply or an event that reports an error, if any does.
pub(super) fn error_in(said: &Value) -> Option<Value> {
    if let Some(holder) = [said, &said["response"]].into_iter().find(|it| !it["error"].is_null()) {
        return Some(serde_json::json!({ "error": holder["error"] }));
    }
    let has_failed = said["status"] == "failed" || said["type"] == "response.failed";
    let error = || serde_json::json!({ "code": said["code"], "message": said["message"] });
    (has_failed || said["type"] == "error").then(|| serde_json::json!({ "error": error() }))
}

pub(super) fn items(list: &Value) -> &[Value] {
    list.as_array().map_or(&[], Vec::as_slice)
}

/// The first of several alternative answers, which in a stream need not be listed first.
pub(super) fn first_choice(choices: &Value) -> &Value {
    let is_first = |choice: &&Value| choice["index"].as_u64().unwrap_or(0) == 0;
    items(choices).iter().find(is_first).unwrap_or(&Value::Null)
}

pub(super) fn last_user_turn(turns: &Value) -> &Value {
    items(turns).iter().rfind(|turn| turn["role"] == "user").unwrap_or(&Value::Null)
}

/// Content that is a string, or the text of its parts less a model's thoughts.
pub(super) fn text_of(content: &Value, separator: &str) -> String {
    if let Some(text) = content.as_str() {
        return text.to_owned();
    }
    let said = items(content).iter().filter(|part| part["thought"] != true);
    let texts = said.filter_map(|part| part["text"].as_str()).filter(|text| !text.is_empty());
    texts.collect::<Vec<_>>().join(separator)
}
