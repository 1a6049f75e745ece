//! Hosts' settings: an edit must leave a document that parses, with all else as it was.

use serde_json::json;

use crate::{Target, json_document::JsonDocument, toml_document};

pub(crate) const TARGETS: &[Target] = &[
    Target {
        name: "json-settings",
        seeds: || {
            [
                "{\r\n\t\"a\": [1, {}], // é\r\n\t/* b */ \"hooks\": { \"x\": [] } // c\r\n}",
                "{\"hooks\":{}}",
                "{ // a\n}",
            ]
            .map(Into::into)
            .into()
        },
        run: json_settings,
    },
    Target {
        name: "toml-settings",
        seeds: || {
            let tables = "a = 'é' # b\r\n[mcp_servers.other]\r\nargs = [\"x\"]\r\n[z]";
            [
                tables,
                "mcp_servers = { other = { command = 'x' } }",
                "mcp_servers.connect.command = 'x'\n[mcp_servers.connect.env]\nA = 1\n",
            ]
            .map(Into::into)
            .into()
        },
        run: toml_settings,
    },
];

fn json_settings(input: &[u8]) {
    let Ok(text) = str::from_utf8(input) else { return };
    for (parent, key) in [("", Some("ours")), ("/hooks", Some("ours")), ("/a", None)] {
        let mut document = JsonDocument::new(text);
        let Ok(before) = document.value() else { return };
        let count = before.pointer(parent).and_then(|list| list.as_array()).map_or(0, Vec::len);
        let pointer = format!("{parent}/{}", key.map_or(count.to_string(), Into::into));
        if before.pointer(&pointer).is_some()
            || document.append(parent, key, &json!({ "b": [1] })).is_err()
        {
            continue;
        }
        document.replace(&pointer, &json!(["c"])).unwrap();
        assert_eq!(document.value().unwrap().pointer(&pointer), Some(&json!(["c"])));
        document.remove(&pointer).unwrap();
        assert_eq!(document.value().unwrap(), before);
    }
}

fn toml_settings(input: &[u8]) {
    let Ok(text) = str::from_utf8(input) else { return };
    let server = json!({ "command": "/a b", "args": ["'\""], "env_vars": [] });
    let Ok(added) = toml_document::put_server(text, "connect", &server) else { return };
    assert_eq!(toml_document::server(&added, "connect"), Ok(Some(server)));
    let removed = toml_document::remove_server(&added, "connect").unwrap();
    assert_eq!(toml_document::server(&removed, "connect"), Ok(None));
    assert_eq!(toml_document::server(&removed, "other"), toml_document::server(text, "other"));
}
