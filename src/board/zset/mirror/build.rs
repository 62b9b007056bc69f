//! One mechanism serves split, merge and repair: copy the keys into new zsets, which also take the
//! moves that come meanwhile, then switch the directory and unlink the old ones.

use std::{ops::Range, time::Duration};

use itertools::Itertools;

use super::{
    Mirror, SHORTEST_DELAY,
    bucket::{audit, send},
    origin,
};
use crate::{
    board::{
        key::Key,
        moves::Moves,
        sql::Record,
        zset::{
            actor::{Fill, Retire},
            directory::Directory,
            origin::{Copied, Origin},
        },
    },
    error::Result,
};

/// Gets the number of keys copied so far.
type Progress<'a> = &'a (dyn Fn(u64) + Sync);

impl Mirror {
    /// Replaces whatever Redis has. The old zsets go first, because both might not fit.
    pub(in crate::board) async fn rebuild(&mut self, progress: Progress<'_>) -> Result<()> {
        self.live.moves.lock().give_up();
        self.head.ask::<()>(redis::pipe().cmd("PING")).await;
        let build = self.clock.stamp_micros().max(self.head.position().1 + 1);
        // This also stops a node that has been replaced.
        Record::set_zsets(&self.seat, &self.live.rules, Some(build), None).await?;
        self.head.reset(build).await?;
        while self.live.is_loading() {
            tokio::time::sleep(SHORTEST_DELAY).await;
        }
        (self.published, self.building) = (Directory::empty(), Directory::empty());
        {
            let open = self.live.open.read();
            self.season = open.season;
            *self.live.moves.lock() = Moves::default();
        }
        self.count("gamenode_board_rebuilds_total");
        self.replace(0..0, progress).await?;
        self.write_top().await
    }

    /// Builds the published buckets `old` anew, cut to fit, or all of them if there are none.
    pub(super) async fn replace(
        &mut self,
        old: Range<usize>,
        progress: Progress<'_>,
    ) -> Result<()> {
        let (live, seat, head) = (self.live.clone(), self.seat.clone(), self.head.clone());
        let origin = origin(&live, &seat, &head, self.season, !old.is_empty());
        let span = self.published.span(&old);
        let lows = origin.lows(span.clone(), &self.bounds(), self.max_size()).await?;
        self.begin_building(lows, span.end).await?;

        // A page may be ahead of the moves that have been written, but never behind them.
        let settle = async || match origin {
            Origin::Sql(_) => live.host()?.settle(true).await,
            _ => Ok(()),
        };
        let (mut next, mut copied) = (Some(Copied::up_to(span.start)), 0);
        self.write_moves().await?;
        settle().await?;
        while let Some(from) = next {
            let keys;
            (keys, next) = origin.page(from, span.end).await?;
            copied += keys.len() as u64;
            for (bucket, keys) in
                keys.into_iter().into_group_map_by(|key| self.building.route(*key))
            {
                let Some(bucket) = bucket else { continue };
                send(&self.building.buckets[bucket], Fill(keys)).await??;
            }
            progress(copied);
            if self.last_write.elapsed() >= self.delay.min(Duration::from_secs(1)) {
                self.write_moves().await?;
                settle().await?;
            }
        }
        settle().await?;
        self.write_moves().await?;
        self.publish(old).await
    }

    async fn begin_building(&mut self, lows: Vec<Key>, end: Key) -> Result<()> {
        let (zsets, (build, sequence)) = (&self.head.zsets, self.head.position());
        let first = sequence - build;
        let name = |number| format!("{}.{number}", zsets.bucket(build, first));
        let names: Vec<_> = (0..lows.len()).map(name).collect();
        let mut register = redis::pipe();
        register.sadd(zsets.register(), &names).ignore();
        self.head.commit(register).await?;
        let buckets = names.into_iter().map(|zset| self.bucket(zset)).collect();
        self.building = Directory { lows, buckets, end };
        self.live.moves.lock().copying = true;
        Ok(())
    }

    /// Switches the directory from the buckets `old` to those that have been built.
    async fn publish(&mut self, old: Range<usize>) -> Result<()> {
        self.live.moves.lock().copying = false;
        audit(&self.building, true).await?;
        let built = std::mem::replace(&mut self.building, Directory::empty());
        let retired = self.published.splice(old, built);
        self.size = audit(&self.published, false).await?.iter().map(|bucket| bucket.size).sum();
        self.top_is_stale = true;

        let (zsets, mut switch) = (&self.head.zsets, redis::pipe());
        let names: Vec<_> = self.published.buckets.iter().map(|bucket| &bucket.zset).collect();
        let lows: Vec<u8> = self
            .published
            .lows
            .iter()
            .flat_map(|low| low.words())
            .flat_map(u64::to_be_bytes)
            .collect();
        switch.del(zsets.directory()).ignore().rpush(zsets.directory(), names).ignore();
        switch.hset(zsets.head(), "format", zsets.format(self.season)).ignore();
        switch.hset(zsets.head(), "lows", lows).ignore();
        self.commit_visibly(switch).await?;
        for bucket in retired {
            send(&bucket, Retire).await??;
        }
        Ok(())
    }
}
