//! Seeded property tests of verification, merging and framing.
#![cfg(test)]

use std::time::Duration;

use agenttool_sdk::{
    Code, Digest, Error, Subject, Timestamp,
    context::{BriefOptions, HostedInput, PartialTarget, Target, Verified, merge, verify},
    frame,
    notes::{InMemory, Manifest, Slot},
};
use proptest::{
    collection::vec,
    prelude::*,
    sample::{Index, select},
    test_runner::RngSeed,
};
use pulldown_cmark::{Event, Options, Parser, Tag, TagEnd};
use serde_json::{Value, json};

const NOW: &str = "2026-10-01T12:00:00.000Z";
const PROJECT: &str = "11111111-0000-4000-8000-000000000000";
const IDENTITY: &str = "22222222-0000-4000-8000-000000000000";

fn now() -> Timestamp {
    NOW.parse().unwrap()
}

fn envelope(texts: &[String]) -> Value {
    let record = |(number, text): (usize, &String)| {
        json!({
            "id": format!("00000000-0000-4000-8000-{number:012}"), "created_at": NOW, "expires_at": null,
            "content_bytes": text.len(), "sha256": Digest::of(text), "content": text,
        })
    };
    json!({
        "format": "agenttool-local-api-context/v1",
        "project_id": PROJECT, "identity_id": IDENTITY, "generated_at": NOW,
        "scope": {
            "authentication": "project_bearer", "selection": "identity_partition",
            "identity_proven": false, "bearer_attenuated": false, "project_shared_included": false,
        },
        "bounds": {
            "max_items": 8, "max_candidates": 32, "max_record_bytes": 4096,
            "max_content_bytes": 8192, "max_response_bytes": 32768,
        },
        "used_content_bytes": texts.iter().map(String::len).sum::<usize>(),
        "records": texts.iter().enumerate().map(record).collect::<Vec<_>>(),
        "omissions": [], "has_more": false,
    })
}

fn check(body: impl AsRef<[u8]>) -> Result<Verified, Error> {
    let subject = Subject::new(PROJECT.parse().unwrap(), IDENTITY.parse().unwrap());
    verify(
        body.as_ref(),
        &Target { origin: "https://example.test".parse().unwrap(), subject },
        None,
        now(),
    )
}

fn fetched(texts: &[String]) -> HostedInput {
    HostedInput::Fetched(check(envelope(texts).to_string()).unwrap())
}

/// Text made of the pieces that mean something to Markdown.
fn hostile() -> impl Strategy<Value = String> {
    let pieces = [
        "`",
        "```",
        "````",
        "~~~",
        "\n",
        "\r",
        "\r\n",
        "\n\n",
        "   ",
        "\t",
        "## ",
        "> ",
        "- ",
        "text",
        "</retained-record>",
        "<!--",
        "<pre>",
        "[a](b)",
        "===",
        "\\",
        "\u{2028}",
        "\u{85}",
        "\u{202e}",
    ];
    vec(select(pieces.to_vec()), 0..24).prop_map(|pieces| {
        format!("{}x{}", pieces[..pieces.len() / 2].concat(), pieces[pieces.len() / 2..].concat())
    })
}

/// The code blocks' texts, and everything else that a parser sees.
fn parse(markdown: &str) -> (Vec<String>, Vec<String>) {
    let (mut blocks, mut outside, mut is_inside) = (Vec::<String>::new(), Vec::new(), false);
    for event in Parser::new_ext(markdown, Options::all()) {
        match event {
            Event::Start(Tag::CodeBlock(_)) => {
                blocks.push(String::new());
                is_inside = true;
            }
            Event::End(TagEnd::CodeBlock) => is_inside = false,
            Event::Text(text) if is_inside => blocks.last_mut().unwrap().push_str(&text),
            Event::Text(_) => outside.push("text".to_owned()),
            other => outside.push(format!("{other:?}")),
        }
    }
    outside.dedup();
    (blocks, outside)
}

fn without_line_ends(text: &str) -> String {
    text.replace(['\r', '\n'], "")
}

