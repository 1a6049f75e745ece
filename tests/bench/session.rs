//! An MCP session that stays open, so that a call is timed without the server's start.

use std::{
    io::{BufRead, BufReader, Write},
    process::{Child, ChildStdout, Command, Stdio},
};

use serde_json::{Value, json};

use crate::Result;

pub(crate) struct Session(Child, BufReader<ChildStdout>);

pub(crate) fn hello() -> Value {
    json!({ "protocolVersion": "2025-06-18", "capabilities": {}, "clientInfo": { "name": "bench", "version": "1" } })
}

pub(crate) fn request(method: &str, params: Value) -> String {
    format!("{}\n", json!({ "jsonrpc": "2.0", "id": 1, "method": method, "params": params }))
}

impl Session {
    pub(crate) fn open(mut server: Command) -> Result<Self> {
        let mut child = server.stdin(Stdio::piped()).stdout(Stdio::piped()).spawn()?;
        let replies = BufReader::new(child.stdout.take().ok_or("no stdout")?);
        let mut session = Self(child, replies);
        session.exchange(&request("initialize", hello()))?;
        Ok(session)
    }

    /// The reply's line, unless it is a failure.
    pub(crate) fn call(&mut self, tool: &str, arguments: Value) -> Result<String> {
        let reply =
            self.exchange(&request("tools/call", json!({ "name": tool, "arguments": arguments })))?;
        if reply.contains(r#""isError":false"#) { Ok(reply) } else { Err(reply.into()) }
    }

    pub(crate) fn exchange(&mut self, line: &str) -> Result<String> {
        self.0.stdin.as_mut().ok_or("no stdin")?.write_all(line.as_bytes())?;
        let mut reply = String::new();
        self.1.read_line(&mut reply)?;
        Ok(reply)
    }
}

impl Drop for Session {
    fn drop(&mut self) {
        // Waiting closes its stdin, which ends it.
        let _ = self.0.wait();
    }
}
