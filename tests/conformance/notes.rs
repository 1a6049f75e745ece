//! `notes/cases.json`.

use std::path::Path;

use agenttool_sdk::{
    Digest, Error,
    notes::{Change, Folder, SaveOptions, Writable},
};
use libtest_mimic::Trial;
use serde_json::{Value, json};

use crate::{Difference, assert_covers, bytes_of, folder, load, text, trials_of};

pub(crate) fn trials(root: &Path) -> Vec<Trial> {
    let cases = &load(&root.join("notes/cases.json"))["cases"];
    trials_of("notes", cases, &differences(), |case| {
        if case["save"].is_null() { read(case) } else { save(case) }
    })
}

fn differences() -> Vec<Difference> {
    let loads = |id, stored: &[u8]| json!({ "id": id, "status": "ready", "render": "included", "bytes": stored.len(), "sha256": Digest::of(stored) });
    let saved =
        |source, text: &[u8]| json!({ "output": { "source": source, "sha256": Digest::of(text) } });
    let folder_loads = || json!({ "budget_bytes": 16384 });
    vec![
        // Modes short of world-writable and hard links are harmless inside a private folder.
        ("modes", "/sources/2", loads("handoff", b"note\n")),
        ("modes", "/sources/3", loads("identity", b"note\n")),
        ("modes", "/sources/4", loads("preferences", b"note\n")),
        ("modes", "/sources/5", loads("relationships", b"note\n")),
        ("modes", "/sources/6", loads("memory", b"note\n")),
        ("modes", "/used_bytes", json!(35)),
        ("kinds of file", "/sources/2", loads("handoff", b"x")),
        ("kinds of file", "/used_bytes", json!(6)),
        (
            "order of decisions",
            "/sources/0",
            json!({ "status": "too_large", "render": "too_large", "bytes": 5 }),
        ),
        (
            "order of decisions",
            "/sources/4",
            json!({ "status": "empty", "render": "empty", "bytes": 0 }),
        ),
        ("manifest: mode 0644", "", folder_loads()),
        ("manifest: hard link", "", folder_loads()),
        // A linked folder is followed.
        ("root: a symbolic link", "", folder_loads()),
        // Byte-order marks and colour codes are not part of the text, or of the budget.
        ("text kept as stored", "/used_bytes", json!(70)),
        ("control characters", "/sources/1", loads("orientation", b"\x1b[31mred")),
        ("control characters", "/used_bytes", json!(3)),
        ("bad encodings", "/sources/1", loads("orientation", b"\xff\xfeh\0i\0")),
        ("bad encodings", "/used_bytes", json!(2)),
        // Emptying a note takes `--clear`.
        ("save: empty text", "", json!({ "error": "invalid_handoff" })),
        // Only what is unsafe to read is unsafe to replace.
        ("save: missing note", "", saved("handoff", b"x")),
        ("save: over an oversized note", "", saved("handoff", b"x")),
        ("save: over invalid UTF-8", "", saved("memory", b"x")),
        ("save: over mode 0644", "", saved("handoff", b"x")),
        // It is read, and then found to be `{}`.
        ("manifest: UTF-16", "/error", json!("invalid_manifest")),
    ]
}

fn read(case: &Value) {
    let (path, _kept) = folder::build(case);
    let now = folder::now(case);
    let outcome =
        Folder::open(path).and_then(|folder| Ok((folder.status(now)?, folder.render(now)?)));
    let ours = outcome.map_or_else(refusal, |(status, render)| {
        let sources = status.sources.iter().zip(&render.sources).map(|(note, rendered)| {
            json!({
                "id": note.id, "status": note.status, "render": rendered.status,
                "bytes": note.bytes, "sha256": note.sha256, "modified_at": note.modified_at,
            })
        });
        json!({
            "manifest_sha256": render.manifest_sha256,
            "budget_bytes": render.budget_bytes,
            "used_bytes": render.used_bytes,
            "sources": sources.collect::<Vec<_>>(),
            "status_output": status,
            "render_output": render,
        })
    });
    assert_covers(&ours, &case["expect"]);
}

fn save(case: &Value) {
    let ((path, _kept), save) = (folder::build(case), &case["save"]);
    let (slot, bytes): (Writable, _) = (text(&save["slot"]).parse().unwrap(), bytes_of(save));
    let change =
        Change::Replace { text: &bytes, expect: text(&save["expect_sha256"]).parse().unwrap() };
    let outcome =
        Folder::open(&path).and_then(|folder| folder.save(slot, change, &SaveOptions::default()));
    if outcome.is_ok() {
        assert_eq!(std::fs::read(path.join(slot.slot().file_name())).unwrap(), bytes);
    }
    assert_covers(
        &outcome.map_or_else(refusal, |saved| json!({ "output": saved })),
        &case["expect"],
    );
}

pub(crate) fn refusal(error: Error) -> Value {
    json!({ "error": error.code() })
}
