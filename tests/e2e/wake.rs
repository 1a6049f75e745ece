//! `wake`, `observe`, `hook --wake` and `hosted ...`.

use std::{
    io::{BufRead, BufReader},
    time::Duration,
};

use agenttool_sdk::{ExposeSecret, sandbox::Sandbox};
use serde_json::{Value, json};

use crate::{
    mcp,
    support::{Outcome, Run, User, assert_has, assert_lacks, fake_key, injected},
};

const PHRASE: &str = "legal winner thank year wave sausage worth useful legal winner thank yellow";

/// A user who is logged in with the sandbox's own key, which needs no signatures.
fn logged_in() -> (User, Sandbox) {
    let (user, sandbox) = (User::new(), Sandbox::start().unwrap());
    user.write("key", sandbox.bearer().expose_secret());
    at(&user, &sandbox, "login --credential-file key").ok();
    (user, sandbox)
}

fn at(user: &User, sandbox: &Sandbox, line: &str) -> Run {
    user.write("ca.pem", sandbox.ca_pem());
    user.connect(line)
        .args("--ca-file ca.pem --origin")
        .arg(sandbox.origin().as_str())
        .env("SEAL", "passphrase")
}

#[test]
fn the_wake_comes_in_every_form_and_no_other() {
    let (user, sandbox) = logged_in();
    sandbox.remember("Deploys run on Tuesdays.");
    for format in ["md", "text", "json", "anthropic", "openai", "gemini", "cohere", "xenoform"] {
        assert_has(&user.connect("wake --format").arg(format).ok().stdout, &["Tuesdays"]);
        assert_lacks(
            &user.connect("wake --profile brief --format").arg(format).ok().stdout,
            "Tuesdays",
        );
    }
    user.connect("wake --format xml").fails(2, "INVALID_FORMAT");
    assert_has(
        &user.connect("wake --facet critic").fails(1, "REMOTE_REFUSED"),
        &["facet_not_declared"],
    );
    sandbox.remember(sandbox.bearer().expose_secret());
    user.connect("wake").fails(1, "CREDENTIAL_REFLECTION");
}

#[test]
fn following_prints_each_change_once_across_cuts_and_ends_with_its_reader() {
    let (user, sandbox) = logged_in();
    sandbox.cut_streams_after(Duration::from_millis(50));
    let mut follower = user.connect("wake --follow --format json").spawn();
    let mut lines = BufReader::new(follower.stdout.take().unwrap()).lines();
    for count in 0..4 {
        let wake: Value = serde_json::from_str(&lines.next().unwrap().unwrap()).unwrap();
        assert_eq!(wake["you_remember"]["recent"].as_array().unwrap().len(), count);
        std::thread::sleep(Duration::from_millis(120));
        sandbox.remember("Another fact.");
    }
    lines.next();
    drop(lines);
    sandbox.remember("One that nobody reads.");
    assert_eq!(Outcome::of(follower).exit, Some(0));
}

#[test]
fn the_hook_adds_the_identitys_own_part_last() {
    let (user, sandbox) = logged_in();
    user.connect("handoff --append").input("Next: migrate.").ok();
    sandbox.remember("Deploys run on Tuesdays.");
    user.connect("hosted handoff write --summary 'Finish the parser' --next 'Run its tests.'").ok();
    let hook =
        |flags| injected(&user.connect("hook --harness codex").args(flags).json()).to_owned();
    assert_lacks(&hook(""), "parser");
    assert_has(
        &hook("--wake"),
        &[
            "Next: migrate.",
            "Tuesdays",
            "Name: sandbox",
            "Start here: Finish the parser",
            "Run its tests.",
        ],
    );

    user.connect("install --harness generic --wake").ok();
    assert_has(&hook(""), &["Name: sandbox"]);
    user.write("key", "revoked");
    assert_has(&hook(""), &["The wake is unavailable", "Next: migrate."]);
}

