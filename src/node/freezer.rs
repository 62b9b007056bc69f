//! Stops the players whom the writer has frozen, and lets in those whom an operator has thawed.

use std::{sync::Arc, time::Duration};

use futures_util::future::try_join_all;
use itertools::Itertools;
use tokio::sync::{Mutex, Notify};

use crate::{
    board::Boards,
    error::Result,
    player::AnyHome,
    tier::Tiers,
    write_back::{Frozen, Stage},
};

/// How soon an operator's decision takes effect.
const POLL_INTERVAL: Duration = Duration::from_secs(1);

pub(super) struct Freezer {
    homes: Vec<Arc<dyn AnyHome>>,
    boards: Arc<Boards>,
    tiers: Arc<Tiers>,
    /// A second pass could put old scores back over those of a player whom the first has let in.
    one_at_a_time: Mutex<()>,
}

impl Freezer {
    pub(super) fn new(
        homes: Vec<Arc<dyn AnyHome>>,
        boards: Arc<Boards>,
        tiers: Arc<Tiers>,
    ) -> Self {
        Self { homes, boards, tiers, one_at_a_time: Mutex::default() }
    }

    /// Runs until the seat is lost. `parked` is the writer's call.
    pub(super) async fn run(self: Arc<Self>, parked: Arc<Notify>) {
        while !self.tiers.seat.is_lost() {
            drop(tokio::time::timeout(POLL_INTERVAL, parked.notified()).await);
            if let Err(error) = self.settle().await {
                tracing::debug!(%error, "cannot look after the frozen players");
            }
        }
    }

    /// Takes everybody who waits for this node to his next stage.
    pub(super) async fn settle(&self) -> Result<()> {
        let _alone = self.one_at_a_time.lock().await;
        let (seat, intake) = (&self.tiers.seat, &self.tiers.intake);
        let unsettled = Frozen::unsettled(&seat.sql, seat.number).await?;
        for home in &self.homes {
            let root = home.root();
            let players = unsettled.iter().filter(|him| him.who.0 == root.name()).collect_vec();
            if players.is_empty() {
                continue;
            }
            let freezing = players.iter().filter(|him| him.stage == Stage::Freezing);
            try_join_all(freezing.map(|him| home.freeze(him.who.1, him.refusal()))).await?;
            // After this the writer has parked all that they did.
            intake.commit_all().await?;
            let ids = players.iter().map(|him| him.who.1).sorted_unstable().collect_vec();
            self.boards.reread(root.name(), &ids).await?;

            let txn = seat.sql.begin().await?;
            Tiers::distrust_hashes(&txn, root, &ids).await?;
            for him in players {
                him.advance(&txn).await?;
            }
            seat.commit(txn).await?;
        }
        Ok(())
    }
}
