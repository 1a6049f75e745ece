//! The Wake in a call to each provider, plain and streamed.
//!
//! Run it with `cargo run --example wrappers`.

use std::io::{Write, stdout};

use agenttool_sdk::{
    BoxError,
    providers::{Provider, Sender},
    sandbox::Sandbox,
};
use serde_json::{Value, json};

fn requests(question: &str) -> [(Provider, Value); 4] {
    let messages = json!([{ "role": "user", "content": question }]);
    [
        (Provider::Anthropic, json!({ "model": "m", "max_tokens": 64, "messages": messages })),
        (Provider::OpenAi, json!({ "model": "m", "input": question })),
        (Provider::OpenAiChat, json!({ "model": "m", "messages": messages })),
        (
            Provider::Gemini,
            json!({ "model": "m", "contents": [{ "parts": [{ "text": question }] }] }),
        ),
    ]
}

async fn ask(service: &Sandbox, provider: Provider, body: &Value) -> Result<String, BoxError> {
    let sender = Sender::builder(provider)
        .wake(service.client())
        .key(service.provider_key())
        // Without these three, it goes to the provider's own service.
        .base_url(&service.provider_url())?
        .ca_pem(service.ca_pem())
        .no_proxy()
        .build();

    let mut shown = sender.call(body).send().await?.text + " / ";
    let mut stream = sender.call(body).stream().await?;
    while let Some(event) = stream.next().await? {
        shown += &event.text;
    }
    Ok(shown)
}

#[tokio::main(flavor = "current_thread")]
async fn main() -> Result<(), BoxError> {
    let service = Sandbox::start()?;
    for (provider, body) in requests("When do we deploy?") {
        writeln!(stdout(), "{provider}: {}", ask(&service, provider, &body).await?)?;
    }
    Ok(())
}

#[tokio::test]
async fn each_provider_is_told_the_memory_and_answers_both_ways() {
    let service = Sandbox::start().unwrap();
    service.remember("Deploys run on Tuesdays.");
    service.set_model_answer("On Tuesdays.");
    for (provider, body) in requests("When do we deploy?") {
        assert_eq!(ask(&service, provider, &body).await.unwrap(), "On Tuesdays. / On Tuesdays.");
        let sent = service.last_model_request().unwrap();
        assert!(str::from_utf8(sent.body()).unwrap().contains("Deploys run on Tuesdays."));
    }
}
