//! What a host and its agent call: the hook, the MCP server and a save.

use std::{
    fs,
    io::{BufRead, BufReader, Write},
    process::{Command, Stdio},
};

use serde_json::json;

use crate::{
    Result,
    context::{FOLDERS, home, prose},
    measure::{Goal, compare, connect, race, run, system},
    session::{hello, request},
};

const BINDINGS: &str = ".config/agenttool-connect/bindings.json";

pub(crate) fn hook() -> Result {
    for (size @ (count, bytes), projects) in [(FOLDERS[0], 1), (FOLDERS[1], 1), (FOLDERS[0], 100)] {
        let (kept, files) = home(size)?;
        let home = kept.path();
        for number in 1..projects {
            let other = home.join(format!("project-{number}"));
            fs::create_dir(&other)?;
            run(connect(home, "install --harness claude-code").current_dir(other))?;
        }
        run(&mut connect(home, "install --harness generic --dir notes"))?;
        let cat = system(home, "cat", &format!("{BINDINGS} {files}"))?;
        let name = format!("{count} x {bytes} B, bindings: {projects}");
        compare(
            &name,
            connect(home, "hook --harness claude-code"),
            cat,
            &Goal::AtMostTimes(1.5),
            8.0,
        )?;
    }
    Ok(())
}

/// Starts `server`, and waits for a line in answer to each of `requests`.
fn converse(server: &mut Command, requests: &[String]) -> Result<String> {
    let mut child = server.stdin(Stdio::piped()).stdout(Stdio::piped()).spawn()?;
    let (Some(mut input), Some(output)) = (child.stdin.take(), child.stdout.take()) else {
        unreachable!("both are piped")
    };
    let (mut output, mut last) = (BufReader::new(output), String::new());
    for request in requests {
        input.write_all(request.as_bytes())?;
        last.clear();
        output.read_line(&mut last)?;
    }
    drop(input);
    child.wait()?;
    Ok(last)
}

pub(crate) fn mcp() -> Result {
    let requests = [
        request("initialize", hello()),
        request("tools/call", json!({ "name": "local_context_read" })),
    ];
    for size @ (count, bytes) in FOLDERS {
        let (home, _) = home(size)?;
        let (mut ours, mut echo) =
            (connect(home.path(), "mcp --dir notes"), system(home.path(), "cat", "")?);
        if !converse(&mut ours, &requests)?.contains("Tuesdays") {
            return Err("the server did not return the notes".into());
        }
        let [ours, echo] = race(
            200,
            [&mut || converse(&mut ours, &requests).map(drop), &mut || {
                converse(&mut echo, &requests).map(drop)
            }],
        )?;
        let ratio = ours.div_duration_f64(echo);
        println!(
            "{count} x {bytes} B: start, first tool result and exit {ours:.2?}; cat echoing the same lines {echo:.2?} ({ratio:.1} x)"
        );
    }
    Ok(())
}

pub(crate) fn save() -> Result {
    for size @ (_, bytes) in FOLDERS {
        let (kept, _) = home(size)?;
        let home = kept.path();
        let (mut round, mut present) = (0, prose(bytes));
        let mut ours = || {
            round += 1;
            let next = format!("{round:04}{}", prose(bytes - 4));
            fs::write(home.join("input"), &next)?;
            let expect = agenttool_sdk::Digest::of(std::mem::replace(&mut present, next));
            run(connect(home, &format!("handoff --dir notes --expect {expect}"))
                .stdin(fs::File::open(home.join("input"))?))
            .map(drop)
        };
        let mut dd = system(home, "dd", "if=input of=copy bs=16384 conv=fsync")?;
        let [ours, dd] = race(200, [&mut ours, &mut || run(&mut dd).map(drop)])?;
        println!(
            "{bytes} B, with lock and history: {ours:.2?}; dd with one fsync {dd:.2?} ({:.1} x)",
            ours.div_duration_f64(dd)
        );
    }
    Ok(())
}
