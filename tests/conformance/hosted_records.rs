//! `hosted-api/`: the wake and the hosted records.

use agenttool_sdk::{
    Code, ExposeSecret, Subject,
    api::{Authority, Doomed, MemoryFilter, Observer, Query, WakeEvent, WakeFormat, WakeRequest},
};
use serde::de::DeserializeOwned;
use serde_json::{Value, json};

use crate::{
    replay::{Replay, at, authority_before, fern, recording, trials},
    text,
};

trials!("records": every_wake, revalidation, change_stream, observation, memory_writes, memory_reads, handoffs, traces, vault, thoughts);

fn typed<T: DeserializeOwned>(name: &str, pointer: &str) -> T {
    serde_json::from_value(at(name, pointer)).unwrap()
}

fn wake_request(name: &str) -> WakeRequest {
    let query = at(name, "/request/query");
    WakeRequest {
        format: text(&query["format"]).parse().unwrap(),
        profile: query["profile"].as_str().unwrap_or("full").parse().unwrap(),
        identity_id: query["identity_id"].as_str().map(|id| id.parse().unwrap()),
        facet: query["facet"].as_str().map(str::to_owned),
    }
}

async fn every_wake() {
    let forms = ["json", "md", "text", "anthropic", "openai", "gemini", "cohere"]
        .map(|form| ["full", "brief"].map(|profile| format!("wake-{form}-{profile}")));
    for name in forms
        .concat()
        .into_iter()
        .chain(["wake-facet", "wake-md-newborn", "wake-xenoform-brief"].map(String::from))
    {
        let (request, body) = (wake_request(&name), at(&name, "/response/body"));
        let wake = Replay::of(&[&name]).client.wake(&request).await.unwrap();
        assert_eq!(
            wake.bytes(),
            body.as_str().map_or_else(|| body.to_string(), str::to_owned).as_bytes()
        );
        assert!(wake.text().contains("fern"), "{name}");
        let is_wrapped = matches!(
            request.format,
            WakeFormat::Anthropic | WakeFormat::OpenAi | WakeFormat::Gemini | WakeFormat::Cohere
        );
        assert!(!is_wrapped || !wake.text().contains("cache_eligible"));
        assert_eq!(wake.parts()[0].is_cacheable, request.format == WakeFormat::Anthropic);
    }
    let brief = Replay::of(&["wake-json-brief"])
        .client
        .wake(&wake_request("wake-json-brief"))
        .await
        .unwrap()
        .brief()
        .unwrap();
    assert_eq!((brief.subject.identity_id, brief.wake_version), (fern().0, Some(22)));
    assert!(
        ["Name: fern", "Never push to main.", "Run the parser tests."]
            .iter()
            .all(|part| brief.own_part.contains(part))
    );
    assert!(brief.own_part.len() < 600);
}

async fn revalidation() {
    let (replay, request) =
        (Replay::of(&["wake-md-full", "wake-not-modified-304"]), wake_request("wake-md-full"));
    let first = replay.client.wake(&request).await.unwrap();
    assert_eq!(replay.client.refresh_wake(&request).await.unwrap().digest(), first.digest());
    assert_eq!(
        replay.last_sent().headers()["if-none-match"],
        text(&at("wake-md-full", "/response/headers/etag"))
    );
}

async fn change_stream() {
    let replay = Replay::of(&["wake-voice-stream"]);
    let mut changes = replay.client.wake_changes(fern().0, &[]);
    assert!(matches!(changes.next().await, Some(Ok(WakeEvent::Connected))));
    for key in ["memory", "handoffs"] {
        assert!(
            matches!(changes.next().await, Some(Ok(WakeEvent::Changed(change))) if change.key == key)
        );
    }
}

async fn observation() {
    let observer = Observer::new(Subject::new(
        typed("scaffold-context", "/response/body/project/id"),
        fern().0,
    ));
    assert_eq!(
        observer
            .observe(&Replay::of(&["scaffold-context", "wake-observe"]).client)
            .await
            .unwrap()
            .wake_version,
        22
    );
}

async fn memory_writes() {
    for name in
        ["memory-store", "memory-store-ttl", "memory-store-unbound", "memory-store-embedding"]
    {
        let receipt =
            Replay::of(&[name]).client.store_memory(&typed(name, "/request/body")).await.unwrap();
        assert_eq!(json!(receipt.id), at(name, "/response/body/id"));
    }
    let authority = Authority { identity_id: fern().0, key: fern().1.signing_key() };
    let id =
        text(&at("memory-delete", "/request/path")).rsplit('/').next().unwrap().parse().unwrap();
    for (name, doomed, count) in
        [("memory-delete", Doomed::Id(id), 1), ("memory-delete-by-key", Doomed::Key("twice"), 2)]
    {
        let replay = Replay::new(vec![authority_before(name), recording(name)], &[]);
        assert_eq!(replay.client.delete_memories(doomed, Some(&authority)).await.unwrap(), count);
    }
}

