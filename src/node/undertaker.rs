//! Takes erased players off this node's boards, whichever program erased them.

use std::{
    sync::Arc,
    time::{Duration, Instant},
};

use foldhash::HashSet;
use itertools::Itertools;

use crate::{
    board::Boards,
    data::Root,
    error::Result,
    tier::{Tiers, Tombstone},
};

const POLL_INTERVAL: Duration = Duration::from_millis(500);
/// Far longer than it takes to commit the settling of a tombstone.
const OVERLAP_SECONDS: i64 = 60;

pub(super) struct Undertaker {
    roots: Vec<Arc<Root>>,
    boards: Arc<Boards>,
    tiers: Arc<Tiers>,
    /// When the last pass began, and what it found.
    last_pass: (Instant, HashSet<Tombstone>),
}

impl Undertaker {
    pub(super) fn new(roots: Vec<Arc<Root>>, boards: Arc<Boards>, tiers: Arc<Tiers>) -> Self {
        Self { roots, boards, tiers, last_pass: (Instant::now(), HashSet::default()) }
    }

    /// Runs until the seat is lost.
    pub(super) async fn run(mut self) {
        while !self.tiers.seat.is_lost() {
            if let Err(error) = self.settle().await {
                tracing::debug!(%error, "cannot look for erased players");
            }
            tokio::time::sleep(POLL_INTERVAL).await;
        }
    }

    async fn settle(&mut self) -> Result<()> {
        let (last_pass, seat, began) = (&mut self.last_pass, &self.tiers.seat, Instant::now());
        let seconds = last_pass.0.elapsed().as_secs().cast_signed() + OVERLAP_SECONDS;
        let found = Tombstone::recent(&seat.sql, seconds).await?;
        for root in &self.roots {
            let is_new =
                |stone: &&Tombstone| stone.root == root.name() && !last_pass.1.contains(stone);
            let stones = found.iter().filter(is_new).collect_vec();
            if stones.is_empty() {
                continue;
            }
            let ids = stones.iter().map(|stone| stone.id).collect_vec();
            let ids = Tombstone::among(&seat.sql, root, &ids).await?;
            self.boards.reread(root.name(), &ids).await?;
            self.boards.flush().await?;
            let txn = seat.sql.begin().await?;
            for stone in stones {
                stone.settle(&txn).await?;
            }
            seat.commit(txn).await?;
        }
        *last_pass = (began, found.into_iter().collect());
        Ok(())
    }
}
