//! `mcp`, by raw JSON-RPC. `tests/interop` drives it with a real client.

use std::{
    io::{BufRead, BufReader, Lines, Write},
    process::{Child, ChildStdout},
    thread::sleep,
    time::Duration,
};

use agenttool_sdk::{Digest, sandbox::Sandbox};
use serde_json::{Value, json};

use crate::support::{Run, User, assert_has, assert_lacks, fake_key, source, wire::Wire};

pub(crate) fn opening(version: &str) -> String {
    let client = json!({ "protocolVersion": version, "capabilities": {}, "clientInfo": { "name": "test", "version": "1" } });
    format!(
        "{}{}\n",
        request(0, "initialize", client),
        json!({ "jsonrpc": "2.0", "method": "notifications/initialized" })
    )
}

pub(crate) fn request(id: usize, method: &str, params: Value) -> String {
    format!("{}\n", json!({ "jsonrpc": "2.0", "id": id, "method": method, "params": params }))
}

/// Sends `input`, closes stdin, and gives the replies in order of id. Every line must be one.
fn exchange(server: Run, input: String) -> Vec<Value> {
    let stdout = server.env("RUST_LOG", "trace").input(input).ok().stdout;
    let mut replies: Vec<Value> =
        stdout.lines().map(|line| serde_json::from_str(line).unwrap()).collect();
    assert!(replies.iter().all(|reply| reply["jsonrpc"] == "2.0"));
    replies.sort_by_key(|reply| reply["id"].as_u64());
    replies
}

pub(crate) fn call(server: Run, calls: &[(&str, Value)]) -> Vec<Value> {
    let requests = (1..).zip(calls).map(|(id, (name, arguments))| {
        request(id, "tools/call", json!({ "name": name, "arguments": arguments }))
    });
    let replies = exchange(server, opening("2025-06-18") + &requests.collect::<String>());
    replies[1..]
        .iter()
        .map(|reply| reply.get("result").unwrap_or(&reply["error"]).clone())
        .collect()
}

/// A session that stays open. Dropping it kills the server.
pub(crate) struct Client {
    server: Child,
    replies: Lines<BufReader<ChildStdout>>,
    last_id: usize,
}

impl Client {
    pub(crate) fn open(server: Run) -> Self {
        let mut server = server.spawn();
        server.stdin.as_mut().unwrap().write_all(opening("2025-06-18").as_bytes()).unwrap();
        let mut replies = BufReader::new(server.stdout.take().unwrap()).lines();
        replies.next().unwrap().unwrap();
        Self { server, replies, last_id: 0 }
    }

    /// Calls a tool without waiting for its answer.
    pub(crate) fn ask(&mut self, name: &str, arguments: Value) {
        self.last_id += 1;
        let line =
            request(self.last_id, "tools/call", json!({ "name": name, "arguments": arguments }));
        self.server.stdin.as_mut().unwrap().write_all(line.as_bytes()).unwrap();
    }

    pub(crate) fn call(&mut self, name: &str, arguments: Value) -> Value {
        self.ask(name, arguments);
        parsed(
            &serde_json::from_str::<Value>(&self.replies.next().unwrap().unwrap()).unwrap()["result"],
        )
    }
}

impl Drop for Client {
    fn drop(&mut self) {
        let _ = self.server.kill().and_then(|()| self.server.wait());
    }
}

pub(crate) fn listing(server: Run) -> Value {
    exchange(server, opening("2025-06-18") + &request(1, "tools/list", json!({}))).remove(1)
}

pub(crate) fn tool_names(server: Run) -> Vec<String> {
    listing(server)["result"]["tools"]
        .as_array()
        .unwrap()
        .iter()
        .map(|tool| tool["name"].as_str().unwrap().to_owned())
        .collect()
}

pub(crate) fn text(result: &Value) -> &str {
    assert_eq!(
        (result["content"].as_array().unwrap().len(), result.get("structuredContent")),
        (1, None)
    );
    result["content"][0]["text"].as_str().unwrap()
}

fn parsed(result: &Value) -> Value {
    serde_json::from_str(text(result)).unwrap()
}

#[test]
fn old_and_new_revisions_are_spoken() {
    let user = User::with_notes();
    for (asked, answered) in [
        ("2024-11-05", "2024-11-05"),
        ("2025-03-26", "2025-03-26"),
        ("2025-11-25", "2025-11-25"),
        ("1999-01-01", "2025-11-25"),
    ] {
        assert_eq!(
            exchange(user.connect("mcp --dir notes"), opening(asked))[0]["result"]["protocolVersion"],
            answered
        );
    }
    let meta = json!({ "io.modelcontextprotocol/protocolVersion": "2026-07-28", "io.modelcontextprotocol/clientCapabilities": {} });
    let input = request(0, "server/discover", json!({ "_meta": meta }))
        + &request(1, "tools/list", json!({ "_meta": meta }))
        + &request(2, "tools/call", json!({ "_meta": meta, "name": "context_read" }));
    let replies = exchange(user.connect("mcp --dir notes"), input);
    assert_has(&replies[0]["result"]["supportedVersions"].to_string(), &["2026-07-28"]);
    assert_eq!(
        (&replies[1]["result"]["ttlMs"], &replies[2]["result"]["resultType"]),
        (&json!(0), &json!("complete"))
    );
    assert_has(text(&replies[2]["result"]), &["Next: migrate."]);
}

