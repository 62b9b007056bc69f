//! Puts the active players into Redis after a start, the most recently seen first.

use std::{
    pin::pin,
    time::{Duration, Instant},
};

use futures_util::{StreamExt, stream};
use itertools::Itertools;

use super::{
    PLAYERS_PER_STEP, Residents, STEPS_IN_FLIGHT, Tiers, load::read_players, presence::Presence,
};
use crate::{
    data::{PlayerId, Root},
    error::Result,
    store::Query,
};

const RETRY_DELAY: Duration = Duration::from_secs(1);
const REPORT_INTERVAL: Duration = Duration::from_secs(5);

/// How far the warm-up has come.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct WarmUp {
    /// The active players, as far as they have been counted.
    pub total: u64,
    /// Those who have been dealt with, among them any who were held or already current.
    pub done: u64,
    /// Those whose hashes had to be written.
    pub written: u64,
}

/// The `active_until` and the id of the last player of a page.
type Cursor = (i64, PlayerId);

impl Tiers {
    pub(super) async fn warm(&self, home: &dyn Residents) {
        self.survey(home).await;
        persist(|| self.enforce_cap(home)).await;
        if self.hashes.is_none() && !home.has_policy() {
            return;
        }
        let (online, active) = persist(|| self.count_online_and_active(home.root())).await;
        self.bulk.progress.lock().total += online + active;

        let pages = stream::unfold((i64::MAX, PlayerId::MAX), |after| async move {
            let page = persist(|| self.page(home.root(), after)).await;
            let last = *page.last()?;
            Some((page.into_iter().map(|(_, id)| id).sorted_unstable().collect_vec(), last))
        });
        let steps = pages.map(|ids| async move {
            (ids.len() as u64, persist(|| self.warm_step(home, &ids)).await as u64)
        });
        let mut steps = pin!(steps.buffer_unordered(STEPS_IN_FLIGHT));
        let mut reported = Instant::now();
        while let Some((done, written)) = steps.next().await {
            let mut progress = self.bulk.progress.lock();
            progress.done += done;
            progress.written += written;
            progress.total = progress.total.max(progress.done);
            metrics::counter!("gamenode_players_warmed_total").increment(written);
            metrics::gauge!("gamenode_warm_up_ratio")
                .set(progress.done as f64 / progress.total as f64);
            if reported.elapsed() >= REPORT_INTERVAL {
                reported = Instant::now();
                tracing::info!(progress.done, progress.total, "warming the active players");
            }
        }
        // The rest have become inactive meanwhile.
        let mut progress = self.bulk.progress.lock();
        progress.done = progress.total;
        metrics::gauge!("gamenode_warm_up_ratio").set(1);
    }

    /// Two statements, because neither database can start within an index at a pair of values.
    async fn page(&self, root: &Root, (until, id): Cursor) -> Result<Vec<Cursor>> {
        let mut page = Vec::new();
        for (condition, bound) in [
            ("active_until = ? AND id < ? ORDER BY", id),
            (
                "active_until < ? AND active_until > ? ORDER BY active_until DESC,",
                self.clock.now_seconds(),
            ),
        ] {
            let room = (PLAYERS_PER_STEP - page.len()) as i64;
            let text = format!(
                "SELECT active_until, id FROM gamenode_presence WHERE root = ? AND {condition} \
                 id DESC LIMIT ?"
            );
            let values = [root.name().into(), until.into(), bound.into(), room.into()];
            for row in self.seat.sql.query(text, values).await? {
                page.push(row.try_get_many_by_index()?);
            }
            if page.len() == PLAYERS_PER_STEP {
                break;
            }
        }
        Ok(page)
    }

    /// Returns how many players it wrote.
    async fn warm_step(&self, home: &dyn Residents, ids: &[PlayerId]) -> Result<usize> {
        let _turn = self.bulk.steps.acquire().await;
        self.reach_redis().await?;
        let (root, now) = (home.root(), self.clock.now_seconds());
        let is_due = |player: &Presence| player.holder.is_none() && player.active_until > now;
        let mut players = Presence::peek(&self.seat.sql, root.name(), ids).await?;
        players.retain(is_due);
        let current = self.read_hashes(root, &players).await;
        let cold = players.iter().map(|player| player.id).filter(|id| !current.contains_key(id));
        let cold = cold.sorted_unstable().collect_vec();

        let (mut stored, mut written) = Default::default();
        if !cold.is_empty() {
            let txn = self.seat.sql.begin().await?;
            let mut players = Presence::lock(&txn, root.name(), &cold).await?;
            players.retain(is_due);
            let ids = players.iter().map(|player| player.id).collect_vec();
            stored = read_players(&txn, root, &ids).await?;
            written = self.cache(&txn, root, &players, &stored).await?;
            self.seat.commit(txn).await?;
        }
        let stored = stored.into_iter().filter_map(|(id, rows)| Some((id, rows.ok()?)));
        current.into_iter().chain(stored).for_each(|(id, rows)| home.warmed(id, rows));
        Ok(written)
    }
}

/// Tries a step until it works.
pub(super) async fn persist<T, F: Future<Output = Result<T>>>(mut step: impl FnMut() -> F) -> T {
    loop {
        match step().await {
            Ok(value) => return value,
            Err(error) => tracing::warn!(%error, "warming failed and will be tried again"),
        }
        tokio::time::sleep(RETRY_DELAY).await;
    }
}
