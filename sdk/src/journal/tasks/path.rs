//! The part of a project that a task will change.

use std::{
    fmt,
    path::{Component, Path, PathBuf},
    str::FromStr,
};

use crate::{Code, Error, Result, private_file, serde_as_text};

const MAX_BYTES: usize = 1024;

/// A file or folder, relative to the project's root and with `/` between its names. `.` is the
/// whole project. It need not exist.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct TaskPath(String);

impl TaskPath {
    /// `typed`, as someone in the folder `here` means it, with links resolved.
    ///
    /// # Errors
    /// [`Code::InvalidTaskPath`] if it is outside `root`, is a pattern or is over 1,024 bytes.
    pub fn within(root: &Path, here: &Path, typed: &str) -> Result<Self> {
        let resolved = |path: &Path| private_file::resolved(path).map_err(|_| outside());
        let mut path = PathBuf::new();
        // A name at a time, since `..` leads up from where a link points and out of folders not yet made.
        for part in here.join(checked(typed)?).components() {
            match part {
                Component::ParentDir => _ = path.pop(),
                Component::Prefix(_) => path.push(part),
                _ => path = resolved(&path.join(part))?,
            }
        }
        match path.strip_prefix(resolved(root)?).ok().and_then(Path::to_str).ok_or_else(outside)? {
            "" => ".".parse(),
            relative => relative.parse(),
        }
    }

    /// Ends in `/`, so that one path covers another exactly when its key starts the other's.
    pub(super) fn key(&self) -> String {
        let key = if self.0 == "." { "/".to_owned() } else { format!("/{}/", self.0) };
        // There, names that differ only in case are usually one file.
        if cfg!(any(windows, target_os = "macos")) { key.to_lowercase() } else { key }
    }
}

impl FromStr for TaskPath {
    type Err = Error;

    /// Reads a path that is already relative to the root, and looks at no file.
    fn from_str(text: &str) -> Result<Self> {
        let (text, mut names) = (checked(text)?, Vec::new());
        for part in Path::new(&text).components() {
            match part {
                Component::Normal(name) => names.push(name.to_string_lossy()),
                Component::CurDir => {}
                Component::ParentDir if names.pop().is_some() => {}
                _ => return Err(outside()),
            }
        }
        // Again, since the stored form must parse: `a /.` has become `a `.
        if names.is_empty() {
            Ok(Self(".".to_owned()))
        } else {
            checked(&names.join("/")).map(Self)
        }
    }
}

/// With `/` for `\`. What is refused here would else overlap nothing, and so guard nothing.
fn checked(text: &str) -> Result<String> {
    let (fault, hint) = if text.contains(['*', '?']) || (text.contains('{') && text.contains(',')) {
        ("a path is a pattern".to_owned(), "name the files, or their folder")
    } else if text == "~" || text.starts_with("~/") || text.get(1..3) == Some(":\\") && cfg!(unix) {
        return Err(outside());
    } else if text.trim() != text || text.is_empty() || text.contains(char::is_control) {
        (
            "a path is empty, or has a control character or a space at one end".to_owned(),
            "check its quoting",
        )
    } else if text.len() > MAX_BYTES {
        (format!("a path is over {MAX_BYTES} bytes"), "name a folder above it")
    } else {
        return Ok(text.replace('\\', "/"));
    };
    Err(Error::new(Code::InvalidTaskPath, fault, hint))
}

fn outside() -> Error {
    Error::new(
        Code::InvalidTaskPath,
        "a path is outside the project",
        "name it from within the project, like src/lib.rs",
    )
}

impl fmt::Display for TaskPath {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.0)
    }
}

serde_as_text!(TaskPath, str::parse);
