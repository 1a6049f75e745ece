//! `records`, `--recall` and the memory that overflows into records.

mod add;
mod erase;
mod overflow;
mod recall;
mod search;
mod stress;

use std::path::PathBuf;

use agenttool_sdk::Digest;
use serde_json::Value;

use crate::support::{Run, User};

impl User {
    /// A `records` command on the store `store`.
    fn records(&self, line: &str) -> Run {
        self.connect("records").args(line).args("--store store")
    }

    /// Adds a text, and gives its id.
    fn keep(&self, text: &str) -> String {
        first_id(self.records("add").input(text))
    }

    /// One member of each hit.
    fn hits(&self, query: &str, member: &str) -> Vec<String> {
        each(&self.records("search").arg(query).json()["hits"], member)
    }

    fn snippets(&self, query: &str) -> Vec<String> {
        self.hits(query, "snippet")
    }

    fn blob(&self, text: &str) -> PathBuf {
        let digest = Digest::of(text);
        self.path(&format!("store/blobs/{digest:.2}/{digest}.blob"))
    }

    fn database(&self) -> rusqlite::Connection {
        rusqlite::Connection::open(self.path("store/data.sqlite")).unwrap()
    }
}

fn first_id(add: Run) -> String {
    each(&add.json()["records"], "id").remove(0)
}

fn each(list: &Value, member: &str) -> Vec<String> {
    let list = list.as_array().unwrap();
    list.iter().map(|item| item[member].as_str().unwrap().to_owned()).collect()
}
