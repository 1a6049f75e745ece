//! An axum service that answers questions with its agent's notes, memories and Wake.
//!
//! Run it with `cargo run --example axum_service`, then post a question to the address it prints.

use std::io::{Write, stdout};

use agenttool_sdk::{
    BoxError, Client, Error, Subject, WorkingSet,
    notes::{InMemory, Slot},
    providers::{Provider, Sender},
    sandbox::Sandbox,
};
use axum::{Router, extract::State, http::StatusCode, routing::post};
use serde_json::json;
use tokio::net::TcpListener;

/// Clones share their connections and the cached Wake.
#[derive(Clone)]
struct Agent {
    client: Client,
    subject: Subject,
    model: Sender,
}

impl Agent {
    async fn answer(&self, question: &str) -> Result<String, Error> {
        let notes = InMemory::default().with(Slot::Handoff, "Next: run the migration.");
        let context = WorkingSet::in_memory(notes).fetch(&self.client, self.subject).await?;
        let messages = json!([{ "role": "user", "content": question }]);
        let body = json!({ "model": "m", "max_tokens": 256, "messages": messages });
        Ok(self.model.call(&body).context(&context).send().await?.text)
    }
}

async fn ask(State(agent): State<Agent>, question: String) -> (StatusCode, String) {
    match agent.answer(&question).await {
        Ok(answer) => (StatusCode::OK, answer),
        Err(failure) => (StatusCode::BAD_GATEWAY, failure.code().to_string()),
    }
}

/// `service` stands in for AgentTool and for the provider.
fn app(service: &Sandbox) -> Result<Router, Error> {
    let client = service.client();
    let model = Sender::builder(Provider::Anthropic)
        .wake(client.clone())
        .key(service.provider_key())
        .base_url(&service.provider_url())?
        .ca_pem(service.ca_pem())
        .no_proxy()
        .build();
    let agent = Agent { client, subject: service.subject(), model };
    Ok(Router::new().route("/ask", post(ask)).with_state(agent))
}

#[tokio::main(flavor = "current_thread")]
async fn main() -> Result<(), BoxError> {
    let service = Sandbox::start()?;
    let listener = TcpListener::bind("127.0.0.1:0").await?;
    writeln!(stdout(), "curl -d 'What is next?' http://{}/ask", listener.local_addr()?)?;
    Ok(axum::serve(listener, app(&service)?).await?)
}

#[tokio::test]
async fn a_question_reaches_the_model_with_the_notes_first() {
    use agenttool_sdk::{api::Call, transport::http::Method};

    let service = Sandbox::start().unwrap();
    service.remember("Deploys run on Tuesdays.");
    service.set_model_answer("The migration.");
    let listener = TcpListener::bind("127.0.0.1:0").await.unwrap();
    let origin = format!("http://{}", listener.local_addr().unwrap());
    tokio::spawn(axum::serve(listener, app(&service).unwrap()).into_future());

    let origin = agenttool_sdk::Origin::allowing_loopback_http(&origin).unwrap();
    let question = Call::new(Method::POST, "/ask").json(&"What is next?").anonymous();
    let answer = Client::builder(origin).build().call(question).await.unwrap();
    assert_eq!(answer.body, "The migration.");
    let sent = service.last_model_request().unwrap();
    let sent = str::from_utf8(sent.body()).unwrap();
    assert!(sent.find("run the migration").unwrap() < sent.find("Tuesdays").unwrap());
    assert!(sent.contains("What is next?"));
}
