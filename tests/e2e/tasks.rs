//! `task` and `mcp --tasks`. `tests/interop` takes two real MCP clients through a task's life.

use std::{os::unix::fs::symlink, thread::sleep, time::Duration};

use serde_json::{Value, json};

use crate::{
    mcp,
    support::{Run, User, assert_has, assert_lacks, fake_key, utf16},
};

struct Board(User);

impl Board {
    fn new() -> Self {
        Self(User::new())
    }

    /// `line` starts with the agent's name.
    fn run(&self, line: &str) -> Run {
        let (agent, rest) = line.split_once(' ').unwrap();
        self.0.on_journal(&format!("task {rest}")).arg("--agent").arg(agent)
    }

    fn add(&self, rest: &str) -> String {
        self.run(&format!("ann add {rest}")).json()["id"].as_str().unwrap().to_owned()
    }

    fn log(&self) -> Vec<Value> {
        self.run("ann log --limit 1000").json()["events"].as_array().unwrap().clone()
    }

    /// Does it twice, and requires one event and at most one message of it.
    #[track_caller]
    fn does(&self, line: &str) -> Value {
        let before = self.log().len();
        let (mut first, mut second) = (self.run(line).json(), self.run(line).json());
        assert_eq!(
            (first["changed"].take(), second["changed"].take()),
            (json!(true), json!(false))
        );
        assert_eq!((self.log().len(), &first), (before + 1, &second));
        first
    }

    /// Requires that a refusal changes nothing, and gives its words.
    #[track_caller]
    fn refuses(&self, line: &str, code: &str) -> String {
        let state = || (self.log(), self.run("ann list --all").json());
        let (before, words) = (state(), self.run(line).fails(1, code));
        assert_eq!(state(), before);
        words
    }

    /// Requires exactly one message for `agent`, and resolves it.
    #[track_caller]
    fn mails(&self, agent: &str, parts: &[&str]) {
        let [message] = &self.0.mail_of(agent)[..] else { panic!("not one message for {agent}") };
        assert_has(message["content"].as_str().unwrap(), parts);
        self.0.on_journal("mail done --agent").arg(agent).arg(message["id"].as_str().unwrap()).ok();
    }
}

#[test]
fn a_task_goes_from_hand_to_hand_and_every_request_can_be_repeated() {
    let board = Board::new();
    let id = board.does("ann add 'Fix the parser' --path src")["id"].as_str().unwrap().to_owned();
    let does =
        |agent: &str, verb: &str, rest: &str| board.does(&format!("{agent} {verb} {id} {rest}"));
    let refuses =
        |agent: &str, verb: &str, code| board.refuses(&format!("{agent} {verb} {id}"), code);

    assert_eq!(does("ann", "claim", "")["holder"], "ann");
    assert_has(&refuses("bob", "claim", "task_claimed"), &["already claimed by ann"]);
    for verb in ["renew", "release", "done"] {
        refuses("bob", verb, "not_holder");
    }
    refuses("bob", "answer --accept", "no_offer");
    refuses("bob", "review --accept", "wrong_task_state");
    refuses("bob", "offer --to cy", "task_claimed");
    refuses("bob", "cancel", "task_claimed");

    does("ann", "report", "--to bob 'It is the lexer.'");
    board.mails("bob", &[&id, "ann reports", "Fix the parser", "It is the lexer."]);
    does("ann", "offer", "--to cy");
    board.mails("cy", &["ann offers"]);
    assert_eq!(does("cy", "answer", "--decline")["holder"], "ann");
    board.mails("ann", &["cy declined"]);
    does("ann", "offer", "--to bob");
    board.mails("bob", &["ann offers"]);
    assert_eq!(does("bob", "answer", "--accept")["holder"], "bob");
    board.mails("ann", &["bob accepted"]);
    assert_eq!(board.run(&format!("ann offer {id} --to bob")).json()["changed"], false);

    does("bob", "done", "");
    does("bob", "done", "--to ann");
    board.mails("ann", &["bob has done it"]);
    assert_has(&refuses("bob", "review --accept", "self_review"), &["own work"]);
    assert_eq!(does("ann", "review", "--reject --text 'No tests.'")["state"], "open");
    board.mails("bob", &["rejected", "No tests."]);
    refuses("bob", "done", "not_holder");
    does("bob", "claim", "");
    does("bob", "release", "");
    does("bob", "claim", "");
    does("bob", "done", "");
    assert_eq!(does("cy", "review", "--accept")["state"], "accepted");
    board.mails("bob", &["accepted"]);
    refuses("ann", "review --reject", "wrong_task_state");
    refuses("cy", "claim --take-over", "wrong_task_state");
    assert_eq!(board.run("ann list").json(), json!({ "tasks": [] }));
    assert_ne!(board.add("'Fix the parser' --path src"), id);
}

