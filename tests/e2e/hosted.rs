//! The hosted read, when the service behaves.

use std::time::Duration;

use agenttool_sdk::{Digest, ExposeSecret, sandbox::Sandbox, transport::http};
use serde_json::{Value, json};

use crate::support::{
    User, assert_has, assert_lacks,
    wire::{Wire, reply},
};

fn service() -> Sandbox {
    let sandbox = Sandbox::start().unwrap();
    sandbox.remember("Deploys run on Tuesdays.");
    sandbox
}

fn column(rows: &Value, name: &str) -> Vec<String> {
    rows.as_array().unwrap().iter().map(|row| row[name].as_str().unwrap().to_owned()).collect()
}

#[test]
fn notes_come_first_and_one_request_is_made() {
    let (user, sandbox) = (User::with_notes(), service());
    user.write("ca.pem", sandbox.ca_pem());
    let before = user.files();
    let outcome = user.against(&sandbox, "").ok();
    assert_has(
        &outcome.stdout,
        &["Next: migrate.", "# Hosted memories", "Deploys run on Tuesdays."],
    );
    assert_lacks(&outcome.stdout, sandbox.bearer().expose_secret());
    assert_eq!((outcome.stderr.as_str(), sandbox.request_count(), user.files()), ("", 1, before));
}

#[test]
fn the_newest_eight_are_delivered_and_the_rest_named() {
    let (user, sandbox) = (User::with_notes(), Sandbox::start().unwrap());
    (0..30).for_each(|number| _ = sandbox.remember(format!("fact {number}")));
    for text in
        ["a".repeat(4000), "\x07".into(), "b".repeat(4097), "c".repeat(4000), "d".repeat(4000)]
    {
        sandbox.remember(text);
    }
    let context = user.against(&sandbox, "--format json").json();
    let (hosted, selection) = (&context["hosted"], &context["hosted"]["selection"]);
    let texts = column(&selection["records"], "content");
    assert_eq!(texts[2..], ["fact 29", "fact 28", "fact 27", "fact 26", "fact 25", "fact 24"]);
    assert_eq!(
        column(&selection["records"], "sha256")[0],
        Digest::of("d".repeat(4000)).to_string()
    );
    let reasons = column(&selection["omissions"], "reason");
    assert_eq!(
        reasons[..4],
        ["record_too_large", "invalid_content", "content_budget", "item_limit"]
    );
    assert_eq!((reasons.len(), &hosted["receipt"]["has_more"]), (24, &json!(true)));
    assert_eq!(context["used_bytes"], context["local"]["used_bytes"].as_u64().unwrap() + 8042);
}

#[test]
fn a_memory_that_does_not_fit_is_named_and_not_shown() {
    let (user, sandbox) = (User::with_notes(), service());
    user.edit("notes/manifest.json", "16384", "1024");
    let id = sandbox.remember("z".repeat(1000));
    let markdown = user.against(&sandbox, "").ok().stdout;
    assert_has(&markdown, &["Tuesdays", &format!("Omitted {id} (combined_context_budget)")]);
    assert_lacks(&markdown, "zzz");
}

#[test]
fn a_grant_reads_and_a_key_cannot_pose_as_one() {
    let (user, sandbox) = (User::with_notes(), service());
    let by_grant = || user.against(&sandbox, "--authentication local_context_grant --format json");
    by_grant().fails(1, "INVALID_GRANT_CREDENTIAL");
    assert_eq!(sandbox.request_count(), 0);

    let grant = sandbox.grant(Duration::from_hours(1));
    let receipt = &by_grant().env("KEY", grant.expose_secret()).json()["hosted"]["receipt"];
    assert_eq!(receipt["source_format"], "agenttool-local-api-context/v2");
    assert_eq!(receipt["authorization"]["origin"], sandbox.origin().as_str());

    let unmarked = user.against(&sandbox, "").env("KEY", grant.expose_secret());
    assert_has(&unmarked.fails(1, "INVALID_RESPONSE_SCHEMA"), &["--authentication"]);
    let expired = by_grant().env("KEY", sandbox.grant(Duration::ZERO).expose_secret());
    assert_has(&expired.fails(1, "REMOTE_READ_REFUSED"), &["401", "issue a new grant"]);
}

#[test]
fn a_credential_comes_from_a_variable_a_file_or_a_command() {
    let (user, sandbox) = (User::with_notes(), service());
    let key = sandbox.bearer().expose_secret().to_owned();
    user.write("ca.pem", sandbox.ca_pem());
    user.write("my key", crate::support::utf16(&format!("{key}\r\n")));
    let from = |source| {
        let flags = User::flags(sandbox.origin().as_str(), sandbox.subject());
        user.connect(&flags)
            .args("--ca-file ca.pem --timeout 2s")
            .args(source)
            .env("KEY", format!(" {key}\n"))
    };
    for source in [
        "--credential-env KEY",
        "--credential-file 'my key'",
        r#"--credential-command "cat 'my key'""#,
        r#"--credential-command '["cat", "my key"]'"#,
    ] {
        assert_has(&from(source).ok().stdout, &["Tuesdays"]);
    }
    for (source, cause) in [
        ("--credential-env UNSET", "UNSET is not set"),
        ("--credential-file absent", "No such file"),
        ("--credential-file /dev/zero", "over 16384 bytes"),
        ("--credential-command false", "exit status: 1"),
        ("--credential-command 'sleep 60'", "no answer"),
    ] {
        assert_has(&from(source).fails(1, "CREDENTIAL_UNAVAILABLE"), &[cause]);
    }
    assert_eq!(sandbox.request_count(), 4);
}

