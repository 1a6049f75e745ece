//! What JSON each format accepts, checked as it is parsed, so that no input is built past its limits.

use std::{cell::Cell, fmt};

use serde::de::{self, DeserializeSeed, Deserializer, MapAccess, SeqAccess, Visitor};
use serde_json::{Map, Value};

use super::Ref;
use crate::{
    Code, Error, Result,
    types::canonical::{self, Sorted},
};

pub(super) const MAX_SAFE_INTEGER: u64 = (1 << 53) - 1;

/// The two formats' ideas of acceptable JSON.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Dialect {
    /// Safe integers only, no U+0000, and strings of at most 4,096 bytes.
    Afterglow,
    /// Any finite number, and strings of at most 32,768 UTF-16 units.
    WakeThread,
}

impl Dialect {
    /// The longest JSON text that is read.
    pub const MAX_TEXT_BYTES: usize = 16 << 20;

    /// The canonical form of any JSON text that this dialect accepts.
    ///
    /// # Errors
    /// [`Code::Canonical`] for AFTERGLOW, and [`Code::InvalidInput`] for Wake Thread.
    pub fn canonical(self, json: &[u8]) -> Result<String> {
        let mut bytes = Vec::with_capacity(json.len());
        canonical::write(&mut bytes, &Sorted(&self.parse(json)?));
        let text = String::from_utf8(bytes).expect("JSON is UTF-8");
        match self {
            Self::Afterglow if text.len() > 131_072 => {
                Err(self.refuse("its canonical form is over 131072 bytes"))
            }
            Self::WakeThread if text.encode_utf16().count() > 8 << 20 => {
                Err(self.refuse("its canonical form is over 8388608 units"))
            }
            _ => Ok(text),
        }
    }

    /// The id of a JSON text in a domain of the caller's own.
    ///
    /// # Errors
    /// As [`Dialect::canonical`], also for a malformed domain.
    pub fn id(self, domain: &str, json: &[u8]) -> Result<Ref> {
        let is_domain = match self {
            Self::Afterglow => {
                domain.len() <= 128
                    && domain.starts_with(|c: char| c.is_ascii_alphanumeric())
                    && domain.chars().all(|c| c.is_ascii_alphanumeric() || "._:/-".contains(c))
            }
            Self::WakeThread => {
                (1..=200).contains(&domain.encode_utf16().count()) && !domain.contains('\0')
            }
        };
        let canonical = if is_domain {
            self.canonical(json)?
        } else {
            return Err(self.refuse("the domain is malformed"));
        };
        Ok(Ref::of(format!("{domain}\0{canonical}")))
    }

    pub(super) fn parse(self, json: &[u8]) -> Result<Value> {
        if json.len() > Self::MAX_TEXT_BYTES {
            return Err(self.refuse(format_args!("it is over {} bytes", Self::MAX_TEXT_BYTES)));
        }
        let values = Cell::new(0);
        let mut text = serde_json::Deserializer::from_slice(json);
        let value = Bounded { dialect: self, depth: 0, values: &values }.deserialize(&mut text);
        value.and_then(|value| text.end().map(|()| value)).map_err(|cause| self.refuse(cause))
    }

    fn refuse(self, cause: impl fmt::Display) -> Error {
        let code = if self == Self::Afterglow { Code::Canonical } else { Code::InvalidInput };
        Error::new(
            code,
            format_args!("the JSON is not acceptable: {cause}"),
            "correct it; nothing is repaired or cut to fit",
        )
    }
}

#[derive(Clone, Copy)]
struct Bounded<'a> {
    dialect: Dialect,
    depth: usize,
    values: &'a Cell<usize>,
}

impl Bounded<'_> {
    fn check_text<E: de::Error>(self, text: &str) -> Result<(), E> {
        match self.dialect {
            Dialect::Afterglow if text.len() > 4096 || text.contains('\0') => {
                Err(E::custom("a string is over 4096 bytes or holds U+0000"))
            }
            Dialect::WakeThread if text.len() > 32_768 && text.encode_utf16().count() > 32_768 => {
                Err(E::custom("a string is over 32768 units"))
            }
            _ => Ok(()),
        }
    }

    fn check_entries<E: de::Error>(self, count: usize) -> Result<(), E> {
        if self.dialect == Dialect::WakeThread && count > 256 {
            Err(E::custom("a list or object has over 256 entries"))
        } else {
            Ok(())
        }
    }

    fn inside(self) -> Self {
        Self { depth: self.depth + 1, ..self }
    }
}

impl<'de> DeserializeSeed<'de> for Bounded<'_> {
    type Value = Value;

    fn deserialize<D: Deserializer<'de>>(self, deserializer: D) -> Result<Value, D::Error> {
        let (deepest, most) =
            if self.dialect == Dialect::Afterglow { (24, 8192) } else { (64, 32_768) };
        self.values.update(|count| count + 1);
        if self.depth > deepest || self.values.get() > most {
            return Err(de::Error::custom(format_args!(
                "it is nested over {deepest} deep or has over {most} values"
            )));
        }
        deserializer.deserialize_any(self)
    }
}

impl<'de> Visitor<'de> for Bounded<'_> {
    type Value = Value;

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("a JSON value")
    }

    fn visit_unit<E>(self) -> Result<Value, E> {
        Ok(Value::Null)
    }

    fn visit_bool<E>(self, value: bool) -> Result<Value, E> {
        Ok(value.into())
    }

    // Every number is judged as the double that JavaScript would read.
    fn visit_i64<E: de::Error>(self, value: i64) -> Result<Value, E> {
        self.visit_f64(value as f64)
    }

    fn visit_u64<E: de::Error>(self, value: u64) -> Result<Value, E> {
        self.visit_f64(value as f64)
    }

    fn visit_f64<E: de::Error>(self, value: f64) -> Result<Value, E> {
        let is_safe_integer = value.fract() == 0.0 && value.abs() <= MAX_SAFE_INTEGER as f64;
        if self.dialect == Dialect::Afterglow
            && (!is_safe_integer || (value == 0.0 && value.is_sign_negative()))
        {
            return Err(E::custom("a number is not a safe integer"));
        }
        Ok(if is_safe_integer { (value as i64).into() } else { value.into() })
    }

    fn visit_str<E: de::Error>(self, text: &str) -> Result<Value, E> {
        self.check_text(text).map(|()| text.into())
    }

    fn visit_seq<A: SeqAccess<'de>>(self, mut items: A) -> Result<Value, A::Error> {
        let mut array = Vec::new();
        while let Some(item) = items.next_element_seed(self.inside())? {
            array.push(item);
            self.check_entries(array.len())?;
        }
        Ok(array.into())
    }

    fn visit_map<A: MapAccess<'de>>(self, mut members: A) -> Result<Value, A::Error> {
        let mut object = Map::new();
        while let Some(name) = members.next_key::<String>()? {
            self.check_text(&name)?;
            object.insert(name, members.next_value_seed(self.inside())?);
            self.check_entries(object.len())?;
        }
        Ok(object.into())
    }
}