#[test]
fn claims_whose_paths_overlap_are_refused_however_they_are_spelled() {
    let board = Board::new();
    board.0.write("src/parse/lex.rs", "");
    symlink("src/parse", board.0.path("shortcut")).unwrap();
    let held = board.add("Held --path src/parse --path README.md");
    board.does(&format!("bob claim {held}"));
    let absolute = board.0.path("src/parse").display().to_string();
    for path in [
        ".",
        "src",
        "./src//parse/",
        "src/parse/new/é.rs",
        r"src\parse\lex.rs",
        "new/../README.md",
        "shortcut/lex.rs",
        "shortcut/../parse",
        &absolute,
    ] {
        let other = board.add(&format!("Other --path docs --path '{path}'"));
        assert_has(&board.refuses(&format!("cy claim {other}"), "paths_overlap"), &[&held, "bob"]);
    }
    for path in ["src/parser", "src/parse.rs", "src/pars%", "docs", "app/[id]/page.tsx"] {
        board.does(&format!("cy claim {}", board.add(&format!("Apart --path '{path}'"))));
    }
    let waiting = board.add("Waiting --path src/parse/lex.rs");
    board.does(&format!("ann offer {waiting} --to cy"));
    board.refuses(&format!("cy answer {waiting} --accept"), "paths_overlap");
    board.does(&format!("bob done {held}"));
    board.does(&format!("cy answer {waiting} --accept"));
}

#[test]
fn paths_are_the_projects_from_any_folder_or_worktree() {
    let user = User::with_project("generic");
    user.git("app", "worktree add ../side");
    user.write("app/src/lib.rs", "");
    symlink(&user.home, user.path("app/away")).unwrap();
    let add = |folder, path| user.connect("task add Title --agent ann --path").arg(path).at(folder);
    let first = add("app/src", "lib.rs").json();
    assert_eq!(
        (&first["paths"], &add("side", "src/lib.rs").json()["id"]),
        (&json!(["src/lib.rs"]), &first["id"])
    );
    for path in ["..", "../app2", "/etc/passwd", "away/x", "new/../../x", "~/x", r"C:\x"] {
        assert_has(&add("app", path).fails(1, "invalid_task_path"), &["outside the project"]);
    }
    assert_has(&add("app", "src/*.rs").fails(1, "invalid_task_path"), &["pattern"]);
    assert_eq!(user.connect("task list").at("side").json()["tasks"].as_array().unwrap().len(), 1);
}

#[test]
fn an_expired_lease_is_taken_over_only_explicitly() {
    let board = Board::new();
    let [lapsed, rival] =
        ["Lapsed", "Rival"].map(|title| board.add(&format!("{title} --path src")));
    board.run(&format!("bob claim {lapsed} --lease 1ms")).ok();
    sleep(Duration::from_millis(5));
    assert_has(
        &board.refuses(&format!("cy claim {lapsed}"), "lease_expired"),
        &["bob", "--take-over"],
    );

    // Its paths are free meanwhile, and renewing does not win them back.
    board.does(&format!("cy claim {rival}"));
    board.mails("bob", &[&lapsed, "cy has claimed some of its paths"]);
    board.refuses(&format!("bob renew {lapsed}"), "paths_overlap");
    board.does(&format!("cy release {rival}"));
    let renewed = board.run(&format!("bob renew {lapsed} --lease 1h")).json();
    assert_eq!(
        board.run(&format!("bob renew {lapsed}")).json()["lease_until"],
        renewed["lease_until"]
    );
    board.refuses(&format!("cy claim {lapsed} --take-over"), "task_claimed");

    board.does(&format!("bob offer {lapsed} --to dee"));
    board.run(&format!("bob renew {lapsed} --lease 1ms")).ok();
    sleep(Duration::from_millis(5));
    board.does(&format!("cy claim {lapsed} --take-over"));
    board.mails("bob", &["cy took it over"]);
    board.refuses(&format!("bob done {lapsed}"), "not_holder");
    board.refuses(&format!("dee answer {lapsed} --accept"), "no_offer");
}

#[test]
fn an_offer_is_not_lost_without_a_word() {
    let board = Board::new();
    let id = board.add("Wanted");
    board.does(&format!("ann offer {id} --to bob"));
    assert_has(
        &board.refuses(&format!("cy offer {id} --to dee"), "wrong_task_state"),
        &["ann has already offered"],
    );
    board.does(&format!("cy claim {id}"));
    board.mails("ann", &["offer has lapsed"]);
}

#[test]
fn dependencies_must_be_accepted_and_cannot_form_a_cycle() {
    let board = Board::new();
    let first = board.add("First");
    let second = board.add(&format!("Second --after {first}"));
    let third = board.add("Third");
    board.does(&format!("ann depend {third} --after {second}"));
    let free = board.add("Free");
    for needed in [&first, &third] {
        board.refuses(
            &format!("ann depend {first} --after {free} --after {needed}"),
            "dependency_cycle",
        );
    }
    board.refuses(&format!("ann cancel {second}"), "task_blocked");
    board.does(&format!("ann cancel {free}"));
    board.refuses(&format!("ann add Late --after {free}"), "wrong_task_state");

    for step in ["bob claim", "bob done", "ann review --accept"] {
        assert_has(&board.refuses(&format!("cy claim {second}"), "task_blocked"), &[&first]);
        board.does(&format!("{step} {first}"));
    }
    board.does(&format!("cy claim {}", second.to_uppercase()));
}

