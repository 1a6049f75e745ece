//! Input far past each limit is refused by name, with the address space capped. An endless input
//! or an 8 GiB file shows that nothing reads on to the end.
#![cfg(target_os = "linux")]

use std::fs::File;

use serde_json::json;

use crate::{
    mcp,
    support::{
        BINARY, Run, User, assert_has,
        relay::token_of,
        wire::{CLOSED, Wire},
    },
};

const IDS: &str = "--project-id a1b2c3d4-0000-4000-8000-00000000000a --identity-id e5f6a7b8-0000-4000-8000-00000000000b";

/// `script` calls the program as `connect`, which gets 512 MiB.
fn capped(user: &User, script: &str) -> Run {
    let define = r#"connect() { (ulimit -v 524288; exec "$CONNECT" "$@"); }"#;
    user.run("sh")
        .arg("-c")
        .arg(format!("{define}; {script}"))
        .env("CONNECT", BINARY)
        .env("KEY", "key")
        .env("MALLOC_ARENA_MAX", "1")
}

fn make_huge(user: &User, file: &str) {
    user.write(file, "");
    user.chmod(file, 0o600);
    File::options().write(true).open(user.path(file)).unwrap().set_len(8 << 30).unwrap();
}

#[test]
fn endless_input_is_refused() {
    let user = User::with_notes();
    let hosted = format!("--origin {CLOSED} {IDS} --credential-env KEY");
    let signature = format!("--public-key {}= --signature {}==", "A".repeat(43), "A".repeat(86));
    for (line, exit, code, limit) in [
        ("handoff --dir notes --append", 2, "STDIN_TOO_LARGE", "16384"),
        ("mail send --journal j --agent a --to b", 2, "STDIN_TOO_LARGE", "65536"),
        ("task report t-00000000 --journal j --agent a", 2, "STDIN_TOO_LARGE", "16384"),
        ("records add --store s", 2, "STDIN_TOO_LARGE", "10485760"),
        ("capsule verify", 1, "canonical_error", "16777216"),
        ("thread verify", 1, "invalid_input", "16777216"),
        ("keys show --phrase-stdin", 1, "INPUT_UNAVAILABLE", "16384"),
        (&format!("keys verify {signature}"), 2, "STDIN_TOO_LARGE", "67108864"),
        (&format!("login --origin {CLOSED}"), 1, "INPUT_UNAVAILABLE", "16384"),
        (&format!("wrap --provider anthropic {hosted}"), 2, "STDIN_TOO_LARGE", "67108864"),
        (&format!("hosted memory store {hosted}"), 2, "STDIN_TOO_LARGE", "1048576"),
        (
            &format!("--dir notes --origin {CLOSED} {IDS} --credential-file /dev/stdin"),
            1,
            "CREDENTIAL_UNAVAILABLE",
            "16384",
        ),
    ] {
        assert_has(&capped(&user, &format!("yes | connect {line}")).fails(exit, code), &[limit]);
    }
    let hook = capped(
        &user,
        r#"(printf '{"a":"'; yes | tr -d '\n') | connect hook --harness codex --dir notes"#,
    );
    assert_has(&hook.ok().stdout, &["Next: migrate."]);
    capped(&user, "connect status --dir $(head -c 4097 /dev/zero | tr '\\0' x)")
        .fails(2, "INVALID_OPTION_VALUE");
}

