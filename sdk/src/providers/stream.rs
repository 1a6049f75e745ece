//! A streamed reply.

use std::{fmt, mem, time::Duration};

use serde_json::Value;

use super::{
    Provider, Sender, Traced,
    sender::Speaker,
    trace::{self, Pending},
    wire::{Progress, Step},
};
use crate::{
    Code, Error, Result,
    transport::{Deadline, Event, Events, Reply},
};

/// A reply that is still arriving. Dropping it hangs up, and writes no trace.
pub struct ModelStream {
    provider: Provider,
    events: Events,
    speaker: Speaker,
    asked: Option<Pending>,
    patience: Duration,
    text: String,
    is_new_block: bool,
    progress: Progress,
    failure: Option<Error>,
}

/// One event of a [`ModelStream`].
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct ModelEvent {
    /// Its name, if the provider names its events.
    pub name: Option<String>,
    /// Its data.
    pub json: Value,
    /// What it adds to the answer, which is often nothing.
    pub text: String,
}

/// How a [`ModelStream`] ended.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct StreamEnd {
    /// The whole answer, as a plain call would give it.
    pub text: String,
    /// False if the provider itself called the answer incomplete or blocked.
    pub is_complete: bool,
    /// What became of the trace.
    pub trace: Traced,
}

impl ModelStream {
    pub(super) fn new(
        provider: Provider,
        reply: Reply,
        speaker: Speaker,
        asked: Option<Pending>,
        patience: Duration,
    ) -> Self {
        Self {
            provider,
            events: reply.events(Sender::MAX_REPLY_BYTES),
            speaker,
            asked,
            patience,
            text: String::new(),
            is_new_block: false,
            progress: Progress::Answering,
            failure: None,
        }
    }

    /// The next event other than a ping, or `None` once the answer has ended. Cancel-safe.
    ///
    /// # Errors
    /// [`Code::ProviderRefused`] for an error event, [`Code::RequestFailed`] if the stream ends
    /// before the answer does, and [`Code::RequestTimeout`] if it stalls. Every later call gives
    /// the same error, so a part is never taken for the whole.
    pub async fn next(&mut self) -> Result<Option<ModelEvent>> {
        if let Some(failure) = &self.failure {
            return Err(failure.clone());
        }
        self.advance().await.inspect_err(|failure| self.failure = Some(failure.clone()))
    }

    /// Reads whatever is left, and then writes the trace if one was asked for.
    ///
    /// # Errors
    /// As [`Self::next`].
    pub async fn finish(mut self) -> Result<StreamEnd> {
        while self.next().await?.is_some() {}
        let is_complete = self.progress == Progress::Ended;
        let complete = is_complete.then_some(&*self.text);
        let trace = trace::conclude(self.asked, complete, self.speaker.key.as_ref()).await;
        Ok(StreamEnd { text: self.text, is_complete, trace })
    }

    async fn advance(&mut self) -> Result<Option<ModelEvent>> {
        while self.progress <= Progress::Answered {
            let origin = &self.speaker.origin;
            match Deadline::after(self.patience).bound(origin, self.events.next()).await?? {
                Some(Event { data, .. }) if data == "[DONE]" => {
                    let is_whole = self.provider == Provider::OpenAiChat;
                    self.end(is_whole)?;
                }
                Some(Event { name, data })
                    if data.is_empty() || name.as_deref() == Some("ping") => {}
                Some(Event { name, data }) => {
                    let json = self.speaker.read(data.as_bytes())?;
                    let text = self.take(self.provider.wire().read_event(&json))?;
                    return Ok(Some(ModelEvent { name, json, text }));
                }
                None => self.end(false)?,
            }
        }
        Ok(None)
    }

    fn end(&mut self, is_known_whole: bool) -> Result<()> {
        if !is_known_whole && self.progress != Progress::Answered {
            let message =
                format_args!("the stream from {} ended before the answer did", self.speaker.origin);
            return Err(Error::new(Code::RequestFailed, message, "try again"));
        }
        self.progress = Progress::Ended;
        Ok(())
    }

    /// Moves on by one event, and gives the text that it adds.
    fn take(&mut self, mut step: Step) -> Result<String> {
        self.progress = self.progress.max(step.progress);
        self.is_new_block |= step.starts_text_block;
        if !step.text.is_empty() && mem::take(&mut self.is_new_block) && !self.text.is_empty() {
            step.text.insert(0, '\n');
        }
        if self.text.len() + step.text.len() > Sender::MAX_REPLY_BYTES {
            let message = format_args!("the answer is over {} bytes", Sender::MAX_REPLY_BYTES);
            return Err(Error::new(Code::ResponseTooLarge, message, "limit the model's output"));
        }
        match step.whole_text {
            Some(whole) => self.text = whole,
            None => self.text.push_str(&step.text),
        }
        Ok(step.text)
    }
}

impl fmt::Debug for ModelStream {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("ModelStream").field("provider", &self.provider).finish_non_exhaustive()
    }
}
