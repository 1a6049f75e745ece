//! How our types are kept in columns: as their text.

use rusqlite::types::{Assign, FromSql, FromSqlError, FromSqlResult, ToSql, ValueRef};

use super::tasks::{EventKind, State, TaskId};
use crate::{Timestamp, mail::AgentName};

macro_rules! stored_as_text {
    ($($type:ty),*) => {$(
        impl ToSql for $type {
            fn to_sql(&self, column: Assign<'_>) -> rusqlite::Result<()> {
                column.assign_transient_text(self.to_string())
            }
        }

        impl FromSql for $type {
            fn column_result(value: ValueRef<'_>) -> FromSqlResult<Self> {
                value.as_str()?.parse().map_err(FromSqlError::other)
            }
        }
    )*};
}

stored_as_text!(AgentName, EventKind, State, TaskId, Timestamp);
