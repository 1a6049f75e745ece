//! JSON-RPC as the relay speaks it, and its refusals as errors.

use http::{HeaderName, HeaderValue, Method, StatusCode, header};
use serde::de::DeserializeOwned;
use serde_json::{Value, json};

use super::Relay;
use crate::{
    Code, Credential, CredentialSource, Error, Result,
    transport::{Deadline, Reply, Request, secret_header},
};

const TOKEN: HeaderName = HeaderName::from_static("x-agent-token");
pub(super) const SESSION: HeaderName = HeaderName::from_static("mcp-session-id");
const MAX_REPLY_BYTES: usize = 256 << 10;
/// A hundred messages of the largest size, each escaped twice.
const MAX_PAGE_BYTES: usize = 48 << 20;
const MAX_REASON_BYTES: usize = 300;

/// A reply that is not a refusal by HTTP status, and the secrets that were sent for it.
pub(super) struct Answer {
    pub(super) reply: Reply,
    secrets: [Option<Credential>; 2],
    deadline: Deadline,
}

impl Relay {
    /// Calls a tool, with no session. Its answer is JSON inside a string.
    pub(super) async fn call<T: DeserializeOwned>(
        &self,
        tool: &str,
        arguments: Value,
    ) -> Result<T> {
        let body = request("tools/call", json!({ "name": tool, "arguments": arguments }));
        let answer = self.exchange(Method::POST, None, Some(body)).await?;
        let secrets = answer.secrets.clone();
        let limit = if tool == "get_messages" { MAX_PAGE_BYTES } else { MAX_REPLY_BYTES };
        let result = self.result_within(answer, limit).await?;
        let text = result["content"][0]["text"].as_str().unwrap_or_default();
        if result["isError"] == true {
            return Err(self.refused_by_tool(text, &secrets));
        }
        // Serde's own wording could quote mail.
        serde_json::from_str(text).map_err(|_| self.misshapen())
    }

    pub(super) async fn exchange(
        &self,
        method: Method,
        session: Option<&HeaderValue>,
        body: Option<Value>,
    ) -> Result<Answer> {
        let deadline = Deadline::after(self.timeout);
        let find = async |source: &Option<CredentialSource>| match source {
            Some(source) => source.find(self.origin(), deadline.remaining()).await.map(Some),
            None => Ok(None),
        };
        let (token, secret) = (find(&self.token).await?, find(&self.secret).await?);

        let mut request =
            Request::new(body.map(|body| body.to_string()).unwrap_or_default().into());
        *request.method_mut() = method;
        *request.uri_mut() = self.path.parse().unwrap_or_default();
        let headers = request.headers_mut();
        headers.insert(header::CONTENT_TYPE, HeaderValue::from_static("application/json"));
        headers.insert(
            header::ACCEPT,
            HeaderValue::from_static("application/json, text/event-stream"),
        );
        headers.extend(session.map(|id| (SESSION, id.clone())));
        headers.extend(
            secret.as_ref().map(|secret| (header::AUTHORIZATION, secret_header("Bearer ", secret))),
        );

        let mut reply =
            self.channel.send_with_key_in(TOKEN, request, token.as_ref(), deadline).await?;
        reply.refuse_redirect(false)?;
        if !reply.status.is_success() {
            return Err(self.refused_by_status(&mut reply).await);
        }
        Ok(Answer { reply, secrets: [token, secret], deadline })
    }

    pub(super) async fn result(&self, answer: Answer) -> Result<Value> {
        self.result_within(answer, MAX_REPLY_BYTES).await
    }

    /// Inside a session a reply is one server-sent event.
    async fn result_within(
        &self,
        Answer { mut reply, deadline, .. }: Answer,
        limit: usize,
    ) -> Result<Value> {
        let body = if reply.require_media_type("text/event-stream").is_ok() {
            let event = deadline.bound(self.origin(), reply.events(limit).next()).await??;
            event.map(|event| event.data.into_bytes()).unwrap_or_default()
        } else {
            reply.read(limit).await?
        };
        let mut message: Value = serde_json::from_slice(&body).map_err(|_| self.misshapen())?;
        message.get_mut("result").map(Value::take).ok_or_else(|| self.misshapen())
    }

    /// In our own words alone: these reach a watcher's log.
    async fn refused_by_status(&self, reply: &mut Reply) -> Error {
        let (status, wait) = (reply.status, reply.retry_after());
        let later = wait.map_or("later".to_owned(), |wait| format!("in {} s", wait.as_secs()));
        let (code, what, hint) = match status {
            StatusCode::UNAUTHORIZED => {
                self.secret.iter().for_each(CredentialSource::forget);
                (
                    Code::AuthFailed,
                    "wants the daemon's own secret",
                    "name it with --relay-secret-env".to_owned(),
                )
            }
            StatusCode::TOO_MANY_REQUESTS => (
                Code::RateLimited,
                "has too many requests",
                format!("try again {later}; all the agents at one address share its limits"),
            ),
            _ if status.is_server_error() => {
                (Code::RemoteRefused, "failed", format!("try again {later}"))
            }
            _ => (
                Code::RemoteRefused,
                "refused",
                "check that the address is its /mcp endpoint".to_owned(),
            ),
        };
        let message =
            format_args!("the relay at {} {what} (HTTP {})", self.origin(), status.as_u16());
        Error::new(code, message, hint).with_refusal(crate::Refusal::new(
            status.as_u16(),
            wait,
            Value::Null,
        ))
    }

    fn refused_by_tool(&self, text: &str, secrets: &[Option<Credential>]) -> Error {
        let said: Value = serde_json::from_str(text).unwrap_or_default();
        match said["error_code"].as_str() {
            Some("AUTH_FAILED") => {
                // It may have been rotated where it is kept.
                self.token.iter().for_each(CredentialSource::forget);
                Error::new(
                    Code::AuthFailed,
                    format_args!("the relay at {} rejected the token", self.origin()),
                    "check the agent's name and token; `connect mail register` gets a new agent one",
                )
            }
            Some("NAME_COLLISION_ACTIVE") => name_in_use(),
            Some("RATE_LIMITED") => Error::new(
                Code::RateLimited,
                "the relay's hourly allowance is used up",
                "try again later; all the agents at one address share it",
            ),
            _ => {
                let reason = said["error"].as_str().unwrap_or(text).to_owned();
                let reason =
                    secrets.iter().flatten().fold(reason, |reason, secret| secret.mask_in(&reason));
                let reason = &reason[..reason.floor_char_boundary(MAX_REASON_BYTES)];
                let hint = "check the request, and that the relay is bot-relay-mcp 3";
                Error::new(Code::RemoteRefused, format_args!("the relay refused: {reason}"), hint)
            }
        }
    }

    pub(super) fn misshapen(&self) -> Error {
        Error::new(
            Code::InvalidResponseSchema,
            format_args!("the reply from {} is not a relay's", self.origin()),
            "check that the address is the /mcp endpoint of bot-relay-mcp 3",
        )
    }
}

pub(super) fn request(method: &str, params: Value) -> Value {
    json!({ "jsonrpc": "2.0", "id": 1, "method": method, "params": params })
}

pub(super) fn name_in_use() -> Error {
    Error::new(
        Code::NameInUse,
        "that name is already registered with the relay",
        "choose another, or name its token with --credential-env",
    )
}
