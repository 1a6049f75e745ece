//! A reply's body as server-sent events, each within a size limit.

use bytes::Bytes;
use futures_util::{StreamExt, TryStreamExt, stream::BoxStream};
use sse_stream::SseByteStream;

use super::Reply;
use crate::{Code, Error, Result};

/// One server-sent event.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) struct Event {
    pub(crate) name: Option<String>,
    pub(crate) data: String,
}

/// The events of one reply. It has no deadline of its own.
pub(crate) struct Events(SseByteStream<BoxStream<'static, Result<Bytes>>>);

impl Reply {
    /// Reads the body as events, none of which may pass `max_event_bytes` on the wire.
    pub(crate) fn events(self, max_event_bytes: usize) -> Events {
        let lines = Lines {
            reply: self,
            unread: Bytes::new(),
            last_byte: b'\n',
            event_bytes: 0,
            max_event_bytes,
        };
        let lines = futures_util::stream::try_unfold(lines, |mut lines| async {
            Ok(lines.next().await?.map(|line| (line, lines)))
        });
        Events(SseByteStream::new(lines.boxed()))
    }
}

impl Events {
    /// The next event that has data, or `None` after the body's end or an error. Cancel-safe.
    pub(crate) async fn next(&mut self) -> Result<Option<Event>> {
        while let Some(block) = self.0.try_next().await.map_err(explain)? {
            if let Some(data) = block.data {
                return Ok(Some(Event { name: block.event, data }));
            }
        }
        Ok(None)
    }
}

fn explain(fault: sse_stream::Error) -> Error {
    if let sse_stream::Error::Body(cause) = &fault
        && let Some(ours) = cause.downcast_ref::<Error>()
    {
        return ours.clone();
    }
    Error::new(
        Code::InvalidResponseSchema,
        "the event stream is not UTF-8 text",
        "check that the origin is the service that you meant",
    )
}

/// Feeds the parser, which has no limit of its own, at most a line at a time. So an event is
/// measured before it is buffered, and the result does not depend on how the body was split.
struct Lines {
    reply: Reply,
    unread: Bytes,
    last_byte: u8,
    event_bytes: usize,
    max_event_bytes: usize,
}

impl Lines {
    async fn next(&mut self) -> Result<Option<Bytes>> {
        while self.unread.is_empty() {
            let Some(chunk) = self.reply.chunk().await? else { return Ok(None) };
            self.unread = chunk;
        }
        let end = memchr::memchr2(b'\r', b'\n', &self.unread).unwrap_or(self.unread.len() - 1);
        let piece = self.unread.split_to(end + 1);
        match (std::mem::replace(&mut self.last_byte, piece[end]), &piece[..]) {
            (b'\r', b"\n") => {}
            (b'\r' | b'\n', b"\r" | b"\n") => self.event_bytes = 0,
            _ => self.event_bytes += piece.len(),
        }
        if self.event_bytes > self.max_event_bytes {
            return Err(Error::new(
                Code::ResponseTooLarge,
                format_args!("an event in the reply is over {} bytes", self.max_event_bytes),
                "check that the origin is the service that you meant",
            ));
        }
        Ok(Some(piece))
    }
}
