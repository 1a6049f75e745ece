//! `install` and `uninstall`.

use std::path::{Path, PathBuf};

use agenttool_sdk::{
    Code, Error, Result, Timestamp,
    notes::{Folder, Manifest, Policy, Slot},
};
use clap::Args;
use serde_json::json;

use crate::{
    account::session,
    bindings::{Binding, Bindings, BindingsFile, WriteMode},
    git::Repository,
    hosts::{AnyHost, Host, git_exclude, plan::Plan, setup::Site},
    mail::{
        Source,
        team::{self, TeamArgs},
    },
    output::Report,
    places,
    remote::{HostedArgs, Remote},
    usage,
};

#[derive(Debug, Args)]
pub(crate) struct Install {
    /// The host to set up; generic makes only the notes folder and the binding
    #[arg(long, value_name = "HOST", value_parser = AnyHost::parser())]
    harness: AnyHost,
    /// Set the host up once, for every project that has a binding
    #[arg(long, conflicts_with_all = ["dir", "snapshots", "wake", "write_hosted", "origin", "project_id", "identity_id", "credential", "ca_file"])]
    user: bool,
    /// The notes that the agent's tools may write [default: both, or the earlier choice]
    #[arg(long, value_name = "SLOTS")]
    write: Option<WriteMode>,
    /// The notes folder, made if need be [default: one in your data directory]
    #[arg(long, value_name = "FOLDER")]
    dir: Option<PathBuf>,
    /// Keep the last hosted reply on disk, for the hook to use in an outage
    #[arg(long, value_name = "BOOL", num_args = 0..=1, default_missing_value = "true")]
    snapshots: Option<bool>,
    /// Have the hook add who the identity is, where to start and its hosted handoff
    #[arg(long, value_name = "BOOL", num_args = 0..=1, default_missing_value = "true")]
    wake: Option<bool>,
    /// Let the agent save and search hosted memories
    #[arg(long, value_name = "BOOL", num_args = 0..=1, default_missing_value = "true")]
    write_hosted: Option<bool>,
    #[command(flatten)]
    changes: Changes,
    #[command(flatten)]
    team: TeamArgs,
    #[command(flatten)]
    hosted: HostedArgs,
}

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

#[derive(Debug, Args)]
struct Changes {
    /// Show the changes as a diff, and make none
    #[arg(long)]
    dry_run: bool,
    #[command(flatten)]
    report: Report,
}

/// What a command has worked out to do.
struct Outcome {
    site: Site,
    binding: Option<Binding>,
    plan: Plan,
    closing: String,
}

