//! Questions to the zsets.

use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

use redis::ToRedisArgs;

use super::{Zsets, member, recent};
use crate::{
    board::{key::Key, query::Sorted, sql::SeasonRows},
    data::PlayerId,
    error::{Error, Result},
};

const READ: &str = include_str!("read.lua");

/// The build, the sequence, the version, the size, a count, and entries from each bucket.
type Reply = (i64, i64, i64, u64, u64, Vec<Vec<(Vec<u8>, f64)>>);

/// A board's zsets at one instant. Every call fails once that has passed.
pub(in crate::board) struct ZsetsAt<'a> {
    zsets: &'a Zsets,
    /// Members begin with the time, so a player is found through his row, unless he has just moved.
    rows: SeasonRows<'a>,
    pub(in crate::board) build: i64,
    pub(in crate::board) sequence: i64,
    version: i64,
    size: u64,
    passed: AtomicBool,
    differs: AtomicBool,
}

impl<'a> ZsetsAt<'a> {
    /// Gives `None` unless Redis has complete zsets of this season.
    pub(in crate::board) async fn now(
        zsets: &'a Zsets,
        rows: SeasonRows<'a>,
    ) -> Result<Option<Self>> {
        let reply = call(zsets, rows.season, ("slice", 0, 0)).await?;
        Ok(reply.map(|(build, sequence, version, size, ..)| Self {
            zsets,
            rows,
            build,
            sequence,
            version,
            size,
            passed: AtomicBool::new(false),
            differs: AtomicBool::new(false),
        }))
    }

    /// Whether a call has found the zsets changed.
    pub(in crate::board) fn has_passed(&self) -> bool {
        self.passed.load(Relaxed)
    }

    /// Whether a call has found that SQL and the zsets have different scores for a player.
    pub(in crate::board) fn differs_from_sql(&self) -> bool {
        self.differs.load(Relaxed)
    }

    /// The position of a key, if the zsets have it.
    async fn find(&self, key: Key) -> Result<Option<u64>> {
        let position = self.before(key).await?;
        Ok((self.slice(position, 1).await? == [key]).then_some(position))
    }

    async fn call(&self, request: impl ToRedisArgs) -> Result<Reply> {
        let reply = call(self.zsets, self.rows.season, request).await?;
        reply.filter(|reply| (reply.0, reply.2) == (self.build, self.version)).ok_or_else(|| {
            self.passed.store(true, Relaxed);
            Error::unavailable("the zsets changed while they were read")
        })
    }
}

impl Sorted for ZsetsAt<'_> {
    fn size(&self) -> u64 {
        self.size
    }

    async fn before(&self, key: Key) -> Result<u64> {
        let (score, member) = member::encode(self.zsets.scale, key);
        Ok(self.call(("before", score, &member[..])).await?.4)
    }

    async fn slice(&self, position: u64, count: u64) -> Result<Vec<Key>> {
        let (.., parts) = self.call(("slice", position, count)).await?;
        let decode =
            |(member, score): &(Vec<u8>, f64)| member::decode(self.zsets.scale, *score, member);
        let keys: Option<_> = parts.iter().flatten().map(decode).collect();
        keys.ok_or_else(|| {
            Error::damaged(format_args!("{} has a foreign member", self.zsets.prefix))
        })
    }

    async fn locate(&self, player: PlayerId) -> Result<Option<(u64, Key)>> {
        for key in recent::keys_of(self.zsets, player).await? {
            if let Some(position) = self.find(key).await? {
                return Ok(Some((position, key)));
            }
        }
        let standing = self.rows.standings(self.rows.sql, &[player]).await?.remove(&player);
        let Some(key) = standing.and_then(|standing| self.rows.rules.key(player, &standing)) else {
            return Ok(None);
        };
        // His older member would be counted against him. The next write moves and notes it.
        let Some(position) = self.find(key).await? else {
            self.differs.store(true, Relaxed);
            return Err(Error::unavailable(format_args!(
                "SQL and the zsets do not agree on the score of {player} yet; try again shortly"
            )));
        };
        Ok(Some((position, key)))
    }
}

async fn call(zsets: &Zsets, season: u32, request: impl ToRedisArgs) -> Result<Option<Reply>> {
    let mut call = redis::pipe();
    call.cmd("EVAL_RO").arg(READ).arg(2).arg(zsets.head()).arg(zsets.directory());
    let (reply,) = zsets.link.run(call.arg(zsets.format(season)).arg(request)).await?;
    Ok(reply)
}
