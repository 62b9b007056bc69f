//! A file that a node keeps locked, so that its own machine knows at once when it has ended.
//!
//! It only saves waiting for heartbeats to stop. Safety comes from the epoch.

use std::{
    fs::{self, File},
    io::ErrorKind,
    path::PathBuf,
};

use super::Roster;
use crate::store::Dialect;

pub(super) struct LifeFile {
    file: File,
    path: PathBuf,
}

impl LifeFile {
    pub(super) fn create(roster: &Roster, epoch: i64) -> Option<Self> {
        let path = path(roster, epoch);
        let file = File::create_new(&path).and_then(|file| file.lock().map(|()| file));
        let file = file.inspect_err(|error| {
            tracing::warn!(%error, path = %path.display(), "a restart will have to wait for the seat");
        });
        Some(Self { file: file.ok()?, path })
    }

    pub(super) fn has_exited(roster: &Roster, epoch: i64) -> bool {
        match File::open(path(roster, epoch)) {
            Ok(file) => file.try_lock_shared().is_ok(),
            // Everybody who uses a SQLite file is on its machine, so this one is a copy.
            Err(error) => {
                error.kind() == ErrorKind::NotFound
                    && matches!(*roster.sql.dialect, Dialect::Sqlite(_))
            }
        }
    }

    /// For a seat that has passed to somebody else. Nothing depends on its success.
    pub(super) fn remove(roster: &Roster, epoch: i64) {
        fs::remove_file(path(roster, epoch)).ok();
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

fn path(roster: &Roster, epoch: i64) -> PathBuf {
    match &*roster.sql.dialect {
        Dialect::Sqlite(database) => database.with_added_extension(format!("{epoch}.node")),
        Dialect::MySql(_) => {
            std::env::temp_dir().join(format!("gamenode.{}.{epoch}.node", roster.identity))
        }
    }
}
