//! Stdin, with word of its end.

use std::{
    io,
    pin::Pin,
    task::{Context, Poll, ready},
};

use tokio::{
    io::{AsyncRead, ReadBuf, Stdin},
    sync::watch,
};

pub(super) struct WatchedStdin {
    stdin: Stdin,
    has_ended: watch::Sender<bool>,
}

pub(super) fn watched_stdin() -> (WatchedStdin, watch::Receiver<bool>) {
    let (has_ended, receiver) = watch::channel(false);
    (WatchedStdin { stdin: tokio::io::stdin(), has_ended }, receiver)
}

impl AsyncRead for WatchedStdin {
    fn poll_read(
        mut self: Pin<&mut Self>,
        context: &mut Context<'_>,
        buffer: &mut ReadBuf<'_>,
    ) -> Poll<io::Result<()>> {
        let room = buffer.remaining();
        let result = ready!(Pin::new(&mut self.stdin).poll_read(context, buffer));
        if room > 0 && buffer.remaining() == room {
            self.has_ended.send_replace(true);
        }
        Poll::Ready(result)
    }
}
