//! Moves players between the tiers, many at a time.
//!
//! A player's row in `gamenode_presence` names the version that his hashes must carry. Loading him
//! clears it, and letting him go sets it again. So after a crash no stale hash can count.

mod actor;
mod claim;
mod presence;
mod sql_first;
mod warm;

use std::{sync::Arc, time::Duration};

pub(crate) use self::{
    actor::{Barrier, Request, TierActor},
    claim::{Claim, Loaded, Release},
    sql_first::{Birth, SqlFirst},
};
use crate::{
    board::Rules,
    clock::Clock,
    data::Root,
    error::Result,
    hashes::HashStore,
    journal::Intake,
    seat::Seat,
    store::{Query, quote},
};

/// How many players each tier has.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Census {
    /// In memory.
    pub online: u64,
    /// Seen within the active window, and so in Redis if there is one.
    pub active: u64,
    /// Only in SQL.
    pub inactive: u64,
}

/// What moving players takes.
pub(crate) struct Tiers {
    pub(crate) seat: Arc<Seat>,
    pub(crate) hashes: Option<Arc<HashStore>>,
    pub(crate) intake: Arc<Intake>,
    pub(crate) rules: Arc<Rules>,
    pub(crate) clock: Clock,
    pub(crate) active_window: Duration,
}

impl Tiers {
    /// Whoever was last seen before this is inactive.
    fn active_since_seconds(&self) -> i64 {
        self.clock.now_seconds() - self.active_window.as_secs().cast_signed()
    }

    pub(crate) async fn census(&self, root: &Root) -> Result<Census> {
        let text = format!(
            "SELECT COUNT(CASE WHEN holder = ? THEN 1 END), \
             COUNT(CASE WHEN holder <> ? AND seen >= ? THEN 1 END), (SELECT COUNT(*) FROM {}) \
             FROM gamenode_presence WHERE root = ?",
            quote(root.name())
        );
        let epoch = self.seat.epoch;
        let values =
            [epoch.into(), epoch.into(), self.active_since_seconds().into(), root.name().into()];
        let rows = self.seat.sql.query(text, values).await?;
        let counts = rows.first().map(|row| row.try_get_many_by_index::<(i64, i64, i64)>());
        let [online, active, all] =
            <[i64; 3]>::from(counts.transpose()?.unwrap_or_default()).map(i64::cast_unsigned);
        Ok(Census { online, active, inactive: all.saturating_sub(online + active) })
    }
}
