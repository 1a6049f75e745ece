//! Fetching and wrapping the Wake, in turns with the official Python SDK.
//!
//! Both use one plain HTTP server on loopback, over a kept connection. It sends no ETag, so every
//! fetch reads and parses the whole Wake. A wrap takes the cached Wake and ends with the Anthropic
//! body as JSON bytes; no provider is called.

use std::{
    fs,
    sync::{
        Arc,
        atomic::{AtomicUsize, Ordering},
    },
    thread,
};

use agenttool_sdk::{
    Client, Credential, Origin,
    api::WakeRequest,
    providers::{Provider, Wrapper},
    transport::Bytes,
};
use axum::{Router, routing::get, serve::ListenerExt};
use serde_json::{Value, json};
use tokio::{
    net::TcpListener,
    runtime::{Builder, Runtime},
    task::JoinSet,
};

use crate::{
    Result,
    measure::verdict,
    python::{Python, compare},
};

const LINE: &str = "The \"deploy\" runs on Tuesdays, after the migration has been checked twice.\n";

pub(crate) fn wake() -> Result {
    let (origin, requests) = serve()?;
    let key: Credential = "at_bench".parse()?;
    let new_client = || Client::builder(origin.clone()).credential(key.clone()).build();
    let (client, runtime) = (new_client(), runtime()?);
    let wrapper = Wrapper::new(client.clone(), Provider::Anthropic);
    let request = WakeRequest { format: Provider::Anthropic.wake_format(), ..Default::default() };
    let bodies = [("1 KiB", body(1 << 10)), ("1 MiB", body(1 << 20))];

    let python = &mut Python::start("wake.py", &[origin.as_str()])?;
    if let Some(python) = python {
        bodies.iter().try_for_each(|(_, body)| python.tell(&body.to_string()))?;
    }
    let fetch = || runtime.block_on(client.refresh_wake(&request));
    let wrap = |text: &str| Ok(runtime.block_on(wrapper.wrap(text))?);
    println!("  (a Wake of {} bytes)", fetch()?.bytes().len());
    compare(python, "fetch the wake", 3.0, || Ok(fetch()?))?;
    for (size, body) in &bodies {
        let text = body.to_string();
        compare(python, &format!("wrap {size}, from JSON text"), 10.0, || wrap(&text))?;
        let from_value = || wrap(&serde_json::to_string(body)?);
        compare(python, &format!("wrap {size}, from a value"), 10.0, from_value)?;
    }

    let (cold, before) =
        (Wrapper::new(new_client(), Provider::Anthropic), requests.load(Ordering::SeqCst));
    let callers = (0..1000).map(|_| cold.clone()).map(|cold| async move { cold.wrap("{}").await });
    let wrapped = runtime.block_on(async { callers.collect::<JoinSet<_>>().join_all().await });
    wrapped.into_iter().try_for_each(|outcome| outcome.map(drop))?;
    let made = requests.load(Ordering::SeqCst) - before;
    println!(
        "{:<44} {made} request ({})",
        "1,000 concurrent cold callers",
        verdict(made == 1, 1.0)
    );

    let text = bodies[0].1.to_string();
    let resident_after = |calls| -> Result<_> {
        for _ in 0..calls {
            fetch()?;
            wrap(&text)?;
        }
        Ok(resident_mib())
    };
    if let Some(warm) = resident_after(1000)?
        && let Some(end) = resident_after(100_000)?
    {
        let (name, growth) = ("100,000 fetches and wraps", end - warm);
        println!("{name:<44} {warm:.1} MiB, then {growth:+.2} ({})", verdict(growth <= 1.0, 1.0));
    }
    Ok(())
}

fn runtime() -> Result<Runtime> {
    Ok(Builder::new_current_thread().enable_all().build()?)
}

/// A conversation of about `bytes`, in turns of about 1 KiB.
fn body(bytes: usize) -> Value {
    let turn =
        |at: usize| json!({ "role": (["user", "assistant"][at % 2]), "content": LINE.repeat(12) });
    let turns: Vec<_> = (0..bytes.div_ceil(turn(0).to_string().len() + 50)).map(turn).collect();
    json!({ "model": "m", "max_tokens": 64, "system": "Be brief.", "messages": turns })
}

/// Serves a Wake the size of a real one until the process ends, and counts the requests.
fn serve() -> Result<(Origin, Arc<AtomicUsize>)> {
    let system = json!([
        { "type": "text", "text": LINE.repeat(180), "cache_control": { "type": "ephemeral" } },
        { "type": "text", "text": LINE.repeat(80) },
    ]);
    let meta = json!({ "provider": "anthropic", "profile": "full", "cache_eligible": "explicit" });
    let wake = Bytes::from(json!({ "system": system, "_meta": meta }).to_string());
    let requests = Arc::new(AtomicUsize::new(0));
    let counted = requests.clone();
    let answer = move || {
        counted.fetch_add(1, Ordering::SeqCst);
        std::future::ready((
            [("content-type", "application/vnd.agenttool.wake+json")],
            wake.clone(),
        ))
    };

    let runtime = runtime()?;
    let listener = runtime.block_on(TcpListener::bind("127.0.0.1:0"))?;
    let origin = Origin::allowing_loopback_http(&format!("http://{}", listener.local_addr()?))?;
    let listener = listener.tap_io(|stream| drop(stream.set_nodelay(true)));
    let server = axum::serve(listener, Router::new().route("/v1/wake", get(answer)));
    thread::spawn(move || runtime.block_on(server.into_future()));
    Ok((origin, requests))
}

/// This process's resident memory, the server's included, where Linux reports it.
fn resident_mib() -> Option<f64> {
    let status = fs::read_to_string("/proc/self/status").ok()?;
    let line = status.lines().find_map(|line| line.strip_prefix("VmRSS:"))?;
    Some(line.split_whitespace().next()?.parse::<f64>().ok()? / 1024.0)
}
