//! What `install` is asked to do about mail and tasks.

use agenttool_sdk::{Result, mailbox::AgentName};
use clap::Args;

use super::{Place, Source, SourceArgs};
use crate::{
    hosts::{Host, mail_route::Teamwork},
    remote::HostedArgs,
    usage,
};

#[derive(Clone, Debug, Args)]
#[command(next_help_heading = "Other agents")]
pub(crate) struct TeamArgs {
    /// Give the agent mail tools, and tell it when mail comes
    #[arg(long, value_name = "BOOL", num_args = 0..=1, default_missing_value = "true")]
    wake_on_mail: Option<bool>,
    /// Give the agent tools that share tasks
    #[arg(long, value_name = "BOOL", num_args = 0..=1, default_missing_value = "true")]
    tasks: Option<bool>,
    /// The agent's name [default: the host's, or the earlier choice]
    #[arg(long, value_name = "NAME")]
    agent: Option<AgentName>,
    #[command(flatten)]
    source: SourceArgs,
}

impl TeamArgs {
    pub(crate) fn is_empty(&self) -> bool {
        self.wake_on_mail.or(self.tasks).is_none()
            && self.agent.is_none()
            && !self.source.is_named()
    }

    /// The source that the flags name, if they do. A relay takes its credential from `hosted`.
    pub(crate) fn named_source(&self, hosted: &mut HostedArgs) -> Result<Option<Source>> {
        self.source
            .is_named()
            .then(|| self.source.locate_beside(hosted, &Place::default()))
            .transpose()
    }

    /// `earlier`, with what the flags change.
    pub(crate) fn applied_to(
        &self,
        earlier: Teamwork,
        host: &Host,
        source: Option<&Source>,
    ) -> Result<Teamwork> {
        let has_mail = self.wake_on_mail.unwrap_or(earlier.has_mail);
        let has_tasks = self.tasks.unwrap_or(earlier.has_tasks);
        if !has_mail && !has_tasks && (self.agent.is_some() || source.is_some()) {
            return Err(usage::conflict(
                "nothing here uses that name or mailbox",
                "add --wake-on-mail or --tasks",
            ));
        }
        let agent =
            self.agent.clone().map_or_else(|| earlier.agent().unwrap_or(host.name).parse(), Ok)?;
        let (flags, variables) = match source {
            Some(source) => (super::flags(&agent, source)?, source.variables(&agent)?),
            None => {
                let kept = earlier.flags.into_iter().filter(|word| !word.starts_with("--agent="));
                ([format!("--agent={agent}")].into_iter().chain(kept).collect(), Vec::new())
            }
        };
        if has_tasks && flags.iter().any(|word| word.starts_with("--relay=")) {
            return Err(usage::conflict(
                "tasks and their mail live in a journal, not on a relay",
                "name one with --journal, or add --tasks false",
            ));
        }
        Ok(Teamwork { has_mail, has_tasks, flags, variables })
    }
}

/// The closing lines of an install.
pub(crate) fn describe(team: &Teamwork, host: &Host) -> String {
    let Some(agent) = team.agent().filter(|_| team.has_mail || team.has_tasks) else {
        return String::new();
    };
    let when = match (team.has_mail, host.mail.ends_a_turn()) {
        (false, _) => "only with --wake-on-mail, and offers and reviews come as mail".to_owned(),
        (_, true) => format!("at the end of each turn; {} cannot wake an idle session", host.title),
        _ => "when it is idle".to_owned(),
    };
    format!("To other agents, this one is {agent}. It is told of mail {when}.\n")
}
