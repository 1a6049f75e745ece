//! Timing our code in turns with the official Python SDK.

use std::{
    hint::black_box,
    io::{BufRead, BufReader, Write},
    path::Path,
    process::{Child, ChildStdout, Command, Stdio},
    time::Duration,
};

use crate::{
    Result,
    measure::{Goal, per_call, race},
};

/// Times `ours` beside the job called `name` in the script, and prints one line.
pub(crate) fn compare<T>(
    python: &mut Option<Python>,
    name: &str,
    faster_by: f64,
    mut ours: impl FnMut() -> Result<T>,
) -> Result {
    let alone = per_call(&mut ours)?;
    let Some(python) = python else {
        println!("{name:<44} {alone:>9.2?}");
        return Ok(());
    };
    // Long enough that the pipe to Python adds nothing measurable to its time.
    let batch = (Duration::from_millis(10).div_duration_f64(alone) as u32).max(1);
    let mut our_batch = || (0..batch).try_for_each(|_| ours().map(|made| drop(black_box(made))));
    let [ours, theirs] =
        race(21, [&mut our_batch, &mut || python.run(batch, name)])?.map(|time| time / batch);
    let verdict = Goal::FasterBy(faster_by).judge(ours, theirs);
    println!("{name:<44} {ours:>9.2?}  python {theirs:.2?}  {verdict}");
    Ok(())
}

pub(crate) struct Python {
    child: Child,
    replies: BufReader<ChildStdout>,
}

impl Python {
    /// Runs `script`, if the project's virtual environment has the SDK.
    pub(crate) fn start(script: &str, arguments: &[&str]) -> Result<Option<Self>> {
        let root = Path::new(env!("CARGO_MANIFEST_DIR"));
        let python = || Command::new(root.join("target/venv/bin/python"));
        if !python()
            .args(["-B", "-c", "import agenttool"])
            .output()
            .is_ok_and(|ran| ran.status.success())
        {
            println!(
                "No ratios without the Python SDK. To get it: python3 -m venv target/venv && \
                 target/venv/bin/pip install -r tests/interop/requirements.txt"
            );
            return Ok(None);
        }
        let mut command = python();
        command.arg("-B").arg(root.join("tests/bench").join(script)).args(arguments);
        // A script talks to loopback alone, and never through a proxy.
        command.env("NO_PROXY", "*").env("no_proxy", "*");
        let mut child = command.stdin(Stdio::piped()).stdout(Stdio::piped()).spawn()?;
        let replies = BufReader::new(child.stdout.take().ok_or("no pipe from Python")?);
        Ok(Some(Self { child, replies }))
    }

    pub(crate) fn tell(&mut self, line: &str) -> Result {
        let requests = self.child.stdin.as_mut().ok_or("no pipe to Python")?;
        Ok(requests.write_all(format!("{line}\n").as_bytes())?)
    }

    fn run(&mut self, count: u32, job: &str) -> Result {
        self.tell(&format!("{count} {job}"))?;
        match self.replies.read_line(&mut String::new())? {
            0 => Err(format!("Python failed at `{job}`").into()),
            _ => Ok(()),
        }
    }
}

impl Drop for Python {
    fn drop(&mut self) {
        // Waiting closes its input, which ends it.
        let _ = self.child.wait();
    }
}
