//! RFC 8785 canonical JSON.
//!
//! serde_json already writes strings and integers as the RFC does. What is left is the order of
//! members, which our own types declare sorted and [`Sorted`] imposes on any other value, and
//! ECMAScript's way of writing a double.

use std::io;

use serde::{Serialize, Serializer};
use serde_json::{Value, ser::Formatter};

/// Appends `value`, whose structs must declare their fields in sorted order.
pub(crate) fn write(out: &mut Vec<u8>, value: &impl Serialize) {
    value
        .serialize(&mut serde_json::Serializer::with_formatter(out, EcmaScript))
        .expect("our types have only string keys");
}

/// Any JSON value, with its members in order of their UTF-16 units.
pub(crate) struct Sorted<'a>(pub(crate) &'a Value);

impl Serialize for Sorted<'_> {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        match self.0 {
            Value::Array(items) => serializer.collect_seq(items.iter().map(Sorted)),
            Value::Object(members) => {
                let mut members: Vec<_> =
                    members.iter().map(|(name, value)| (name, Sorted(value))).collect();
                members
                    .sort_by(|(one, _), (other, _)| one.encode_utf16().cmp(other.encode_utf16()));
                serializer.collect_map(members)
            }
            scalar => scalar.serialize(serializer),
        }
    }
}

struct EcmaScript;

impl Formatter for EcmaScript {
    fn write_f64<W: io::Write + ?Sized>(&mut self, out: &mut W, value: f64) -> io::Result<()> {
        out.write_all(ryu_js::Buffer::new().format_finite(value).as_bytes())
    }
}
