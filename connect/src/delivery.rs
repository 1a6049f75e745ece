//! What a session is handed. The hook, the MCP server and the doctor all ask here.

use std::{fs, path::PathBuf, time::Duration};

use agenttool_sdk::{
    Code, Context, Error, Result, Timestamp, WorkingSet,
    api::{WakeFormat, WakeRequest},
    context::{Brief, BriefOptions, PartialTarget},
    notes::{Slot, Writable},
    shell,
};

use crate::{
    bindings::Binding,
    places,
    remote::{HostedArgs, Remote},
    runtime,
    scope::Scope,
};

/// Leaves half a second of a hook's two for everything else.
pub(crate) const HOOK_TIMEOUT: Duration = Duration::from_millis(1500);

/// A context, and the identity's own part of its wake if that was asked for.
pub(crate) struct Delivery {
    pub(crate) context: Context,
    pub(crate) wake: Option<Result<String>>,
}

/// All that a hook hands over, within its time. Only a fault in the notes is an error.
pub(crate) fn for_hook(scope: &Scope, hosted: &HostedArgs, wants_wake: bool) -> Result<Delivery> {
    // With no target there is no need of a runtime.
    if !wants_wake && matches!(hosted.remote(scope.remote()), Ok(None)) {
        return notes_alone(scope).map(Delivery::from);
    }
    let wake = async {
        let api = hosted.api_within(scope.remote(), HOOK_TIMEOUT)?;
        Ok(api
            .client
            .wake(&WakeRequest::new(api.identity()?, WakeFormat::Json).brief())
            .await?
            .brief()?
            .own_part)
    };
    let wake = async { if wants_wake { Some(wake.await) } else { None } };
    runtime::block_on(Box::pin(async {
        let (context, wake) = tokio::join!(gather(scope, hosted, HOOK_TIMEOUT), wake);
        Ok(Delivery { context: context?, wake })
    }))
}

impl Delivery {
    pub(crate) fn failures(&self) -> impl Iterator<Item = &Error> {
        let of_wake = self.wake.as_ref().and_then(|wake| wake.as_ref().err());
        self.context
            .hosted
            .failure()
            .into_iter()
            .chain(&self.context.snapshot_not_saved)
            .chain(of_wake)
    }
}

impl From<Context> for Delivery {
    fn from(context: Context) -> Self {
        Self { context, wake: None }
    }
}

/// The notes, with hosted memories if a target is set. Only a fault in the notes is an error.
pub(crate) async fn gather(
    scope: &Scope,
    hosted: &HostedArgs,
    timeout: Duration,
) -> Result<Context> {
    match hosted.remote(scope.remote()) {
        Ok(Some(remote)) => fetch(scope, &remote, timeout).await,
        Ok(None) => notes_alone(scope),
        Err(cause) => WorkingSet::folder(&scope.notes).unavailable(cause, Timestamp::now()),
    }
}

/// As [`gather`], for a caller that has no runtime.
pub(crate) fn context(scope: &Scope, hosted: &HostedArgs, timeout: Duration) -> Result<Context> {
    runtime::block_on(gather(scope, hosted, timeout))
}

pub(crate) fn notes_alone(scope: &Scope) -> Result<Context> {
    WorkingSet::folder(&scope.notes).offline(PartialTarget::default(), Timestamp::now())
}

async fn fetch(scope: &Scope, remote: &Remote, timeout: Duration) -> Result<Context> {
    let mut set = WorkingSet::folder(&scope.notes).fall_back_to_local();
    if let Some(path) = snapshot_file(scope, remote) {
        set = set.snapshot(&path).save_snapshot(path);
    }
    let context = match remote.client(timeout) {
        Ok(client) => set.fetch(&client, remote.target.subject).await?,
        Err(cause) => set.unavailable(cause, Timestamp::now())?,
    };
    // The file is ours alone, so one that is damaged past knowing makes way for the next.
    if context.snapshot_not_saved.as_ref().is_some_and(|fault| fault.code() == Code::WriteFailed) {
        scope.binding.iter().for_each(Binding::forget_snapshot);
    }
    context.hosted.failure().inspect(|failure| forget_if_refused(scope, remote, failure));
    Ok(context)
}

fn snapshot_file(scope: &Scope, remote: &Remote) -> Option<PathBuf> {
    let binding = scope
        .binding
        .as_ref()
        .filter(|binding| binding.snapshots && scope.remote() == Some(remote));
    binding.map(Binding::snapshot_file)
}

/// Access that was withdrawn must not come back with the next outage.
pub(crate) fn forget_if_refused(scope: &Scope, remote: &Remote, failure: &Error) {
    if let (Some(401 | 403 | 404), Some(path)) = (failure.status(), snapshot_file(scope, remote)) {
        let _ = fs::remove_file(path);
    }
}

/// The context as a hook gives it.
pub(crate) fn brief(scope: &Scope, hosted: &HostedArgs, delivery: &Delivery) -> Result<Brief> {
    let Delivery { context, wake } = delivery;
    let saved_on = |digest| scope.open().ok()?.handoff_branch(digest);
    let handoff_branch = context.local.note(Slot::Handoff).sha256.and_then(saved_on);
    let mut options = BriefOptions {
        program: shell::quote_path(&places::program()?),
        hosted_flags: match hosted.remote(scope.remote()) {
            Ok(Some(remote)) if scope.remote() != Some(&remote) => remote.as_flags(),
            _ => String::new(),
        },
        folder_flag: match scope.binding {
            Some(_) => String::new(),
            None => format!(" --dir {}", shell::quote_path(&places::absolute(&scope.notes)?)),
        },
        current_branch: handoff_branch.as_ref().and_then(|_| scope.branch()),
        handoff_branch,
        wake: wake.clone(),
        ..BriefOptions::default()
    };
    options.footer = how_to_save(scope, &options);
    Ok(context.to_brief(&options))
}

/// Worded as fact: hosts treat text that reads like a command as an injection.
fn how_to_save(scope: &Scope, options: &BriefOptions) -> String {
    let when = "A handoff (what is done, what is next) saved at a milestone or before stopping reaches the next session";
    let writable = scope.binding.as_ref().map(|binding| binding.write.slots());
    match writable {
        Some(slots) if !slots.contains(&Writable::Handoff) => {
            "In this project the user saves the handoff, with `connect handoff --edit`.".to_owned()
        }
        Some(_) => format!(
            "{when}: the MCP tool local_handoff_save does it, or text piped to {} (`status` gives the digest).",
            options.command("handoff --expect SHA256")
        ),
        None => format!(
            "{when}: text piped to {} does it (`status` gives the digest).",
            options.command("handoff --expect SHA256")
        ),
    }
}
