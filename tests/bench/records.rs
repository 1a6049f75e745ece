//! Local records.

pub(crate) fn records() -> crate::Result {
    Ok(())
}
