//! Which tools a session offers, and which family answers each.

use std::sync::{Arc, Mutex};

use agenttool_sdk::{Result, api::Observer};
use serde_json::Value;
use strum::VariantArray;

use super::{
    Mcp,
    hosted_tools::HostedTool,
    listing::Listing,
    mail_tools::{MailDesk, MailTool},
    note_tools::NoteTool,
    record_tools,
    task_tools::{TaskDesk, TaskTool},
};
use crate::runtime::aside;

pub(super) struct Session {
    pub(super) options: Mcp,
    pub(super) has_notes: bool,
    pub(super) has_target: bool,
    pub(super) has_records: bool,
    pub(super) mail: Option<Arc<MailDesk>>,
    pub(super) tasks: Option<Arc<TaskDesk>>,
    pub(super) observer: Mutex<Option<Arc<Observer>>>,
}

#[derive(Clone)]
pub(super) enum Tool {
    Note(NoteTool),
    Hosted(HostedTool),
    SearchRecords,
    Mail(Arc<MailDesk>, MailTool),
    Task(Arc<TaskDesk>, TaskTool),
}

impl Session {
    pub(super) fn offered(&self) -> Vec<Tool> {
        let mut tools = if self.has_notes { self.context_tools() } else { Vec::new() };
        if let Some(desk) = &self.mail {
            tools.extend(MailTool::VARIANTS.iter().map(|tool| Tool::Mail(desk.clone(), *tool)));
        }
        if let Some(desk) = &self.tasks {
            tools.extend(TaskTool::VARIANTS.iter().map(|tool| Tool::Task(desk.clone(), *tool)));
        }
        tools
    }

    fn context_tools(&self) -> Vec<Tool> {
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

    pub(super) fn listing(&self, tool: &Tool) -> Listing {
        match tool {
            Tool::Note(tool) => tool.listing(self.writable()),
            Tool::Hosted(tool) => tool.listing(),
            Tool::SearchRecords => record_tools::listing(),
            Tool::Mail(desk, tool) => desk.listing(*tool),
            Tool::Task(desk, tool) => desk.listing(*tool),
        }
    }

    pub(super) async fn call(self: Arc<Self>, tool: Tool, arguments: Value) -> Result<String> {
        match tool {
            Tool::Hosted(tool) => self.call_hosted(tool, arguments).await,
            Tool::Mail(desk, tool) => desk.call(tool, arguments).await,
            Tool::Task(desk, tool) => aside(move || desk.call(tool, arguments)).await,
            Tool::Note(tool) => aside(move || self.call_on_notes(tool, arguments)).await,
            Tool::SearchRecords => {
                aside(move || self.options.records.search(&self.options.scope()?, arguments)).await
            }
        }
    }
}
