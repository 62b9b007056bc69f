//! The game's say in how its players move between the tiers.

use std::{
    panic::{AssertUnwindSafe, catch_unwind},
    time::Duration,
};

use crate::{config::TiersConfig, data::PlayerId, state::PlayerState, tier::Tier};

/// Steers and watches the tiers of the players whose state is `S`. Every method is optional.
///
/// The methods run on the node's threads, so they must not block. A panic in one is logged.
/// See [`NodeBuilder::players_with_policy`](crate::NodeBuilder::players_with_policy).
#[allow(unused_variables, reason = "the names are documentation")]
pub trait TierPolicy<S: PlayerState>: Send + Sync + 'static {
    /// How long a player who is leaving stays active. `None` means `tiers.active_window`.
    fn active_window(&self, state: &S) -> Option<Duration> {
        None
    }

    /// Called by the warm-up for each active player whom nobody holds.
    fn warmed(&self, id: PlayerId, state: &S) {}

    /// Called for each move that this node makes.
    fn moved(&self, id: PlayerId, from: Tier, to: Tier) {}
}

/// Calls the game's policy, if it has one, and keeps its panics from the actors.
pub(crate) struct Policy<S>(pub(crate) Option<Box<dyn TierPolicy<S>>>);

impl<S: PlayerState> Policy<S> {
    pub(super) fn active_window(&self, state: &S, config: &TiersConfig) -> Duration {
        let chosen = self.call(|policy| policy.active_window(state)).flatten();
        chosen.unwrap_or(config.active_window).min(TiersConfig::LONGEST_TIME)
    }

    pub(super) fn call<T>(&self, call: impl FnOnce(&dyn TierPolicy<S>) -> T) -> Option<T> {
        let policy = self.0.as_deref()?;
        let outcome = catch_unwind(AssertUnwindSafe(|| call(policy)));
        outcome.inspect_err(|_| tracing::error!("the game's tier policy panicked")).ok()
    }
}