async fn memory_reads() {
    let replay = Replay::of(&[
        "memory-get",
        "memory-list",
        "memory-list-since",
        "memory-list-by-key",
        "memory-search-text",
        "memory-search-embedding",
    ]);
    let (client, limit) =
        (&replay.client, |limit| MemoryFilter { limit: Some(limit), ..MemoryFilter::default() });
    let memory = client.memory(typed("memory-get", "/response/body/id")).await.unwrap();
    assert_eq!(json!(memory), at("memory-get", "/response/body"));
    let listed = client
        .memories(&MemoryFilter { identity_id: Some(fern().0), ..limit(3) }, None)
        .await
        .unwrap();
    assert_eq!(json!(listed), at("memory-list", "/response/body/memories"));
    assert!(
        client
            .memories(&MemoryFilter::default(), typed("memory-list-since", "/request/query/since"))
            .await
            .unwrap()
            .is_empty()
    );
    assert_eq!(client.memories_by_key("release").await.unwrap()[0].id, memory.id);
    assert_eq!(
        client.search_memories(Query::Text("signed release"), &limit(10)).await.unwrap()[0].other["score"],
        0.68
    );
    let vector: Vec<f64> = typed("memory-search-embedding", "/request/body/query_embedding");
    assert_eq!(
        client.search_memories(Query::Embedding(&vector), &limit(3)).await.unwrap().len(),
        1
    );
}

async fn handoffs() {
    for name in ["handoff-write", "handoff-write-successor"] {
        let written =
            Replay::of(&[name]).client.write_handoff(&typed(name, "/request/body")).await.unwrap();
        assert_eq!(
            json!(written.content)["epistemic_state"],
            at(name, "/request/body/epistemic_state")
        );
    }
    let client = &Replay::of(&["handoff-get-absent", "handoff-get", "handoff-resume"]).client;
    assert!(client.handoff(fern().0).await.unwrap().is_none());
    assert_eq!(client.handoff(fern().0).await.unwrap().unwrap().content.agent_id, fern().0);
    let open = client.open_handoffs(fern().0).await.unwrap();
    assert_eq!((open.active.len(), open.projection_status.as_str()), (1, "complete"));
}

async fn traces() {
    let client = &Replay::of(&["trace-write", "trace-get", "trace-list", "trace-search"]).client;
    let receipt = client.write_trace(&typed("trace-write", "/request/body")).await.unwrap();
    assert_eq!(receipt.trace_id, at("trace-write", "/response/body/trace_id"));
    let trace = client.trace(text(&at("trace-get", "/response/body/trace_id"))).await.unwrap();
    assert_eq!(json!(trace), at("trace-get", "/response/body"));
    assert_eq!(client.traces(5).await.unwrap()[0].trace_id, trace.trace_id);
    assert_eq!(client.search_traces("lexer", None).await.unwrap()[0].trace_id, trace.trace_id);
}

async fn vault() {
    let names = [
        "vault-get-encrypted",
        "vault-put-encrypted",
        "vault-put-plain",
        "vault-get-plain",
        "vault-list",
        "vault-delete",
    ];
    let (replay, key) = (
        Replay::new(names.map(recording).into(), &["/ciphertext_b64", "/nonce_b64"]),
        fern().1.vault_key(),
    );
    let client = &replay.client;
    let value = client.vault_get("deploy-note", None).await.unwrap().decrypt(&key).unwrap();
    assert_eq!(
        client.vault_put("deploy-note", value.expose_secret(), &key).await.unwrap().version,
        1
    );
    assert_eq!(client.vault_put_plain("region", "north").await.unwrap().name, "region");
    assert_eq!(
        client.vault_get("region", None).await.unwrap().decrypt(&key).unwrap_err().code(),
        Code::NotEncrypted
    );
    assert_eq!(
        json!(client.vault_list().await.unwrap()),
        at("vault-list", "/response/body/secrets")
    );
    client.vault_delete("limited").await.unwrap();
}

async fn thoughts() {
    let replay = Replay::new(
        ["strand-create", "thought-list", "thought-add"].map(recording).into(),
        &["/ciphertext", "/nonce", "/signature"],
    );
    let (client, (identity, seed)) = (&replay.client, fern());
    let strand = client.start_strand(identity, "parser design").await.unwrap();
    // One is signed in each version of the scheme.
    let opened = client.thoughts(strand, None, 100, &seed).await.unwrap();
    assert_eq!(opened.len(), 2);
    let key_id = typed("thought-add", "/request/body/signing_key_id");
    assert_eq!(
        client
            .add_thought(strand, &opened[0].text, Some("conjecture"), &seed, key_id)
            .await
            .unwrap(),
        1
    );

    let mut altered = recording("thought-list");
    altered["response"]["body"]["thoughts"][0]["kind"] = Value::from("fact");
    let refused = Replay::new(vec![altered], &[])
        .client
        .thoughts(strand, None, 100, &seed)
        .await
        .unwrap_err();
    assert_eq!(refused.code(), Code::InvalidSignature);
}