#[test]
fn observing_gives_a_locator_and_no_text() {
    let (user, sandbox) = logged_in();
    sandbox.remember("Deploys run on Tuesdays.");
    let before = sandbox.request_count();
    let report = user.connect("observe").json();
    assert_eq!(
        (&report["status"], &report["observation"]["wake_version"]),
        (&json!("observed"), &json!(1))
    );
    assert_eq!(
        (report["boundaries"].as_object().unwrap().len(), sandbox.request_count() - before),
        (14, 2)
    );
    let other = "--project-id 11111111-0000-4000-8000-000000000000";
    assert_has(
        &user.connect("observe").args(other).fails(1, "RESPONSE_SUBJECT_MISMATCH"),
        &["project_mismatch"],
    );

    let call = |flags, tool| {
        let result = &mcp::call(user.connect("mcp").args(flags), &[(tool, json!({}))])[0];
        assert_eq!(result["isError"], false);
        serde_json::from_str::<Value>(mcp::text(result)).unwrap()
    };
    assert_eq!(call("", "wake_return_observe")["observation"]["status"], "active");
    assert_eq!(call(other, "wake_return_observe")["failure"], "project_mismatch");
    let before = sandbox.request_count();
    assert_eq!(
        (&call("", "wake_return_status")["status"], sandbox.request_count()),
        (&json!("ready"), before)
    );
}

#[test]
fn a_stored_memory_is_in_the_next_context() {
    let (user, sandbox) = logged_in();
    let id = user
        .connect("hosted memory store --label ops --format json")
        .input("Deploys run on Tuesdays.")
        .json()["id"]
        .clone();
    assert_has(&user.connect("").ok().stdout, &[id.as_str().unwrap(), "Tuesdays"]);
    assert_has(
        &user.connect("hosted memory store").input("x".repeat(5000)).ok().stderr,
        &["no context will deliver it"],
    );
    for read in ["list", "list --label ops", "search deploys", &format!("get {id}")] {
        assert_has(
            &user.connect("hosted memory").args(read).ok().stdout,
            &["```text\nDeploys run on Tuesdays.\n```"],
        );
    }

    let before = sandbox.request_count();
    user.connect("hosted memory store").input(fake_key()).fails(1, "secret_refused");
    for (flags, text) in [
        ("", ""),
        ("", "a\0"),
        ("", &"\u{1f331}".repeat(50_001)),
        ("--importance 2", "x"),
        ("--ttl 2y", "x"),
    ] {
        user.connect("hosted memory store").args(flags).input(text).fails(1, "INVALID_REQUEST");
    }
    assert_eq!(sandbox.request_count(), before);
    assert_eq!(user.connect("hosted memory delete --label ops --format json").json()["deleted"], 1);
    assert_lacks(&user.connect("").ok().stdout, "Tuesdays");
}

#[test]
fn hosted_memory_tools_are_off_unless_asked_for() {
    let (user, sandbox) = logged_in();
    assert!(
        !mcp::tool_names(user.connect("mcp --write both"))
            .iter()
            .any(|name| name.starts_with("hosted"))
    );
    let call = |tool, arguments| {
        mcp::text(&mcp::call(user.connect("mcp --write-hosted"), &[(tool, arguments)])[0])
            .to_owned()
    };
    assert_has(&call("hosted_memory_save", json!({ "text": fake_key() })), &["secret_refused"]);
    call("hosted_memory_save", json!({ "text": "Deploys run on Tuesdays." }));
    assert_has(&user.connect("").ok().stdout, &["Tuesdays"]);
    let huge = sandbox.remember("deploys ".repeat(2000));
    assert_has(
        &call("hosted_memory_search", json!({ "query": "deploys" })),
        &["Left out", &huge.to_string(), "Tuesdays"],
    );

    user.connect("install --harness generic --write-hosted").ok();
    assert!(
        mcp::tool_names(user.connect("mcp --project .")).contains(&"hosted_memory_save".to_owned())
    );
}

