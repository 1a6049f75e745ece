//! Reads and writes the bindings file.

use std::{
    fmt, fs,
    io::ErrorKind,
    path::{Path, PathBuf},
};

use agenttool_sdk::{Code, Error, FileLock, Result, private_file, shell, versioned::Format};

use super::{Binding, Bindings};
use crate::{output, places};

const FORMAT: Format = Format::new("agenttool-connect-bindings", 1);
const MAX_BYTES: usize = 8 << 20;

#[derive(Clone, Debug)]
pub(crate) struct BindingsFile {
    pub(crate) path: PathBuf,
}

impl Default for Bindings {
    fn default() -> Self {
        Self {
            format: FORMAT.to_string(),
            bindings: Vec::new(),
            found_in_settings: Default::default(),
        }
    }
}

impl BindingsFile {
    pub(crate) fn of_user() -> Result<Self> {
        Ok(Self { path: places::config()?.join("bindings.json") })
    }

    /// Whether a process with no XDG variables would find this file.
    pub(crate) fn is_in_default_place(&self) -> Result<bool> {
        Ok(self.path.starts_with(places::home()?.join(if cfg!(windows) {
            "AppData"
        } else {
            ".config/agenttool-connect"
        })))
    }

    pub(crate) fn load(&self) -> Result<Bindings> {
        let metadata = match fs::metadata(&self.path) {
            Err(cause) if cause.kind() == ErrorKind::NotFound => return Ok(Bindings::default()),
            metadata => metadata.map_err(|cause| self.invalid(cause))?,
        };
        // It can name a command to run.
        if let Some(exposure) = private_file::exposure(&metadata, 0o002) {
            let hint =
                format!("check its text, then run `chmod 600 {}`", shell::quote_path(&self.path));
            return Err(self.invalid(format_args!("it {exposure}")).with_hint(hint));
        }
        let text =
            private_file::read_text(&self.path, MAX_BYTES).map_err(|cause| self.invalid(cause))?;
        match serde_json::from_str::<Bindings>(&text) {
            Ok(bindings) if FORMAT.is(&bindings.format, self.path.display())? => {
                self.checked(bindings)
            }
            Ok(_) => Err(self.invalid("it does not have a bindings file's format id")),
            // A later format need not parse as ours, and must still be told from damage.
            Err(cause) => FORMAT.is_of(&text, self.path.display()).and(Err(self.invalid(cause))),
        }
    }

    /// A relative path would be looked for inside whichever project is current.
    fn checked(&self, bindings: Bindings) -> Result<Bindings> {
        for Binding { project, notes, state, .. } in &bindings.bindings {
            if let Some(path) = [project, notes, state].into_iter().find(|path| !path.is_absolute())
            {
                return Err(
                    self.invalid(format_args!("{} is not an absolute path", path.display()))
                );
            }
        }
        Ok(bindings)
    }

    /// Keeps other writers out until the lock is dropped.
    fn lock(&self) -> Result<FileLock> {
        private_file::make_folder(self.path.parent().unwrap_or(Path::new(".")))?;
        FileLock::acquire(self.path.with_file_name(".bindings.lock"))
    }

    /// Loads, changes and stores the bindings under the lock.
    pub(crate) fn update<T>(&self, change: impl FnOnce(&mut Bindings) -> Result<T>) -> Result<T> {
        let _lock = self.lock()?;
        let before = self.load()?;
        let mut after = before.clone();
        let outcome = change(&mut after)?;
        if after != before {
            // Through a link, as a dotfile manager makes.
            private_file::replace(&places::resolved(&self.path)?, output::json(&after).as_bytes())?;
        }
        Ok(outcome)
    }

    fn invalid(&self, cause: impl fmt::Display) -> Error {
        Error::new(
            Code::InvalidBindings,
            format_args!("cannot use {}: {cause}", self.path.display()),
            "correct it, or move it away and run `connect install` again in each project; no note is in it",
        )
    }
}
