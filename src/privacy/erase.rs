//! Erases a player under a hold, so that no node or journal has a change of his left to write.

use std::time::{Duration, Instant};

use itertools::Itertools;

use super::{Realm, places::Places};
use crate::{
    clock::Clock,
    data::PlayerId,
    error::{ErrorKind, Result},
    hashes::HashStore,
    seat::Roster,
    store::{Query, despite_deadlocks, quote},
    tier::{Holds, Tombstone},
    write_back::unpark_player,
};

/// If this program dies first, he can play again after this long.
const HOLD_TIME: Duration = Duration::from_secs(60);
/// How long an erasure waits for a running node to take him off the boards.
const BOARDS_PATIENCE: Duration = Duration::from_secs(5);
const BOARDS_POLL: Duration = Duration::from_millis(20);

/// What an erasure did.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Erased {
    /// How many rows were deleted, or lost his id. 0 if he had been erased before.
    pub rows: u64,
    /// Whether a node has taken him off the boards. If not, the zsets may hold his id and his
    /// scores until one runs.
    pub boards_updated: bool,
}

impl Realm {
    pub(super) async fn erase(&self, root: &str, id: PlayerId) -> Result<Erased> {
        let places = Places::read(&self.sql, root).await?;
        let holds = Holds::new(self.sql.clone(), &self.config, root, places.id_column()?);
        let erased_micros = Clock::default().now_micros();
        let tombstone = Tombstone { root: root.into(), id, erased_micros };
        let token = match holds.hold(id, HOLD_TIME).await {
            Err(error) if error.kind() == ErrorKind::NotFound => {
                let earlier = Tombstone::of(&self.sql, root, id).await?.ok_or(error)?;
                return Ok(Erased { rows: 0, boards_updated: self.await_boards(&earlier).await });
            }
            token => token?,
        };
        match despite_deadlocks(|| self.erase_held(&places, &holds, token, &tombstone)).await {
            Ok(rows) => Ok(Erased { rows, boards_updated: self.await_boards(&tombstone).await }),
            Err(error) => {
                holds.release(id, token, i64::MAX).await.ok();
                Err(error.during(format_args!("cannot erase {root} {id}")))
            }
        }
    }

    async fn erase_held(
        &self,
        places: &Places,
        holds: &Holds,
        token: i64,
        tombstone: &Tombstone,
    ) -> Result<u64> {
        let Tombstone { root, id, .. } = tombstone;
        // They are a cache, so nothing is lost if the rest fails.
        self.remove_hashes(places, *id).await?;
        let txn = self.sql.begin().await?;
        holds.confirm(&txn, *id, token).await?;
        let mut rows = unpark_player(&txn, root, *id).await?;
        for share in places.shares(&txn, *id).await?.into_iter().rev() {
            let action = match share.table.as_str() {
                // The others keep their final ranks, and a receipt stays claimed.
                table @ ("game_standing" | "gamenode_receipts") => {
                    format!("UPDATE {table} SET player = NULL")
                }
                table => format!("DELETE FROM {}", quote(table)),
            };
            let text = format!("{action} WHERE {}", share.condition);
            rows += txn.execute(text, share.values).await?.rows_affected();
        }
        tombstone.set(&txn).await?;
        txn.commit().await.map(|()| rows)
    }

    async fn remove_hashes(&self, places: &Places, id: PlayerId) -> Result<()> {
        let roster = Roster::read(&self.sql, &Clock::default()).await?;
        let Some(redis) = roster.redis(&self.config).await? else { return Ok(()) };
        let tables = places.tables.iter().map(|(table, _)| table.name.as_str()).collect_vec();
        HashStore::new(&redis, 0).remove_from(&tables, &[id]).await
    }

    async fn await_boards(&self, tombstone: &Tombstone) -> bool {
        let started = Instant::now();
        loop {
            if tombstone.is_settled(&self.sql).await.unwrap_or_default() {
                return true;
            }
            let seats =
                self.sql.query("SELECT seat FROM gamenode_seat WHERE journal_epoch > 0", []);
            if seats.await.unwrap_or_default().is_empty() || started.elapsed() > BOARDS_PATIENCE {
                return false;
            }
            tokio::time::sleep(BOARDS_POLL).await;
        }
    }
}
