use std::{
    collections::HashMap,
    fmt,
    path::PathBuf,
    sync::{Arc, Mutex, PoisonError},
    time::Duration,
};

use http::StatusCode;

use super::wake::WakeCache;
use crate::{
    Code, Credential, CredentialSource, Error, IdentityId, Origin, Result, Timestamp,
    transport::{Channel, Deadline, Https, HttpsOptions, Reply, Request, Transport},
};

/// A client for one AgentTool service. Clones share their connections.
///
/// Making one opens nothing: root certificates and the credential are loaded by the first call
/// that needs them. Calls need a tokio runtime with I/O and time enabled.
///
/// ```
/// use agenttool_sdk::{Client, CredentialSource};
///
/// let client = Client::builder("https://api.agenttool.dev".parse()?)
///     .credential(CredentialSource::env("AT_API_KEY")?)
///     .build();
/// # Ok::<(), agenttool_sdk::Error>(())
/// ```
#[derive(Clone)]
pub struct Client(Arc<Shared>);

#[derive(Clone)]
struct Shared {
    channel: Channel,
    credential: Option<CredentialSource>,
    timeout: Duration,
    clock: Clock,
    wake_cache: Arc<WakeCache>,
    signing_turns: Arc<Mutex<HashMap<IdentityId, Arc<tokio::sync::Mutex<()>>>>>,
}

type Clock = Arc<dyn Fn() -> Timestamp + Send + Sync>;

impl Client {
    /// The default time limit on a call.
    pub const DEFAULT_TIMEOUT: Duration = Duration::from_secs(10);

    /// Starts a client whose requests, and so whose credential, go to `origin` alone.
    pub fn builder(origin: Origin) -> ClientBuilder {
        ClientBuilder {
            origin,
            credential: None,
            timeout: Self::DEFAULT_TIMEOUT,
            https: HttpsOptions::default(),
            transport: None,
            clock: Arc::new(Timestamp::now),
        }
    }

    /// The service.
    pub fn origin(&self) -> &Origin {
        &self.0.channel.origin
    }

    /// The present, by the client's clock.
    pub fn now(&self) -> Timestamp {
        (self.0.clock)()
    }

    /// A client like this one, on the same connections, with another credential.
    #[must_use]
    pub fn with_credential(&self, source: impl Into<CredentialSource>) -> Self {
        Self(Arc::new(Shared { credential: Some(source.into()), ..Shared::clone(&self.0) }))
    }

    /// Sends once, and refuses a redirect.
    pub(super) async fn send(
        &self,
        request: Request,
        credential: Option<&Credential>,
        deadline: Deadline,
    ) -> Result<Reply> {
        let is_conditional = request.headers().contains_key(http::header::IF_NONE_MATCH);
        let reply = self.0.channel.send(request, credential, deadline).await?;
        if let (StatusCode::UNAUTHORIZED, Some(source)) = (reply.status, &self.0.credential) {
            source.forget();
        }
        reply.refuse_redirect(is_conditional).map(|()| reply)
    }

    /// The lock that keeps one signed request in flight for an identity.
    pub(super) fn signing_turn(&self, identity: IdentityId) -> Arc<tokio::sync::Mutex<()>> {
        self.0
            .signing_turns
            .lock()
            .unwrap_or_else(PoisonError::into_inner)
            .entry(identity)
            .or_default()
            .clone()
    }

    pub(super) fn wake_cache(&self) -> &WakeCache {
        &self.0.wake_cache
    }

    pub(super) fn deadline(&self) -> Deadline {
        Deadline::after(self.0.timeout)
    }

    pub(super) async fn credential(&self, deadline: Deadline) -> Result<Credential> {
        let source = self.0.credential.as_ref().ok_or_else(|| {
            let hint = "give the client one with `ClientBuilder::credential`";
            Error::new(Code::CredentialUnavailable, "this call needs a credential", hint)
        })?;
        source.find(self.origin(), deadline.remaining()).await
    }
}

impl fmt::Debug for Client {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Client").field("origin", self.origin()).finish_non_exhaustive()
    }
}

/// The settings of a [`Client`].
#[derive(Clone)]
#[must_use]
pub struct ClientBuilder {
    origin: Origin,
    credential: Option<CredentialSource>,
    timeout: Duration,
    https: HttpsOptions,
    transport: Option<Arc<dyn Transport>>,
    clock: Clock,
}

impl ClientBuilder {
    /// Sets the credential, or where to find it.
    pub fn credential(mut self, source: impl Into<CredentialSource>) -> Self {
        self.credential = Some(source.into());
        self
    }

    /// Sets the one time limit on each call, from finding the credential to the reply's last byte.
    pub fn timeout(mut self, timeout: Duration) -> Self {
        self.timeout = timeout;
        self
    }

    /// Trusts the authorities in this PEM file, as well as the system's.
    pub fn ca_file(mut self, path: impl Into<PathBuf>) -> Self {
        self.https.ca_files.push(path.into());
        self
    }

    /// Trusts the authorities in this PEM text, as well as the system's.
    pub fn ca_pem(mut self, pem: impl Into<String>) -> Self {
        self.https.ca_pems.push(pem.into());
        self
    }

    /// Ignores `HTTPS_PROXY` and `ALL_PROXY`. Plain HTTP always does.
    pub fn no_proxy(mut self) -> Self {
        self.https.no_proxy = true;
        self
    }

    /// Sends through the application's own transport, which then answers for TLS and proxies.
    pub fn transport(mut self, transport: impl Transport) -> Self {
        self.transport = Some(Arc::new(transport));
        self
    }

    /// Judges freshness by this clock and not the system's, to replay recorded replies.
    pub fn clock(mut self, now: impl Fn() -> Timestamp + Send + Sync + 'static) -> Self {
        self.clock = Arc::new(now);
        self
    }

    /// Makes the client.
    pub fn build(self) -> Client {
        let Self { origin, credential, timeout, https, transport, clock } = self;
        let transport = transport.unwrap_or_else(|| Arc::new(Https::new(&origin, https)));
        Client(Arc::new(Shared {
            channel: Channel { origin, transport },
            credential,
            timeout,
            clock,
            wake_cache: Arc::default(),
            signing_turns: Arc::default(),
        }))
    }
}

impl fmt::Debug for ClientBuilder {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("ClientBuilder").field("origin", &self.origin).finish_non_exhaustive()
    }
}
