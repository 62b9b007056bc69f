//! One player's actor with probes for its neighbours.

use std::fmt;

use super::{TestNode, TierRequest};
use crate::{
    error::Error,
    player::{Player, Probes},
    state::PlayerState,
};

/// The actor of one player or guild, alone: what it sends to its neighbours is kept for the test
/// to see, and they answer only when the test says so. Nothing reaches a store.
///
/// Each call first lets the actor finish what it can, so a test need not wait or poll.
///
/// ```
/// use gamenode::{starter::Hero, testkit::{LoneActor, TestNode}};
///
/// let node = TestNode::of::<Hero>();
/// let mut actor = LoneActor::start(&node, Hero::new("ada", "Ada").with_id(7));
/// let mut update = actor.player().update(|hero| hero.profile.gold = 5);
/// assert_eq!(actor.changes(), [["update player (id=7) gold=5"]]);
/// assert!(update.try_take().is_none());
/// actor.acknowledge();
/// assert_eq!(update.wait(), Ok(()));
/// ```
pub struct LoneActor<S: PlayerState> {
    player: Player<S>,
    probes: Probes,
}

impl<S: PlayerState> LoneActor<S> {
    /// Logs `state` in. `node` only lends its tables, boards, clock and threads.
    pub fn start(node: &TestNode, state: S) -> Self {
        let (login, probes) = node.players::<S>().login_alone(&state);
        Self { player: login.wait().expect("the state can be loaded"), probes }
    }

    /// His login.
    pub fn player(&self) -> &Player<S> {
        &self.player
    }

    /// The changes that the journal has been sent since the last call, as a line for each row.
    /// Scores are rows of `game_ranking`.
    pub fn changes(&mut self) -> Vec<Vec<String>> {
        self.probes.changes().expect("the actor's frames can be read")
    }

    /// What the tiers have been asked since the last call. They answer at once.
    pub fn tier_requests(&mut self) -> Vec<TierRequest> {
        self.probes.tier_requests()
    }

    /// Has SQL refuse the next change that it must judge, as it would a taken name or a used
    /// receipt. Otherwise it grants them all.
    pub fn refuse_next(&mut self, error: Error) {
        self.probes.refuse_next(error);
    }

    /// Has the journal acknowledge every change so far, which answers their callers.
    pub fn acknowledge(&mut self) {
        self.probes.acknowledge();
    }

    /// Has SQL confirm every change so far. They are acknowledged too.
    pub fn commit(&mut self) {
        self.probes.commit();
    }
}

impl<S: PlayerState> fmt::Debug for LoneActor<S> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("LoneActor").field("player", &self.player).finish_non_exhaustive()
    }
}
