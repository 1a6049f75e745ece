//! A local store of searchable records.
