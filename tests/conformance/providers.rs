//! What the official wrappers sent to a provider and wrote to AgentTool.

use std::{
    fs,
    path::Path,
    sync::{Arc, Mutex},
};

use agenttool_sdk::{
    Client, Credential, Result,
    api::WakeRequest,
    providers::{Sender, Traced},
    transport::{Body, Request, Transport, http},
};
use libtest_mimic::Trial;
use serde_json::{Value, json};

use crate::{Difference, load, text, trials_of};

pub(crate) fn trials(root: &Path) -> Vec<Trial> {
    let mut paths: Vec<_> =
        fs::read_dir(root.join("providers")).unwrap().map(|entry| entry.unwrap().path()).collect();
    paths.sort();
    let cases = paths.iter().map(|path| {
        let mut case = load(path);
        case["name"] = json!(path.file_stem().unwrap().to_str());
        case["expect"] = json!({
            "request_out": case["request_out"],
            "wake_requests": case["wake_requests"],
            "writes": case["writes"],
            "trace_id": case["receipt"]["trace_id"],
            "fails": case["fails"] == true,
        });
        case
    });
    let cases: Vec<_> = cases.collect();
    trials_of("providers", &json!(cases), &differences(&cases), run)
}

fn differences(cases: &[Value]) -> Vec<Difference> {
    let case = |name: &str| cases.iter().find(|case| case["name"] == name).unwrap();
    let wake = |name| case(name)["wake_response"]["system"].clone();
    let mut list = Vec::new();

    // Model output never drives a write.
    for name in [
        "anthropic-markup-chronicle-approved",
        "anthropic-markup-default",
        "defect-anthropic-markup-quoted-in-code-fence",
    ] {
        list.push((name, "/writes", json!([])));
    }
    // The Wake's marker gives way where the provider would refuse it.
    for name in [
        "defect-anthropic-1h-message-after-wake",
        "defect-anthropic-1h-system-after-wake",
        "defect-anthropic-five-breakpoints",
    ] {
        let unmarked = json!({ "type": "text", "text": wake(name)[0]["text"] });
        list.push((name, "/request_out/system/0", unmarked));
    }
    // A blank prompt adds no block.
    for name in ["defect-anthropic-blank-string-system", "defect-anthropic-empty-string-system"] {
        list.push((name, "/request_out/system", wake(name)));
    }
    // Instructions that would be lost are refused, before any request.
    let name = "defect-anthropic-object-system-dropped";
    list.extend([
        (name, "/request_out", Value::Null),
        (name, "/wake_requests", json!([])),
        (name, "/fails", json!(true)),
    ]);
    // Streams and background calls work.
    for (name, flag) in [("openai-stream", "stream"), ("openai-background", "background")] {
        let mut expect = case("openai-no-instructions")["expect"].clone();
        expect["request_out"][flag] = json!(true);
        list.push((name, "", expect));
    }
    // Any stream can be traced.
    let traced_stream = case("anthropic-stream-helper-with-trace")["expect"].clone();
    list.push(("anthropic-raw-stream-with-trace", "", traced_stream));
    // There is no ambient scope: a call names its own parent, and is traced only if it asks.
    let name = "anthropic-trace-in-deciding-scope";
    list.extend([(name, "/writes", json!([])), (name, "/trace_id", Value::Null)]);
    list
}

type Log = Arc<Mutex<Vec<Request>>>;

