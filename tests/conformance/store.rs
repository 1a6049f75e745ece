//! `records/`: the Data node's store, read as it was left and rebuilt from its writes.

use std::{
    fs::{self, File},
    path::{Path, PathBuf},
};

use agenttool_sdk::{
    Result, Timestamp,
    records::{Changes, Draft, Labels, Query, Search, Store},
};
use libtest_mimic::Trial;
use serde_json::{Value, json};

use crate::{bytes_of, load, text};

/// A draft is made by its collector's own function, so there is no name to get wrong.
const UNWRITABLE: &str = "collect/unknown_collector";

/// Takes the cases' folder and an empty one.
type Check = Box<dyn FnOnce(&Path, &Path) + Send>;

pub(crate) fn trials(root: &Path) -> Vec<Trial> {
    let root = root.join("records");
    let expected = load(&root.join("expected.json"));
    let trial = |name: &str, run: Check| {
        let root = root.clone();
        Trial::test(format!("store: {name}"), move || {
            run(&root, tempfile::tempdir()?.path());
            Ok(())
        })
    };
    let cases = expected["cases"].as_array().unwrap().iter().cloned();
    let mut trials: Vec<_> = cases
        .map(|case| {
            let name = text(&case["name"]).to_owned();
            let run = move |root: &Path, scratch: &Path| check(&opened(root, scratch), &case);
            trial(&name, Box::new(run)).with_ignored_flag(name == UNWRITABLE)
        })
        .collect();
    trials.push(trial("rebuilt from its writes", Box::new(rebuild)));
    trials.push(trial("searched as people ask", Box::new(search)));
    trials
}

fn opened(root: &Path, scratch: &Path) -> Store {
    fn copy(from: PathBuf, to: PathBuf) {
        if from.is_file() {
            return fs::write(to, fs::read(from).unwrap()).unwrap();
        }
        fs::create_dir(&to).unwrap();
        for entry in fs::read_dir(from).unwrap().map(Result::unwrap) {
            copy(entry.path(), to.join(entry.file_name()));
        }
    }
    copy(root.join("store"), scratch.join("store"));
    Store::open(scratch.join("store")).unwrap()
}

fn answer(store: &Store, operation: &str, input: &Value) -> Result<Value> {
    Ok(match operation {
        "query" => {
            let found = store.query(&Query::from_json(input)?)?;
            let hits = found.iter().map(|it| json!({ "id": it.record.id, "score": it.score }));
            json!({ "hits": hits.collect::<Vec<_>>() })
        }
        "resolve" => {
            let found = store.read(text(&input["id"]).parse()?)?;
            json!({ "record": found.record, "content": found.encoded() })
        }
        "changes" => {
            json!(store.changes(&serde_json::from_value::<Changes>(input.clone()).unwrap())?)
        }
        "tombstone" => {
            json!(store.forget(&[text(&input["id"]).parse()?], input["reason"].as_str())?[0])
        }
        "define_collection" => {
            json!(store.define_collection(serde_json::from_value(input.clone()).unwrap())?)
        }
        "collect" => {
            let (given, labels) = (&input["input"], Labels::from_json(&input["input"])?);
            let draft = match text(&input["collector_id"]) {
                "text" => Draft::text(text(&given["text"]), labels)?,
                "file" => Draft::file(text(&given["path"]), labels)?,
                other => panic!("no collector {other}"),
            };
            let done = store.collect(&text(&input["collection_id"]).parse()?, draft)?;
            let inserted = u8::from(done.is_inserted);
            json!({ "records": [done.record], "inserted": inserted, "existing": 1 - inserted })
        }
        other => panic!("no operation {other}"),
    })
}

