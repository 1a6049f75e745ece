//! `install --wake-on-mail`, with each hook run as its host would run it.

use serde_json::{Value, json};

use crate::{
    mcp,
    support::{
        Run, User, assert_has, assert_lacks,
        relay::{FakeRelay, token_of},
        running::eventually,
    },
};

const CLAUDE: &str = "app/.claude/settings.local.json";

fn installed(host: &str) -> User {
    let user = User::new();
    user.repository("app");
    user.connect("install --wake-on-mail --harness").arg(host).at("app").ok();
    user
}

fn send(user: &User, to: &str) {
    user.connect("mail send --agent lead --to").arg(to).at("app").input("the private text").ok();
}

fn fire(user: &User, handler: &Value, payload: Value) -> Run {
    user.run("sh")
        .arg("-c")
        .arg(handler["command"].as_str().unwrap())
        .at("app")
        .input(payload.to_string())
}

fn has_saved(user: &User, agent: &str) -> bool {
    !user.connect("mail peek --offline --format json --agent").arg(agent).at("app").json()["saved_at"].is_null()
}

#[test]
fn claude_code_is_rewoken_after_a_turn_and_never_at_the_start() {
    let user = installed("claude-code");
    let hooks = user.json(CLAUDE)["hooks"].clone();
    let handler = &hooks["Stop"][0]["hooks"][0];
    assert_eq!(handler["asyncRewake"], true);
    assert_lacks(&hooks["SessionStart"].to_string(), "mail");
    let stop = || fire(&user, handler, json!({ "session_id": "s1", "stop_hook_active": true }));

    for _ in 0..2 {
        let mut hooks = [stop().start(), stop().start()];
        // Of two firings in one session, one leaves at once.
        eventually(|| hooks.iter_mut().any(|hook| hook.child.try_wait().unwrap().is_some()));
        send(&user, "claude-code");
        let mut exits = hooks.each_mut().map(|hook| hook.ended().code());
        let woken = &hooks[usize::from(exits[1] == Some(2))];
        let notice = woken.complaint();
        assert_has(&notice, &["Unread mail is waiting for claude-code"]);
        assert_lacks(&notice, "private");
        exits.sort();
        assert_eq!(exits, [Some(0), Some(2)]);

        let line = notice.split_once("as does: ").unwrap().1;
        assert_has(&user.run("sh").arg("-c").arg(line).at("app").ok().stdout, &["private"]);
    }
    assert_eq!(
        fire(&user, handler, json!({ "cursor_version": "2", "session_id": "c" })).json(),
        json!({})
    );
    // Exit 2 would wake the model, again after every turn.
    assert_eq!(user.connect("mail hook --harness claude-code --agent").finish().exit, Some(1));
}

#[test]
fn codex_gets_a_queued_message_from_a_watcher_that_ends_with_it() {
    let user = installed("codex");
    user.write("bin/codex", "#!/bin/sh\nprintf '%s\\n' \"$@\" >> \"$HOME/queued\"\n");
    user.chmod("bin/codex", 0o700);
    let handler = &user.json("app/.codex/hooks.json")["hooks"]["SessionStart"][1]["hooks"][0];
    let hook = r#"echo '{"session_id":"thread-1"}' | sh -c "$1""#;
    let mut host = user
        .run("sh")
        .arg("-c")
        .arg(format!("{hook} && {hook} && exec sleep 600"))
        .arg("host")
        .arg(handler["command"].as_str().unwrap())
        .env("PATH", format!("{}:/usr/bin:/bin", user.path("bin").display()))
        .at("app")
        .start();
    assert_eq!((host.line(), host.line()), ("{}".into(), "{}".into()));

    eventually(|| has_saved(&user, "codex"));
    send(&user, "codex");
    eventually(|| user.path("queued").exists());
    host.stays_quiet();
    let queued = user.read("queued");
    assert_has(
        &queued,
        &["queue\n--thread\nthread-1\n--message\nUnread mail is waiting for codex"],
    );
    assert_eq!(queued.lines().count(), 5);

    let successor = || {
        user.connect("watch --agent codex --session thread-1 --with-process 2147483647").at("app")
    };
    successor().fails(1, "already_watching");
    drop(host);
    eventually(|| successor().finish().exit == Some(0));
}

