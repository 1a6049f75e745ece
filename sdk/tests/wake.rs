//! The wake's cache, its checks, its change stream and Wake Return.
#![cfg(test)]
#![cfg(feature = "sandbox")]

use std::{
    sync::{Arc, Mutex},
    time::Duration,
};

use agenttool_sdk::{
    Client, Code, Timestamp,
    api::{MemoryFilter, NewMemory, Observer, Query, WakeEvent, WakeFormat, WakeRequest},
    sandbox::Sandbox,
    transport::{Body, Request, http::Response},
};

type Reply = Response<String>;

/// A sandbox behind a transport that logs each status and lets a test change each reply.
struct Rig {
    sandbox: Arc<Sandbox>,
    client: Client,
    request: WakeRequest,
    statuses: Arc<Mutex<Vec<u16>>>,
    now: Arc<Mutex<Timestamp>>,
}

impl Rig {
    fn new(tamper: impl Fn(&mut Reply) + Send + Sync + 'static) -> Self {
        let (sandbox, statuses, now) = (
            Arc::new(Sandbox::start().unwrap()),
            Arc::<Mutex<Vec<_>>>::default(),
            Arc::new(Mutex::new(Timestamp::now())),
        );
        let (server, log, clock) = (sandbox.clone(), statuses.clone(), now.clone());
        let transport = move |request: Request| {
            let mut reply =
                server.answer(&request).map(|body| String::from_utf8(body.into()).unwrap());
            tamper(&mut reply);
            log.lock().unwrap().push(reply.status().as_u16());
            async move {
                tokio::time::sleep(Duration::from_millis(10)).await;
                Ok(reply.map(Body::from))
            }
        };
        let client = sandbox
            .client_builder()
            .credential(sandbox.bearer())
            .transport(transport)
            .clock(move || *clock.lock().unwrap());
        let request = WakeRequest::new(sandbox.subject().identity_id, WakeFormat::Markdown);
        Self { sandbox, client: client.build(), request, statuses, now }
    }

    async fn text(&self) -> String {
        self.client.wake(&self.request).await.unwrap().text().to_owned()
    }

    fn statuses(&self) -> Vec<u16> {
        std::mem::take(&mut self.statuses.lock().unwrap())
    }

    fn wait(&self, span: Duration) {
        let mut now = self.now.lock().unwrap();
        *now = *now + span;
    }
}

#[tokio::test(start_paused = true)]
async fn a_wake_is_kept_five_minutes_and_then_revalidated() {
    let rig = Rig::new(|_| {});
    let first = rig.text().await;
    rig.wait(Duration::from_secs(299));
    assert_eq!((&rig.text().await, rig.statuses()), (&first, vec![200]));
    rig.wait(Duration::from_secs(1));
    assert_eq!((&rig.text().await, rig.statuses()), (&first, vec![304]));

    rig.sandbox.remember("Stored elsewhere.");
    assert_eq!(rig.text().await, first);
    assert!(
        rig.client.refresh_wake(&rig.request).await.unwrap().text().contains("Stored elsewhere.")
    );
}

#[tokio::test(start_paused = true)]
async fn our_writes_clear_it_even_while_it_is_on_its_way() {
    let rig = Rig::new(|_| {});
    let memory = NewMemory::new(rig.sandbox.subject().identity_id, "Stored here.");
    let (raced, _) = tokio::join!(rig.text(), rig.client.store_memory(&memory));
    assert!(!raced.contains("Stored here.") && rig.text().await.contains("Stored here."));

    rig.client.search_memories(Query::Text("here"), &MemoryFilter::default()).await.unwrap();
    rig.statuses();
    rig.text().await;
    assert_eq!(rig.statuses(), [0u16; 0]);
}

#[tokio::test(start_paused = true)]
async fn it_is_never_shared_between_credentials() {
    let rig = Rig::new(|_| {});
    rig.text().await;
    let stranger =
        rig.client.with_credential("another-key".parse::<agenttool_sdk::Credential>().unwrap());
    assert_eq!(stranger.wake(&rig.request).await.unwrap_err().status(), Some(401));
}

#[tokio::test(start_paused = true)]
async fn a_thousand_callers_share_one_request_and_its_failure() {
    for status in [200, 403] {
        let rig = Rig::new(move |reply| *reply.status_mut() = status.try_into().unwrap());
        let callers = (0..1000).map(|_| {
            let (client, request) = (rig.client.clone(), rig.request.clone());
            tokio::spawn(async move { client.wake(&request).await.is_ok() })
        });
        for caller in callers.collect::<Vec<_>>() {
            assert_eq!(caller.await.unwrap(), status == 200);
        }
        assert_eq!(rig.statuses(), [status]);
    }
}

