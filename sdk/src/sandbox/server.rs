//! HTTPS on loopback.

use std::{
    io,
    net::{Ipv4Addr, TcpListener},
    sync::Arc,
    thread,
};

use bytes::Bytes;
use futures_util::{StreamExt, TryStreamExt, stream};
use http::{Request, Response};
use http_body_util::{BodyExt, Full, Limited, StreamBody, combinators::UnsyncBoxBody};
use hyper::{
    body::{Frame, Incoming},
    server::conn::http1,
    service::service_fn,
};
use hyper_util::rt::TokioIo;
use rcgen::{BasicConstraints, CertificateParams, CertifiedIssuer, DnType, IsCa, KeyPair};
use rustls::{ServerConfig, pki_types::PrivatePkcs8KeyDer};
use tokio::{
    net::TcpStream,
    runtime,
    sync::oneshot,
    time::{Instant, timeout_at},
};
use tokio_rustls::TlsAcceptor;

use super::{SharedState, routes, wake::Subscription};
use crate::{BoxError, Origin, transport::tls};

const MAX_REQUEST_BYTES: usize = 1 << 20;

/// A port and a certificate for it.
pub(super) struct Listener {
    pub(super) origin: Origin,
    pub(super) ca_pem: String,
    socket: TcpListener,
    tls: TlsAcceptor,
}

/// Stops the server's thread when dropped.
#[derive(Debug)]
pub(super) struct Server {
    _stop: oneshot::Sender<()>,
}

impl Listener {
    pub(super) fn bind() -> Result<Self, BoxError> {
        let socket = TcpListener::bind((Ipv4Addr::LOCALHOST, 0))?;
        socket.set_nonblocking(true)?;
        let origin = format!("https://{}", socket.local_addr()?).parse()?;

        let mut authority = CertificateParams::default();
        authority.is_ca = IsCa::Ca(BasicConstraints::Constrained(0));
        authority.distinguished_name.push(DnType::CommonName, "agenttool-sdk sandbox");
        let authority = CertifiedIssuer::self_signed(authority, KeyPair::generate()?)?;
        let key = KeyPair::generate()?;
        let certificate = CertificateParams::new(["127.0.0.1".to_owned(), "localhost".to_owned()])?
            .signed_by(&key, &authority)?;
        let tls = ServerConfig::builder_with_provider(tls::provider())
            .with_safe_default_protocol_versions()?
            .with_no_client_auth()
            .with_single_cert(
                vec![certificate.into()],
                PrivatePkcs8KeyDer::from(key.serialize_der()).into(),
            )?;
        Ok(Self { origin, ca_pem: authority.pem(), socket, tls: Arc::new(tls).into() })
    }

    pub(super) fn serve(self, state: SharedState) -> Result<Server, BoxError> {
        let runtime = runtime::Builder::new_current_thread().enable_all().build()?;
        let socket = {
            let _inside = runtime.enter();
            tokio::net::TcpListener::from_std(self.socket)?
        };
        runtime.spawn(async move {
            while let Ok((stream, _)) = socket.accept().await {
                tokio::spawn(converse(stream, self.tls.clone(), state.clone()));
            }
        });
        let (_stop, stopped) = oneshot::channel();
        thread::Builder::new().name("sandbox".into()).spawn(move || runtime.block_on(stopped))?;
        Ok(Server { _stop })
    }
}

async fn converse(stream: TcpStream, tls: TlsAcceptor, state: SharedState) -> Result<(), BoxError> {
    stream.set_nodelay(true)?;
    let stream = TokioIo::new(tls.accept(stream).await?);
    let service = service_fn(move |request| respond(request, state.clone()));
    Ok(http1::Builder::new().serve_connection(stream, service).await?)
}

async fn respond(
    request: Request<Incoming>,
    state: SharedState,
) -> io::Result<Response<UnsyncBoxBody<Bytes, io::Error>>> {
    let (head, body) = request.into_parts();
    let body = Limited::new(body, MAX_REQUEST_BYTES).collect().await.map_err(io::Error::other)?;
    let request = Request::from_parts(head, body.to_bytes());
    let mut state = state.lock();
    let reply = routes::answer(&mut state, &request);
    let is_lost =
        |end: &mut String| request.method() == "POST" && request.uri().path().ends_with(&**end);
    match state.replies_to_lose.extract_if(.., is_lost).next() {
        Some(_) => Err(io::ErrorKind::ConnectionAborted.into()),
        None => {
            let (mut head, first) = reply.into_parts();
            let subscription = head.extensions.remove();
            Ok(Response::from_parts(head, reply_body(first, subscription)))
        }
    }
}

fn reply_body(first: Bytes, subscription: Option<Subscription>) -> UnsyncBoxBody<Bytes, io::Error> {
    let Some((frames, life)) =
        subscription.and_then(|open| Some((Arc::into_inner(open.frames)?, open.life)))
    else {
        return Full::new(first).map_err(io::Error::other).boxed_unsync();
    };
    let cut_at = Instant::now() + life;
    let later = stream::unfold(frames, move |mut frames| async move {
        let frame = timeout_at(cut_at, frames.recv()).await.ok().and_then(Result::ok);
        Some((frame.ok_or(io::ErrorKind::ConnectionAborted.into()), frames))
    });
    StreamBody::new(stream::iter([Ok(first)]).chain(later).map_ok(Frame::data)).boxed_unsync()
}
