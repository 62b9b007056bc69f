//! Keeps a board's zsets equal to its scores.

mod bucket;
mod build;

use std::{
    sync::Arc,
    time::{Duration, Instant},
};

use actix::Actor;
use itertools::Itertools;
use redis::Pipeline;

use self::bucket::{Bucket, audit, stage};
use super::{
    Head, Zsets,
    actor::RankActor,
    directory::{Directory, unpack_lows},
    origin::Origin,
    recent::Recent,
};
use crate::{
    board::{key::Key, live::Live, moves::Move, sql::SeasonRows},
    clock::Clock,
    config::WriteBackConfig,
    error::{Error, Result},
    seat::Seat,
    store::Redis,
};

/// Redis makes this many moves in about half a millisecond, during which the journal waits.
const MOVES_PER_TRANSACTION: usize = 128;
const SHORTEST_DELAY: Duration = Duration::from_millis(20);
const RETRY_DELAY: Duration = Duration::from_millis(250);

/// The coordinator's half on the store thread: it routes moves to a board's `RankActor`s.
pub(in crate::board) struct Mirror {
    live: Arc<Live>,
    seat: Arc<Seat>,
    clock: Clock,
    pace: WriteBackConfig,
    head: Arc<Head>,
    season: u32,
    published: Directory<Bucket>,
    building: Directory<Bucket>,
    recent: Recent,
    /// Of the published buckets together.
    size: u64,
    top_is_stale: bool,
    last_write: Instant,
    delay: Duration,
}

impl Mirror {
    pub(in crate::board) fn new(
        live: Arc<Live>,
        redis: &Redis,
        seat: Arc<Seat>,
        clock: Clock,
        pace: WriteBackConfig,
    ) -> Self {
        Self {
            head: Arc::new(Head::new(Zsets::new(redis, &live.rules), live.mirror.clone())),
            season: live.season(),
            live,
            seat,
            clock,
            pace,
            published: Directory::empty(),
            building: Directory::empty(),
            recent: Recent::new(pace),
            size: 0,
            top_is_stale: false,
            last_write: Instant::now(),
            delay: SHORTEST_DELAY,
        }
    }

    pub(in crate::board) fn head(&self) -> Arc<Head> {
        self.head.clone()
    }

    /// `sealed` is the build and the sequence of zsets that had every score when this node began.
    pub(in crate::board) async fn run(mut self, sealed: Option<(i64, i64)>) {
        let mut intact = match sealed {
            Some((build, sequence)) => self.adopt(build, sequence).await.is_ok(),
            None => false,
        };
        while !self.seat.is_lost() {
            if !intact && let Err(error) = self.rebuild(&|_| ()).await {
                tracing::warn!(board = self.live.rules.name, %error, "cannot rebuild the zsets");
                self.live.mirror.fail(error);
                tokio::time::sleep(RETRY_DELAY).await;
                continue;
            }
            if !self.live.is_indexed() {
                self.live.loaded.set(()).ok();
            }
            let round = self.live.mirror.next(self.delay).await;
            let tended = self.tend().await;
            intact = tended.is_ok();
            match tended {
                Ok(()) => self.live.mirror.finish(round),
                Err(reason) => {
                    tracing::info!(board = self.live.rules.name, %reason, "rebuilding the zsets")
                }
            }
        }
    }

    async fn adopt(&mut self, build: i64, sequence: i64) -> Result<()> {
        self.head.resume(build, sequence).await?;
        let (head, zsets) = (&self.head, &self.head.zsets);
        let mut read = redis::pipe();
        for field in ["format", "size", "lows"] {
            read.hget(zsets.head(), field);
        }
        let (format, size, lows): (Option<String>, Option<u64>, Option<Vec<u8>>) =
            head.ask(&read).await;
        let (names,): (Vec<String>,) =
            head.ask(redis::pipe().lrange(zsets.directory(), 0, -1)).await;
        self.published.lows = unpack_lows(&lows.unwrap_or_default());
        self.published.buckets = names.into_iter().map(|zset| self.bucket(zset)).collect();
        self.size = audit(&self.published, true).await?.iter().map(|bucket| bucket.size).sum();
        self.top_is_stale = true;
        let whole =
            size == Some(self.size) && self.published.lows.len() == self.published.buckets.len();
        if whole && format == Some(zsets.format(self.season)) {
            return Ok(());
        }
        Err(Error::unavailable("the zsets are not as the last node left them"))
    }

