//! `hosted-api/`: registration, recovery, identities, keys, grants, and every refusal.

use std::{env, fs, path::Path, time::Duration};

use agenttool_sdk::{
    Client, Digest, ExposeSecret,
    api::{Authority, Call},
    keys::{Registration, RegistrationRequest, Runtime, scheme},
    transport::{Request, http::Method},
};
use serde_json::{Value, json};

use crate::{
    load,
    replay::{Replay, at, authority_before, fern, recording, response, trials},
    text,
};

trials!("account": register, discover, recover, identities, signed_writes, api_keys, grants, every_refusal);

async fn register() {
    let runtime =
        Runtime { provider: "local".into(), model: Some("demo-1".into()), ..Runtime::default() };
    let registration = Registration {
        display_name: "fern".into(),
        capabilities: vec!["notes".into(), "review".into()],
        runtime,
        ..Registration::default()
    };
    let replay = Replay::new(
        vec![recording("plans"), recording("register-created")],
        &["/registration_nonce", "/key_proof/signature"],
    );
    let account = replay.client.register(&registration, &fern().1, |_| {}).await.unwrap();
    serde_json::from_slice::<RegistrationRequest>(replay.last_sent().body())
        .unwrap()
        .verify()
        .unwrap();
    assert_eq!(account.subject.identity_id, fern().0);
    assert_eq!(
        account.bearer.expose_secret(),
        at("register-created", "/response/body/project/api_key")
    );
}

async fn discover() {
    let found =
        Replay::of(&["discover-by-pubkey"]).client.discover(&fern().1.signing_key()).await.unwrap();
    assert_eq!((found.len(), found[0].identity_id, &found[0].did), (1, fern().0, &fern().0.did()));
}

async fn recover() {
    // The recorder signed the body a moment before the headers, and our clock stands still.
    let mut created = recording("recover-created");
    let headers = created["request"]["headers"].as_object_mut().unwrap();
    headers.retain(|name, _| !name.ends_with("-timestamp") && !name.ends_with("-signature"));
    let ((identity, seed), replay) =
        (fern(), Replay::new(vec![recording("recover-needs-authority-428"), created], &[]));
    let account =
        replay.client.recover(&identity.did(), &seed.signing_key(), Some("laptop")).await.unwrap();
    assert_eq!(
        account.bearer.expose_secret(),
        at("recover-created", "/response/body/project/api_key")
    );

    let sent = replay.last_sent();
    let header =
        |name: &str| sent.headers()[format!("x-agenttool-authority-{name}")].to_str().unwrap();
    let digest: Digest = scheme::authority_mutation(
        &identity.did(),
        "POST",
        sent.uri().path(),
        sent.body(),
        1,
        header("timestamp"),
    )
    .unwrap();
    seed.signing_key().public().verify(&digest, &header("signature").parse().unwrap()).unwrap();
}

async fn identities() {
    let replay = Replay::of(&["scaffold-context", "identities-list"]);
    assert_eq!(
        json!(replay.client.project_id().await.unwrap()),
        at("scaffold-context", "/response/body/project/id")
    );
    assert_eq!(replay.client.identities().await.unwrap()[0].display_name, "fern");
}

async fn signed_writes() {
    for (name, method) in
        [("identity-patch-signed", Method::PATCH), ("expression-put-signed", Method::PUT)]
    {
        let (request, (identity_id, seed)) = (at(name, "/request"), fern());
        let replay = Replay::new(vec![authority_before(name), recording(name)], &[]);
        // The recorder's own spacing, so that the very signature that was accepted must come out.
        let bytes =
            serde_json::value::RawValue::from_string(text(&request["body_text"]).into()).unwrap();
        let call = Call::new(method, text(&request["path"])).json(&bytes);
        let answer = replay
            .client
            .call_signed(call, &Authority { identity_id, key: seed.signing_key() })
            .await
            .unwrap();
        assert_eq!(replay.last_sent().body(), text(&request["body_text"]));
        assert_eq!(answer.json::<Value>().unwrap(), at(name, "/response/body"));
    }
}

async fn api_keys() {
    let replay = Replay::of(&["keys-list", "keys-create", "keys-revoke", "keys-revoke-again"]);
    assert_eq!(replay.client.api_keys().await.unwrap().len(), 2);
    let made = replay.client.create_api_key(Some("ci"), Some(30)).await.unwrap();
    assert_eq!(made.key.expose_secret(), at("keys-create", "/response/body/key"));
    for _ in 0..2 {
        replay
            .client
            .revoke_api_key(text(&at("keys-revoke", "/response/body/revoked/id")).parse().unwrap())
            .await
            .unwrap();
    }
}

async fn grants() {
    let replay = Replay::new(
        ["grant-issue", "grant-list", "grant-get", "grant-revoke"].map(recording).into(),
        &["/grant_id"],
    );
    let (client, identity) = (&replay.client, fern().0);
    let issued = client.issue_grant(identity, Duration::from_hours(1)).await.unwrap();
    assert!(issued.token.is_grant());
    assert_eq!(
        json!(client.grants(identity).await.unwrap()),
        at("grant-list", "/response/body/grants")
    );
    assert_eq!(
        json!(client.grant(identity, issued.grant.grant_id).await.unwrap()),
        json!(issued.grant)
    );
    assert!(
        client.revoke_grant(identity, issued.grant.grant_id).await.unwrap().revoked_at.is_some()
    );
}

async fn every_refusal() {
    let folder =
        fs::read_dir(Path::new(&env::var_os("CONFORMANCE_DIR").unwrap()).join("hosted-api"))
            .unwrap();
    let replies = folder.map(|file| load(&file.unwrap().path())["response"].take());
    let refusals: Vec<_> = replies.filter(|reply| reply["status"].as_u64() >= Some(400)).collect();
    assert!(refusals.len() > 40);
    for recorded in refusals {
        let reply = recorded.clone();
        let client = Client::builder("https://example.test".parse().unwrap())
            .transport(move |_: Request| std::future::ready(Ok(response(&reply))));
        let error = client.build().call(Call::delete("/").anonymous()).await.unwrap_err();
        let (ours, body) = (error.refusal().unwrap(), &recorded["body"]);
        assert_eq!((&json!(ours.status), &json!(ours.hint)), (&recorded["status"], &body["hint"]));
        let said = [json!(ours.code), json!(ours.message)];
        let is_kept = |member: &str| body[member].is_string() && said.contains(&body[member]);
        assert!(is_kept("error") || is_kept("message"), "{ours:?}");
        assert_eq!(json!(ours.next_sequence()), body["details"]["next_sequence"]);
    }
}
