//! Reads a parsed document member by member, so that each fault names its place.

use std::{fmt, str::FromStr};

use serde_json::Value;
use strum::VariantNames;

use super::{Ref, dialect::MAX_SAFE_INTEGER};
use crate::{Code, Error, Result, Timestamp};

#[derive(Clone, Copy)]
pub(super) struct Node<'a> {
    pub(super) value: &'a Value,
    code: Code,
    place: Option<(&'a Node<'a>, Step<'a>)>,
}

#[derive(Clone, Copy)]
enum Step<'a> {
    Member(&'a str),
    Item(usize),
}

pub(super) fn fault(code: Code, message: impl fmt::Display) -> Error {
    Error::new(
        code,
        message,
        "correct the input, or get the document again from whoever made it; nothing is repaired",
    )
}

pub(super) fn ensure(holds: bool, code: Code, message: &str) -> Result<()> {
    if holds { Ok(()) } else { Err(fault(code, message)) }
}

impl<'a> Node<'a> {
    /// Faults below it have `code` unless they say otherwise.
    pub(super) fn root(value: &'a Value, code: Code) -> Self {
        Self { value, code, place: None }
    }

    pub(super) fn with_code(self, code: Code) -> Self {
        Self { code, ..self }
    }

    pub(super) fn at(&'a self, name: &'a str) -> Self {
        Self { value: &self.value[name], code: self.code, place: Some((self, Step::Member(name))) }
    }

    pub(super) fn fault(&self, what: impl fmt::Display) -> Error {
        fault(
            self.code,
            format_args!(
                "{} {what}",
                self.place.map_or("the document".to_owned(), |_| format!("`{self}`"))
            ),
        )
    }

    pub(super) fn ensure(&self, holds: bool, what: &str) -> Result<()> {
        if holds { Ok(()) } else { Err(self.fault(what)) }
    }

    /// Says where a rule that was checked on typed values was broken.
    pub(super) fn locate<T>(&self, checked: Result<T>) -> Result<T> {
        checked.map_err(|error| match self.place {
            Some(_) => fault(error.code(), format_args!("in `{self}`, {error}")),
            None => error,
        })
    }

    /// Requires an object with exactly these members.
    pub(super) fn members(&self, names: &[&str]) -> Result<()> {
        let object = self.value.as_object().ok_or_else(|| self.fault("is not an object"))?;
        if let Some(unknown) = object.keys().find(|found| !names.contains(&found.as_str())) {
            return Err(self.fault(format_args!("has the unknown member `{unknown:.40}`")));
        }
        match names.iter().find(|name| object.len() < names.len() && !object.contains_key(**name)) {
            Some(missing) => Err(self.fault(format_args!("lacks the member `{missing}`"))),
            None => Ok(()),
        }
    }

    /// Requires an object that is exactly this table.
    pub(super) fn table(&self, table: &[(&str, Constant)]) -> Result<()> {
        for (name, constant) in table {
            self.at(name).ensure(
                self.value.get(name).is_some_and(|found| constant.is(found)),
                "is missing or is not its fixed value",
            )?;
        }
        self.ensure(
            self.value.as_object().is_some_and(|object| object.len() == table.len()),
            "has an unknown member",
        )
    }

    pub(super) fn list<T>(
        &self,
        most: usize,
        read: impl Fn(Node<'_>) -> Result<T>,
    ) -> Result<Vec<T>> {
        let items = self.value.as_array().ok_or_else(|| self.fault("is not a list"))?;
        if items.len() > most {
            return Err(self.fault(format_args!("has over {most} entries")));
        }
        items
            .iter()
            .enumerate()
            .map(|(index, value)| {
                read(Node { value, code: self.code, place: Some((self, Step::Item(index))) })
            })
            .collect()
    }

    pub(super) fn nullable<T>(self, read: impl FnOnce(Self) -> Result<T>) -> Result<Option<T>> {
        if self.value.is_null() { Ok(None) } else { read(self).map(Some) }
    }

    pub(super) fn text(self) -> Result<&'a str> {
        self.value.as_str().ok_or_else(|| self.fault("is not a string"))
    }

    pub(super) fn constant(self, expected: impl Into<Constant>) -> Result<()> {
        self.ensure(expected.into().is(self.value), "is not its fixed value")
    }

    pub(super) fn name<T: FromStr + VariantNames>(self) -> Result<T> {
        self.text()?
            .parse()
            .map_err(|_| self.fault(format_args!("is not one of {}", T::VARIANTS.join(", "))))
    }

    pub(super) fn reference(self) -> Result<Ref> {
        Ref::parse(self.text()?)
            .ok_or_else(|| self.fault("is not sha256: and 64 lower-case hex digits"))
    }

    pub(super) fn count(self) -> Result<u64> {
        self.value
            .as_u64()
            .filter(|count| *count <= MAX_SAFE_INTEGER)
            .ok_or_else(|| self.fault("is not a whole number from 0 to 2^53-1"))
    }

    pub(super) fn time(self) -> Result<Timestamp> {
        let time = self.text()?.parse().ok().filter(|time: &Timestamp| time.has_four_digit_year());
        time.ok_or_else(|| self.fault("is not a time like 2026-10-01T12:00:00.000Z"))
    }
}

impl fmt::Display for Node<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.place {
            None => Ok(()),
            Some((Node { place: None, .. }, Step::Member(name))) => f.write_str(name),
            Some((parent, Step::Member(name))) => write!(f, "{parent}.{name}"),
            Some((parent, Step::Item(index))) => write!(f, "{parent}[{index}]"),
        }
    }
}

/// A value that a format fixes.
#[derive(Clone, Copy, Debug, PartialEq, Eq, serde::Serialize)]
#[serde(untagged)]
pub(super) enum Constant {
    Null,
    Flag(bool),
    Text(&'static str),
}

impl Constant {
    fn is(self, value: &Value) -> bool {
        match self {
            Self::Null => value.is_null(),
            Self::Flag(flag) => *value == flag,
            Self::Text(text) => value == text,
        }
    }
}

impl From<&'static str> for Constant {
    fn from(text: &'static str) -> Self {
        Self::Text(text)
    }
}

/// An object of constants, in sorted order.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) struct Table(pub(super) &'static [(&'static str, Constant)]);

impl serde::Serialize for Table {
    fn serialize<S: serde::Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_map(self.0.iter().copied())
    }
}

impl fmt::Debug for Table {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("..")
    }
}
