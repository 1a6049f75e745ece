//! Puts our entries into a host's settings and takes them out again. Text in, text out.

use serde_json::{Value, json};

pub(super) use super::json_document::Fault;
use super::{
    Host, McpForm, entries,
    json_document::{JsonDocument, parent_of},
    toml_document,
};

/// The name of the MCP server that `install` adds.
const SERVER: &str = "connect";

/// One of the things that we add to a host's settings.
#[derive(Clone, Copy, Debug, PartialEq, Eq, strum::Display)]
#[strum(serialize_all = "lowercase")]
pub(crate) enum Part {
    Hook,
    Mcp,
    /// The hook that tells of mail.
    Mail,
}

/// A new text, and the deepest container that the entry did not have to bring with it.
pub(super) struct Added {
    pub(super) text: String,
    pub(super) found: Option<String>,
    /// Whether Cursor's `version` member had to be added too.
    pub(super) has_new_version: bool,
}

impl Host {
    /// The argument vector of our entry in `text`, if it has one.
    pub(super) fn installed(&self, part: Part, text: &str) -> Result<Option<Vec<String>>, Fault> {
        Ok(match part {
            Part::Hook | Part::Mail => {
                self.find_hook(part, &JsonDocument::new(text).value()?).map(|(_, argv)| argv)
            }
            Part::Mcp => self.server_in(text)?.as_ref().and_then(entries::our_server),
        })
    }

    fn server_in(&self, text: &str) -> Result<Option<Value>, Fault> {
        match self.mcp {
            McpForm::Toml => toml_document::server(text, SERVER),
            McpForm::Json { .. } => {
                Ok(JsonDocument::new(text).value()?["mcpServers"].get(SERVER).cloned())
            }
        }
    }

    /// Adds the hook in `fragment`. One of ours that is there keeps all but its command.
    pub(super) fn add_hook(
        &self,
        part: Part,
        text: &str,
        fragment: &Value,
    ) -> Result<Added, Fault> {
        let mut document = JsonDocument::new(text);
        let settings = document.value()?;
        let (wanted_at, argv) =
            self.find_hook(part, fragment).expect("the fragment holds our hook");
        let has_new_version = fragment.get("version").is_some()
            && settings.get("version").is_none()
            && !has_hooks(&settings);
        let found = match self.find_hook(part, &settings) {
            Some((_, present)) if present == argv => None,
            Some((pointer, _)) => {
                let mut handler = settings.pointer(&pointer).cloned().unwrap_or_default();
                let wanted = fragment.pointer(&wanted_at).unwrap_or(&Value::Null);
                handler["command"] = wanted["command"].clone();
                match (wanted.get("args"), handler.as_object_mut()) {
                    (Some(args), Some(members)) => members.insert("args".into(), args.clone()),
                    (_, members) => members.and_then(|members| members.shift_remove("args")),
                };
                document.replace(&pointer, &handler).map(|()| None)?
            }
            None => {
                if has_new_version {
                    document.append("", Some("version"), &fragment["version"])?;
                }
                Some(graft(&mut document, fragment, &format!("{}/0", self.hook_list(part)))?)
            }
        };
        Ok(Added { text: document.text, found, has_new_version })
    }

    /// Adds the MCP entry. One of ours that is there keeps what the user added to it.
    pub(super) fn add_server(&self, text: &str, server: &Value) -> Result<Added, Fault> {
        let present = self.server_in(text)?;
        if present.as_ref().is_some_and(|entry| entries::our_server(entry).is_none()) {
            return Err(format!("it has another MCP server named `{SERVER}`"));
        }
        let merged =
            present.clone().map_or_else(|| server.clone(), |present| merged(present, server));
        if present.as_ref() == Some(&merged) {
            return Ok(Added { text: text.to_owned(), found: None, has_new_version: false });
        }
        if self.mcp == McpForm::Toml {
            let text = toml_document::put_server(text, SERVER, &merged)?;
            return Ok(Added {
                text,
                found: present.is_none().then(String::new),
                has_new_version: false,
            });
        }
        let (mut document, pointer) = (JsonDocument::new(text), format!("/mcpServers/{SERVER}"));
        let found = match present {
            Some(_) => document.replace(&pointer, &merged).map(|()| None)?,
            None => {
                Some(graft(&mut document, &json!({ "mcpServers": { SERVER: merged } }), &pointer)?)
            }
        };
        Ok(Added { text: document.text, found, has_new_version: false })
    }

