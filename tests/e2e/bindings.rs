//! Which notes and which credential a directory gets.

use std::fs;

use agenttool_sdk::{ExposeSecret, sandbox::Sandbox};

use crate::support::{User, assert_has, assert_lacks, fake_key, injected, utf16};

const BINDINGS: &str = ".config/agenttool-connect/bindings.json";

fn bound(user: &User, project: &str, handoff: &str) {
    user.repository(project);
    user.connect("install --harness claude-code").at(project).ok();
    user.connect("handoff --append").at(project).input(handoff).ok();
}

#[test]
fn projects_stay_apart_and_subfolders_and_worktrees_belong() {
    let user = User::new();
    bound(&user, "a/app", "Of a.");
    bound(&user, "b/app", "Of b.");
    user.git("a/app", "worktree add ../../tree");
    for folder in ["a/app/src/deep", "tree/src", "a/app-two"] {
        fs::create_dir_all(user.path(folder)).unwrap();
    }
    for (folder, handoff) in
        [("a/app", "Of a."), ("a/app/src/deep", "Of a."), ("tree/src", "Of a."), ("b/app", "Of b.")]
    {
        assert_eq!(user.connect("show handoff").at(folder).ok().stdout, handoff);
    }
    assert_eq!(
        user.connect("status").at("tree").json()["binding"]["project"],
        user.path("a/app").to_str().unwrap()
    );
    assert_has(
        &user.connect("").at("a/app-two").fails(2, "MISSING_DIRECTORY"),
        &["connect install"],
    );

    // An unpacked archive can claim to be a worktree; the repository does not point back to it.
    user.write("claim/.git", user.read("tree/.git"));
    user.connect("show handoff").at("claim").fails(2, "MISSING_DIRECTORY");

    user.connect("install --harness codex").at("a/app/src").ok();
    assert!(user.path("a/app/.codex/hooks.json").exists());
    assert_eq!(
        user.connect("bindings list --format json").json()["bindings"].as_array().unwrap().len(),
        2
    );
}

#[test]
fn a_moved_project_is_followed() {
    let user = User::new();
    bound(&user, "old", "Of the project.");
    let hook = user.read("old/.claude/settings.local.json");
    fs::rename(user.path("old"), user.path("new")).unwrap();
    let envelope = user.connect("hook --harness claude-code").at("new").json();
    assert_has(envelope["systemMessage"].as_str().unwrap(), &["no binding", "bindings move"]);
    assert_has(&user.connect("bindings list").ok().stdout, &["old (gone)"]);

    user.connect("bindings move nowhere new").fails(1, "binding_mismatch");
    user.connect("bindings move ../old").at("new").ok();
    assert_has(
        injected(&user.connect("hook --harness claude-code").at("new").json()),
        &["Of the project."],
    );
    assert_has(&user.read("new/.mcp.json"), &["--project", "/new\""]);
    assert_eq!(user.read("new/.claude/settings.local.json"), hook);

    bound(&user, "old", "Of its successor.");
    assert_eq!(user.connect("show handoff").at("new").ok().stdout, "Of the project.");
    user.connect("bindings move old new").fails(1, "binding_mismatch");

    let notes = user.notes_of("new");
    assert_has(&user.connect("bindings remove").at("new").ok().stdout, &[&notes]);
    user.connect("status").at("new").fails(2, "MISSING_DIRECTORY");
    assert_eq!(user.read(&format!("{notes}/handoff.md")), "Of the project.");
}

#[test]
fn a_bindings_credential_goes_to_its_origin_alone() {
    let (user, sandbox, other) =
        (User::new(), Sandbox::start().unwrap(), Sandbox::start().unwrap());
    sandbox.remember("Deploys run on Tuesdays.");
    user.against(&sandbox, "install --harness generic").ok();
    user.write("other.pem", other.ca_pem());
    fs::create_dir(user.path("src")).unwrap();
    let key = sandbox.bearer().expose_secret().to_owned();
    assert_has(&user.connect("").at("src").env("KEY", &key).ok().stdout, &["Tuesdays"]);
    assert_lacks(&user.read(BINDINGS), &key);

    let elsewhere = User::flags(other.origin().as_str(), other.subject())
        .replace("--dir notes", "--ca-file other.pem");
    user.connect(&elsewhere).env("KEY", &key).fails(2, "EXPLICIT_CREDENTIAL_ENV_REQUIRED");
    user.connect("hook --harness codex").args(&elsewhere).env("KEY", &key).ok();
    user.connect("install --harness generic")
        .args(&elsewhere)
        .fails(2, "EXPLICIT_CREDENTIAL_ENV_REQUIRED");
    for local in ["--dir notes", "--offline", "render", "status", "show handoff"] {
        user.connect(local).env("KEY", &key).ok();
    }
    assert_eq!((sandbox.request_count(), other.request_count()), (1, 0));

    let pasted = user
        .connect("install --harness generic --credential-command")
        .arg(format!("echo {}", fake_key()));
    assert_lacks(&pasted.fails(1, "secret_refused"), &fake_key());
}

#[test]
fn a_bindings_file_of_format_1_opens_and_a_bad_one_is_left_untouched() {
    let user = User::with_notes();
    let stored = include_str!("../fixtures/bindings-v1.json")
        .replace("/home/user", user.home.to_str().unwrap());
    user.write(BINDINGS, utf16(&stored.replace('\n', "\r\n")));
    assert_has(&user.connect("--offline").ok().stdout, &["Next: migrate."]);

    for (text, code, cause) in [
        (stored.replace("/v1", "/v2"), "NEWER_FORMAT", "version 2"),
        (stored.replace("\"both\",", "\"both\""), "invalid_bindings", "line 9"),
        (
            stored.replace(user.path("notes").to_str().unwrap(), "notes"),
            "invalid_bindings",
            "not an absolute path",
        ),
    ] {
        user.write(BINDINGS, &text);
        assert_has(&user.connect("install --harness generic").fails(1, code), &[cause]);
        assert_eq!(user.read(BINDINGS), text);
    }
    user.write(BINDINGS, stored);
    user.chmod(BINDINGS, 0o666);
    assert_has(&user.connect("status").fails(1, "invalid_bindings"), &["chmod 600"]);
}