fn check(store: &Store, case: &Value) {
    let expect = &case["expect"];
    match answer(store, text(&case["op"]), &case["input"]) {
        Err(error) => assert_eq!(error.code().as_str(), expect["error"], "{error}"),
        Ok(ours) if case["op"] == "query" => {
            let (ours, theirs) =
                (ours["hits"].as_array().unwrap(), expect["hits"].as_array().unwrap());
            let is_level =
                |one: &Value, other: &Value| match (one["score"].as_f64(), other["score"].as_f64())
                {
                    (Some(one), Some(other)) => (one - other).abs() < 1e-9,
                    (one_score, other_score) => {
                        one_score == other_score && one["id"] == other["id"]
                    }
                };
            assert_eq!(ours.len(), theirs.len(), "{case}");
            for (at_that_place, hit) in ours.iter().zip(theirs) {
                let same_record = ours.iter().find(|ours| ours["id"] == hit["id"]).unwrap();
                assert!(is_level(at_that_place, hit) && is_level(same_record, hit), "{case}");
            }
        }
        Ok(ours) => assert_eq!(&ours, expect),
    }
}

/// Generated times do not repeat.
fn timeless(value: &Value) -> Value {
    match value {
        Value::Array(items) => items.iter().map(timeless).collect(),
        Value::Object(members) => members
            .iter()
            .filter(|(name, _)| {
                !["created_at", "ingested_at", "tombstoned_at"].contains(&name.as_str())
            })
            .map(|(name, value)| (name.clone(), timeless(value)))
            .collect(),
        other => other.clone(),
    }
}

fn rebuild(root: &Path, scratch: &Path) {
    let expected = load(&root.join("expected.json"));
    let each = |name: &str| expected[name].as_array().unwrap().iter();
    let store = Store::create_for_node(scratch.join("ours"), text(&expected["node_id"])).unwrap();
    for input in each("collection_inputs") {
        answer(&store, "define_collection", input).unwrap();
    }
    assert_eq!(timeless(&json!(store.collections().unwrap())), timeless(&expected["collections"]));
    for write in each("writes") {
        let mut input = write["input"].clone();
        if let Some(file) = write.get("file") {
            let path = scratch.join(text(&file["name"]));
            fs::write(&path, bytes_of(file)).unwrap();
            let time: Timestamp = text(&file["modified_at"]).parse().unwrap();
            File::options().write(true).open(&path).unwrap().set_modified(time.into()).unwrap();
            input["input"]["path"] = json!(path);
        }
        let ours = answer(&store, text(&write["op"]), &input).unwrap();
        assert_eq!(timeless(&ours), timeless(&write["expect"]), "{}", write["label"]);
    }
    each("cases").filter(|case| case["op"] == "query").for_each(|case| check(&store, case));

    let rows = |store: &Store, sql: &str| -> Vec<String> {
        let database = rusqlite::Connection::open(store.path().join("data.sqlite")).unwrap();
        let mut statement = database.prepare(sql).unwrap();
        statement.query_map([], |row| row.get(0)).unwrap().map(Result::unwrap).collect()
    };
    let theirs = opened(root, scratch);
    for sql in [
        "SELECT record_id || collection_id || document FROM record_fts ORDER BY 1",
        "SELECT replace(definition_json, created_at, '') FROM collections ORDER BY id",
        "SELECT replace(envelope_json, created_at, '') || content_sha256 || blob_ref FROM records",
        "SELECT sequence || type || record_id || replace(payload_json, at, '') FROM changes",
    ] {
        assert_eq!(rows(&store, sql), rows(&theirs, sql));
    }
}

/// What the node's own query cannot find.
fn search(root: &Path, scratch: &Path) {
    let store = opened(root, scratch);
    for (question, best) in [
        ("when is the deploy window?", "Deploy window moved to Thursday after the outage review."),
        ("reject", "The parser rejects trailing commas."),
        ("strasse", "Café naïve Straße 🙂 ﬁle"),
        ("file", "Café naïve Straße 🙂 ﬁle"),
        ("東京", "東京で会議があります 明日"),
        ("walrus", "animal: walrus"),
    ] {
        assert_eq!(store.search(&Search::new(question)).unwrap()[0].snippet, best);
    }
    for hidden in ["zebra", "tuesday", "agent data"] {
        assert!(store.search(&Search::new(hidden)).unwrap().is_empty(), "{hidden}");
    }
}