#[test]
fn cursor_and_gemini_extend_a_turn_once_for_new_mail() {
    for (host, file, pointer, member, continuing) in [
        (
            "cursor",
            "app/.cursor/hooks.json",
            "/hooks/stop/0",
            "followup_message",
            json!({ "loop_count": 1 }),
        ),
        (
            "cursor",
            "app/.cursor/hooks.json",
            "/hooks/stop/0",
            "followup_message",
            json!({ "status": "aborted" }),
        ),
        (
            "gemini",
            "app/.gemini/settings.json",
            "/hooks/AfterAgent/0/hooks/0",
            "reason",
            json!({ "stop_hook_active": true }),
        ),
    ] {
        let user = installed(host);
        let handler = user.json(file).pointer(pointer).unwrap().clone();
        let turn_ends = |mut payload: Value| {
            payload["session_id"] = "s".into();
            fire(&user, &handler, payload).json()
        };
        assert_eq!(turn_ends(json!({})), json!({}));
        send(&user, host);
        assert_eq!(turn_ends(continuing), json!({}));
        let reply = turn_ends(json!({ "loop_count": 0, "stop_hook_active": false }));
        assert_has(reply[member].as_str().unwrap(), &["Unread mail"]);
        assert_eq!(reply["decision"] == "deny", host == "gemini");
        assert_eq!(turn_ends(json!({})), json!({}));
    }
}

#[test]
fn the_choice_is_kept_changed_and_removed_cleanly() {
    for (host, server_file) in [
        ("claude-code", ".mcp.json"),
        ("codex", ".codex/config.toml"),
        ("cursor", ".cursor/mcp.json"),
        ("gemini", ".gemini/settings.json"),
    ] {
        let user = User::new();
        user.repository("app");
        let project = || {
            user.files()
                .into_iter()
                .filter(|(path, _)| path.starts_with(user.path("app")))
                .collect::<Vec<_>>()
        };
        let run = |line| user.connect(line).args("--harness").arg(host).at("app");
        let bare = project();
        run("install").ok();
        let plain = project();
        run("install --agent ann").fails(2, "INVALID_OPTION");

        assert_has(
            &run("install --wake-on-mail --agent ann --journal ../team.db").ok().stdout,
            &["ann"],
        );
        let with_mail = project();
        run("install").ok();
        user.connect("install --harness generic").at("app").ok();
        assert_eq!(project(), with_mail);
        run("install --agent bob").ok();
        assert_has(&user.connect("doctor").at("app").ok().stdout, &["bob has 0 unread messages"]);
        assert!(user.path("team.db").exists());

        run("install --wake-on-mail false").ok();
        assert_eq!(project(), plain);
        run("install --wake-on-mail --tasks").ok();
        assert_has(&user.read(&format!("app/{server_file}")), &["--mail", "--tasks", "--agent="]);
        run("uninstall").ok();
        assert_eq!(project(), bare);
    }
}

#[test]
fn a_relay_is_set_up_by_the_name_of_its_token_and_a_rejection_is_shown() {
    let (user, relay) = (User::new(), FakeRelay::start());
    user.repository("app");
    let install =
        "install --harness claude-code --wake-on-mail --agent ann --credential-env TOKEN --relay";
    user.connect(install).arg(&relay.url).at("app").env("TOKEN", token_of("ann")).ok();
    assert_lacks(&(user.read(CLAUDE) + &user.read("app/.mcp.json")), &token_of("ann"));
    let entry = &user.json("app/.mcp.json")["mcpServers"]["connect"];
    assert_eq!(entry["env"]["TOKEN"], "${TOKEN:-}");

    relay.state().deliver("lead", "ann", "hello");
    let words = entry["args"].as_array().unwrap().iter().map(|word| word.as_str().unwrap());
    let server = words
        .fold(user.run(entry["command"].as_str().unwrap()), Run::arg)
        .env("TOKEN", token_of("ann"));
    let results = mcp::call(server, &[("get_messages", json!({})), ("context_read", json!({}))]);
    assert_has(mcp::text(&results[0]), &["hello"]);
    assert_eq!(results[1]["isError"], false);

    let stop = |token: &str| {
        fire(&user, &user.json(CLAUDE)["hooks"]["Stop"][0]["hooks"][0], json!({}))
            .env("TOKEN", token)
    };
    assert_has(stop("wrong").json()["systemMessage"].as_str().unwrap(), &["AUTH_FAILED"]);
    assert_has(
        &user.connect("doctor").at("app").env("TOKEN", "wrong").ok().stdout,
        &["problem", "AUTH_FAILED"],
    );
    assert_eq!(stop(&token_of("ann")).finish().exit, Some(2));

    let mut waiting = stop(&token_of("ann")).start();
    eventually(|| !relay.state().streams.is_empty());
    relay.state().secret = Some("new".into());
    relay.state().deliver("lead", "ann", "unseen");
    assert!(waiting.ended().success());
    assert_has(&waiting.complaint(), &["AUTH_FAILED"]);
}
