//! What a node tells those who watch it: probes, and the gauges that are sampled.

use std::{
    collections::VecDeque,
    sync::Arc,
    time::{Duration, Instant},
};

use futures_util::future::try_join_all;
use metrics::gauge;
use tokio::time::sleep;

use super::Node;
use crate::{
    error::{Error, Result},
    journal::Intake,
    pending::Pending,
    seat::Seat,
    tier::Tiers,
    write_back::Frozen,
};

const SAMPLE_INTERVAL: Duration = Duration::from_millis(250);
const FROZEN_INTERVAL: Duration = Duration::from_secs(2);
/// Bounds what is remembered while SQL is down.
const MAX_SAMPLES: usize = 1024;
const MIB: f64 = 1_048_576.0;

impl Node {
    /// Resolves when each of the node's threads has answered. If it fails or takes seconds, only a
    /// restart helps. It does not depend on the stores.
    pub fn alive(&self) -> Pending<()> {
        let answers =
            self.threads.play.iter().map(|play| Pending::<()>::spawn(play, async { Ok(()) }));
        let (answers, seat) = (try_join_all(answers), self.running.tiers.seat.clone());
        Pending::spawn(&self.threads.store, async move {
            answers.await?;
            if seat.is_lost() { Err(Seat::replaced()) } else { Ok(()) }
        })
    }

    /// Whether the node takes updates now. It does while a store is down, until the backlog is full.
    pub fn ready(&self) -> Result<()> {
        self.running.intake.check_open()?;
        if self.running.intake.is_backlog_full() {
            return Err(Error::unavailable("too many changes wait for SQL (limits.backlog_mib)"));
        }
        Ok(())
    }
}

/// Runs until the node stops. Sampling keeps these gauges off the path of an update.
pub(super) async fn sample_gauges(tiers: Arc<Tiers>) {
    let frozen = async {
        loop {
            if let Ok(players) = Frozen::count(&tiers.seat.sql).await {
                gauge!("gamenode_frozen_players").set(players as f64);
            }
            sleep(FROZEN_INTERVAL).await;
        }
    };
    tokio::select! {
        _ = frozen => {}
        () = sample_queues(&tiers.intake) => {}
    }
}

async fn sample_queues(intake: &Intake) {
    let commits = intake.commits();
    // Frames that SQL lacked, each with the time when it was first seen.
    let mut unwritten = VecDeque::<(u64, Instant)>::new();
    loop {
        let (committed, last, now) = (*commits.borrow(), intake.last_frame(), Instant::now());
        if unwritten.back().is_none_or(|(frame, _)| *frame < last) && unwritten.len() < MAX_SAMPLES
        {
            unwritten.push_back((last, now));
        }
        unwritten.retain(|(frame, _)| *frame > committed);
        let age = unwritten.front().map_or(Duration::ZERO, |(_, since)| now - *since);
        gauge!("gamenode_write_back_age_seconds").set(age);
        gauge!("gamenode_backlog_bytes").set(intake.backlog_bytes() as f64);
        gauge!("gamenode_backlog_limit_bytes").set(f64::from(intake.limits().backlog_mib) * MIB);
        gauge!("gamenode_mailbox_depth", "actor" => "journal").set(intake.in_flight() as f64);
        gauge!("gamenode_mailbox_depth", "actor" => "writer")
            .set(last.saturating_sub(committed) as f64);
        sleep(SAMPLE_INTERVAL).await;
    }
}
