//! Puts the active players into Redis after a start.

use std::time::Duration;

use itertools::Itertools;

use super::{
    Tiers,
    claim::read_players,
    presence::{self, Presence},
};
use crate::{
    data::{PlayerId, Root},
    error::Result,
    hashes::HashWrite,
    store::Query,
};

/// A login waits for at most one step.
const PLAYERS_PER_STEP: usize = 512;

impl Tiers {
    /// Warms the next players from the id `first` on, and returns where to go on, if anywhere.
    pub(super) async fn warm(&self, root: &Root, first: PlayerId) -> Result<Option<PlayerId>> {
        let Some(hashes) = &self.hashes else { return Ok(None) };
        let sql = &self.seat.sql;
        let text = format!(
            "{} WHERE root = ? AND id >= ? ORDER BY id LIMIT {PLAYERS_PER_STEP}",
            presence::SELECT
        );
        let rows = sql.query(text, [root.name().into(), first.into()]).await?;
        let mut players: Vec<Presence> = rows.iter().map(Presence::read).try_collect()?;
        let next = players.last().and_then(|last| last.id.checked_add(1));

        let active_since = self.active_since_seconds();
        players.retain(|player| {
            player.seen_seconds >= active_since && player.holder != self.seat.epoch
        });
        let current = self.read_hashes(root, &players).await;
        players.retain(|player| !current.contains_key(&player.id));
        let ids = players.iter().map(|player| player.id).collect_vec();
        let stored = read_players(sql, root, &ids).await?;

        let (version, now) = (hashes.next_version(), self.clock.now_seconds());
        let (mut writes, mut warmed) = (Vec::new(), Vec::new());
        for player in players {
            let Some(Ok(tables)) = stored.get(&player.id) else { continue };
            for (table, rows) in root.game_tables().iter().zip(tables) {
                let mut write = HashWrite::whole(table, player.id, version, rows);
                write.absence =
                    Duration::from_secs((now - player.seen_seconds).max(0).cast_unsigned());
                writes.push(write);
            }
            warmed.push(Presence { holder: 0, version: Some(version), ..player });
        }
        if !warmed.is_empty() {
            hashes.write(&writes).await?;
            metrics::counter!("gamenode_players_warmed_total").increment(warmed.len() as u64);
            self.store_presence(root, warmed).await?;
        }
        Ok(next)
    }
}
