//! The little that we need to know of a Git repository, read from its files without running Git.

use std::path::{Path, PathBuf};

use agenttool_sdk::private_file;

#[derive(Clone, Debug)]
pub(crate) struct Repository {
    pub(crate) root: PathBuf,
    git_dir: PathBuf,
}

impl Repository {
    /// The repository that holds `folder`, a canonical path.
    pub(crate) fn around(folder: &Path) -> Option<Self> {
        folder.ancestors().find_map(|root| {
            let dot_git = root.join(".git");
            let git_dir = match dot_git.metadata().ok()?.is_dir() {
                true => dot_git,
                false => {
                    root.join(line(&dot_git)?.strip_prefix("gitdir: ")?).canonicalize().ok()?
                }
            };
            Some(Self { root: root.to_owned(), git_dir })
        })
    }

    pub(crate) fn branch(&self) -> Option<String> {
        let head = line(&self.git_dir.join("HEAD"))?;
        // The reftable backend leaves `.invalid` here.
        let name = head.strip_prefix("ref: refs/heads/").filter(|name| *name != ".invalid")?;
        Some(name[..name.floor_char_boundary(100)].to_owned())
    }

    /// The main checkout, if this is a worktree and that checkout says so too.
    ///
    /// A `.git` file alone proves nothing, since any unpacked archive can hold one.
    pub(crate) fn main_checkout(&self) -> Option<&Path> {
        let checkout = self.shared_git_dir().filter(|dir| dir.ends_with(".git"))?.parent()?;
        let points_to = self.git_dir.join(line(&self.git_dir.join("gitdir"))?);
        (points_to.parent()?.canonicalize().ok()? == self.root).then_some(checkout)
    }

    /// The ignore list that is never committed.
    pub(crate) fn exclude_file(&self) -> Option<PathBuf> {
        let git_dir = self.shared_git_dir().unwrap_or(&self.git_dir);
        git_dir.join("HEAD").is_file().then(|| git_dir.join("info").join("exclude"))
    }

    /// Whether other worktrees rely on the same ignore list.
    pub(crate) fn shares_exclude_file(&self) -> bool {
        self.shared_git_dir().is_some() || self.git_dir.join("worktrees").is_dir()
    }

    fn shared_git_dir(&self) -> Option<&Path> {
        self.git_dir.parent().filter(|dir| dir.ends_with("worktrees"))?.parent()
    }
}

fn line(path: &Path) -> Option<String> {
    private_file::read_text(path, 8192).ok().map(|text| text.trim_end().to_owned())
}
