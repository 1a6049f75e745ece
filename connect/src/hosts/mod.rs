//! Agent hosts, as rows of one table. Adding a host is mostly adding a row.

pub(crate) mod entries;
pub(crate) mod git_exclude;
mod json_document;
pub(crate) mod mail_route;
pub(crate) mod payload;
pub(crate) mod plan;
pub(crate) mod settings;
pub(crate) mod setup;
pub(crate) mod skill;
mod toml_document;

use clap::builder::{PossibleValuesParser, TypedValueParser};
use serde_json::{Value, json};

use self::mail_route::MailRoute;

#[derive(Debug, PartialEq, Eq)]
pub(crate) struct Host {
    pub(crate) name: &'static str,
    pub(crate) title: &'static str,
    /// Paths are relative to a project's root, and then to the home directory.
    pub(crate) hook_files: [&'static str; 2],
    pub(crate) mcp_files: [&'static str; 2],
    pub(crate) skills: &'static str,
    pub(crate) hook: HookForm,
    pub(crate) mcp: McpForm,
    pub(crate) mail: MailRoute,
    /// What the host wants from the user before it runs what `install` adds.
    pub(crate) trust_step: &'static str,
    /// Whether a hook in its settings may silently not run, pending that step.
    pub(crate) skips_new_hooks: bool,
    pub(crate) documentation: &'static str,
}

#[derive(Debug, PartialEq, Eq)]
pub(crate) enum HookForm {
    /// Handlers sit in groups, and the output has a message for the user.
    Grouped {
        matcher: Option<&'static str>,
        /// Gemini CLI names its hooks in its trust prompt.
        name: Option<&'static str>,
        numbers: &'static [(&'static str, u32)],
        takes_args: bool,
    },
    /// Cursor's: a flat list, and output that only the model sees.
    Flat,
}

#[derive(Debug, PartialEq, Eq)]
pub(crate) enum McpForm {
    Json {
        is_typed: bool,
        /// The text before and after a name that passes that variable on.
        variable: [&'static str; 2],
        /// The host expands what follows this in every string, and has no escape for it.
        expands: &'static str,
        /// How a server installed for the user learns the project, if it does not start there.
        workspace: Option<&'static str>,
    },
    Toml,
}

pub(crate) const CLAUDE_CODE: Host = Host {
    name: "claude-code",
    title: "Claude Code",
    hook_files: [".claude/settings.local.json", ".claude/settings.json"],
    mcp_files: [".mcp.json", ".claude.json"],
    skills: ".claude/skills",
    hook: HookForm::Grouped {
        matcher: Some("startup|resume|clear|compact|fork"),
        name: None,
        numbers: &[("timeout", 5)],
        takes_args: true,
    },
    mcp: McpForm::Json { is_typed: true, variable: ["${", ":-}"], expands: "${", workspace: None },
    mail: MailRoute::Rewake,
    trust_step: "start a new session, trust the folder, and approve the `connect` MCP server when asked",
    skips_new_hooks: false,
    documentation: "https://code.claude.com/docs/en/hooks",
};

const CODEX: Host = Host {
    name: "codex",
    title: "Codex",
    hook_files: [".codex/hooks.json"; 2],
    mcp_files: [".codex/config.toml"; 2],
    skills: ".agents/skills",
    hook: HookForm::Grouped {
        matcher: Some("startup|resume|clear|compact"),
        name: None,
        numbers: &[("timeout", 5), ("additionalContextLimit", 2500)],
        takes_args: false,
    },
    mcp: McpForm::Toml,
    mail: MailRoute::Queue,
    trust_step: "trust the project, then trust the hook under /hooks; until then it is skipped",
    skips_new_hooks: true,
    documentation: "https://learn.chatgpt.com/docs/hooks",
};

pub(crate) const CURSOR: Host = Host {
    name: "cursor",
    title: "Cursor",
    hook_files: [".cursor/hooks.json"; 2],
    mcp_files: [".cursor/mcp.json"; 2],
    skills: ".agents/skills",
    hook: HookForm::Flat,
    mcp: McpForm::Json {
        is_typed: true,
        variable: ["${env:", "}"],
        expands: "${",
        workspace: Some("${workspaceFolder}"),
    },
    mail: MailRoute::FollowUp,
    trust_step: "trust the workspace, turn on the `connect` MCP server in its settings, and start a new conversation",
    skips_new_hooks: false,
    documentation: "https://cursor.com/docs/hooks",
};

const GEMINI: Host = Host {
    name: "gemini",
    title: "Gemini CLI",
    hook_files: [".gemini/settings.json"; 2],
    mcp_files: [".gemini/settings.json"; 2],
    skills: ".agents/skills",
    // Its matcher is an exact string and its timeout is in milliseconds.
    hook: HookForm::Grouped {
        matcher: None,
        name: Some("connect"),
        numbers: &[("timeout", 5000)],
        takes_args: false,
    },
    mcp: McpForm::Json { is_typed: false, variable: ["${", "}"], expands: "$", workspace: None },
    mail: MailRoute::Deny,
    trust_step: "start a new session, trust the folder, and accept its warning about the new hook",
    skips_new_hooks: false,
    documentation: "https://github.com/google-gemini/gemini-cli/tree/main/docs/hooks",
};

pub(crate) const HOSTS: [&Host; 4] = [&CLAUDE_CODE, &CODEX, &CURSOR, &GEMINI];

/// A host, or none for `generic`.
#[derive(Clone, Copy, Debug)]
pub(crate) struct AnyHost(pub(crate) Option<&'static Host>);

impl AnyHost {
    pub(crate) fn parser() -> impl TypedValueParser<Value = Self> {
        let names = HOSTS.iter().map(|host| host.name).chain(["generic"]);
        PossibleValuesParser::new(names).map(|name| Self(Host::named(&name)))
    }
}

impl Host {
    pub(crate) fn named(name: &str) -> Option<&'static Self> {
        HOSTS.into_iter().find(|host| host.name == name)
    }

    pub(crate) fn parser() -> impl TypedValueParser<Value = &'static Self> {
        PossibleValuesParser::new(HOSTS.map(|host| host.name))
            .map(|name| Self::named(&name).expect("the name is from the table"))
    }

    /// Whether the hook's output can speak to the user as well as to the model.
    pub(crate) fn shows_messages(&self) -> bool {
        self.hook != HookForm::Flat
    }

    /// The hook's output. It has no key that the host does not know: Codex would drop all of it.
    pub(crate) fn envelope(&self, context: &str, message: Option<&str>) -> String {
        let mut envelope: Value = match self.hook {
            HookForm::Flat => json!({ "additional_context": context }),
            HookForm::Grouped { .. } => {
                json!({ "hookSpecificOutput": { "hookEventName": "SessionStart", "additionalContext": context } })
            }
        };
        if let Some(message) = message.filter(|_| self.shows_messages()) {
            envelope["systemMessage"] = message.into();
        }
        crate::output::json(&envelope)
    }
}
