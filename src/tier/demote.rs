//! Makes players inactive, and takes them out of Redis.

use itertools::Itertools;

use super::{
    PLAYERS_PER_STEP, Residents, Tier, Tiers,
    presence::{ON_A_NODE, Presence, SWEPT, UNSWEPT, database_time},
};
use crate::{
    data::{PlayerId, Root},
    error::Result,
    store::{Query, despite_deadlocks},
};

impl Tiers {
    /// Demotes those of `ids` whom nobody holds, and counts the ones who were active.
    pub(crate) async fn demote(&self, home: &dyn Residents, ids: Vec<PlayerId>) -> Result<u64> {
        let mut demoted = 0;
        for ids in ids.into_iter().sorted_unstable().dedup().collect_vec().chunks(PLAYERS_PER_STEP)
        {
            demoted += despite_deadlocks(|| self.demote_step(home, ids, i64::MAX)).await?;
        }
        Ok(demoted)
    }

    /// Demotes those whose time is up, and removes the hashes that others have left behind.
    pub(super) async fn expire(&self, home: &dyn Residents) -> Result<()> {
        let now = self.clock.now_seconds();
        loop {
            // While Redis is down they are only marked, and found again once it is back.
            let first = if self.reach_redis().await.is_ok() { UNSWEPT } else { UNSWEPT + 1 };
            let (ids, _) = self.first_to_go(home.root(), first, now, PLAYERS_PER_STEP).await?;
            if !ids.is_empty() {
                self.demote_step(home, &ids, now).await?;
            }
            if ids.len() < PLAYERS_PER_STEP {
                return Ok(());
            }
        }
    }

    /// Demotes as many as the active tier has above its cap.
    pub(super) async fn enforce_cap(&self, home: &dyn Residents) -> Result<()> {
        let Some(cap) = self.config.max_active else { return Ok(()) };
        let (_, active) = self.count_online_and_active(home.root()).await?;
        let mut excess = active.saturating_sub(cap) as usize;
        while excess > 0 {
            let (first, most) = (self.clock.now_seconds() + 1, excess.min(PLAYERS_PER_STEP));
            let (ids, last) = self.first_to_go(home.root(), first, i64::MAX, most).await?;
            // Another node is at it too. Going on would take out twice as many.
            if self.demote_step(home, &ids, last).await? < most as u64 {
                break;
            }
            excess -= most;
        }
        Ok(())
    }

    /// The free players whose `active_until` comes soonest within a range, and the last such time.
    async fn first_to_go(
        &self,
        root: &Root,
        first: i64,
        last: i64,
        most: usize,
    ) -> Result<(Vec<PlayerId>, i64)> {
        let sql = &self.seat.sql;
        let text = format!(
            "SELECT id, active_until FROM gamenode_presence WHERE root = ? AND active_until \
             BETWEEN ? AND ? AND NOT {ON_A_NODE} AND NOT (holder < 0 AND held_until >= {}) \
             ORDER BY active_until, id LIMIT ?",
            database_time(sql)
        );
        let values = [root.name().into(), first.into(), last.into(), (most as i64).into()];
        let found: Vec<(PlayerId, i64)> = sql.rows(text, values).await?;
        let last = found.last().map_or(last, |(_, active_until)| *active_until);
        Ok((found.into_iter().map(|(id, _)| id).sorted_unstable().collect(), last))
    }

    /// Spares whoever has meanwhile been taken, or made active beyond `latest`.
    async fn demote_step(
        &self,
        home: &dyn Residents,
        ids: &[PlayerId],
        latest: i64,
    ) -> Result<u64> {
        let _turn = self.bulk.steps.acquire().await;
        self.intake.check_open()?;
        let mut removed = self.reach_redis().await;
        let (root, txn) = (home.root(), self.seat.sql.begin().await?);
        let mut players = Presence::lock(&txn, root.name(), ids).await?;
        players.retain(|player| {
            player.holder.is_none() && (UNSWEPT..=latest).contains(&player.active_until)
        });
        let ids = players.iter().map(|player| player.id).collect_vec();
        if let (Some(hashes), Ok(())) = (&self.hashes, &removed) {
            removed = hashes.remove(root, &ids).await;
        }
        let left = [if removed.is_ok() { SWEPT } else { UNSWEPT }.into()];
        let assignments = "holder = 0, wanted = 0, version = NULL, active_until = ?";
        Presence::set(&txn, root.name(), &ids, assignments, &left).await?;
        self.seat.commit(txn).await?;
        let fallen = players.iter().filter(|player| player.active_until > UNSWEPT);
        let fallen = fallen.map(|player| player.id).collect_vec();
        home.moved(&fallen, Tier::Active, Tier::Inactive);
        Ok(fallen.len() as u64)
    }
}