#[test]
fn a_private_authority_works_through_the_system_store() {
    let (user, sandbox) = (User::with_notes(), service());
    user.write("store/ca.pem", sandbox.ca_pem());
    user.write("other.pem", Sandbox::start().unwrap().ca_pem());
    user.write("none.pem", "");
    let with = |variable, path| {
        user.connect(&User::flags(sandbox.origin().as_str(), sandbox.subject()))
            .args("--credential-env KEY")
            .env("KEY", sandbox.bearer().expose_secret())
            .env(variable, user.path(path))
    };
    with("SSL_CERT_FILE", "store/ca.pem").ok();
    with("SSL_CERT_DIR", "store").ok();
    with("SSL_CERT_FILE", "other.pem").env("SSL_CERT_DIR", user.path("store")).ok();
    with("SSL_CERT_FILE", "store/ca.pem").args("--ca-file other.pem").ok();
    with("SSL_CERT_FILE", "none.pem").args("--ca-file store/ca.pem").ok();

    assert_has(
        &with("SSL_CERT_FILE", "other.pem").fails(1, "REQUEST_FAILED"),
        &["not trusted", "--ca-file"],
    );
    assert_has(
        &with("SSL_CERT_FILE", "none.pem").fails(1, "REQUEST_FAILED"),
        &["no root certificates"],
    );
    let bad_file = with("SSL_CERT_FILE", "store/ca.pem").args("--ca-file none.pem");
    assert_has(&bad_file.fails(1, "REQUEST_FAILED"), &["none.pem", "holds no certificate"]);
    with("SSL_CERT_FILE", "none.pem").args("--offline").ok();
    assert_eq!(sandbox.request_count(), 5);
}

#[test]
fn https_goes_through_the_proxy_which_sees_no_credential() {
    let (user, sandbox) = (User::with_notes(), service());
    let proxy = Wire::proxy(sandbox.origin().as_str());
    user.against(&sandbox, "").env("HTTPS_PROXY", &proxy.origin).ok();
    user.against(&sandbox, "").env("HTTPS_PROXY", &proxy.origin).env("NO_PROXY", "127.0.0.1").ok();
    let [head] = &proxy.requests()[..] else { panic!("{:?}", proxy.requests()) };
    assert!(head.starts_with("CONNECT 127.0.0.1:"));
    assert_lacks(head, sandbox.bearer().expose_secret());

    let strict = Wire::plain(reply(407, "", ""));
    let refused = user.against(&sandbox, "").env("HTTPS_PROXY", &strict.origin);
    assert_has(&refused.fails(1, "REQUEST_FAILED"), &["the proxy", "HTTPS_PROXY"]);
}

#[test]
fn plain_http_needs_its_flag_and_skips_every_proxy() {
    let (user, sandbox) = (User::with_notes(), service());
    let (subject, key) = (sandbox.subject(), sandbox.bearer().expose_secret().to_owned());
    let request =
        http::Request::get(subject.path()).header("authorization", format!("Bearer {key}"));
    let body = sandbox.answer(&request.body("".into()).unwrap()).into_body();
    let server = Wire::plain(reply(200, "", str::from_utf8(&body).unwrap()));
    let proxy = Wire::plain(reply(502, "", ""));
    let read = || {
        user.connect(&User::flags(&server.origin, subject))
            .args("--credential-env KEY")
            .env("KEY", &key)
            .env("HTTP_PROXY", &proxy.origin)
            .env("ALL_PROXY", &proxy.origin)
            .env("SSL_CERT_FILE", "/dev/null")
    };
    assert_has(&read().fails(2, "INVALID_ORIGIN"), &["--allow-loopback-http"]);
    assert_has(&read().args("--allow-loopback-http").ok().stdout, &["Tuesdays"]);
    assert!(proxy.requests().is_empty());

    let [head] = &server.requests()[..] else { panic!("{:?}", server.requests()) };
    assert!(head.starts_with(&format!("GET {} HTTP/1.1\r\n", subject.path())));
    assert_has(head, &["accept: application/json\r\n"]);
    assert_has(head, &[&format!("authorization: Bearer {key}\r\n")]);
    assert_lacks(head, "accept-encoding");
    assert_lacks(head, &subject.project_id.to_string());
}

#[test]
fn the_demo_merges_and_leaves_nothing_behind() {
    let user = User::new();
    let demo = user
        .connect("demo")
        .env("TMPDIR", &user.home)
        .env("HTTPS_PROXY", "http://127.0.0.1:1")
        .ok();
    assert_has(&demo.stdout, &["## handoff — included", "Tuesday window", "record_too_large"]);
    assert_has(&demo.stderr, &["Next", "connect "]);
    assert!(user.files().is_empty());
}

#[test]
fn a_snapshot_replaces_nothing_but_a_snapshot() {
    let (user, sandbox) = (User::with_notes(), Sandbox::start().unwrap());
    let save = |file| user.against(&sandbox, "").arg("--save-snapshot").arg(file);
    user.write("thesis.txt", "Years of work.");
    user.write("later.json", r#"{"format": "agenttool-connect-snapshot/v2"}"#);
    std::fs::remove_file(user.path("notes/memories.md")).unwrap();
    save("snapshot.json").ok();
    let before = user.files();
    save("thesis.txt").fails(1, "write_failed");
    save("notes/memories.md").fails(1, "write_failed");
    save("later.json").fails(1, "NEWER_FORMAT");
    assert_eq!(user.files(), before);

    user.write("snapshot.json", &user.read("snapshot.json")[..60]);
    save("snapshot.json").ok();
    user.connect("--dir notes --offline --snapshot snapshot.json").ok();
}
