//! The record store through its public API: what the command line cannot reach.
#![cfg(test)]

use std::fs;

use agenttool_sdk::{
    Code, Timestamp, WorkingSet,
    context::BriefOptions,
    notes::InMemory,
    records::{
        AddOptions, Changes, CollectionId, Definition, Draft, Labels, Policy, Query, Recall,
        RecordId, Search, Store,
    },
};
use proptest::{prelude::*, test_runner::RngSeed};
use serde_json::json;
use tempfile::TempDir;

fn store() -> (TempDir, Store) {
    let home = tempfile::tempdir().unwrap();
    let store = Store::create(home.path().join("store")).unwrap();
    store.define_collection(Definition::default()).unwrap();
    (home, store)
}

fn add(store: &Store, text: &str) -> RecordId {
    store.add_text(text, &AddOptions::default()).unwrap().id
}

fn snippets(store: &Store, question: &str) -> Vec<String> {
    store.search(&Search::new(question)).unwrap().into_iter().map(|hit| hit.snippet).collect()
}

fn exact(store: &Store, text: &str) -> usize {
    store.query(&Query { text: Some(text.to_owned()), ..Query::default() }).unwrap().len()
}

/// Leaves in `store` only what the Data node would have written for `write`.
fn as_the_node(store: &Store, write: impl FnOnce(&Store), afterwards: &str) {
    let database = rusqlite::Connection::open(store.path().join("data.sqlite")).unwrap();
    let own = ["state", "entries", "terms_data", "terms_idx", "terms_docsize"];
    let run = |sql: &str| {
        own.iter().for_each(|name| database.execute_batch(&sql.replace('@', name)).unwrap())
    };
    run("CREATE TEMP TABLE was_@ AS SELECT * FROM connect_@");
    write(&Store::open(store.path()).unwrap());
    run("DELETE FROM connect_@; INSERT INTO connect_@ SELECT * FROM was_@");
    database.execute_batch(afterwards).unwrap();
}

#[test]
fn what_the_node_writes_later_is_taken_in() {
    let (home, store) = store();
    let (old, gone) = (add(&store, "Deploy on Tuesday."), add(&store, "Deploy a zebra."));
    let write = |node: &Store| {
        let collect = |draft| node.collect(&CollectionId::default(), draft).unwrap();
        let replacing = Labels { supersedes_id: Some(old), ..Labels::default() };
        collect(Draft::text("Deploy on Thursday.", replacing).unwrap());
        node.forget(&[gone], None).unwrap();
        // It does not link the versions of a file.
        for text in ["A young walrus.", "An old walrus."] {
            fs::write(home.path().join("file.md"), text).unwrap();
            collect(Draft::file(home.path().join("file.md"), Labels::default()).unwrap());
        }
    };
    // It was stopped between a commit and the write to its index.
    as_the_node(&store, write, "DELETE FROM record_fts WHERE document LIKE 'An old%'");
    assert_eq!(snippets(&store, "deploy"), ["Deploy on Thursday."]);
    assert_eq!(snippets(&store, "walrus"), ["An old walrus."]);
    assert_eq!((exact(&store, "walrus"), exact(&store, "deploy")), (2, 2));
}

#[test]
fn a_blob_damaged_before_it_is_indexed_spoils_only_its_own_hits() {
    let (_home, store) = store();
    add(&store, "A zebra.");
    as_the_node(&store, |node| _ = add(node, "A walrus."), "");
    let digest = agenttool_sdk::Digest::of("A walrus.");
    fs::write(store.path().join(format!("blobs/{digest:.2}/{digest}.blob")), "A weasel.").unwrap();
    assert_eq!(snippets(&store, "zebra weasel"), ["A zebra."]);
    assert_eq!(store.search(&Search::new("walrus")).unwrap_err().code(), Code::BlobIntegrity);
    add(&store, "A walrus.");
    assert_eq!(snippets(&store, "walrus"), ["A walrus."]);
}

#[test]
fn a_collections_policy_skips_files_and_stops_a_batch_of_texts() {
    let (home, store) = store();
    let allowed_media_types = Some(vec!["Text/Plain; charset=utf-8".parse().unwrap()]);
    let policy = Policy { max_record_bytes: Some(8), allowed_media_types, ..Policy::default() };
    let id: CollectionId = "small".parse().unwrap();
    store
        .define_collection(Definition { id: id.clone(), policy, ..Definition::default() })
        .unwrap();
    for (name, text) in [("a.md", "short"), ("b.txt", "far too long"), ("c.txt", "short")] {
        fs::write(home.path().join(name), text).unwrap();
    }
    let options = AddOptions { collection: Some(id), ..AddOptions::default() };
    let mut acknowledged = 0;
    let done =
        store.add_files(&[home.path()], &options, |so_far| acknowledged = so_far.records.len());
    let codes: Vec<_> = done.unwrap().skipped.iter().map(|skipped| skipped.cause.code()).collect();
    assert_eq!((acknowledged, codes), (1, vec![Code::MediaTypeNotAllowed, Code::ContentTooLarge]));
    let refusal = store.add_texts(&["tiny", "far too long"], &options).unwrap_err();
    assert_eq!(refusal.code(), Code::ContentTooLarge);
    assert_eq!(store.changes(&Changes::default()).unwrap().changes.len(), 1);
}

