//! `wake` and `observe`.

use std::sync::Arc;

use agenttool_sdk::{
    Client, Result,
    api::{Observer, Profile, Wake, WakeEvent, WakeFormat, WakeRequest},
};
use clap::Args;

use crate::{
    output::{self, Report},
    remote::HostedArgs,
    runtime, usage,
};

#[derive(Debug, Args)]
pub(crate) struct PrintWake {
    /// The wake's form
    #[arg(long, default_value = "md", value_parser = usage::choice::<WakeFormat>())]
    format: WakeFormat,
    /// How much it holds; full has memories from the whole project
    #[arg(long, default_value = "full", value_parser = usage::choice::<Profile>())]
    profile: Profile,
    /// A declared subagent to speak as
    #[arg(long, value_name = "NAME")]
    facet: Option<String>,
    /// Keep running, and print it again each time that it changes
    #[arg(long)]
    follow: bool,
    #[command(flatten)]
    hosted: HostedArgs,
}

impl PrintWake {
    pub(crate) fn run(self) -> Result<String> {
        let api = self.hosted.bound_api()?;
        let request = WakeRequest {
            format: self.format,
            profile: self.profile,
            identity_id: api.named.identity_id,
            facet: self.facet,
        };
        runtime::block_on(async {
            if !self.follow {
                return Ok(printed(&*api.client.wake(&request).await?, output::is_terminal()));
            }
            let mut changes = api.client.wake_changes(api.identity()?, &[]);
            let mut shown = None;
            while let Some(event) = changes.next().await {
                if let WakeEvent::Interrupted { cause } = event? {
                    output::warning(&cause);
                    // The wake itself may be there though its stream is not.
                    if shown.is_some() {
                        continue;
                    }
                }
                if !show_if_new(&api.client, &request, &mut shown).await? {
                    break;
                }
            }
            Ok(String::new())
        })
    }
}

/// Whether anyone is still reading.
async fn show_if_new(
    client: &Client,
    request: &WakeRequest,
    shown: &mut Option<Arc<Wake>>,
) -> Result<bool> {
    match client.wake(request).await {
        Ok(wake) if shown.as_ref().is_some_and(|shown| shown.digest() == wake.digest()) => Ok(true),
        Ok(wake) => output::data(&printed(shown.insert(wake), true)),
        // The next event or reconnection tries again.
        Err(cause) if cause.is_outage() => {
            output::warning(&cause);
            Ok(true)
        }
        Err(refused) => Err(refused),
    }
}

/// The exact bytes, so that a saved wake has the digest that the server's had.
fn printed(wake: &Wake, must_end_line: bool) -> String {
    let text = String::from_utf8_lossy(wake.bytes());
    let line_end = if must_end_line && !text.ends_with('\n') { "\n" } else { "" };
    output::harmless(&text) + line_end
}

#[derive(Debug, Args)]
pub(crate) struct Observe {
    #[command(flatten)]
    report: Report,
    #[command(flatten)]
    hosted: HostedArgs,
}

impl Observe {
    pub(crate) fn run(self) -> Result<String> {
        let api = self.hosted.bound_api()?;
        let observer = Observer::new(api.subject()?);
        let seen = runtime::block_on(async {
            observer.observe(&api.client).await.map_err(|unobserved| unobserved.error)
        })?;
        let text = format!(
            "Identity {} is {}, at wake version {}.\n",
            seen.identity_id, seen.status, seen.wake_version
        );
        Ok(self.report.render(&observer.report(Some(&Ok(seen))), || text))
    }
}
