//! What goes in, and what is kept out.

use std::{
    ffi::OsStr,
    fs::{self, File},
    os::unix::{ffi::OsStrExt, fs::symlink},
};

use serde_json::Value;

use super::{each, first_id};
use crate::support::{User, assert_has, assert_lacks, fake_key, utf16};

fn names(list: &Value) -> Vec<String> {
    each(list, "path").iter().map(|path| path.rsplit('/').next().unwrap().to_owned()).collect()
}

#[test]
fn a_text_is_stored_once_and_privately() {
    let (user, text) = (User::new(), "Deploys run in the Tuesday window.\n");
    let id = user.keep(text);
    let again = user.records("add -").input(text).json();
    assert_eq!(each(&again["records"], "id"), [id.as_str()]);
    assert_eq!(each(&again["records"], "outcome"), ["unchanged"]);
    assert_eq!(user.records("show").arg(&id).ok().stdout, text);
    let shown = user.records("show --format json").arg(&id).json();
    assert_eq!(shown["record"]["collection_id"], "default");
    assert_eq!(shown["content"]["data"], text);
    let blob = user.blob(text);
    let modes = ["store", "store/blobs", "store/data.sqlite", blob.to_str().unwrap()];
    assert_eq!(modes.map(|path| user.mode(path)), [0o700, 0o700, 0o600, 0o600]);
}

#[test]
fn bad_input_is_refused_by_name() {
    let user = User::new();
    user.records("add").input(" \n").fails(1, "invalid_input");
    user.records("add").input("a\0b").fails(1, "invalid_input");
    user.records("add").input(*b"caf\xe9").fails(2, "INVALID_UTF8");
    user.records("add").input(vec![b'a'; (10 << 20) + 1]).fails(2, "STDIN_TOO_LARGE");
    assert_has(&user.records("add absent.md").fails(1, "invalid_file"), &["absent.md"]);
    user.write("image.png", b"\x89PNG\0");
    assert_has(&user.records("add image.png").fails(1, "invalid_input"), &["image.png"]);
    user.records("add store/data.sqlite").fails(1, "invalid_file");
    user.records("add - image.png").fails(2, "INVALID_OPTION");
    user.records("show rec_1").fails(1, "invalid_record_id");
    user.records(&format!("show rec_{:064}", 0)).fails(1, "record_not_found");
    user.connect("records search word --store elsewhere").fails(1, "store_unavailable");
    user.connect("records search word").fails(2, "MISSING_DIRECTORY");

    let secret = format!("the key is {}", fake_key());
    assert_lacks(&user.records("add").input(&*secret).fails(1, "secret_refused"), &fake_key());
    assert!(user.snippets("key").is_empty());
    user.records("add --allow-secret").input(secret).ok();
    user.chmod("store", 0o777);
    user.records("search key").fails(1, "store_unavailable");
}

#[test]
fn a_folder_gives_its_text_files_and_names_the_rest() {
    let user = User::new();
    user.repository("app");
    user.write("app/.gitignore", "build/\n!.*\n");
    for passed_over in ["app/.env", "app/build/out.txt", "outside.txt"] {
        user.write(passed_over, "walrus private");
    }
    user.write("app/conf.yaml", "animal: walrus");
    user.write("app/src/main.rs", "// walrus\x0c\nfn main() {}");
    user.write("app/image.png", b"walrus\0");
    user.write("app/latin.txt", b"walrus caf\xe9");
    user.write("app/prod.env", "PASSWORD=walrus");
    user.write("app/token.txt", format!("walrus {}", fake_key()));
    File::create(user.path("app/huge.log")).unwrap().set_len(1 << 36).unwrap();
    symlink("../outside.txt", user.path("app/link.txt")).unwrap();
    nix::unistd::mkfifo(&user.path("app/pipe"), nix::sys::stat::Mode::S_IRWXU).unwrap();

    // The second time, the store is among the files.
    for outcome in ["new", "unchanged"] {
        let run = user.connect("records add app --store app/store").ok();
        let report: Value = serde_json::from_str(&run.stdout).unwrap();
        assert_eq!(names(&report["records"]), ["conf.yaml", "main.rs"]);
        assert_eq!(each(&report["records"], "outcome"), [outcome; 2]);
        let skipped =
            ["huge.log", "image.png", "latin.txt", "link.txt", "pipe", "prod.env", "token.txt"];
        assert_eq!(names(&report["skipped"]), skipped);
        assert_has(&run.stderr, &skipped);
    }
    let found = user.connect("records search walrus --store app/store").json();
    assert_eq!(found["hits"].as_array().unwrap().len(), 2);
}

#[test]
fn an_ignore_file_counts_outside_a_repository_but_not_from_above() {
    let user = User::new();
    user.write(".gitignore", "*\n");
    user.write("docs/.gitignore", "local.yaml\n");
    user.write("docs/local.yaml", "password: walrus");
    user.write("docs/guide.md", "A guide.");
    assert_eq!(names(&user.records("add docs").json()["records"]), ["guide.md"]);
    assert_eq!(names(&user.records("add docs/local.yaml").json()["records"]), ["local.yaml"]);
}

