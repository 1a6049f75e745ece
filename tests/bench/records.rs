//! Local records: ingest against `cp -r` and `sync`, and search against `grep -r`.

use std::{
    collections::HashMap,
    fs::{self, File},
    path::Path,
    process::Command,
};

use agenttool_sdk::records::{Search, Store};
use serde_json::{Value, json};

use crate::{
    Result,
    measure::{Goal, connect, peak_mib, per_call, race, run, system},
    session::{hello, request},
};

const NOTE_BYTES: usize = 1024;
const QUERIES: [(&str, &str); 7] = [
    ("rare term", "ticket4242"),
    ("two words", "snapshot digest"),
    ("common word", "file"),
    ("question", "what happens when a hosted read fails and the notes are over the budget?"),
    ("phrase", "\"the notes\""),
    ("prefix", "cred*"),
    ("fillers only", "what is it"),
];

pub(crate) fn records() -> Result {
    for count in [10_000, 100_000] {
        let kept = tempfile::tempdir()?;
        let home = kept.path();
        write_notes(&home.join("corpus"), count)?;
        println!("{count} notes of 1 KiB");
        ingest(home)?;
        search(home)?;
        recall(home)?;
    }
    Ok(())
}

/// English with the word frequencies of this project's manual: a random walk over its word pairs.
/// Each note also has a number of its own and some names, which follow Zipf's law.
fn write_notes(folder: &Path, count: usize) -> Result {
    let mut pages: Vec<_> = fs::read_dir(concat!(env!("CARGO_MANIFEST_DIR"), "/docs"))?
        .map(|page| fs::read_to_string(page?.path()))
        .collect::<std::result::Result<_, _>>()?;
    pages.sort();
    let words: Vec<_> = pages.iter().flat_map(|page| page.split_whitespace()).collect();
    let mut followers: HashMap<_, Vec<_>> = HashMap::new();
    words.windows(2).for_each(|pair| followers.entry(pair[0]).or_default().push(pair[1]));
    let mut random = fastrand::Rng::with_seed(8);
    for number in 0..count {
        let (mut note, mut word) = (format!("# ticket{number}\n"), "");
        while note.len() < NOTE_BYTES {
            let choices = followers.get(word).unwrap_or(&words);
            word = choices[random.usize(..choices.len())];
            note.extend([word, if random.u8(..12) == 0 { "\n" } else { " " }]);
            if random.u8(..20) == 0 {
                note += &format!("name{:x} ", 1e6_f64.powf(random.f64()) as u32);
            }
        }
        let shelf = folder.join((number / 1000).to_string());
        fs::create_dir_all(&shelf)?;
        fs::write(shelf.join(format!("{number}.md")), note)?;
    }
    Ok(())
}

fn ingest(home: &Path) -> Result {
    let sync = || run(&mut system(home, "sync", "")?).map(drop);
    sync()?;
    let (mut stores, mut copies, mut mib) = (0.., 0.., 0.0);
    let mut add = || {
        let number = stores.next().unwrap_or_default();
        mib = peak_mib(&connect(home, &format!("records add corpus --store store{number}")))?;
        sync()
    };
    let mut copy = || {
        let number = copies.next().unwrap_or_default();
        run(&mut system(home, "cp", &format!("-r corpus copy{number}"))?)?;
        sync()
    };
    let [ours, theirs] = race(3, [&mut add, &mut copy])?;
    let verdict = Goal::AtMostTimes(4.0).judge(ours, theirs);
    println!("  add           {ours:>9.2?}  cp -r and sync {theirs:.2?}  {verdict}  {mib:.0} MiB");
    let [again] =
        race(1, [&mut || run(&mut connect(home, "records add corpus --store store0")).map(drop)])?;
    let [gc] = race(1, [&mut || run(&mut connect(home, "records gc --store store1")).map(drop)])?;
    let open = per_call(|| Ok(Store::open(home.join("store0"))?))?;
    println!("  add unchanged {again:>9.2?}  gc {gc:.2?}  open and close {open:.2?}");
    Ok(())
}

/// The yardstick is grep at its quickest: one fixed string, with one line to print.
fn grep(home: &Path) -> Result<Command> {
    system(home, "grep", "-rF ticket4242 corpus")
}

fn search(home: &Path) -> Result {
    let (store, mut grep) = (Store::open(home.join("store0"))?, grep(home)?);
    // While any process has the store open, another need not make and remove its log.
    let library: Vec<_> = QUERIES
        .iter()
        .map(|(_, query)| per_call(|| Ok(store.search(&Search::new(*query))?)))
        .collect::<Result<_>>()?;
    drop(store);
    for ((name, query), library) in QUERIES.into_iter().zip(library) {
        let line = format!("records search --store store0 {}", shlex::try_quote(query)?);
        let mut ours = connect(home, &line);
        if serde_json::from_str::<Value>(&run(&mut ours)?)?["hits"][0].is_null() {
            return Err(format!("nothing matches {query}").into());
        }
        let [ours, theirs] =
            race(5, [&mut || run(&mut ours).map(drop), &mut || run(&mut grep).map(drop)])?;
        println!(
            "  {name:<13} {ours:>9.2?}  grep -r {theirs:.2?}  {}  {:.1} MiB  library {library:.2?}",
            Goal::FasterBy(20.0).judge(ours, theirs),
            peak_mib(&connect(home, &line))?,
        );
    }
    Ok(())
}

/// The question again, as whole processes that deliver records.
fn recall(home: &Path) -> Result {
    let (_, query) = QUERIES[3];
    run(&mut connect(home, "init --dir notes"))?;
    let call = json!({ "name": "local_records_search", "arguments": { "query": query } });
    let requests = [request("initialize", hello()), request("tools/call", call)];
    fs::write(home.join("requests"), requests.concat())?;
    let delivers = |command: &mut Command| match run(command)?.contains("# ticket") {
        true => Ok(()),
        false => Err("no record was delivered".into()),
    };
    let mut bare = || delivers(connect(home, "--dir notes --store store0 --recall").arg(query));
    let mut mcp = || {
        let requests = File::open(home.join("requests"))?;
        delivers(connect(home, "mcp --dir notes --store store0").stdin(requests))
    };
    let [bare, mcp, theirs] =
        race(5, [&mut bare, &mut mcp, &mut || run(&mut grep(home)?).map(drop)])?;
    for (name, ours) in [("--recall", bare), ("MCP session", mcp)] {
        let verdict = Goal::FasterBy(20.0).judge(ours, theirs);
        println!("  {name:<13} {ours:>9.2?}  grep -r {theirs:.2?}  {verdict}");
    }
    Ok(())
}
