//! The current project's binding, and the folders that a binding names.

use std::path::{Path, PathBuf};

use agenttool_sdk::{
    Result,
    notes::{Folder, Manifest, Policy, Slot},
    private_file,
};

use super::{Binding, Bindings};
use crate::{git::Repository, places};

/// The project that the current directory is in, and its binding if it has one.
pub(crate) fn project_here(bindings: &Bindings) -> Result<(PathBuf, Option<Binding>)> {
    let here = places::here()?;
    let found = bindings.find(&here, Repository::around(&here).as_ref());
    Ok(found.map_or((here, None), |found| (found.root, Some(found.binding.clone()))))
}

/// The project to change or bind: as [`project_here`], but only within one repository. So a
/// project under a bound folder gets notes of its own.
pub(crate) fn project_to_bind(bindings: &Bindings) -> Result<(PathBuf, Binding)> {
    let here = places::here()?;
    let floor =
        Repository::around(&here).map_or_else(|| here.clone(), |repository| repository.root);
    match project_here(bindings)? {
        (root, Some(binding)) if root.starts_with(floor) => Ok((root, binding)),
        _ => bindings.propose(&here).map(|binding| (here, binding)),
    }
}

pub(crate) fn is_unmade(notes: &Path) -> bool {
    !notes.exists() || notes.read_dir().is_ok_and(|mut entries| entries.next().is_none())
}

/// Makes a binding's folders, and drops a snapshot that it no longer wants.
pub(crate) fn make_folders(binding: &Binding) -> Result<()> {
    private_file::make_folder(&binding.state)?;
    if !binding.snapshots {
        binding.forget_snapshot();
    }
    if is_unmade(&binding.notes) {
        let mut manifest = Manifest::default();
        manifest.set_rank(Slot::Handoff, 0);
        manifest.set_policy(Policy { max_age_hours: None, ..manifest.policy(Slot::Handoff) })?;
        manifest.set_policy(Policy { enabled: true, ..manifest.policy(Slot::Memory) })?;
        private_file::make_folder(&binding.notes)?;
        Folder::init(&binding.notes, &manifest)?;
    }
    Ok(())
}
