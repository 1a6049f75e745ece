//! From a send to its wake line, a watcher at rest, and peeks as mail piles up.

use std::{
    env,
    fs::{self, File},
    io::{BufRead, BufReader, Lines},
    path::Path,
    process::{Child, ChildStdout, Command, Stdio},
    thread,
    time::{Duration, Instant},
};

use agenttool_sdk::{
    ExposeSecret,
    journal::Journal,
    mailbox::{AgentName, Letter, Mailbox, Relay, Status},
};
use notify::Watcher;
use serde_json::json;

use crate::{
    Result,
    measure::{Goal, connect, median, per_call, race, run, system, verdict},
    session::Session,
};

pub(crate) const NOTIFY_FLAG: &str = "--notify-of";
const ROUNDS: usize = 201;
/// So that each side is asleep when it is called on, as an idle agent's watcher is.
const REST: Duration = Duration::from_millis(10);

/// A process that prints a line for each wake.
struct Listener(Child, Lines<BufReader<ChildStdout>>);

impl Listener {
    fn start(command: &mut Command) -> Result<Self> {
        let mut child = command.stdout(Stdio::piped()).spawn()?;
        let lines = BufReader::new(child.stdout.take().ok_or("no stdout")?).lines();
        thread::sleep(Duration::from_millis(500));
        Ok(Self(child, lines))
    }

    /// The time from the start of `cause` to the line, whenever `cause` itself ends.
    fn time<T: Send>(&mut self, cause: impl FnOnce() -> Result<T> + Send) -> Result<(Duration, T)> {
        thread::scope(|scope| {
            let caused = scope.spawn(|| {
                thread::sleep(REST);
                (Instant::now(), cause())
            });
            self.1.next().ok_or("the watcher ended")??;
            let heard = Instant::now();
            let (started, outcome) = caused.join().map_err(|_| "the sender panicked")?;
            Ok((heard - started, outcome?))
        })
    }

    fn report_rest(&self) -> Result {
        let process = Path::new("/proc").join(self.0.id().to_string());
        if !process.exists() {
            return Ok(());
        }
        let cpu = || -> Result<Duration> {
            let of_thread = |entry: fs::DirEntry| {
                fs::read_to_string(entry.path().join("schedstat"))
                    .ok()?
                    .split(' ')
                    .next()?
                    .parse::<u64>()
                    .ok()
            };
            Ok(Duration::from_nanos(
                fs::read_dir(process.join("task"))?.flatten().filter_map(of_thread).sum(),
            ))
        };
        let (before, span) = (cpu()?, Duration::from_secs(9));
        thread::sleep(span);
        let percent = cpu()?.saturating_sub(before).div_duration_f64(span) * 100.0;
        let status = fs::read_to_string(process.join("status"))?;
        let kib =
            status.lines().find_map(|line| line.strip_prefix("VmRSS:")?.trim().strip_suffix(" kB"));
        let mib = kib.ok_or("no VmRSS")?.parse::<f64>()? / 1024.0;
        println!("at rest: {mib:.1} MiB ({}), {percent:.4}% of a core", verdict(mib <= 12.0, 12.0));
        Ok(())
    }
}

impl Drop for Listener {
    fn drop(&mut self) {
        let _ = self.0.kill().and_then(|()| self.0.wait());
    }
}

/// The yardstick's listening half: a line whenever a file in `folder` is closed after writing.
pub(crate) fn print_notifications(folder: &str) -> Result {
    let mask = notify::Config::default().with_event_kinds(notify::EventKindMask::ACCESS_CLOSE);
    let mut watcher = notify::RecommendedWatcher::new(|_| println!("touched"), mask)?;
    watcher.watch(folder.as_ref(), notify::RecursiveMode::NonRecursive)?;
    loop {
        thread::park();
    }
}

pub(crate) fn wake() -> Result {
    let kept = tempfile::tempdir()?;
    let (home, marker) = (kept.path(), kept.path().join("bare/marker"));
    fs::create_dir(home.join("bare"))?;
    let mut bare =
        Listener::start(Command::new(env::current_exe()?).arg(NOTIFY_FLAG).arg(home.join("bare")))?;
    let mut ours = Listener::start(&mut connect(home, "watch --journal mail.db --agent worker"))?;
    let mut journal = Journal::open(home.join("mail.db"))?;
    let mut server = Session::open(connect(home, "mcp --mail --journal mail.db --agent lead"))?;
    let (lead, worker): (AgentName, AgentName) = ("lead".parse()?, "worker".parse()?);

    for bytes in [200, Letter::MAX_BYTES] {
        let text = crate::context::prose(bytes);
        fs::write(home.join("letter"), &text)?;
        let mut times = [(); 5].map(|()| Vec::new());
        for _ in 0..ROUNDS {
            times[0].push(bare.time(|| Ok(File::create(&marker).map(drop)?))?.0);
            let mut touch = system(home, "touch", "bare/marker")?;
            times[1].push(bare.time(|| run(&mut touch))?.0);
            for (way, times) in times[2..].iter_mut().enumerate() {
                let mut send =
                    connect(home, "mail send --journal mail.db --agent lead --to worker");
                send.stdin(File::open(home.join("letter"))?);
                let (time, _) = ours.time(|| match way {
                    0 => Ok(journal.send(&lead, &Letter::new(worker.clone(), &text)?)?),
                    1 => server.call("send_message", json!({ "to": worker, "content": text })),
                    _ => run(&mut send),
                })?;
                times.push(time);
                let ids = journal
                    .read(&worker, Status::Pending, 1)?
                    .into_iter()
                    .map(|message| message.id);
                journal.resolve(&worker, &ids.collect::<Vec<_>>())?;
            }
        }
        let [call, touch, library, mcp, command] = times.map(median);
        let goal = Goal::AtMostTimes(3.0);
        println!(
            "{bytes} B, library send to wake line {library:.2?}; bare notification {call:.2?}  {}",
            goal.judge(library, call)
        );
        println!(
            "{bytes} B, `mail send` to wake line {command:.2?}; `touch` to notification {touch:.2?}  {}",
            goal.judge(command, touch)
        );
        println!("{bytes} B, MCP send_message to wake line {mcp:.2?}");
    }
    ours.report_rest()
}

