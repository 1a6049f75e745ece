//! Files and typed text.

use std::{
    fs,
    sync::{LazyLock, Mutex},
    time::Duration,
};

use agenttool_sdk::{
    Code, ExposeSecret, Timestamp,
    context::{self, PartialTarget, Verified},
    continuity::{
        Dialect, Ref,
        afterglow::{Capsule, Lens},
        wake_thread::{
            Chain, Choice, Offer, Receipt, Response, Scope, SourceFormat, Terms, WakeSource,
        },
    },
    journal::tasks::TaskPath,
    notes::Manifest,
    providers::{Preamble, Provider},
    records::{AddOptions, Query, Search, Store},
    secret_shapes,
    secrets::{SealedFile, SecretName, SecretStore},
    text,
};
use serde_json::{Value, json};
use tempfile::TempDir;

use crate::Target;

const SNAPSHOT: &str = include_str!("../fixtures/snapshot-v1.json");
const CAPSULE: &str = include_str!(
    "../fixtures/capsule-v1/f6012a14efdf95de3a666776dc174d421728a709cdc1a951e08e710e4975e14c.capsule.json"
);

pub(crate) const TARGETS: &[Target] = &[
    Target {
        name: "envelope",
        seeds: || vec![SAVED["response"].as_str().unwrap().into()],
        run: envelope,
    },
    Target { name: "snapshot", seeds: || vec![SNAPSHOT.into()], run: snapshot },
    Target { name: "manifest", seeds: || vec![Manifest::default().to_json()], run: manifest },
    Target {
        name: "sealed",
        seeds: || vec![include_str!("../fixtures/secrets-v1.sealed").replace("65536", "32")],
        run: sealed,
    },
    Target { name: "continuity", seeds: continuity_seeds, run: continuity },
    Target { name: "request", seeds: request_seeds, run: request },
    Target {
        name: "query",
        seeds: || {
            [
                "when is the deploy window?",
                "\"trailing commas\" kube* v1.2 NOT -x",
                "東京 Straße ﬁle",
            ]
            .map(Into::into)
            .into()
        },
        run: query,
    },
    Target {
        name: "text",
        seeds: || ["\u{feff}\x1b[31msrc/../a b\x1b[m\r\n", "src\\a/./b/"].map(Into::into).into(),
        run: typed,
    },
];

static SAVED: LazyLock<Value> = LazyLock::new(|| serde_json::from_str(SNAPSHOT).unwrap());
static SCRATCH: LazyLock<TempDir> = LazyLock::new(|| tempfile::tempdir().unwrap());

fn then() -> Timestamp {
    SAVED["fetched_at"].as_str().unwrap().parse().unwrap()
}

fn reopened(snapshot: &str) -> agenttool_sdk::Result<Verified> {
    Verified::from_snapshot(snapshot, &PartialTarget::default(), Duration::from_secs(3600), then())
}

/// What is accepted can be kept and verified again.
fn envelope(input: &[u8]) {
    let target = serde_json::from_value(SAVED.clone()).unwrap();
    if let Ok(verified) = context::verify(input, &target, None, then()) {
        assert_eq!(reopened(&verified.to_snapshot()).unwrap().records(), verified.records());
    }
}

/// No damage gives other records.
fn snapshot(input: &[u8]) {
    if let Ok(Ok(verified)) = text::decode(input).map(|text| reopened(&text)) {
        assert_eq!(verified.records(), reopened(SNAPSHOT).unwrap().records());
    }
}

fn manifest(input: &[u8]) {
    if let Ok(Ok(manifest)) = text::decode(input).map(|text| Manifest::parse(&text)) {
        assert_eq!(Manifest::parse(&manifest.to_json()).unwrap(), manifest);
    }
}

/// Nothing opens under a passphrase that never sealed it.
fn sealed(input: &[u8]) {
    let first_line = text::decode(input)
        .ok()
        .and_then(|text| serde_json::from_str::<Value>(text.lines().next()?).ok());
    // Costs that are allowed, and too slow to search through.
    if first_line.is_some_and(|header| {
        header["argon2id"]["memory_kib"].as_u64().is_some_and(|kib| (257..=1 << 20).contains(&kib))
    }) {
        return;
    }
    let path = SCRATCH.path().join("sealed");
    fs::write(&path, input).unwrap();
    let opened = SealedFile::new(path, "wrong".into())
        .get(&SecretName::key("default"), Duration::from_secs(60));
    let refusal =
        opened.map(|secret| secret.map(|secret| secret.expose_secret().len())).unwrap_err();
    assert!(matches!(refusal.code(), Code::SealedFileUnavailable | Code::NewerFormat));
}

