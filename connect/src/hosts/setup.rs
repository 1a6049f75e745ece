//! Works out what installing or uninstalling one host changes.

use std::{
    collections::BTreeSet,
    path::{Path, PathBuf},
};

use agenttool_sdk::{Result, shell};
use clap::ValueEnum;

use super::{
    HOSTS, Host, McpForm,
    entries::Spelling,
    git_exclude,
    mail_route::Teamwork,
    plan::{self, Edit, Plan},
    settings::{self, Added, Fault, Part},
    skill,
};
use crate::{
    bindings::{Binding, Bindings, BindingsFile, WriteMode},
    git::Repository,
    mail, output, places,
};

/// Beside the parts, in what is recorded of a settings file.
const VERSION: &str = "version";

/// Where a host's settings are: in one project, or in the home directory for all.
#[derive(Clone, Debug)]
pub(crate) struct Site {
    pub(crate) root: PathBuf,
    pub(crate) is_user: bool,
}

impl Site {
    pub(crate) fn user() -> Result<Self> {
        Ok(Self { root: places::home()?, is_user: true })
    }

    pub(crate) fn project(root: impl Into<PathBuf>) -> Self {
        Self { root: root.into(), is_user: false }
    }

    pub(crate) fn file(&self, host: &Host, part: Part) -> PathBuf {
        let files = if part == Part::Mcp { host.mcp_files } else { host.hook_files };
        self.root.join(files[usize::from(self.is_user)])
    }

    fn skill_file(&self, host: &Host) -> PathBuf {
        self.root.join(host.skills).join(skill::FOLDER).join("SKILL.md")
    }

    /// The argument vector of our entry here, if there is one.
    pub(crate) fn installed(&self, host: &Host, part: Part) -> Result<Option<Vec<String>>> {
        let path = self.file(host, part);
        let Some(text) = Edit::read(&path)?.before else { return Ok(None) };
        host.installed(part, &text).map_err(|fault| plan::unusable(&path, &fault))
    }

