//! The scores that the zsets do not have yet, at most one for each player. No I/O.

use std::collections::hash_map::Entry;

use foldhash::HashMap;

use super::key::Key;
use crate::data::PlayerId;

/// While Redis is down, a rebuild is cheaper than remembering more than this.
const MAX_MOVES: usize = 1_500_000;

/// A player's key before and after. He has none while he is off the board.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) struct Move {
    pub(super) old: Option<Key>,
    pub(super) new: Option<Key>,
}

#[derive(Default)]
pub(super) struct Moves {
    pub(super) players: HashMap<PlayerId, Move>,
    /// Keys that players held only between `old` and `new`. A copy may have caught them there.
    pub(super) passed: Vec<Key>,
    /// Whether buckets are being copied, and so `passed` is kept.
    pub(super) copying: bool,
    /// Whether moves are missing, so that only a rebuild can put the zsets right.
    pub(super) broken: bool,
}

impl Moves {
    pub(super) fn record(&mut self, player: PlayerId, step: Move) {
        if self.broken {
            return;
        }
        match self.players.entry(player) {
            Entry::Vacant(entry) => drop(entry.insert(step)),
            Entry::Occupied(mut entry) => {
                let passed = std::mem::replace(&mut entry.get_mut().new, step.new);
                self.passed.extend(passed.filter(|_| self.copying));
            }
        }
        if self.players.len() + self.passed.len() > MAX_MOVES {
            self.give_up();
        }
    }

    pub(super) fn give_up(&mut self) {
        *self = Self { broken: true, ..Self::default() };
    }

    pub(super) fn take(&mut self) -> Self {
        let players = HashMap::with_capacity_and_hasher(self.players.len(), Default::default());
        let next = Self { players, passed: Vec::new(), ..*self };
        std::mem::replace(self, next)
    }
}
