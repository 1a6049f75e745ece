//! `mailbox/`: each recorded call of a tool that we use is made through the SDK and answered as it
//! was, and each recording's readings go through the wake rule.

use std::{
    fs,
    path::Path,
    sync::{Arc, Mutex},
    time::Duration,
};

use agenttool_sdk::{
    Code, Credential, ExposeSecret, Result, Timestamp,
    mailbox::{
        Cause, Event, Letter, Mailbox, Reading, Relay, Rule, StateFolder, Status, WatchOptions,
        Watcher,
    },
    transport::{Body, Request, Response},
};
use libtest_mimic::Trial;
use serde_json::{Value, json};

use crate::{assert_covers, load, text};

const URL: &str = "http://127.0.0.1:1/mcp";
const TOOLS: [&str; 5] =
    ["peek_inbox_version", "get_messages", "send_message", "resolve_messages", "register_agent"];

/// For each good reading in turn: `W` a wake, `r` quiet with a reminder set, `.` nothing unread.
const WAKES: &[(&str, &str)] = &[
    ("seq-backup-restore", "WrWWW"),
    ("seq-burst-500", ".W."),
    ("seq-counters", ".Wrrrrr..W"),
    ("seq-crash-after-fetch", ".WW."),
    ("seq-daemon-restart", "Wr"),
    ("seq-database-replaced", "W."),
    ("seq-drain-and-arrival", "WW"),
    ("seq-epoch-change", "WW"),
    ("seq-marker-folder-removed", "W"),
    ("seq-marker-ping-pong", ".W"),
    ("seq-no-session", "Wr."),
    ("seq-other-deliveries", ".WWrr"),
    ("seq-paging", "Wr."),
    ("seq-purge-hides-arrival", "Wr"),
    ("seq-resolve-and-arrival", "WW"),
    ("seq-send-before-registration", "W"),
    ("seq-session-start-hook", "Wr"),
    ("seq-since-window", ".Wr."),
    ("seq-token-rotation", "Wr"),
    ("seq-token-rotation-managed", ".W"),
    ("seq-unregister", "Wr"),
];

pub(crate) fn trials(root: &Path) -> Vec<Trial> {
    let mut trials = Vec::new();
    let mut add = |name: &str, run: Box<dyn FnOnce() + Send>| {
        trials.push(Trial::test(format!("mailbox: {name}"), move || {
            run();
            Ok(())
        }));
    };
    for file in fs::read_dir(root.join("mailbox")).unwrap().map(|entry| entry.unwrap().path()) {
        let (name, recording) =
            (file.file_stem().unwrap().to_str().unwrap().to_owned(), load(&file));
        let steps = recording["steps"].as_array().cloned().unwrap_or_else(|| vec![recording]);
        if name == "subscribe-push" {
            let steps = steps.clone();
            add("the push handshake", Box::new(move || block_on(push(steps))));
        }
        let calls: Vec<_> = steps.into_iter().filter(is_our_tool).collect();
        if !calls.is_empty() {
            add(&name.clone(), Box::new(move || block_on(replay(&name, &calls))));
        }
    }
    trials
}

fn block_on(work: impl Future<Output = ()>) {
    tokio::runtime::Builder::new_current_thread().enable_all().build().unwrap().block_on(work);
}

fn asked(step: &Value) -> Value {
    serde_json::from_str(step["request"]["body"].as_str().unwrap_or_default()).unwrap_or_default()
}

fn is_our_tool(step: &Value) -> bool {
    TOOLS.iter().any(|tool| asked(step)["params"]["name"] == *tool)
}

fn response(step: &Value) -> Response {
    let recorded = &step["response"];
    let mut response = Response::new(Body::from(text(&recorded["body"]).to_owned()));
    *response.status_mut() = (recorded["status"].as_u64().unwrap() as u16).try_into().unwrap();
    for (name, value) in recorded["headers"].as_object().unwrap() {
        response.headers_mut().insert(
            name.parse::<reqwest::header::HeaderName>().unwrap(),
            text(value).parse().unwrap(),
        );
    }
    response
}

/// The tool's answer, from inside its string.
fn said(step: &Value) -> Value {
    let body = text(&step["response"]["body"]);
    let body: Value =
        serde_json::from_str(body.split_once("\ndata: ").map_or(body, |(_, data)| data))
            .unwrap_or_default();
    serde_json::from_str(body["result"]["content"][0]["text"].as_str().unwrap_or_default())
        .unwrap_or_default()
}

fn token() -> Credential {
    "the-token".parse().unwrap()
}

async fn replay(name: &str, calls: &[Value]) {
    let (mut rule, mut now, mut wakes) = (Rule::default(), Timestamp::now(), String::new());
    for step in calls {
        let (status, said) = (step["response"]["status"].as_u64().unwrap(), said(step));
        let refusal = match (status, said["error_code"].as_str()) {
            (200, None) => None,
            (401, _) | (_, Some("AUTH_FAILED")) => Some(Code::AuthFailed),
            (429, _) | (_, Some("RATE_LIMITED")) => Some(Code::RateLimited),
            (_, Some("NAME_COLLISION_ACTIVE")) => Some(Code::NameInUse),
            _ => Some(Code::RemoteRefused),
        };
        match (call(step).await, refusal) {
            (Ok(ours), None) => {
                assert_covers(&sorted(said), &sorted(ours.clone()));
                let Ok(reading) = serde_json::from_value::<Reading>(ours) else { continue };
                now = now + Duration::from_secs(3);
                rule.observe(reading, now);
                wakes.push(match rule.due(Rule::FIRST_REMINDER) {
                    Some((Cause::Mail, at)) if at == now => 'W',
                    Some(_) => 'r',
                    None => '.',
                });
                if wakes.ends_with('W') {
                    rule.announced(now);
                }
            }
            // We refuse a bad name before asking.
            (Err(ours), Some(_)) if ours.code() == Code::InvalidAgentName => {
                assert_eq!(name, "error-name")
            }
            (Err(ours), Some(code)) => {
                assert_eq!(ours.code(), code, "{ours} for {step}");
                let wait = step["response"]["headers"]["Retry-After"]
                    .as_str()
                    .map(|seconds| Duration::from_secs(seconds.parse().unwrap()));
                assert_eq!(ours.refusal().and_then(|refusal| refusal.retry_after), wait);
            }
            (ours, _) => panic!("{ours:?} for {step}"),
        }
    }
    if name.starts_with("seq-") {
        assert_eq!(wakes, WAKES.iter().find(|(known, _)| *known == name).unwrap().1);
    }
}

