//! `install`.

mod changes;
mod uninstall;

use std::path::PathBuf;

use agenttool_sdk::{
    Code, Error, Result, Timestamp,
    notes::{Folder, Manifest},
};
use clap::Args;

use self::changes::{Changes, Outcome};
pub(crate) use self::uninstall::Uninstall;
use crate::{
    account::session,
    bindings::{Binding, Bindings, WriteMode, is_unmade, make_folders, project_to_bind},
    hosts::{AnyHost, git_exclude, plan::Plan, setup::Site},
    mail::{
        Source,
        team::{self, TeamArgs},
    },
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
