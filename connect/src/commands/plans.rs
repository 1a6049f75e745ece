//! `adapter` and `delivery`: print what to add to a host by hand, in Local Starter's formats.

use agenttool_sdk::{Result, Timestamp, shell};
use clap::{Args, ValueEnum};
use serde::Serialize;
use serde_json::{Map, Value, json};

use crate::{
    bindings::WriteMode,
    hosts::{AnyHost, Host, entries::Spelling, settings::Part, skill},
    output::{self, Report},
    places,
    scope::FolderArg,
};

const HOLDS_LOCAL_PATHS: &str = "This holds paths of this machine: keep it out of version control.";
const NOTES_REACH_THE_MODEL: &str = "Every enabled note is sent to the host's model provider.";

#[derive(Debug, Args)]
pub(crate) struct Adapter {
    /// The host
    #[arg(long, value_name = "HOST", value_parser = AnyHost::parser())]
    harness: AnyHost,
    #[command(flatten)]
    folder: FolderArg,
    #[command(flatten)]
    report: Report,
}

#[derive(Debug, Args)]
pub(crate) struct Delivery {
    /// The host
    #[arg(long, value_name = "HOST", value_parser = Host::parser())]
    harness: &'static Host,
    /// How the agent reaches its notes during a session
    #[arg(long, value_enum, default_value = "mcp")]
    transport: Transport,
    /// The notes that the agent may write
    #[arg(long, value_name = "SLOTS", default_value = "none")]
    write: WriteMode,
    #[command(flatten)]
    folder: FolderArg,
    #[command(flatten)]
    report: Report,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, ValueEnum)]
#[serde(rename_all = "lowercase")]
enum Transport {
    Mcp,
    Cli,
}

/// Builds command lines that name this program and one folder by their full paths.
struct Lines {
    program: String,
    directory: String,
}

impl Lines {
    fn new(folder: &FolderArg) -> Result<Self> {
        let folder = folder.open()?;
        folder.status(Timestamp::now())?;
        Ok(Self {
            program: places::as_text(&places::program()?)?,
            directory: places::as_text(&places::resolved(folder.path())?)?,
        })
    }

    fn argv(&self, words: &str) -> Vec<String> {
        let mut words = words.split(' ');
        let start =
            [self.program.as_str(), words.next().unwrap_or_default(), "--dir", &self.directory];
        start.into_iter().chain(words).map(str::to_owned).collect()
    }

    fn hook(&self, host: &Host) -> Vec<String> {
        self.argv(&format!("hook --harness {}", host.name))
    }

    fn adapter(&self, host: Option<&Host>) -> Result<Value> {
        let read = self.argv("render");
        let mut plan = json!({
            "format": "agenttool-local-adapter/v1",
            "harness": host.map_or("generic", |host| host.name),
            "platform": platform(),
            "installed": false,
            "host_delivery": "unverified",
            "target": host.map(|host| host.hook_files[0]),
            "fragment": host.map(|host| host.hook_fragment(Part::Hook, &self.hook(host), Spelling::Args)).transpose()?,
            "manual": {
                "argv": read,
                "instructions": "Run argv as a session starts, and give its output to the model as data.",
                "pointer": format!("This project's saved notes are printed by: {}", shell::join(&read)),
            },
            "warnings": [HOLDS_LOCAL_PATHS, NOTES_REACH_THE_MODEL],
        });
        if let Some(host) = host {
            plan["documentation"] = host.documentation.into();
        }
        Ok(plan)
    }
}

/// The system's name as Node.js has it.
fn platform() -> &'static str {
    match std::env::consts::OS {
        "macos" => "darwin",
        "windows" => "win32",
        other => other,
    }
}

impl Adapter {
    pub(crate) fn run(self) -> Result<String> {
        let plan = Lines::new(&self.folder)?.adapter(self.harness.0)?;
        Ok(self.report.render(&plan, || match self.harness.0 {
            Some(host) => format!(
                "Merge this into {}:\n\n{}",
                host.hook_files[0],
                output::json(&plan["fragment"])
            ),
            None => format!("{}\n", plan["manual"]["pointer"].as_str().unwrap_or_default()),
        }))
    }
}

#[derive(Serialize)]
struct PlannedFile {
    path: String,
    operation: &'static str,
    content: String,
}

impl Delivery {
    pub(crate) fn run(self) -> Result<String> {
        let (lines, host) = (Lines::new(&self.folder)?, self.harness);
        let files = self.files(&lines)?;
        let plan = json!({
            "format": "agenttool-local-delivery/v1",
            "harness": host.name,
            "platform": platform(),
            "installed": false,
            "host_delivery": "unverified",
            "write_mode": self.write,
            "transport": self.transport,
            "files": files,
            "hook": lines.adapter(Some(host))?,
            "prerequisites": [format!("In {}: {}.", host.title, host.trust_step)],
            "warnings": [HOLDS_LOCAL_PATHS, NOTES_REACH_THE_MODEL],
        });
        Ok(self.report.render(&plan, || {
            files
                .iter()
                .map(|file| format!("== {} ({})\n{}\n", file.path, file.operation, file.content))
                .collect()
        }))
    }

    fn files(&self, lines: &Lines) -> Result<Vec<PlannedFile>> {
        let host = self.harness;
        let writes: Map<_, _> = self
            .write
            .slots()
            .iter()
            .map(|slot| (slot.to_string(), json!(lines.argv(&slot.to_string()))))
            .collect();
        let binding = json!({
            "format": "agenttool-local-skill-binding/v1",
            "transport": self.transport,
            "directory": lines.directory,
            "read": lines.argv("render"),
            "status": lines.argv("status"),
            "writes": writes,
        });
        let create = |name, content| PlannedFile {
            path: format!("{}/{}/{name}", host.skills, skill::FOLDER),
            operation: "create-only",
            content,
        };
        let merge = |path: &str, content| PlannedFile {
            path: path.to_owned(),
            operation: "merge",
            content,
        };

        let mut files = vec![
            create("SKILL.md", skill::text(|words| shell::join(&lines.argv(words)))),
            create("binding.json", output::json(&binding)),
        ];
        if self.transport == Transport::Mcp {
            let server = host.server(&lines.argv(&format!("mcp --write {}", self.write)), &[]);
            files
                .push(merge(host.mcp_files[0], host.server_text(Some("agenttool_local"), &server)));
        }
        files.push(merge(
            host.hook_files[0],
            output::json(&host.hook_fragment(Part::Hook, &lines.hook(host), Spelling::Args)?),
        ));
        Ok(files)
    }
}
