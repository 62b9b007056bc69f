//! A file that a node keeps locked, so that its own machine knows at once when it has ended.
//!
//! It only saves waiting for heartbeats to stop. Safety comes from the epoch.
//!
//! Its name is random. An epoch would not do: one that was never committed goes to the next taker,
//! whom the abandoned file would then show as dead.

use std::{
    fs::{self, File},
    hash::{BuildHasher, RandomState},
    io::ErrorKind,
    path::{Path, PathBuf},
};

use itertools::Itertools;

use super::Roster;
use crate::store::Dialect;

/// A realm that is never started again leaves its files, so only the newest of those are kept.
const DEAD_FILES_KEPT: usize = 32;

pub(super) struct LifeFile {
    file: File,
    path: PathBuf,
}

impl LifeFile {
    pub(super) fn new_name() -> i64 {
        (RandomState::new().hash_one(()) >> 1).cast_signed()
    }

    pub(super) fn create(roster: &Roster, life: i64) -> Option<Self> {
        if matches!(*roster.sql.dialect, Dialect::MySql(_)) {
            sweep(&std::env::temp_dir());
        }
        let path = path(roster, life);
        let file = File::create_new(&path).and_then(|file| file.lock().map(|()| file));
        let file = file.inspect_err(|error| {
            tracing::warn!(%error, path = %path.display(), "a restart will have to wait for the seat");
        });
        Some(Self { file: file.ok()?, path })
    }

    pub(super) fn has_exited(roster: &Roster, life: i64) -> bool {
        match File::open(path(roster, life)) {
            Ok(file) => file.try_lock_shared().is_ok(),
            // Everybody who uses a SQLite file is on its machine, so this one is a copy.
            Err(error) => {
                error.kind() == ErrorKind::NotFound
                    && matches!(*roster.sql.dialect, Dialect::Sqlite(_))
            }
        }
    }

    /// For a seat that has passed to somebody else. Nothing depends on its success.
    pub(super) fn remove(roster: &Roster, life: i64) {
        fs::remove_file(path(roster, life)).ok();
    }

    /// For a seat that has been vacated.
    pub(super) fn delete(self) {
        fs::remove_file(&self.path).ok();
    }
}

impl Drop for LifeFile {
    fn drop(&mut self) {
        // Closing is not enough while a child process that is just starting shares the handle.
        self.file.unlock().ok();
    }
}

fn path(roster: &Roster, life: i64) -> PathBuf {
    match &*roster.sql.dialect {
        Dialect::Sqlite(database) => database.with_added_extension(format!("{life}.node")),
        Dialect::MySql(_) => {
            std::env::temp_dir().join(format!("gamenode.{}.{life}.node", roster.identity))
        }
    }
}

/// Deletes the oldest files of ended nodes, of any realm. Nothing depends on its success.
fn sweep(folder: &Path) {
    let dead = fs::read_dir(folder).into_iter().flatten().flatten().filter_map(|entry| {
        let name = entry.file_name().into_string().ok()?;
        let (identity, life) =
            name.strip_prefix("gamenode.")?.strip_suffix(".node")?.split_once('.')?;
        identity.parse::<i64>().and(life.parse::<i64>()).ok()?;
        let made = entry.metadata().ok().filter(|found| found.is_file())?.modified().ok()?;
        File::open(entry.path()).ok()?.try_lock_shared().ok()?;
        Some((made, entry.path()))
    });
    for (_, path) in dead.sorted_unstable().rev().skip(DEAD_FILES_KEPT) {
        fs::remove_file(path).ok();
    }
}

#[cfg(test)]
mod tests {
    use std::time::{Duration, UNIX_EPOCH};

    use super::*;

    #[test]
    fn a_sweep_spares_living_nodes_the_newest_dead_ones_and_other_files() {
        let folder = tempfile::tempdir().unwrap();
        let make = |name: &str, seconds| {
            let file = File::create(folder.path().join(name)).unwrap();
            file.set_modified(UNIX_EPOCH + Duration::from_secs(seconds)).unwrap();
            file
        };
        let spared = ["gamenode.1.1.node", "gamenode.my.own.node", "gamenode.token"];
        let [living, ..] = spared.map(|name| make(name, 0));
        living.lock().unwrap();
        let dead = |age: u64| format!("gamenode.2.{age}.node");
        (0..100).for_each(|age| drop(make(&dead(age), 1000 - age)));

        sweep(folder.path());
        let left = fs::read_dir(&folder).unwrap().map(|entry| entry.unwrap().file_name());
        let left = left.map(|name| name.into_string().unwrap()).sorted().collect_vec();
        let wanted = (0..DEAD_FILES_KEPT as u64).map(dead).chain(spared.map(String::from));
        assert_eq!(left, wanted.sorted().collect_vec());
    }
}
