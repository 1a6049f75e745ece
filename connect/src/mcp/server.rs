//! The protocol side: listing tools, and turning a tool's outcome into a result.

use std::{sync::Arc, time::Duration};

use agenttool_sdk::{Code, Error, Result};
use rmcp::{
    ErrorData, RoleServer, ServerHandler, ServiceExt,
    model::{
        CacheScope, CallToolRequestParams, CallToolResponse, CallToolResult, ContentBlock,
        Implementation, ListToolsResult, PaginatedRequestParams, ServerCapabilities, ServerConfig,
    },
    service::{RequestContext, ServerInitializeError},
    transport::async_rw::AsyncRwTransport,
};
use serde_json::json;
use tokio::sync::watch;

use super::{listing::Effect, stdio, tools::Session};
use crate::output;

/// Room for the largest message, with every character escaped.
const MAX_FRAME_BYTES: usize = 512 << 10;
/// Long enough to answer a script that closed stdin after its last request.
const GRACE_AFTER_STDIN: Duration = Duration::from_millis(500);

struct Server {
    session: Arc<Session>,
    stdin_has_ended: watch::Receiver<bool>,
}

pub(super) async fn serve(session: Session) -> Result<()> {
    let (stdin, stdin_has_ended) = stdio::watched_stdin();
    let transport = AsyncRwTransport::new_server(stdin, tokio::io::stdout())
        .with_max_line_length(MAX_FRAME_BYTES);
    let broken = |what| Error::new(Code::Internal, what, "restart the MCP server from its host");
    match (Server { session: session.into(), stdin_has_ended }).serve(transport).await {
        Ok(running) => {
            running.waiting().await.map(drop).map_err(|_| broken("the MCP session stopped"))
        }
        Err(ServerInitializeError::ConnectionClosed(_)) => Ok(()),
        // Its own wording quotes the client's message.
        Err(_) => Err(broken("the client did not open an MCP session")),
    }
}

impl Server {
    async fn abandoned(&self) {
        // Only a dropped sender is an error, and that means the same.
        let _ = self.stdin_has_ended.clone().wait_for(|has_ended| *has_ended).await;
        tokio::time::sleep(GRACE_AFTER_STDIN).await;
    }
}

impl ServerHandler for Server {
    fn get_info(&self) -> ServerConfig {
        ServerConfig::new(ServerCapabilities::builder().enable_tools().build())
            .with_server_info(Implementation::new("connect", env!("CARGO_PKG_VERSION")))
    }

    async fn list_tools(
        &self,
        _: Option<PaginatedRequestParams>,
        _: RequestContext<RoleServer>,
    ) -> Result<ListToolsResult, ErrorData> {
        let tools = self
            .session
            .offered()
            .into_iter()
            .map(|tool| self.session.listing(&tool).into())
            .collect();
        Ok(ListToolsResult::with_all_items(tools)
            .with_ttl_ms(0)
            .with_cache_scope(CacheScope::Private))
    }

    async fn call_tool(
        &self,
        request: CallToolRequestParams,
        _: RequestContext<RoleServer>,
    ) -> Result<CallToolResponse, ErrorData> {
        let offered = self.session.offered().into_iter();
        let found = offered
            .map(|tool| (self.session.listing(&tool), tool))
            .find(|(listing, _)| listing.name == request.name);
        let (listing, tool) =
            found.ok_or_else(|| ErrorData::invalid_params("unknown tool", None))?;
        let call = self.session.clone().call(tool, request.arguments.unwrap_or_default().into());
        let outcome = tokio::select! {
            outcome = call => outcome,
            // A save is always seen through; only a hosted read is given up on.
            () = self.abandoned(), if listing.uses_network && listing.effect == Effect::Reads => {
                Err(Error::new(Code::RequestTimeout, "the client left before the service answered", "ask again"))
            }
        };
        // Text only: given structured content as well, hosts drop one of the two.
        Ok(match outcome {
            Ok(text) => CallToolResult::success(vec![ContentBlock::text(text)]),
            Err(error) => {
                let report = json!({ "format": "agenttool-local-error/v1", "code": error.code(), "message": error.to_string(), "hint": error.hint() });
                CallToolResult::error(vec![ContentBlock::text(output::json(&report))])
            }
        }
        .into())
    }
}
