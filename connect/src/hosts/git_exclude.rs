//! Keeps the files that we create, which hold this machine's paths, out of Git.

use std::path::Path;

use agenttool_sdk::Result;

use super::plan::Plan;
use crate::git::Repository;

const MARK: &str = "# Added by connect install\n";

/// Adds or removes the line that ignores `file`, if it is in a repository.
pub(crate) fn set(plan: &mut Plan, root: &Path, file: &Path, is_ignored: bool) -> Result<()> {
    let Some(repository) = Repository::around(root) else { return Ok(()) };
    let (Some(list), Ok(relative)) =
        (repository.exclude_file(), file.strip_prefix(&repository.root))
    else {
        return Ok(());
    };
    let pattern: String =
        relative.iter().map(|name| format!("/{}", escaped(&name.to_string_lossy()))).collect();
    let lines = format!("{MARK}{pattern}\n");
    let Ok(edit) = plan.file(&list) else {
        // Git needs no encoding of that file, and everything else works without it.
        crate::output::note(&format!(
            "{} cannot be edited, so check how Git treats {pattern}",
            list.display()
        ));
        return Ok(());
    };
    let text = edit.after.clone().unwrap_or_default();
    if is_ignored && !text.contains(&lines) {
        let line_end = if text.is_empty() || text.ends_with('\n') { "" } else { "\n" };
        edit.after = Some(format!("{text}{line_end}{lines}"));
    } else if !is_ignored && text.contains(&lines) && !repository.shares_exclude_file() {
        edit.after = Some(text.replace(&lines, ""));
    }
    Ok(())
}

fn escaped(name: &str) -> String {
    name.chars().flat_map(|c| r"\*?[]".contains(c).then_some('\\').into_iter().chain([c])).collect()
}
