//! The Wake in a call made by the `async-openai` crate.
//!
//! Run it with `cargo run --example async_openai`.

use std::io::{Write, stdout};

use agenttool_sdk::{
    BoxError, ExposeSecret,
    providers::{Provider, Wrapper},
    sandbox::Sandbox,
};
use async_openai::{
    Client,
    config::OpenAIConfig,
    types::chat::{ChatCompletionRequestUserMessage, CreateChatCompletionRequestArgs},
};

async fn ask(service: &Sandbox, question: &str) -> Result<String, BoxError> {
    let request = CreateChatCompletionRequestArgs::default()
        .model("m")
        .messages([ChatCompletionRequestUserMessage::from(question).into()])
        .build()?;

    let wrapper = Wrapper::new(service.client(), Provider::OpenAiChat);
    let request = wrapper.wrap_typed(&request).await?;
    let reply = openai(service)?.chat().create(request).await?;

    Ok(reply.choices.into_iter().filter_map(|choice| choice.message.content).collect())
}

/// In place of `Client::new()`, which goes to OpenAI.
#[expect(deprecated, reason = "ring is the TLS provider that the SDK already builds")]
fn openai(service: &Sandbox) -> Result<Client<OpenAIConfig>, BoxError> {
    // Fails only if there is one already.
    let _ = rustls::crypto::ring::default_provider().install_default();
    let authority = reqwest::Certificate::from_pem(service.ca_pem().as_bytes())?;
    let http = reqwest::Client::builder().tls_certs_only([authority]).no_proxy().build()?;
    let config = OpenAIConfig::new()
        .with_api_base(service.provider_url())
        .with_api_key(service.provider_key().expose_secret());
    Ok(Client::build(http, config))
}

#[tokio::main(flavor = "current_thread")]
async fn main() -> Result<(), BoxError> {
    Ok(writeln!(stdout(), "{}", ask(&Sandbox::start()?, "When do we deploy?").await?)?)
}

#[tokio::test]
async fn the_wake_goes_before_the_question() {
    let service = Sandbox::start().unwrap();
    service.remember("Deploys run on Tuesdays.");
    service.set_model_answer("On Tuesdays.");
    assert_eq!(ask(&service, "When do we deploy?").await.unwrap(), "On Tuesdays.");
    let sent = service.last_model_request().unwrap();
    let sent = str::from_utf8(sent.body()).unwrap();
    assert!(sent.find("Deploys run").unwrap() < sent.find("When do we").unwrap());
}
