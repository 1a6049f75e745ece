//! OpenAI Responses.

use serde_json::Value;

use super::{
    raw::{self, Object},
    wire::{self, Insert, Progress, Step, Wire},
};
use crate::Result;

pub(super) struct Responses;

impl Wire for Responses {
    fn base_url(&self) -> (&'static str, &'static str) {
        ("https://api.openai.com", "/v1")
    }

    // Otherwise the provider keeps the request, and the Wake in it.
    fn set_defaults(&self, body: &mut Object<'_>) {
        if !body.has("store") {
            body.set("store", "false");
        }
    }

    fn read_instructions<'a>(&self, body: &Object<'a>) -> Result<Insert<'a>> {
        let theirs = body.given("instructions").map_or(Some(""), raw::escaped);
        let theirs = theirs.ok_or_else(|| raw::misshapen("instructions", "a string"))?;
        Ok(Box::new(move |body, parts| {
            let ours = parts.iter().map(|part| &*part.escaped);
            body.set("instructions", raw::paragraphs(ours.chain([theirs])));
        }))
    }

    fn route(&self, body: &mut Object<'_>, is_streamed: bool) -> Result<String> {
        Ok(wire::route_by_flag("/responses", body, is_streamed))
    }

    fn question(&self, request: &Value) -> String {
        match &request["input"] {
            Value::String(text) => text.clone(),
            turns => wire::text_of(&wire::last_user_turn(turns)["content"], "\n"),
        }
    }

    fn answer(&self, reply: &Value) -> String {
        let parts =
            || wire::items(&reply["output"]).iter().flat_map(|it| wire::items(&it["content"]));
        let said = parts().filter(|part| part["type"] == "output_text");
        let text: String = said.filter_map(|part| part["text"].as_str()).collect();
        if !text.is_empty() {
            return text;
        }
        let refusals = parts().filter_map(|part| part["refusal"].as_str());
        refusals.map(|why| format!("Refusal: {why}")).collect::<Vec<_>>().join("\n")
    }

    fn is_complete(&self, reply: &Value) -> bool {
        reply["status"].is_null() || reply["status"] == "completed"
    }

    fn read_event(&self, event: &Value) -> Step {
        let end = |progress| Step {
            whole_text: Some(self.answer(&event["response"])).filter(|text| !text.is_empty()),
            progress,
            ..Step::default()
        };
        match event["type"].as_str() {
            Some("response.output_text.delta") => {
                Step { text: wire::text_of(&event["delta"], ""), ..Step::default() }
            }
            Some("response.completed") => end(Progress::Ended),
            Some("response.incomplete") => end(Progress::GaveUp),
            _ => Step::default(),
        }
    }
}
