//! Makes players active, and puts them into Redis.

use std::time::Duration;

use futures_util::{StreamExt, TryStreamExt, stream};
use itertools::Itertools;

use super::{
    PLAYERS_PER_STEP, Residents, STEPS_IN_FLIGHT, Tier, Tiers,
    load::{RowsByPlayer, read_players},
    presence::{Presence, SWEPT, UNSWEPT},
};
use crate::{
    config::TiersConfig,
    data::{PlayerId, Root},
    error::Result,
    hashes::HashWrite,
    store::{Txn, racing},
};

impl Tiers {
    /// Keeps those of `ids` active for `time` who exist and whom nobody holds, and counts them.
    pub(crate) async fn promote(
        &self,
        home: &dyn Residents,
        mut ids: Vec<PlayerId>,
        time: Duration,
    ) -> Result<u64> {
        TiersConfig::check_time("the time of a promotion", time)?;
        let until = self.clock.now_seconds() + time.as_secs().cast_signed();
        ids.sort_unstable();
        ids.dedup();
        let steps = ids.chunks(PLAYERS_PER_STEP);
        let steps = steps.map(|ids| racing(move || self.promote_step(home, ids, until)));
        // Boxed, because the compiler cannot otherwise prove that the closure may change threads.
        let counts = stream::iter(steps).buffer_unordered(STEPS_IN_FLIGHT).boxed();
        counts.try_fold(0, |sum, count| std::future::ready(Ok(sum + count))).await
    }

    async fn promote_step(
        &self,
        home: &dyn Residents,
        ids: &[PlayerId],
        until: i64,
    ) -> Result<u64> {
        let _turn = self.bulk.steps.acquire().await;
        self.intake.check_open()?;
        self.reach_redis().await?;
        let (root, txn) = (home.root(), self.seat.sql.begin().await?);
        let mut known = Presence::lock(&txn, root.name(), ids).await?;
        let new = ids.iter().filter(|id| !known.iter().any(|player| player.id == **id));
        let new = new.map(|&id| Presence::free(id, SWEPT)).collect_vec();
        known.retain(|player| player.holder.is_none());

        let ids = known.iter().chain(&new).map(|player| player.id).collect_vec();
        let stored = read_players(&txn, root, &ids).await?;
        let readable = |player: &Presence| stored.get(&player.id).is_some_and(Result::is_ok);
        let new = new.into_iter().filter(readable).collect_vec();
        // Adding their rows locks them, before their hashes are touched.
        Presence::insert(&txn, root.name(), &new).await?;
        let mut players = known.into_iter().filter(readable).chain(new).collect_vec();

        let risen = players.iter().filter(|player| player.active_until <= UNSWEPT);
        let risen = risen.map(|player| player.id).collect_vec();
        for player in &mut players {
            player.active_until = player.active_until.max(until);
        }
        Presence::store(&txn, root.name(), &players).await?;
        self.cache(&txn, root, &players, &stored).await?;
        self.seat.commit(txn).await?;
        home.moved(&risen, Tier::Inactive, Tier::Active);
        Ok(players.len() as u64)
    }

    /// Writes the hashes of `players`, who are locked and free, and notes their version.
    pub(super) async fn cache(
        &self,
        txn: &Txn,
        root: &Root,
        players: &[Presence],
        stored: &RowsByPlayer,
    ) -> Result<usize> {
        let Some(hashes) = &self.hashes else { return Ok(0) };
        let (version, now) = (hashes.next_version(), self.clock.now_seconds());
        let (mut writes, mut ids) = (Vec::new(), Vec::new());
        for player in players {
            let Some(Ok(tables)) = stored.get(&player.id) else { continue };
            let lifetime_seconds = (player.active_until - now).max(1).cast_unsigned();
            for (table, rows) in root.game_tables().iter().zip(tables) {
                writes.push(HashWrite::whole(table, player.id, version, rows, lifetime_seconds));
            }
            ids.push(player.id);
        }
        let version = [version.to_string().into()];
        let note = Presence::set(txn, root.name(), &ids, "holder = 0, version = ?", &version);
        let (written, noted) = tokio::join!(hashes.write(&writes), note);
        written.and(noted).map(|()| ids.len())
    }

    /// Asked before rows are locked, so that a Redis that hangs does not hold up SQL too.
    pub(super) async fn reach_redis(&self) -> Result<()> {
        match &self.hashes {
            Some(hashes) => hashes.ping().await,
            None => Ok(()),
        }
    }
}
