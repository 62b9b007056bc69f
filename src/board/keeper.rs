//! A node's chores for one board: loading it, following its record, and freezing closed seasons.

use std::{sync::Arc, time::Duration};

use tokio::time::sleep;

use super::{
    duty::Duty,
    live::Live,
    sql::{Record, SeasonRows},
};
use crate::{clock::Clock, error::Result, seat::Seat};

/// How soon the node notices a close, or bounds that another process has set.
const POLL: Duration = Duration::from_millis(500);
pub(super) const RETRY_DELAY: Duration = Duration::from_millis(250);

/// Its tasks run on the store thread.
#[derive(Clone)]
pub(super) struct Keeper {
    pub(super) live: Arc<Live>,
    pub(super) seat: Arc<Seat>,
    pub(super) clock: Clock,
    pub(super) duty: Arc<Duty>,
}

impl Keeper {
    pub(super) async fn load(self, season: u32) {
        let (board, started) = (self.live.rules.name.clone(), std::time::Instant::now());
        let ranks = loop {
            match self.rows(season).load(&self.clock, |_| ()).await {
                Ok(ranks) => break ranks,
                Err(error) => {
                    tracing::error!(board, %error, "loading failed and will be tried again")
                }
            }
            sleep(RETRY_DELAY).await;
        };
        tracing::info!(board, entries = ranks.len(), took = ?started.elapsed(), "board loaded");
        drop(tokio::task::spawn_blocking(move || self.live.finish_loading(ranks)).await);
    }

    /// `flushed` is what SQL says of this seat: it has all of its scores from before that season.
    pub(super) async fn keep(self, mut flushed: u32) {
        while !self.seat.is_lost() {
            let round = self.live.keeper.next(POLL).await;
            match self.tend(&mut flushed).await {
                Ok(()) => self.live.keeper.finish(round),
                Err(error) => {
                    tracing::warn!(board = self.live.rules.name, %error, "cannot follow the seasons");
                    self.live.keeper.fail(error);
                    sleep(RETRY_DELAY).await;
                }
            }
        }
    }

    /// Forgets the metadata of new scores as SQL takes it over.
    pub(super) async fn age_metadata(self) -> Result<()> {
        loop {
            self.live.metadata.age();
            self.live.host()?.settle(false).await?;
            sleep(POLL).await;
        }
    }

    async fn tend(&self, flushed: &mut u32) -> Result<()> {
        let (live, rules, sql) = (&self.live, &*self.live.rules, &self.seat.sql);
        // A scheduled close must not wait for SQL.
        live.begin_season(rules.calendar.season_at(self.clock.now_micros()).number);
        let record = Record::follow(sql, rules, &self.clock).await?;
        live.begin_season(record.season);
        *live.bounds.lock() = record.bounds;
        self.duty.review(record.zsets_writer, None).await?;
        if let Some(ranks) = live.open.read().ranks() {
            metrics::gauge!("gamenode_board_entries", "board" => rules.name.clone())
                .set(ranks.len() as f64);
        }

        if *flushed < record.season {
            live.host()?.shown().await?;
            let oldest = rules.calendar.oldest_in_use();
            live.host()?.settle(true).await?;
            self.duty.member().flushed_up_to(oldest).await?;
            *flushed = oldest;
        }
        for season in record.frozen + 1..record.season {
            if !self.duty.member().all_have_flushed(season).await? {
                break;
            }
            self.rows(season).freeze(&self.seat, &self.clock).await?;
            tracing::info!(board = rules.name, season, "final standings frozen");
        }
        Ok(())
    }

    pub(super) fn rows(&self, season: u32) -> SeasonRows<'_> {
        SeasonRows { sql: &self.seat.sql, rules: &self.live.rules, season }
    }
}
