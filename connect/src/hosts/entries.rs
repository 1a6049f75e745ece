//! The entries that start us from a host's settings, and how to know them again.

use agenttool_sdk::{Code, Error, Result, shell};
use serde_json::{Map, Value, json};

use super::{HookForm, Host, McpForm, settings::Part};

/// What an MCP server may need, beyond the credential, from a host that filters its environment.
const AMBIENT_VARIABLES: [&str; 9] = [
    "DBUS_SESSION_BUS_ADDRESS",
    "XDG_RUNTIME_DIR",
    "SSL_CERT_FILE",
    "SSL_CERT_DIR",
    "HTTPS_PROXY",
    "https_proxy",
    "ALL_PROXY",
    "NO_PROXY",
    "no_proxy",
];

/// How a hook's argument vector is written.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Spelling {
    /// As `command` and `args` where the host takes them.
    Args,
    /// As one shell line. Cursor runs Claude Code's hooks too, and knows no `args`.
    Line,
}

impl Host {
    fn event(&self, part: Part) -> &'static str {
        match (part, &self.hook) {
            (Part::Mail, _) => self.mail.event(),
            (_, HookForm::Flat) => "sessionStart",
            _ => "SessionStart",
        }
    }

    /// The JSON pointer to the list that this hook is in.
    pub(super) fn hook_list(&self, part: Part) -> String {
        format!("/hooks/{}", self.event(part))
    }

    /// The object that runs `argv`.
    pub(super) fn handler(&self, part: Part, argv: &[String], spelling: Spelling) -> Result<Value> {
        let takes_args = matches!(self.hook, HookForm::Grouped { takes_args: true, .. });
        let mut handler = Map::new();
        if let HookForm::Grouped { name, .. } = self.hook {
            handler.extend(name.map(|name| ("name".to_owned(), name.into())));
            handler.insert("type".into(), "command".into());
        }
        if takes_args && (spelling == Spelling::Args || cfg!(windows)) {
            handler.extend([("command".into(), json!(argv[0])), ("args".into(), json!(argv[1..]))]);
        } else if cfg!(windows) {
            let message = format_args!("{} hooks are written for a POSIX shell", self.title);
            return Err(Error::new(
                Code::UnsupportedHookPlatform,
                message,
                "use the MCP server, or run the host under WSL",
            ));
        } else {
            // With the shell out of the way, a watcher's parent is the host that it must end with.
            let exec = if part == Part::Mail && !self.mail.ends_a_turn() { "exec " } else { "" };
            handler.insert("command".into(), format!("{exec}{}", shell_line(argv)).into());
        }
        if let (Part::Mail, Value::Object(settings)) = (part, self.mail.settings()) {
            handler.extend(settings);
        } else if let HookForm::Grouped { numbers, .. } = self.hook {
            handler.extend(numbers.iter().map(|&(key, number)| (key.to_owned(), number.into())));
        }
        Ok(handler.into())
    }

    /// A whole settings document with only this hook in it.
    pub(crate) fn hook_fragment(
        &self,
        part: Part,
        argv: &[String],
        spelling: Spelling,
    ) -> Result<Value> {
        let (handler, event) = (self.handler(part, argv, spelling)?, self.event(part));
        Ok(match self.hook {
            HookForm::Flat => json!({ "version": 1, "hooks": { event: [handler] } }),
            HookForm::Grouped { matcher: Some(matcher), .. } if event == "SessionStart" => {
                json!({ "hooks": { event: [{ "matcher": matcher, "hooks": [handler] }] } })
            }
            HookForm::Grouped { .. } => json!({ "hooks": { event: [{ "hooks": [handler] }] } }),
        })
    }

    /// What follows the program in this hook's line.
    pub(super) fn hook_words(&self, part: Part) -> Vec<&'static str> {
        (part == Part::Mail)
            .then_some("mail")
            .into_iter()
            .chain(["hook", "--harness", self.name])
            .collect()
    }

    /// The pointer to the hook that `install` wrote, and its argument vector.
    pub(crate) fn find_hook(&self, part: Part, settings: &Value) -> Option<(String, Vec<String>)> {
        let items = |pointer: String| {
            let count = settings.pointer(&pointer).and_then(Value::as_array).map_or(0, Vec::len);
            (0..count).map(move |index| format!("{pointer}/{index}"))
        };
        let handlers = |item: String| match self.hook {
            HookForm::Flat => vec![item],
            HookForm::Grouped { .. } => items(item + "/hooks").collect(),
        };
        let words = self.hook_words(part);
        items(self.hook_list(part)).flat_map(handlers).find_map(|pointer| {
            let argv = argv_of(settings.pointer(&pointer)?)?;
            // One that names its own folder was written by hand, from `adapter`.
            let is_ours = is_our_program(&argv)
                && argv.get(1..=words.len())? == words
                && !argv.iter().any(|word| word == "--dir");
            is_ours.then_some((pointer, argv))
        })
    }

    /// The MCP entry that runs `argv`, passing on the variables that hold credentials.
    pub(crate) fn server(&self, argv: &[String], variables: &[&str]) -> Value {
        let McpForm::Json { is_typed, variable: [before, after], expands, .. } = self.mcp else {
            let names: Vec<_> = variables.iter().chain(&AMBIENT_VARIABLES).collect();
            return json!({ "command": argv[0], "args": argv[1..], "env_vars": names });
        };
        let mut server = if is_typed { json!({ "type": "stdio" }) } else { json!({}) };
        (server["command"], server["args"]) =
            match argv.iter().any(|word| word.contains(expands)) && cfg!(unix) {
                true => (json!("/bin/sh"), json!(["-c", format!("exec {}", shell_line(argv))])),
                false => (json!(argv[0]), json!(argv[1..])),
            };
        for name in variables {
            server["env"][name] = format!("{before}{name}{after}").into();
        }
        server
    }
}

/// Closes the quotes after each `$`, so that a host which expands variables finds none.
fn shell_line(argv: &[String]) -> String {
    let quote = |word: &String| match word.contains('$') {
        true => word
            .split_inclusive('$')
            .map(|piece| format!("'{}'", piece.replace('\'', r"'\''")))
            .collect(),
        false => shell::quote(word).into_owned(),
    };
    argv.iter().map(quote).collect::<Vec<String>>().join(" ")
}

/// The argument vector of a hook's handler or an MCP entry.
fn argv_of(entry: &Value) -> Option<Vec<String>> {
    let command = entry["command"].as_str()?;
    let Some(args) = entry["args"].as_array() else {
        return shlex::split(command.strip_prefix("exec ").unwrap_or(command));
    };
    let args: Vec<_> = args.iter().filter_map(Value::as_str).collect();
    match (command, &args[..]) {
        ("/bin/sh", ["-c", line]) => shlex::split(line.strip_prefix("exec ")?),
        _ => Some([command].iter().chain(&args).map(|&word| word.to_owned()).collect()),
    }
}

/// The argument vector of an MCP entry, if it is one that `install` wrote.
pub(crate) fn our_server(entry: &Value) -> Option<Vec<String>> {
    argv_of(entry).filter(|argv| {
        is_our_program(argv) && argv.get(1..3).is_some_and(|words| words == ["mcp", "--write"])
    })
}

/// By name, so that an entry is still ours after the program has moved.
fn is_our_program(argv: &[String]) -> bool {
    let name = argv.first().and_then(|path| std::path::Path::new(path).file_stem());
    name.is_some_and(|name| {
        name == "connect" || crate::places::program().is_ok_and(|own| own.file_stem() == Some(name))
    })
}
