//! `grant issue`, `renew`, `list`, `show` and `revoke`.

use std::time::Duration;

use agenttool_sdk::{
    Client, Code, Error, ExposeSecret, GrantId, IdentityId, Result, Timestamp,
    api::{Grant, IssuedGrant},
};
use clap::{Args, Subcommand};
use serde_json::json;

use super::hosted::Common;
use crate::{
    account::session, output, remote::Remote, runtime, scope, secret_store::StoreArgs, usage,
};

#[derive(Debug, Subcommand)]
#[command(defer = true)]
pub(crate) enum GrantCommand {
    /// Issue a token that can read this identity's context and nothing else
    Issue(Issue),
    /// Issue and save a grant, then revoke the saved one before it
    Renew(Wanted),
    /// List the newest 50 grants
    List(Common),
    /// Show one grant
    Show(One),
    /// Revoke one grant
    Revoke(One),
}

#[derive(Debug, Args)]
pub(crate) struct Issue {
    /// Store the token for this project's hook, without showing it
    #[arg(long)]
    save: bool,
    #[command(flatten)]
    wanted: Wanted,
}

#[derive(Debug, Args)]
pub(crate) struct Wanted {
    /// How long it lasts, at most 24h
    #[arg(long, value_name = "SPAN", default_value = "12h", value_parser = usage::duration)]
    lifetime: Duration,
    #[command(flatten)]
    store: StoreArgs,
    #[command(flatten)]
    common: Common,
}

#[derive(Debug, Args)]
pub(crate) struct One {
    /// The grant
    id: GrantId,
    #[command(flatten)]
    common: Common,
}

fn client_and_identity(common: &Common) -> Result<(Client, IdentityId)> {
    let api = common.api()?;
    Ok((api.client.clone(), api.identity()?))
}

fn show_one(common: &Common, grant: &Grant) -> String {
    common.show(&json!({ "grant": grant }), || table(std::slice::from_ref(grant)))
}

impl GrantCommand {
    pub(crate) fn run(self) -> Result<String> {
        runtime::block_on(async {
            match self {
                Self::Issue(Issue { save: false, wanted }) => {
                    let (client, identity) = client_and_identity(&wanted.common)?;
                    let IssuedGrant { grant, token, .. } =
                        client.issue_grant(identity, wanted.lifetime).await?;
                    output::note(&format!(
                        "grant {} lasts until {}; its token is shown only this once",
                        grant.grant_id, grant.expires_at
                    ));
                    Ok(wanted
                        .common
                        .show(&json!({ "grant": grant, "token": token.expose_secret() }), || {
                            format!("{}\n", token.expose_secret())
                        }))
                }
                Self::Issue(Issue { wanted, .. }) => wanted.issue_and_save(false).await,
                Self::Renew(wanted) => wanted.issue_and_save(true).await,
                Self::List(common) => {
                    let (client, identity) = client_and_identity(&common)?;
                    let grants = client.grants(identity).await?;
                    Ok(common.show(&json!({ "grants": grants }), || table(&grants)))
                }
                Self::Show(One { id, common }) => {
                    let (client, identity) = client_and_identity(&common)?;
                    Ok(show_one(&common, &client.grant(identity, id).await?))
                }
                Self::Revoke(One { id, common }) => {
                    let (client, identity) = client_and_identity(&common)?;
                    let revoked = client.revoke_grant(identity, id).await?;
                    if scope::bound_remote()?.is_some_and(|remote| remote.grant_id == Some(id)) {
                        output::note(
                            "this project's hook used that grant; `connect grant renew` issues the next",
                        );
                    }
                    Ok(show_one(&common, &revoked))
                }
            }
        })
    }
}

impl Wanted {
    async fn issue_and_save(&self, revokes_old: bool) -> Result<String> {
        let ((client, identity), binding) =
            (client_and_identity(&self.common)?, session::binding_here()?);
        let is_bound = |remote: &Remote| {
            remote.target.origin == *client.origin()
                && remote.target.subject.identity_id == identity
        };
        let old = binding.hosted.clone().filter(is_bound).ok_or_else(|| {
            Error::new(
                Code::NotLoggedIn,
                "a grant is saved for the identity that this project is logged in as",
                "run `connect login` first",
            )
        })?;
        let store = self.store.place(old.store())?;
        store.open()?;

        let IssuedGrant { grant, token, .. } = client.issue_grant(identity, self.lifetime).await?;
        let saved =
            session::keep(&binding, store, client.origin(), &token).and_then(|credential| {
                let mut new = Remote {
                    credential,
                    bearer: old.bearer().cloned(),
                    grant_id: Some(grant.grant_id),
                    ..old.clone()
                };
                new.target.subject = new.target.subject.by_grant();
                session::set_remote(Some(new))
            });
        if let Err(failure) = saved {
            // Nobody holds its token, and it lapses anyway if this fails too.
            let _ = client.revoke_grant(identity, grant.grant_id).await;
            return Err(failure);
        }
        if let Some(id) = old.grant_id.filter(|_| revokes_old)
            && let Err(failure) = client.revoke_grant(identity, id).await
            && failure.status() != Some(404)
        {
            return Err(failure.with_hint(format_args!(
                "the new grant is saved; revoke the old one with `connect grant revoke {id}`"
            )));
        }
        if let Some(id) = old.grant_id.filter(|_| !revokes_old) {
            output::note(&format!(
                "the grant saved before stays live; `connect grant revoke {id}` ends it"
            ));
        }
        output::note(
            "saved; this project's sessions now read with the grant, and the project key stays beside it",
        );
        Ok(show_one(&self.common, &grant))
    }
}

fn table(grants: &[Grant]) -> String {
    let now = Timestamp::now();
    let rows = grants.iter().map(|grant| {
        let state = match grant.revoked_at {
            Some(_) => "revoked",
            None if grant.expires_at <= now => "expired",
            None => "live",
        };
        format!("{}\t{state}\t{}\t{}", grant.grant_id, grant.issued_at, grant.expires_at)
    });
    output::table(["GRANT\tSTATE\tISSUED\tEXPIRES".to_owned()].into_iter().chain(rows))
}
