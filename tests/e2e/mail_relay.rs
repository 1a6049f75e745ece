//! `watch` and `mail` on a relay. `tests/conformance` replays the real one's answers.

use std::{
    fs::{self, File},
    time::{Duration, SystemTime},
};

use serde_json::json;

use crate::{
    mcp,
    support::{
        Run, User, assert_has, assert_lacks,
        relay::{FakeRelay, token_of},
        running::eventually,
        wire::reply,
    },
};

const PEEK: &str = "peek_inbox_version";

fn as_agent(user: &User, relay: &FakeRelay, agent: &str, line: &str) -> Run {
    let flags = format!("--relay {} --agent {agent} --credential-env TOKEN", relay.url);
    user.connect(line).args(&flags).env("TOKEN", token_of(agent))
}

fn worker(user: &User, relay: &FakeRelay, line: &str) -> Run {
    as_agent(user, relay, "worker", line)
}

fn deliver(relay: &FakeRelay) -> String {
    relay.state().deliver("lead", "worker", "the private text")
}

#[test]
fn mail_goes_round_in_the_relays_pages() {
    let (user, relay) = (User::new(), FakeRelay::start());
    as_agent(&user, &relay, "lead", "mail send --to worker").input("first").ok();
    let second = deliver(&relay);
    assert_has(&worker(&user, &relay, "mail read").ok().stdout, &["m0", "first", "m1", "private"]);
    let ids: Vec<_> = (0..148).map(|_| deliver(&relay)).chain([second]).collect();
    let page = worker(&user, &relay, "mail read --limit 1000 --format json").json();
    assert_eq!((&page["count"], &page["has_more"]), (&json!(100), &json!(true)));
    assert_has(
        &worker(&user, &relay, "mail done").args(&ids.join(" ")).ok().stdout,
        &["149 messages"],
    );

    let result = mcp::call(worker(&user, &relay, "mcp --mail"), &[("get_messages", json!({}))]);
    assert_has(mcp::text(&result[0]), &["first"]);
    assert_has(&worker(&user, &relay, "mail peek").ok().stdout, &["1 unread, of 150"]);
}

#[test]
fn push_wakes_and_the_session_is_given_back() {
    let (user, relay) = (User::new(), FakeRelay::start());
    let mut watcher =
        worker(&user, &relay, "watch --json --interval 1h --exec 'sh -c env'").start();
    eventually(|| relay.state().streams.len() == 1);
    for _ in 0..200 {
        deliver(&relay);
    }
    while watcher.wake()["total_unread_count"] != 200 {}
    watcher.stays_quiet();
    assert!(relay.times_of(PEEK).len() < 20 && relay.times_of("get_messages").is_empty());
    let environment = watcher.complaints();
    assert_has(&environment, &["CONNECT_UNREAD=200"]);
    assert_lacks(&environment, &token_of("worker"));

    user.run("sh").arg("-c").arg(format!("kill {}", watcher.child.id())).ok();
    assert!(!watcher.ended().success());
    assert_eq!(relay.state().sessions, 0);
    let offline = user.connect("mail peek --offline --agent worker --relay").arg(&relay.url);
    relay.go_down();
    assert_has(&offline.ok().stdout, &["200 unread"]);
}

#[test]
fn without_push_a_marker_or_a_short_poll_wakes() {
    let (user, relay) = (User::new(), FakeRelay::start());
    relay.state().refuses_push = true;
    let polling = worker(&user, &relay, "watch --json --interval 100ms --session a")
        .env("RELAY_MARKER_DIR", "/nonexistent")
        .start();
    let marked = worker(&user, &relay, "watch --json --interval 1h").start();
    eventually(|| relay.times_of("initialize").len() == 2);
    let marker = ".bot-relay/marker/worker.touch";
    for (total, is_folder_new) in [(1, true), (2, false), (3, true)] {
        deliver(&relay);
        if is_folder_new {
            let _ = fs::remove_dir_all(user.path(".bot-relay"));
            user.write(marker, "");
        } else {
            File::open(user.path(marker)).unwrap().set_modified(SystemTime::now()).unwrap();
        }
        assert_eq!(
            (&polling.wake()["total_unread_count"], &marked.wake()["total_unread_count"]),
            (&json!(total), &json!(total))
        );
    }
    assert_eq!(relay.times_of("initialize").len(), 2);
}

#[test]
fn a_rejected_token_is_never_an_empty_mailbox() {
    let (user, relay) = (User::new(), FakeRelay::start());
    for line in ["watch", "watch --once", "mail read", "mail peek", "mail done m0"] {
        assert_lacks(
            &worker(&user, &relay, line).env("TOKEN", "stolen").fails(1, "AUTH_FAILED"),
            "stolen",
        );
    }
    let unnamed = user.connect("watch --agent worker --relay").arg(&relay.url);
    unnamed.fails(2, "EXPLICIT_CREDENTIAL_ENV_REQUIRED");

    // Rotated under a running watcher, it is reported until the file is put right.
    user.write("token", format!("\u{feff}{}\r\n", token_of("worker")));
    let watcher = user
        .connect("watch --agent worker --json --interval 50ms --credential-file token --relay")
        .arg(&relay.url)
        .start();
    eventually(|| relay.state().streams.len() == 1);
    user.write("token", "outdated");
    while !watcher.complaint().contains("AUTH_FAILED") {}
    deliver(&relay);
    user.write("token", token_of("worker"));
    assert_eq!(watcher.wake()["total_unread_count"], 1);
}

