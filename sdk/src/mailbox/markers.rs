//! Hints from a marker file, which each delivery touches.

use std::{
    path::{Path, PathBuf},
    sync::Arc,
    time::Duration,
};

use notify::{Config, Event, EventKindMask, RecommendedWatcher, RecursiveMode, Watcher};
use tokio::sync::Notify;

use super::hints::Bell;
use crate::private_file;

const RETRY: Duration = Duration::from_millis(500);

/// Whose job it is to make the markers' folder.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Owner {
    Us,
    #[cfg_attr(not(feature = "relay"), expect(dead_code))]
    Relay,
}

/// Watches the folder, which outlives the file, and again whenever the folder is replaced.
pub(super) async fn follow(marker: PathBuf, owner: Owner, bell: Arc<Bell>) {
    let Some(folder) = marker.parent() else { return };
    let follow = async {
        loop {
            if owner == Owner::Us {
                let _ = private_file::dir_builder().create(folder);
            }
            let lost = Arc::new(Notify::new());
            if let Some(Ok(_watch)) = folder.is_dir().then(|| watch(folder, &marker, &bell, &lost))
            {
                // For what came before the watch did.
                bell.ring();
                lost.notified().await;
            }
            tokio::time::sleep(RETRY).await;
        }
    };
    tokio::select! {
        () = follow => {}
        () = bell.closed() => {}
    }
}

fn watch(
    folder: &Path,
    marker: &Path,
    bell: &Arc<Bell>,
    lost: &Arc<Notify>,
) -> notify::Result<RecommendedWatcher> {
    // Some systems report paths with their links resolved.
    let folder = folder.canonicalize()?;
    let marker = folder.join(marker.file_name().unwrap_or_default());
    let (bell, lost, watched) = (bell.clone(), lost.clone(), folder.clone());
    let handle = move |event: notify::Result<Event>| match event {
        Ok(event) if !event.need_rescan() && !event.paths.contains(&watched) => {
            // Push has told of the same delivery, and each peek counts against the relay's limit.
            if event.paths.contains(&marker) && !bell.is_pushing() {
                bell.ring();
            }
        }
        _ => lost.notify_one(),
    };
    let mut watcher =
        RecommendedWatcher::new(handle, Config::default().with_event_kinds(EventKindMask::CORE))?;
    watcher.watch(&folder, RecursiveMode::NonRecursive)?;
    Ok(watcher)
}
