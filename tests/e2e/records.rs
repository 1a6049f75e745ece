//! `records` and `--recall`.
