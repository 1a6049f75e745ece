//! `watch` on a journal: the rule, faults, pauses and the last hop.

use std::{fs, path::PathBuf};

use serde_json::{Value, json};

use crate::support::{Run, User, assert_has, assert_lacks, running::eventually};

/// It never polls within a test, so each wake shows that a hint worked.
fn watch(user: &User) -> Run {
    user.on_journal("watch --agent worker --json --interval 1h")
}

fn offline(user: &User) -> Value {
    user.on_journal("mail peek --agent worker --offline --format json").json()
}

fn saved_total(user: &User, total: u64) {
    eventually(|| offline(user)["total_messages_count"] == total);
}

fn state_file(user: &User, extension: &str) -> PathBuf {
    let is_it = |path: &PathBuf| path.extension().is_some_and(|found| found == extension);
    user.files().into_keys().find(is_it).unwrap()
}

#[test]
fn ordinary_turn_taking_wakes_every_time_and_shows_no_mail() {
    let user = User::new();
    let mut watcher = watch(&user).start();
    for turn in 1..=10 {
        let id = user.send("the private text");
        let line = watcher.line();
        assert_lacks(&line, "private");
        let wake: Value = serde_json::from_str(&line).unwrap();
        assert_eq!(
            (&wake["event"], &wake["agent"], &wake["reason"]),
            (&json!("wake"), &json!("worker"), &json!("mail"))
        );
        assert_eq!(
            (&wake["total_messages_count"], &wake["total_unread_count"]),
            (&json!(turn), &json!(1))
        );
        user.done(&id);
    }
    user.on_journal("mail send --agent worker --to lead").input("not for it").ok();
    watcher.stays_quiet();
    assert_eq!((&user.peek()["last_seq"], watcher.complaints()), (&json!(0), String::new()));
}

#[test]
fn unread_mail_is_brought_up_again_until_it_is_done() {
    let user = User::new();
    let id = user.send("one");
    let mut watcher = user.on_journal("watch --agent worker --remind 200ms").start();
    assert_eq!(watcher.line(), "[connect] worker has 1 unread message");
    assert_eq!(watcher.line(), "[connect] worker still has 1 unread message");
    user.done(&id);
    eventually(|| offline(&user)["total_unread_count"] == 0);
    watcher.forget_lines();
    watcher.stays_quiet();
}

#[test]
fn a_restart_repeats_nothing_and_damage_repeats_one_wake() {
    let user = User::new();
    let first = user.send("one");
    let watcher = watch(&user).start();
    watcher.wake();
    saved_total(&user, 1);
    drop(watcher);
    watch(&user).start().stays_quiet();

    // While nobody watches, one is dealt with and one arrives.
    user.done(&first);
    user.send("two");
    assert_eq!(watch(&user).start().wake()["total_messages_count"], 2);

    let state = state_file(&user, "json");
    for damage in [&b""[..], b"\0\xff", br#"{"format":"agenttool-connect-watch/v1","reading":7}"#] {
        fs::write(&state, damage).unwrap();
        fs::write(state_file(&user, "lock"), damage).unwrap();
        let watcher = watch(&user).start();
        watcher.wake();
        saved_total(&user, 2);
    }
    let newer = r#"{"format":"agenttool-connect-watch/v2"}"#;
    fs::write(&state, newer).unwrap();
    watch(&user).fails(1, "NEWER_FORMAT");
    assert_eq!(fs::read_to_string(&state).unwrap(), newer);
}

#[test]
fn a_wake_that_nobody_could_read_is_not_counted_as_given() {
    let user = User::new();
    let mut deaf = watch(&user).spawn();
    drop(deaf.stdout.take());
    saved_total(&user, 0);
    user.send("one");
    assert!(deaf.wait().unwrap().success());
    assert_eq!(watch(&user).start().wake()["total_unread_count"], 1);
}

#[test]
fn there_is_one_watcher_for_an_agent_and_session() {
    let user = User::new();
    fs::create_dir(user.path("open")).unwrap();
    user.chmod("open", 0o777);
    let watch = || watch(&user).args("--state-dir open");
    let (first, session) = (watch().start(), watch().args("--session ../s").start());
    user.send("one");
    assert_eq!(first.wake()["total_unread_count"], session.wake()["total_unread_count"]);
    watch().fails(1, "already_watching");
    watch().args("--session ../s").fails(1, "already_watching");
    user.connect("watch --agent worker --state-dir open --journal ./open/../mail.db")
        .fails(1, "already_watching");
    watch().args("--once").ok();

    let mut host = user.run("sleep").arg("600").start();
    let mut tied =
        watch().args("--session t --with-process").arg(host.child.id().to_string()).start();
    tied.wake();
    host.stays_quiet();
    drop(host);
    assert!(tied.ended().success());
}

#[test]
fn once_says_by_its_exit_whether_there_is_mail() {
    let user = User::new();
    let once = || watch(&user).args("--once");
    let none = once().finish();
    assert_eq!((none.exit, none.stdout, none.stderr), (Some(3), String::new(), String::new()));
    let id = user.send("one");
    for _ in 0..2 {
        assert_eq!(once().json()["total_unread_count"], 1);
    }
    assert_eq!(watch(&user).start().wake()["reason"], "mail");
    once().args("--exec false").fails(1, "wake_undelivered");
    user.done(&id);
    assert_eq!(once().finish().exit, Some(3));
    user.write("mail.db", "Not a database any more.");
    once().fails(1, "database_damaged");
}

