//! A full memory note moves its oldest paragraphs into records.

use std::fs;

use serde_json::json;

use super::each;
use crate::{
    mcp,
    support::{User, assert_has, assert_lacks},
};

fn paragraph(number: usize) -> String {
    format!("Fact{number} is wrapped.\n{}It ends here.", "It goes on. ".repeat(80))
}

/// A bound project whose memory has room for no fifth paragraph, and the path of that note.
fn nearly_full() -> (User, String) {
    let user = User::with_project("claude-code");
    let note = format!("{}/memories.md", user.notes_of("app"));
    user.write(&note, format!("# Memory\n\n{}\n\n", [0, 1, 2, 3].map(paragraph).join("\n\n")));
    (user, note)
}

#[test]
fn the_oldest_paragraphs_move_whole_and_the_save_says_so() {
    let (user, note) = nearly_full();
    let connect = |line: &str| user.connect(line).at("app");
    let run = connect("memory --append").input(paragraph(4) + &paragraph(5)).ok();
    assert_has(&run.stderr, &["oldest 2 paragraphs moved into records"]);
    let [two, three, four, five] = [2, 3, 4, 5].map(paragraph);
    assert_eq!(user.read(&note), format!("# Memory\n\n{two}\n\n{three}\n\n{four}{five}"));
    let receipt: serde_json::Value = serde_json::from_str(&run.stdout).unwrap();
    for number in 0..2 {
        let id = receipt["moved_to"][number].as_str().unwrap();
        assert_eq!(connect("records show").arg(id).ok().stdout, paragraph(number));
    }

    let append = ("local_note_append", json!({ "slot": "memory", "text": paragraph(6) }));
    let results = mcp::call(connect("mcp --write memory"), &[append]);
    assert_has(mcp::text(&results[0]), &["oldest paragraph moved into records"]);
    let recalled = connect("--recall fact2 --format json").json();
    assert_eq!(each(&recalled["recalled"]["records"], "content"), [two]);
}

#[test]
fn the_note_is_unchanged_unless_the_records_are_safe() {
    let (user, note) = nearly_full();
    let (before, store) = (user.read(&note), format!("{}/../records", user.notes_of("app")));
    let append = |text: String| user.connect("memory --append").at("app").input(text);
    append("x".repeat(4097)).fails(1, "invalid_memory");
    append(paragraph(4)).arg("--dir").arg(user.notes_of("app")).fails(1, "invalid_memory");
    assert!(!user.path(&store).exists());
    user.write(&store, "in the way");
    append(paragraph(4)).fails(1, "store_unavailable");
    assert_eq!(user.read(&note), before);

    // As after a crash between the two steps: the records are there, and the note is the old one.
    fs::remove_file(user.path(&store)).unwrap();
    let first = append(paragraph(4)).json();
    user.write(&note, before);
    assert_eq!(append(paragraph(4)).json()["moved_to"], first["moved_to"]);
    assert_lacks(&user.read(&note), "Fact0");
}

#[test]
fn a_handoff_never_overflows() {
    let (user, _) = nearly_full();
    let append = || user.connect("handoff --append").at("app").input("x".repeat(3000));
    append().ok();
    append().fails(1, "invalid_handoff");
}
