//! The work that goes on beside the logins: hand-overs, sweeps, the warm-up and the gauges.

use std::{
    sync::Arc,
    time::{Duration, Instant},
};

use futures_util::future::join_all;
use tokio::time::{sleep, timeout};

use super::{LastLogin, PLAYERS_PER_STEP, Tier, Tiers, Wanted};
use crate::{
    data::{PlayerId, Root, Row},
    error::Result,
};

/// How often the node looks for requests to let go, and for logins that must end.
const TICK: Duration = Duration::from_millis(100);
const SWEEP_INTERVAL: Duration = Duration::from_secs(1);
const CENSUS_INTERVAL: Duration = Duration::from_secs(60);

/// The players of one root who are in this node's memory, and the game that watches the tiers.
pub(crate) trait Residents: Send + Sync {
    fn root(&self) -> &Root;
    fn last_login(&self) -> Option<LastLogin>;
    /// Hurries the release of a player who was here at `asked_at`. Returns false if it refuses.
    fn let_go(&self, id: PlayerId, wanted: Wanted, asked_at: Instant) -> bool;
    /// Ends the logins that are idle or above the cap.
    fn end_unused_logins(&self);
    /// Takes those who have been logged in for a good part of the window since SQL was told.
    fn take_renewals(&self) -> Vec<PlayerId>;
    /// Whether the game watches the tiers.
    fn has_policy(&self) -> bool;
    /// Shows the game a player whom the warm-up has dealt with.
    fn warmed(&self, id: PlayerId, rows: Vec<Vec<Row>>);
    /// Tells the metrics and the game.
    fn moved(&self, ids: &[PlayerId], from: Tier, to: Tier);
}

impl Tiers {
    /// Runs until the node stops.
    pub(crate) async fn keep_up(self: Arc<Self>, homes: Vec<Arc<dyn Residents>>) {
        let (tiers, homes) = (&*self, &homes);
        let warm = async {
            for home in homes {
                tiers.warm(&**home).await;
            }
            tiers.bulk.warmed.set(()).ok();
        };
        let handovers = async {
            loop {
                sleep(TICK).await;
                report(tiers.answer_requests(homes).await);
            }
        };
        let sweeps = join_all(homes.iter().map(|home| tiers.sweep(&**home)));
        tokio::select! {
            _ = async { tokio::join!(warm, handovers, sweeps) } => {}
            _ = tiers.bulk.stopped.wait() => {}
            () = tiers.seat.lost() => {}
        }
    }

    /// Each job has its own pace, so that a store that is down holds up no other.
    async fn sweep(&self, home: &dyn Residents) {
        let logins = self.repeat(TICK, 10, || async {
            self.clock.tick();
            home.end_unused_logins();
            Ok(())
        });
        let renewals = self.repeat(SWEEP_INTERVAL, 0, || async {
            let mut ids = home.take_renewals();
            ids.sort_unstable();
            for ids in ids.chunks(PLAYERS_PER_STEP) {
                self.renew(home.root(), ids).await?;
            }
            Ok(())
        });
        let expiries = self.repeat(SWEEP_INTERVAL, 0, || self.expire(home));
        let cap = self.repeat(SWEEP_INTERVAL, 20, || self.enforce_cap(home));
        let gauges = async {
            self.bulk.warmed.wait().await;
            self.repeat(CENSUS_INTERVAL, 200, || self.publish_census(home.root())).await;
        };
        tokio::join!(logins, renewals, expiries, cap, gauges);
    }

    /// Rests `rest_factor` times as long as the job took, if that is longer than `interval`.
    async fn repeat<F: Future<Output = Result<()>>>(
        &self,
        interval: Duration,
        rest_factor: u32,
        job: impl Fn() -> F,
    ) {
        let mut jumps = self.clock.jumps();
        loop {
            let started = Instant::now();
            let outcome = job().await;
            // Waiting for a store that is down is no measure of the work.
            let work = if outcome.is_ok() { started.elapsed() } else { Duration::ZERO };
            report(outcome);
            timeout(interval.max(work * rest_factor), jumps.changed()).await.ok();
        }
    }

    async fn publish_census(&self, root: &Root) -> Result<()> {
        let census = self.rough_census(root).await?;
        for (tier, players) in [
            (Tier::Online, census.online),
            (Tier::Active, census.active),
            (Tier::Inactive, census.inactive),
        ] {
            metrics::gauge!("gamenode_players", "root" => root.name().to_owned(), "tier" => tier.name())
                .set(players as f64);
        }
        Ok(())
    }
}

fn report(outcome: Result<()>) {
    if let Err(error) = outcome {
        tracing::debug!(%error, "the upkeep of the tiers failed and will be tried again");
    }
}