#[test]
fn huge_files_are_refused() {
    let hosted = format!("--dir notes --origin {CLOSED} {IDS} --credential-env KEY");
    for (file, line, exit, code, limit) in [
        ("notes/manifest.json", "render --dir notes", 1, "manifest_unavailable", "8192"),
        ("notes/handoff.md", "show handoff --dir notes", 1, "note_unavailable", ""),
        ("huge", "--dir notes --offline --snapshot huge", 1, "SNAPSHOT_UNAVAILABLE", "262144"),
        ("huge", &format!("{hosted} --ca-file huge"), 1, "REQUEST_FAILED", "4194304"),
        ("huge", "records add huge --store s", 1, "content_too_large", "10485760"),
        ("huge", "capsule verify huge", 1, "canonical_error", "16777216"),
        ("huge", "mail peek --agent a --journal huge", 1, "database_damaged", ""),
        (".config/agenttool-connect/bindings.json", "status", 1, "invalid_bindings", "8388608"),
        (
            ".local/share/agenttool-connect/secrets.sealed",
            "keys show --store-passphrase-env KEY",
            1,
            "sealed_file_unavailable",
            "1048576",
        ),
        (
            ".claude.json",
            "install --harness claude-code --user",
            1,
            "invalid_host_settings",
            "67108864",
        ),
    ] {
        let user = User::with_notes();
        make_huge(&user, file);
        assert_has(&capped(&user, &format!("connect {line}")).fails(exit, code), &[limit]);
    }
    let user = User::with_notes();
    let edit = capped(&user, "connect handoff --dir notes --edit").env("EDITOR", "truncate -s 8G");
    assert_has(&edit.fails(2, "STDIN_TOO_LARGE"), &["16777216", "your text is kept"]);
    make_huge(&user, "notes/handoff.md");
    assert_has(&capped(&user, "connect --dir notes").ok().stdout, &["too_large"]);
}

#[test]
fn deep_or_dense_documents_are_refused() {
    let deep = "[".repeat(4000);
    let dense = format!(r#"{{"a": [{}1]}}"#, "1,".repeat(8 << 20));
    for (file, text, line, code) in [
        ("notes/manifest.json", &deep, "render --dir notes", "invalid_manifest"),
        ("file", &deep, "--dir notes --offline --snapshot file", "SNAPSHOT_DAMAGED"),
        ("file", &deep, "capsule verify file", "canonical_error"),
        ("file", &dense[..16_000_000].to_owned(), "capsule verify file", "canonical_error"),
        ("file", &deep, "thread verify file", "invalid_input"),
        ("file", &dense[..16_000_000].to_owned(), "thread verify file", "invalid_input"),
        (".config/agenttool-connect/bindings.json", &deep, "status", "invalid_bindings"),
        (".claude.json", &deep, "install --harness claude-code --user", "invalid_host_settings"),
        (".claude.json", &dense, "install --harness claude-code --user", "invalid_host_settings"),
        (
            ".codex/config.toml",
            &format!("a = {deep}"),
            "install --harness codex --user",
            "invalid_host_settings",
        ),
        (
            ".codex/config.toml",
            &dense.replace(r#"{"a":"#, "a ="),
            "install --harness codex --user",
            "invalid_host_settings",
        ),
    ] {
        let user = User::with_notes();
        user.write(file, text);
        capped(&user, &format!("connect {line}")).fails(1, code);
    }
}

#[test]
fn endless_replies_are_refused() {
    let user = User::with_notes();
    let wire = Wire::tls(|out| {
        out.write_all(b"HTTP/1.1 200 OK\r\ncontent-type: application/json\r\n\r\n")?;
        loop {
            out.write_all(&[b' '; 16 << 10])?;
        }
    });
    user.write("ca.pem", &wire.certificate);
    let common = "--credential-env KEY --ca-file ca.pem";
    let (hosted, relay) = (
        format!("--origin {} {IDS} {common}", wire.origin),
        format!("--relay {}/mcp --agent a {common}", wire.origin),
    );
    for (line, limit) in [
        (format!("--dir notes {hosted}"), "32768"),
        (format!("wake --format json {hosted}"), "4194304"),
        (format!("hosted memory list {hosted}"), "16777216"),
        (format!("mail peek {relay}"), "262144"),
        (format!("mail read {relay}"), "50331648"),
    ] {
        let refusal = capped(&user, &format!("connect {line}"))
            .env("KEY", token_of("a"))
            .fails(1, "RESPONSE_TOO_LARGE");
        assert_has(&refusal, &[limit]);
    }
}

#[test]
fn a_huge_mcp_message_is_refused_alone() {
    let user = User::with_notes();
    let huge = r#"printf '{"jsonrpc":"2.0","id":2,"method":"ping","params":{"x":"'; head -c 600000000 /dev/zero | tr '\0' x; echo '"}}'"#;
    let script =
        &format!("(head -n 2 requests; {huge}; tail -n 1 requests) | connect mcp --dir notes");
    let call = mcp::request(1, "tools/call", json!({ "name": "local_context_read" }));
    user.write("requests", mcp::opening("2025-06-18") + &call);
    assert_has(&capped(&user, script).ok().stdout, &["-32600", "Next: migrate."]);
}
