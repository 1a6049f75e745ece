//! What servers send.

use std::{
    sync::{
        LazyLock,
        atomic::{AtomicBool, Ordering},
    },
    time::Duration,
};

use agenttool_sdk::{
    Client, Credential, IdentityId,
    api::WakeEvent,
    mailbox::{Letter, Mailbox, Relay, Status},
    transport::{Body, Bytes, Request, Response},
};
use futures_util::stream;
use serde_json::json;

use crate::Target;

const TOKEN: &str = "the-agents-token";

pub(crate) const TARGETS: &[Target] = &[
    Target {
        name: "sse",
        seeds: || {
            vec!["event: connected\r\ndata: {}\r\n\r\n: é\n\nevent: change\ndata: {\"key\":\ndata: \"é\"}\rid: 1\r\r".into()]
        },
        run: events,
    },
    Target { name: "relay", seeds: relay_seeds, run: relay },
];

fn block_on<T>(work: impl Future<Output = T>) -> T {
    static RUNTIME: LazyLock<tokio::runtime::Runtime> = LazyLock::new(|| {
        tokio::runtime::Builder::new_current_thread()
            .enable_time()
            .start_paused(true)
            .build()
            .unwrap()
    });
    RUNTIME.block_on(work)
}

fn token() -> Credential {
    TOKEN.parse().unwrap()
}

fn reply(media_type: &str, body: Body) -> Response {
    let mut response = Response::new(body);
    response.headers_mut().insert("content-type", media_type.parse().unwrap());
    response
}

/// The events do not depend on how the network splits the bytes.
fn events(input: &[u8]) {
    let read = |piece: usize| {
        let (input, is_first) = (input.to_vec(), AtomicBool::new(true));
        let transport = move |_: Request| {
            let pieces: Vec<_> = input
                .chunks(piece)
                .map(|piece| Ok::<_, std::io::Error>(Bytes::copy_from_slice(piece)))
                .collect();
            let mut response = reply(
                "text/event-stream",
                Body::streamed(axum::body::Body::from_stream(stream::iter(pieces))),
            );
            if !is_first.swap(false, Ordering::Relaxed) {
                *response.status_mut() = 401.try_into().unwrap();
            }
            std::future::ready(Ok(response))
        };
        let client = Client::builder("https://example.test".parse().unwrap())
            .credential(token())
            .transport(transport)
            .build();
        block_on(async {
            let (mut changes, mut seen) =
                (client.wake_changes(IdentityId::random(), &[]), Vec::new());
            while let Some(Ok(event)) = changes.next().await {
                seen.extend(
                    (!matches!(event, WakeEvent::Interrupted { .. })).then(|| format!("{event:?}")),
                );
            }
            seen
        })
    };
    assert_eq!(read(1), read(usize::MAX));
}

fn relay_seeds() -> Vec<String> {
    let message = json!({ "id": "m", "from_agent": "a", "to_agent": "b", "content": "c", "priority": "high", "created_at": "t", "seq": 1 });
    let answers = [
        json!({ "mailbox_id": "m", "epoch": "e", "last_seq": 0, "total_messages_count": 1, "total_unread_count": 1 }),
        json!({ "messages": [message, message], "message_id": "m", "resolved_ids": ["m"], "agent_token": "t" }),
        json!({ "error_code": "VALIDATION", "error": TOKEN }),
    ];
    let wrap = |answer: &serde_json::Value| {
        json!({ "result": { "content": [{ "text": answer.to_string() }], "isError": answer.get("error").is_some() } }).to_string()
    };
    answers.iter().map(wrap).chain([format!("data: {}\n\n", wrap(&answers[0]))]).collect()
}

/// No reply gets the token, or a line of its own, into an error.
fn relay(input: &[u8]) {
    let (body, media_type) = (
        input.to_vec(),
        if input.starts_with(b"{") { "application/json" } else { "text/event-stream" },
    );
    let relay =
        Relay::at("http://127.0.0.1:1/mcp").unwrap().token(token()).timeout(Duration::from_secs(1));
    let relay = relay.transport(move |_: Request| {
        std::future::ready(Ok(reply(media_type, body.clone().into())))
    });
    let mailbox = Mailbox::on_relay(relay, "a".parse().unwrap());
    let failures = block_on(async {
        [
            mailbox.peek().await.err(),
            mailbox.read(Status::Pending, 20).await.err(),
            mailbox.resolve(vec!["m".into()]).await.err(),
            mailbox.send(Letter::new(mailbox.agent().clone(), "text").unwrap()).await.err(),
        ]
    });
    for report in failures.iter().flatten().map(agenttool_sdk::Error::report) {
        assert!(!report.contains(TOKEN) && report.lines().count() == 2);
    }
}
