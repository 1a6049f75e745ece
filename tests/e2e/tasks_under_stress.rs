//! Processes that race for tasks, and are killed at random.

use std::{collections::HashMap, thread, time::Duration};

use agenttool_sdk::journal::{
    Journal,
    tasks::{EventKind, NewTask, State, TaskId},
};
use serde_json::json;

use crate::{mcp::Client, support::User};

/// Tries for every task in turn, as all the others do, and gives those that it was told it won.
fn race(user: &User, ids: &[TaskId], seed: u64) -> Vec<(TaskId, String)> {
    let (agent, mut random, mut won) =
        (format!("agent-{seed}"), fastrand::Rng::with_seed(seed), Vec::new());
    let open = || Client::open(user.on_journal("mcp --tasks --agent").arg(&agent));
    let mut client = open();
    for id in ids {
        let claim = json!({ "id": id, "action": "claim" });
        if random.u32(0..100) == 0 {
            client.ask("task_update", claim.clone());
            thread::sleep(Duration::from_micros(random.u64(0..3000)));
            drop(client);
            client = open();
        }
        match client.call("task_update", claim) {
            task if task["holder"] == agent => won.push((*id, agent.clone())),
            refusal => assert_eq!(refusal["code"], "task_claimed"),
        }
    }
    won
}

#[test]
fn each_task_is_claimed_once_and_no_acknowledged_claim_is_lost() {
    let user = User::new();
    let (mut journal, lead) =
        (Journal::open(user.path("mail.db")).unwrap(), "lead".parse().unwrap());
    let add = |number| {
        let paths = vec![format!("src/{number}").parse().unwrap()];
        journal
            .add_task(&lead, NewTask { paths, ..NewTask::new(format!("Task {number}")) })
            .unwrap()
            .task
            .id
    };
    let ids: Vec<_> = (0..1000).map(add).collect();
    drop(journal);

    let won: Vec<_> = thread::scope(|scope| {
        let (user, ids) = (&user, &ids);
        let racers: Vec<_> =
            (0..16).map(|seed| scope.spawn(move || race(user, ids, seed))).collect();
        racers.into_iter().flat_map(|racer| racer.join().unwrap()).collect()
    });
    assert_eq!(won.len(), 1000);
    let won: HashMap<_, _> = won.into_iter().collect();

    let mut journal = Journal::open(user.path("mail.db")).unwrap();
    let tasks = journal.unfinished_tasks().unwrap();
    assert!(tasks.iter().all(|task| task.state == State::Claimed));
    assert_eq!(
        tasks
            .into_iter()
            .map(|task| (task.id, task.holder.unwrap().to_string()))
            .collect::<HashMap<_, _>>(),
        won
    );
    let added = journal.task_events(None, None, 1000).unwrap();
    let claims = journal.task_events(None, Some(&added.cursor()), 1000).unwrap();
    assert!(!claims.has_more && claims.events.iter().all(|event| event.kind == EventKind::Claimed));
    assert_eq!(
        claims
            .events
            .into_iter()
            .map(|event| (event.task, event.agent.to_string()))
            .collect::<HashMap<_, _>>(),
        won
    );
    user.assert_journal_is_sound();
}
