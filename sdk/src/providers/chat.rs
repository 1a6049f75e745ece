//! OpenAI Chat Completions.

use serde_json::Value;

use super::{
    raw::{self, Object},
    wire::{self, Insert, Progress, Step, Wire},
};
use crate::Result;

pub(super) struct Completions;

impl Wire for Completions {
    fn base_url(&self) -> (&'static str, &'static str) {
        super::responses::Responses.base_url()
    }

    // Many chat templates refuse the `developer` role, and any system message but the first.
    fn read_instructions<'a>(&self, body: &Object<'a>) -> Result<Insert<'a>> {
        let messages = body.given("messages").and_then(raw::elements);
        let messages = messages.ok_or_else(|| raw::misshapen("messages", "an array"))?;
        let leading: Vec<_> = messages.iter().map_while(|json| as_instruction(json)).collect();
        let contents: Vec<_> = leading.iter().filter_map(|it| it.given("content")).collect();
        if !contents.iter().all(|content| content.starts_with(['"', '['])) {
            return Err(raw::misshapen("content", "a string or an array of text parts"));
        }
        Ok(Box::new(move |body, parts| {
            let rest = &messages[leading.len()..];
            let mut first = leading.into_iter().next().unwrap_or_default();
            first.set("role", r#""system""#);
            first.set("content", merged(parts.iter().map(|part| &*part.escaped), &contents));
            body.set("messages", raw::array(&[first.to_json()], rest));
        }))
    }

    fn route(&self, body: &mut Object<'_>, is_streamed: bool) -> Result<String> {
        Ok(wire::route_by_flag("/chat/completions", body, is_streamed))
    }

    fn answer(&self, reply: &Value) -> String {
        let message = &wire::first_choice(&reply["choices"])["message"];
        match (wire::text_of(&message["content"], ""), message["refusal"].as_str()) {
            (text, Some(why)) if text.is_empty() => format!("Refusal: {why}"),
            (text, _) => text,
        }
    }

    fn read_event(&self, event: &Value) -> Step {
        let choice = wire::first_choice(&event["choices"]);
        Step {
            text: wire::text_of(&choice["delta"]["content"], ""),
            progress: match choice["finish_reason"].as_str() {
                None | Some("") => Progress::Answering,
                Some(_) => Progress::Answered,
            },
            ..Step::default()
        }
    }
}

fn as_instruction(message: &str) -> Option<Object<'_>> {
    let message = Object::parse(message).ok()?;
    let role = raw::string(message.given("role")?)?;
    matches!(&*role, "system" | "developer").then_some(message)
}

/// One string, unless the caller used parts, whose other members a string would lose.
fn merged<'t>(ours: impl Iterator<Item = &'t str>, theirs: &[&'t str]) -> String {
    if let Some(texts) = theirs.iter().map(|json| raw::escaped(json)).collect::<Option<Vec<_>>>() {
        return raw::paragraphs(ours.chain(texts));
    }
    let ours: Vec<_> = ours.map(|text| raw::text_block(text, "")).collect();
    let as_parts = |json: &&str| match raw::escaped(json) {
        Some(text) => vec![raw::text_block(text, "")],
        None => raw::elements(json).into_iter().flatten().map(str::to_owned).collect(),
    };
    raw::array(&ours, &theirs.iter().flat_map(as_parts).collect::<Vec<_>>())
}
