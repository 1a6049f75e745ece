//! Claiming and listing, as finished tasks pile up.

use agenttool_sdk::journal::{
    Journal,
    tasks::{Action, NewTask},
};
use serde_json::json;

use crate::{
    Result,
    measure::{connect, per_call, race, run},
    session::Session,
};

const ROUNDS: usize = 101;

pub(crate) fn tasks() -> Result {
    let agent = "worker".parse()?;
    for finished in [100, 100_000] {
        let home = tempfile::tempdir()?;
        let path = home.path().join("mail.db");
        Journal::open(&path)?;
        // Straight into the tables: a chain of accepted tasks, with four events each.
        rusqlite::Connection::open(&path)?.execute_batch(&format!(
            "WITH RECURSIVE n (i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n WHERE i < {finished})
             INSERT INTO tasks SELECT i, printf('t-%08x', i * 2654435761 % 4294967296), 'Finished ' || i, 'lead',
                 '2027-01-01T00:00:00.000Z', json_array('src/' || (i % 50)), 'accepted', 'worker', NULL, NULL, NULL FROM n;
             INSERT INTO task_needs SELECT a.id, b.id FROM tasks a JOIN tasks b ON b.number = a.number - 1;
             INSERT INTO task_events SELECT NULL, tasks.id, value, 'worker', created_at, NULL, NULL
             FROM tasks CROSS JOIN json_each('[\"added\", \"claimed\", \"done\", \"accepted\"]')"
        ))?;
        let mut journal = Journal::open(&path)?;
        let after = vec![journal.latest_tasks(1)?[0].id];
        let mut add = |number: usize| -> Result<_> {
            let task = NewTask {
                title: format!("Open {number}"),
                paths: vec![format!("src/{number}/lib.rs").parse()?],
                after: after.clone(),
            };
            Ok(journal.add_task(&agent, task)?.task.id)
        };
        let listed = (0..20).map(&mut add).collect::<Result<Vec<_>>>()?;
        let command = |line: &str| {
            connect(home.path(), &format!("task {line} --agent worker --journal mail.db"))
        };
        let mut server =
            Session::open(connect(home.path(), "mcp --tasks --agent worker --journal mail.db"))?;
        let mut reader = Journal::open(&path)?;
        let list = per_call(|| Ok(reader.unfinished_tasks()?))?;
        let by_mcp = per_call(|| server.call("task_list", json!({})))?;
        let [by_command] = race(ROUNDS, [&mut || run(&mut command("list")).map(drop)])?;
        println!(
            "{finished:>6} finished: list of {} {list:.2?}, by MCP {by_mcp:.2?}, `task list` {by_command:.2?}",
            listed.len()
        );

        let mut batch = |way: usize| {
            (1..=ROUNDS).map(|round| add(way * 1000 + round)).collect::<Result<Vec<_>>>()
        };
        let [mut first, mut second, mut third] = [batch(1)?, batch(2)?, batch(3)?];
        let next = |ids: &mut Vec<_>| ids.pop().ok_or("no task is left");
        let [claim, by_mcp, by_command] = race(
            ROUNDS,
            [
                &mut || {
                    Ok(reader
                        .change_task(&agent, &next(&mut first)?, Action::Claim.into())
                        .map(drop)?)
                },
                &mut || {
                    server
                        .call("task_update", json!({ "id": next(&mut second)?, "action": "claim" }))
                        .map(drop)
                },
                &mut || run(&mut command(&format!("claim {}", next(&mut third)?))).map(drop),
            ],
        )?;
        println!(
            "{finished:>6} finished: synced claim {claim:.2?}, by MCP {by_mcp:.2?}, `task claim` {by_command:.2?}"
        );
    }
    Ok(())
}
