//! Which tier a player is in, and how many each has, over all the nodes of the realm.

use std::fmt;

use super::{
    Tiers,
    claim::not_found,
    load::existing,
    presence::{ON_A_NODE, Presence},
};
use crate::{
    data::{PlayerId, Root},
    error::Result,
    store::{Query, Sql, quote},
};

/// Where a player's data is. SQL has it in every tier.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Tier {
    /// In the memory of a node.
    Online,
    /// Seen within the active window, and so in Redis if there is one.
    Active,
    /// Only in SQL.
    Inactive,
}

/// How many players each [`Tier`] has.
#[derive(Clone, Copy, Debug, PartialEq, Eq, serde::Serialize)]
#[non_exhaustive]
pub struct Census {
    /// In the memory of a node.
    pub online: u64,
    /// Seen within the active window, and so in Redis if there is one.
    pub active: u64,
    /// Only in SQL.
    pub inactive: u64,
}

impl Tier {
    /// Of a player who is not in memory.
    pub(crate) fn at_rest(active_until: i64, now_seconds: i64) -> Self {
        if active_until > now_seconds { Self::Active } else { Self::Inactive }
    }

    pub(crate) fn name(self) -> &'static str {
        match self {
            Self::Online => "online",
            Self::Active => "active",
            Self::Inactive => "inactive",
        }
    }
}

impl fmt::Display for Tier {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(self.name())
    }
}

impl Tiers {
    pub(crate) async fn tier(&self, root: &Root, id: PlayerId) -> Result<Tier> {
        let sql = &self.seat.sql;
        if existing(sql, root, &[id]).await?.is_empty() {
            return Err(not_found(root.name(), id));
        }
        let presence = Presence::peek(sql, root.name(), &[id]).await?.pop();
        Ok(presence.map_or(Tier::Inactive, |presence| presence.tier(self.clock.now_seconds())))
    }

    pub(crate) async fn census(&self, root: &Root) -> Result<Census> {
        Census::take(&self.seat.sql, root.name(), self.clock.now_seconds()).await
    }

    /// For the gauges. Counting a large table would keep MySQL busy for minutes, so this takes the
    /// server's estimate of it.
    pub(super) async fn rough_census(&self, root: &Root) -> Result<Census> {
        const MOST_ROWS_COUNTED: u64 = 1_000_000;
        let sql = &self.seat.sql;
        if sql.is_mysql() {
            let text = "SELECT CAST(COALESCE(table_rows, 0) AS UNSIGNED) FROM information_schema.tables \
                        WHERE table_schema = DATABASE() AND table_name = ?";
            let all: u64 = sql.row(text, [root.name().into()]).await?.unwrap_or(0);
            if all > MOST_ROWS_COUNTED {
                let (online, active) = self.count_online_and_active(root).await?;
                return Ok(Census {
                    online,
                    active,
                    inactive: all.saturating_sub(online + active),
                });
            }
        }
        self.census(root).await
    }

    pub(super) async fn count_online_and_active(&self, root: &Root) -> Result<(u64, u64)> {
        count_online_and_active(&self.seat.sql, root.name(), self.clock.now_seconds()).await
    }
}

impl Census {
    pub(crate) async fn take(sql: &Sql, root: &str, now_seconds: i64) -> Result<Self> {
        let (online, active) = count_online_and_active(sql, root, now_seconds).await?;
        let all: i64 =
            sql.row(format!("SELECT COUNT(*) FROM {}", quote(root)), []).await?.unwrap_or(0);
        Ok(Self { online, active, inactive: all.cast_unsigned().saturating_sub(online + active) })
    }
}

/// Its cost does not grow with the inactive players.
async fn count_online_and_active(sql: &Sql, root: &str, now_seconds: i64) -> Result<(u64, u64)> {
    let text = format!(
        "SELECT COUNT(CASE WHEN {ON_A_NODE} THEN 1 END), \
         COUNT(CASE WHEN active_until > ? AND NOT {ON_A_NODE} THEN 1 END) \
         FROM gamenode_presence WHERE root = ? AND active_until > 0"
    );
    let (online, active): (i64, i64) =
        sql.row(text, [now_seconds.into(), root.into()]).await?.unwrap_or_default();
    Ok((online.cast_unsigned(), active.cast_unsigned()))
}
