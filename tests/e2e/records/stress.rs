//! Writers that are killed, and writers that race.

use std::{
    fs::File,
    thread::{self, sleep},
    time::{Duration, Instant},
};

use agenttool_sdk::records::{Changes, Query, Search, Store};
use serde_json::Value;

use super::{each, first_id};
use crate::support::{Outcome, Run, User};

/// Kills `run` at a random moment of about `span`, and gives its report if it got that far.
fn interrupted(run: Run, span: Duration, random: &mut fastrand::Rng) -> Option<Value> {
    let mut child = run.spawn();
    sleep(span.mul_f64(random.f64() * 1.2));
    child.kill().unwrap();
    serde_json::from_str(&Outcome::of(child).stdout).ok()
}

#[test]
fn a_killed_ingest_loses_nothing_that_it_acknowledged() {
    let (user, mut random) = (User::new(), fastrand::Rng::with_seed(8));
    let write = |round| {
        (0..40).for_each(|file| {
            user.write(&format!("in/{file}.md"), format!("walrus {round} {file}"))
        });
    };
    write(0);
    let started = Instant::now();
    let mut acknowledged = each(&user.records("add in").json()["records"], "id");
    let span = started.elapsed();
    for round in 1..=24 {
        write(round);
        let report = interrupted(user.records("add in"), span, &mut random);
        acknowledged.extend(report.iter().flat_map(|report| each(&report["records"], "id")));

        let store = Store::open(user.path("store")).unwrap();
        let feed = store.changes(&Changes { limit: Some(1000), ..Changes::default() }).unwrap();
        let stored: Vec<_> = feed.changes.iter().map(|change| change.record_id).collect();
        assert!(acknowledged.iter().all(|id| stored.contains(&id.parse().unwrap())));
        assert!(stored.iter().all(|id| store.read(*id).unwrap().bytes.starts_with(b"walrus")));
        assert_eq!(store.search(&Search::new("walrus").limit(100)).unwrap().len(), 40);
        let exact = Query { text: Some("walrus".into()), ..Query::default() };
        assert_eq!(store.query(&exact).unwrap().len(), 20);
    }
    let check = user.database().query_row("PRAGMA integrity_check", [], |row| row.get(0));
    assert_eq!(check, Ok("ok".to_owned()));
}

#[test]
fn a_killed_overflow_may_duplicate_but_never_loses() {
    let (user, mut random) = (User::with_project("claude-code"), fastrand::Rng::with_seed(8));
    let note = format!("{}/memories.md", user.notes_of("app"));
    let append = |number: usize| {
        user.write("input", format!("Fact{number} {}\n\n", "goes on ".repeat(200)));
        let mut run = user.connect("memory --append").at("app");
        run.command.stdin(File::open(user.path("input")).unwrap());
        run
    };
    let (started, mut saved) = (Instant::now(), Vec::new());
    for number in 0..4 {
        assert_eq!(Outcome::of(append(number).spawn()).exit, Some(0));
        saved.push(number);
    }
    let span = started.elapsed() / 2;
    for number in 4..30 {
        interrupted(append(number), span, &mut random);
        saved.extend(user.read(&note).contains(&format!("Fact{number} ")).then_some(number));
    }
    let moved = user.connect("records search fact* --limit 100").at("app").json();
    let everywhere = user.read(&note) + &each(&moved["hits"], "snippet").concat();
    for number in saved {
        assert!(everywhere.contains(&format!("Fact{number} ")), "{number} is lost");
    }
}

#[test]
fn writers_and_gc_take_turns() {
    let user = &User::new();
    thread::scope(|scope| {
        // Each text comes back while gc may be about to erase its last, forgotten copy.
        let writers = ["walrus", "zebra", "giraffe"].map(|text| {
            scope.spawn(move || {
                for _ in 0..8 {
                    let id = first_id(user.records("add").input(text));
                    assert_eq!(user.records("show").arg(&id).ok().stdout, text);
                    user.records("forget").arg(&id).ok();
                }
                user.keep(text);
            })
        });
        while !writers.iter().all(|writer| writer.is_finished()) {
            if Store::exists(user.path("store")) {
                user.records("gc").ok();
            }
        }
    });
    assert_eq!(user.snippets("walrus zebra giraffe").len(), 3);
}
