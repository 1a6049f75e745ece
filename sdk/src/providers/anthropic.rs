//! Anthropic Messages.

use std::borrow::Cow;

use http::HeaderName;
use memchr::memmem;
use serde_json::Value;

use super::{
    raw::{self, Object},
    wire::{self, Insert, Progress, Step, Wire},
};
use crate::Result;

const MAX_MARKERS: usize = 4;
const MARKER: &str = r#","cache_control":{"type":"ephemeral"}"#;
/// Deeper than any block nests, and shallow enough for any stack.
const MAX_DEPTH: usize = 16;

pub(super) struct Messages;

impl Wire for Messages {
    fn base_url(&self) -> (&'static str, &'static str) {
        ("https://api.anthropic.com", "/v1")
    }

    fn key_header(&self) -> HeaderName {
        HeaderName::from_static("x-api-key")
    }

    // Later versions refuse `temperature`, `top_p` and `top_k`.
    fn default_headers(&self) -> &'static [(&'static str, &'static str)] {
        &[("anthropic-version", "2023-06-01")]
    }

    fn read_instructions<'a>(&self, body: &Object<'a>) -> Result<Insert<'a>> {
        let theirs = system_blocks(body.given("system").unwrap_or("[]"))?;
        Ok(Box::new(move |body, parts| {
            let cacheable = parts.iter().rposition(|part| part.is_cacheable);
            let marked = cacheable.filter(|_| has_room_for_marker(body, &theirs));
            let marker = |at| if marked == Some(at) { MARKER } else { "" };
            let ours = parts.iter().enumerate();
            let ours: Vec<_> =
                ours.map(|(at, part)| raw::text_block(&part.escaped, marker(at))).collect();
            body.set("system", raw::array(&ours, &theirs));
        }))
    }

    fn route(&self, body: &mut Object<'_>, is_streamed: bool) -> Result<String> {
        Ok(wire::route_by_flag("/messages", body, is_streamed))
    }

    fn answer(&self, reply: &Value) -> String {
        wire::text_of(&reply["content"], "\n")
    }

    fn read_event(&self, event: &Value) -> Step {
        Step {
            text: wire::text_of(&event["delta"]["text"], ""),
            starts_text_block: event["content_block"]["type"] == "text",
            progress: match event["type"].as_str() {
                Some("message_stop") => Progress::Ended,
                _ => Progress::Answering,
            },
            ..Step::default()
        }
    }
}

/// The caller's `system` as blocks, less the blank ones that the provider refuses.
fn system_blocks(system: &str) -> Result<Vec<Cow<'_, str>>> {
    let is_blank = |json| raw::string(json).is_some_and(|text| text.trim().is_empty());
    if let Some(text) = raw::escaped(system) {
        return Ok(Vec::from_iter((!is_blank(system)).then(|| raw::text_block(text, "").into())));
    }
    let blocks = raw::elements(system)
        .ok_or_else(|| raw::misshapen("system", "a string or an array of text blocks"))?;
    let text = |block| Object::parse(block).ok()?.given("text");
    Ok(blocks
        .into_iter()
        .filter(|block| !text(block).is_some_and(is_blank))
        .map(Cow::from)
        .collect())
}

/// Whether one more five-minute marker, at the head of `system`, leaves the request valid.
fn has_room_for_marker(body: &Object<'_>, system: &[Cow<'_, str>]) -> bool {
    let (mut before, mut after) = (Markers::default(), Markers::default());
    body.given("tools").inspect(|tools| before.search(tools, MAX_DEPTH));
    let later = system.iter().map(AsRef::as_ref).chain(body.given("messages"));
    later.for_each(|json| after.search(json, MAX_DEPTH));
    after.count_own(body);
    before.count + after.count < MAX_MARKERS && !after.has_longer_life
}

#[derive(Default)]
struct Markers {
    count: usize,
    has_longer_life: bool,
}

impl Markers {
    /// Follows only the members that hold blocks: a tool's schema or input may use the same key.
    fn search(&mut self, json: &str, depth: usize) {
        if depth == 0 || !may_name_a_marker(json) {
            return;
        }
        if let Some(items) = raw::elements(json) {
            items.into_iter().for_each(|item| self.search(item, depth - 1));
        } else if json.starts_with('{')
            && let Ok(block) = Object::parse(json)
        {
            self.count_own(&block);
            let inner = ["content", "source"].into_iter().filter_map(|key| block.given(key));
            inner.for_each(|json| self.search(json, depth - 1));
        }
    }

    fn count_own(&mut self, holder: &Object<'_>) {
        let Some(marker) = holder.given("cache_control") else { return };
        let life = Object::parse(marker).ok().and_then(|marker| raw::string(marker.given("ttl")?));
        self.count += 1;
        self.has_longer_life |= life.is_some_and(|life| life != "5m");
    }
}

/// Spares parsing a long conversation. Any letter of the key could be written as an escape.
fn may_name_a_marker(json: &str) -> bool {
    let json = json.as_bytes();
    memmem::find(json, b"cache_control").is_some()
        || memmem::find_iter(json, br"\u00").any(|at| matches!(json.get(at + 4), Some(b'5'..=b'7')))
}