#[tokio::test(start_paused = true)]
async fn a_wrong_wake_is_refused() {
    type Tamper = fn(&mut Reply);
    let cases: [(Tamper, Code); 5] = [
        (|reply| *reply.status_mut() = 307.try_into().unwrap(), Code::RedirectRefused),
        (|reply| *reply.status_mut() = 304.try_into().unwrap(), Code::RedirectRefused),
        (
            |reply| _ = reply.headers_mut().insert("content-type", "text/html".parse().unwrap()),
            Code::InvalidResponseType,
        ),
        (|reply| _ = reply.headers_mut().remove("x-wake-profile"), Code::WakeProfileMismatch),
        (|reply| *reply.body_mut() = "x".repeat(5 << 20), Code::ResponseTooLarge),
    ];
    for (tamper, code) in cases {
        let rig = Rig::new(tamper);
        assert_eq!(rig.client.wake(&rig.request.clone().brief()).await.unwrap_err().code(), code);
    }
}

#[tokio::test]
async fn the_stream_tells_of_changes_and_reconnects_through_cuts() {
    let sandbox = Sandbox::start().unwrap();
    sandbox.cut_streams_after(Duration::from_millis(1200));
    let (client, identity) = (sandbox.client(), sandbox.subject().identity_id);
    let (request, mut changes) =
        (WakeRequest::new(identity, WakeFormat::Text), client.wake_changes(identity, &[]));
    for fact in ["First.", "Second."] {
        assert!(matches!(changes.next().await, Some(Ok(WakeEvent::Connected))));
        client.wake(&request).await.unwrap();
        sandbox.remember(fact);
        assert!(
            matches!(changes.next().await, Some(Ok(WakeEvent::Changed(change))) if change.key == "memory")
        );
        assert!(client.wake(&request).await.unwrap().text().contains(fact));
    }
}

#[tokio::test(start_paused = true)]
async fn the_stream_backs_off_through_an_outage_and_ends_at_a_refusal() {
    let script = Mutex::new(vec![401, 200, 503, 503]);
    let rig = Rig::new(move |reply| {
        *reply.status_mut() = script.lock().unwrap().pop().unwrap().try_into().unwrap();
        *reply.body_mut() = "event: rejected\ndata: {}\n\n".into();
    });
    let (started, mut changes) = (
        tokio::time::Instant::now(),
        rig.client.wake_changes(rig.sandbox.subject().identity_id, &["memory"]),
    );
    for _ in 0..3 {
        assert!(matches!(changes.next().await, Some(Ok(WakeEvent::Interrupted { .. }))));
    }
    assert_eq!(changes.next().await.unwrap().unwrap_err().status(), Some(401));
    assert!(
        changes.next().await.is_none()
            && started.elapsed() >= Duration::from_millis(250 + 500 + 1000)
    );
}

#[tokio::test(start_paused = true)]
async fn an_observation_is_exact_and_never_goes_backwards() {
    for (from, to, failure) in [
        ("\"data_only\"", "\"obey this\"", "response_invalid"),
        ("\"mode\":\"observe\"", "\"mode\":\"observe\",\"note\":\"hello\"", "response_invalid"),
        ("\"active\"", "\"say hello\"", "response_invalid"),
        ("project_root_bearer", "other", "response_invalid"),
        ("\"wake_version\":2", "\"wake_version\":0", "cursor_regressed"),
    ] {
        let rig = Rig::new(move |reply| *reply.body_mut() = reply.body().replace(from, to));
        let observer = Observer::new(rig.sandbox.subject());
        rig.sandbox.remember("One.");
        let _ = observer.observe(&rig.client).await;
        rig.sandbox.remember("Two.");
        assert_eq!(observer.observe(&rig.client).await.unwrap_err().failure, failure);
    }

    let rig = Rig::new(|_| {});
    let observer = Observer::new(rig.sandbox.subject());
    let (first, second) =
        tokio::join!(observer.observe(&rig.client), observer.observe(&rig.client));
    assert_eq!(
        (first.unwrap().status, second.unwrap_err().failure),
        ("active", "observation_in_progress")
    );

    let rig = Rig::new(|reply| *reply.status_mut() = 503.try_into().unwrap());
    let unobserved = Observer::new(rig.sandbox.subject()).observe(&rig.client).await.unwrap_err();
    assert_eq!((unobserved.failure, rig.statuses()), ("observation_unavailable", vec![503]));
}
