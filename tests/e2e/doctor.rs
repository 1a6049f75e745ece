//! `doctor`.

use std::time::Duration;

use agenttool_sdk::{ExposeSecret, sandbox::Sandbox};

use crate::support::{BINARY, User, assert_has, assert_lacks, fake_key};

#[test]
fn it_knows_whether_a_hook_really_ran() {
    let user = User::with_project("codex");
    let doctor = || user.connect("doctor").at("app").ok().stdout;
    doctor();
    assert_has(
        &doctor(),
        &["codex", "never run", "/hooks", "a trial run gives", "cap of 10000", "No problems"],
    );
    user.connect("hook --harness codex").at("app").ok();
    assert_has(&doctor(), &["codex", "last ran"]);
    user.edit("app/.codex/hooks.json", BINARY, "/gone/connect");
    assert_has(&doctor(), &["program that is gone", "connect install --harness codex"]);
    user.connect("install --harness codex").at("app").ok();
    assert_has(&doctor(), &["No problems"]);
}

#[test]
fn every_finding_has_a_remedy_and_only_the_safe_ones_are_applied() {
    let user = User::with_notes();
    user.connect("memory --dir notes --append --allow-secret").input(fake_key()).ok();
    user.connect("memory --dir notes --append").input("more").ok();
    user.backdate("notes/handoff.md", Duration::from_hours(100));
    user.write("notes/foundations.md", "f".repeat(5000));
    user.write("notes/.handoff.lock", "agenttool-connect lock v1\n");
    user.write("notes/.memory.lock", "");
    user.chmod("notes", 0o755);

    let before = user.files();
    assert_has(
        &user.connect("doctor --dir notes").ok().stdout,
        &["0755", "chmod 700 notes", "--fix"],
    );
    assert_eq!((user.files(), user.mode("notes")), (before, 0o755));

    let report = user.connect("doctor --dir notes --fix --format json").json();
    let findings = report["findings"].as_array().unwrap();
    let lines: String = findings
        .iter()
        .map(|finding| format!("{} {}\n", finding["level"], finding["message"]))
        .collect();
    let expected = [
        "fixed",
        "0755",
        "fixed",
        ".handoff.lock",
        "problem",
        ".memory.lock",
        "too_large",
        "stale",
        "line 1 of memories.md",
        "version 1",
    ];
    assert_has(&lines, &expected);
    assert_lacks(&report.to_string(), &fake_key());
    assert!(findings.iter().all(|finding| finding["remedy"].is_string()
        || finding["level"] == "ok"
        || finding["level"] == "fixed"));
    assert_eq!((&report["healthy"], user.mode("notes")), (&false.into(), 0o700));
    assert_eq!(
        (user.path("notes/.handoff.lock").exists(), user.path("notes/.memory.lock").exists()),
        (false, true)
    );
}

#[test]
fn it_checks_the_binding_and_the_hosted_target() {
    let (user, sandbox) = (User::new(), Sandbox::start().unwrap());
    assert_has(&user.connect("doctor").ok().stdout, &["no binding", "connect install"]);
    user.against(&sandbox, "install --harness generic").ok();
    assert_has(
        &user.connect("doctor").env("KEY", sandbox.bearer().expose_secret()).ok().stdout,
        &["hosted", "answered", "No problems"],
    );
    assert_has(
        &user.connect("doctor").env("KEY", "revoked").ok().stdout,
        &["problem", "HTTP 401", "supply a current key"],
    );
}