proptest! {
    #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..ProptestConfig::default() })]

    #[test]
    fn a_changed_byte_in_a_text_or_digest_never_verifies(
        texts in vec("[a-z \u{e9}\u{1f331}]{1,40}", 1..=8),
        (record, byte) in any::<(Index, Index)>(),
        member in select(vec!["content", "sha256"]),
        flip in 1..=255u8,
    ) {
        let reply = envelope(&texts);
        let body = reply.to_string();
        prop_assert!(check(&body).is_ok());
        let value = reply["records"][record.index(texts.len())][member].as_str().unwrap();
        let start = body.find(&format!(r#""{member}":"{value}""#)).unwrap() + member.len() + 4;
        let mut changed = body.into_bytes();
        changed[start + byte.index(value.len())] ^= flip;
        prop_assert!(check(changed).is_err());
    }

    #[test]
    fn a_damaged_snapshot_is_refused_or_reads_the_same(
        texts in vec("[a-z ]{1,40}", 0..=8),
        byte in any::<Index>(),
        flip in 1..128u8,
    ) {
        let snapshot = check(envelope(&texts).to_string()).unwrap().to_snapshot();
        let open = |text: &str| Verified::from_snapshot(text, &PartialTarget::default(), Duration::MAX, now());
        prop_assert!(open(&snapshot).is_ok());
        let mut damaged = snapshot.clone().into_bytes();
        damaged[byte.index(snapshot.len())] ^= flip;
        // Only a change of white space between members can go unnoticed.
        if let Ok(opened) = open(str::from_utf8(&damaged).unwrap()) {
            prop_assert_eq!(opened.to_snapshot(), snapshot);
        }
    }

    #[test]
    fn a_merge_keeps_the_budget_and_every_note(
        budget in 1024..9000usize,
        note_sizes in vec(0..4500usize, 3),
        record_sizes in vec(0..=1024usize, 0..=8),
    ) {
        let mut manifest = Manifest::default();
        manifest.set_budget_bytes(budget).unwrap();
        let notes = Slot::ALL.into_iter().zip(note_sizes);
        let notes = notes.fold(InMemory::default(), |notes, (slot, size)| notes.with(slot, "n".repeat(size)));
        let local = notes.manifest(manifest).render(now());
        let texts: Vec<_> = record_sizes.iter().map(|&size| "r".repeat(size)).collect();

        let context = merge(local.clone(), fetched(&texts), now());
        let selection = &context.hosted.memories().unwrap().selection;
        let delivered = context.local.sources.iter().filter_map(|note| note.text());
        let delivered = delivered.chain(selection.records.iter().map(|record| record.content.as_str()));
        prop_assert_eq!(delivered.map(str::len).sum::<usize>(), context.used_bytes);
        prop_assert!(context.used_bytes <= budget);
        prop_assert_eq!(&context.local.sources, &local.sources);
        prop_assert_eq!(selection.records.len() + selection.omissions.len(), texts.len());
        for record in &context.hosted.memories().unwrap().receipt.records {
            let is_omitted = selection.omissions.iter().any(|omission| omission.id == record.id);
            prop_assert!(!is_omitted || record.content_bytes > budget - context.used_bytes);
        }
    }

    #[test]
    fn no_text_escapes_its_frame(note in hostile(), records in vec(hostile(), 1..4)) {
        let render = |note: &str, records: &[String]| {
            let local = InMemory::default().with(Slot::Handoff, note).render(now());
            parse(&merge(local, fetched(records), now()).to_markdown())
        };
        let (blocks, outside) = render(&note, &records);
        let (_, outside_when_harmless) = render("x", &vec!["x".to_owned(); records.len()]);
        prop_assert_eq!(outside, outside_when_harmless);
        let expected: Vec<_> = [&note].into_iter().chain(&records).map(|text| without_line_ends(text)).collect();
        prop_assert_eq!(blocks.iter().map(|text| without_line_ends(text)).collect::<Vec<_>>(), expected);
    }

    #[test]
    fn a_brief_keeps_its_cap_and_names_what_it_leaves_out(
        note_sizes in vec(1..=4096usize, 3),
        record_sizes in vec(1..=1024usize, 0..=8),
        filler in select(vec!["x", "`", "\u{1f331}"]),
    ) {
        let text = |label: &dyn std::fmt::Display, size: usize| {
            let text = format!("<{label}>{}", filler.repeat(size));
            text[..text.floor_char_boundary(size.max(16))].to_owned()
        };
        let notes: Vec<_> = Slot::ALL.into_iter().zip(note_sizes).map(|(slot, size)| (slot, text(&slot, size))).collect();
        let records: Vec<_> = record_sizes.iter().enumerate().map(|(number, &size)| text(&number, size)).collect();
        let local = notes.iter().fold(InMemory::default(), |all, (slot, text)| all.with(*slot, text)).render(now());

        let brief = merge(local, fetched(&records), now()).to_brief(&BriefOptions::default());
        prop_assert!(brief.text.len() <= 10_000);
        let (blocks, _) = parse(&brief.text);
        let top = brief.text.split("\n## ").next().unwrap();
        let names = notes.iter().map(|(slot, text)| (slot.to_string(), text));
        let names = names.chain(records.iter().enumerate().map(|(number, text)| (format!("8000-{number:012}"), text)));
        for (name, text) in names {
            prop_assert_ne!(blocks.contains(&format!("{text}\n")), top.contains(&name), "{}", name);
        }
    }

    #[test]
    fn inline_text_stays_one_code_span(text in hostile()) {
        let markdown = format!("On {}.", frame::inline(&text));
        let events: Vec<_> = Parser::new_ext(&markdown, Options::all()).collect();
        let is_one_span = matches!(events[..], [_, Event::Text(_), Event::Code(_), Event::Text(_), _]);
        prop_assert!(is_one_span, "{:?}", events);
    }
}

#[test]
fn serdes_other_spellings_of_a_value_are_refused() {
    let reply = envelope(&["text".to_owned()]);
    let id = "0000000a-0000-4000-8000-000000000009";
    for omission in [json!([id, "item_limit"]), json!({"id": id, "reason": {"item_limit": null}})] {
        let mut reply = reply.clone();
        reply["omissions"] = json!([omission]);
        assert_eq!(check(reply.to_string()).unwrap_err().code(), Code::InvalidResponseOmission);
    }
}
