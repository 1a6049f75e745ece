//! Where sealed capsules are kept, each with its wake's bytes and a private list of its files.

use std::{
    fs::{self, File},
    io::{self, ErrorKind},
    path::{Path, PathBuf},
};

use agenttool_sdk::{
    Code, Digest, Error, Result,
    api::{BriefWake, Wake, WakeFormat, WakeRequest},
    continuity::{
        Ref,
        afterglow::{Anchor, Capsule},
    },
    private_file,
    versioned::Format,
};
use clap::Args;
use serde::{Deserialize, Serialize};

use crate::{input, output, remote::HostedArgs, runtime, scope};

const CAPSULE: &str = ".capsule.json";
const WAKE: &str = ".wake.json";
const FILES: &str = ".files.json";
const FILES_FORMAT: Format = Format::new("agenttool-connect-capsule-files", 1);

#[derive(Debug, Args)]
pub(crate) struct ShelfArg {
    /// The folder of sealed capsules [default: this project's, in your data directory]
    #[arg(long, value_name = "FOLDER")]
    capsules_dir: Option<PathBuf>,
}

#[derive(Debug, Args)]
pub(super) struct PresentWake {
    /// A saved brief JSON wake, instead of fetching one
    #[arg(long, value_name = "FILE")]
    wake: Option<PathBuf>,
    #[command(flatten)]
    hosted: HostedArgs,
}

/// A file behind a thread. The capsule has only references, which say nothing without the salt.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub(super) struct HeldFile {
    pub(super) thread_ref: Ref,
    pub(super) path: PathBuf,
    pub(super) salt: Ref,
}

#[derive(Serialize, Deserialize)]
struct FileList {
    format: String,
    files: Vec<HeldFile>,
}

impl HeldFile {
    /// The reference to what the file holds now.
    pub(super) fn artifact(&self) -> io::Result<Ref> {
        if !fs::metadata(&self.path)?.is_file() {
            return Err(io::Error::other("it is not a regular file"));
        }
        Ok(Ref::salted(self.salt, Digest::of_reader(File::open(&self.path)?)?))
    }
}

impl ShelfArg {
    fn folder(&self) -> Result<PathBuf> {
        if let Some(folder) = &self.capsules_dir {
            return Ok(folder.clone());
        }
        let scope = scope::FolderArg::default().scope();
        let scope = scope.map_err(|unbound| match unbound.code() {
            Code::MissingDirectory => unbound
                .with_hint("run `connect login` in the project, or pass --capsules-dir FOLDER"),
            _ => unbound,
        })?;
        Ok(scope.binding.expect("no --dir was given").state.join("capsules"))
    }

    pub(super) fn oldest_first(&self) -> Result<Vec<PathBuf>> {
        let entries = fs::read_dir(self.folder()?).into_iter().flatten().flatten();
        let capsules =
            entries.filter(|entry| entry.file_name().to_string_lossy().ends_with(CAPSULE));
        let mut dated: Vec<_> = capsules
            .map(|entry| (entry.metadata().and_then(|found| found.modified()).ok(), entry.path()))
            .collect();
        dated.sort();
        Ok(dated.into_iter().map(|(_, path)| path).collect())
    }

    /// A capsule by its path, by the start of its id, or as `last`.
    pub(crate) fn find(&self, name: &Path) -> Result<PathBuf> {
        if name.is_file() {
            return Ok(name.to_owned());
        }
        let (wanted, mut all) = (name.to_string_lossy(), self.oldest_first()?);
        let wanted = wanted.trim_start_matches("sha256:");
        match wanted {
            "last" => all = Vec::from_iter(all.pop()),
            _ => all.retain(|path| {
                wanted.len() >= 4
                    && path
                        .file_name()
                        .is_some_and(|file| file.to_string_lossy().starts_with(wanted))
            }),
        }
        <[_; 1]>::try_from(all).map(|[only]| only).map_err(|_| {
            Error::new(
                Code::InputUnavailable,
                "that is not a file, nor the start of one sealed capsule's id",
                "`connect capsule tree` lists them",
            )
        })
    }

    /// The capsule goes last, so one that is there has all that belongs beside it.
    pub(super) fn put(
        &self,
        capsule: &Capsule,
        wake: &[u8],
        files: Vec<HeldFile>,
    ) -> Result<PathBuf> {
        let folder = self.folder()?;
        private_file::make_folder(&folder)?;
        let path = |ending| folder.join(format!("{}{ending}", capsule.id().digest()));
        private_file::replace(&path(WAKE), wake)?;
        private_file::replace(
            &path(FILES),
            output::json(&FileList { format: FILES_FORMAT.to_string(), files }).as_bytes(),
        )?;
        private_file::replace(&path(CAPSULE), &capsule.to_bytes()).map(|()| path(CAPSULE))
    }
}

fn beside(file: &Path, capsule: &Capsule, ending: &str) -> PathBuf {
    file.with_file_name(format!("{}{ending}", capsule.id().digest()))
}

/// None, for a capsule that came from elsewhere.
pub(super) fn files_beside(file: &Path, capsule: &Capsule) -> Result<Vec<HeldFile>> {
    let path = beside(file, capsule, FILES);
    let unusable = |cause: &dyn std::fmt::Display| {
        Error::new(
            Code::InputUnavailable,
            format_args!("cannot use {}: {cause}", path.display()),
            "restore it, or move it away",
        )
    };
    let text = match private_file::read_text(&path, 1 << 20) {
        Err(cause) if cause.kind() == ErrorKind::NotFound => return Ok(Vec::new()),
        text => text.map_err(|cause| unusable(&cause))?,
    };
    let is_ours = FILES_FORMAT.is_of(&text, path.display())?;
    match serde_json::from_str::<FileList>(&text) {
        Ok(list) if is_ours => Ok(list.files),
        Ok(_) => Err(unusable(&"it is not a capsule's list of files")),
        Err(cause) => Err(unusable(&cause)),
    }
}

impl PresentWake {
    pub(super) fn bytes(&self) -> Result<Vec<u8>> {
        if let Some(file) = &self.wake {
            let bytes = input::bytes(Some(file), Wake::MAX_BYTES)?;
            return Ok(input::decoded(&bytes)?.as_bytes().to_vec());
        }
        let api = self.hosted.bound_api()?;
        let request = WakeRequest::new(api.identity()?, WakeFormat::Json).brief();
        Ok(runtime::block_on(api.client.wake(&request))?.bytes().to_vec())
    }
}

/// The wake kept beside a capsule, if `present` is that same wake fetched again.
///
/// Every wake holds the time that it was sent, so no two have the same bytes, and an unchanged one
/// would read as a fork.
pub(super) fn same_wake_beside(file: &Path, capsule: &Capsule, present: &[u8]) -> Option<Vec<u8>> {
    let kept =
        private_file::read_within(File::open(beside(file, capsule, WAKE)).ok()?, Wake::MAX_BYTES)
            .ok()?;
    let state = |bytes| {
        BriefWake::parse(bytes).ok().map(|wake| (wake.subject, wake.wake_version, wake.own_part))
    };
    let is_same =
        Anchor::of_brief_wake(&kept).ok()? == *capsule.wake() && state(&kept)? == state(present)?;
    is_same.then_some(kept)
}