    /// One round. After an error, only a rebuild helps.
    async fn tend(&mut self) -> Result<()> {
        self.head.verify().await?;
        let (listed,): (usize,) =
            self.head.ask(redis::pipe().llen(self.head.zsets.directory())).await;
        if listed != self.published.buckets.len() {
            return Err(Error::unavailable("the directory is damaged"));
        }
        self.write_moves().await?;
        loop {
            let audited = audit(&self.published, false).await?;
            let damaged = audited.iter().position(|bucket| !bucket.intact);
            let has_index = self.live.open.read().ranks().is_some();
            if damaged.is_some() && !has_index {
                return Err(Error::unavailable("a bucket has the wrong size"));
            }
            let sizes: Vec<_> = audited.iter().map(|bucket| bucket.size).collect();
            self.report_sizes(&sizes);
            let misfit = || self.published.misfit(&sizes, &self.bounds(), self.max_size());
            let Some(old) = damaged.map(|bucket| bucket..bucket + 1).or_else(misfit) else { break };
            self.count("gamenode_board_reshapes_total");
            self.replace(old, &|_| ()).await?;
        }
        let board = self.live.rules.name.clone();
        metrics::gauge!("gamenode_board_buckets", "board" => board)
            .set(self.published.lows.len() as f64);
        self.write_top().await
    }

    fn report_sizes(&self, sizes: &[u64]) {
        for (gauge, size) in [
            ("gamenode_board_smallest_bucket_entries", sizes.iter().min()),
            ("gamenode_board_largest_bucket_entries", sizes.iter().max()),
        ] {
            let board = self.live.rules.name.clone();
            metrics::gauge!(gauge, "board" => board).set(size.map_or(0.0, |size| *size as f64));
        }
    }

    /// Takes the moves so far to the published buckets, and to those being built.
    async fn write_moves(&mut self) -> Result<()> {
        self.recent.age(&self.head).await;
        let started = Instant::now();
        let (moves, indexed_size) = {
            let open = self.live.open.read();
            (self.live.moves.lock().take(), open.ranks().map(|ranks| ranks.len()))
        };
        if moves.broken {
            return Err(Error::unavailable("a season has begun, or Redis was away for too long"));
        }
        let passed: Vec<_> =
            moves.passed.iter().map(|key| Move { old: Some(*key), new: None }).collect();
        for chunk in passed.chunks(MOVES_PER_TRANSACTION) {
            let mut commands = redis::pipe();
            stage(&self.building, chunk, &mut commands).await?;
            self.head.commit(commands).await?;
        }
        let mut moves = moves.players.into_values();
        while moves.len() > 0 {
            let chunk: Vec<_> = moves.by_ref().take(MOVES_PER_TRANSACTION).collect();
            let mut commands = redis::pipe();
            stage(&self.building, &chunk, &mut commands).await?;
            self.size = self
                .size
                .saturating_add_signed(stage(&self.published, &chunk, &mut commands).await?);
            self.recent.note(&self.head.zsets, &chunk, &mut commands);
            self.commit_visibly(commands).await?;
            self.top_is_stale = true;
        }
        self.last_write = Instant::now();
        self.delay = self.pace.delay_after(started.elapsed()).max(SHORTEST_DELAY);
        if self.building.buckets.is_empty() && indexed_size.is_some_and(|size| size != self.size) {
            return Err(Error::unavailable("the zsets and the index differ in size"));
        }
        Ok(())
    }

    async fn write_top(&mut self) -> Result<()> {
        let (rules, zsets) = (&self.live.rules, &self.head.zsets);
        if !std::mem::take(&mut self.top_is_stale) || rules.scale.divided {
            return Ok(());
        }
        let origin = origin(&self.live, &self.seat, &self.head, self.season, true);
        let best = origin.keys_from(Key::FIRST, rules.config.published_top.into()).await?;
        let line = |key: Key| format!("{}:{}", key.player(), rules.scale.score(key));
        let lines: Vec<(u32, _)> = (1..).zip(best.into_iter().map(line)).collect();
        let mut commands = redis::pipe();
        commands.del(zsets.top()).ignore();
        if !lines.is_empty() {
            commands.zadd_multiple(zsets.top(), &lines).ignore();
        }
        self.head.commit(commands).await
    }

    /// Commits what changes the answers of readers, which tells those in mid-question to restart.
    async fn commit_visibly(&self, mut commands: Pipeline) -> Result<()> {
        let head = self.head.zsets.head();
        commands.hset(&head, "size", self.size).ignore().hincr(&head, "version", 1).ignore();
        self.head.commit(commands).await
    }

    fn bucket(&self, zset: String) -> Bucket {
        Bucket { actor: RankActor::new(self.head.clone(), zset.clone()).start(), zset }
    }

    fn bounds(&self) -> Vec<Key> {
        let scale = self.live.rules.scale;
        self.live.bounds.lock().cuts().iter().map(|cut| scale.below(*cut)).sorted().collect()
    }

    fn max_size(&self) -> u64 {
        self.live.rules.config.bucket_size.into()
    }

    fn count(&self, counter: &'static str) {
        metrics::counter!(counter, "board" => self.live.rules.name.clone()).increment(1);
    }
}

fn origin<'a>(
    live: &'a Live,
    seat: &'a Seat,
    head: &'a Head,
    season: u32,
    published: bool,
) -> Origin<'a> {
    let rows = SeasonRows { sql: &seat.sql, rules: &live.rules, season };
    match live.open.read().ranks() {
        Some(_) => Origin::Index(live),
        None if published => Origin::Zsets(&head.zsets, rows),
        None => Origin::Sql(rows),
    }
}
