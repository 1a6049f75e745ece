//! Timing and memory.

use std::{
    env,
    ffi::OsStr,
    hint::black_box,
    path::Path,
    process::{Command, Stdio},
    time::{Duration, Instant},
};

use crate::Result;

pub(crate) const PEAK_MEMORY_FLAG: &str = "--peak-memory-of";

/// `program`, run in `home` with nothing else inherited.
pub(crate) fn command(home: &Path, program: impl AsRef<OsStr>, line: &str) -> Command {
    let mut command = Command::new(program);
    command.env_clear().env("HOME", home).current_dir(home).stdin(Stdio::null());
    command.args(shlex::split(line).unwrap_or_default());
    command
}

/// The program that `BENCH_CONNECT` names, else the one built with this benchmark.
pub(crate) fn connect(home: &Path, line: &str) -> Command {
    let installed = env::var_os("BENCH_CONNECT");
    command(home, installed.unwrap_or(env!("CARGO_BIN_EXE_connect").into()), line)
}

/// A system program by its full path, so that neither side pays for a search of `PATH`.
pub(crate) fn system(home: &Path, program: &str, line: &str) -> Result<Command> {
    let path = env::split_paths(&env::var_os("PATH").unwrap_or_default())
        .map(|folder| folder.join(program))
        .find(|path| path.is_file());
    Ok(command(home, path.ok_or_else(|| format!("{program} is not on PATH"))?, line))
}

pub(crate) fn run(command: &mut Command) -> Result<String> {
    let output = command.output()?;
    if !output.status.success() {
        return Err(format!("{command:?}: {}", String::from_utf8_lossy(&output.stderr)).into());
    }
    Ok(String::from_utf8(output.stdout)?)
}

/// The median time of each job, run in turns so that drift hits all alike.
pub(crate) fn race<const N: usize>(
    rounds: usize,
    mut jobs: [&mut dyn FnMut() -> Result; N],
) -> Result<[Duration; N]> {
    let mut times = [(); N].map(|()| Vec::new());
    for _ in 0..rounds {
        for (job, times) in jobs.iter_mut().zip(&mut times) {
            let started = Instant::now();
            job()?;
            times.push(started.elapsed());
        }
    }
    Ok(times.map(median))
}

pub(crate) fn median(mut times: Vec<Duration>) -> Duration {
    let middle = times.len() / 2;
    *times.select_nth_unstable(middle).1
}

/// The median time of one call, over batches that are long enough to time.
pub(crate) fn per_call<T>(mut call: impl FnMut() -> Result<T>) -> Result<Duration> {
    let started = Instant::now();
    call()?;
    let batch = (Duration::from_millis(10).div_duration_f64(started.elapsed()) as u32).max(1);
    let [time] =
        race(21, [&mut || (0..batch).try_for_each(|_| call().map(|made| drop(black_box(made))))])?;
    Ok(time / batch)
}

pub(crate) enum Goal {
    AtMostTimes(f64),
    FasterBy(f64),
}

impl Goal {
    pub(crate) fn judge(&self, ours: Duration, theirs: Duration) -> String {
        let ratio = ours.div_duration_f64(theirs);
        match *self {
            Self::AtMostTimes(most) => {
                format!("{ratio:.2} x its time ({})", verdict(ratio <= most, most))
            }
            Self::FasterBy(least) => {
                format!("{:.1} x faster ({})", 1.0 / ratio, verdict(1.0 / ratio >= least, least))
            }
        }
    }
}

pub(crate) fn verdict(is_met: bool, target: f64) -> String {
    format!("target {target}: {}", if is_met { "met" } else { "MISSED" })
}

/// Races two whole processes and prints one line.
pub(crate) fn compare(
    name: &str,
    mut ours: Command,
    mut theirs: Command,
    goal: &Goal,
    most_mib: f64,
) -> Result {
    let rounds = if matches!(goal, Goal::AtMostTimes(_)) { 400 } else { 60 };
    let [our_time, their_time] =
        race(rounds, [&mut || run(&mut ours).map(drop), &mut || run(&mut theirs).map(drop)])?;
    let yardstick = Path::new(theirs.get_program()).file_name().unwrap_or_default().display();
    let mib = peak_mib(&ours)?;
    println!(
        "{name:<44} {our_time:>9.2?}  {yardstick} {their_time:.2?}  {}  {mib:.1} MiB ({})",
        goal.judge(our_time, their_time),
        verdict(mib <= most_mib, most_mib)
    );
    Ok(())
}

/// A child's peak starts from its parent's size, so a fresh, small parent does the measuring.
pub(crate) fn peak_mib(command: &Command) -> Result<f64> {
    let mut parent = Command::new(env::current_exe()?);
    parent.arg(PEAK_MEMORY_FLAG).arg(command.get_program()).args(command.get_args());
    parent.env_clear().envs(command.get_envs().filter_map(|(name, value)| Some((name, value?))));
    parent.current_dir(command.get_current_dir().unwrap_or(Path::new("."))).stdin(Stdio::null());
    Ok(run(&mut parent)?.trim().parse()?)
}

pub(crate) fn report_peak_memory(command: &[String]) -> Result {
    use nix::sys::resource::{UsageWho, getrusage};

    run(Command::new(&command[0]).args(&command[1..]))?;
    let per_mib = if cfg!(target_os = "macos") { 1024.0 * 1024.0 } else { 1024.0 };
    println!("{}", getrusage(UsageWho::RUSAGE_CHILDREN)?.max_rss() as f64 / per_mib);
    Ok(())
}
