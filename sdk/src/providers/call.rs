//! One model call: its choices, and its plain reply.

use std::fmt;

use bytes::Bytes;
use http::HeaderMap;
use serde_json::Value;

use super::{
    Draft, ModelStream, Preamble, Sender, TraceOptions, Traced, raw,
    sender::Speaker,
    trace::{self, Pending},
};
use crate::{Context, Result, transport::Reply};

/// A call that has not been sent. [`Sender::call`] makes one.
#[must_use]
pub struct ModelCall {
    sender: Sender,
    body: Result<String>,
    first: Preamble,
    skips_wake: bool,
    trace: Option<TraceOptions>,
}

/// A provider's whole reply.
#[derive(Debug)]
#[non_exhaustive]
pub struct ModelReply {
    /// What the model said: the first choice, without its thoughts or tool calls.
    pub text: String,
    /// The reply, with nothing of ours added.
    pub json: Value,
    /// The reply's exact bytes.
    pub bytes: Bytes,
    /// The reply's headers.
    pub headers: HeaderMap,
    /// What became of the trace.
    pub trace: Traced,
}

impl ModelCall {
    pub(super) fn new(sender: Sender, body: Result<String>) -> Self {
        Self { sender, body, first: Preamble::new(), skips_wake: false, trace: None }
    }

    /// Adds the merged context, before the Wake.
    pub fn context(mut self, context: &Context) -> Self {
        self.first = self.first.context(context);
        self
    }

    /// Neither fetches nor sends the Wake.
    pub fn skip_wake(mut self) -> Self {
        self.skips_wake = true;
        self
    }

    /// Records the answer as a trace, once it is complete.
    pub fn trace(mut self, options: TraceOptions) -> Self {
        self.trace = Some(options);
        self
    }

    /// Sends it and waits for the whole reply.
    ///
    /// # Errors
    /// As [`Draft::parse`] and [`Client::wake`](crate::Client::wake), in which case the provider is
    /// not contacted; then the transport's, or [`Code::ProviderRefused`](crate::Code::ProviderRefused).
    /// A trace that fails is in [`ModelReply::trace`].
    pub async fn send(self) -> Result<ModelReply> {
        let wire = self.sender.settings.provider.wire();
        let (mut reply, speaker, asked) = self.open(false).await?;
        let bytes = Bytes::from(reply.read(Sender::MAX_REPLY_BYTES).await?);
        let json = speaker.read(&bytes)?;
        let text = wire.answer(&json);
        let complete = wire.is_complete(&json).then_some(&*text);
        let trace = trace::conclude(asked, complete, speaker.key.as_ref()).await;
        Ok(ModelReply { text, json, bytes, headers: reply.headers, trace })
    }

    /// Sends it and gives the reply's events as they come.
    ///
    /// # Errors
    /// As [`Self::send`].
    pub async fn stream(self) -> Result<ModelStream> {
        let (provider, patience) = (self.sender.settings.provider, self.sender.settings.timeout);
        let (reply, speaker, asked) = self.open(true).await?;
        Ok(ModelStream::new(provider, reply, speaker, asked, patience))
    }

    async fn open(self, is_streamed: bool) -> Result<(Reply, Speaker, Option<Pending>)> {
        let (body, settings) = (self.body?, &self.sender.settings);
        let wire = settings.provider.wire();
        let mut draft = Draft::parse(settings.provider, &body)?;
        if !is_streamed && draft.body.given("stream") == Some("true") {
            return Err(raw::refused("asks for a stream", "call `stream` in place of `send`"));
        }
        let route = wire.route(&mut draft.body, is_streamed)?;
        draft.skips_wake |= self.skips_wake;

        let asked = match (self.trace.or(draft.trace.take()), &settings.wrapper) {
            (None, _) => None,
            (Some(options), Some(wrapper)) => {
                let question = wire.question(&serde_json::from_str(&body).unwrap_or_default());
                Some(Pending::new(wrapper.client.clone(), options, question)?)
            }
            (Some(_), None) => {
                let hint = "give the sender a client with `SenderBuilder::wake`";
                return Err(raw::refused("asks for a trace, with nowhere to write it", hint));
            }
        };
        let wrapped = match &settings.wrapper {
            Some(wrapper) => wrapper.finish(draft, &self.first).await?,
            None => draft.finish(&self.first),
        };
        let media_type = if is_streamed { "text/event-stream" } else { "application/json" };
        let (reply, speaker) = self.sender.post(&route, wrapped, media_type).await?;
        Ok((reply, speaker, asked))
    }
}

// The body is the user's conversation.
impl fmt::Debug for ModelCall {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("ModelCall").field("sender", &self.sender).finish_non_exhaustive()
    }
}
