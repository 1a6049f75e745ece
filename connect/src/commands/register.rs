//! `register` and `recover`: from a recovery phrase to a login.

use std::io::{self, IsTerminal};

use agenttool_sdk::{
    Client, Code, Error, IdentityId, Result,
    api::{Account, Progress},
    keys::{Registration, Runtime, SigningKey},
};
use clap::Args;

use crate::{
    account::{key::KeyArgs, session},
    output::{self, Report},
    remote::{Service, ServiceArgs},
    runtime,
};

#[derive(Debug, Args)]
pub(crate) struct Register {
    /// The identity's display name
    #[arg(long, alias = "display-name")]
    name: String,
    /// The model provider that the identity runs on
    #[arg(long, default_value = "local")]
    provider: String,
    /// The model
    #[arg(long)]
    model: Option<String>,
    /// Something that the identity can do; may be repeated
    #[arg(long)]
    capability: Vec<String>,
    #[command(flatten)]
    common: Common,
}

#[derive(Debug, Args)]
pub(crate) struct Recover {
    #[command(flatten)]
    common: Common,
}

#[derive(Debug, Args)]
struct Common {
    /// The identity, if the key has several
    #[arg(long, value_name = "UUID")]
    identity_id: Option<IdentityId>,
    /// A name for this machine's key in the project's list of keys
    #[arg(long, value_name = "TEXT")]
    device_label: Option<String>,
    #[command(flatten)]
    report: Report,
    #[command(flatten)]
    service: ServiceArgs,
    #[command(flatten)]
    key: KeyArgs,
}

impl Register {
    pub(crate) fn run(self) -> Result<String> {
        let Self { name, provider, model, capability, common } = self;
        let runtime = Runtime { provider, model, ..Runtime::default() };
        let registration = Registration {
            display_name: name,
            capabilities: capability,
            runtime,
            ..Registration::default()
        };
        registration.check()?;
        let (service, args) = (common.service()?, &common.key);
        let key = match args.phrase_stdin {
            true => args.typed()?,
            false => args.stored_key()?.map_or_else(|| args.generated(), Ok)?,
        };
        // Before anything is sent: a registration can take effect and its reply be lost.
        args.save(&key)?;

        let client = service.builder().build();
        let (account, outcome) = runtime::block_on(async {
            if let Some(account) = common.recover(&client, &key.seed.signing_key()).await? {
                return Ok((account, "recovered: this key was registered already"));
            }
            let registered = client.register(&registration, &key.seed, show).await.map_err(|failure| match failure.is_outage() && failure.status() != Some(429) {
                true => failure.with_hint("the phrase is stored; run the same command again, which cannot make a second project"),
                false => failure,
            });
            Ok((registered?, "registered"))
        })?;
        common.log_in(&service, account, outcome)
    }
}

impl Recover {
    pub(crate) fn run(self) -> Result<String> {
        let (service, args) = (self.common.service()?, &self.common.key);
        let stored = if args.phrase_stdin { None } else { args.stored_key()? };
        let key = stored.map_or_else(|| args.typed(), Ok)?;
        let (client, signing_key) = (service.builder().build(), key.seed.signing_key());
        let account = runtime::block_on(async {
            // A phrase with a wrong passphrase is not stored, since it could never be overwritten.
            let did = self.common.look_up(&client, &signing_key).await?.ok_or_else(|| {
                let message = format_args!("{} knows no identity with this key", service.origin);
                Error::new(
                    Code::IdentityUnresolved,
                    message,
                    "check the origin, --key and any passphrase",
                )
            })?;
            args.save(&key)?;
            client.recover(&did, &signing_key, self.common.device_label.as_deref()).await
        })?;
        self.common.log_in(&service, account, "recovered")
    }
}

impl Common {
    fn service(&self) -> Result<Service> {
        self.service.service(session::binding_here()?.hosted.as_ref())
    }

    async fn recover(&self, client: &Client, key: &SigningKey) -> Result<Option<Account>> {
        let Some(did) = self.look_up(client, key).await? else { return Ok(None) };
        client.recover(&did, key, self.device_label.as_deref()).await.map(Some)
    }

    /// The DID of the one identity that has this key, if any has.
    async fn look_up(&self, client: &Client, key: &SigningKey) -> Result<Option<String>> {
        output::progress("Looking the key up");
        let found = client.discover(key).await?;
        let chosen: Vec<_> = found
            .iter()
            .filter(|one| self.identity_id.is_none_or(|id| id == one.identity_id))
            .collect();
        session::refuse_to_replace(session::binding_here()?.hosted.as_ref(), |known| {
            known.target.origin == *client.origin()
                && chosen.iter().any(|one| one.identity_id == known.target.subject.identity_id)
        })?;
        match chosen[..] {
            _ if found.is_empty() => Ok(None),
            [one] => Ok(Some(one.did.clone())),
            _ => {
                let listed: Vec<_> =
                    found.iter().take(20).map(|one| one.identity_id.to_string()).collect();
                let message = format_args!("this key belongs to {}", listed.join(", "));
                Err(Error::new(
                    Code::IdentityUnresolved,
                    message,
                    "choose one of those with --identity-id",
                ))
            }
        }
    }

    fn log_in(&self, service: &Service, account: Account, outcome: &str) -> Result<String> {
        let kept = session::keep(
            &session::binding_here()?,
            self.key.place()?,
            &service.origin,
            &account.bearer,
        );
        let binding = kept.and_then(|place| {
            session::log_in(
                &service.origin,
                account.subject,
                place,
                service.ca_file.clone(),
                Some(self.key.name()),
            )
        });
        let binding = binding.map_err(|failure| {
            let hint = format!(
                "{}; the identity is safe, and `connect recover` then logs in",
                failure.hint()
            );
            failure.with_hint(hint)
        })?;
        Ok(session::welcome(&binding, outcome, self.report))
    }
}

fn show(progress: Progress) {
    match progress {
        Progress::Working { bits, attempts: 0 } => {
            output::progress(&format!("Proof of work, {bits} bits"))
        }
        Progress::Working { attempts, .. } if io::stderr().is_terminal() => {
            output::message(&format!("  {attempts} attempts\r"))
        }
        Progress::Sending => output::progress("Registering"),
        _ => {}
    }
}
