//! `connect wrap`.

use agenttool_sdk::{ExposeSecret, sandbox::Sandbox};

use crate::support::{Run, User, assert_has, assert_lacks, utf16};

const BODY: &str =
    r#"{"seed":18446744073709551616,"messages":[{"role":"user","content":"Grüße"}]}"#;

fn setting() -> (User, Sandbox) {
    let (user, sandbox) = (User::with_notes(), Sandbox::start().unwrap());
    sandbox.remember("Deploys run on Tuesdays.");
    user.write("ca.pem", sandbox.ca_pem());
    (user, sandbox)
}

/// With an origin and a credential, and no ids.
fn wrap(user: &User, sandbox: &Sandbox, flags: &str) -> Run {
    let target = format!("--origin {} --ca-file ca.pem --credential-env KEY", sandbox.origin());
    user.connect(&format!("wrap {target} {flags}")).env("KEY", sandbox.bearer().expose_secret())
}

#[test]
fn the_wake_goes_where_each_provider_wants_it() {
    let (user, sandbox) = setting();
    for (provider, place) in [
        ("anthropic", "/system"),
        ("openai", "/instructions"),
        ("openai-chat", "/messages/0/content"),
        ("gemini", "/systemInstruction/parts"),
    ] {
        let outcome = wrap(&user, &sandbox, &format!("--provider {provider}")).input(BODY).ok();
        let body: serde_json::Value = serde_json::from_str(&outcome.stdout).unwrap();
        assert_has(&body.pointer(place).unwrap().to_string(), &["Deploys run on Tuesdays."]);
        assert_has(&outcome.stdout, &[r#"{"seed":18446744073709551616,"#, "Grüße"]);
        assert_lacks(&outcome.stdout, "Next: migrate.");
        assert_eq!(outcome.stderr, "");
    }
}

#[test]
fn a_byte_order_mark_or_utf16_changes_nothing() {
    let (user, sandbox) = setting();
    for input in [format!("\u{feff}{BODY}").into_bytes(), utf16(BODY)] {
        let body = wrap(&user, &sandbox, "--provider openai --profile brief").input(input).json();
        assert_eq!(body["messages"][0]["content"], "Grüße");
    }
}

#[test]
fn notes_need_no_account_and_come_before_the_wake() {
    let (user, sandbox) = setting();
    let alone = user.connect("wrap --provider openai --add context --dir notes").input(BODY).json();
    assert_has(alone["instructions"].as_str().unwrap(), &["Next: migrate."]);

    let both = user.against(&sandbox, "wrap --provider anthropic --add both").input(BODY).json();
    assert_has(both["system"][0]["text"].as_str().unwrap(), &["Next: migrate.", "Tuesdays"]);
    assert!(both["system"][1]["cache_control"].is_object());

    // Memories need the ids, and the Wake does not.
    let no_ids = wrap(&user, &sandbox, "--provider openai --add both --dir notes").input(BODY).ok();
    assert_has(&no_ids.stdout, &["Next: migrate.", "Tuesdays"]);
    assert_has(&no_ids.stderr, &["--project-id"]);
}

#[test]
fn a_skipped_or_refused_body_makes_no_request() {
    let (user, sandbox) = setting();
    let run = |body: &str| wrap(&user, &sandbox, "--provider anthropic").input(body);
    let skipped =
        run(r#"{"a":1,"metadata":{"agenttool":{"skip_wake":true,"trace":"decision"}}}"#).ok();
    assert_eq!(skipped.stdout, "{\"a\":1}\n");
    assert_has(&skipped.stderr, &["none is written"]);
    for body in ["", "[]", "{} {}", r#"{"system":{}}"#] {
        run(body).fails(1, "INVALID_REQUEST");
    }
    assert_eq!(sandbox.request_count(), 0);
}

#[test]
fn without_the_wake_nothing_is_printed() {
    let (user, sandbox) = setting();
    let run = wrap(&user, &sandbox, "--provider openai").env("KEY", "wrong").input(BODY);
    assert_has(&run.fails(1, "REMOTE_REFUSED"), &["401"]);
}
