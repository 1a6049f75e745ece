//! `local-context/`, and the real server's recorded replies to the same read.

use std::path::Path;

use agenttool_sdk::{
    Client, CredentialSource, Result, Subject, WorkingSet,
    context::{Target, verify},
    transport::{Body, http},
};
use libtest_mimic::Trial;
use serde_json::{Value, json};

use crate::{Difference, assert_covers, bytes_of, folder, load, notes::refusal, text, trials_of};

pub(crate) fn trials(root: &Path) -> Vec<Trial> {
    let cases = |name| load(&root.join("local-context").join(name))["cases"].take();
    let recordings = ["local-context", "local-context-with-grant"].map(|name| {
        json!({ "name": name, "recording": load(&root.join(format!("hosted-api/{name}.json"))) })
    });
    let mut trials = trials_of("reply", &cases("cases.json"), &differences(), read);
    trials.extend(trials_of("merge", &cases("merge.json"), &[], merge));
    trials.extend(trials_of("recording", &json!(recordings), &[], recorded));
    trials
}

fn differences() -> Vec<Difference> {
    [
        // White space around a credential is trimmed, so these reach their unused, empty reply.
        ("credential: trailing newline", "INVALID_RESPONSE_JSON"),
        ("order: printable before grant shape", "INVALID_RESPONSE_JSON"),
        // A repeated key has two readings.
        ("duplicate key: last value is valid", "INVALID_RESPONSE_JSON"),
        ("duplicate key: last value is wrong", "INVALID_RESPONSE_JSON"),
        ("duplicate key: in a record", "INVALID_RESPONSE_JSON"),
        // Only JavaScript parses these. Both tools refuse them, at different steps.
        ("number: 1e999 total", "INVALID_RESPONSE_JSON"),
        ("record: lone high surrogate", "INVALID_RESPONSE_JSON"),
        ("record: lone low surrogate", "INVALID_RESPONSE_JSON"),
        // No server sends it: a memory lives for a year at most.
        ("record: expires in a six-digit year", "INVALID_RESPONSE_RECORD"),
    ]
    .map(|(name, ours)| (name, "", json!(ours)))
    .into()
}

fn target(case: &Value) -> Result<Target> {
    let origin = text(&case["origin"]).parse()?;
    let subject = Subject {
        project_id: text(&case["project_id"]).parse()?,
        identity_id: text(&case["identity_id"]).parse()?,
        authentication: text(&case["authentication"]).parse()?,
    };
    Ok(Target { origin, subject })
}

/// A client whose transport gives the case's response.
fn client(case: &Value, target: &Target) -> Client {
    let (response, now) = (case["response"].clone(), folder::now(case));
    let credential = match case["credential"].as_str().map(str::to_owned) {
        Some(token) => CredentialSource::callback(move || Ok(token.parse()?)),
        None => CredentialSource::env("A_VARIABLE_THAT_IS_NOT_SET").unwrap(),
    };
    let transport = move |_| {
        let mut reply =
            http::Response::builder().status(response["status"].as_u64().unwrap() as u16);
        for (name, value) in response["headers"].as_object().unwrap() {
            reply = reply.header(name, text(value));
        }
        let body =
            bytes_of(&json!({ "text": response["body"], "base64": response["body_base64"] }));
        async move { Ok(reply.body(Body::from(body))?) }
    };
    Client::builder(target.origin.clone())
        .credential(credential)
        .transport(transport)
        .clock(move || now)
        .build()
}

#[tokio::main(flavor = "current_thread")]
async fn read(case: &Value) {
    let outcome = async {
        let target = target(case)?;
        client(case, &target).local_context(target.subject).await
    };
    assert_eq!(outcome.await.map_or_else(|error| error.code().as_str(), |_| "ok"), case["expect"]);
}

#[tokio::main(flavor = "current_thread")]
async fn merge(case: &Value) {
    let (path, _kept) = folder::build(case);
    let outcome = async {
        let (set, target) = (WorkingSet::folder(path), target(case)?);
        if case["offline"] == true {
            return set.offline(target.into(), folder::now(case));
        }
        set.fetch(&client(case, &target), target.subject).await
    };
    let ours = outcome.await.map_or_else(refusal, |context| {
        let selection = context.hosted.memories().map(|memories| &memories.selection);
        let ids = selection.map(|found| found.records.iter().map(|record| record.summary.id).collect::<Vec<_>>());
        json!({
            "used_bytes": context.used_bytes,
            "budget_bytes": context.budget_bytes,
            "local_used_bytes": context.local.used_bytes,
            "local_statuses": context.local.sources.iter().map(|note| (note.id, note.status)).collect::<Vec<_>>(),
            "selected": ids,
            "omissions": selection.map(|selection| &selection.omissions),
            "hosted_used_bytes": selection.map(|selection| selection.used_content_bytes),
            "output": context,
        })
    });
    assert_covers(&ours, &case["expect"]);
}

fn recorded(case: &Value) {
    let body = &case["recording"]["response"]["body"];
    let target = target(&json!({
        "origin": body["authorization"]["origin"].as_str().unwrap_or("https://example.test"),
        "project_id": body["project_id"],
        "identity_id": body["identity_id"],
        "authentication": body["scope"]["authentication"],
    }))
    .unwrap();
    assert_eq!(target.subject.path(), case["recording"]["request"]["path"]);
    let now = text(&body["generated_at"]).parse().unwrap();
    let verified = verify(body.to_string().as_bytes(), &target, None, now).unwrap();
    assert_eq!(json!(verified.records()), body["records"]);
}