    /// Takes our entry out, with each container below `found` that it leaves empty.
    pub(super) fn remove(&self, part: Part, text: &str, found: &str) -> Result<String, Fault> {
        if part == Part::Mcp && self.mcp == McpForm::Toml {
            return toml_document::remove_server(text, SERVER);
        }
        let mut document = JsonDocument::new(text);
        let entry = match part {
            Part::Hook | Part::Mail => self
                .find_hook(part, &document.value()?)
                .map(|(pointer, _)| pointer)
                .unwrap_or_default(),
            Part::Mcp => format!("/mcpServers/{SERVER}"),
        };
        let mut pointer = entry.as_str();
        loop {
            document.remove(pointer)?;
            // A group is nothing without its handlers, whatever its matcher.
            let is_group = |at: &str| part != Part::Mcp && parent_of(at) == self.hook_list(part);
            let was_handler_list = pointer != entry && is_group(parent_of(pointer));
            pointer = parent_of(pointer);
            let is_empty = document
                .value()?
                .pointer(pointer)
                .is_some_and(|left| *left == json!({}) || *left == json!([]));
            if pointer.len() <= found.len() || !(is_empty || was_handler_list) {
                return Ok(document.text);
            }
        }
    }

    /// The text that adds this MCP entry by hand, under `name` or our usual one.
    pub(crate) fn server_text(&self, name: Option<&str>, server: &Value) -> String {
        let name = name.unwrap_or(SERVER);
        match self.mcp {
            McpForm::Toml => {
                toml_document::put_server("", name, server).expect("an empty document parses")
            }
            McpForm::Json { .. } => crate::output::json(&json!({ "mcpServers": { name: server } })),
        }
    }
}

/// Takes out a `version` that we added, unless hooks added since may rely on it.
pub(super) fn without_version(text: &str) -> Result<String, Fault> {
    let mut document = JsonDocument::new(text);
    let settings = document.value()?;
    if settings.get("version").is_some() && !has_hooks(&settings) {
        document.remove("/version")?;
    }
    Ok(document.text)
}

fn has_hooks(settings: &Value) -> bool {
    settings["hooks"]
        .as_object()
        .is_some_and(|events| events.values().any(|list| *list != json!([])))
}

/// Whether a file that we made holds nothing of the user's.
pub(super) fn is_husk(text: &str) -> bool {
    matches!(text.split_whitespace().collect::<String>().as_str(), "" | "{}")
}

/// Copies what `fragment` has at `entry`, with the containers on its way that the document lacks.
fn graft(document: &mut JsonDocument, fragment: &Value, entry: &str) -> Result<String, Fault> {
    let (settings, mut branch) = (document.value()?, entry);
    while settings.pointer(parent_of(branch)).is_none() {
        branch = parent_of(branch);
    }
    let found = parent_of(branch);
    let key = Some(&branch[found.len() + 1..]).filter(|step| *step != "0");
    document.append(found, key, fragment.pointer(branch).expect("the fragment holds the entry"))?;
    Ok(found.to_owned())
}

/// `ours` over `present`, keeping the user's own members and variables.
fn merged(mut present: Value, ours: &Value) -> Value {
    for (key, value) in ours.as_object().into_iter().flatten() {
        match (key.as_str(), &mut present[key], value) {
            ("env", Value::Object(theirs), Value::Object(ours)) => {
                ours.iter()
                    .for_each(|(name, value)| _ = theirs.entry(name).or_insert(value.clone()));
            }
            ("env_vars", Value::Array(theirs), Value::Array(ours)) => {
                let missing: Vec<_> =
                    ours.iter().filter(|name| !theirs.contains(name)).cloned().collect();
                theirs.extend(missing);
            }
            (_, theirs, ours) => *theirs = ours.clone(),
        }
    }
    present
}
