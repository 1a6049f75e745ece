//! Capsules and threads, from JSON text, against parsing the same documents and hashing them.

use std::{fs, hint::black_box};

use agenttool_sdk::{
    Digest,
    continuity::{
        Ref,
        afterglow::{Capsule, Draft},
        wake_thread::{Offer, Receipt},
    },
};
use serde_json::{Value, json};

use crate::{
    Result,
    measure::{Goal, connect, per_call, race, run, system},
};

fn create_input(threads: usize, predecessors: &[Capsule]) -> Vec<u8> {
    let thread = |_| {
        json!({
            "thread_ref": Ref::random(), "artifact_ref": Ref::random(), "kind": "external", "state": "context_only",
            "disposition": "carry", "assertion": "caller_asserted", "verified_by_package": false,
        })
    };
    let wake = json!({ "format": "wake-brief/v1", "snapshot_ref": Ref::random(), "scope_ref": Ref::of("scope"), "wake_version": 7, "handoff_projection": "complete" });
    let threads: Vec<_> = (0..threads).map(thread).collect();
    json!({ "phase": "return", "wake": wake, "continuity_portfolio_ref": null, "predecessors": predecessors, "threads": threads }).to_string().into()
}

fn offer_input() -> Vec<u8> {
    let fact = |number| json!({ "kind": "open_work", "summary": "Two parser tests still fail.", "source_pointer": format!("/{number}"), "evidence_class": "observed", "evidence_ref": Ref::random() });
    let wake = json!({ "artifact_sha256": Ref::random(), "format": "brief", "scope": "identity", "coverage": "bounded_complete", "source_revision": null, "caller_held_cursor_ref": null });
    let input = json!({
        "observed_at": "2027-01-01T09:00:00.000Z", "expires_at": null, "purpose": "Finish the parser",
        "artifact_retention": { "mode": "no_fixed_expiry", "until": null }, "recipient_ref": null,
        "thread_ref": Ref::random(), "wake": wake, "facts": ([0, 1].map(fact)), "omissions": [], "parent_receipt": null,
    });
    input.to_string().into()
}

/// `documents` are those that the job reads.
fn against_yardstick<T>(
    name: &str,
    documents: &[&[u8]],
    job: impl Fn() -> agenttool_sdk::Result<T>,
) -> Result {
    let ours = per_call(|| Ok(job()?))?;
    let parse_and_hash = |json: &&[u8]| {
        serde_json::from_slice::<Value>(json)
            .map(|value| drop(black_box((value, Digest::of(json)))))
    };
    let yardstick = per_call(|| Ok(documents.iter().try_for_each(parse_and_hash)?))?;
    println!(
        "{name:<52} {ours:>9.1?}  parse and hash {yardstick:.1?}  {}",
        Goal::AtMostTimes(4.0).judge(ours, yardstick)
    );
    Ok(())
}

pub(crate) fn continuity() -> Result {
    let create = |input: &[u8]| Draft::parse(input)?.seal();
    let full = (0..8)
        .map(|_| create(&create_input(64, &[])))
        .collect::<agenttool_sdk::Result<Vec<_>>>()?;
    let (small, large, full) = (create_input(2, &[]), create_input(64, &full), full[0].to_bytes());
    for (name, input) in [("2 threads", &small), ("64 threads, 8 full predecessors", &large)] {
        let capsule = create(input)?.to_bytes();
        against_yardstick(&format!("create and validate, {name}"), &[input, &capsule], || {
            Ok((create(input)?, Capsule::parse(&capsule)?))
        })?;
    }
    against_yardstick("lens, 64 threads", &[&full], || Ok(Capsule::parse(&full)?.lens()))?;
    let (terms, response) = (
        offer_input(),
        json!({ "reported_choice": "carry", "responded_at": "2027-01-01T10:00:00.000Z", "branch_ref": null, "note_ref": null }),
    );
    let answered =
        serde_json::to_vec(&json!({ "offer": Offer::create(&terms)?, "response": response }))?;
    against_yardstick("offer and resolve, 2 facts", &[&terms, &answered], || {
        Ok((Offer::create(&terms)?, Receipt::resolve(&answered)?))
    })?;

    let home = tempfile::tempdir()?;
    for (command, input) in [
        ("capsule create", &small),
        ("capsule create", &large),
        ("capsule lens", &full),
        ("thread resolve", &answered),
    ] {
        fs::write(home.path().join("input"), input)?;
        let (mut ours, mut cat) = (
            connect(home.path(), &format!("{command} input")),
            system(home.path(), "cat", "input")?,
        );
        let [ours, cat] =
            race(200, [&mut || run(&mut ours).map(drop), &mut || run(&mut cat).map(drop)])?;
        println!(
            "connect {command}, {} bytes: {ours:.2?}; cat {cat:.2?} ({:.1} x)",
            input.len(),
            ours.div_duration_f64(cat)
        );
    }
    Ok(())
}
