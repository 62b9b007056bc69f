//! A board in Redis: one zset for each bucket, and a directory of them.
//!
//! - `mirror`: takes moves to the buckets, and splits, merges and rebuilds them.
//! - `actor`: the `RankActor` of one bucket.
//! - `directory`: which bucket a key belongs to, and which buckets should change.
//! - `origin`: where a new bucket's keys are copied from.
//! - `head`: the numbering of writes, which shows when Redis has lost some.
//! - `reader`: questions to the zsets.
//! - `recent`: the keys that players have moved to lately.
//! - `check`: comparing them with SQL.
//! - `member`: a key as a zset's score and member.

mod actor;
mod check;
mod directory;
mod head;
mod member;
mod mirror;
mod origin;
mod reader;
mod recent;
#[cfg(test)]
mod schedules;

use std::time::Duration;

pub use self::check::BoardChecked;
pub(crate) use self::check::check_board;
pub(super) use self::{head::Head, mirror::Mirror, reader::ZsetsAt};
use super::{Bucket, key::Scale, rules::BoardRules};
use crate::{
    error::Result,
    store::{Link, Redis},
};

const TIMEOUT: Duration = Duration::from_secs(2);

/// The Redis keys of a board, and a connection.
#[derive(Clone)]
pub(super) struct Zsets {
    link: Link,
    /// Its braces keep a board in one slot of a cluster, so that a move is one transaction.
    prefix: String,
    scale: Scale,
}

impl Zsets {
    pub(super) fn new(redis: &Redis, rules: &BoardRules) -> Self {
        let prefix = redis.key(format_args!("board:{{{}}}", rules.name));
        Self { link: redis.link(TIMEOUT), prefix, scale: rules.scale }
    }

    pub(super) async fn buckets(&self) -> Result<Vec<Bucket>> {
        const SIZES: &str = "local found = {} \
            for n, key in ipairs(redis.call('LRANGE', KEYS[1], 0, -1)) do \
            found[n] = {key, redis.call('ZCARD', key)} end return found";
        let mut call = redis::pipe();
        call.cmd("EVAL_RO").arg(SIZES).arg(1).arg(self.directory());
        let (found,): (Vec<(String, u64)>,) = self.link.run(&call).await?;
        Ok(found.into_iter().map(|(key, size)| Bucket { key, size }).collect())
    }

    /// A hash of the build, the number of the last write, the format and the size.
    fn head(&self) -> String {
        format!("{}:head", self.prefix)
    }

    /// A list of the published buckets, the best first.
    fn directory(&self) -> String {
        format!("{}:buckets", self.prefix)
    }

    /// A set of every bucket, published or not, so that a crash leaves none behind for good.
    fn register(&self) -> String {
        format!("{}:register", self.prefix)
    }

    /// Two hashes of the latest moves, by player.
    fn recent(&self) -> [String; 2] {
        [0, 1].map(|turn| format!("{}:recent:{turn}", self.prefix))
    }

    fn top(&self) -> String {
        format!("{}:top", self.prefix)
    }

    fn bucket(&self, build: i64, number: i64) -> String {
        format!("{}:bucket:{build}.{number}", self.prefix)
    }

    /// Zsets are of use only to those who agree on all of this.
    fn format(&self, season: u32) -> String {
        let Scale { order, subscore_order, divided } = self.scale;
        let subscore = subscore_order.map_or("none".into(), |order| format!("{order:?}"));
        format!("v1 season={season} score={order:?} subscore={subscore} divided={divided}")
            .to_lowercase()
    }
}
