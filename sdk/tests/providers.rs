//! The wrappers and the sender, against the sandbox and against scripted replies.
#![cfg(test)]

use std::{convert::Infallible, time::Duration};

use agenttool_sdk::{
    Code, Credential, Error, ExposeSecret,
    providers::{
        ModelEvent, Preamble, Provider, Sender, SenderBuilder, StreamEnd, TraceOptions, Traced,
        Wrapper,
    },
    sandbox::Sandbox,
    transport::{Body, Bytes, Request, http},
};
use futures_util::{StreamExt, stream};
use http_body::Frame;
use http_body_util::StreamBody;
use serde_json::{Value, json};
use strum::VariantArray;

const KEY: &str = "a-provider-key";
const STREAM: &str = "text/event-stream";

fn question(provider: Provider, text: &str) -> Value {
    match provider {
        Provider::OpenAi => json!({ "model": "m", "input": text }),
        Provider::Gemini => json!({ "model": "m", "contents": [{ "parts": [{ "text": text }] }] }),
        _ => json!({ "model": "m", "messages": [{ "role": "user", "content": text }] }),
    }
}

fn sender(sandbox: &Sandbox, provider: Provider) -> SenderBuilder {
    let builder = Sender::builder(provider).base_url(&sandbox.provider_url()).unwrap();
    builder.key(sandbox.provider_key()).wake(sandbox.client()).ca_pem(sandbox.ca_pem()).no_proxy()
}

fn sent(sandbox: &Sandbox) -> Value {
    serde_json::from_slice(sandbox.last_model_request().unwrap().body()).unwrap()
}

