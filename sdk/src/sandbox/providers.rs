//! Stand-ins for the model providers. Each gives a set answer, and refuses what the real one does.

use std::collections::HashSet;

use http::{HeaderValue, header};
use serde_json::{Value, json};

use super::{
    reply::{self, Reply, bearer, header_of},
    state::State,
};
use crate::{Credential, ExposeSecret, transport::Request};

pub(super) const BASE_PATH: &str = "/providers/v1";

#[derive(Debug)]
pub(super) struct Models {
    pub(super) key: Credential,
    pub(super) answer: String,
    pub(super) last_request: Option<Request>,
    stored_responses: HashSet<String>,
}

impl Default for Models {
    fn default() -> Self {
        let key = format!("model-{}", uuid::Uuid::new_v4().simple());
        Self {
            key: key.parse().expect("the key is visible ASCII"),
            answer: "This is the sandbox's answer.".to_owned(),
            last_request: None,
            stored_responses: HashSet::new(),
        }
    }
}

/// A status, the provider's name for the fault, and its words.
type Fault = (u16, &'static str, &'static str);

/// One answer in both forms. An event with a `type` is sent under that name.
struct Answer {
    whole: Value,
    events: Vec<Value>,
}

/// The reply, if `request` is for a provider.
pub(super) fn answer(state: &mut State, request: &Request) -> Option<Reply> {
    let route = request.uri().path().strip_prefix(BASE_PATH)?;
    let models = &mut state.models;
    models.last_request = Some(request.clone());
    let body: Value = serde_json::from_slice(request.body()).unwrap_or_default();
    let method = route.strip_prefix("/models/").and_then(|rest| Some(rest.split_once(':')?.1));
    let key = match (route, method) {
        ("/messages", _) => header_of(request, "x-api-key").unwrap_or(bearer(request)),
        (_, Some(_)) => header_of(request, "x-goog-api-key").unwrap_or_default(),
        _ => bearer(request),
    };
    let outcome = match (route, method) {
        _ if key != models.key.expose_secret() => Err((401, "invalid_api_key", "the key is wrong")),
        _ if !body.is_object() => Err(invalid("the body is not a JSON object")),
        ("/messages", _) => messages(request, &body, &models.answer),
        ("/responses", _) => responses(models, &body),
        ("/chat/completions", _) => chat(&body, &models.answer),
        (_, Some("generateContent" | "streamGenerateContent")) => gemini(&body, &models.answer),
        _ => Err((404, "not_found", "there is no such route")),
    };
    Some(match outcome {
        Ok(answer) if body["stream"] == true || method == Some("streamGenerateContent") => {
            stream(&answer.events, route == "/chat/completions")
        }
        Ok(answer) => reply::json(200, &answer.whole),
        Err((status, name, message)) => {
            let error = match (route, method) {
                ("/messages", _) => json!({ "type": name, "message": message }),
                (_, Some(_)) => json!({ "code": status, "status": name, "message": message }),
                _ => json!({ "type": "invalid_request_error", "code": name, "message": message }),
            };
            reply::json(status, &json!({ "error": error }))
        }
    })
}

fn messages(request: &Request, body: &Value, text: &str) -> Result<Answer, Fault> {
    let version = header_of(request, "anthropic-version").ok_or(invalid("no version header"))?;
    let samples = ["temperature", "top_p", "top_k"].iter().any(|key| !body[key].is_null());
    require(version < "2026-10-21" || !samples, "this version takes no sampling settings")?;
    let system = &body["system"];
    require(system.is_null() || system.is_string() || system.is_array(), "system is malformed")?;
    let is_said = |block: &Value| block["text"].as_str().is_some_and(|it| !it.trim().is_empty());
    require(each(system).all(is_said), "a system block is blank")?;
    let mut metadata = body["metadata"].as_object().into_iter().flatten();
    require(metadata.all(|(key, _)| key == "user_id"), "metadata has only user_id")?;

    let blocks = each(&body["messages"]).flat_map(|message| each(&message["content"]));
    let blocks = blocks.flat_map(|block| each(&block["content"]).chain([block]));
    let holders = each(&body["tools"]).chain(each(system)).chain(blocks).chain([body]);
    let markers = holders.map(|holder| &holder["cache_control"]).filter(|it| !it.is_null());
    let are_short: Vec<_> = markers.map(|marker| marker["ttl"] != "1h").collect();
    require(are_short.len() <= 4, "there are over 4 cache markers")?;
    require(are_short.is_sorted(), "a 1h cache marker follows a 5m one")?;

    let block = |text| json!({ "type": "text", "text": text });
    let message = |content| json!({ "id": "msg_1", "type": "message", "role": "assistant", "content": content });
    let mut events = vec![
        json!({ "type": "message_start", "message": message(vec![]) }),
        json!({ "type": "content_block_start", "index": 0, "content_block": block("") }),
        json!({ "type": "ping" }),
    ];
    events.extend(words(text).map(|word| {
        json!({ "type": "content_block_delta", "index": 0, "delta": { "type": "text_delta", "text": word } })
    }));
    events.extend([
        json!({ "type": "content_block_stop", "index": 0 }),
        json!({ "type": "message_delta", "delta": { "stop_reason": "end_turn" } }),
        json!({ "type": "message_stop" }),
    ]);
    Ok(Answer { whole: message(vec![block(text)]), events })
}

