//! The client's rules for repeating, signing and rotating, against the sandbox.
#![cfg(test)]
#![cfg(feature = "sandbox")]

use std::sync::{Arc, Mutex};

use agenttool_sdk::{
    Client, Code, Error, ExposeSecret, RefusalKind,
    api::{Authority, Call},
    keys::{Phrase, Registration, Runtime},
    sandbox::Sandbox,
    transport::{Body, Request, http},
};
use serde_json::{Value, json};

/// A client whose server gives these statuses, headers and bodies in turn, and what is left of them.
fn scripted(replies: &[(u16, &'static str, &'static str)]) -> (Client, impl Fn() -> usize + use<>) {
    let script = Arc::new(Mutex::new(replies.to_vec()));
    let left = script.clone();
    let client = Client::builder("https://example.test".parse().unwrap())
        .credential("made-up-key".parse::<agenttool_sdk::Credential>().unwrap())
        .transport(move |_: Request| {
            let (status, retry_after, body) = script.lock().unwrap().remove(0);
            async move {
                Ok(http::Response::builder()
                    .status(status)
                    .header("retry-after", retry_after)
                    .body(Body::from(body))?)
            }
        });
    (client.build(), move || left.lock().unwrap().len())
}

async fn registered(sandbox: &Sandbox) -> (Client, Authority) {
    let seed = Phrase::generate().seed("");
    let runtime = Runtime { provider: "local".into(), ..Runtime::default() };
    let registration =
        Registration { display_name: "fern".into(), runtime, ..Registration::default() };
    let account =
        sandbox.client_builder().build().register(&registration, &seed, |_| {}).await.unwrap();
    (
        sandbox.client().with_credential(account.bearer),
        Authority { identity_id: account.subject.identity_id, key: seed.signing_key() },
    )
}

#[tokio::test(start_paused = true)]
async fn reads_are_retried_within_bounds_and_writes_never() {
    let (client, left) = scripted(&[(503, "", ""), (429, "2", ""), (200, "", "{}")]);
    let started = tokio::time::Instant::now();
    client.call(Call::get("/v1/x")).await.unwrap();
    assert_eq!((left(), started.elapsed().as_secs()), (0, 2));

    for (call, reply, tries) in [
        (Call::get("/v1/x"), (503, "", ""), 4),
        (Call::get("/v1/x"), (429, "3600", ""), 1),
        (Call::get("/v1/x"), (500, "", ""), 1),
        (Call::get("/v1/x").once(), (503, "", ""), 1),
        (Call::post("/v1/x", &json!({})), (503, "", ""), 1),
        (Call::delete("/v1/x"), (429, "1", ""), 1),
    ] {
        let (client, left) = scripted(&[reply; 9]);
        assert_eq!(client.call(call).await.unwrap_err().status(), Some(reply.0));
        assert_eq!(9 - left(), tries);
    }
}

#[tokio::test]
async fn a_refusal_keeps_the_servers_words_and_not_the_credential() {
    for (body, code, message) in [
        (r#"{"error":"not_found","message":"memory_not_found"}"#, Some("memory_not_found"), None),
        (r#"{"error":"Secret not found"}"#, None, Some("Secret not found")),
        (r#"{"error":{"code":"bad","message":"No good."}}"#, Some("bad"), Some("No good.")),
        (
            r#"{"error":"gone","message":"Key \u006dade-up-key\nis gone."}"#,
            Some("gone"),
            Some("Key [secret] is gone."),
        ),
        ("<html>", None, None),
    ] {
        let error = scripted(&[(404, "", body)]).0.call(Call::get("/v1/x")).await.unwrap_err();
        let refusal = error.refusal().unwrap();
        assert_eq!(
            (refusal.kind(), refusal.code.as_deref(), refusal.message.as_deref()),
            (RefusalKind::NotFound, code, message)
        );
        assert!(!format!("{error:?}").contains("made-up-key"));
    }
}

#[tokio::test]
async fn a_path_cannot_change_the_origin() {
    let seen = Arc::new(Mutex::new(Vec::new()));
    let log = seen.clone();
    let client = Client::builder("https://example.test".parse().unwrap()).transport(
        move |request: Request| {
            log.lock().unwrap().push(request.uri().to_string());
            async { Ok(http::Response::new(Body::from(""))) }
        },
    );
    let client = client.build();
    for path in ["https://other.test/x", "@other.test/x", "//other.test/x", "/\\other.test"] {
        let _ = client.call(Call::get(path).anonymous()).await;
    }
    client.call(Call::get("/v1/x").query("a b", "c&d=#").anonymous()).await.unwrap();
    let seen = seen.lock().unwrap();
    assert!(seen.iter().all(|uri| uri.starts_with("https://example.test/")), "{seen:?}");
    assert_eq!(seen.last().unwrap(), "https://example.test/v1/x?a+b=c%26d%3D%23");
}

#[tokio::test]
async fn signed_requests_take_turns() {
    let sandbox = Sandbox::start().unwrap();
    let (client, authority) = registered(&sandbox).await;
    let rename = |name: usize| {
        Call::new(http::Method::PATCH, format!("/v1/identities/{}", authority.identity_id))
            .json(&json!({ "display_name": name.to_string() }))
    };
    let unsigned = client.call(rename(0)).await.unwrap_err();
    assert_eq!(
        unsigned.refusal().map(|refusal| (refusal.kind(), refusal.next_sequence())),
        Some((RefusalKind::AuthorityRequired, Some(1)))
    );

    let renames = (0..20).map(|name| {
        let (client, authority, call) = (client.clone(), authority.clone(), rename(name));
        tokio::spawn(async move { client.call_signed(call, &authority).await?.json::<Value>() })
    });
    for (name, renamed) in renames.collect::<Vec<_>>().into_iter().enumerate() {
        assert_eq!(renamed.await.unwrap().unwrap()["display_name"], name.to_string());
    }
    let stranger =
        Authority { key: Phrase::generate().seed("").signing_key(), ..authority.clone() };
    assert_eq!(
        client.call_signed(rename(0), &stranger).await.unwrap_err().code(),
        Code::KeyUnavailable
    );
}

#[tokio::test]
async fn rotation_always_leaves_a_stored_key_that_works() {
    let sandbox = Sandbox::start().unwrap();
    let first = sandbox.client().create_api_key(Some("ci"), Some(30)).await.unwrap();
    let old = sandbox.client().with_credential(first.key.clone());
    let full_disk = async |_: &_| Err(Error::new(Code::WriteFailed, "no space", "make some"));
    assert_eq!(old.rotate_api_key(full_disk).await.unwrap_err().code(), Code::WriteFailed);

    let mut stored = first.key.clone();
    let save = async |new: &agenttool_sdk::Credential| {
        stored = new.clone();
        old.project_id().await.map(drop)
    };
    old.rotate_api_key(save).await.unwrap();
    assert_ne!(stored.expose_secret(), first.key.expose_secret());
    assert_eq!(old.project_id().await.unwrap_err().status(), Some(401));
    let keys = old.with_credential(stored).api_keys().await.unwrap();
    let current = keys.iter().find(|key| key.is_current).unwrap();
    assert_eq!(
        (current.name.as_deref(), current.expires_at.unwrap().since(current.created_at).as_secs()),
        (Some("ci"), 30 * 86_400)
    );
}
