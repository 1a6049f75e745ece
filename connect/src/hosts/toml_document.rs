//! Our one table in Codex's `config.toml`.

use serde_json::{Value, json};
use toml_edit::{Array, DocumentMut, Item, Table};

use super::json_document::Fault;

const SERVERS: &str = "mcp_servers";

fn parse(text: &str) -> Result<DocumentMut, Fault> {
    // The library's own wording quotes the line, which may hold a key.
    text.parse().map_err(|fault: toml_edit::TomlError| {
        let line = text[..fault.span().map_or(0, |span| span.start)].matches('\n').count() + 1;
        format!("{} on line {line}", fault.message().trim_end())
    })
}

/// The library writes only LF, and always a last one.
fn in_style_of(original: &str, document: &DocumentMut) -> String {
    let mut text = document.to_string();
    if !original.is_empty() && !original.ends_with('\n') && text.ends_with('\n') {
        text.pop();
    }
    if original.contains("\r\n") { text.replace("\r\n", "\n").replace('\n', "\r\n") } else { text }
}

/// The members of a server's table that we write, as JSON.
pub(super) fn server(text: &str, name: &str) -> Result<Option<Value>, Fault> {
    let document = parse(text)?;
    Ok(document.get(SERVERS).and_then(|servers| servers.get(name)).map(|table| {
        let list = |key| table.get(key).and_then(Item::as_array).into_iter().flatten().filter_map(|word| word.as_str()).collect::<Vec<_>>();
        json!({ "command": table.get("command").and_then(Item::as_str), "args": list("args"), "env_vars": list("env_vars") })
    }))
}

/// Sets each member of `server`, a map of strings and lists of strings.
pub(super) fn put_server(text: &str, name: &str, server: &Value) -> Result<String, Fault> {
    let mut document = parse(text)?;
    let servers = document.entry(SERVERS).or_insert_with(|| {
        let mut unwritten = Table::new();
        unwritten.set_implicit(true);
        unwritten.into()
    });
    let not_a_table = || format!("`{SERVERS}` is not a table");
    let servers = servers.as_table_like_mut().ok_or_else(not_a_table)?;
    if !servers.contains_key(name) {
        servers.insert(name, Table::new().into());
    }
    let table = servers.get_mut(name).and_then(Item::as_table_like_mut).ok_or_else(not_a_table)?;
    for (key, value) in server.as_object().into_iter().flatten() {
        let item = match value.as_array() {
            Some(words) => {
                toml_edit::value(words.iter().filter_map(Value::as_str).collect::<Array>())
            }
            None => toml_edit::value(value.as_str().unwrap_or_default()),
        };
        table.insert(key, item);
    }
    Ok(in_style_of(text, &document))
}

pub(super) fn remove_server(text: &str, name: &str) -> Result<String, Fault> {
    let mut document = parse(text)?;
    document
        .get_mut(SERVERS)
        .and_then(Item::as_table_like_mut)
        .and_then(|servers| servers.remove(name));
    Ok(in_style_of(text, &document))
}
