//! Moves players between the tiers, many at a time, and settles who holds each.
//!
//! A player's row in `gamenode_presence` names his holder and the version that his hashes must
//! carry. Taking him clears the version, and letting him go sets it again. So after a crash no
//! stale hash can count.

mod actor;
mod census;
mod check;
mod claim;
mod demote;
mod editor;
mod extras;
mod handover;
mod holds;
mod load;
mod look;
mod once;
mod presence;
mod promote;
mod release;
mod sql_first;
mod survey;
#[cfg(test)]
mod tests;
mod tombstone;
mod upkeep;
mod warm;
mod whereabouts;

use std::sync::Arc;

use parking_lot::Mutex;
use tokio::sync::{Semaphore, SetOnce};

pub(crate) use self::{
    actor::{Barrier, Request, TierActor},
    check::check_hashes,
    claim::{Claim, Loaded, not_found},
    holds::Holds,
    load::existing,
    look::account_column,
    once::ONCE_TABLE,
    presence::{UNSWEPT, Wanted},
    release::Release,
    sql_first::{Birth, SqlFirst},
    survey::LastLogin,
    tombstone::Tombstone,
    upkeep::Residents,
    whereabouts::Whereabouts,
};
pub use self::{
    census::{Census, Tier},
    check::HashesChecked,
    editor::{Editor, Hold},
    warm::WarmUp,
};
use crate::{
    board::Rules, clock::Clock, config::TiersConfig, hashes::HashStore, journal::Intake, seat::Seat,
};

/// Bulk work locks this many players at a time, so a login waits for one step at most.
const PLAYERS_PER_STEP: usize = 256;
/// While one step waits for SQL, another is decoded and a third is in Redis.
const STEPS_IN_FLIGHT: usize = 3;

/// What moving players takes.
pub(crate) struct Tiers {
    pub(crate) seat: Arc<Seat>,
    pub(crate) hashes: Option<Arc<HashStore>>,
    pub(crate) intake: Arc<Intake>,
    pub(crate) rules: Arc<Rules>,
    pub(crate) clock: Clock,
    pub(crate) config: TiersConfig,
    pub(crate) bulk: Bulk,
}

/// The state of the work that goes on beside the logins.
pub(crate) struct Bulk {
    /// Leaves the other SQL connections to logins and write-back.
    steps: Semaphore,
    pub(crate) progress: Mutex<WarmUp>,
    pub(crate) warmed: SetOnce<()>,
    /// Set when the node is about to give up its seat.
    stopped: SetOnce<()>,
}

impl Default for Bulk {
    fn default() -> Self {
        let (progress, warmed, stopped) = Default::default();
        Self { steps: Semaphore::new(STEPS_IN_FLIGHT), progress, warmed, stopped }
    }
}

impl Tiers {
    /// When a player who is seen now becomes inactive, unless the game's policy says otherwise.
    fn window_end_seconds(&self) -> i64 {
        self.clock.now_seconds() + self.config.active_window.as_secs().cast_signed()
    }
}
