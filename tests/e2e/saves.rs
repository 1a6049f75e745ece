//! `handoff`, `memory`, `history`, `restore`, `show` and `slot`.

use std::{fs, io::Write, os::unix::fs::symlink, thread::sleep, time::Duration};

use agenttool_sdk::Digest;

use crate::support::{Outcome, Run, User, assert_has, assert_lacks, fake_key, source, utf16};

const NOTE: &str = "notes/handoff.md";

fn replace(user: &User) -> Run {
    let status = user.connect("status --dir notes").json();
    user.connect("handoff --dir notes --expect")
        .arg(source(&status, "handoff")["sha256"].as_str().unwrap())
}

#[test]
fn a_save_stores_its_input_unchanged_and_needs_the_present_digest() {
    let user = User::with_notes();
    let (late, text) = (replace(&user), "\u{feff}Done.\r\n\x1b[1mNext\x1b[0m");
    let receipt = replace(&user).input(text).json();
    assert_eq!(receipt["previous_sha256"], Digest::of("Next: migrate.\n").to_string());
    assert_eq!(receipt["sha256"], Digest::of(text).to_string());
    assert_eq!((user.read(NOTE).as_str(), user.mode(NOTE)), (text, 0o600));

    let before = user.files();
    late.input("Too late.").fails(1, "write_conflict");
    assert_eq!(user.files(), before);
}

#[test]
fn a_refused_save_creates_nothing() {
    let user = User::with_notes();
    let before = user.files();
    assert_has(&replace(&user).fails(1, "invalid_handoff"), &["is empty", "--clear"]);
    replace(&user).input(" \n").fails(1, "invalid_handoff");
    assert_has(
        &replace(&user).input("x".repeat(4097)).fails(1, "invalid_handoff"),
        &["4097 bytes", "--max-bytes"],
    );
    assert_has(&replace(&user).input("a\n\x07").fails(1, "invalid_handoff"), &["line 2", "U+0007"]);
    replace(&user).input("x".repeat(16385)).fails(2, "STDIN_TOO_LARGE");
    replace(&user).input(*b"caf\xe9").fails(2, "INVALID_UTF8");
    user.connect("handoff --dir notes --append")
        .input("x".repeat(4090))
        .fails(1, "invalid_handoff");
    user.connect("handoff --dir notes").input("x").fails(2, "INVALID_EXPECTED_HASH");
    user.connect("handoff --dir notes --expect ABC").input("x").fails(2, "INVALID_EXPECTED_HASH");
    user.connect("handoff --dir notes --clear --expect")
        .arg(Digest::of("other").to_string())
        .fails(1, "write_conflict");
    user.connect("restore handoff --dir notes").fails(1, "history_unavailable");
    assert_eq!(user.files(), before);
}

#[test]
fn a_slow_producer_is_waited_for() {
    let user = User::with_notes();
    let mut child = replace(&user).spawn();
    for part in ["Slow ", "but sure."] {
        sleep(Duration::from_millis(300));
        child.stdin.as_mut().unwrap().write_all(part.as_bytes()).unwrap();
    }
    assert_eq!((Outcome::of(child).exit, user.read(NOTE).as_str()), (Some(0), "Slow but sure."));
}

#[test]
fn a_secret_is_refused_by_line_and_never_kept() {
    let user = User::with_notes();
    let before = user.files();
    for secret in [fake_key(), ["-----BEGIN RSA", "PRIVATE KEY-----"].join(" ")] {
        for input in [format!("ok\n{secret}\n").into_bytes(), utf16(&format!("ok\n{secret}\n"))] {
            let stderr = replace(&user).input(input).fails(1, "secret_refused");
            assert_has(&stderr, &["line 2", "--allow-secret"]);
            assert_lacks(&stderr, &secret);
        }
    }
    assert_eq!(user.files(), before);
    replace(&user).args("--allow-secret").input(fake_key()).ok();
    assert_has(
        &replace(&user).input("Clean.").ok().stderr,
        &["replaced text holds an Anthropic key", "--purge"],
    );
    assert_lacks(&user.connect("history --dir notes").ok().stdout, &fake_key()[..20]);
}

#[test]
fn a_missing_oversized_or_binary_note_can_be_saved_over_and_restored() {
    for stored in [None, Some(vec![b'x'; 2_000_000]), Some(vec![0xff, 0, 1])] {
        let user = User::with_notes();
        fs::remove_file(user.path(NOTE)).unwrap();
        stored.iter().for_each(|bytes| user.write(NOTE, bytes));
        replace(&user).input("Fresh.").ok();
        assert_eq!(user.read(NOTE), "Fresh.");
        if let Some(bytes) = stored {
            user.connect("restore handoff --dir notes").ok();
            assert_eq!(fs::read(user.path(NOTE)).unwrap(), bytes);
        }
    }
}

#[test]
fn links_are_not_written_through() {
    let user = User::with_notes();
    fs::create_dir(user.path("public")).unwrap();
    symlink(user.path("public"), user.path("notes/.history")).unwrap();
    replace(&user).input("x").fails(1, "history_unavailable");
    fs::remove_file(user.path("notes/memories.md")).unwrap();
    symlink(user.path("public/target"), user.path("notes/memories.md")).unwrap();
    user.connect("memory --dir notes --append").input("x").fails(1, "unsafe_memory");
    assert_eq!(fs::read_dir(user.path("public")).unwrap().count(), 0);
}

