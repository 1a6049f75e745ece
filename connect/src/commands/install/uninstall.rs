//! `uninstall`.

use agenttool_sdk::Result;
use clap::Args;

use super::changes::{Changes, Outcome};
use crate::{
    bindings::{Bindings, project_here},
    hosts::{Host, plan::Plan, setup::Site},
    places, usage,
};

#[derive(Debug, Args)]
pub(crate) struct Uninstall {
    /// The host whose entries to remove
    #[arg(long, value_name = "HOST", value_parser = Host::parser())]
    harness: &'static Host,
    /// Remove what `install --user` added
    #[arg(long)]
    user: bool,
    #[command(flatten)]
    changes: Changes,
}

impl Uninstall {
    pub(crate) fn run(self) -> Result<String> {
        self.changes.make(|bindings| self.work_out(bindings), |_| Ok(()))
    }

    fn work_out(&self, bindings: &mut Bindings) -> Result<Outcome> {
        let (site, binding) = match self.user {
            true => (Site::user()?, None),
            false => {
                project_here(bindings).map(|(root, binding)| (Site::project(root), binding))?
            }
        };
        // Entries that outlived their binding are here, whatever is bound above.
        let here = Site::project(places::here()?);
        let site =
            if !self.user && here.hosts().any(|host| host == self.harness) { here } else { site };
        if !self.user && site.is_home() {
            return Err(usage::conflict(
                "the home directory's settings apply to every project",
                "add --user to remove those",
            ));
        }
        let mut plan = Plan::default();
        site.uninstall(self.harness, bindings, &mut plan)?;

        let mut closing = match &binding {
            Some(binding) => format!(
                "The notes remain, in {}.\nThe binding remains too; `connect bindings remove` drops it.\n",
                binding.notes.display()
            ),
            None => "Every binding and every note remains.\n".to_owned(),
        };
        let others =
            site.hosts().filter(|host| *host != self.harness).map(|host| host.name.to_owned());
        let for_user = if self.user {
            Vec::new()
        } else {
            Site::user()?.hosts().map(|host| format!("{} (--user)", host.name)).collect()
        };
        let others: Vec<_> = others.chain(for_user).collect();
        if !others.is_empty() {
            closing += &format!("Still installed: {}.\n", others.join(", "));
        }
        Ok(Outcome { site, binding, plan, closing })
    }
}
