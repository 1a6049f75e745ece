//! `records/`: the Data node's store.

pub(crate) fn trials(_: &std::path::Path) -> Vec<libtest_mimic::Trial> {
    Vec::new()
}
