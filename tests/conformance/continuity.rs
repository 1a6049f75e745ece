//! `continuity/`. `tests/interop` checks our documents against the schemas.

use std::path::Path;

use agenttool_sdk::{
    Result,
    continuity::{
        Dialect, Ref,
        afterglow::{Anchor, Capsule, Draft, Lens},
        wake_thread::{Chain, Offer, Receipt},
    },
};
use libtest_mimic::Trial;
use serde_json::{Value, json};

use crate::{load, text, trials_of};

pub(crate) fn trials(root: &Path) -> Vec<Trial> {
    let cases = |name| load(&root.join("continuity").join(name));
    let mut trials = trials_of("afterglow", &cases("afterglow.json"), &[], |case| {
        check(case, Dialect::Afterglow)
    });
    trials.extend(trials_of("wake thread", &cases("wake-thread.json"), &[], |case| {
        check(case, Dialect::WakeThread)
    }));
    trials
}

fn check(case: &Value, dialect: Dialect) {
    let ours = run(text(&case["op"]), &case["input"], dialect)
        .unwrap_or_else(|error| json!({ "error": error.code() }));
    assert_eq!(ours, case["expect"]);
}

fn run(op: &str, input: &Value, dialect: Dialect) -> Result<Value> {
    let (whole, part) =
        (input.to_string().into_bytes(), |name: &str| input[name].to_string().into_bytes());
    Ok(match op {
        "create_capsule" => json!(Draft::parse(&whole)?.seal()?),
        "validate_capsule" => json!(Capsule::parse(&whole)?),
        "lens" => json!(Capsule::parse(&whole)?.lens()),
        "validate_lens" => json!(Lens::parse(&whole)?),
        "validate_lens_against_capsule" => {
            let lens = Lens::parse(&part("lens"))?;
            lens.check_against(&Capsule::parse(&part("capsule"))?).map(|()| json!(lens))?
        }
        "handoff_fact" => {
            json!(Capsule::parse(&part("capsule"))?.handoff_fact(text(&input["source"]).parse()?))
        }
        "content_digest" => Capsule::parse(&whole)?.content_digest(),
        "encode_capsule" => {
            let capsule = Capsule::parse(&whole)?;
            let encoded = String::from_utf8(capsule.to_bytes()).unwrap();
            let without_id = encoded.replace(&format!(r#""capsule_id":"{}","#, capsule.id()), "");
            let hashed = format!("{}\0{without_id}", text(&input["_format"]));
            assert_eq!(Ref::of(&hashed), capsule.id());
            json!({ "text": encoded, "hashed_text": hashed })
        }
        "compare_anchors" => {
            json!({ "relation": Anchor::parse(&part("current"))?.relation_to(&Anchor::parse(&part("previous"))?) })
        }
        "canonical_json" => {
            json!({ "text": dialect.canonical(text(&input["json_text"]).as_bytes())? })
        }
        "domain_id" => json!({ "id": dialect.id(text(&input["domain"]), &part("value"))? }),
        "sha256_id" => json!({ "id": Ref::of(text(&input["text"])) }),
        "create_offer" => json!(Offer::create(&whole)?),
        "resolve_offer" => json!(Receipt::resolve(&whole)?),
        "validate_offer" => json!(Offer::parse(&whole)?),
        "validate_receipt" => json!(Receipt::parse(&whole)?),
        "validate_chain" => json!(Chain::parse(&whole)?),
        other => panic!("unknown op {other}"),
    })
}