/// Logs each request, and answers with a status, a media type and a body.
fn mock(
    log: &Log,
    answer: impl Fn(&Request) -> (u64, &'static str, String) + Send + Sync + 'static,
) -> impl Transport {
    let log = log.clone();
    move |request: Request| {
        let (status, media_type, body) = answer(&request);
        log.lock().unwrap().push(request);
        let reply =
            http::Response::builder().status(status as u16).header("content-type", media_type);
        async { Ok(reply.body(Body::from(body))?) }
    }
}

fn body_of(request: &Request) -> Value {
    serde_json::from_slice(request.body()).unwrap()
}

fn agenttool(case: Value, log: &Log) -> Client {
    let transport = mock(log, move |request| {
        let (status, body) = match request.uri().path() {
            "/v1/wake" => (&case["wake_status"], case["wake_response"].clone()),
            _ => (
                &case["trace_status"],
                json!({ "trace_id": "tr_abc123", "created_at": "2026-10-01T12:00:00.000Z" }),
            ),
        };
        let is_wake = request.method() == "GET" && status.is_null();
        let media_type =
            if is_wake { "application/vnd.agenttool.wake+json" } else { "application/json" };
        (status.as_u64().unwrap_or(200), media_type, body.to_string())
    });
    let client = Client::builder("https://agenttool.test".parse().unwrap()).transport(transport);
    client.credential("at_conformance".parse::<Credential>().unwrap()).build()
}

fn provider(case: &Value, log: &Log) -> impl Transport {
    let (whole, is_anthropic) =
        (case["provider_response"].clone(), case["provider"] == "anthropic");
    mock(log, move |request| {
        if body_of(request)["stream"] != true {
            let whole = if whole.is_null() { json!({ "status": "queued" }) } else { whole.clone() };
            return (200, "application/json", whole.to_string());
        }
        // A case that the reference refused has no answer of its own.
        let said = whole["content"][0]["text"].as_str().unwrap_or("Plan B.");
        let delta = json!({ "type": "content_block_delta", "delta": { "text": said } });
        let end =
            json!({ "type": if is_anthropic { "message_stop" } else { "response.completed" } });
        (200, "text/event-stream", format!("data: {delta}\n\ndata: {end}\n\n"))
    })
}

async fn call(sender: &Sender, case: &Value) -> Result<Traced> {
    let call = sender.call(&case["request_in"]);
    if case["request_in"]["stream"] == true || case["options"]["stream_helper"] == true {
        return Ok(call.stream().await?.finish().await?.trace);
    }
    Ok(call.send().await?.trace)
}

fn run(case: &Value) {
    let (hosted, model, options) = (Log::default(), Log::default(), &case["options"]);
    let wake = WakeRequest {
        identity_id: options["identity_id"].as_str().map(|id| id.parse().unwrap()),
        profile: options["wake_profile"].as_str().unwrap_or("full").parse().unwrap(),
        ..WakeRequest::default()
    };
    let sender = Sender::builder(text(&case["provider"]).parse().unwrap())
        .base_url("https://provider.test/v1")
        .unwrap()
        .wake_with(agenttool(case.clone(), &hosted), wake)
        .transport(provider(case, &model))
        .build();
    let mut runtime = tokio::runtime::Builder::new_current_thread();
    let runtime = runtime.enable_time().build().unwrap();
    let calls = 0..options["calls"].as_u64().unwrap_or(1);
    let outcome =
        calls.map(|_| runtime.block_on(call(&sender, case))).collect::<Vec<_>>().remove(0);

    let hosted = hosted.lock().unwrap();
    let (reads, writes): (Vec<_>, Vec<_>) = hosted.iter().partition(|it| it.method() == "GET");
    let mut reads: Vec<_> =
        reads.iter().map(|it| it.uri().path_and_query().unwrap().as_str()).collect();
    if case["wake_status"] == 503 {
        // We differ here too: a safe read is tried four times through an outage.
        assert_eq!(reads.len(), 4);
        reads.dedup();
    }
    let writes = writes.iter().map(|it| json!({ "path": it.uri().path(), "body": body_of(it) }));
    let ours = json!({
        "request_out": model.lock().unwrap().last().map(body_of),
        "wake_requests": reads,
        "writes": writes.collect::<Vec<_>>(),
        "trace_id": if let Ok(Traced::Written(id)) = &outcome { Some(id) } else { None },
        "fails": outcome.is_err(),
    });
    assert_eq!(ours, case["expect"], "{outcome:?}");
    assert_eq!(matches!(outcome, Ok(Traced::Failed(_))), case["trace_status"] == 500);
}
