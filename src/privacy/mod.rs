//! Exports and erases all that is stored of a player. See `docs/privacy.md`.

mod erase;
mod export;
mod places;

use std::{fmt, sync::Arc};

pub use self::erase::Erased;
pub(crate) use self::places::record_places;
use crate::{config::Config, data::PlayerId, pending::Pending, store::Sql, threads::Threads};

/// Exports and erases players and guilds. Cloning it is cheap.
///
/// It needs none of the game's types, because every node records in SQL which tables and boards
/// its roots have. It works whether nodes are running or not.
#[derive(Clone)]
pub struct Privacy {
    realm: Arc<Realm>,
    threads: Arc<Threads>,
}

struct Realm {
    sql: Sql,
    config: Config,
}

impl Privacy {
    /// Connects to the database of `config`, where a node has run before.
    pub fn open(config: &Config) -> Pending<Self> {
        Threads::launch(config.clone(), 0, |config, threads| async move {
            let sql = Sql::connect_after_node(&config.database_url, "gamenode_places").await?;
            Ok(Self { realm: Arc::new(Realm { sql, config }), threads })
        })
    }

    /// All that SQL has of a player at one instant: a JSON object with an array of rows for each
    /// table, the node's own among them. Bytes are in hexadecimal.
    ///
    /// It leaves a login alone, so it trails an online player by the write-back window.
    pub fn export(&self, root: &str, id: PlayerId) -> Pending<serde_json::Value> {
        let (realm, root) = (self.realm.clone(), root.to_owned());
        Pending::spawn(&self.threads.store, async move { realm.export(&root, id).await })
    }

    /// Ends a player's login, and deletes him from Redis, from every table and from every board.
    ///
    /// His rows go in one transaction. After any error it is safe to call again.
    pub fn erase(&self, root: &str, id: PlayerId) -> Pending<Erased> {
        let (realm, root) = (self.realm.clone(), root.to_owned());
        Pending::spawn(&self.threads.store, async move { realm.erase(&root, id).await })
    }
}

impl fmt::Debug for Privacy {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Privacy").finish_non_exhaustive()
    }
}
