//! Running a board: cheaters, seasons and buckets.

use std::time::Duration;

use super::{Board, Bucket, ScoreDraft, sql::Record};
use crate::{
    config::Bounds,
    data::PlayerId,
    error::{ErrorKind, Result},
    pending::Pending,
    seat::Seat,
};

const FROZEN_POLL: Duration = Duration::from_millis(20);

impl Board {
    /// The root table of the players whom it ranks.
    pub fn root(&self) -> &str {
        &self.context.rules.root.table
    }

    /// Resolves when the board has loaded and answers questions.
    pub fn loaded(&self) -> Pending<()> {
        self.spawn(|board| async move {
            if let Some((live, _)) = &board.live {
                live.loaded.wait().await;
            }
            Ok(())
        })
    }

    /// Leaves a player out, in this season and those to come. His scores still count unseen.
    pub fn hide(&self, id: PlayerId) -> Pending<()> {
        self.edit(id, |scores, board| scores.set_hidden(board, true))
    }

    /// Shows a hidden player again, where his score puts him.
    pub fn restore(&self, id: PlayerId) -> Pending<()> {
        self.edit(id, |scores, board| scores.set_hidden(board, false))
    }

    /// Deletes a player's submitted score of the open season.
    pub fn remove(&self, id: PlayerId) -> Pending<()> {
        self.edit(id, |scores, board| scores.remove(board))
    }

    /// The number of the season that takes scores.
    pub fn open_season(&self) -> Pending<u32> {
        match &self.context.live {
            Some((live, _)) => {
                let now_micros = self.context.clock.now_micros();
                let season = live.rules.calendar.season_at(now_micros).number;
                self.spawn(|board| async move {
                    board.live.iter().for_each(|(live, _)| live.begin_season(season));
                    Ok(season)
                })
            }
            None => self.spawn(|board| async move {
                Ok(Record::read(&board.sql, &board.rules).await?.season)
            }),
        }
    }

    /// Closes the open season, opens the next, and returns the number of the closed one.
    ///
    /// On a node it resolves when the final standings can be read. A viewer leaves the rest to the
    /// nodes. `board.season(n).close_season()` does nothing if `n` has closed, so it is safe to
    /// retry.
    pub fn close_season(&self) -> Pending<u32> {
        let (meant, open) = (self.season, self.open_season());
        self.spawn(|board| async move {
            let (rules, open) = (&board.rules, open.await?);
            let closing = meant.unwrap_or(open);
            if !(1..=open).contains(&closing) {
                let rule = format_args!("has seasons 1 to {open}, not {closing}");
                return Err(rules.error(ErrorKind::NotFound, rule));
            }
            if board.live.as_ref().is_some_and(|(live, _)| live.replaced.initialized()) {
                return Err(Seat::replaced());
            }
            Record::advance(&board.sql, rules, closing + 1, board.clock.now_micros()).await?;
            let Some((live, _)) = &board.live else { return Ok(closing) };
            loop {
                // The close stands, so a failure of SQL is waited out.
                tokio::select! {
                    biased;
                    _ = live.replaced.wait() => return Err(Seat::replaced()),
                    _ = live.keeper.request() => {}
                }
                let record = Record::read(&board.sql, rules).await;
                if record.is_ok_and(|record| record.frozen >= closing) {
                    return Ok(closing);
                }
                tokio::time::sleep(FROZEN_POLL).await;
            }
        })
    }

    /// Replaces the configured bounds for good. Running nodes rearrange the buckets as they serve.
    pub fn set_bounds(&self, bounds: Bounds) -> Pending<()> {
        self.spawn(|board| async move {
            if board.rules.scale.divided {
                return Err(board.rules.error(ErrorKind::Invalid, "is bucketed by division"));
            }
            Record::set_bounds(&board.sql, &board.rules, &bounds, board.clock.now_micros()).await
        })
    }

    /// The zsets that Redis has published, the best first. Without Redis there are none.
    pub fn buckets(&self) -> Pending<Vec<Bucket>> {
        self.spawn(|board| async move {
            match &board.zsets {
                Some(zsets) => zsets.buckets().await,
                None => Ok(Vec::new()),
            }
        })
    }

    fn edit(&self, id: PlayerId, edit: fn(&mut ScoreDraft<'_>, &str) -> Result<()>) -> Pending<()> {
        let rules = self.context.rules.clone();
        let host = match &self.context.live {
            None => Err(rules.error(ErrorKind::Invalid, "can be changed only through a node")),
            Some(_) if self.season.is_some_and(|season| season != rules.calendar.number()) => {
                Err(rules.error(ErrorKind::Invalid, "can be changed only in its open season"))
            }
            Some((live, _)) => live.host(),
        };
        match host {
            Ok(host) => {
                let edit = Box::new(move |scores: &mut ScoreDraft<'_>| edit(scores, &rules.name));
                host.edit_scores(&self.context.rules.root.table, id, edit)
            }
            Err(error) => Pending::ready(Err(error)),
        }
    }
}