#[test]
fn what_the_node_would_refuse_is_refused() {
    let (home, store) = store();
    let define = |policy| {
        let definition = serde_json::from_value(json!({ "id": "new", "policy": policy })).unwrap();
        store.define_collection(definition).unwrap_err().code()
    };
    assert_eq!(define(json!({ "ttl_seconds": 0 })), Code::InvalidNumber);
    assert_eq!(define(json!({ "allowed_dids": ["alice"] })), Code::InvalidCollection);
    let draft = |input| Draft::text("x", Labels::from_json(&input)?).map(drop);
    let nested = |depth| (0..depth).fold(json!(1), |inner, _| json!({ "a": inner }));
    assert_eq!(draft(json!({ "metadata": nested(64) })), Ok(()));
    for (input, code) in [
        (json!({ "metadata": nested(65) }), Code::InvalidMetadata),
        (json!({ "key": "" }), Code::InvalidInput),
        (json!({ "observed_at": "2026-12-31T23:59:60Z" }), Code::InvalidDate),
        (json!({ "observed_at": "2026-01-01t00:00:00z" }), Code::InvalidDate),
    ] {
        assert_eq!(draft(input).unwrap_err().code(), code);
    }
    let reason = "🙂".repeat(501);
    let refusal = store.forget(&[add(&store, "x")], Some(&reason)).unwrap_err();
    assert_eq!(refusal.code(), Code::InvalidRecordRequest);
    let refusal = Store::create_for_node(store.path(), "another").unwrap_err();
    assert_eq!(refusal.code(), Code::NodeIdConflict);

    let change = "UPDATE node_meta SET value = 'feed_0192f4a0-0000-7000-8000-000000000000'";
    as_the_node(&store, |_| {}, change);
    assert_eq!(Store::open(store.path()).unwrap_err().code(), Code::InvalidFeedId);
    fs::write(home.path().join("data.sqlite"), "").unwrap();
    assert_eq!(Store::create(home.path()).unwrap_err().code(), Code::StoreUnavailable);
}

#[test]
fn a_forgotten_record_takes_no_place_among_the_best() {
    let (_home, store) = store();
    let ids = store.add_texts(&["A walrus among other words.", "Walrus."], &AddOptions::default());
    let [kept, gone] = [0, 1].map(|number| ids.as_ref().unwrap()[number].id);
    store.forget(&[gone], None).unwrap();
    for question in ["walrus", "wal*", "\"walrus\""] {
        assert_eq!(store.search_ids(&Search::new(question).limit(1)), Ok(vec![kept]));
    }
}

#[test]
fn a_brief_holds_recalled_records_whole_or_names_them() {
    let (_home, store) = store();
    let long = add(&store, &"walrus ".repeat(1500));
    add(&store, "One walrus.");
    let set =
        WorkingSet::in_memory(InMemory::default()).recall(Recall::new(store.path(), "walrus"));
    let context = set.offline(Default::default(), Timestamp::now()).unwrap();
    let text = context.to_brief(&BriefOptions::default()).text;
    assert!(text.contains("One walrus.") && text.contains(&long.to_string()), "{text}");
    assert!(!text.contains("walrus walrus"));
}

fn cases<S: Strategy>(count: u32, strategy: S, test: impl Fn(S::Value)) {
    let config = ProptestConfig {
        cases: count,
        rng_seed: RngSeed::Fixed(8),
        failure_persistence: None,
        ..ProptestConfig::default()
    };
    let outcome = proptest::test_runner::TestRunner::new(config).run(&strategy, |value| {
        test(value);
        Ok(())
    });
    outcome.unwrap();
}

#[test]
fn any_text_is_a_valid_query() {
    let (_home, store) = store();
    add(&store, &"a near 東京 and ½ e\u{301}x. ".repeat(20));
    let pieces = r#"(["*:^(){}+'\-\x00 ]|NEAR|AND|OR|a|東|½|\u{301}|\PC){0,12}"#;
    cases(500, pieces, |query| {
        assert!(snippets(&store, &query).len() <= 1 && exact(&store, &query) <= 1);
    });
}

#[test]
fn any_text_is_found_by_quoting_it() {
    let (_home, store) = store();
    cases(100, r#"[^\p{C}"“”]{0,90}"#, |text| {
        let text = format!("{text} x {text}");
        let id = add(&store, &text);
        let hits = store.search(&Search::new(format!("\"{text}\"")).limit(100)).unwrap();
        assert!(hits.iter().any(|hit| hit.id == id));
    });
}

#[test]
fn a_large_store_ranks_by_every_word_of_a_long_question() {
    let folder = tempfile::tempdir().unwrap();
    let store = Store::create(folder.path().join("records")).unwrap();
    // Record n holds the first n mod 40 of the question's words, among 40 in all.
    let text = |number: usize| {
        let words = (0..40)
            .map(|word| format!("{}{word} ", if word < number % 40 { "wanted" } else { "other" }));
        words.collect::<String>() + &format!("record{number}")
    };
    let texts: Vec<_> = (0..2100).map(text).collect();
    let added = store
        .add_texts(&texts.iter().map(String::as_str).collect::<Vec<_>>(), &AddOptions::default())
        .unwrap();
    let question: String = (0..39).map(|word| format!("wanted{word} ")).collect();
    let best = store.search_ids(&Search::new(&question).limit(53)).unwrap();
    let newest_full = (0..2100).rev().filter(|number| number % 40 == 39).chain([2078]);
    assert_eq!(best, newest_full.map(|number| added[number].id).collect::<Vec<_>>());
    assert_eq!(store.search_ids(&Search::new(question + "\"record7\"")).unwrap(), [added[7].id]);
}