impl Changes {
    fn make(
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

impl Install {
    pub(crate) fn run(mut self) -> Result<String> {
        let source = self.team.named_source(&mut self.hosted)?;
        self.changes.make(
            |bindings| self.work_out(source.as_ref(), bindings),
            |outcome| outcome.binding.as_ref().map_or(Ok(()), make_folders),
        )
    }

    fn work_out(&self, source: Option<&Source>, bindings: &mut Bindings) -> Result<Outcome> {
        let (site, binding) = match self.user {
            true => (Site::user()?, None),
            false => {
                self.bind(bindings).map(|(root, binding)| (Site::project(root), Some(binding)))?
            }
        };
        let mut write = binding.as_ref().map(|binding| binding.write).or(self.write);
        let (mut plan, mut about_team) = (Plan::default(), String::new());
        match self.harness.0 {
            Some(_) if !self.user && site.is_home() => {
                let hint =
                    "run it in a project, or add --user to set the host up for every bound project";
                return Err(usage::conflict(
                    "the home directory's settings apply to every project",
                    hint,
                ));
            }
            Some(host) => {
                let team = self.team.applied_to(site.teamwork(host), host, source)?;
                site.install(host, write, &team, bindings, &mut plan)?;
                about_team = team::describe(&team, host);
                write = Some(site.write_mode(host, write));
            }
            None if self.user => {
                return Err(usage::conflict("--user needs a real host", "name it with --harness"));
            }
            None if !self.team.is_empty() => {
                return Err(usage::conflict(
                    "only a real host can be set up for other agents",
                    "name it with --harness, or run `connect watch` yourself",
                ));
            }
            None => {}
        }
        // The options are the project's, so a change reaches its other hosts too.
        if let Some(binding) = &binding {
            site.refresh(binding, self.harness.0, bindings, &mut plan)?;
            if is_unmade(&binding.notes) {
                git_exclude::set(&mut plan, &site.root, &binding.notes, true)?;
            }
        }
        let closing =
            about_team + &self.closing(binding.as_ref(), write.unwrap_or(WriteMode::Both), &plan);
        Ok(Outcome { site, binding, plan, closing })
    }

    fn bind(&self, bindings: &mut Bindings) -> Result<(PathBuf, Binding)> {
        let (root, mut binding) = project_to_bind(bindings)?;
        if let Some(dir) = &self.dir {
            binding.notes = places::as_text(&places::absolute(dir)?)?.into();
        }
        binding.write = self.write.unwrap_or(binding.write);
        binding.snapshots = self.snapshots.unwrap_or(binding.snapshots);
        binding.wake = self.wake.unwrap_or(binding.wake);
        binding.write_hosted = self.write_hosted.unwrap_or(binding.write_hosted);
        let hosted =
            self.hosted.remote(binding.hosted.as_ref())?.map(Remote::storable).transpose()?;
        session::refuse_to_replace(binding.hosted.as_ref(), |known| {
            hosted.as_ref().is_some_and(|new| new.places().eq(known.places()))
        })?;
        binding.hosted = hosted;
        if !is_unmade(&binding.notes) {
            if !binding.notes.join(Manifest::FILE_NAME).exists() {
                let message = format_args!(
                    "{} is not empty and is not a notes folder",
                    binding.notes.display()
                );
                return Err(Error::new(
                    Code::AlreadyExists,
                    message,
                    "name a new folder, or leave --dir out",
                ));
            }
            Folder::open(&binding.notes)?.status(Timestamp::now())?;
        }
        bindings.put(binding.clone());
        Ok((root, binding))
    }

    fn closing(&self, binding: Option<&Binding>, write: WriteMode, plan: &Plan) -> String {
        let mut text = match binding {
            None => "This applies to every project that has a binding, and is silent elsewhere.\n\
                To bind one, run `connect install --harness generic` in it.\n"
                .to_owned(),
            Some(binding) => describe(binding),
        };
        let Some(host) = self.harness.0 else { return text };
        text += &match write {
            WriteMode::None => "The agent's tools are read-only (--write none).\n".to_owned(),
            WriteMode::Both => "The agent may write the handoff and memory notes (--write both); --write none stops that.\n".to_owned(),
            one => format!("The agent may write the {one} note only (--write {one}).\n"),
        };
        if !self.user
            && plan.changes().any(|edit| edit.before.is_some() && !edit.path.ends_with("exclude"))
        {
            text += "An edited file now holds this machine's paths. If Git tracks it, keep that change out of your commits.\n";
        }
        text + &format!(
            "\nNext, in {}: {}.\nThen `connect doctor` shows whether the hook ran.\n",
            host.title, host.trust_step
        )
    }
}

pub(crate) fn describe(binding: &Binding) -> String {
    let mut text = format!("Notes: {}\n", binding.notes.display());
    if is_unmade(&binding.notes) {
        text += "The folder is new: its handoff comes first and has no age limit, and memory is enabled.\n";
    } else {
        text += "The folder was there already, and its notes are kept as they are.\n";
    }
    if let Some(Remote { target, .. }) = &binding.hosted {
        text += &format!(
            "The memories of identity {} at {} will reach this project's sessions.\n",
            target.subject.identity_id, target.origin
        );
    }
    text
}

fn is_unmade(notes: &Path) -> bool {
    !notes.exists() || notes.read_dir().is_ok_and(|mut entries| entries.next().is_none())
}

/// Makes a binding's folders, and drops a snapshot that it no longer wants.
pub(crate) fn make_folders(binding: &Binding) -> Result<()> {
    places::make_private_folder(&binding.state)?;
    if !binding.snapshots {
        let _ = std::fs::remove_file(binding.snapshot_file());
    }
    if is_unmade(&binding.notes) {
        let mut manifest = Manifest::default();
        manifest.set_rank(Slot::Handoff, 0);
        manifest.set_policy(Policy { max_age_hours: None, ..manifest.policy(Slot::Handoff) })?;
        manifest.set_policy(Policy { enabled: true, ..manifest.policy(Slot::Memory) })?;
        places::make_private_folder(&binding.notes)?;
        Folder::init(&binding.notes, &manifest)?;
    }
    Ok(())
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
