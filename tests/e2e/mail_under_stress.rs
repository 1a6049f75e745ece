//! Many senders and a watcher on one journal, killed at random.

use std::{
    collections::HashSet,
    sync::atomic::{AtomicUsize, Ordering},
    thread,
    time::Duration,
};

use serde_json::json;

use crate::{mcp::Client, support::User};

const MESSAGES: usize = 10_000;

/// Sends through one server after another, each killed with a send under way.
fn send_until_enough(user: &User, seed: u64, acknowledged: &AtomicUsize) -> Vec<(String, String)> {
    let (mut random, mut sent) = (fastrand::Rng::with_seed(seed), Vec::new());
    while acknowledged.load(Ordering::Relaxed) < MESSAGES {
        let mut sender =
            Client::open(user.on_journal("mcp --mail --agent").arg(format!("sender-{seed}")));
        for _ in 0..random.usize(1..200) {
            let text = format!("{seed}:{}", sent.len());
            let receipt = sender.call("send_message", json!({ "to": "worker", "content": text }));
            sent.push((receipt["message_id"].as_str().unwrap().to_owned(), text));
            acknowledged.fetch_add(1, Ordering::Relaxed);
        }
        sender.ask("send_message", json!({ "to": "worker", "content": "perhaps" }));
        thread::sleep(Duration::from_micros(random.u64(0..3000)));
    }
    sent
}

#[test]
fn every_acknowledged_message_is_announced_and_read() {
    let (user, acknowledged) = (User::new(), AtomicUsize::new(0));
    let watch = || user.on_journal("watch --agent worker --json --interval 100ms").start();
    let (sent, mut announced) = thread::scope(|scope| {
        let (user, acknowledged) = (&user, &acknowledged);
        let senders: Vec<_> = (0..8)
            .map(|seed| scope.spawn(move || send_until_enough(user, seed, acknowledged)))
            .collect();
        let (mut random, mut announced) = (fastrand::Rng::with_seed(8), 0);
        while !senders.iter().all(|sender| sender.is_finished()) {
            let watcher = watch();
            thread::sleep(Duration::from_millis(random.u64(0..400)));
            for line in watcher.kill() {
                announced = serde_json::from_str::<serde_json::Value>(&line).unwrap()["total_messages_count"].as_u64().unwrap();
            }
        }
        (
            senders.into_iter().flat_map(|sender| sender.join().unwrap()).collect::<Vec<_>>(),
            announced,
        )
    });
    assert!(sent.len() >= MESSAGES);

    let (total, watcher) = (user.peek()["total_messages_count"].as_u64().unwrap(), watch());
    while announced < total {
        announced = watcher.wake()["total_messages_count"].as_u64().unwrap();
    }
    let mut read = HashSet::new();
    while user.peek()["total_unread_count"] != 0 {
        let page = user.on_journal("mail read --agent worker --limit 1000 --format json").json();
        let mut done = user.on_journal("mail done --agent worker");
        for message in page["messages"].as_array().unwrap() {
            let [id, text] =
                ["id", "content"].map(|name| message[name].as_str().unwrap().to_owned());
            done = done.arg(&id);
            assert!(read.insert((id, text)));
        }
        done.ok();
    }
    assert!(sent.iter().all(|message| read.contains(message)));
    assert_eq!((read.len() as u64, &user.peek()["last_seq"]), (total, &json!(total)));
    user.assert_journal_is_sound();
}

impl User {
    pub(crate) fn assert_journal_is_sound(&self) {
        let database = rusqlite::Connection::open(self.path("mail.db")).unwrap();
        let verdict: String =
            database.query_row("PRAGMA integrity_check", [], |row| row.get(0)).unwrap();
        assert_eq!(verdict, "ok");
    }
}
