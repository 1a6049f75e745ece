//! Seeded property tests of capsules, threads and canonical JSON.
#![cfg(test)]

use agenttool_sdk::{
    Code,
    continuity::{
        Dialect, Ref,
        afterglow::{Anchor, Capsule, Draft, Lens, Phase, Projection, Thread, Topic},
        wake_thread::{
            Choice, Evidence, FactKind, OfferedFact, Receipt, Response, Scope, SourceFormat, Terms,
            WakeSource,
        },
    },
};
use proptest::{
    collection::{btree_map, vec},
    prelude::*,
    sample::{Index, select},
    test_runner::RngSeed,
};
use serde::Serialize;
use serde_json::{Value, json};
use strum::VariantArray;

fn anchor(wake_version: Option<u64>) -> Anchor {
    Anchor {
        snapshot_ref: Ref::of("wake"),
        scope_ref: Ref::of("scope"),
        wake_version,
        handoff_projection: Projection::Complete,
    }
}

fn drafts() -> impl Strategy<Value = Draft> {
    (vec((select(Topic::VARIANTS), any::<Index>()), 0..12), 0..4u64, any::<Option<u8>>()).prop_map(
        |(threads, earlier, version)| {
            let threads = threads.into_iter().enumerate().map(|(number, (topic, disposition))| {
                let reference = |role| Ref::of(format!("{role} {number}"));
                Thread::new(
                    reference("thread"),
                    topic,
                    reference("artifact"),
                    *disposition.get(topic.dispositions()),
                )
                .unwrap()
            });
            let predecessors = (0..earlier)
                .map(|version| Draft::new(Phase::Return, anchor(Some(version))).seal().unwrap());
            Draft {
                threads: threads.collect(),
                predecessors: predecessors.collect(),
                ..Draft::new(Phase::DuringTask, anchor(version.map(u64::from)))
            }
        },
    )
}

fn receipts() -> impl Strategy<Value = Receipt> {
    let choices =
        vec![Choice::Carry, Choice::Fork(Ref::of("branch")), Choice::Rest, Choice::Refuse];
    (vec("x\\PC{0,20}", 1..5), select(choices)).prop_map(|(lines, choice)| {
        let now = "2027-01-01T09:00:00.000Z".parse().unwrap();
        let mut terms = Terms::new(
            now,
            &lines[0],
            Ref::of("thread"),
            WakeSource::new(Ref::of("wake"), SourceFormat::Brief, Scope::Identity),
        );
        terms.facts.extend(lines.iter().enumerate().map(|(number, line)| OfferedFact {
            evidence_class: Evidence::Observed,
            evidence_ref: Ref::of(line),
            kind: FactKind::Fact,
            source_pointer: format!("/{number}"),
            summary: line.clone(),
        }));
        terms
            .offer(None)
            .unwrap()
            .resolve(Response { choice, responded_at: now, note_ref: None })
            .unwrap()
    })
}

fn any_json() -> impl Strategy<Value = Value> {
    let leaf = prop_oneof![
        Just(Value::Null),
        any::<bool>().prop_map(Value::from),
        any::<f64>().prop_map(Value::from),
        any::<i32>().prop_map(Value::from),
        ".{0,8}".prop_map(Value::from)
    ];
    leaf.prop_recursive(3, 24, 5, |inner| {
        prop_oneof![
            vec(inner.clone(), 0..5).prop_map(Value::from),
            btree_map("[a\u{e9}\u{ff5e}\u{1f331}]{0,2}", inner, 0..5)
                .prop_map(|members| json!(members))
        ]
    })
}

/// The document with one leaf changed to another of its own sort.
fn tampered(document: &impl Serialize, which: Index) -> Vec<u8> {
    fn leaves(value: &mut Value) -> Vec<&mut Value> {
        match value {
            Value::Array(items) => items.iter_mut().flat_map(leaves).collect(),
            Value::Object(members) => members.values_mut().flat_map(leaves).collect(),
            leaf => vec![leaf],
        }
    }
    let mut document = json!(document);
    let mut leaves = leaves(&mut document);
    let leaf = leaves.swap_remove(which.index(leaves.len()));
    *leaf = match &*leaf {
        Value::Bool(flag) => json!(!flag),
        Value::Number(number) => json!(number.as_u64().unwrap() + 1),
        Value::String(text) if !text.starts_with("sha256:") => json!(format!("{text}x")),
        _ => json!(Ref::of("another")),
    };
    document.to_string().into_bytes()
}

/// The id that an independent implementation of RFC 8785 gives.
fn id_by_the_rfc(document: &impl Serialize, format: &str, id: &str) -> Ref {
    let mut document = json!(document);
    document.as_object_mut().unwrap().remove(id);
    Ref::of(format!(
        "{}\0{}",
        document[format].as_str().unwrap(),
        serde_json_canonicalizer::to_string(&document).unwrap()
    ))
}

proptest! {
    #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..ProptestConfig::default() })]

    #[test]
    fn input_order_never_changes_an_id(
        (draft, threads, predecessors) in drafts().prop_flat_map(|draft| {
            (Just(draft.clone()), Just(draft.threads).prop_shuffle(), Just(draft.predecessors).prop_shuffle())
        }),
    ) {
        prop_assert_eq!(Draft { threads, predecessors, ..draft.clone() }.seal()?.id(), draft.seal()?.id());
    }

    #[test]
    fn any_changed_member_changes_the_id_and_is_refused(draft in drafts(), receipt in receipts(), which in any::<Index>()) {
        let capsule = draft.seal()?;
        prop_assert_eq!(&Capsule::parse(&capsule.to_bytes())?, &capsule);
        prop_assert_eq!(Lens::parse(&serde_json::to_vec(&capsule.lens())?)?, capsule.lens());
        prop_assert_eq!(&Receipt::parse(&serde_json::to_vec(&receipt)?)?, &receipt);

        let changed: Value = serde_json::from_slice(&tampered(&capsule, which))?;
        prop_assert_ne!(json!(id_by_the_rfc(&changed, "_format", "capsule_id")), changed["capsule_id"].clone());
        prop_assert_eq!(Capsule::parse(&tampered(&capsule, which)).unwrap_err().code(), Code::Capsule);
        prop_assert_eq!(Lens::parse(&tampered(&capsule.lens(), which)).unwrap_err().code(), Code::Lens);
        prop_assert!(Receipt::parse(&tampered(&receipt, which)).is_err());
    }

    #[test]
    fn ids_and_canonical_text_are_the_rfcs(draft in drafts(), receipt in receipts(), value in any_json()) {
        let capsule = draft.seal()?;
        prop_assert_eq!(capsule.id(), id_by_the_rfc(&capsule, "_format", "capsule_id"));
        prop_assert_eq!(capsule.lens().id(), id_by_the_rfc(&capsule.lens(), "_format", "lens_id"));
        prop_assert_eq!(receipt.id(), id_by_the_rfc(&receipt, "schema_version", "receipt_id"));
        prop_assert_eq!(receipt.offer().id(), id_by_the_rfc(receipt.offer(), "schema_version", "offer_id"));
        prop_assert_eq!(Dialect::WakeThread.canonical(value.to_string().as_bytes())?, serde_json_canonicalizer::to_string(&value)?);
    }
}

#[test]
fn there_are_53_kinds_of_thread() {
    assert_eq!(Topic::VARIANTS.iter().map(|topic| topic.dispositions().len()).sum::<usize>(), 53);
}