#[test]
fn a_restart_is_waited_out_with_a_doubling_back_off() {
    let (user, relay) = (User::new(), FakeRelay::start());
    relay.go_down();
    worker(&user, &relay, "watch --once").fails(1, "REQUEST_FAILED");
    let mut watcher = worker(&user, &relay, "watch --json --interval 50ms").start();
    eventually(|| relay.times_of(PEEK).len() >= 6);
    for (gap, at_least) in relay.times_of(PEEK)[1..].windows(2).zip([50, 100, 200, 400]) {
        assert!(gap[1] - gap[0] >= Duration::from_millis(at_least));
    }
    for total in 1..=2 {
        deliver(&relay);
        relay.state().fault = None;
        assert_eq!(watcher.wake()["total_unread_count"], total);
        eventually(|| relay.state().streams.len() == 1);
        relay.go_down();
        watcher.stays_quiet();
    }
    assert_has(&watcher.complaints(), &["warning[REQUEST_FAILED]"]);
}

#[test]
fn the_shared_limits_are_respected() {
    let (user, relay) = (User::new(), FakeRelay::start());
    let watchers = ["worker", "b", "c", "d", "e", "f"].map(|agent| {
        as_agent(&user, &relay, agent, "watch --json --interval 200ms")
            .arg("--state-dir")
            .arg(agent)
            .start()
    });
    eventually(|| relay.state().streams.len() == 4 && relay.times_of(PEEK).len() > 30);
    assert_eq!(relay.state().sessions, 4);

    relay.state().fault =
        Some(reply(429, "connection: close\r\nretry-after: 2\r\n", "Too Many Requests"));
    watchers.iter().for_each(|watcher| assert_has(&watcher.complaint(), &["RATE_LIMITED"]));
    eventually(|| relay.times_of("DELETE").len() == 4);
    let refused = relay.times_of(PEEK);
    deliver(&relay);
    relay.state().fault = None;
    watchers[0].wake();
    let next = relay.times_of(PEEK)[refused.len()];
    assert!(next - refused[refused.len() - 6] >= Duration::from_secs(2));
    assert_eq!(relay.times_of("GET").len(), 4);
}

#[test]
fn a_token_goes_to_one_safe_address() {
    let (user, relay, elsewhere) = (User::new(), FakeRelay::start(), FakeRelay::start());
    for url in ["http://relay.invalid/mcp", "127.0.0.1:1", "https://me:hunter2@127.0.0.1:1/mcp"] {
        let peek = user.connect("mail peek --offline --agent worker --relay").arg(url);
        assert_lacks(&peek.fails(2, "INVALID_ORIGIN"), "hunter2");
    }
    relay.state().secret = Some("shared".into());
    assert_has(
        &worker(&user, &relay, "mail peek").fails(1, "AUTH_FAILED"),
        &["--relay-secret-env"],
    );
    let peek =
        || worker(&user, &relay, "mail peek --relay-secret-env SECRET").env("SECRET", "shared");
    peek().env("HTTP_PROXY", &elsewhere.url).ok();
    relay.state().fault = Some(reply(307, &format!("location: {}\r\n", elsewhere.url), ""));
    peek().fails(1, "REDIRECT_REFUSED");
    relay.state().fault = Some(reply(200, "", "<html>"));
    peek().fails(1, "INVALID_RESPONSE_SCHEMA");
    assert!(elsewhere.state().log.is_empty());
}

#[test]
fn register_stores_the_token_or_does_not_ask_for_one() {
    let (user, relay) = (User::new(), FakeRelay::start());
    let run = |line| {
        user.connect(line)
            .args("--agent worker --relay")
            .arg(&relay.url)
            .env("PHRASE", "a long passphrase")
    };
    run("mail register").fails(1, "keyring_unavailable");
    assert!(relay.state().log.is_empty());

    let registered = run("mail register --store-passphrase-env PHRASE").ok();
    assert_has(&run("mail register").ok().stdout, &["already"]);
    assert_eq!(relay.times_of("register_agent").len(), 1);
    deliver(&relay);
    run("watch --once").ok();
    let stored: Vec<u8> = user.files().into_values().flatten().collect();
    assert_lacks(
        &(registered.stdout + &registered.stderr + &String::from_utf8_lossy(&stored)),
        &token_of("worker"),
    );

    let other = User::new();
    let taken = other
        .connect("mail register --agent worker --store-passphrase-env P --relay")
        .arg(&relay.url);
    taken.env("P", "a long passphrase").fails(1, "NAME_COLLISION_ACTIVE");
}