/// In one order of members and of messages, since we give the oldest first.
fn sorted(mut answer: Value) -> Value {
    if let Some(Value::Array(messages)) = answer.get_mut("messages") {
        messages.sort_by_key(|message| message["id"].to_string());
    }
    answer.sort_all_objects();
    answer
}

/// Makes the recorded call, and gives what the SDK made of the answer, under the relay's names.
async fn call(step: &Value) -> Result<Value> {
    let (recorded, params) = (step.clone(), asked(step)["params"].clone());
    let relay = Relay::at(URL)?.token(token()).transport(move |request: Request| {
        check_request(&request, &asked(&recorded)["params"]);
        std::future::ready(Ok(response(&recorded)))
    });
    let (tool, arguments) = (text(&params["name"]), &params["arguments"]);
    let agent = ["agent_name", "from", "name"]
        .iter()
        .find_map(|name| arguments[name].as_str())
        .unwrap()
        .parse()?;
    if tool == "register_agent" {
        return match relay.register(&agent, text(&arguments["role"])).await {
            // Registering again, which we never do, gives no token.
            Err(_) if said(step)["success"] == true && said(step).get("agent_token").is_none() => {
                Ok(json!({}))
            }
            token => Ok(json!({ "agent_token": token?.expose_secret() })),
        };
    }
    let mailbox = Mailbox::on_relay(relay, agent);
    Ok(match tool {
        "peek_inbox_version" => json!(mailbox.peek().await?),
        "get_messages" => json!({ "messages": mailbox.read(Status::Pending, 100).await? }),
        "send_message" => {
            let letter = Letter::new(text(&arguments["to"]).parse()?, text(&arguments["content"]))?;
            json!({ "message_id": mailbox.send(letter).await? })
        }
        _ => {
            let ids = serde_json::from_value(arguments["message_ids"].clone()).unwrap();
            json!({ "resolved_ids": mailbox.resolve(ids).await? })
        }
    })
}

fn check_request(request: &Request, recorded: &Value) {
    let ours = &serde_json::from_slice::<Value>(request.body()).unwrap()["params"];
    assert_eq!((request.uri().to_string(), &ours["name"]), (URL.to_owned(), &recorded["name"]));
    assert_eq!(request.headers()["accept"], "application/json, text/event-stream");
    assert_eq!(request.headers().contains_key("x-agent-token"), ours["name"] != "register_agent");
    for name in ["agent_name", "from", "to", "content", "message_ids", "name", "role"] {
        assert_eq!(ours["arguments"][name], recorded["arguments"][name]);
    }
    if ours["name"] == "get_messages" {
        assert_eq!(
            (&ours["arguments"]["peek"], &ours["arguments"]["since"]),
            (&json!(true), &json!("all"))
        );
    }
}

/// The mail shows only once the stream is open, and no poll is due for an hour.
async fn push(steps: Vec<Value>) {
    let seen = Arc::new(Mutex::new(Vec::new()));
    let log = seen.clone();
    let relay = Relay::at(URL).unwrap().token(token()).transport(move |request: Request| {
        let method =
            serde_json::from_slice::<Value>(request.body()).unwrap_or_default()["method"].clone();
        let is_it = |step: &&Value| {
            step["request"]["method"] == request.method().as_str()
                && asked(step)["method"] == method
                && (method != "tools/call" || asked(step)["params"]["name"] == TOOLS[0])
        };
        let (mut step, mut log) =
            (steps.iter().find(is_it).unwrap_or(&steps[1]).clone(), log.lock().unwrap());
        if method == "tools/call" && log.len() < 4 {
            let body = text(&step["response"]["body"])
                .replace(r#"unread_count\": 1"#, r#"unread_count\": 0"#);
            step["response"]["body"] = body.into();
        } else if method != "tools/call" {
            let session = request.headers().get("mcp-session-id").map(|id| id.to_str().unwrap());
            assert_eq!(session, step["request"]["headers"]["Mcp-Session-Id"].as_str());
            log.push(method.as_str().unwrap_or(request.method().as_str()).to_owned());
        }
        std::future::ready(Ok(response(&step)))
    });
    let folder = tempfile::tempdir().unwrap();
    let options =
        WatchOptions { interval: Some(Duration::from_secs(3600)), ..WatchOptions::default() };
    let mailbox = Mailbox::on_relay(relay, "pushed".parse().unwrap());
    let mut watcher = Watcher::start(mailbox, &StateFolder::new(folder.path()), options).unwrap();
    let event = tokio::time::timeout(Duration::from_secs(20), watcher.next()).await.unwrap();
    assert!(matches!(event, Ok(Event::Wake(_))));
    watcher.close().await;
    assert_eq!(
        *seen.lock().unwrap(),
        ["initialize", "notifications/initialized", "resources/subscribe", "GET", "DELETE"]
    );
}
