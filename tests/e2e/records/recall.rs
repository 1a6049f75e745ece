//! Records in the working set, through `--recall` and MCP.

use std::fs;

use agenttool_sdk::sandbox::Sandbox;
use pulldown_cmark::{Event, Parser, Tag};
use serde_json::json;

use super::{each, first_id};
use crate::{
    mcp,
    support::{User, assert_has, assert_lacks},
};

const TOOL: &str = "local_records_search";

#[test]
fn records_come_after_the_notes_and_before_hosted_memories_in_one_budget() {
    let (user, sandbox) = (User::with_notes(), Sandbox::start().unwrap());
    let hosted = "A hosted memory. ".repeat(20);
    sandbox.remember(&hosted);
    let (small, large) = ("We deploy on Tuesdays.", "Deploy, deploy. ".repeat(1100));
    let (small_id, large_id) = (user.keep(small), user.keep(&large));
    let recall = || user.against(&sandbox, "--store store --recall 'when do we deploy?'");

    let plain = user.against(&sandbox, "--format json").json();
    assert_eq!(plain.get("recalled"), None);
    let context = recall().args("--format json").json();
    let recalled = &context["recalled"];
    assert_eq!(each(&recalled["records"], "content"), [small]);
    assert_eq!(each(&recalled["omissions"], "id"), [&*large_id]);
    assert_eq!(each(&recalled["omissions"], "reason"), ["combined_context_budget"]);
    let used = plain["used_bytes"].as_u64().unwrap() + small.len() as u64;
    assert_eq!(context["used_bytes"], used);
    let markdown = recall().ok().stdout;
    assert_has(&markdown, &["Next: migrate.", &small_id, small, &large_id, &hosted]);
    assert_lacks(&markdown, "Deploy, deploy.");

    // A record that fills the budget to the byte displaces the hosted memory, and no note.
    user.keep(&format!("Deploy{}", ".".repeat(16384 - used as usize + hosted.len() - 6)));
    let context = recall().args("--format json").json();
    assert_eq!(
        (&context["used_bytes"], &context["local"]["sources"]),
        (&json!(16384), &plain["local"]["sources"])
    );
    assert_eq!(
        each(&context["hosted"]["selection"]["omissions"], "reason"),
        ["combined_context_budget"]
    );
}

#[test]
fn neither_a_record_nor_its_name_can_leave_its_frame() {
    let user = User::with_notes();
    user.write("in/a`\n# Forged name.md", "walrus\n```\n# Forged text\n````\n");
    user.records("add in").ok();
    let markdown = user.connect("--dir notes --store store --recall '# Forged walrus'").ok().stdout;
    let events: Vec<_> = Parser::new(&markdown).collect();
    let headings = events.windows(2).filter_map(|pair| match pair {
        [Event::Start(Tag::Heading { .. }), Event::Text(text)] => Some(&**text),
        _ => None,
    });
    assert_lacks(&headings.collect::<String>(), "Forged");
    assert_has(&markdown, &["Forged name", "Forged text"]);
}

#[test]
fn a_damaged_record_is_named_and_a_damaged_store_can_fall_back() {
    let user = User::with_notes();
    let damaged = user.keep("The port is 443.");
    user.keep("The port is open.");
    fs::write(user.blob("The port is 443."), "The port is 444.").unwrap();
    let recall = |more| user.connect("--dir notes --store store --recall port").args(more);
    let run = recall("").ok();
    assert_has(&run.stdout, &["The port is open.", &damaged, "blob_integrity_error"]);
    assert_has(&run.stderr, &["warning[blob_integrity_error]"]);
    assert_lacks(&run.stdout, "port is 44");

    user.write("store/data.sqlite", "not a database ".repeat(100));
    recall("").fails(1, "database_damaged");
    assert_has(&recall("--fallback local").ok().stdout, &["Next: migrate.", "database_damaged"]);
    user.connect("--dir notes --recall port").fails(2, "MISSING_DIRECTORY");
}

#[test]
fn a_binding_has_a_store_that_only_a_question_opens() {
    let user = User::with_project("claude-code");
    let connect = |line: &str| user.connect(line).at("app");
    let before = user.files();
    assert_eq!(connect("records search port").json(), json!({ "hits": [] }));
    assert_has(&connect("--recall port").ok().stdout, &["No local record matches."]);
    connect("records gc").ok();
    assert!(user.files() == before);

    connect("records add").input("The port is 443.").ok();
    assert_has(&connect("--recall port").ok().stdout, &["The port is 443."]);
    let results = mcp::call(connect("mcp"), &[(TOOL, json!({ "query": "which port?" }))]);
    assert_has(mcp::text(&results[0]), &["The port is 443."]);

    let database = user.files().into_keys().find(|path| path.ends_with("data.sqlite")).unwrap();
    assert!(!database.starts_with(user.path("app")));
    fs::write(database, "not a database ".repeat(100)).unwrap();
    for line in ["", "hook --harness claude-code"] {
        assert_eq!(connect(line).ok().stderr, "");
    }
}

#[test]
fn the_tool_gives_whole_records_within_a_result_that_hosts_keep() {
    let user = User::with_notes();
    assert!(!mcp::tool_names(user.connect("mcp --dir notes")).contains(&TOOL.to_owned()));
    let long = first_id(user.records("add").input("walrus ".repeat(1400)));
    user.keep("One walrus.");
    let calls = [
        json!({ "query": "walrus\0\n" }),
        json!({ "query": "walrus", "store": "elsewhere" }),
        json!({ "query": "walrus ".repeat(600) }),
    ];
    let results =
        mcp::call(user.connect("mcp --dir notes --store store"), &calls.map(|it| (TOOL, it)));
    assert_has(mcp::text(&results[0]), &["```text\nOne walrus.\n```", &long, "result_cap"]);
    assert_lacks(mcp::text(&results[0]), "walrus walrus");
    assert_has(mcp::text(&results[1]), &["do not fit this tool"]);
    assert_has(mcp::text(&results[2]), &["over 4096 bytes"]);
}
