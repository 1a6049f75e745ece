//! A small stand-in for bot-relay-mcp, with its limits and faults on cue.

use std::{
    collections::HashSet,
    io::{self, BufRead, BufReader, Read, Write},
    net::{Shutdown, TcpListener, TcpStream},
    sync::{Arc, Mutex, MutexGuard},
    thread,
    time::Instant,
};

use serde_json::{Value, json};

use super::wire::reply;

pub(crate) struct FakeRelay {
    pub(crate) url: String,
    state: Arc<Mutex<State>>,
}

#[derive(Default)]
pub(crate) struct State {
    /// The tool or method of each request, and when it came.
    pub(crate) log: Vec<(String, Instant)>,
    /// Given in answer to everything, if set. An empty one is a daemon that is down.
    pub(crate) fault: Option<String>,
    pub(crate) refuses_push: bool,
    pub(crate) secret: Option<String>,
    pub(crate) sessions: usize,
    pub(crate) streams: Vec<TcpStream>,
    pub(crate) names: HashSet<String>,
    messages: Vec<Value>,
}

pub(crate) fn token_of(agent: &str) -> String {
    format!("token-of-{agent}")
}

impl FakeRelay {
    pub(crate) fn start() -> Self {
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        let url = format!("http://{}/mcp", listener.local_addr().unwrap());
        let state = Arc::<Mutex<State>>::default();
        let shared = state.clone();
        thread::spawn(move || {
            for socket in listener.incoming().flatten() {
                let state = shared.clone();
                thread::spawn(move || serve(socket, &state));
            }
        });
        Self { url, state }
    }

    pub(crate) fn state(&self) -> MutexGuard<'_, State> {
        self.state.lock().unwrap()
    }

    pub(crate) fn times_of(&self, request: &str) -> Vec<Instant> {
        self.state().log.iter().filter(|(name, _)| name == request).map(|(_, at)| *at).collect()
    }

    pub(crate) fn go_down(&self) {
        let mut state = self.state();
        state.fault = Some(String::new());
        state.streams.drain(..).for_each(|stream| _ = stream.shutdown(Shutdown::Both));
    }
}

fn serve(mut socket: TcpStream, state: &Mutex<State>) -> io::Result<()> {
    let (mut reader, mut head) = (BufReader::new(socket.try_clone()?), String::new());
    while reader.read_line(&mut head)? > 2 {}
    let header = |name| head.lines().find_map(|line| line.strip_prefix(name)?.strip_prefix(": "));
    let mut body = vec![0; header("content-length").map_or(0, |length| length.parse().unwrap())];
    reader.read_exact(&mut body)?;
    let body: Value = serde_json::from_slice(&body).unwrap_or_default();
    let verb = head.split(' ').next().unwrap_or_default();
    let name = body["params"]["name"].as_str().or(body["method"].as_str()).unwrap_or(verb);

    let mut state = state.lock().unwrap();
    state.log.push((name.to_owned(), Instant::now()));
    let result = |headers: &str, result: Value| {
        let body = json!({ "jsonrpc": "2.0", "id": 1, "result": result });
        reply(200, &format!("connection: close\r\n{headers}"), &body.to_string())
    };
    let bearer = header("authorization").and_then(|value| value.strip_prefix("Bearer "));
    let answer = match name {
        _ if state.fault.is_some() => state.fault.clone().unwrap(),
        _ if bearer != state.secret.as_deref() => reply(401, "connection: close\r\n", "{}"),
        "initialize" if state.refuses_push => reply(503, "connection: close\r\n", "{}"),
        "initialize" => {
            state.sessions += 1;
            result("mcp-session-id: session\r\n", json!({}))
        }
        "DELETE" => {
            state.sessions -= 1;
            result("", json!({}))
        }
        "GET" => {
            state.streams.push(socket.try_clone()?);
            "HTTP/1.1 200 OK\r\ncontent-type: text/event-stream\r\n\r\n: keepalive\n\n".to_owned()
        }
        _ if name.contains('/') => result("", json!({})),
        tool => {
            let said = state.call(tool, &body["params"]["arguments"], header("x-agent-token"));
            let content = json!([{ "type": "text", "text": said.to_string() }]);
            result("", json!({ "content": content, "isError": said.get("error_code").is_some() }))
        }
    };
    socket.write_all(answer.as_bytes())
}

impl State {
    pub(crate) fn deliver(&mut self, from: &str, to: &str, content: &str) -> String {
        let id = format!("m{}", self.messages.len());
        self.messages.push(json!({ "id": id, "from_agent": from, "to_agent": to, "content": content, "priority": "normal", "created_at": "2027-01-02T10:00:00.000Z" }));
        self.streams.retain_mut(|stream| stream.write_all(b"event: message\ndata: {}\n\n").is_ok());
        id
    }

    fn call(&mut self, tool: &str, arguments: &Value, token: Option<&str>) -> Value {
        let text = |name| arguments[name].as_str().unwrap_or_default();
        let agent = [text("agent_name"), text("from"), text("name")].concat();
        let own = self.messages.iter_mut().filter(|message| message["to_agent"] == agent);
        let (pending, resolved): (Vec<_>, Vec<_>) =
            own.partition(|message| message["resolved_at"].is_null());
        match tool {
            "register_agent" if self.names.insert(agent.clone()) => {
                json!({ "agent_token": token_of(&agent) })
            }
            "register_agent" => json!({ "error_code": "NAME_COLLISION_ACTIVE" }),
            _ if token != Some(&token_of(&agent)) => {
                json!({ "error_code": "AUTH_FAILED", "error": token })
            }
            "peek_inbox_version" => {
                json!({ "mailbox_id": "box", "epoch": "one", "last_seq": 0, "total_messages_count": pending.len() + resolved.len(), "total_unread_count": pending.len() })
            }
            "get_messages" => {
                assert_eq!((&arguments["peek"], text("since")), (&json!(true), "all"));
                let limit = arguments["limit"].as_u64().filter(|limit| *limit <= 100).unwrap();
                json!({ "messages": pending.iter().rev().take(limit as usize).collect::<Vec<_>>() })
            }
            "resolve_messages" => {
                let ids =
                    arguments["message_ids"].as_array().filter(|ids| ids.len() <= 100).unwrap();
                let resolved = pending
                    .into_iter()
                    .filter(|message| ids.contains(&message["id"]))
                    .map(|message| {
                        message["resolved_at"] = "now".into();
                        message["id"].clone()
                    });
                json!({ "resolved_ids": resolved.collect::<Vec<_>>() })
            }
            _ => json!({ "message_id": self.deliver(&agent, text("to"), text("content")) }),
        }
    }
}
