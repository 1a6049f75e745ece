//! Changes to several files, all worked out before any is made.

use std::{
    collections::HashSet,
    fs,
    io::{self, ErrorKind},
    path::{Path, PathBuf},
};

use agenttool_sdk::{
    Code, Error, Result,
    private_file::{self, Staged},
    secret_shapes,
};

use crate::{output, places};

/// `~/.claude.json` holds a user's whole history.
const MAX_SETTINGS_BYTES: usize = 64 << 20;
const BYTE_ORDER_MARK: char = '\u{feff}';

#[derive(Debug, Default)]
pub(crate) struct Plan {
    edits: Vec<Edit>,
}

/// A file's text before and after. Neither has the byte-order mark, which is kept aside.
#[derive(Debug)]
pub(crate) struct Edit {
    pub(crate) path: PathBuf,
    has_mark: bool,
    pub(crate) before: Option<String>,
    pub(crate) after: Option<String>,
}

impl Edit {
    pub(crate) fn read(path: &Path) -> Result<Self> {
        let read = || {
            if !fs::metadata(path)?.is_file() {
                return Err(io::Error::other("it is not a regular file"));
            }
            let bytes = private_file::read_within(fs::File::open(path)?, MAX_SETTINGS_BYTES)?;
            String::from_utf8(bytes)
                .map_err(|_| io::Error::other("it is not UTF-8, which hosts need"))
        };
        let stored = match read() {
            Err(cause) if cause.kind() == ErrorKind::NotFound => None,
            stored => Some(stored.map_err(|cause| unusable(path, &cause))?),
        };
        let has_mark = stored.as_ref().is_some_and(|text| text.starts_with(BYTE_ORDER_MARK));
        let before = stored
            .map(|text| text.strip_prefix(BYTE_ORDER_MARK).map(str::to_owned).unwrap_or(text));
        Ok(Self { path: path.to_owned(), has_mark, after: before.clone(), before })
    }

    pub(crate) fn verb(&self) -> &'static str {
        match (&self.before, &self.after) {
            (None, _) => "create",
            (_, None) => "delete",
            _ => "edit",
        }
    }

    fn apply(&self) -> Result<()> {
        // Hosts rewrite their own settings while they run.
        if Self::read(&self.path)?.before != self.before {
            let message =
                format_args!("{} changed meanwhile, and was left as it is", self.path.display());
            return Err(Error::new(Code::WriteConflict, message, "run the command again"));
        }
        // Through a link, as a dotfile manager makes.
        let real = places::resolved(&self.path)?;
        let write = |text: &str| {
            fs::create_dir_all(real.parent().unwrap_or(&real))?;
            let mark = if self.has_mark { BYTE_ORDER_MARK.to_string() } else { String::new() };
            let staged = Staged::write(&real, (mark + text).as_bytes())?;
            if let Ok(metadata) = fs::metadata(&real) {
                staged.file().set_permissions(metadata.permissions())?;
            }
            staged.replace()
        };
        let done = self.after.as_deref().map_or_else(|| fs::remove_file(&self.path), write);
        done.map_err(|cause| private_file::write_failed(&self.path, &cause))
    }
}

impl Plan {
    /// The edit of `path`, begun if need be.
    pub(crate) fn file(&mut self, path: &Path) -> Result<&mut Edit> {
        let index = self.edits.iter().position(|edit| edit.path == path);
        if index.is_none() {
            self.edits.push(Edit::read(path)?);
        }
        let last = self.edits.len() - 1;
        Ok(&mut self.edits[index.unwrap_or(last)])
    }

    pub(crate) fn changes(&self) -> impl Iterator<Item = &Edit> {
        self.edits.iter().filter(|edit| edit.before != edit.after)
    }

    /// Settings hold other tools' passwords, so it shows no line around a change, and on a changed
    /// line no word that the change leaves in place.
    pub(crate) fn diff(&self) -> String {
        let diff = |edit: &Edit| {
            let name = edit.path.to_string_lossy();
            let [before, after] = [&edit.before, &edit.after].map(|text| match text {
                Some(text) => (&*name, text.as_str()),
                None => ("/dev/null", ""),
            });
            let diff = output::diff(before, after, 0);
            let (names, hunks) = diff.split_at(diff.find("\n@@").unwrap_or(0));
            names.to_owned() + &secret_shapes::mask(&without_kept_words(hunks))
        };
        self.changes().map(diff).collect()
    }

    /// Makes each change atomically, and removes folders below `root` that deletions leave empty.
    pub(crate) fn apply(&self, root: &Path) -> Result<()> {
        for edit in self.changes() {
            edit.apply()?;
            if edit.after.is_none() {
                let mut above = edit
                    .path
                    .ancestors()
                    .skip(1)
                    .take_while(|folder| folder.starts_with(root) && *folder != root);
                let _ = above.try_for_each(fs::remove_dir);
            }
        }
        Ok(())
    }
}

fn without_kept_words(hunks: &str) -> String {
    let is_gap = |c: char| c.is_whitespace() || r#""',:={}[]"#.contains(c);
    let words_after = |sign| -> HashSet<_> {
        hunks
            .lines()
            .filter_map(|line| line.strip_prefix(sign))
            .flat_map(|line| line.split(is_gap))
            .collect()
    };
    let (kept, mut shown) = (&words_after('-') & &words_after('+'), String::new());
    for line in hunks.split_inclusive('\n') {
        let (start, text) =
            line.split_at(if line.starts_with(['-', '+']) { 1 } else { line.len() });
        shown += start;
        for piece in text.split_inclusive(is_gap) {
            let (word, gap) = piece.split_at(piece.trim_end_matches(is_gap).len());
            shown.extend([if !word.is_empty() && kept.contains(word) { "..." } else { word }, gap]);
        }
    }
    shown
}

pub(super) fn unusable(path: &Path, cause: &dyn std::fmt::Display) -> Error {
    Error::new(
        Code::InvalidHostSettings,
        format_args!("cannot edit {}: {cause}", path.display()),
        "nothing was changed; correct the file and run the command again",
    )
}
