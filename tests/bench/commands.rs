//! The commands that have no target of their own, as whole processes against a `cat` of nothing.

use std::{
    fs::{self, File},
    path::Path,
};

use agenttool_sdk::{ExposeSecret, sandbox::Sandbox};
use serde_json::json;

use crate::{
    Result,
    context::{FOLDERS, home, prose},
    measure::{connect, per_call, race, run, system},
    session::Session,
};

const PHRASE: &str = "legal winner thank year wave sausage worth useful legal winner thank yellow";

pub(crate) fn commands() -> Result {
    for (size, folder, input_bytes, memories) in
        [("small", FOLDERS[0], 1000, 8), ("large", FOLDERS[1], 1 << 20, 500)]
    {
        let ((kept, _), sandbox) = (home(folder)?, Sandbox::start()?);
        let home = kept.path();
        (0..memories).for_each(|_| _ = sandbox.remember(prose(1024)));
        let request = json!({ "model": "m", "messages": [{ "role": "user", "content": prose(input_bytes) }] });
        for (file, text) in [
            ("ca.pem", sandbox.ca_pem()),
            ("phrase", PHRASE),
            ("request", &request.to_string()),
            ("empty", ""),
            ("key", sandbox.bearer().expose_secret()),
        ] {
            fs::write(home.join(file), text)?;
        }
        fs::write(home.join("fact"), prose(input_bytes.min(50_000)))?;
        fs::create_dir(home.join("project"))?;
        run(connect(home, "install --harness gemini --wake-on-mail --dir ../notes")
            .current_dir(home.join("project")))?;

        println!(
            "{size}: {} notes, {input_bytes} B of input, {memories} hosted memories",
            folder.0
        );
        for (line, input) in [
            ("status", "empty"),
            ("install --harness gemini", "empty"),
            ("mail hook --harness gemini --agent gemini", "empty"),
            ("keys sign ../request --phrase-stdin", "phrase"),
            (
                &format!(
                    "login --origin {} --ca-file ../ca.pem --credential-file ../key",
                    sandbox.origin()
                ),
                "empty",
            ),
            ("hook --harness gemini", "empty"),
            ("hook --harness gemini --wake", "empty"),
            ("doctor", "empty"),
            ("wake", "empty"),
            ("observe", "empty"),
            ("wrap --provider anthropic", "request"),
            ("hosted memory search queue", "empty"),
            ("grant list", "empty"),
        ] {
            time(home, line, input)?;
        }
        let mut server = Session::open(connect(home, "mcp --project project"))?;
        for tool in ["local_context_read", "context_read", "wake_return_observe"] {
            println!("  MCP {tool:<40} {:>9.2?}", per_call(|| server.call(tool, json!({})))?);
        }
        time(home, "hosted memory store", "fact")?;
    }
    Ok(())
}

fn time(home: &Path, line: &str, input: &str) -> Result {
    let mut ours = || {
        run(connect(home, line)
            .current_dir(home.join("project"))
            .stdin(File::open(home.join(input))?))
        .map(drop)
    };
    let mut cat = system(home, "cat", "empty")?;
    let [ours, floor] = race(31, [&mut ours, &mut || run(&mut cat).map(drop)])?;
    let name = line.split(" --origin").next().unwrap_or(line);
    println!("  {name:<44} {ours:>9.2?}  {:.1} x cat", ours.div_duration_f64(floor));
    Ok(())
}