#[test]
fn appending_replaces_a_template_and_joins_any_encoding() {
    let user = User::new();
    user.connect("init --dir notes").ok();
    let append = |text: Vec<u8>| user.connect("handoff --dir notes --append").input(text).ok();
    append("one".into());
    append(utf16("two\n"));
    assert_eq!(user.read(NOTE), "one\ntwo\n");
    user.write(NOTE, utf16("caf\u{e9}\n"));
    append("three".into());
    assert_eq!(user.read(NOTE), "caf\u{e9}\nthree");
}

#[test]
fn an_edit_that_loses_a_race_keeps_its_draft() {
    let user = User::with_notes();
    let edit = |script: &str| {
        user.connect("handoff --dir notes --edit").env("EDITOR", format!("sh -c '{script}' editor"))
    };
    edit("echo Typed. >> $1").ok();
    assert_eq!(user.read(NOTE), "Next: migrate.\nTyped.\n");
    let before = user.files();
    assert_has(&edit("true").ok().stderr, &["nothing was changed"]);
    edit("false").fails(1, "editor_failed");
    assert_eq!(user.files(), before);

    let stderr =
        edit(&format!("echo Mine. > $1; echo Theirs. > {NOTE}")).fails(1, "write_conflict");
    let draft = stderr.split("kept in ").nth(1).unwrap().split(';').next().unwrap();
    assert_eq!((user.read(draft).as_str(), user.read(NOTE).as_str()), ("Mine.\n", "Theirs.\n"));
    edit(&format!("echo {} > $1", fake_key())).fails(1, "secret_refused");
    assert_has(
        &user.connect("doctor --dir notes").ok().stdout,
        &["not saved, and holds what looks like an Anthropic key"],
    );
}

#[test]
fn history_lists_diffs_restores_and_purges() {
    let user = User::with_notes();
    replace(&user).input("Second.\n").ok();
    user.connect("handoff --dir notes --clear").ok();
    assert_eq!((user.read(NOTE).as_str(), user.mode("notes/.history")), ("", 0o700));
    assert_has(
        &user.connect("history --dir notes").ok().stdout,
        &["handoff  2", "Second.", "handoff  1", "migrate"],
    );

    user.connect("restore handoff --dir notes").ok();
    assert_has(
        &user.connect("history handoff --diff 1 --dir notes").ok().stdout,
        &["-Next: migrate.", "+Second."],
    );
    user.connect("restore handoff 1 --dir notes").ok();
    assert_eq!(user.connect("show handoff --dir notes").ok().stdout, "Next: migrate.\n");

    assert_eq!(user.connect("history --purge --dir notes --format json").json()["erased"], 3);
    assert!(user.files().values().all(|bytes| bytes != b"Second.\n"));
}

#[test]
fn history_is_bounded_by_count_and_by_bytes() {
    let user = User::with_notes();
    let kept = || {
        user.connect("history --dir notes --format json").json()["versions"]
            .as_array()
            .unwrap()
            .clone()
    };
    for number in 0..105 {
        user.connect("handoff --dir notes --append").input(number.to_string()).ok();
    }
    assert_eq!((kept().len(), &kept()[0]["version"]), (100, &105.into()));
    for filler in ["a", "b"] {
        user.write(NOTE, filler.repeat(600_000));
        user.connect("handoff --dir notes --clear").ok();
    }
    assert_eq!(kept().len(), 1);
}

#[test]
fn history_of_format_1_still_opens() {
    let user = User::with_notes();
    user.write("notes/.history/handoff-7.md", "Kept.\n");
    user.connect("restore handoff 7 --dir notes").ok();
    assert_eq!(
        (user.read(NOTE), user.read("notes/.history/handoff-8.md")),
        ("Kept.\n".into(), "Next: migrate.\n".into())
    );
}

#[test]
fn a_save_that_will_not_be_delivered_says_so() {
    let user = User::with_notes();
    let manifest = user.read("notes/manifest.json");
    let append = |text: &str| user.connect("memory --dir notes --append").input(text).ok().stderr;
    assert_has(
        &append("A fact."),
        &["not delivered (disabled)", "connect slot enable memory --dir notes"],
    );
    assert_eq!(user.read("notes/manifest.json"), manifest);

    user.connect("slot enable memory --dir notes").ok();
    assert_eq!(append("Another."), "");
    user.write("notes/foundations.md", "f".repeat(4000));
    user.write("notes/orientation.md", "o".repeat(4000));
    assert_has(&append(&"m".repeat(3000)), &["the hook will leave out the memory note", "10000"]);
}

#[test]
fn slots_are_set_without_hand_edits() {
    let user = User::with_notes();
    user.backdate(NOTE, Duration::from_hours(100));
    assert_eq!(user.connect("show handoff --dir notes --format json").json()["status"], "stale");
    assert_eq!(user.connect("show handoff --dir notes").ok().stdout, "Next: migrate.\n");

    user.connect("slot set handoff --max-age-hours none --max-bytes 99 --position 1 --budget 2048 --dir notes").ok();
    user.connect("slot disable foundations --dir notes").ok();
    let render = user.connect("render --dir notes --format json").json();
    assert_eq!(
        (&render["sources"][0]["content"], &render["budget_bytes"]),
        (&"Next: migrate.\n".into(), &2048.into())
    );
    assert_eq!(render["sources"][1]["status"], "disabled");

    let before = user.files();
    for wrong in [
        "set handoff --max-bytes 0",
        "set --budget 9",
        "set handoff --position 8",
        "enable memories",
    ] {
        user.connect("slot").args(wrong).args("--dir notes").fails(2, "INVALID_OPTION_VALUE");
    }
    user.connect("slot set handoff --dir notes").fails(2, "INVALID_OPTION");
    assert_eq!(user.files(), before);
}
