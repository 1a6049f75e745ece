//! The whole journey, against the sandbox or a real deployment.
//!
//! `AGENTTOOL_TEST_ORIGIN=https://... cargo test --test journey -- --ignored` registers a new
//! project there, which cannot be removed again.
#![cfg(test)]
#![cfg(feature = "sandbox")]

use std::time::Duration;

use agenttool_sdk::{
    Client, ExposeSecret, Origin, Result,
    api::{
        Authority, Decision, Doomed, MemoryFilter, NewHandoff, NewMemory, NewTrace, Observer,
        Query, Reasoning, WakeEvent, WakeFormat, WakeRequest,
    },
    keys::{Phrase, Registration, Runtime},
    sandbox::Sandbox,
};

const FACT: &str = "Deploys run on Tuesdays.";

#[tokio::test]
async fn against_the_sandbox() {
    let sandbox = Sandbox::start().unwrap();
    journey(sandbox.client_builder().build()).await.unwrap();
}

#[tokio::test]
#[ignore = "needs AGENTTOOL_TEST_ORIGIN"]
async fn against_a_real_deployment() {
    let origin =
        Origin::allowing_loopback_http(&std::env::var("AGENTTOOL_TEST_ORIGIN").unwrap()).unwrap();
    journey(Client::builder(origin).build()).await.unwrap();
}

async fn journey(anonymous: Client) -> Result<()> {
    let seed = Phrase::generate().seed("");
    let runtime = Runtime { provider: "local".into(), ..Runtime::default() };
    let registration =
        Registration { display_name: "journey test".into(), runtime, ..Registration::default() };
    let account = anonymous.register(&registration, &seed, |_| {}).await?;
    let found = anonymous.discover(&seed.signing_key()).await?;
    let client = anonymous
        .with_credential(anonymous.recover(&found[0].did, &seed.signing_key(), None).await?.bearer);
    let (subject, identity) = (account.subject, account.subject.identity_id);
    assert_eq!(client.project_id().await?, subject.project_id);

    let mut changes = client.wake_changes(identity, &["memory"]);
    assert!(matches!(changes.next().await, Some(Ok(WakeEvent::Connected))));
    let memory = client.store_memory(&NewMemory::new(identity, FACT)).await?.id;
    assert!(matches!(changes.next().await, Some(Ok(WakeEvent::Changed(_)))));
    assert_eq!(
        client.search_memories(Query::Text("deploys"), &MemoryFilter::default()).await?[0].id,
        memory
    );
    assert!(
        client
            .wake(&WakeRequest::new(identity, WakeFormat::Anthropic))
            .await?
            .text()
            .contains(FACT)
    );
    assert_eq!(Observer::new(subject).observe(&client).await.unwrap().status, "active");

    client
        .write_handoff(&NewHandoff::new(
            identity,
            "Finish the parser",
            "Run its tests.",
            client.now() + Duration::from_hours(1),
        ))
        .await?;
    let brief =
        client.wake(&WakeRequest::new(identity, WakeFormat::Json).brief()).await?.brief()?;
    assert!(brief.own_part.contains("Run its tests."));
    let decision =
        Decision { kind: "decision".into(), summary: "Keep spans.".into(), output_ref: None };
    let reasoning =
        Reasoning { conclusion: "The lexer needs them.".into(), ..Reasoning::default() };
    let trace =
        client.write_trace(&NewTrace { decision, reasoning, ..NewTrace::default() }).await?;
    assert_eq!(client.trace(&trace.trace_id).await?.decision_summary, "Keep spans.");

    client.vault_put("note", FACT, &seed.vault_key()).await?;
    assert_eq!(
        client.vault_get("note", None).await?.decrypt(&seed.vault_key())?.expose_secret(),
        FACT
    );
    let strand = client.start_strand(identity, "parsing").await?;
    client.add_thought(strand, FACT, None, &seed, account.signing_key_id).await?;
    assert_eq!(client.thoughts(strand, None, 10, &seed).await?[0].text, FACT);

    let authority = Authority { identity_id: identity, key: seed.signing_key() };
    let mistake = client.store_memory(&NewMemory::new(identity, "Deploys never run.")).await?.id;
    assert_eq!(client.delete_memories(Doomed::Id(mistake), Some(&authority)).await?, 1);

    // Last, because older servers have neither grants nor local context.
    let issued = client.issue_grant(identity, Duration::from_mins(10)).await?;
    let reader = client.with_credential(issued.token);
    assert_eq!(reader.local_context(subject.by_grant()).await?.records()[0].content, FACT);
    client.revoke_grant(identity, issued.grant.grant_id).await?;
    assert_eq!(reader.local_context(subject.by_grant()).await.unwrap_err().status(), Some(401));

    assert_eq!(client.delete_memories(Doomed::Id(memory), Some(&authority)).await?, 1);
    assert!(
        client.local_context(subject).await?.records().iter().all(|record| record.content != FACT)
    );
    Ok(())
}
