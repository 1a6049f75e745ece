//! The text of hosted records, on its way out and on its way back, for commands and tools alike.

use agenttool_sdk::{Result, api::Memory, context::Reason, frame, secret_shapes};
use serde::Serialize;
use serde_json::{Value, json};

/// The server can read these records, and a context hands them to a model.
pub(crate) fn refuse_secret(record: &impl Serialize, is_allowed: bool) -> Result<()> {
    const HINT: &str = "nothing was sent; keep it with `connect hosted vault put`, or pass --allow-secret where the command has it";
    fn search(member: &str, value: &Value) -> Result<()> {
        match value {
            Value::String(text) => secret_shapes::refuse(text, format_args!("`{member}`"), HINT),
            Value::Array(items) => items.iter().try_for_each(|item| search(member, item)),
            Value::Object(members) => {
                members.iter().try_for_each(|(name, value)| search(name, value))
            }
            _ => Ok(()),
        }
    }
    if is_allowed { Ok(()) } else { search("text", &json!(record)) }
}

/// Records as Markdown: a heading of ours and a framed text for each.
pub(crate) fn framed<T: AsRef<str>>(records: impl IntoIterator<Item = (String, T)>) -> String {
    let mut markdown = String::new();
    for (heading, text) in records {
        markdown += &format!("{}## {heading}\n", if markdown.is_empty() { "" } else { "\n" });
        frame::block(&mut markdown, text.as_ref());
    }
    if markdown.is_empty() { "There are none.\n".to_owned() } else { markdown }
}

/// Says so if a memory with this text can never be in a context.
pub(crate) fn memory_notice(content: &str) -> Option<String> {
    Reason::inherent_in(content)
        .map(|reason| format!("stored, but no context will deliver it: {}", reason.explain()))
}

pub(crate) fn memories_markdown(memories: &[Memory]) -> String {
    framed(
        memories.iter().map(|memory| {
            (format!("{}, stored {}", memory.id, memory.created_at), &memory.content)
        }),
    )
}