fn responses(models: &mut Models, body: &Value) -> Result<Answer, Fault> {
    let instructions = &body["instructions"];
    require(instructions.is_null() || instructions.is_string(), "instructions is not a string")?;
    check_openai_metadata(body)?;
    if body["previous_response_id"].as_str().is_some_and(|id| !models.stored_responses.contains(id))
    {
        return Err((400, "previous_response_not_found", "that response was not stored"));
    }
    let id = format!("resp_{}", uuid::Uuid::new_v4().simple());
    if body["store"] != false {
        models.stored_responses.insert(id.clone());
    }
    let content = json!([{ "type": "output_text", "text": models.answer, "annotations": [] }]);
    let output = json!([{ "type": "message", "role": "assistant", "content": content }]);
    let whole = json!({ "id": id, "object": "response", "status": "completed", "output": output });
    let events = words(&models.answer)
        .map(|word| json!({ "type": "response.output_text.delta", "delta": word }))
        .chain([json!({ "type": "response.completed", "response": whole })]);
    Ok(Answer { events: events.collect(), whole })
}

/// As strict as the chat templates of local servers.
fn chat(body: &Value, text: &str) -> Result<Answer, Fault> {
    check_openai_metadata(body)?;
    let roles = || each(&body["messages"]).map(|message| &message["role"]);
    require(roles().all(|role| role != "developer"), "the template has no developer role")?;
    require(roles().skip(1).all(|role| role != "system"), "a system message must be first")?;
    let reply = |object, key: &str, said, finish: Option<&str>| {
        let choice = json!({ "index": 0, key: said, "finish_reason": finish });
        json!({ "id": "chatcmpl-1", "object": object, "created": 0, "model": body["model"], "choices": [choice] })
    };
    let chunk = |delta, finish| reply("chat.completion.chunk", "delta", delta, finish);
    let events = words(text).map(|word| chunk(json!({ "content": word }), None));
    let message = json!({ "role": "assistant", "content": text });
    Ok(Answer {
        events: events.chain([chunk(json!({}), Some("stop"))]).collect(),
        whole: reply("chat.completion", "message", message, Some("stop")),
    })
}

fn gemini(body: &Value, text: &str) -> Result<Answer, Fault> {
    let is_known = |turn: &Value| matches!(turn["role"].as_str(), None | Some("user" | "model"));
    require(each(&body["contents"]).all(is_known), "a role is user or model")?;
    require(body["metadata"].is_null() && body["stream"].is_null(), "a field is unknown")?;
    let reply = |text, finish: Option<&str>| {
        let content = json!({ "role": "model", "parts": [{ "text": text }] });
        json!({ "candidates": [{ "content": content, "finishReason": finish }] })
    };
    let events = words(text).map(|word| reply(word, None)).chain([reply("", Some("STOP"))]);
    Ok(Answer { events: events.collect(), whole: reply(text, Some("STOP")) })
}

fn check_openai_metadata(body: &Value) -> Result<(), Fault> {
    let pairs = body["metadata"].as_object();
    let fits = pairs.is_none_or(|pairs| pairs.len() <= 16 && pairs.values().all(Value::is_string));
    require(fits, "metadata holds up to 16 strings")
}

fn stream(events: &[Value], ends_with_done: bool) -> Reply {
    let frames = events.iter().map(|event| match event["type"].as_str() {
        Some(name) => format!("event: {name}\ndata: {event}\n\n"),
        None => format!("data: {event}\r\n\r\n"),
    });
    let done = ends_with_done.then(|| "data: [DONE]\n\n".to_owned());
    let mut reply = Reply::new(frames.chain(done).collect::<String>().into());
    reply.headers_mut().insert(header::CONTENT_TYPE, HeaderValue::from_static("text/event-stream"));
    reply
}

fn words(text: &str) -> impl Iterator<Item = &str> {
    text.split_inclusive(' ')
}

fn each(list: &Value) -> impl Iterator<Item = &Value> {
    list.as_array().into_iter().flatten()
}

fn invalid(message: &'static str) -> Fault {
    (400, "invalid_request_error", message)
}

fn require(holds: bool, otherwise: &'static str) -> Result<(), Fault> {
    if holds { Ok(()) } else { Err(invalid(otherwise)) }
}
