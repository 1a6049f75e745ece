//! Feeds each of our parsers damaged input. `cargo test` tries the seeds, every past finding and a
//! seeded round of mutations; `tests/fuzz/run` builds this with libFuzzer and searches for more.
#![cfg_attr(fuzzing, no_main)]
#![allow(clippy::unwrap_used, reason = "a panic is how a finding is reported")]

mod formats;
#[path = "../../connect/src/hosts/json_document.rs"]
mod json_document;
mod replies;
mod settings;
#[path = "../../connect/src/hosts/toml_document.rs"]
mod toml_document;

use std::{fs, io, path::Path};

struct Target {
    name: &'static str,
    seeds: fn() -> Vec<String>,
    /// Panics if the parser does, or if it breaks one of its promises.
    run: fn(&[u8]),
}

fn targets() -> impl Iterator<Item = &'static Target> {
    formats::TARGETS.iter().chain(replies::TARGETS).chain(settings::TARGETS)
}

#[cfg(fuzzing)]
libfuzzer_sys::fuzz_target!(init: write_seeds().unwrap(), |input: &[u8]| {
    static CHOSEN: std::sync::LazyLock<&Target> = std::sync::LazyLock::new(|| {
        targets().find(|target| std::env::var("FUZZ_TARGET").is_ok_and(|name| name == target.name)).unwrap()
    });
    (CHOSEN.run)(input);
});

/// Starts a corpus for each target, under `FUZZ_CORPUS`.
#[cfg(fuzzing)]
fn write_seeds() -> io::Result<()> {
    let root = std::env::var_os("FUZZ_CORPUS")
        .ok_or_else(|| io::Error::other("FUZZ_CORPUS is not set"))?;
    for target in targets() {
        let folder = Path::new(&root).join(target.name);
        fs::create_dir_all(&folder)?;
        for (number, seed) in (target.seeds)().iter().enumerate() {
            fs::write(folder.join(format!("seed-{number}")), seed)?;
        }
    }
    Ok(())
}

/// Tries every seed and every past finding.
#[cfg(not(fuzzing))]
fn main() -> io::Result<()> {
    for target in targets() {
        (target.seeds)().iter().for_each(|seed| (target.run)(seed.as_bytes()));
        let findings = Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/fuzz/findings");
        for finding in fs::read_dir(findings.join(target.name)).into_iter().flatten() {
            (target.run)(&fs::read(finding?.path())?);
        }
    }
    Ok(())
}

#[test]
fn every_parser_keeps_its_promises_on_damaged_input() {
    const PIECES: [&str; 14] = [
        "\"", "\\", "{", "]", ",", "\r", "\n", "\0", "é", "\u{feff}", "-1e999", "null", "/*",
        "\\ud800",
    ];
    main().unwrap();
    let mut random = fastrand::Rng::with_seed(1);
    for target in targets() {
        for seed in (target.seeds)() {
            for _ in 0..200 {
                let (mut input, at) = (seed.clone().into_bytes(), random.usize(..seed.len()));
                let end = (at + random.usize(..4)).min(seed.len());
                input.splice(
                    at..end,
                    random.choice(PIECES).unwrap().bytes().take(random.usize(..8)),
                );
                (target.run)(&input);
            }
        }
    }
}