#[test]
fn handoffs_and_traces_come_from_flags_or_json() {
    let (user, _sandbox) = logged_in();
    let handoff = json!({ "task_summary": "Parser", "next_safe_action": "Test it.", "working_set": { "paths": ["src/parser.rs"] } });
    user.connect("hosted handoff write --status blocked").input(handoff.to_string()).ok();
    let shown = &user.connect("hosted handoff show --format json").json()["handoff"];
    assert_eq!(
        (&shown["status"], &shown["working_set"]["paths"][0]),
        (&json!("blocked"), &json!("src/parser.rs"))
    );
    assert_has(
        &user.connect("hosted handoff list").ok().stdout,
        &["blocked", "Parser", "Test it."],
    );
    let with = |member: &str, value: Value| {
        let mut handoff = handoff.clone();
        handoff[member] = value;
        user.connect("hosted handoff write").input(handoff.to_string())
    };
    let tomorrow = agenttool_sdk::Timestamp::now() + Duration::from_hours(24);
    with("valid_until", json!(format!("{}+02:00", &tomorrow.to_string()[..19]))).ok();
    assert_has(&with("changes", json!("one")).fails(2, "INVALID_JSON"), &["changes"]);
    assert_has(
        &with("changes", json!([format!("use:\n{}", fake_key())])).fails(1, "secret_refused"),
        &["line 2 of `changes`"],
    );
    let mistyped = handoff.to_string().replace("paths", "path");
    assert_has(
        &user.connect("hosted handoff write").input(mistyped).fails(2, "INVALID_JSON"),
        &["working_set.path"],
    );
    user.connect("hosted handoff write --valid-for 31d")
        .input(handoff.to_string())
        .fails(1, "INVALID_REQUEST");

    let id = user.connect("hosted trace write --summary 'Keep spans' --conclusion 'The lexer needs them.' --format json").json()["trace_id"].clone();
    for read in ["list", "search lexer", &format!("get {id}")] {
        assert_has(&user.connect("hosted trace").args(read).ok().stdout, &["Keep spans"]);
    }
    user.connect("hosted trace get ../keys").fails(1, "INVALID_REQUEST");
}

#[test]
fn a_registered_identity_encrypts_and_signs() {
    let (user, sandbox) = (User::new(), Sandbox::start().unwrap());
    let identity = at(
        &user,
        &sandbox,
        "register --name fern --phrase-stdin --store-passphrase-env SEAL --format json",
    )
    .input(PHRASE)
    .json()["identity_id"]
        .clone();
    let hosted = |line: &str| user.connect("hosted").args(line).env("SEAL", "passphrase");

    let id = hosted("memory store 'A fact.' --format json").json()["id"].clone();
    assert_eq!(hosted(&format!("memory delete {id} --format json")).json()["deleted"], 1);

    hosted("vault put 'deploy/key #1'").input("s3cret\n").ok();
    assert_eq!(hosted("vault get 'deploy/key #1'").ok().stdout, "s3cret\n");
    let held = hosted("request GET /v1/vault/deploy%2Fkey%20%231").ok().stdout;
    assert_has(&held, &["ciphertext_b64"]);
    assert_lacks(&held, "s3cret");
    hosted("vault put 'deploy/key #1' --plain").input("planted").ok();
    assert_lacks(&hosted("vault get 'deploy/key #1'").fails(1, "not_encrypted"), "planted");
    assert_eq!(
        hosted("vault get 'deploy/key #1' --plain --format json").json()["agent_encrypted"],
        false
    );
    assert_eq!(hosted("vault get 'deploy/key #1' --version 1").ok().stdout, "s3cret\n");
    hosted("vault delete ..").fails(1, "INVALID_REQUEST");
    hosted("vault delete 'deploy/key #1'").ok();
    assert_eq!(hosted("vault list --format json").json()["secrets"], json!([]));

    let strand = hosted("thought start parsing").ok().stdout;
    hosted(&format!("thought add {strand} --kind conjecture"))
        .input("The lexer drops a byte.")
        .ok();
    assert_has(
        &hosted(&format!("thought list {strand}")).ok().stdout,
        &["The lexer drops a byte."],
    );
    assert_lacks(
        &hosted(&format!("request GET /v1/strands/{}/thoughts", strand.trim())).ok().stdout,
        "lexer",
    );

    let rename = |flags| {
        hosted(&format!("request PATCH /v1/identities/{identity} --body - {flags}"))
            .input(r#"{"display_name":"moss"}"#)
    };
    assert_has(&rename("").fails(1, "REMOTE_REFUSED"), &["428"]);
    assert_eq!(rename("--signed").json()["display_name"], "moss");
}