#[test]
fn it_is_read_only_unless_told() {
    let user = User::with_notes();
    let before = user.files();
    let reads = ["local_context_status", "local_context_read", "context_read", "local_note_read"];
    assert_eq!(tool_names(user.connect("mcp --dir notes")), reads);
    assert_eq!(
        tool_names(user.connect("mcp --dir notes --write memory"))[4..],
        ["local_memory_save", "local_note_append"]
    );

    let append = [("local_note_append", json!({ "slot": "handoff", "text": "x" }))];
    assert_eq!(call(user.connect("mcp --dir notes"), &append)[0]["code"], -32602);
    assert_eq!(
        parsed(&call(user.connect("mcp --dir notes --write memory"), &append)[0])["code"],
        "request_failed"
    );
    assert_eq!(user.files(), before);
}

#[test]
fn failures_are_results_that_quote_no_input() {
    let user = User::with_notes();
    user.write("notes/identity.md", "Turned off.");
    let (present, key) = (Digest::of("Next: migrate.\n"), fake_key());
    let cases = [
        (
            "local_handoff_save",
            json!({ "text": key, "expected_sha256": present }),
            "secret_refused",
        ),
        (
            "local_handoff_save",
            json!({ "text": "", "expected_sha256": present }),
            "invalid_handoff",
        ),
        (
            "local_handoff_save",
            json!({ "text": "x", "expected_sha256": Digest::of("other") }),
            "write_conflict",
        ),
        ("local_handoff_save", json!({ "text": "x", "expected_sha256": key }), "request_failed"),
        ("local_context_read", json!({ "path": key }), "request_failed"),
        ("local_note_read", json!({ "slot": "../manifest.json" }), "request_failed"),
        ("local_note_read", json!({ "slot": "identity" }), "note_unavailable"),
    ];
    let results = call(
        user.connect("mcp --dir notes --write both"),
        &cases.clone().map(|(name, arguments, _)| (name, arguments)),
    );
    assert_eq!(results.len(), cases.len());
    for (result, (.., code)) in results.iter().zip(cases) {
        assert_eq!((&result["isError"], &parsed(result)["code"]), (&json!(true), &json!(code)));
        assert_lacks(text(result), &key);
        assert_lacks(text(result), "Turned off.");
    }
}

#[test]
fn noise_and_a_damaged_note_do_not_end_the_session() {
    let user = User::with_notes();
    user.write("notes/orientation.md", [0xff, 0]);
    let input = opening("2025-06-18")
        + "not json\n"
        + &request(1, "no/such/method", json!({}))
        + &request(
            2,
            "tools/call",
            json!({ "name": "local_context_read", "arguments": { "x": "y".repeat(600_000) } }),
        )
        + &request(3, "tools/call", json!({ "name": "local_context_read" }));
    let replies = exchange(user.connect("mcp --dir notes"), input);
    assert_eq!(
        (&replies[1]["error"]["code"], &replies[2]["error"]["code"]),
        (&json!(-32601), &json!(-32600))
    );
    assert_eq!(source(&parsed(&replies[3]["result"]), "orientation")["status"], "invalid_utf8");
    assert!(exchange(user.connect("mcp --dir notes"), String::new()).is_empty());
}

#[test]
fn the_merged_context_has_memories_or_says_why_not() {
    let (user, sandbox) = (User::with_notes(), Sandbox::start().unwrap());
    sandbox.remember("Deploys run on Tuesdays.");
    let read = |server| text(&call(server, &[("context_read", json!({}))])[0]).to_owned();
    assert_has(&read(user.against(&sandbox, "mcp")), &["Next: migrate.", "Tuesdays"]);
    assert_has(
        &read(user.against(&sandbox, "mcp").env("KEY", "revoked")),
        &["Next: migrate.", "HTTP 401"],
    );
}

#[test]
fn closing_stdin_ends_a_slow_fetch() {
    let (user, sandbox) = (User::with_notes(), Sandbox::start().unwrap());
    let silent = Wire::tls(|_| {
        sleep(Duration::from_secs(600));
        Ok(())
    });
    user.write("ca.pem", &silent.certificate);
    let server = user
        .connect("mcp --ca-file ca.pem --credential-env KEY")
        .args(&User::flags(&silent.origin, sandbox.subject()));
    let results = call(server.env("KEY", "key"), &[("context_read", json!({}))]);
    assert_has(text(&results[0]), &["the client left"]);
}

#[test]
fn a_copied_project_does_not_get_the_originals_notes() {
    let user = User::with_project("claude-code");
    user.write("copy/.mcp.json", user.read("app/.mcp.json"));
    user.connect("mcp --project").arg(user.path("app")).at("copy").fails(2, "MISSING_DIRECTORY");
}

#[test]
fn a_kept_connection_gives_fresh_memories_and_ends_with_the_login() {
    let (user, sandbox) = (User::with_project("generic"), Sandbox::start().unwrap());
    user.write("ca.pem", sandbox.ca_pem());
    user.write("key", agenttool_sdk::ExposeSecret::expose_secret(&sandbox.bearer()));
    let login =
        format!("login --ca-file ../ca.pem --credential-file ../key --origin {}", sandbox.origin());
    user.connect(&login).at("app").ok();
    let mut client = Client::open(user.connect("mcp").at("app"));
    let mut read = || {
        client.ask("context_read", json!({}));
        client.replies.next().unwrap().unwrap()
    };
    for fact in ["Deploys run on Tuesdays.", "The queue drains at noon."] {
        sandbox.remember(fact);
        assert_has(&read(), &[fact]);
    }
    user.connect("logout").at("app").ok();
    assert_lacks(&read(), "Tuesdays");
}
