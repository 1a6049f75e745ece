//! Makes, or only shows, the changes that `install` or `uninstall` has worked out.

use agenttool_sdk::Result;
use clap::Args;
use serde_json::json;

use crate::{
    bindings::{Binding, Bindings, BindingsFile},
    hosts::{plan::Plan, setup::Site},
    output::Report,
};

#[derive(Debug, Args)]
pub(super) struct Changes {
    /// Show the changes as a diff, and make none
    #[arg(long)]
    dry_run: bool,
    #[command(flatten)]
    report: Report,
}

/// What a command has worked out to do.
pub(super) struct Outcome {
    pub(super) site: Site,
    pub(super) binding: Option<Binding>,
    pub(super) plan: Plan,
    pub(super) closing: String,
}

impl Changes {
    pub(super) fn make(
        &self,
        work_out: impl Fn(&mut Bindings) -> Result<Outcome>,
        prepare: impl FnOnce(&Outcome) -> Result<()>,
    ) -> Result<String> {
        let file = BindingsFile::of_user()?;
        let before = file.load()?;
        // First without the lock, so that a refusal or a dry run creates nothing at all.
        let mut after = before.clone();
        let mut outcome = work_out(&mut after)?;
        let mut diff = String::new();
        if self.dry_run {
            let texts = [&before, &after].map(crate::output::json);
            let name = file.path.to_string_lossy();
            diff = outcome.plan.diff()
                + &crate::output::diff((&name, &texts[0]), (&name, &texts[1]), 3);
        } else if after != before
            || outcome.plan.changes().next().is_some()
            || outcome.binding.is_some()
        {
            // The binding is stored first, so no hook is ever live without it.
            outcome = file.update(|bindings| {
                work_out(bindings).and_then(|outcome| prepare(&outcome).map(|()| outcome))
            })?;
            outcome.plan.apply(&outcome.site.root)?;
        }

        let changes: Vec<_> = outcome
            .plan
            .changes()
            .map(|edit| json!({ "path": edit.path, "operation": edit.verb() }))
            .collect();
        let report = json!({ "dry_run": self.dry_run, "binding": outcome.binding, "changes": changes, "diff": self.dry_run.then_some(&diff) });
        Ok(self.report.text(&report, || {
            if self.dry_run {
                return diff.clone() + "Dry run: nothing was changed.\n";
            }
            let listed = outcome.plan.changes().map(|edit| {
                let path = edit.path.strip_prefix(&outcome.site.root).unwrap_or(&edit.path);
                format!("  {:<6} {}\n", edit.verb(), path.display())
            });
            let listed: String = listed.collect();
            let heading = if listed.is_empty() {
                "No host file needed changing".to_owned()
            } else {
                format!("In {}:", outcome.site.root.display())
            };
            format!("{heading}\n{listed}\n{}", outcome.closing)
        }))
    }
}