/// A provider that sends `chunks`, and then either ends or goes quiet.
fn scripted(
    provider: Provider,
    head: (u16, &'static str),
    chunks: &[&[u8]],
    stalls: bool,
) -> Sender {
    let chunks: Vec<_> = chunks.iter().map(|chunk| Bytes::copy_from_slice(chunk)).collect();
    let transport = move |_: Request| {
        let chunks = stream::iter(chunks.clone()).chain(stream::pending().take(stalls.into()));
        let frames = chunks.map(|chunk| Ok::<_, Infallible>(Frame::data(chunk)));
        let reply = http::Response::builder().status(head.0).header("content-type", head.1);
        async { Ok(reply.body(Body::streamed(StreamBody::new(frames)))?) }
    };
    let builder = Sender::builder(provider).base_url("https://provider.test/v1").unwrap();
    builder.key(KEY.parse::<Credential>().unwrap()).transport(transport).build()
}

async fn streamed(
    provider: Provider,
    chunks: &[&[u8]],
) -> Result<(Vec<ModelEvent>, StreamEnd), Error> {
    let sender = scripted(provider, (200, STREAM), chunks, false);
    let mut stream = sender.call(&question(provider, "?")).stream().await?;
    let mut events = Vec::new();
    while let Ok(Some(event)) = stream.next().await {
        events.push(event);
    }
    Ok((events, stream.finish().await?))
}

/// The bytes of the sandbox's stream.
async fn recorded(provider: Provider, answer: &str) -> Bytes {
    let sandbox = Sandbox::start().unwrap();
    sandbox.set_model_answer(answer);
    let sender = sender(&sandbox, provider).build();
    sender.call(&question(provider, "?")).stream().await.unwrap();
    sandbox.answer(&sandbox.last_model_request().unwrap()).into_body()
}

fn wrap(provider: Provider, body: &str) -> Result<String, Error> {
    provider.wrap(body, &Preamble::new().text("W\"").text(" \n"))
}

#[test]
fn other_members_keep_their_order_and_spelling() {
    let others = r#""z":18446744073709551616123,"a\"":[1.10, 1e400,-0],"s":"\ud83c""#;
    for &provider in Provider::VARIANTS {
        let wrapped = wrap(provider, &format!(r#"{{{others},"messages":[]}}"#)).unwrap();
        assert!(wrapped.starts_with(&format!("{{{others},")), "{wrapped}");
    }
}

#[test]
fn the_text_leads_each_shape_of_instructions() {
    for (provider, body, expected) in [
        (
            Provider::OpenAiChat,
            r#"{"messages":[]}"#,
            r#"{"messages":[{"role":"system","content":"W\""}]}"#,
        ),
        (
            Provider::OpenAiChat,
            r#"{"messages":[{"role":"developer","name":"n","content":"A"},{"role":"system","content":"B"},{"role":"user"}]}"#,
            r#"{"messages":[{"role":"system","name":"n","content":"W\"\n\nA\n\nB"},{"role":"user"}]}"#,
        ),
        (
            Provider::OpenAiChat,
            r#"{"messages":[{"role":"system","content":[{"text":"A","x":1}]}]}"#,
            r#"{"messages":[{"role":"system","content":[{"type":"text","text":"W\""},{"text":"A","x":1}]}]}"#,
        ),
        (Provider::Gemini, "{}", r#"{"systemInstruction":{"parts":[{"text":"W\""}]}}"#),
        (
            Provider::Gemini,
            r#"{"system_instruction":{"role":"user","parts":{"text":"A"}}}"#,
            r#"{"system_instruction":{"role":"user","parts":[{"text":"W\""},{"text":"A"}]}}"#,
        ),
        (
            Provider::Anthropic,
            r#"{"system":[{"text":" "}]}"#,
            r#"{"system":[{"type":"text","text":"W\""}]}"#,
        ),
    ] {
        assert_eq!(wrap(provider, body).unwrap(), expected);
    }
}

#[test]
fn a_body_that_would_lose_something_is_refused_unquoted() {
    for (provider, body) in [
        (Provider::OpenAi, r#""private""#),
        (Provider::OpenAi, r#"{"private":1,"priv\u0061te":2}"#),
        (Provider::OpenAi, r#"{"metadata":{"agenttool":{"skipwake":"private"}}}"#),
        (Provider::Anthropic, r#"{"system":{"text":"private"}}"#),
        (Provider::OpenAiChat, r#"{"messages":[{"role":"system","content":{"private":1}}]}"#),
        (Provider::Gemini, r#"{"systemInstruction":"private"}"#),
        (Provider::Gemini, r#"{"systemInstruction":{},"system_instruction":{}}"#),
    ] {
        let error = wrap(provider, body).unwrap_err();
        assert_eq!(error.code(), Code::InvalidRequest, "{body}");
        assert!(!error.report().contains("private"));
    }
}

#[tokio::test]
async fn the_cache_marker_is_kept_exactly_when_the_request_stays_valid() {
    let sandbox = Sandbox::start().unwrap();
    let sender = sender(&sandbox, Provider::Anthropic).build();
    let block = |ttl| json!({ "type": "text", "text": "x", "cache_control": { "ttl": ttl } });
    let turn = |content| json!([{ "role": "user", "content": content }]);
    let three = vec![block("5m"); 3];
    for (body, is_kept) in [
        (json!({ "system": three }), true),
        (json!({ "system": three, "cache_control": {} }), false),
        (
            json!({ "system": three, "messages": turn(json!([{ "content": [block("5m")] }])) }),
            false,
        ),
        (json!({ "system": three, "messages": turn(json!([{ "input": block("1h") }])) }), true),
        (json!({ "tools": [block("1h")] }), true),
        (json!({ "messages": turn(json!([block("1h")])) }), false),
        (json!({ "cache_control": { "ttl": "1h" } }), false),
    ] {
        for key in ["cache_control", r"cache\u005fcontrol"] {
            let text = body.to_string().replace("cache_control", key);
            let text = serde_json::value::RawValue::from_string(text).unwrap();
            sender.call(&text).send().await.unwrap();
            assert_eq!(sent(&sandbox)["system"][0]["cache_control"].is_object(), is_kept, "{text}");
        }
    }
    let unwrapped = json!({ "system": [block("5m"), block("1h")] });
    assert_eq!(sender.call(&unwrapped).skip_wake().send().await.unwrap_err().status(), Some(400));
}

#[tokio::test]
async fn a_refreshed_wake_replaces_the_one_that_was_escaped() {
    let sandbox = Sandbox::start().unwrap();
    let client = sandbox.client();
    let wrapper = Wrapper::new(client.clone(), Provider::OpenAi);
    wrapper.wrap("{}").await.unwrap();
    sandbox.remember("A new fact.");
    assert!(!wrapper.wrap("{}").await.unwrap().contains("A new fact."));
    let format = Provider::OpenAi.wake_format();
    client
        .refresh_wake(&agenttool_sdk::api::WakeRequest { format, ..Default::default() })
        .await
        .unwrap();
    assert!(wrapper.wrap("{}").await.unwrap().contains("A new fact."));
}

#[tokio::test]
async fn a_stream_split_at_any_byte_gives_the_same_events() {
    for &provider in Provider::VARIANTS {
        let bytes = recorded(provider, "Grüße 🌱\n規則").await;
        let whole = streamed(provider, &[&bytes]).await.unwrap();
        assert_eq!(whole.0.iter().map(|event| &*event.text).collect::<String>(), "Grüße 🌱\n規則");
        assert_eq!((&*whole.1.text, whole.1.is_complete), ("Grüße 🌱\n規則", true));
        for at in 0..=bytes.len() {
            assert_eq!(streamed(provider, &[&bytes[..at], &bytes[at..]]).await.unwrap(), whole);
        }
        assert_eq!(streamed(provider, &bytes.chunks(1).collect::<Vec<_>>()).await.unwrap(), whole);
    }
}

#[tokio::test]
async fn a_stream_cut_at_any_byte_never_passes_a_part_for_the_whole() {
    for &provider in Provider::VARIANTS {
        let bytes = recorded(provider, "one two").await;
        for at in 0..bytes.len() {
            match streamed(provider, &[&bytes[..at]]).await {
                // Only the closing line ends, or `[DONE]`, may be missing.
                Ok((_, end)) => assert!(end.text == "one two" && bytes.len() - at <= 15, "{at}"),
                Err(error) => assert_eq!(error.code(), Code::RequestFailed),
            }
        }
    }
}

#[tokio::test]
async fn an_error_after_a_200_is_an_error_that_hides_the_key() {
    let error = json!({ "code": "overloaded", "message": format!("no room for {KEY}") });
    for (provider, event) in [
        (Provider::Anthropic, json!({ "type": "error", "error": error })),
        (
            Provider::OpenAi,
            json!({ "type": "error", "code": "overloaded", "message": error["message"] }),
        ),
        (Provider::OpenAi, json!({ "type": "response.failed", "response": { "error": error } })),
        (Provider::OpenAiChat, json!({ "error": error })),
        (Provider::Gemini, json!({ "error": error })),
    ] {
        let frames = format!("data: {event}\n\ndata: [DONE]\n\n");
        let failure = streamed(provider, &[frames.as_bytes()]).await.unwrap_err();
        assert_eq!(failure.code(), Code::ProviderRefused);
        assert!(failure.to_string().contains("overloaded: no room for [secret]"), "{failure}");
        assert!(!format!("{failure:?}").contains(KEY));
    }
}

#[tokio::test]
async fn a_bad_reply_has_its_own_code() {
    let said = format!(r#"{{"error":{{"message":"bad key {KEY}"}}}}"#);
    for (head, body, code) in [
        ((401, "application/json"), &*said, Code::ProviderRefused),
        ((200, "application/json"), &*said, Code::ProviderRefused),
        ((307, "application/json"), "{}", Code::RedirectRefused),
        ((200, "text/html"), "{}", Code::InvalidResponseType),
        ((200, "application/json"), "[", Code::InvalidResponseJson),
    ] {
        let sender = scripted(Provider::OpenAi, head, &[body.as_bytes()], false);
        let failure = sender.call(&json!({})).send().await.unwrap_err();
        assert_eq!(failure.code(), code);
        assert!(!format!("{failure:?} {sender:?}").contains(KEY));
    }
}

#[tokio::test(start_paused = true)]
async fn a_stream_may_stall_only_so_long_and_an_event_be_only_so_large() {
    let line = vec![b'x'; Sender::MAX_REPLY_BYTES];
    for (rest, code, wait) in [
        (&[][..], Code::RequestTimeout, Sender::DEFAULT_TIMEOUT),
        (&line[..], Code::ResponseTooLarge, Duration::ZERO),
    ] {
        let sender = scripted(Provider::OpenAi, (200, STREAM), &[b"data: ", rest], true);
        let started = tokio::time::Instant::now();
        let stream = sender.call(&json!({})).stream().await.unwrap();
        assert_eq!(stream.finish().await.unwrap_err().code(), code);
        assert_eq!(started.elapsed().as_secs(), wait.as_secs());
    }
}

#[tokio::test]
async fn neither_key_reaches_the_other_party_and_only_asking_writes_a_trace() {
    for &provider in Provider::VARIANTS {
        let sandbox = Sandbox::start().unwrap();
        let key = sandbox.provider_key();
        sandbox.set_model_answer(format!("{} {}", key.expose_secret(), "🌱".repeat(3000)));
        let (sender, body) =
            (sender(&sandbox, provider).build(), question(provider, "Which plan?"));
        assert_eq!(sender.call(&body).send().await.unwrap().trace, Traced::NotAsked);
        let traced = || sender.call(&body).trace(TraceOptions::default());
        drop(traced().stream().await.unwrap());
        assert!(sandbox.client().traces(10).await.unwrap().is_empty());

        let (plain, stream) = (tokio::spawn(traced().send()), traced().stream().await.unwrap());
        assert!(matches!(plain.await.unwrap().unwrap().trace, Traced::Written(_)));
        let end = tokio::spawn(stream.finish()).await.unwrap().unwrap();
        assert!(matches!(end.trace, Traced::Written(_)));
        let traces = format!("{:?}", sandbox.client().traces(10).await.unwrap());
        assert!(traces.contains("[secret] 🌱") && !key.appears_in(traces.as_bytes()));

        let request = sandbox.last_model_request().unwrap();
        let mut seen =
            request.headers().values().map(|it| it.as_bytes()).chain([&**request.body()]);
        assert!(!seen.any(|bytes| sandbox.bearer().appears_in(bytes)));
    }
}

#[tokio::test]
async fn chaining_without_store_says_what_to_do() {
    let sandbox = Sandbox::start().unwrap();
    let sender = sender(&sandbox, Provider::OpenAi).build();
    let chain = async |first| {
        let id = sender.call(&first).send().await.unwrap().json["id"].take();
        sender.call(&json!({ "previous_response_id": id })).send().await
    };
    assert!(chain(json!({})).await.unwrap_err().hint().contains("store: true"));
    assert!(chain(json!({ "store": true })).await.is_ok());
}

#[tokio::test]
async fn an_address_cannot_be_bent() {
    for url in
        ["http://provider.test/v1", "https://u:p@provider.test", "https://provider.test/?key=k"]
    {
        let refusal = Sender::builder(Provider::Gemini).base_url(url).unwrap_err();
        assert_eq!(refusal.code(), Code::InvalidOrigin);
    }
    let sandbox = Sandbox::start().unwrap();
    let call = sender(&sandbox, Provider::Gemini).build().call(&json!({ "model": "../files?x" }));
    assert_eq!(call.send().await.unwrap_err().code(), Code::InvalidRequest);
    assert_eq!(sandbox.request_count(), 0);
}
