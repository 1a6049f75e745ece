//! Logging a project in and out: its stored credentials and its binding, kept in step.

use std::path::PathBuf;

use agenttool_sdk::{
    Authentication, Code, Credential, Error, ExposeSecret, Origin, Result, Subject,
    context::Target, secrets::SecretName,
};
use serde_json::json;

use crate::{
    bindings::{Binding, BindingsFile, make_folders, project_to_bind},
    hosts::{plan::Plan, setup::Site},
    output::{self, Report},
    remote::{CredentialPlace, Remote},
    secret_store::{StorePlace, patience},
};

/// Stores a token for one project. Bearers and grants have names of their own, so neither replaces the other.
pub(crate) fn keep(
    binding: &Binding,
    store: StorePlace,
    origin: &Origin,
    token: &Credential,
) -> Result<CredentialPlace> {
    let kind = if token.is_grant() { "grant" } else { "bearer" };
    let label = format!("{kind} {}", binding.state.file_name().unwrap_or_default().display());
    store.open()?.set(
        &SecretName::credential(origin, &label),
        &token.expose_secret().into(),
        patience(),
    )?;
    Ok(CredentialPlace::Stored { store, label })
}

/// The binding that a login in the current directory would change or make.
pub(crate) fn binding_here() -> Result<Binding> {
    Ok(project_to_bind(&BindingsFile::of_user()?.load()?)?.1)
}

/// The service shows a key once, so the stored copy of another login's may be the only one.
pub(crate) fn refuse_to_replace(
    bound: Option<&Remote>,
    is_same: impl FnOnce(&Remote) -> bool,
) -> Result<()> {
    match bound.filter(|remote| remote.store().is_some() && !is_same(remote)) {
        Some(Remote { target, .. }) => Err(Error::new(
            Code::BindingMismatch,
            format_args!(
                "this project is logged in to project {} at {}, and this would lose that stored credential",
                target.subject.project_id, target.origin
            ),
            "run `connect logout` first, which removes the stored credential",
        )),
        None => Ok(()),
    }
}

/// Points this project at a hosted identity, and removes stored credentials that it no longer uses.
pub(crate) fn log_in(
    origin: &Origin,
    subject: Subject,
    credential: CredentialPlace,
    ca_file: Option<PathBuf>,
    key: Option<String>,
) -> Result<Binding> {
    let before = binding_here()?.hosted;
    let is_same_project = |known: &&Remote| {
        known.target.origin == *origin && known.target.subject.project_id == subject.project_id
    };
    let bearer = match subject.authentication {
        Authentication::LocalContextGrant => {
            before.as_ref().filter(is_same_project).and_then(Remote::bearer).cloned()
        }
        Authentication::ProjectBearer => None,
    };
    let same_identity =
        before.as_ref().filter(|known| known.target.subject.identity_id == subject.identity_id);
    let (target, key) = (
        Target { origin: origin.clone(), subject },
        key.or(same_identity.and_then(|known| known.key.clone())),
    );
    let remote = Remote { target, credential, ca_file, bearer, grant_id: None, key }.storable()?;
    let binding = set_remote(Some(remote.clone()))?;
    if let Some(Err(left_behind)) = before.map(|before| erase(&before, Some(&remote))) {
        output::warning(&left_behind);
    }
    Ok(binding)
}

pub(crate) fn set_remote(remote: Option<Remote>) -> Result<Binding> {
    let mut plan = Plan::default();
    let (root, binding) = BindingsFile::of_user()?.update(|bindings| {
        let (root, mut binding) = project_to_bind(bindings)?;
        let identity = |remote: &Option<Remote>| {
            remote.as_ref().map(|remote| remote.target.subject.identity_id)
        };
        if identity(&binding.hosted) != identity(&remote) {
            binding.forget_snapshot();
        }
        binding.hosted = remote;
        make_folders(&binding)?;
        bindings.put(binding.clone());
        // An MCP entry names the variables that the credential needs.
        if binding.credential_variables().next().is_some() {
            Site::project(&root).refresh(&binding, None, bindings, &mut plan)?;
        }
        Ok((root, binding))
    })?;
    plan.apply(&root).map(|()| binding)
}

/// Removes from their stores the credentials of `remote`, but for those that `kept` has too.
pub(crate) fn erase(remote: &Remote, kept: Option<&Remote>) -> Result<()> {
    // By the store's place alone: how its passphrase is found does not make it another store.
    let entries = |remote: &Remote| {
        let stored = remote.places().filter_map(|place| match place {
            CredentialPlace::Stored { store, label } => {
                Some((store.clone(), SecretName::credential(&remote.target.origin, label)))
            }
            _ => None,
        });
        stored.collect::<Vec<_>>()
    };
    let kept = kept.map(entries).unwrap_or_default();
    for (store, name) in entries(remote) {
        if !kept.iter().any(|(other, other_name)| {
            *other_name == name && std::mem::discriminant(other) == std::mem::discriminant(&store)
        }) {
            store.open()?.delete(&name, patience())?;
        }
    }
    Ok(())
}

/// What a login tells the user. `outcome` is how it came about.
pub(crate) fn welcome(binding: &Binding, outcome: &str, report: Report) -> String {
    let Some(remote) = &binding.hosted else { return String::new() };
    let Target { origin, subject } = &remote.target;
    if let Some(StorePlace::File { passphrase_env: None, .. }) = remote.store() {
        output::note(
            "a hook cannot ask for the sealed file's passphrase; for hooks, log in again with --store-passphrase-env NAME",
        );
    }
    let mut summary = json!(remote.target);
    (summary["outcome"], summary["project"]) = (outcome.into(), json!(binding.project));
    report.text(&summary, || {
        format!(
            "Logged in to {origin} ({outcome}).\n  project  {}\n  identity {}\n\n\
            This binds {} only. That identity's memories will now reach its sessions,\n\
            and so the model provider. A bare `connect` shows them; `connect logout` ends it.\n",
            subject.project_id,
            subject.identity_id,
            binding.project.display()
        )
    })
}
