//! JSON edited as text, so that whatever is not edited stays exactly as the caller wrote it.

use std::{borrow::Cow, fmt};

use serde::{
    Deserialize, Deserializer,
    de::{self, MapAccess, Visitor},
};
use serde_json::value::RawValue;

use crate::{Code, Error};

/// An object's members in order, each value being valid JSON text.
#[derive(Default)]
pub(super) struct Object<'a>(Vec<(String, Cow<'a, str>)>);

impl<'a> Object<'a> {
    /// Refuses a repeated key: we might edit one and the provider read the other.
    pub(super) fn parse(json: &'a str) -> serde_json::Result<Self> {
        serde_json::from_str(json)
    }

    pub(super) fn has(&self, key: &str) -> bool {
        self.0.iter().any(|(name, _)| name == key)
    }

    /// A member as the caller wrote it, unless it is `null` or has been set since.
    pub(super) fn given(&self, key: &str) -> Option<&'a str> {
        match self.0.iter().find(|(name, _)| name == key)? {
            (_, Cow::Borrowed(json)) if *json != "null" => Some(json),
            _ => None,
        }
    }

    pub(super) fn set(&mut self, key: &str, json: impl Into<String>) {
        let json = Cow::Owned(json.into());
        match self.0.iter_mut().find(|(name, _)| name == key) {
            Some((_, value)) => *value = json,
            None => self.0.push((key.to_owned(), json)),
        }
    }

    pub(super) fn remove(&mut self, key: &str) {
        self.0.retain(|(name, _)| name != key);
    }

    pub(super) fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    pub(super) fn to_json(&self) -> String {
        let size: usize = self.0.iter().map(|(key, json)| key.len() + json.len() + 4).sum();
        let mut out = String::with_capacity(size + 2);
        out.push('{');
        for (at, (key, json)) in self.0.iter().enumerate() {
            out.extend([if at == 0 { "\"" } else { ",\"" }, &escape(key), "\":", json]);
        }
        out + "}"
    }
}

impl<'de> Deserialize<'de> for Object<'de> {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        deserializer.deserialize_map(Self::default())
    }
}

impl<'de> Visitor<'de> for Object<'de> {
    type Value = Self;

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("an object")
    }

    fn visit_map<A: MapAccess<'de>>(mut self, mut map: A) -> Result<Self, A::Error> {
        while let Some((key, value)) = map.next_entry::<String, &RawValue>()? {
            self.0.push((key, value.get().into()));
        }
        let mut keys: Vec<_> = self.0.iter().map(|(key, _)| key).collect();
        keys.sort_unstable();
        if keys.windows(2).any(|pair| pair[0] == pair[1]) {
            return Err(de::Error::custom("a repeated key"));
        }
        Ok(self)
    }
}

/// The items of `json`, if it is an array.
pub(super) fn elements(json: &str) -> Option<Vec<&str>> {
    let items: Vec<&RawValue> = json.starts_with('[').then(|| serde_json::from_str(json))?.ok()?;
    Some(items.into_iter().map(RawValue::get).collect())
}

/// What `json` says, if it is a string.
pub(super) fn string(json: &str) -> Option<String> {
    serde_json::from_str(json).ok()
}

/// What is between the quotes of `json`, still escaped, if it is a string.
pub(super) fn escaped(json: &str) -> Option<&str> {
    json.strip_prefix('"')?.strip_suffix('"')
}

/// `text` as it is written between the quotes of a JSON string.
pub(super) fn escape(text: &str) -> Cow<'_, str> {
    if !text.bytes().any(|byte| matches!(byte, ..0x20 | b'"' | b'\\')) {
        return text.into();
    }
    let quoted = serde_json::to_string(text).expect("a string can be written");
    quoted[1..quoted.len() - 1].to_owned().into()
}

/// One JSON string of the escaped texts that are not empty, with a blank line between them.
pub(super) fn paragraphs<'t>(texts: impl IntoIterator<Item = &'t str>) -> String {
    let spaced = texts.into_iter().filter(|text| !text.is_empty()).flat_map(|text| [r"\n\n", text]);
    ["\""].into_iter().chain(spaced.skip(1)).chain(["\""]).collect::<Vec<_>>().concat()
}

/// One JSON array of `ours` and then `theirs`.
pub(super) fn array(ours: &[String], theirs: &[impl AsRef<str>]) -> String {
    let items = ours.iter().map(String::as_str).chain(theirs.iter().map(AsRef::as_ref));
    let spaced = items.flat_map(|item| [",", item]).skip(1);
    ["["].into_iter().chain(spaced).chain(["]"]).collect::<Vec<_>>().concat()
}

/// A `{"type":"text"}` block of escaped text. `more` is further members, each after a comma.
pub(super) fn text_block(text: &str, more: &str) -> String {
    [r#"{"type":"text","text":""#, text, "\"", more, "}"].concat()
}

/// Never quotes the body, which is the user's conversation.
pub(super) fn refused(fault: impl fmt::Display, hint: &str) -> Error {
    Error::new(Code::InvalidRequest, format_args!("the model request {fault}"), hint)
}

pub(super) fn misshapen(member: &str, wanted: &str) -> Error {
    refused(format_args!("has a malformed `{member}`"), &format!("make it {wanted}"))
}
