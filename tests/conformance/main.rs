//! Runs the recorded results of AgentTool's own tools, found under `CONFORMANCE_DIR`, as one test
//! each. A case that we answer differently on purpose is listed by name, with our answer.
#![cfg(test)]

mod account;
mod continuity;
#[cfg(unix)]
mod folder;
mod hosted_records;
#[cfg(unix)]
mod keys;
#[cfg(unix)]
mod local_context;
mod mailbox;
#[cfg(unix)]
mod notes;
mod providers;
mod replay;
mod store;

use std::{env, fs, path::Path, process::ExitCode};

use libtest_mimic::{Arguments, Trial};
use serde_json::Value;

fn main() -> ExitCode {
    let trials = match env::var_os("CONFORMANCE_DIR") {
        #[cfg(unix)]
        Some(root) => [
            notes::trials,
            local_context::trials,
            account::trials,
            hosted_records::trials,
            store::trials,
            keys::trials,
            providers::trials,
            continuity::trials,
            mailbox::trials,
        ]
        .iter()
        .flat_map(|suite| suite(root.as_ref()))
        .collect(),
        _ => vec![
            Trial::test("conformance", || Err("set CONFORMANCE_DIR".into()))
                .with_ignored_flag(true),
        ],
    };
    libtest_mimic::run(&Arguments::from_args(), trials).exit_code()
}

fn load(path: &Path) -> Value {
    serde_json::from_slice(
        &fs::read(path).unwrap_or_else(|cause| panic!("{}: {cause}", path.display())),
    )
    .unwrap()
}

/// A case's name, a JSON pointer into what the reference gave, and what we give there.
type Difference = (&'static str, &'static str, Value);

/// One trial for each case, with `expect` changed by the differences that name it.
fn trials_of(
    suite: &str,
    cases: &Value,
    differences: &[Difference],
    run: fn(&Value),
) -> Vec<Trial> {
    let mut cases = cases.as_array().unwrap().clone();
    for (name, pointer, ours) in differences {
        let case = cases.iter_mut().find(|case| case["name"] == *name);
        let theirs = case.and_then(|case| case["expect"].pointer_mut(pointer));
        let theirs = theirs.unwrap_or_else(|| panic!("no case {name:?} with {pointer:?}"));
        assert_ne!(theirs, ours, "{name} is listed as a difference and is none");
        *theirs = ours.clone();
    }
    let trial = |case: Value| {
        Trial::test(format!("{suite}: {}", text(&case["name"])), move || {
            run(&case);
            Ok(())
        })
    };
    cases.into_iter().map(trial).collect()
}

fn text(value: &Value) -> &str {
    value.as_str().unwrap()
}

/// Our JSON may add members, but must have each of the reference's, equal and in its order.
#[track_caller]
fn assert_covers(ours: &Value, theirs: &Value) {
    match (ours, theirs) {
        (Value::Object(ours), Value::Object(theirs)) => {
            let shared: Vec<_> = ours.keys().filter(|key| theirs.contains_key(*key)).collect();
            assert_eq!(shared, theirs.keys().collect::<Vec<_>>(), "in {ours:?}");
            theirs.iter().for_each(|(key, value)| assert_covers(&ours[key], value));
        }
        (Value::Array(ours), Value::Array(theirs)) if ours.len() == theirs.len() => {
            ours.iter().zip(theirs).for_each(|(ours, theirs)| assert_covers(ours, theirs));
        }
        _ => assert_eq!(ours, theirs),
    }
}

/// A case's bytes: `text`, repeated if it says so, or `base64`.
fn bytes_of(described: &Value) -> Vec<u8> {
    use base64::prelude::*;

    match described["base64"].as_str() {
        Some(encoded) => BASE64_STANDARD.decode(encoded).unwrap(),
        None => {
            let repeat = described["repeat"].as_u64().unwrap_or(1);
            described["text"].as_str().unwrap_or_default().repeat(repeat as usize).into_bytes()
        }
    }
}