#[test]
fn a_watcher_outlasts_its_folders_a_restore_and_a_new_journal() {
    let user = User::new();
    let watcher = watch(&user).args("--state-dir state").start();
    let first = user.send("one");
    let epoch = watcher.wake()["epoch"].clone();
    user.on_journal("mail backup copy.db").ok();
    user.done(&first);

    eventually(|| fs::remove_dir_all(user.path("state")).is_ok());
    fs::remove_dir_all(user.path("mail.db-markers")).unwrap();
    user.send("two");
    assert_eq!(watcher.wake()["total_messages_count"], 2);

    user.on_journal("mail restore copy.db").ok();
    let restored = watcher.wake();
    assert!(restored["epoch"] != epoch && restored["total_messages_count"] == 1);

    user.send("only in the log");
    watcher.wake();
    fs::rename(user.path("mail.db"), user.path("moved.db")).unwrap();
    user.send("in a new journal");
    assert_ne!(watcher.wake()["mailbox_id"], restored["mailbox_id"]);
    assert_eq!(user.mail_of("worker").len(), 1);
    assert_has(
        &user.connect("mail read --agent worker --journal moved.db").ok().stdout,
        &["only in the log"],
    );
    assert!(!user.files().keys().any(|path| path.to_string_lossy().contains(".mail.db-")));
}

#[test]
fn mail_that_comes_in_a_pause_is_announced_once_afterwards() {
    let user = User::new();
    assert_eq!(
        offline(&user),
        json!({ "saved_at": null, "agent": "worker", "paused": false, "paused_until": null })
    );
    user.on_journal("mail pause --agent worker --state-dir own").ok();
    assert!(!user.path("mail.db").exists());
    let quick = || user.on_journal("watch --agent worker --json --interval 50ms");
    let (mut watcher, mut elsewhere) = (quick().start(), quick().args("--state-dir own").start());
    let mut lead = user.on_journal("watch --agent lead --json").start();
    for text in ["one", "two", "three"] {
        user.send(text);
    }
    user.on_journal("mail send --agent worker --to lead").input("others still wake").ok();
    lead.wake();
    saved_total(&user, 3);
    assert_eq!(
        (&offline(&user)["paused"], &offline(&user)["total_unread_count"]),
        (&json!(true), &json!(3))
    );
    assert_eq!(quick().args("--once").finish().exit, Some(3));
    watcher.stays_quiet();
    elsewhere.stays_quiet();

    // It is owed across a restart too.
    drop(watcher);
    let mut watcher = watch(&user).start();
    user.on_journal("mail resume --agent worker").ok();
    assert_eq!(
        (&watcher.wake()["total_unread_count"], &elsewhere.wake()["total_unread_count"]),
        (&json!(3), &json!(3))
    );
    watcher.stays_quiet();
    lead.stays_quiet();

    user.on_journal("mail pause --agent worker --until 2001-01-01T00:00:00Z")
        .fails(2, "INVALID_OPTION_VALUE");
    let pause = user.on_journal("mail pause --agent worker --until 1500ms --format json").json();
    user.send("four");
    assert!(watcher.wake()["at"].as_str() >= pause["paused_until"].as_str());
}

#[test]
fn exec_runs_with_no_shell_and_a_failure_repeats_the_wake() {
    let user = User::new();
    let script = r#"echo noise; test -e tried || { touch tried; exit 1; }; echo "$1 $CONNECT_AGENT $CONNECT_UNREAD $CONNECT_NOTICE" > ran"#;
    let argv = json!(["sh", "-c", script, "sh", "$(touch injected); *"]).to_string();
    let mut watcher =
        user.on_journal("watch --agent worker --json --interval 50ms --exec").arg(argv).start();
    user.send("the private text");
    assert_eq!(
        (&watcher.wake()["reason"], &watcher.wake()["reason"]),
        (&json!("mail"), &json!("mail"))
    );
    watcher.stays_quiet();
    saved_total(&user, 1);
    assert_has(&watcher.complaints(), &["noise", "wake_undelivered"]);
    assert_has(
        &user.read("ran"),
        &["$(touch injected); * worker 1 Unread mail", "mail read --agent worker --journal /"],
    );
    assert_lacks(&user.read("ran"), "private");
    assert!(!user.path("injected").exists());
}

#[test]
#[ignore = "needs tmux"]
fn a_tmux_pane_gets_the_notice_and_enter_only_when_asked() {
    let user = User::new();
    let on_own_server = |run: Run| run.env("TMUX_TMPDIR", &user.home);
    let tmux = |line| on_own_server(user.run("tmux").args(line));
    tmux("new-session -d -x 400 -s agent 'timeout --foreground 60 cat > typed'").ok();
    user.send("the private text");
    let once = |line| on_own_server(user.on_journal("watch --agent worker --once").args(line));

    once("--tmux agent").ok();
    eventually(|| {
        tmux("capture-pane -p -t agent").ok().stdout.contains("Unread mail is waiting for worker")
    });
    assert_eq!(user.read("typed"), "");
    once("--tmux agent --submit").ok();
    eventually(|| user.read("typed").ends_with('\n'));
    assert_lacks(&user.read("typed"), "private");
    once("--tmux agent:0.0").ok();
    once("--tmux age").fails(1, "wake_undelivered");
    once("--tmux ''").fails(2, "MISSING_OPTION_VALUE");
    once("--submit").fails(2, "INVALID_OPTION");
    tmux("kill-session -t agent").ok();
}
