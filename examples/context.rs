//! The main job from the library: notes from memory, a credential from a callback.
//!
//! Run it with `cargo run --example context`.

use std::io::{Write, stdout};

use agenttool_sdk::{
    BoxError, Client, CredentialSource, WorkingSet,
    notes::{InMemory, Slot},
    sandbox::Sandbox,
};

async fn context() -> Result<String, BoxError> {
    // In place of https://api.agenttool.dev and your own ids and key.
    let service = Sandbox::start()?;
    service.remember("Deploys run on Tuesdays.");
    let key = service.bearer();

    let client = Client::builder(service.origin().clone())
        .credential(CredentialSource::callback(move || Ok(key.clone())))
        .ca_pem(service.ca_pem())
        .no_proxy()
        .build();
    // `WorkingSet::folder(path)` reads a notes folder instead.
    let notes = InMemory::default().with(Slot::Handoff, "Next: run the migration.");
    let context = WorkingSet::in_memory(notes).fetch(&client, service.subject()).await?;
    Ok(context.to_markdown())
}

#[tokio::main(flavor = "current_thread")]
async fn main() -> Result<(), BoxError> {
    Ok(stdout().write_all(context().await?.as_bytes())?)
}

#[tokio::test]
async fn the_note_comes_before_the_memory() {
    let markdown = context().await.unwrap();
    assert!(markdown.find("run the migration").unwrap() < markdown.find("Tuesdays").unwrap());
}
