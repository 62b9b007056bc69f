//! Where the keys of new buckets come from.

use std::ops::Range;

use itertools::Itertools;

use super::{Zsets, ZsetsAt, directory};
use crate::{
    board::{key::Key, live::Live, query::Sorted, ranks::Ranks, sql::SeasonRows},
    data::PlayerId,
    error::{Error, Result},
};

/// Redis adds this many in a few milliseconds, during which the journal waits.
const KEYS_PER_PAGE: u64 = 4096;

#[derive(Clone, Copy)]
pub(super) enum Origin<'a> {
    Index(&'a Live),
    /// The published buckets, which nobody else writes.
    Zsets(&'a Zsets, SeasonRows<'a>),
    /// In the order of ids, and so only for a whole board.
    Sql(SeasonRows<'a>),
}

/// How far a copy has got.
#[derive(Clone, Copy)]
pub(super) struct Copied {
    key: Key,
    player: PlayerId,
}

impl Copied {
    pub(super) fn up_to(key: Key) -> Self {
        Self { key, player: PlayerId::MIN }
    }
}

impl Origin<'_> {
    /// The lows of the buckets that `span` should have.
    pub(super) async fn lows(
        self,
        span: Range<Key>,
        bounds: &[Key],
        max_size: u64,
    ) -> Result<Vec<Key>> {
        let inner = bounds.iter().copied().filter(|bound| span.contains(bound));
        let mut lows: Vec<_> = std::iter::once(span.start).chain(inner).collect();
        if !matches!(self, Self::Sql(_)) {
            let edges: Vec<_> = lows.iter().copied().chain([span.end]).collect();
            for (low, high) in edges.into_iter().tuple_windows() {
                let positions = self.before(low).await?..self.before(high).await?;
                for position in directory::cuts(positions, max_size) {
                    lows.extend(self.key_at(position).await?.filter(|key| span.contains(key)));
                }
            }
        }
        Ok(lows.into_iter().sorted().dedup().collect())
    }

    /// The next keys before `end`, and where to go on unless they are the last.
    pub(super) async fn page(self, from: Copied, end: Key) -> Result<(Vec<Key>, Option<Copied>)> {
        let mut keys = match self {
            Self::Sql(rows) => {
                let (keys, next) = rows.keys_from(from.player, KEYS_PER_PAGE).await?;
                return Ok((keys, next.map(|player| Copied { player, ..from })));
            }
            _ => self.keys_from(from.key, KEYS_PER_PAGE).await?,
        };
        keys.retain(|key| *key < end);
        let last = keys.last().filter(|_| keys.len() as u64 == KEYS_PER_PAGE);
        let next = last.map(|last| Copied::up_to(last.successor()));
        Ok((keys, next))
    }

    pub(super) async fn keys_from(self, key: Key, count: u64) -> Result<Vec<Key>> {
        if let Self::Index(live) = self {
            return with_index(live, |ranks| ranks.keys(ranks.count_before(key), count));
        }
        let zsets = self.zsets().await?;
        zsets.slice(zsets.before(key).await?, count).await
    }

    async fn before(self, key: Key) -> Result<u64> {
        match self {
            Self::Index(live) => with_index(live, |ranks| ranks.count_before(key)),
            _ => self.zsets().await?.before(key).await,
        }
    }

    async fn key_at(self, position: u64) -> Result<Option<Key>> {
        let mut keys = match self {
            Self::Index(live) => with_index(live, |ranks| ranks.keys(position, 1))?,
            _ => self.zsets().await?.slice(position, 1).await?,
        };
        Ok(keys.pop())
    }

    async fn zsets(&self) -> Result<ZsetsAt<'_>> {
        let found = match *self {
            Self::Zsets(zsets, rows) => ZsetsAt::now(zsets, rows).await?,
            _ => None,
        };
        found.ok_or_else(|| Error::unavailable("the zsets are incomplete"))
    }
}

fn with_index<T>(live: &Live, look: impl FnOnce(&Ranks) -> T) -> Result<T> {
    live.open.read().ranks().map(look).ok_or_else(|| Error::unavailable("the index is loading"))
}
