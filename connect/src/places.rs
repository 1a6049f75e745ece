//! Where things are on this machine.

use std::{
    env, io,
    path::{Path, PathBuf},
};

use agenttool_sdk::{Code, Error, Result, private_file};
use etcetera::BaseStrategy;

const APPLICATION: &str = "agenttool-connect";

fn user_folders() -> Result<impl BaseStrategy> {
    etcetera::choose_base_strategy()
        .map_err(|cause| Error::new(Code::InvalidPath, cause, "set HOME"))
}

pub(crate) fn home() -> Result<PathBuf> {
    Ok(user_folders()?.home_dir().to_owned())
}

pub(crate) fn config() -> Result<PathBuf> {
    Ok(user_folders()?.config_dir().join(APPLICATION))
}

pub(crate) fn data() -> Result<PathBuf> {
    Ok(user_folders()?.data_dir().join(APPLICATION))
}

/// The current directory, with links resolved.
pub(crate) fn here() -> Result<PathBuf> {
    let here = env::current_dir().map_err(|cause| unknown("the current directory", &cause))?;
    // Only on Windows can it differ from its canonical form.
    Ok(if cfg!(windows) { resolved(&here)? } else { here })
}

/// This program, by the name that it was started under: a package manager's link outlives an upgrade.
pub(crate) fn program() -> Result<PathBuf> {
    let real = env::current_exe().map_err(|cause| unknown("this program's path", &cause))?;
    let invoked = PathBuf::from(env::args_os().next().unwrap_or_default());
    if invoked == real {
        return Ok(real);
    }
    let search = env::var_os("PATH").unwrap_or_default();
    let mut candidates = env::split_paths(&search).map(|folder| folder.join(&invoked));
    Ok(candidates
        .find(|path| path.is_absolute() && path.canonicalize().is_ok_and(|found| found == real))
        .unwrap_or(real))
}

/// An absolute path with links resolved, as far as the path exists.
pub(crate) fn resolved(path: &Path) -> Result<PathBuf> {
    private_file::resolved(path).map_err(|cause| unknown("that path", &cause))
}

pub(crate) fn absolute(path: &Path) -> Result<PathBuf> {
    std::path::absolute(path).map_err(|cause| unknown("that path", &cause))
}

/// A path as the text that a settings file can hold.
pub(crate) fn as_text(path: &Path) -> Result<String> {
    path.to_str().filter(|text| !text.contains(char::is_control)).map(str::to_owned).ok_or_else(
        || {
            let message =
                format_args!("{} is not UTF-8 or holds a control character", path.display());
            Error::new(Code::InvalidPath, message, "rename it")
        },
    )
}

fn unknown(what: &str, cause: &io::Error) -> Error {
    Error::new(
        Code::InvalidPath,
        format_args!("cannot resolve {what}: {cause}"),
        "check that it still exists",
    )
}
