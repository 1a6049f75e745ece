//! `--offline` and snapshots.

use std::{thread::sleep, time::Duration};

use agenttool_sdk::{IdentityId, Timestamp, sandbox::Sandbox};

use crate::support::{User, assert_has, assert_lacks, utf16};

const FROM_SNAPSHOT: &str = "--dir notes --offline --snapshot snapshot.json";

fn saved() -> (User, Sandbox) {
    let (user, sandbox) = (User::with_notes(), Sandbox::start().unwrap());
    sandbox.remember("Deploys run on Tuesdays.");
    user.against(&sandbox, "--save-snapshot snapshot.json").ok();
    (user, sandbox)
}

#[test]
fn offline_touches_no_credential_and_no_server() {
    let (user, sandbox) = (User::with_notes(), Sandbox::start().unwrap());
    let flags = User::flags(sandbox.origin().as_str(), sandbox.subject());
    let run = user.connect(&flags).args("--offline --format json --credential-command 'touch ran'");
    let hosted = &run.json()["hosted"];
    assert_eq!(hosted["status"], "offline");
    assert_eq!(hosted["identity_id"], sandbox.subject().identity_id.to_string());
    assert_eq!((sandbox.request_count(), user.path("ran").exists()), (0, false));
    assert_has(&user.connect("--dir notes --offline").ok().stdout, &["Next: migrate.", "Offline"]);
}

#[test]
fn a_snapshot_gives_the_same_memories_offline() {
    let (user, sandbox) = saved();
    assert_eq!(user.mode("snapshot.json"), 0o600);
    assert_lacks(
        &user.read("snapshot.json"),
        agenttool_sdk::ExposeSecret::expose_secret(&sandbox.bearer()),
    );
    let online = user.against(&sandbox, "--format json").json();
    drop(sandbox);

    user.write("snapshot.json", utf16(&user.read("snapshot.json").replace('\n', "\r\n")));
    let offline = user.connect(FROM_SNAPSHOT).args("--format json").json();
    assert_eq!(offline["hosted"]["status"], "snapshot");
    assert!(offline["hosted"]["age_seconds"].is_u64());
    assert_eq!(offline["hosted"]["selection"], online["hosted"]["selection"]);
    assert_has(
        &user.connect(FROM_SNAPSHOT).ok().stdout,
        &["Next: migrate.", "From a snapshot", "Tuesdays"],
    );
}

#[test]
fn a_record_that_expired_since_is_dropped_and_named() {
    let (user, sandbox) = saved();
    let expiry = Timestamp::now() + Duration::from_secs(3);
    let id = sandbox.remember_until("The freeze is on.", expiry);
    assert_has(&user.against(&sandbox, "--save-snapshot snapshot.json").ok().stdout, &["freeze"]);
    sleep(expiry.since(Timestamp::now()) + Duration::from_millis(5));
    let markdown = user.connect(FROM_SNAPSHOT).ok().stdout;
    assert_has(&markdown, &["Tuesdays", &format!("Omitted {id} (expired)")]);
    assert_lacks(&markdown, "freeze");
}

#[test]
fn a_wrong_snapshot_is_refused() {
    let (user, _sandbox) = saved();
    let read = || user.connect(FROM_SNAPSHOT);
    read().args(&format!("--identity-id {}", IdentityId::random())).fails(1, "SNAPSHOT_MISMATCH");
    read().args("--origin https://127.0.0.1:1").fails(1, "SNAPSHOT_MISMATCH");
    read().args("--snapshot-max-age 0s").fails(1, "SNAPSHOT_TOO_OLD");
    user.edit("snapshot.json", "Tuesdays", "Saturday");
    read().fails(1, "SNAPSHOT_DAMAGED");
    assert_has(
        &read().args("--fallback local").ok().stdout,
        &["Next: migrate.", "SNAPSHOT_DAMAGED"],
    );
    user.edit("snapshot.json", "snapshot/v1", "snapshot/v2");
    read().fails(1, "NEWER_FORMAT");
    for path in ["absent.json", "notes", "/dev/zero"] {
        user.connect("--dir notes --offline --snapshot").arg(path).fails(1, "SNAPSHOT_UNAVAILABLE");
    }
}

#[test]
fn a_snapshot_of_format_1_still_opens() {
    let user = User::with_notes();
    user.write("snapshot.json", include_str!("../fixtures/snapshot-v1.json"));
    assert_has(&user.connect(FROM_SNAPSHOT).fails(1, "SNAPSHOT_TOO_OLD"), &["limit of 24 hours"]);
    assert_has(
        &user.connect(FROM_SNAPSHOT).args("--snapshot-max-age 100y").ok().stdout,
        &["Tuesdays"],
    );
}

#[test]
fn an_outage_falls_back_to_the_snapshot_and_a_refusal_does_not() {
    let (user, sandbox) = saved();
    let flags =
        "--fallback local --snapshot snapshot.json --save-snapshot snapshot.json --format json";
    let before = user.files();
    let refused = user.against(&sandbox, flags).env("KEY", "revoked").json();
    assert_eq!(refused["hosted"]["status"], "unavailable");
    let unreachable = user.against(&sandbox, flags).env("HTTPS_PROXY", "http://127.0.0.1:1").json();
    assert_eq!(unreachable["hosted"]["status"], "snapshot");
    assert_eq!(unreachable["hosted"]["cause"]["code"], "REQUEST_FAILED");
    assert_eq!(user.files(), before);
}

#[test]
fn a_snapshot_that_cannot_be_saved_is_told() {
    let (user, sandbox) = saved();
    for path in ["no/such/folder", "notes", "notes/handoff.md"] {
        user.against(&sandbox, &format!("--save-snapshot {path}")).fails(1, "write_failed");
    }
    let outcome = user.against(&sandbox, "--save-snapshot notes --fallback local").ok();
    assert_has(&outcome.stdout, &["Tuesdays"]);
    assert_has(&outcome.stderr, &["warning[write_failed]"]);
}
