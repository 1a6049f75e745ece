//! `hosted thought start`, `add` and `list`.

use agenttool_sdk::{Code, Error, Result, StrandId};
use clap::{Args, Subcommand};
use serde_json::json;

use super::{Common, framed, refuse_secret, text_from_stdin};
use crate::{account::key::KeyArgs, output};

#[derive(Debug, Subcommand)]
#[command(defer = true)]
pub(crate) enum ThoughtCommand {
    /// Start a strand to add thoughts to
    Start(Start),
    /// Encrypt and sign stdin, and add it to a strand
    Add(Add),
    /// Verify, decrypt and print a strand's thoughts
    List(List),
}

#[derive(Debug, Args)]
pub(crate) struct Start {
    /// What it is about; the server can read this
    topic: String,
    #[command(flatten)]
    common: Common,
}

#[derive(Debug, Args)]
struct InStrand {
    /// The strand
    strand: StrandId,
    #[command(flatten)]
    common: Common,
    #[command(flatten)]
    key: KeyArgs,
}

#[derive(Debug, Args)]
pub(crate) struct Add {
    /// Its kind; the server can read this
    #[arg(long)]
    kind: Option<String>,
    #[command(flatten)]
    place: InStrand,
}

#[derive(Debug, Args)]
pub(crate) struct List {
    /// Only those after this number
    #[arg(long, value_name = "NUMBER")]
    after: Option<u64>,
    /// At most this many, up to 500
    #[arg(long, default_value_t = 100)]
    limit: u32,
    #[command(flatten)]
    place: InStrand,
}

impl ThoughtCommand {
    pub(super) async fn run(self) -> Result<String> {
        match self {
            Self::Start(Start { topic, common }) => {
                let api = common.api()?;
                refuse_secret(&topic, false)?;
                let id = api.client.start_strand(api.identity()?, &topic).await?;
                Ok(common.show(&json!({ "id": id }), || format!("{id}\n")))
            }
            Self::Add(Add { kind, place: InStrand { strand, common, key } }) => {
                key.leave_stdin_alone()?;
                let (api, seed, text) = (common.api()?, key.key()?.seed, text_from_stdin()?);
                let identity = api.identity()?;
                let known = api
                    .client
                    .discover(&seed.signing_key())
                    .await?
                    .into_iter()
                    .find(|one| one.identity_id == identity);
                let known = known.ok_or_else(|| {
                    Error::new(
                        Code::KeyUnavailable,
                        "this key is not one of the identity's",
                        "check --key",
                    )
                })?;
                let number = api
                    .client
                    .add_thought(strand, &text, kind.as_deref(), &seed, known.kid)
                    .await?;
                Ok(common.show(&json!({ "sequence_num": number }), || {
                    format!("Added thought {number}.\n")
                }))
            }
            Self::List(List { after, limit, place: InStrand { strand, common, key } }) => {
                let thoughts =
                    common.api()?.client.thoughts(strand, after, limit, &key.key()?.seed).await?;
                if let Some(last) = thoughts.get(limit as usize - 1) {
                    output::note(&format!(
                        "there may be more; see them with --after {}",
                        last.sequence_num
                    ));
                }
                let records = thoughts.iter().map(|thought| {
                    (
                        format!("{}, added {}", thought.sequence_num, thought.created_at),
                        &thought.text,
                    )
                });
                Ok(common.show(&json!({ "thoughts": thoughts }), || framed(records)))
            }
        }
    }
}
