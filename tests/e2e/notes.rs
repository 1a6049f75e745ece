//! `init`, `status` and `render`.

use std::{fs, os::unix::fs::symlink, time::Duration};

use agenttool_sdk::Digest;
use nix::{sys::stat::Mode, unistd::mkfifo};

use crate::support::{User, assert_has, assert_lacks, source, utf16};

#[test]
fn init_makes_a_private_folder_that_renders() {
    let user = User::new();
    let receipt = user.connect("init --dir notes").json();
    assert_eq!(receipt["format"], "agenttool-local-init/v1");
    let created = receipt["created"].as_array().unwrap();
    assert_eq!((created.len(), fs::read_dir(user.path("notes")).unwrap().count()), (8, 8));
    assert_eq!(user.mode("notes"), 0o700);
    for name in created {
        assert_eq!(user.mode(&format!("notes/{}", name.as_str().unwrap())), 0o600);
    }
    let render = user.connect("render --dir notes --format json").json();
    assert_eq!(source(&render, "handoff")["status"], "included");
    assert_eq!(source(&render, "memory")["status"], "disabled");
}

#[test]
fn init_takes_an_empty_folder_and_nothing_else() {
    let user = User::new();
    fs::create_dir(user.path("empty")).unwrap();
    user.chmod("empty", 0o755);
    user.connect("init --dir empty").ok();
    assert_eq!(user.mode("empty"), 0o700);

    user.write("used/keep.txt", "mine");
    let (before, mode) = (user.files(), user.mode("used"));
    for taken in ["empty", "used", "used/keep.txt"] {
        user.connect("init --dir").arg(taken).fails(1, "already_exists");
    }
    user.connect("init --dir no/parent").fails(1, "parent_unavailable");
    assert_eq!((user.files(), user.mode("used")), (before, mode));
}

#[test]
fn notes_load_as_editors_save_them() {
    // In UTF-16 this is over the slot's 4,096 bytes, though its text is not.
    let text = format!("caf\u{e9} \u{1f331}\n{}\n", "x".repeat(3000));
    for stored in [
        format!("\u{feff}{text}").into_bytes(),
        utf16(&text),
        format!("\x1b[1;32m{text}\x1b[0m").into_bytes(),
    ] {
        let user = User::with_notes();
        user.write("notes/handoff.md", &stored);
        user.write(
            "notes/manifest.json",
            utf16(&user.read("notes/manifest.json").replace('\n', "\r\n")),
        );
        user.chmod("notes/handoff.md", 0o664);
        user.chmod("notes/manifest.json", 0o644);
        fs::hard_link(user.path("notes/handoff.md"), user.path("backup.md")).unwrap();
        symlink("notes", user.path("link")).unwrap();

        let render = user.connect("render --dir link --format json").json();
        let handoff = source(&render, "handoff");
        assert_eq!(handoff["content"], text);
        assert_eq!(handoff["bytes"], stored.len());
        assert_eq!(handoff["sha256"], Digest::of(&stored).to_string());
    }
}

#[test]
fn each_omission_has_a_cause_and_a_remedy() {
    type Spoil = fn(&User);
    const NOTE: &str = "notes/handoff.md";
    let cases: [(Spoil, &[&str]); 8] = [
        (
            |user| user.write(NOTE, "x".repeat(5000)),
            &["too_large", "5000 bytes", "--max-bytes 5000"],
        ),
        (|user| user.write(NOTE, b"ok\ncaf\xe9"), &["invalid_utf8", "line 2", "save it as UTF-8"]),
        (|user| user.write(NOTE, " \n"), &["empty", "write in it"]),
        (|user| user.chmod(NOTE, 0o666), &["unsafe_file", "mode 0666", "chmod 600"]),
        (
            |user| user.backdate(NOTE, Duration::from_hours(100)),
            &["stale", "4 days old", "connect show handoff"],
        ),
        (
            |user| fs::rename(user.path(NOTE), user.path("notes/Handoff.md.txt")).unwrap(),
            &["missing", "Handoff.md.txt does", "rename it"],
        ),
        (
            |user| {
                fs::rename(user.path(NOTE), user.path("elsewhere.md")).unwrap();
                symlink(user.path("elsewhere.md"), user.path(NOTE)).unwrap();
            },
            &["unsafe_file", "symbolic link", "replace the link"],
        ),
        (
            |user| {
                fs::remove_file(user.path(NOTE)).unwrap();
                mkfifo(&user.path(NOTE), Mode::S_IRWXU).unwrap();
            },
            &["unsafe_file", "not a regular file", "replace it"],
        ),
    ];
    for (spoil, parts) in cases {
        let user = User::with_notes();
        spoil(&user);
        let markdown = user.connect("render --dir notes").ok().stdout;
        let section =
            markdown.split("\n## ").find(|section| section.starts_with("handoff")).unwrap();
        assert_has(section, parts);
        assert_lacks(&markdown, "Next: migrate.");
        assert_has(&user.connect("status --dir notes --format text").ok().stdout, parts);
    }
}

#[test]
fn a_later_note_fits_where_an_earlier_one_did_not() {
    let user = User::with_notes();
    user.edit("notes/manifest.json", "16384", "1024");
    user.write("notes/foundations.md", "a".repeat(1000));
    user.write("notes/orientation.md", "b".repeat(25));
    let render = user.connect("render --dir notes --format json").json();
    assert_eq!(source(&render, "orientation")["status"], "budget");
    assert_eq!(source(&render, "handoff")["status"], "included");
    assert_eq!(render["used_bytes"], 1015);
}

#[test]
fn status_shows_digests_and_no_text() {
    let user = User::with_notes();
    let huge = "x".repeat(100_000);
    user.write("notes/memories.md", &huge);
    let status = user.connect("status --dir notes").json();
    assert_lacks(&status.to_string(), "migrate");
    assert_eq!(source(&status, "handoff")["status"], "ready");
    assert_eq!(source(&status, "memory")["sha256"], Digest::of(huge).to_string());
}

#[test]
fn folder_faults_say_what_to_run() {
    let user = User::with_notes();
    assert_has(
        &user.connect("--dir 'my notes'").fails(1, "missing_root"),
        &["connect init --dir 'my notes'"],
    );
    user.chmod("notes", 0o755);
    assert_has(
        &user.connect("--dir notes --offline").fails(1, "unsafe_root"),
        &["0755", "chmod 700 notes"],
    );
}

#[test]
fn manifest_faults_name_their_place() {
    for (from, to, place) in [
        ("16384,", "16384, // bytes", "line 3"),
        ("16384", "99", "from 1024 to 32768 at line 3"),
        ("\"enabled\": true", "\"enabled\": true, \"enabled\": false", "repeated key at line"),
        ("\"enabled\"", "\"Enabled\"", "unknown field `Enabled`"),
        ("\"id\": \"identity\"", "\"id\": \"handoff\"", "handoff more than once"),
        ("\"id\": \"identity\"", "\"id\": {\"identity\": null}", "names strings"),
    ] {
        let user = User::with_notes();
        user.edit("notes/manifest.json", from, to);
        assert_has(&user.connect("render --dir notes").fails(1, "invalid_manifest"), &[place]);
    }
}