pub(crate) fn peek() -> Result {
    let worker: AgentName = "worker".parse()?;
    for count in [100, 1_000_000] {
        let home = tempfile::tempdir()?;
        let path = home.path().join("mail.db");
        Journal::open(&path)?;
        // Straight into the tables, since a million synced sends would take a quarter of an hour.
        rusqlite::Connection::open(&path)?.execute_batch(&format!(
            "PRAGMA cache_size = -200000;
             WITH RECURSIVE n (i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n WHERE i < {count})
             INSERT INTO messages SELECT i, lower(hex(randomblob(18))), 'lead', 'worker', 'normal',
                 '2027-01-01T00:00:00.000Z', i, iif(i % 2, NULL, '2027-01-01T00:00:00.000Z'), hex(randomblob(50)) FROM n;
             INSERT INTO mailboxes VALUES ('worker', {count}, {count} / 2, {count})"
        ))?;
        let [mut peek, mut read] = ["peek", "read --limit 20"].map(|verb| {
            connect(home.path(), &format!("mail {verb} --journal mail.db --agent worker"))
        });
        let [peek, read] =
            race(100, [&mut || run(&mut peek).map(drop), &mut || run(&mut read).map(drop)])?;
        let mut journal = Journal::open(&path)?;
        let library = per_call(|| Ok(journal.peek(&worker)?))?;
        let mut server =
            Session::open(connect(home.path(), "mcp --mail --journal mail.db --agent worker"))?;
        let mcp = per_call(|| server.call("peek_inbox_version", json!({})))?;
        let send = per_call(|| Ok(journal.send(&worker, &Letter::new(worker.clone(), "text")?)?))?;
        println!(
            "{count:>7} stored: peek {library:.2?}, by MCP {mcp:.2?}, `mail peek` {peek:.2?}; `mail read` of 20 {read:.2?}; synced send {send:.2?}"
        );
    }
    Ok(())
}

/// Against a real daemon, whose limit on requests a minute must be raised to 2,000.
pub(crate) fn relay() -> Result {
    let Ok(url) = env::var("BENCH_RELAY") else {
        println!(
            "skipped: set BENCH_RELAY to the /mcp endpoint of a bot-relay-mcp on this machine"
        );
        return Ok(());
    };
    let (home, runtime) =
        (tempfile::tempdir()?, tokio::runtime::Builder::new_current_thread().enable_all().build()?);
    let register = |role: &str| -> Result<_> {
        let (relay, agent) = (Relay::at(&url)?, format!("{role}-{}", std::process::id()).parse()?);
        let token = runtime.block_on(relay.register(&agent, role))?;
        Ok((Mailbox::on_relay(relay.token(token.clone()), agent), token))
    };
    let ((watched, token), (bare, _)) = (register("watched")?, register("bare")?);
    let line = format!("watch --relay {url} --credential-env TOKEN --agent {}", watched.agent());
    let mut ours =
        Listener::start(connect(home.path(), &line).env("TOKEN", token.expose_secret()))?;
    let mut stream = runtime.block_on(subscribe(&url, bare.agent()))?;

    let mut times = [(); 2].map(|()| Vec::new());
    let send =
        async |mailbox: &Mailbox| mailbox.send(Letter::new(mailbox.agent().clone(), "text")?).await;
    for _ in 0..ROUNDS / 2 {
        let (time, id) = ours.time(|| Ok(runtime.block_on(send(&watched))?))?;
        times[0].push(time);
        runtime.block_on(watched.resolve(vec![id]))?;
        thread::sleep(REST);
        let started = Instant::now();
        let heard = async {
            while !stream.chunk().await?.ok_or("the stream ended")?.starts_with(b"event") {}
            bare.peek().await?;
            Result::Ok(started.elapsed())
        };
        let (sent, heard) = runtime.block_on(async { tokio::join!(send(&bare), heard) });
        times[1].push(heard?);
        runtime.block_on(bare.resolve(vec![sent?]))?;
    }
    let [time, floor] = times.map(median);
    println!(
        "send to wake line {time:.2?}; a bare push plus one peek {floor:.2?} ({:.2} x)",
        time.div_duration_f64(floor)
    );
    ours.report_rest()
}

async fn subscribe(url: &str, agent: &AgentName) -> Result<reqwest::Response> {
    #[expect(deprecated, reason = "ring is the provider that the SDK builds")]
    let _ = rustls::crypto::ring::default_provider().install_default();
    let client = reqwest::Client::builder().no_proxy().build()?;
    let request = |method| {
        client.request(method, url).header("accept", "application/json, text/event-stream")
    };
    let post = |method: &str, params| {
        request(reqwest::Method::POST)
            .json(&json!({ "jsonrpc": "2.0", "id": 1, "method": method, "params": params }))
    };
    let opened = post("initialize", crate::session::hello()).send().await?;
    let session = opened.headers().get("mcp-session-id").ok_or("no session")?;
    let subscribe = post("resources/subscribe", json!({ "uri": format!("relay://inbox/{agent}") }));
    subscribe.header("mcp-session-id", session).send().await?.bytes().await?;
    Ok(request(reqwest::Method::GET)
        .header("mcp-session-id", session)
        .send()
        .await?
        .error_for_status()?)
}
