//! Questions as people ask them.

use std::fs;

use super::{each, first_id};
use crate::support::{User, assert_has, assert_lacks};

#[test]
fn the_replacement_of_a_note_outranks_it() {
    let (user, question) = (User::new(), "when is the deploy window?");
    user.keep("The office is closed when it is a holiday.");
    let old = user.keep("Deploys run in the Tuesday window");
    assert_eq!(user.hits(question, "id"), [&*old]);
    let longer = "After the outage review, and for the rest of this year, we deploy on Thursday.";
    let new = first_id(user.records(&format!("add --supersedes {old}")).input(longer));
    assert_eq!(user.hits(question, "id"), [&*new]);
    let all = user.records("search --all").arg(question).json();
    assert_eq!(each(&all["hits"], "id"), [&*new, &*old]);
    assert_eq!(all["hits"][1]["superseded_by"], new);
}

#[test]
fn each_kind_of_query_finds_its_records_and_no_others() {
    let user = User::new();
    let texts = [
        "The parser rejects trailing commas.",
        "Commas, trailing or not, are fine in the deployment of Kubernetes.",
        "東京で会議があります",
        "京都の東に猫がいる",
        "서울에서 회의가 있습니다",
        "Upgrade to v1.2 with parse_config.",
        "Config: parse 2 of v1.",
        "To be, or not to be 🙂",
        "Ｓｔｒａßｅ, ﬁle, Ελλάδας",
    ];
    texts.iter().for_each(|text| _ = user.keep(text));
    let cases: &[(&str, &[usize])] = &[
        ("why was a comma rejected?", &[0, 1]),
        ("\"trailing commas\"", &[0]),
        ("“trailing comma” kubernetes", &[0]),
        ("\"commas rejects\"", &[]),
        ("deploying", &[1]),
        ("deploym*", &[1]),
        ("ku*", &[1]),
        ("kube", &[1]),
        ("東京", &[2]),
        ("会議はいつ？", &[2]),
        ("猫はどこ", &[3]),
        ("회의", &[4]),
        ("v1.2", &[5, 6]),
        ("parse_config", &[5, 6]),
        ("\"to be\"", &[7]),
        ("🙂", &[7]),
        ("STRASSE", &[8]),
        ("ελλαδασ file", &[8]),
        ("what about giraffes?", &[]),
    ];
    for (query, expected) in cases {
        let expected: Vec<_> = expected.iter().map(|number| texts[*number]).collect();
        assert_eq!(user.snippets(query), expected, "{query}");
    }
    assert_eq!(user.snippets("to be or")[0], texts[7]);
}

#[test]
fn no_query_is_syntax() {
    let user = User::new();
    user.keep("The parser is near.");
    for query in
        ["-parser", "parser AND", "NEAR(x", "\"parser", "terms:parser", "parser'; --", "^parser*"]
    {
        assert_eq!(user.snippets(query), ["The parser is near."], "{query}");
    }
    for query in ["", "?", "*", "\"\"", "\"", "()"] {
        assert!(user.snippets(query).is_empty(), "{query}");
    }
    assert_eq!(user.records("search which parser --limit 1").json()["hits"][0]["bytes"], 19);
    user.records("search --limt 1 parser").fails(2, "INVALID_OPTION");
    user.records("search parser --limit 101").fails(1, "limit_exceeded");
    user.records("search parser --collection nope").fails(1, "collection_not_found");
}

#[test]
fn a_snippet_shows_where_the_words_meet() {
    let (user, filler) = (User::new(), "Nothing to see here.\n".repeat(200));
    user.keep(&format!("A backup.\n{filler}Rotate the backups weekly.\n{filler}"));
    let snippet = user.snippets("how do I rotate a backup?").remove(0);
    assert_has(&snippet, &["…", "here. Rotate the backups weekly. Nothing", "…"]);
    assert!(snippet.len() < 260, "{snippet}");
    user.keep(&format!("{0}東京{0}", "あいうえお".repeat(300)));
    assert_has(&user.snippets("東京")[0], &["…", "お東京あ", "…"]);
}

#[test]
fn a_record_about_a_word_outranks_those_that_mention_it() {
    let user = User::new();
    let about = user.keep("Cache notes: the cache is cleared, then the cache is warmed.");
    for number in 0..12 {
        user.write(
            &format!("in/{number}.md"),
            "Some other notes, which name the cache in passing.",
        );
    }
    user.records("add in").ok();
    let hits = user.hits("cache", "id");
    assert_eq!((hits.len(), &hits[0]), (10, &about));
}

#[test]
fn a_damaged_blob_is_an_error_until_it_is_added_again() {
    let (user, text) = (User::new(), "The port is 443.");
    let id = user.keep(text);
    for wrong in ["The port is 444.", "The port is 443. No, 80.", ""] {
        fs::write(user.blob(text), wrong).unwrap();
        user.records("show").arg(&id).fails(1, "blob_integrity_error");
        let refusal = user.records("search port").fails(1, "blob_integrity_error");
        assert_has(&refusal, &[&id]);
        assert_lacks(&refusal, "port is");
    }
    assert_eq!(user.keep(text), id);
    assert_eq!(user.snippets("port"), [text]);
    fs::remove_file(user.blob(text)).unwrap();
    user.records("show").arg(&id).fails(1, "blob_not_found");
}

#[test]
fn names_in_code_short_digests_and_one_character_words_are_found() {
    let user = User::new();
    for (text, queries) in [
        ("Call parseConfigFile() first.", &["config", "parse", "files", "parseconfigfile"][..]),
        ("Reverted in 3f9a1c2d4e5b6a7f.", &["3f9a1c2"]),
        ("我的猫很可爱", &["猫在哪里"]),
    ] {
        user.keep(text);
        queries.iter().for_each(|query| assert_eq!(user.snippets(query), [text], "{query}"));
    }
}
