//! Our one table in Codex's `config.toml`.
//!
//! The usual table is spliced in and out of the text, so that no other byte moves. Only one that
//! is inline, or that the user gave sub-tables, goes through the library's writer.

use std::ops::Range;

use serde_json::{Value, json};
use toml_edit::{Array, Document, Item, Table};

use super::json_document::Fault;

const SERVERS: &str = "mcp_servers";
/// The tree takes over 100 bytes for each of them.
const MAX_BYTES: usize = 1 << 20;

fn parse(text: &str) -> Result<Document<&str>, Fault> {
    if text.len() > MAX_BYTES {
        return Err(format!("it is over {MAX_BYTES} bytes"));
    }
    // The library's own wording quotes the line, which may hold a key.
    Document::parse(text).map_err(|fault| {
        let line = text[..fault.span().map_or(0, |span| span.start)].matches('\n').count() + 1;
        format!("{} on line {line}", fault.message().trim_end())
    })
}

fn entry<'a>(document: &'a Document<&str>, name: &str) -> Option<&'a Item> {
    document.get(SERVERS)?.get(name)
}

/// The members of a server's table that we write, as JSON.
pub(super) fn server(text: &str, name: &str) -> Result<Option<Value>, Fault> {
    Ok(entry(&parse(text)?, name).map(|table| {
        let list = |key| table.get(key).and_then(Item::as_array).into_iter().flatten().filter_map(|word| word.as_str()).collect::<Vec<_>>();
        json!({ "command": table.get("command").and_then(Item::as_str), "args": list("args"), "env_vars": list("env_vars") })
    }))
}

/// Sets each member of `server`, a map of strings and lists of strings.
pub(super) fn put_server(text: &str, name: &str, server: &Value) -> Result<String, Fault> {
    let (document, newline) = (parse(text)?, newline(text));
    let members =
        server.as_object().into_iter().flatten().map(|(key, value)| match value.as_array() {
            Some(words) => {
                (key, toml_edit::value(words.iter().filter_map(Value::as_str).collect::<Array>()))
            }
            None => (key, toml_edit::value(value.as_str().unwrap_or_default())),
        });
    if entry(&document, name).is_none() {
        let lines: String =
            members.clone().map(|(key, item)| format!("{key} = {item}{newline}")).collect();
        let gap = if text.is_empty() { "" } else { newline };
        let appended = format!("{text}{gap}[{SERVERS}.{name}]{newline}{lines}");
        if parse(&appended).is_ok() {
            return Ok(appended);
        }
    }
    let spliced = members
        .clone()
        .map(|(key, item)| Some((entry(&document, name)?.get(key)?.as_value()?.span()?, item)));
    if let Some(mut spliced) = spliced.collect::<Option<Vec<_>>>() {
        spliced.sort_by_key(|(span, _)| std::cmp::Reverse(span.start));
        let mut text = text.to_owned();
        spliced.into_iter().for_each(|(span, item)| text.replace_range(span, &item.to_string()));
        return Ok(text);
    }

    let mut document = document.into_mut();
    let not_a_table = || format!("`{SERVERS}` is not a table");
    let servers =
        document.get_mut(SERVERS).and_then(Item::as_table_like_mut).ok_or_else(not_a_table)?;
    if !servers.contains_key(name) {
        servers.insert(name, Table::new().into());
    }
    let table = servers.get_mut(name).and_then(Item::as_table_like_mut).ok_or_else(not_a_table)?;
    members.for_each(|(key, item)| _ = table.insert(key, item));
    Ok(document.to_string())
}

pub(super) fn remove_server(text: &str, name: &str) -> Result<String, Fault> {
    let document = parse(text)?;
    if let Some(Range { start, end }) = entry(&document, name).and_then(plain_table_span) {
        let after = text[end..].split_once('\n').map_or("", |(_, after)| after);
        let before = &text[..start];
        // The line end that `put_server` put first goes too, unless it now keeps two lines apart.
        let trimmed = before
            .strip_suffix(newline(text))
            .filter(|kept| after.is_empty() || kept.ends_with('\n'));
        return Ok([trimmed.unwrap_or(before), after].concat());
    }
    let mut document = document.into_mut();
    document
        .get_mut(SERVERS)
        .and_then(Item::as_table_like_mut)
        .and_then(|servers| servers.remove(name));
    Ok(document.to_string())
}

/// From a table's header to its last value, if it has a header and only plain values.
fn plain_table_span(item: &Item) -> Option<Range<usize>> {
    let table = item.as_table().filter(|table| !table.is_dotted() && !table.is_implicit())?;
    let header = table.span()?;
    let end = table
        .iter()
        .try_fold(header.end, |end, (_, member)| Some(end.max(member.as_value()?.span()?.end)))?;
    Some(header.start..end)
}

pub(super) fn newline(text: &str) -> &'static str {
    if text.contains("\r\n") { "\r\n" } else { "\n" }
}
