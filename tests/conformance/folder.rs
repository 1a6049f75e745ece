//! Builds the folder that a case describes.

use std::{
    fs::{self, File},
    os::unix::fs::{PermissionsExt, symlink},
    path::{Path, PathBuf},
    time::Duration,
};

use agenttool_sdk::Timestamp;
use nix::{sys::stat::Mode, unistd::mkfifo};
use serde_json::{Value, json};
use tempfile::TempDir;

use crate::{bytes_of, text};

pub(crate) fn now(case: &Value) -> Timestamp {
    text(&case["now"]).parse().unwrap()
}

/// Gives the path to open, and the temporary directory that holds it.
pub(crate) fn build(case: &Value) -> (PathBuf, TempDir) {
    let outside = tempfile::tempdir().unwrap();
    let (root, link) = (outside.path().join("root"), outside.path().join("link"));
    fs::create_dir(&root).unwrap();
    let manifest = match &case["manifest"] {
        Value::Null => None,
        Value::String(text) => Some(json!({ "text": text })),
        described => Some(described.clone()),
    };
    let files = case["files"].as_object().unwrap().iter().map(|(name, file)| (name.as_str(), file));
    for (name, file) in files.chain(manifest.iter().map(|file| ("manifest.json", file))) {
        place(file, &root.join(name), &outside.path().join(name), now(case));
    }
    set_mode(&root, &case["root"], "0700");
    let path = match case["root"]["kind"].as_str() {
        None => root,
        Some("missing") => link,
        Some("file") => fs::write(&link, "").map(|()| link).unwrap(),
        Some("symlink") => symlink(root, &link).map(|()| link).unwrap(),
        Some("symlinked_parent") => {
            symlink(outside.path(), &link).map(|()| link.join("root")).unwrap()
        }
        Some(other) => panic!("unknown root {other}"),
    };
    (path, outside)
}

fn place(file: &Value, path: &Path, elsewhere: &Path, now: Timestamp) {
    let write = |path: &Path| {
        fs::write(path, bytes_of(file)).unwrap();
        let age_ms = file["age_ms"].as_i64().unwrap_or(60_000);
        let span = Duration::from_millis(age_ms.unsigned_abs());
        let modified = if age_ms < 0 { now + span } else { now - span };
        File::open(path).unwrap().set_modified(modified.into()).unwrap();
        set_mode(path, file, "0600");
    };
    match file["kind"].as_str().unwrap_or("file") {
        "file" => write(path),
        "symlink" => {
            write(elsewhere);
            symlink(elsewhere, path).unwrap();
        }
        "hardlink" => {
            write(elsewhere);
            fs::hard_link(elsewhere, path).unwrap();
        }
        "dangling_symlink" => symlink(elsewhere, path).unwrap(),
        "directory" => fs::create_dir(path).unwrap(),
        "fifo" => mkfifo(path, Mode::S_IRUSR | Mode::S_IWUSR).unwrap(),
        other => panic!("unknown kind {other}"),
    }
}

fn set_mode(path: &Path, described: &Value, default: &str) {
    let mode = u32::from_str_radix(described["mode"].as_str().unwrap_or(default), 8).unwrap();
    fs::set_permissions(path, PermissionsExt::from_mode(mode)).unwrap();
}
