//! `login` and `logout`.

use std::io::{self, IsTerminal};

use agenttool_sdk::{
    Client, Code, Credential, Error, ExposeSecret, Result, Subject, context::PartialTarget,
};
use clap::Args;
use serde_json::json;

use crate::{
    account::session,
    bindings::{BindingsFile, project_here},
    git::Repository,
    output::{self, Report},
    places, prompt,
    remote::{CredentialPlace, HostedArgs, Remote},
    runtime,
    secret_store::{StoreArgs, patience},
};

#[derive(Debug, Args)]
pub(crate) struct Login {
    #[command(flatten)]
    store: StoreArgs,
    #[command(flatten)]
    report: Report,
    #[command(flatten)]
    hosted: HostedArgs,
}

impl Login {
    pub(crate) fn run(self) -> Result<String> {
        let binding = session::binding_here()?;
        let service = self.hosted.service(binding.hosted.as_ref())?;
        let (origin, named_place) = (&service.origin, self.hosted.credential()?);
        let store = self.store.place(binding.hosted.as_ref().and_then(Remote::store))?;
        let token: Credential = match &named_place {
            Some(place) => place.source()?.resolve(origin, patience())?,
            None if io::stdin().is_terminal() => {
                prompt::hidden(&format!("Key or grant token for {origin}: "))?
                    .expose_secret()
                    .parse()?
            }
            None => prompt::secret_from_stdin()?.expose_secret().parse()?,
        };

        // The binding's ids are another credential's, so they only fill in what this one cannot find.
        let known = self.hosted.named(binding.hosted.as_ref())?;
        let client = service.builder().credential(token.clone()).build();
        let subject = runtime::block_on(identify(&client, &token, &self.hosted.ids(), &known))?;
        session::refuse_to_replace(binding.hosted.as_ref(), |known| {
            // A variable or a file may not last, so it does not displace a stored project key.
            let displaces_key = named_place.is_some()
                && !token.is_grant()
                && matches!(known.bearer(), Some(CredentialPlace::Stored { .. }));
            known.target.origin == *origin
                && known.target.subject.project_id == subject.project_id
                && !displaces_key
        })?;
        let place =
            named_place.map_or_else(|| session::keep(&binding, store, origin, &token), Ok)?;
        let binding = session::log_in(origin, subject, place, service.ca_file.clone(), None)?;
        Ok(session::welcome(
            &binding,
            if token.is_grant() { "grant" } else { "project key" },
            self.report,
        ))
    }
}

/// Finds whose credential this is, and proves it with the read that the hook will make.
async fn identify(
    client: &Client,
    token: &Credential,
    named: &PartialTarget,
    known: &PartialTarget,
) -> Result<Subject> {
    let unresolved =
        |message: &str| Error::new(Code::IdentityUnresolved, message, "name it with --identity-id");
    let subject = if token.is_grant() {
        let identity = known
            .identity_id
            .ok_or_else(|| unresolved("a grant cannot tell which identity it is for"))?;
        client.subject_of_grant(identity).await?
    } else {
        let (project, mut active) = (client.project_id().await?, client.identities().await?);
        active.retain(|identity| identity.status == "active");
        let earlier =
            known.identity_id.filter(|id| active.iter().any(|identity| identity.id == *id));
        let identity = match (named.identity_id.or(earlier), &active[..]) {
            (Some(id), _) => id,
            (None, [only]) => only.id,
            (None, []) => {
                return Err(unresolved("the project has no active identity")
                    .with_hint("run `connect register`"));
            }
            (None, several) => {
                let listed: Vec<_> = several
                    .iter()
                    .take(20)
                    .map(|one| format!("{} ({:.40})", one.id, token.mask_in(&one.display_name)))
                    .collect();
                return Err(unresolved(&format!(
                    "the project has several identities: {}",
                    listed.join(", ")
                )));
            }
        };
        Subject::new(project, identity)
    };
    let subject = Subject { project_id: named.project_id.unwrap_or(subject.project_id), ..subject };
    client.local_context(subject).await.map(|_| subject)
}

#[derive(Debug, Args)]
pub(crate) struct Logout {
    #[command(flatten)]
    report: Report,
}

impl Logout {
    pub(crate) fn run(self) -> Result<String> {
        let file = BindingsFile::of_user()?;
        let (root, binding) = project_here(&file.load()?)?;
        let Some((remote, binding)) =
            binding.and_then(|mut binding| Some((binding.hosted.take()?, binding)))
        else {
            return Ok(self.report.text(&json!({ "logged_out": false }), || {
                "This project is not logged in.\n".to_owned()
            }));
        };
        // The key of a project around this repository must not go by a slip.
        if Repository::around(&places::here()?).is_some_and(|inner| !root.starts_with(inner.root)) {
            let message = format_args!("this repository uses the login of {}", root.display());
            return Err(Error::new(Code::BindingMismatch, message, "run `connect logout` there"));
        }
        // A forgotten passphrase must not keep hosted memories coming.
        if let Err(left_behind) = session::erase(&remote, None) {
            output::warning(
                &left_behind.with_hint(
                    "the project is logged out, but its credential is still in that store",
                ),
            );
        }
        binding.forget_snapshot();
        file.update(|bindings| {
            bindings.put(binding);
            Ok(())
        })?;
        Ok(self.report.text(&json!({ "logged_out": true, "revoked": false }), || {
            format!(
                "Logged out of {}. The notes and any recovery phrase stay.\n\
                This does not revoke the credential: any other copy of it still works.\n",
                remote.target.origin
            )
        }))
    }
}
