//! `forget` and `gc`.

use std::{fs, time::Duration};

use agenttool_sdk::Digest;

use super::{each, first_id};
use crate::support::{User, assert_has};

fn is_in_the_store(user: &User, word: &str) -> bool {
    let holds = |bytes: &[u8]| bytes.windows(word.len()).any(|part| part == word.as_bytes());
    user.files().iter().any(|(path, bytes)| path.starts_with(user.path("store")) && holds(bytes))
}

#[test]
fn forgotten_text_leaves_blobs_indexes_and_the_log() {
    for others in [0, 300] {
        let user = User::new();
        let id = user.keep("The password is zqxjkvwzq.");
        // While it is open, the log outlives each command.
        let bystander = user.database();
        bystander.query_row("SELECT count(*) FROM records", [], |_| Ok(())).unwrap();
        fs::create_dir(user.path("in")).unwrap();
        (0..others)
            .for_each(|number| user.write(&format!("in/{number}"), format!("Note {number}.")));
        user.records("add in").ok();

        user.records("forget --reason leaked").arg(&id).ok();
        assert!(user.snippets("zqxjkvwzq").is_empty());
        user.records("show").arg(&id).fails(1, "record_tombstoned");
        // An index stores a term without the start that it shares with the one before.
        let has_trace = || user.run("grep").args("-rq jkvwzq store").finish().exit == Some(0);
        assert!(has_trace());
        assert_eq!(user.records("gc").json()["blobs"], 1);
        assert!(user.path("store/data.sqlite-wal").exists() && !has_trace());
        assert_eq!(user.snippets("note").len(), others.min(10));
    }
}

#[test]
fn a_shared_blob_stays_until_its_last_record_goes() {
    let (user, text) = (User::new(), "Shared walrus.");
    user.write("copy.txt", text);
    let (first, second) = (user.keep(text), first_id(user.records("add copy.txt")));
    user.records("forget").arg(&first).ok();
    assert_has(&user.records("gc").ok().stderr, &[&second, "same content"]);
    assert_eq!(user.records("show").arg(&second).ok().stdout, text);
    user.records("forget").arg(&second).arg(&first).ok();
    user.records("gc").ok();
    assert!(!is_in_the_store(&user, "walrus"));
}

#[test]
fn forgotten_text_comes_back_only_when_it_is_named() {
    let user = User::new();
    user.write("in/file.md", "A walrus.");
    for _ in 0..3 {
        let ids = [user.keep("A zebra."), first_id(user.records("add in/file.md"))];
        assert_eq!(user.snippets("zebra walrus").len(), 2);
        user.records(&format!("forget {}", ids.join(" "))).ok();
        user.records("gc").ok();
        user.edit("in/file.md", ".", ". More.");
        assert_eq!(each(&user.records("add in").json()["skipped"], "code"), ["record_tombstoned"]);
        assert!(!is_in_the_store(&user, "walrus"));
    }
}

#[test]
fn earlier_versions_are_named_and_can_go_too() {
    let (user, mut last) = (User::new(), String::new());
    for edit in 0..3 {
        user.write("plan.md", format!("A walrus, edit {edit}."));
        last = first_id(user.records("add plan.md"));
    }
    user.records(&format!("forget {last} rec_{:064}", 0)).fails(1, "record_not_found");
    assert_eq!(user.snippets("walrus").len(), 1);
    assert_has(
        &user.records("forget").arg(&last).ok().stderr,
        &["2 earlier versions", "--earlier"],
    );
    assert!(user.snippets("walrus").is_empty());
    user.records("forget --earlier").arg(&last).ok();
    user.records("gc").ok();
    assert!(!is_in_the_store(&user, "walrus"));
}

#[test]
fn gc_takes_what_a_killed_writer_left_and_nothing_else() {
    let user = User::new();
    user.records("forget").arg(user.keep("A zebra.")).ok();
    let digest = Digest::of("A zebra.");
    let draft = format!("store/blobs/{digest:.2}/.{digest}.blob-abcdef.tmp");
    let [old, recent] = ["old", "recent"].map(|text| user.blob(text).display().to_string());
    let foreign = "store/blobs/00/README";
    for path in [&draft, &old, &recent, foreign] {
        user.write(path, "left");
    }
    [&old, foreign].iter().for_each(|path| user.backdate(path, Duration::from_hours(1)));
    user.records("gc").ok();
    let left = [&draft, &old, &recent, foreign].map(|path| user.path(path).exists());
    assert_eq!(left, [false, false, true, true]);
}
