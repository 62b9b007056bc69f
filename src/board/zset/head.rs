//! Numbers the writes to a board's zsets, so that a Redis which has lost one is found out.

use std::{
    sync::{
        Arc,
        atomic::{AtomicI64, Ordering::Relaxed},
    },
    time::Duration,
};

use redis::{FromRedisValue, Pipeline};

use super::Zsets;
use crate::{
    board::rounds::Rounds,
    error::{Error, Result},
};

/// A little longer than a connection rests after a failure.
const RETRY_DELAY: Duration = Duration::from_millis(260);

/// The writer's end of a board's head. It waits out a Redis that is down, so its only error is
/// that the zsets are not as it left them. One write at a time may be under way.
pub(in crate::board) struct Head {
    pub(super) zsets: Zsets,
    rounds: Arc<Rounds>,
    build: AtomicI64,
    /// Counts on from `build`, which is a time, so that no two builds share a number.
    sequence: AtomicI64,
}

impl Head {
    pub(super) fn new(zsets: Zsets, rounds: Arc<Rounds>) -> Self {
        Self { zsets, rounds, build: AtomicI64::new(0), sequence: AtomicI64::new(0) }
    }

    /// The build, and the number of its last write.
    pub(in crate::board) fn position(&self) -> (i64, i64) {
        (self.build.load(Relaxed), self.sequence.load(Relaxed))
    }

    /// Goes on from here, if Redis is here too.
    pub(super) async fn resume(&self, build: i64, sequence: i64) -> Result<()> {
        self.build.store(build, Relaxed);
        self.sequence.store(sequence, Relaxed);
        self.verify().await
    }

    /// Deletes the board from Redis, and begins a new build.
    pub(super) async fn reset(&self, build: i64) -> Result<()> {
        let zsets = &self.zsets;
        let (buckets,): (Vec<String>,) = self.ask(redis::pipe().smembers(zsets.register())).await;
        let mut wipe = redis::pipe();
        wipe.atomic().unlink(&[zsets.head(), zsets.directory(), zsets.top(), zsets.register()]);
        wipe.unlink(&zsets.recent());
        if !buckets.is_empty() {
            wipe.unlink(buckets);
        }
        let fields = [("build", build), ("sequence", build), ("version", 0)];
        self.ask::<()>(wipe.hset_multiple(zsets.head(), &fields)).await;
        self.resume(build, build).await
    }

    /// Runs commands that may safely run twice.
    pub(super) async fn ask<T: FromRedisValue>(&self, commands: &Pipeline) -> T {
        loop {
            match self.zsets.link.run(commands).await {
                Ok(replies) => return replies,
                Err(error) => self.rest(error).await,
            }
        }
    }

    /// Runs `commands` once, as one transaction. Their replies must be ignored.
    pub(super) async fn commit(&self, mut commands: Pipeline) -> Result<()> {
        let before = self.sequence.load(Relaxed);
        commands.atomic().hincr(self.zsets.head(), "sequence", 1);
        let found = loop {
            match self.zsets.link.run(&commands).await {
                Ok((found,)) => break found,
                Err(error) => self.rest(error).await,
            }
            match self.stored_sequence().await {
                not_run if not_run == Some(before) => {}
                found => break found,
            }
        };
        self.sequence.store(before + 1, Relaxed);
        self.expect(found)
    }

    pub(super) async fn verify(&self) -> Result<()> {
        self.expect(self.stored_sequence().await)
    }

    fn expect(&self, found: Option<i64>) -> Result<()> {
        if found == Some(self.sequence.load(Relaxed)) {
            return Ok(());
        }
        Err(Error::unavailable("Redis has lost writes to the zsets, or somebody else wrote them"))
    }

    async fn stored_sequence(&self) -> Option<i64> {
        let (found,): (Option<String>,) =
            self.ask(redis::pipe().hget(self.zsets.head(), "sequence")).await;
        found?.parse().ok()
    }

    async fn rest(&self, error: Error) {
        tracing::debug!(%error, "the zsets wait for Redis");
        self.rounds.fail(error);
        tokio::time::sleep(RETRY_DELAY).await;
    }
}
