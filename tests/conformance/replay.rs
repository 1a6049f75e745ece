//! Plays the real server's recorded replies to a client, and holds its requests to those that the
//! server accepted.

use std::{
    env,
    path::Path,
    sync::{Arc, Mutex},
};

use agenttool_sdk::{
    Client, Credential, IdentityId, Timestamp,
    keys::{Phrase, Seed},
    transport::{Body, Request, Response, http},
};
use serde_json::{Map, Value};

use crate::{load, text};

pub(crate) fn recording(name: &str) -> Value {
    load(
        &Path::new(&env::var_os("CONFORMANCE_DIR").unwrap())
            .join(format!("hosted-api/{name}.json")),
    )
}

pub(crate) fn at(name: &str, pointer: &str) -> Value {
    recording(name).pointer(pointer).unwrap_or_else(|| panic!("{name} has no {pointer}")).clone()
}

/// The recorded identity, whose phrase is that of all-zero entropy.
pub(crate) fn fern() -> (IdentityId, Seed) {
    (
        text(&at("identity-get", "/response/body/id")).parse().unwrap(),
        Phrase::from_entropy(&[0; 16]).unwrap().seed(""),
    )
}

pub(crate) struct Replay {
    pub(crate) client: Client,
    left: Arc<Mutex<Vec<Value>>>,
    sent: Arc<Mutex<Vec<Request>>>,
}

impl Replay {
    /// Expects these requests in order. Members of a body named in `free` may differ in value.
    pub(crate) fn new(recordings: Vec<Value>, free: &'static [&'static str]) -> Self {
        let last = recordings.last().unwrap()["request"].clone();
        let signed_at = [
            "/headers/x-agenttool-authority-timestamp",
            "/body/timestamp",
            "/body/key_proof/timestamp",
        ];
        let now: Timestamp = signed_at
            .iter()
            .find_map(|at| last.pointer(at))
            .map_or("2027-01-02T10:08:50.326Z", text)
            .parse()
            .unwrap();
        let (left, sent) = (Arc::new(Mutex::new(recordings)), Arc::<Mutex<Vec<_>>>::default());
        let (script, log) = (left.clone(), sent.clone());
        let transport = move |request: Request| {
            let recorded = script.lock().unwrap().remove(0);
            assert_same(&request, &recorded["request"], free);
            log.lock().unwrap().push(request);
            async move { Ok(response(&recorded["response"])) }
        };
        let client = Client::builder("https://example.test".parse().unwrap())
            .credential("made-up-key".parse::<Credential>().unwrap());
        Self { client: client.clock(move || now).transport(transport).build(), left, sent }
    }

    pub(crate) fn of(names: &[&str]) -> Self {
        Self::new(names.iter().copied().map(recording).collect(), &[])
    }

    pub(crate) fn last_sent(&self) -> Request {
        self.sent.lock().unwrap().last().unwrap().clone()
    }
}

impl Drop for Replay {
    fn drop(&mut self) {
        assert!(
            std::thread::panicking() || self.left.lock().unwrap().is_empty(),
            "a recorded request was not made"
        );
    }
}

/// The recorded authority state, as it was just before the signed request in `name`.
pub(crate) fn authority_before(name: &str) -> Value {
    let mut state = recording("authority-state");
    state["response"]["body"]["next_sequence"] =
        text(&at(name, "/request/headers/x-agenttool-authority-sequence"))
            .parse::<u64>()
            .unwrap()
            .into();
    state
}

fn assert_same(ours: &Request, theirs: &Value, free: &[&str]) {
    assert_eq!(
        (ours.method().as_str(), ours.uri().path()),
        (text(&theirs["method"]), text(&theirs["path"]))
    );
    let query = url::form_urlencoded::parse(ours.uri().query().unwrap_or_default().as_bytes());
    assert_eq!(
        Value::from(query.map(|(name, value)| (name.into(), value.into())).collect::<Map<_, _>>()),
        theirs["query"]
    );
    assert_eq!(
        ours.headers().contains_key("authorization"),
        theirs["headers"].get("authorization").is_some()
    );

    let mut body: Value = serde_json::from_slice(ours.body()).unwrap_or_default();
    for pointer in free {
        if let (Some(ours), Some(theirs)) =
            (body.pointer_mut(pointer), theirs["body"].pointer(pointer))
        {
            ours.clone_from(theirs);
        }
    }
    assert_eq!(as_doubles(body), as_doubles(theirs["body"].clone()));
    // The proof covers the exact bytes, so it is the same only where those are.
    let is_same_bytes = theirs["body_text"].as_str().unwrap_or_default().as_bytes() == ours.body();
    for (name, value) in theirs["headers"]
        .as_object()
        .unwrap()
        .iter()
        .filter(|(name, _)| name.starts_with("x-agenttool-authority"))
    {
        assert!(
            ours.headers()[name] == text(value) || (name.ends_with("signature") && !is_same_bytes),
            "{name}"
        );
    }
}

/// The server is JavaScript, to which `1` and `1.0` are one number.
fn as_doubles(value: Value) -> Value {
    match value {
        Value::Number(number) => number.as_f64().into(),
        Value::Array(items) => items.into_iter().map(as_doubles).collect(),
        Value::Object(members) => {
            members.into_iter().map(|(name, value)| (name, as_doubles(value))).collect()
        }
        other => other,
    }
}

pub(crate) fn response(recorded: &Value) -> Response {
    let headers = recorded["headers"]
        .as_object()
        .unwrap()
        .iter()
        .filter(|(name, _)| *name != "content-length");
    let head = headers
        .fold(http::Response::builder(), |head, (name, value)| head.header(name, text(value)));
    let body = match &recorded["body"] {
        Value::Null => String::new(),
        Value::String(text) => text.clone(),
        json => json.to_string(),
    };
    head.status(recorded["status"].as_u64().unwrap() as u16).body(Body::from(body)).unwrap()
}

/// One trial for each async function named.
macro_rules! trials {
    ($suite:literal: $($test:ident),* $(,)?) => {
        pub(crate) fn trials(_: &std::path::Path) -> Vec<libtest_mimic::Trial> {
            vec![$(libtest_mimic::Trial::test(concat!($suite, ": ", stringify!($test)), || {
                tokio::runtime::Builder::new_current_thread().enable_all().build()?.block_on($test());
                Ok(())
            })),*]
        }
    };
}
pub(crate) use trials;
