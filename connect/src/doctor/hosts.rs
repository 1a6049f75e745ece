//! Each host's entries, and a trial of what its hook would deliver.

use std::{fs, path::Path};

use agenttool_sdk::{Age, Result, Timestamp, context::BriefOptions};

use super::{Checkup, Level};
use crate::{
    arguments,
    bindings::{Binding, BindingsFile, project_here},
    commands::mail::hook::MailHook,
    delivery,
    hosts::{HOSTS, Host, settings::Part, setup::Site},
    remote::HostedArgs,
    scope::Scope,
};

pub(super) fn check_entries(checkup: &mut Checkup, binding: &Binding) -> Result<()> {
    let (root, _) = project_here(&BindingsFile::of_user()?.load()?)?;
    let mut is_any_installed = false;
    for site in [Site::project(root), Site::user()?]
        .into_iter()
        .filter(|site| site.is_user || !site.is_home())
    {
        for host in HOSTS {
            is_any_installed |= check_host(checkup, &site, host, binding);
        }
    }
    if !is_any_installed {
        checkup.found(
            Level::Warning,
            "hosts",
            "no host is set up".to_owned(),
            "run `connect install --harness HOST`",
        );
    }
    Ok(())
}

fn check_host(checkup: &mut Checkup, site: &Site, host: &'static Host, binding: &Binding) -> bool {
    let mut entry = |part| checkup.passed(host.name, site.installed(host, part)).flatten();
    let entries = [("hook", entry(Part::Hook)), ("MCP entry", entry(Part::Mcp))];
    if entries.iter().all(|(_, argv)| argv.is_none()) {
        return false;
    }
    let (whose, flag) = if site.is_user { ("user's", " --user") } else { ("project's", "") };
    let reinstall = format!("run `connect install --harness {}{flag}`", host.name);
    for (what, argv) in &entries {
        match argv {
            None => checkup.found(
                Level::Warning,
                host.name,
                format!("the {whose} {what} is missing"),
                &reinstall,
            ),
            Some(argv) if Path::new(&argv[0]).is_absolute() && !Path::new(&argv[0]).is_file() => {
                checkup.found(
                    Level::Problem,
                    host.name,
                    format!("the {whose} {what} runs a program that is gone"),
                    &reinstall,
                );
            }
            Some(_) => {}
        }
    }
    if entries[0].1.is_some() {
        match fs::metadata(binding.last_run_file(host.name, site.is_user))
            .and_then(|found| found.modified())
        {
            Ok(time) => checkup.ok(
                host.name,
                format!(
                    "the {whose} hook last ran {} ago",
                    Age(Timestamp::now().since(time.into()))
                ),
            ),
            Err(_) => checkup.found(
                Level::Warning,
                host.name,
                format!("the {whose} hook has never run here"),
                host.trust_step,
            ),
        }
    }
    if site.teamwork(host).has_mail {
        check_mail(checkup, site, host, &reinstall);
    }
    true
}

/// A hook that fails in the background has nobody to tell.
fn check_mail(checkup: &mut Checkup, site: &Site, host: &'static Host, reinstall: &str) {
    let argv = site.installed(host, Part::Mail).ok().flatten();
    let options = argv.map(|argv| Vec::from_iter(argv.into_iter().skip(3).map(Into::into)));
    match options.and_then(|options| arguments::parse_alone::<MailHook>(&options)) {
        Some(hook) => {
            if let Some(counts) = checkup.passed("mail", hook.try_mailbox()) {
                checkup.ok("mail", counts);
            }
        }
        None => checkup.found(
            Level::Problem,
            host.name,
            "the mail hook is missing or malformed".to_owned(),
            reinstall,
        ),
    }
}

/// Does all that the hook does, except record a run.
pub(super) fn try_hook(checkup: &mut Checkup, scope: &Scope, hosted: &HostedArgs) -> Option<()> {
    let delivered =
        checkup.passed("hook", delivery::for_hook(scope, hosted, scope.wants_wake()))?;
    let context = &delivered.context;
    for failure in delivered.failures() {
        checkup.passed::<()>("hosted", Err(failure.clone()));
    }
    if let (Some(memories), None) = (context.hosted.memories(), context.hosted.failure()) {
        checkup.ok(
            "hosted",
            format!(
                "{} answered; memories verified: {}",
                memories.origin,
                memories.receipt.records.len()
            ),
        );
    }
    let brief = checkup.passed("hook", delivery::brief(scope, hosted, &delivered))?;
    checkup.ok(
        "hook",
        format!(
            "a trial run gives {} bytes, of a cap of {}",
            brief.text.len(),
            BriefOptions::HOST_CAP_BYTES
        ),
    );
    for slot in brief.notes_over_cap {
        let remedy = format!("shorten a note, or run `connect slot set {slot} --position 1`");
        checkup.found(
            Level::Warning,
            "hook",
            format!("the {slot} note does not fit the cap"),
            remedy,
        );
    }
    if !brief.memories_over_cap.is_empty() {
        let message =
            format!("hosted memories that do not fit the cap: {}", brief.memories_over_cap.len());
        checkup.found(
            Level::Warning,
            "hook",
            message,
            "shorten the notes, or let the agent read them with the context_read tool",
        );
    }
    Some(())
}
