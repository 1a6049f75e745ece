//! `wrap`: a model request in, the same request with the Wake out.

use agenttool_sdk::{
    Client, Result,
    api::{Profile, WakeRequest},
    providers::{Draft, Preamble, Provider, Wrapper},
};
use clap::{Args, ValueEnum};

use crate::{
    delivery, hints, input, output,
    remote::HostedArgs,
    runtime,
    scope::{self, FolderArg},
    usage,
};

const MAX_INPUT_BYTES: usize = 64 << 20;

#[derive(Debug, Args)]
#[command(after_help = "The request is one JSON object on stdin, of at most 64 MiB.")]
pub(crate) struct Wrap {
    /// The shape of the request
    #[arg(long, value_parser = usage::choice::<Provider>())]
    provider: Provider,
    /// What to put before the request's own instructions
    #[arg(long, value_enum, default_value_t)]
    add: Addition,
    /// How much of the Wake [default: full]
    #[arg(long, value_parser = usage::choice::<Profile>())]
    profile: Option<Profile>,
    /// The side of the identity to put forward
    #[arg(long, value_name = "NAME")]
    facet: Option<String>,
    #[command(flatten)]
    folder: FolderArg,
    #[command(flatten)]
    hosted: HostedArgs,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, ValueEnum)]
enum Addition {
    /// The hosted Wake
    #[default]
    Wake,
    /// Local notes, then hosted memories if a target is set
    Context,
    /// The context, then the Wake
    Both,
}

impl Wrap {
    pub(crate) fn run(self) -> Result<String> {
        self.refuse_idle_flags()?;
        let wrapper = (self.add != Addition::Context).then(|| self.wrapper()).transpose()?;
        let bytes = input::bytes(None, MAX_INPUT_BYTES)?;
        let body = input::decoded(&bytes)?;
        let draft = Draft::parse(self.provider, &body)?;
        if draft.trace().is_some() {
            output::note("the request asks for a trace; none is written, as `wrap` sees no answer");
        }
        let first = if self.add == Addition::Wake { Preamble::new() } else { self.context()? };
        let wrapped = match wrapper {
            Some(wrapper) => runtime::block_on(wrapper.finish(draft, &first))?,
            None => draft.finish(&first),
        };
        Ok(wrapped + "\n")
    }

    fn refuse_idle_flags(&self) -> Result<()> {
        let idle = match self.add {
            Addition::Wake if self.folder.dir.is_some() => "--dir names notes, and none are added",
            Addition::Context if self.profile.is_some() || self.facet.is_some() => {
                "--profile and --facet shape the Wake, which is not added"
            }
            _ => return Ok(()),
        };
        Err(usage::conflict(idle, "use --add both"))
    }

    fn wrapper(&self) -> Result<Wrapper> {
        // As everywhere, naming a folder sets the binding aside.
        let bound = if self.folder.dir.is_some() { None } else { scope::bound_remote()? };
        let api = self.hosted.api(bound.as_ref())?;
        let request = WakeRequest {
            profile: self.profile.unwrap_or_default(),
            identity_id: api.named.identity_id,
            facet: self.facet.clone(),
            ..WakeRequest::default()
        };
        Ok(Wrapper::for_wake(api.client, self.provider, request))
    }

    fn context(&self) -> Result<Preamble> {
        let scope = self.folder.scope()?;
        let context = delivery::context(&scope, &self.hosted, Client::DEFAULT_TIMEOUT);
        let mut context = context.map_err(|fault| scope.explained(fault))?;
        hints::place_remedies(&mut context.local.sources);
        context.hosted.failure().into_iter().for_each(output::warning);
        Ok(Preamble::new().context(&context))
    }
}
