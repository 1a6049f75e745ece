//! What a release stored must open in every later one. These fixtures are never made again; those
//! of bindings, snapshots, the sealed file, capsules and records are opened beside their own tests.

use std::{fs, path::Path};

use serde_json::json;

use crate::support::{
    User, assert_has,
    relay::{FakeRelay, token_of},
};

fn fixture(name: &str) -> Vec<u8> {
    fs::read(Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/fixtures").join(name)).unwrap()
}

impl User {
    /// Puts `bytes` in the place of the one file of ours whose name ends so.
    fn replace_own(&self, folder: &str, ending: &str, bytes: impl AsRef<[u8]>) {
        let is_it = |path: &std::path::PathBuf| {
            path.parent().is_some_and(|parent| parent.ends_with(folder))
                && path.to_string_lossy().ends_with(ending)
        };
        fs::write(self.files().into_keys().find(is_it).unwrap(), bytes).unwrap();
    }

    fn with_first_journal() -> Self {
        let user = Self::new();
        user.write("mail.db", fixture("journal-v1.sqlite"));
        user.chmod("mail.db", 0o600);
        user
    }
}

#[test]
fn the_first_notes_history_opens() {
    let user = User::new();
    let folder = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/fixtures/notes-v1");
    user.run("cp").args("-R").arg(folder).arg("notes").ok();
    user.run("chmod").args("-R go-rwx notes").ok();
    let hook = user.connect("hook --harness codex --dir notes").ok().stdout;
    assert_has(&hook, &["topic", "Third."]);
    for (version, text) in [("3", "Second.\n"), ("2", "First.\n")] {
        user.connect("restore handoff --dir notes").arg(version).ok();
        assert_eq!(user.read("notes/handoff.md"), text);
    }
}

#[test]
fn the_first_journal_opens_with_its_mail_and_tasks() {
    let user = User::with_first_journal();
    let all = user.on_journal("mail read --agent worker --status all --format json").json();
    assert_eq!(
        (&all["messages"][0]["status"], &all["messages"][1]["content"]),
        (&json!("resolved"), &json!("Still waiting: 東京\n"))
    );
    let tasks = user.on_journal("task list").json()["tasks"].clone();
    assert_eq!(
        (&tasks[0]["paths"], &tasks[1]["blocked_by"][0]),
        (&json!(["src"]), &tasks[0]["id"])
    );
    assert_eq!(user.on_journal("task log").json()["events"][3]["text"], "Yours?");
    user.on_journal("task answer --accept --agent cy").arg(tasks[0]["id"].as_str().unwrap()).ok();

    user.write("backup.db", fixture("journal-v1.sqlite"));
    user.on_journal("mail restore backup.db").ok();
    assert_eq!(user.on_journal("task list").json()["tasks"], tasks);
}

#[test]
fn the_first_watcher_state_and_pause_are_understood() {
    let user = User::with_first_journal();
    user.on_journal("watch --once --agent worker").ok();
    user.replace_own("watch", ".json", fixture("watch-v1.json"));
    let watcher = user.on_journal("watch --agent worker --json --remind 1ms").start();
    assert_eq!(watcher.wake()["reason"], "reminder");
    drop(watcher);

    user.on_journal("mail pause --agent worker").ok();
    user.replace_own("watch", ".pause", fixture("pause-v1.json"));
    assert_eq!(user.peek()["paused_until"], "2999-01-01T00:00:00.000Z");
    user.replace_own("watch", ".pause", r#"{"format": "agenttool-connect-pause/v2"}"#);
    let before = user.files();
    user.on_journal("mail pause --agent worker").fails(1, "NEWER_FORMAT");
    assert_eq!(user.files(), before);
}

#[test]
fn the_first_record_of_a_relay_agent_leads_to_its_token() {
    let (user, relay) = (User::new(), FakeRelay::start());
    let run = |line| {
        user.connect(line)
            .args("--agent worker --relay")
            .arg(&relay.url)
            .env("P", token_of("nobody"))
    };
    run("mail register --store-passphrase-env P").ok();
    let first = String::from_utf8(fixture("relay-agent-v1.json")).unwrap();
    user.replace_own(
        "relay-agents",
        ".json",
        first.replace("/home/user", user.home.to_str().unwrap()),
    );
    run("mail peek").ok();
    user.replace_own("relay-agents", ".json", first.replace("/v1", "/v2"));
    run("mail register").fails(1, "NEWER_FORMAT");
}