#[test]
fn a_file_is_read_however_it_was_saved_or_named() {
    let (user, text) = (User::new(), "Le café ouvre à midi.");
    user.write("in/bom.md", format!("\u{feff}{text}\r\n"));
    user.write("in/utf16.txt", utf16(text));
    user.write("in/colour.log", format!("\x1b[31m{text}\x1b[0m"));
    user.write("in/-a [b] `c`\n#%.MD", text);
    user.write("in/nfd.md", "Le cafe\u{301} ouvre a\u{300} midi.");
    let is_odd_name_allowed =
        fs::write(user.path("in").join(OsStr::from_bytes(b"\xff")), text).is_ok();
    user.records("add in").ok();
    let snippets = user.snippets("\"CAFÉ ouvre\"");
    let count = 5 + usize::from(is_odd_name_allowed);
    assert_eq!(snippets.len(), count);
    assert_eq!(snippets.iter().filter(|snippet| *snippet == text).count(), count - 1);
}

#[test]
fn a_changed_file_supersedes_its_last_record_even_when_changed_back() {
    let (user, mut ids) = (User::new(), Vec::<String>::new());
    fs::create_dir(user.path("docs")).unwrap();
    symlink("docs", user.path("alias")).unwrap();
    for (day, path) in [("Monday", "docs"), ("Friday", "alias/plan.md"), ("Monday", "docs/../docs")]
    {
        user.write("docs/plan.md", format!("Deploy on {day}."));
        let added = user.records("add").arg(path).json()["records"][0].take();
        assert_eq!(added["supersedes_id"].as_str(), ids.last().map(String::as_str));
        ids.push(added["id"].as_str().unwrap().to_owned());
        assert_eq!(user.snippets("deploy"), [format!("Deploy on {day}.")]);
    }
    ids.reverse();
    assert_eq!(each(&user.records("search deploy --all").json()["hits"], "id"), ids);
}

#[test]
fn a_replacement_stays_in_its_collection() {
    let user = User::new();
    let old = first_id(user.records("add --collection ops").input("Port 80."));
    user.keep("Port 22.");
    let replace =
        |line: &str| user.records(&format!("add {line} --supersedes {old}")).input("Port 443.");
    replace("--collection other").fails(1, "superseded_record_collection_mismatch");
    replace(".").fails(1, "invalid_input");
    let new = first_id(replace(""));
    assert_eq!(first_id(replace("")), new);
    assert_eq!(each(&user.records("search port --collection ops").json()["hits"], "id"), [&*new]);
    assert_has(&user.records("show").arg(&old).ok().stderr, &["superseded by", &new]);
    let unknown = format!("add --supersedes rec_{:064}", 0);
    user.records(&unknown).input("Port 1.").fails(1, "superseded_record_not_found");
}

#[test]
fn a_store_of_the_first_version_opens_and_a_newer_one_is_left_alone() {
    let user = User::new();
    let fixture = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/fixtures/records-v1");
    user.run("cp").arg("-R").arg(fixture).arg("store").ok();
    assert_eq!(user.snippets("when are deployments?"), ["Deploys moved to Thursday."]);
    assert_eq!(user.records("search deploy --all").json()["hits"].as_array().unwrap().len(), 2);
    assert_eq!(user.snippets("\"strasse cafe\" 東京"), ["Straße, Café: 東京で会議"]);
    assert!(user.snippets("zebra").is_empty());
    user.keep("Deploys need a review.");
    assert_eq!(user.snippets("deploy").len(), 2);

    user.database().execute("UPDATE connect_state SET version = 2", []).unwrap();
    let before = user.files();
    for line in ["search deploy", "add", "gc"] {
        assert_has(&user.records(line).input("More.").fails(1, "NEWER_FORMAT"), &["later release"]);
    }
    assert!(user.files() == before);
}

#[test]
fn files_that_are_gone_are_named_pruned_on_request_and_welcome_back() {
    let user = User::new();
    for file in ["in/kept.md", "in/a [b]/moved.md", "in2/other.md"] {
        user.write(file, format!("A walrus in {file}."));
    }
    user.records("add in in2").ok();
    std::fs::rename(user.path("in/a [b]"), user.path("away")).unwrap();
    std::fs::remove_file(user.path("in2/other.md")).unwrap();
    assert_has(&user.records("add in").ok().stderr, &["1 record whose file is gone", "--prune"]);
    assert_eq!(user.snippets("walrus").len(), 3);
    user.records("add in --prune").ok();
    assert_eq!(user.snippets("walrus").len(), 2);
    std::fs::rename(user.path("away"), user.path("in/a [b]")).unwrap();
    assert_eq!(
        (user.records("add in").ok().stderr, user.snippets("walrus").len()),
        (String::new(), 3)
    );
}

#[test]
fn one_text_is_current_once() {
    let user = User::new();
    let (old, _) = (user.keep("A zebra."), user.keep("A walrus."));
    let new = first_id(user.records(&format!("add --supersedes {old}")).input("A walrus."));
    assert_eq!((user.keep("A walrus."), user.hits("walrus zebra", "id")), (new.clone(), vec![new]));
}

#[test]
fn files_of_credentials_are_skipped_and_code_about_them_is_not() {
    let user = User::new();
    for file in
        ["credentials", "Secrets.yaml", "prod.tfstate.backup", "secrets.rs", "credentials.md"]
    {
        user.write(&format!("in/{file}"), file);
    }
    assert_eq!(each(&user.records("add in").json()["skipped"], "code"), ["secret_refused"; 3]);
}
