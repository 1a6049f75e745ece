//! Sends the hosted read through the application's own transport. The reply is still verified.
//!
//! Run it with `cargo run --example own_transport`.

use std::{
    io::{Write, stdout},
    sync::Arc,
};

use agenttool_sdk::{
    BoxError, Client, Context, WorkingSet,
    notes::InMemory,
    sandbox::Sandbox,
    transport::{Body, Request, Response},
};

/// Fetches through a transport that passes each reply's body through `on_the_way`.
async fn context(on_the_way: fn(String) -> String) -> agenttool_sdk::Result<Context> {
    let service = Arc::new(Sandbox::start()?);
    service.remember("Deploys run on Tuesdays.");
    let subject = service.subject();

    let client = Client::builder(service.origin().clone())
        .credential(service.bearer())
        .transport(move |request: Request| {
            // Your HTTP stack goes here. It must verify TLS and must not follow redirects.
            let (head, body) = service.answer(&request).into_parts();
            async move {
                let body = on_the_way(String::from_utf8(body.into())?);
                Ok(Response::from_parts(head, Body::from(body)))
            }
        })
        .build();
    WorkingSet::in_memory(InMemory::default()).fetch(&client, subject).await
}

#[tokio::main(flavor = "current_thread")]
async fn main() -> Result<(), BoxError> {
    Ok(stdout().write_all(context(|body| body).await?.to_json().as_bytes())?)
}

#[tokio::test]
async fn a_reply_changed_on_the_way_is_refused() {
    assert_eq!(context(|body| body).await.unwrap().used_bytes, 24);
    let error = context(|body| body.replace("Tuesdays", "Saturday")).await.unwrap_err();
    assert_eq!(error.code(), agenttool_sdk::Code::InvalidResponseRecord);
}
