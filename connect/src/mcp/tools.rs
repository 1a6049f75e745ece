//! Which tools a session offers, and which family answers each.

use std::sync::{Arc, Mutex};

use agenttool_sdk::{Code, Error, Result, api::Observer};
use serde_json::Value;

use super::{Mcp, hosted_tools::HostedTool, listing::Listing, note_tools::NoteTool, record_tools};

pub(super) struct Session {
    pub(super) options: Mcp,
    pub(super) is_silent: bool,
    pub(super) has_target: bool,
    pub(super) has_records: bool,
    pub(super) observer: Mutex<Option<Arc<Observer>>>,
}

#[derive(Clone, Copy)]
pub(super) enum Tool {
    Note(NoteTool),
    Hosted(HostedTool),
    SearchRecords,
}

impl Session {
    pub(super) fn offered(&self) -> Vec<Tool> {
        if self.is_silent {
            return Vec::new();
        }
        let mut tools = vec![
            Tool::Note(NoteTool::Status),
            Tool::Note(NoteTool::ReadAll),
            Tool::Hosted(HostedTool::ReadContext),
            Tool::Note(NoteTool::Read),
        ];
        tools.extend(self.writable().iter().map(|slot| Tool::Note(NoteTool::Save(*slot))));
        tools.extend((!self.writable().is_empty()).then_some(Tool::Note(NoteTool::Append)));
        tools.extend(self.has_records.then_some(Tool::SearchRecords));
        if self.has_target {
            tools.extend([HostedTool::ReturnStatus, HostedTool::ReturnObserve].map(Tool::Hosted));
        }
        if self.has_target && self.options.write_hosted {
            tools.extend([HostedTool::SaveMemory, HostedTool::SearchMemories].map(Tool::Hosted));
        }
        tools
    }

    pub(super) fn listing(&self, tool: Tool) -> Listing {
        match tool {
            Tool::Note(tool) => tool.listing(self.writable()),
            Tool::Hosted(tool) => tool.listing(),
            Tool::SearchRecords => record_tools::listing(),
        }
    }

    pub(super) async fn call(self: Arc<Self>, tool: Tool, arguments: Value) -> Result<String> {
        match tool {
            Tool::Hosted(tool) => self.call_hosted(tool, arguments).await,
            Tool::Note(tool) => aside(move || self.call_on_notes(tool, arguments)).await,
            Tool::SearchRecords => {
                aside(move || self.options.records.search(&self.options.scope()?, arguments)).await
            }
        }
    }
}

/// Runs work that can wait seconds for a lock.
async fn aside(work: impl FnOnce() -> Result<String> + Send + 'static) -> Result<String> {
    tokio::task::spawn_blocking(work).await.map_err(|_| {
        Error::new(Code::Internal, "the tool stopped", "check what it changed, then try again")
    })?
}