    /// The hosts that have any entry of ours here.
    pub(crate) fn hosts(&self) -> impl Iterator<Item = &'static Host> {
        let has = |host, part| self.installed(host, part).is_ok_and(|found| found.is_some());
        HOSTS.into_iter().filter(move |host| has(host, Part::Hook) || has(host, Part::Mcp))
    }

    /// The hook's line holds no option, since any edit of it costs the host's trust.
    pub(crate) fn hook_argv(&self, host: &Host) -> Result<Vec<String>> {
        self.argv(&host.hook_words(Part::Hook))
    }

    fn mail_hook(&self, host: &Host, team: &Teamwork) -> Result<serde_json::Value> {
        let mut argv = self.argv(&host.hook_words(Part::Mail))?;
        argv.extend(team.flags.iter().cloned());
        // A host that drops this variable would hide a pause from the watcher.
        if std::env::var_os("XDG_DATA_HOME").is_some() {
            argv.push(format!("--state-dir={}", places::as_text(&mail::usual_state_folder()?)?));
        }
        host.hook_fragment(Part::Mail, &argv, Spelling::Line)
    }

    /// What the entry that is there was set up for.
    pub(crate) fn teamwork(&self, host: &Host) -> Teamwork {
        Teamwork::in_server(&self.installed(host, Part::Mcp).ok().flatten().unwrap_or_default())
    }

    fn argv(&self, words: &[&str]) -> Result<Vec<String>> {
        let mut argv = vec![places::as_text(&places::program()?)?];
        argv.extend(
            words.iter().chain(self.is_user.then_some(&"--user")).map(|&word| word.to_owned()),
        );
        // Hosts drop the variables that would lead to it.
        let bindings = BindingsFile::of_user()?;
        if !bindings.is_in_default_place()? {
            argv.extend(["--bindings".to_owned(), places::as_text(&bindings.path)?]);
        }
        Ok(argv)
    }

    /// With no `write`, an entry that is there keeps its own.
    pub(crate) fn write_mode(&self, host: &Host, write: Option<WriteMode>) -> WriteMode {
        let installed =
            || WriteMode::from_str(self.installed(host, Part::Mcp).ok()??.get(3)?, false).ok();
        write.or_else(installed).unwrap_or(WriteMode::Both)
    }

    fn server(
        &self,
        host: &Host,
        write: Option<WriteMode>,
        team: &Teamwork,
        bindings: &Bindings,
    ) -> Result<serde_json::Value> {
        let served = match self.is_user {
            true => bindings.bindings.iter().collect(),
            false => Vec::from_iter(
                bindings
                    .find(&self.root, Repository::around(&self.root).as_ref())
                    .map(|found| found.binding),
            ),
        };
        let variables = served.into_iter().flat_map(Binding::credential_variables);
        let variables =
            BTreeSet::from_iter(variables.chain(team.variables.iter().map(String::as_str)));
        let mut argv = self.argv(&["mcp", "--write", &self.write_mode(host, write).to_string()])?;
        if !self.is_user {
            argv.extend(["--project".to_owned(), places::as_text(&self.root)?]);
        }
        argv.extend(team.server_words());
        let mut server = host.server(&argv, &Vec::from_iter(variables));
        if let (true, McpForm::Json { workspace: Some(variable), .. }, Some(args)) =
            (self.is_user, &host.mcp, server["args"].as_array_mut())
        {
            args.extend(["--project".into(), (*variable).into()]);
        }
        Ok(server)
    }

    /// Plans our entries into place. Where a file cannot be edited, prints what to add to it by hand.
    pub(crate) fn install(
        &self,
        host: &Host,
        write: Option<WriteMode>,
        team: &Teamwork,
        bindings: &mut Bindings,
        plan: &mut Plan,
    ) -> Result<()> {
        let (argv, server) = (self.hook_argv(host)?, self.server(host, write, team, bindings)?);
        let fragment = host.hook_fragment(Part::Hook, &argv, Spelling::Line)?;
        let added = self
            .add(host, Part::Hook, bindings, plan, |text| {
                host.add_hook(Part::Hook, text, &fragment)
            })
            .and_then(|()| {
                self.add(host, Part::Mcp, bindings, plan, |text| host.add_server(text, &server))
            });
        if let Err(refusal) = added {
            let [hook_file, mcp_file] =
                [Part::Hook, Part::Mcp].map(|part| self.file(host, part).display().to_string());
            output::message(&format!(
                "To set it up by hand, run `connect install --harness generic`, then merge this into {hook_file}:\n{}\nand this into {mcp_file}:\n{}\n",
                output::json(&fragment),
                host.server_text(None, &server)
            ));
            return Err(refusal);
        }
        if team.has_mail {
            let fragment = self.mail_hook(host, team)?;
            self.add(host, Part::Mail, bindings, plan, |text| {
                host.add_hook(Part::Mail, text, &fragment)
            })?;
        } else {
            self.remove(host, Part::Mail, bindings, plan)?;
        }

        let (path, program) = (self.skill_file(host), shell::quote(&argv[0]));
        // Teams link a shared skills folder in, and the rest works without the skill.
        let Ok(edit) = self.edit(plan, &path) else { return Ok(()) };
        let is_new = edit.after.is_none();
        if edit.after.as_ref().is_none_or(|text| text.contains(skill::MARK)) {
            edit.after = Some(skill::text(|words| format!("{program} {words}")));
        }
        if is_new { git_exclude::set(plan, &self.root, &path, true) } else { Ok(()) }
    }

    /// Plans the hosts installed here, and for the user, up to date with a project's binding.
    pub(crate) fn refresh(
        &self,
        binding: &Binding,
        planned: Option<&Host>,
        bindings: &mut Bindings,
        plan: &mut Plan,
    ) -> Result<()> {
        let user = Self::user()?;
        for host in self.hosts().filter(|host| !self.is_home() && Some(*host) != planned) {
            self.install(host, Some(binding.write), &self.teamwork(host), bindings, plan)?;
        }
        for host in user.hosts().filter(|_| binding.credential_variables().next().is_some()) {
            user.install(host, None, &user.teamwork(host), bindings, plan)?;
        }
        Ok(())
    }

    /// A project's settings there would be the ones that a host reads for every project.
    pub(crate) fn is_home(&self) -> bool {
        places::home().and_then(|home| places::resolved(&home)).is_ok_and(|home| home == self.root)
    }

    fn add(
        &self,
        host: &Host,
        part: Part,
        bindings: &mut Bindings,
        plan: &mut Plan,
        add: impl FnOnce(&str) -> Result<Added, Fault>,
    ) -> Result<()> {
        let path = self.file(host, part);
        let edit = self.edit(plan, &path)?;
        let is_new = edit.after.is_none();
        let Added { text, found, has_new_version } = add(edit.after.as_deref().unwrap_or_default())
            .map_err(|fault| plan::unusable(&path, &fault))?;
        edit.after = Some(text);
        if let Some(found) = found {
            let records = bindings.found_in_settings.entry(places::as_text(&path)?).or_default();
            records.insert(part.to_string(), Some(found).filter(|_| !is_new));
            records.extend(has_new_version.then(|| (VERSION.to_owned(), None)));
        }
        if is_new { git_exclude::set(plan, &self.root, &path, true) } else { Ok(()) }
    }

    /// Plans our entries out again, and with them only the files and containers that we made.
    pub(crate) fn uninstall(
        &self,
        host: &Host,
        bindings: &mut Bindings,
        plan: &mut Plan,
    ) -> Result<()> {
        for part in [Part::Mail, Part::Mcp, Part::Hook] {
            self.remove(host, part, bindings, plan)?;
        }

        let path = self.skill_file(host);
        let is_shared = self.hosts().any(|other| other != host && other.skills == host.skills);
        let Ok(edit) = self.edit(plan, &path) else { return Ok(()) };
        if !is_shared && edit.after.take_if(|text| text.contains(skill::MARK)).is_some() {
            git_exclude::set(plan, &self.root, &path, false)?;
        }
        Ok(())
    }

    fn remove(
        &self,
        host: &Host,
        part: Part,
        bindings: &mut Bindings,
        plan: &mut Plan,
    ) -> Result<()> {
        let path = self.file(host, part);
        let records = bindings.found_in_settings.entry(places::as_text(&path)?).or_default();
        let found = records.remove(&part.to_string()).unwrap_or(Some(String::new()));
        let has_our_version = part != Part::Mail && records.remove(VERSION).is_some();
        bindings.found_in_settings.retain(|_, records| !records.is_empty());
        let edit = self.edit(plan, &path)?;
        let unusable = |fault: Fault| plan::unusable(&path, &fault);
        let Some(text) = edit.after.as_deref() else { return Ok(()) };
        if host.installed(part, text).map_err(unusable)?.is_some() {
            let mut left =
                host.remove(part, text, found.as_deref().unwrap_or_default()).map_err(unusable)?;
            if has_our_version {
                left = settings::without_version(&left).map_err(unusable)?;
            }
            // Deleting a link would leave our entry in the file behind it.
            let is_kept = found.is_some() || path.is_symlink() || !settings::is_husk(&left);
            edit.after = is_kept.then_some(left);
            // Either way, it no longer holds this machine's paths.
            if part != Part::Mail {
                git_exclude::set(plan, &self.root, &path, false)?;
            }
        }
        Ok(())
    }

    /// A cloned repository could link its settings to any file of the user's.
    fn edit<'a>(&self, plan: &'a mut Plan, path: &Path) -> Result<&'a mut Edit> {
        if !self.is_user && !places::resolved(path)?.starts_with(&self.root) {
            return Err(plan::unusable(path, &"it is a link to a file outside the project"));
        }
        plan.file(path)
    }
}