#[test]
fn bad_input_is_refused_and_changes_nothing() {
    let board = Board::new();
    let id = board.add(&"é".repeat(200));
    for unknown in ["t-00000000", "7", "'; DROP TABLE tasks"] {
        for verb in ["claim", "log", "add Title --after"] {
            board.refuses(&format!("ann {verb} \"{unknown}\""), "task_not_found");
        }
    }
    let many: String = (0..65).map(|number| format!(" --path {number}")).collect();
    for rest in [
        "add ' '",
        &format!("add {}", "x".repeat(201)),
        &format!("add Title{many}"),
        &format!("report {id}"),
        &format!("claim {id} --lease 25h"),
        &format!("offer {id} --to ann"),
    ] {
        board.refuses(&format!("ann {rest}"), "invalid_task");
    }
    assert_lacks(
        &board.refuses(&format!("ann report {id} --text {}", fake_key()), "secret_refused"),
        &fake_key(),
    );
    board.run(&format!("ann report {id}")).input("x".repeat(16_385)).fails(2, "STDIN_TOO_LARGE");
    board.run(&format!("ann review {id}")).fails(2, "INVALID_OPTION");
    board.run(&format!("ann report {id}")).input(utf16("Piped.\r\n")).ok();
    assert_eq!(board.log()[1]["text"], "Piped.\r\n");
}

#[test]
fn a_cursor_resumes_the_log_until_a_restore() {
    let board = Board::new();
    let ids = ["One", "Two", "Three"].map(|title| board.add(title));
    board.0.on_journal("mail backup copy.db").ok();
    let after =
        |page: &Value| format!("ann log --limit 2 --cursor {}", page["cursor"].as_str().unwrap());
    let first = board.run("ann log --limit 2").json();
    let second = board.run(&after(&first)).json();
    assert_eq!(
        (&first["has_more"], &second["has_more"], &second["events"][0]["task"]),
        (&json!(true), &json!(false), &json!(ids[2]))
    );
    assert_eq!(board.run(&after(&second)).json()["cursor"], second["cursor"]);
    board.does(&format!("bob claim {}", ids[0]));
    assert_eq!(board.run(&after(&second)).json()["events"][0]["sequence"], 4);
    assert_eq!(board.run(&format!("ann log {}", ids[0])).json()["events"][1]["kind"], "claimed");

    board.0.on_journal("mail restore copy.db").ok();
    assert_has(&board.refuses(&after(&second), "invalid_cursor"), &["restore"]);
    board.does(&format!("cy claim {}", ids[0]));
}

#[test]
fn the_board_shows_where_each_task_stands() {
    let board = Board::new();
    let first = board.add("'Fix the parser' --path a --path b --path c --path d");
    let second = board.add(&format!("Release --after {first}"));
    board.run(&format!("bob claim {first} --lease 90m")).ok();
    board.does(&format!("bob offer {first} --to ann"));
    let expected = format!(
        "ID          STATE                     WHO                  TITLE           PATHS\n\
         {first}  claimed, 89 minutes left  bob, offered to you  Fix the parser  a b c +1\n\
         {second}  after {first}                               Release\n"
    );
    assert_eq!(board.run("ann list --format text").ok().stdout, expected);
    assert_has(
        &board.run("ann log --format text").ok().stdout,
        &["added by ann: `Release`", "offered by bob, mail to ann", "--cursor"],
    );
}

#[test]
fn the_tools_are_small_and_page_through_everything() {
    let user = User::new();
    let longest = format!("mcp --tasks --agent {}", "a".repeat(64));
    assert!(mcp::listing(user.on_journal(&longest)).to_string().len() < 4000);
    let mut client = mcp::Client::open(user.on_journal("mcp --tasks"));
    for number in 0..120 {
        client.call("task_add", json!({ "agent": "ann", "title": format!("Task {number}") }));
    }
    let (mut skip, mut cursor, mut tasks, mut events) = (json!(0), Value::Null, 0, 0);
    while !skip.is_null() {
        let page = client.call("task_list", json!({ "skip": skip }));
        assert!(page.to_string().len() < 10_000);
        (skip, tasks) =
            (page["next_skip"].clone(), tasks + page["tasks"].as_array().unwrap().len());
    }
    loop {
        let page = client.call("task_log", json!({ "cursor": cursor }));
        (cursor, events) =
            (page["cursor"].clone(), events + page["events"].as_array().unwrap().len());
        if page["has_more"] == false {
            break;
        }
    }
    assert_eq!((tasks, events), (120, 120));
    let outside = json!({ "agent": "ann", "title": "x", "paths": ["../x"] });
    let wrong =
        client.call("task_update", json!({ "agent": "ann", "id": "x", "action": "Hunter2" }));
    assert_has(wrong["message"].as_str().unwrap(), &["`action` must be one of `claim`"]);
    assert_eq!(client.call("task_add", outside)["code"], "invalid_task_path");
    assert_eq!(
        client.call("task_add", json!({ "agent": "ann", "title": "a\nb" }))["code"],
        "invalid_task"
    );
}
