//! Loopback servers that misbehave on cue.

use std::{
    io::{self, Read, Write},
    net::{TcpListener, TcpStream},
    sync::{Arc, Mutex},
    thread,
};

use rcgen::{CertificateParams, KeyPair};
use rustls::{ServerConfig, ServerConnection, StreamOwned, pki_types::PrivatePkcs8KeyDer};

pub(crate) struct Wire {
    pub(crate) origin: String,
    pub(crate) certificate: String,
    heads: Arc<Mutex<Vec<String>>>,
}

type Script = dyn Fn(&mut dyn Write) -> io::Result<()> + Send + Sync;

impl Wire {
    /// Reads each request's head over TLS, then runs `script`.
    pub(crate) fn tls(
        script: impl Fn(&mut dyn Write) -> io::Result<()> + Send + Sync + 'static,
    ) -> Self {
        Self::with_certificate(
            CertificateParams::new(["127.0.0.1".to_owned()]).unwrap(),
            Box::new(script),
        )
    }

    pub(crate) fn with_certificate(params: CertificateParams, script: Box<Script>) -> Self {
        let key = KeyPair::generate().unwrap();
        let certificate = params.self_signed(&key).unwrap();
        let key = PrivatePkcs8KeyDer::from(key.serialize_der()).into();
        #[expect(deprecated, reason = "ring is the provider that the SDK builds")]
        let config =
            ServerConfig::builder_with_provider(rustls::crypto::ring::default_provider().into());
        let config = config.with_safe_default_protocol_versions().unwrap().with_no_client_auth();
        let config =
            Arc::new(config.with_single_cert(vec![certificate.der().clone()], key).unwrap());
        let wire = Self::listen("https", move |socket, heads| {
            let mut stream =
                StreamOwned::new(ServerConnection::new(config.clone()).unwrap(), socket);
            read_head(&mut stream, heads)?;
            script(&mut stream)?;
            stream.conn.send_close_notify();
            stream.flush()
        });
        Self { certificate: certificate.pem(), ..wire }
    }

    pub(crate) fn plain(reply: String) -> Self {
        Self::listen("http", move |mut socket, heads| {
            read_head(&mut socket, heads)?;
            socket.write_all(reply.as_bytes())
        })
    }

    /// A proxy that tunnels every `CONNECT` to `origin`.
    pub(crate) fn proxy(origin: &str) -> Self {
        let address = origin.strip_prefix("https://").unwrap().to_owned();
        Self::listen("http", move |mut client, heads| {
            read_head(&mut client, heads)?;
            let mut server = TcpStream::connect(&address)?;
            client.write_all(b"HTTP/1.1 200 OK\r\n\r\n")?;
            let (mut from, mut to) = (client.try_clone()?, server.try_clone()?);
            thread::spawn(move || io::copy(&mut from, &mut to));
            io::copy(&mut server, &mut client).map(drop)
        })
    }

    fn listen(
        scheme: &str,
        serve: impl Fn(TcpStream, &Mutex<Vec<String>>) -> io::Result<()> + Send + Sync + 'static,
    ) -> Self {
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        let origin = format!("{scheme}://{}", listener.local_addr().unwrap());
        let (heads, serve) = (Arc::<Mutex<_>>::default(), Arc::new(serve));
        let seen = heads.clone();
        thread::spawn(move || {
            for socket in listener.incoming().flatten() {
                let (serve, seen) = (serve.clone(), seen.clone());
                thread::spawn(move || serve(socket, &seen));
            }
        });
        Self { origin, certificate: String::new(), heads }
    }

    /// The head of each request so far.
    pub(crate) fn requests(&self) -> Vec<String> {
        self.heads.lock().unwrap().clone()
    }
}

fn read_head(stream: &mut impl Read, heads: &Mutex<Vec<String>>) -> io::Result<()> {
    let (mut head, mut byte) = (Vec::new(), [0]);
    while !head.ends_with(b"\r\n\r\n") {
        stream.read_exact(&mut byte)?;
        head.extend(byte);
    }
    heads.lock().unwrap().push(String::from_utf8(head).unwrap());
    Ok(())
}

/// A whole HTTP reply. `headers` ends each line with CRLF.
pub(crate) fn reply(status: u16, headers: &str, body: &str) -> String {
    let length = body.len();
    format!(
        "HTTP/1.1 {status} X\r\ncontent-type: application/json\r\ncontent-length: {length}\r\n{headers}\r\n{body}"
    )
}

/// An origin at which nothing listens. Port 1 is outside the range that tests are given.
pub(crate) const CLOSED: &str = "https://127.0.0.1:1";