fn continuity_seeds() -> Vec<String> {
    let reference: Ref = format!("sha256:{}", "a".repeat(64)).parse().unwrap();
    let wake = WakeSource::new(reference, SourceFormat::Brief, Scope::Identity);
    let offer = Terms::new(then(), "Finish the parser", reference, wake).offer(None).unwrap();
    let receipt = offer
        .clone()
        .resolve(Response { choice: Choice::Carry, responded_at: then(), note_ref: None })
        .unwrap();
    let lens = Capsule::parse(CAPSULE.as_bytes()).unwrap().lens();
    vec![
        CAPSULE.into(),
        json!(lens).to_string(),
        json!(offer).to_string(),
        json!(receipt).to_string(),
        json!([receipt]).to_string(),
    ]
}

/// A document is written as it was read, and a canonical form is its own.
fn continuity(input: &[u8]) {
    for dialect in [Dialect::Afterglow, Dialect::WakeThread] {
        if let Ok(canonical) = dialect.canonical(input) {
            assert_eq!(dialect.canonical(canonical.as_bytes()).unwrap(), canonical);
        }
    }
    let read = [
        Capsule::parse(input).map(|capsule| (Dialect::Afterglow, json!(capsule))),
        Lens::parse(input).map(|lens| (Dialect::Afterglow, json!(lens))),
        Offer::parse(input).map(|offer| (Dialect::WakeThread, json!(offer))),
        Receipt::parse(input).map(|receipt| (Dialect::WakeThread, json!(receipt))),
        Chain::parse(input).map(|chain| (Dialect::WakeThread, json!(chain.receipts()))),
    ];
    for (dialect, written) in read.into_iter().flatten() {
        assert_eq!(dialect.canonical(written.to_string().as_bytes()), dialect.canonical(input));
    }
}

fn request_seeds() -> Vec<String> {
    let marked = json!({ "type": "text", "text": "a", "cache_control": { "type": "ephemeral", "ttl": "1h" } });
    let requests = [
        json!({ "model": "m", "system": [marked], "tools": [marked], "messages": [{ "role": "user", "content": [marked] }] }),
        json!({ "model": "m", "instructions": "a", "input": "b", "store": true }),
        json!({ "systemInstruction": { "parts": [{ "text": "a" }] }, "contents": [] }),
    ];
    requests.map(|request| request.to_string()).into()
}

/// A wrapped request is JSON, and has the text.
fn request(input: &[u8]) {
    let Ok(body) = str::from_utf8(input) else { return };
    for provider in <Provider as strum::VariantNames>::VARIANTS
        .iter()
        .map(|name| name.parse::<Provider>().unwrap())
    {
        if let Ok(wrapped) = provider.wrap(body, &Preamble::new().text("The preamble")) {
            serde_json::from_str::<serde::de::IgnoredAny>(&wrapped).unwrap();
            assert!(wrapped.contains("The preamble"));
        }
    }
}

/// No query is a syntax error.
fn query(input: &[u8]) {
    static STORE: LazyLock<Mutex<Store>> = LazyLock::new(|| {
        let store = Store::create(SCRATCH.path().join("records")).unwrap();
        let texts = [
            "Deploys run in the Tuesday window.",
            "No trailing commas in kubernetes v1.2",
            "東京で会議 İ ǆ Straße ﬁle e\u{301}",
        ];
        store.add_texts(&texts, &AddOptions::default()).unwrap();
        store.into()
    });
    let (store, question) = (STORE.lock().unwrap(), String::from_utf8_lossy(input));
    if question.len() <= Search::MAX_BYTES {
        store.search(&Search::new(&*question)).unwrap();
        store.query(&Query { text: Some(question.into()), ..Query::default() }).unwrap();
    }
}

fn typed(input: &[u8]) {
    let Ok(plain) = text::plain(input) else { return };
    assert!(!plain.contains(|c: char| c.is_ascii_control() && !"\t\r\n".contains(c)));
    let masked = secret_shapes::mask(&plain);
    assert_eq!(secret_shapes::mask(&masked), masked);
    // A task's path is stored as text, and parsed again whenever the board is read.
    if let Ok(path) = plain.parse::<TaskPath>() {
        assert_eq!(path.to_string().parse(), Ok(path));
    }
}
