//! A temporary embedded store.

use std::{fs, path::Path, sync::LazyLock};

use gamenode_migrations::{MigratorTrait, NodeMigrator};
use tempfile::TempDir;

use crate::{
    config::{Config, ServerUrl},
    error::Result,
    pending::Pending,
    store::Sql,
    threads::Threads,
};

const FILE_NAME: &str = "game.db";

/// A database with the node's own tables. Copying it takes a fraction of the time of migrating.
static MIGRATED: LazyLock<Vec<u8>> = LazyLock::new(|| {
    let store = TestStore::empty();
    migrate(store.config().database_url).expect("the node's tables can be made");
    fs::read(store.path().join(FILE_NAME)).expect("the new database can be read")
});

/// A SQLite database in a temporary folder, which is deleted when this is dropped.
///
/// It never waits for the disk, so it survives a crash of the process and not one of the machine.
#[derive(Debug)]
pub struct TestStore(TempDir);

impl TestStore {
    /// A store with no players.
    pub fn new() -> Self {
        let store = Self::empty();
        fs::write(store.path().join(FILE_NAME), &*MIGRATED).expect("a temporary file is writable");
        store
    }

    /// The default settings on this store.
    pub fn config(&self) -> Config {
        let database_url = ServerUrl::sqlite(&self.path().join(FILE_NAME)).for_a_test();
        Config { database_url, ..Config::default() }
    }

    /// Its folder. The database is `game.db` in it.
    pub fn path(&self) -> &Path {
        self.0.path()
    }

    fn empty() -> Self {
        Self(TempDir::new().expect("a temporary folder can be made"))
    }
}

impl Default for TestStore {
    fn default() -> Self {
        Self::new()
    }
}

fn migrate(url: ServerUrl) -> Result<()> {
    let threads = Threads::start(0)?;
    let migration = async move {
        let sql = Sql::connect(&url).await?;
        NodeMigrator::up(sql.pools().1, None).await?;
        sql.close().await;
        Ok(())
    };
    Pending::spawn(&threads.store, migration).wait()
}
