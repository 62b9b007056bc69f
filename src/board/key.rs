//! The order of a board, as words that compare without knowing its rules.

use super::Division;
use crate::{
    config::{BoardConfig, Order},
    data::PlayerId,
};

const SIGN: u64 = 1 << 63;

/// A point in a board's order. The best player of a division has its least key.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct Key {
    pub(super) division: u64,
    pub(super) score: u64,
    pub(super) subscore: u64,
    pub(super) reached: u64,
    pub(super) id: u64,
}

/// Makes and reads the keys of one board. A part that the board lacks is 0 in every key.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) struct Scale {
    pub(super) order: Order,
    pub(super) subscore_order: Option<Order>,
    pub(super) divided: bool,
}

impl Key {
    /// Before every player.
    pub(super) const FIRST: Self = Self::from_words([0; 5]);
    /// After every player.
    pub(super) const LAST: Self = Self::from_words([u64::MAX; 5]);

    pub(super) const fn from_words([division, score, subscore, reached, id]: [u64; 5]) -> Self {
        Self { division, score, subscore, reached, id }
    }

    pub(super) fn words(self) -> [u64; 5] {
        [self.division, self.score, self.subscore, self.reached, self.id]
    }

    pub(super) fn player(self) -> PlayerId {
        (self.id ^ SIGN).cast_signed()
    }

    /// Before everybody with the same score and subscore.
    pub(super) fn before_ties(self) -> Self {
        Self { reached: 0, id: 0, ..self }
    }

    /// After everybody with the same score and subscore.
    pub(super) fn after_ties(self) -> Self {
        Self { reached: u64::MAX, id: u64::MAX, ..self }
    }

    /// The least key after a player's.
    pub(super) fn successor(self) -> Self {
        let (id, carry) = self.id.overflowing_add(1);
        Self { reached: self.reached + u64::from(carry), id, ..self }
    }
}

impl Scale {
    pub(super) fn new(config: &BoardConfig) -> Self {
        let subscore_order =
            config.has_subscore().then(|| config.subscore_order.unwrap_or_default());
        Self { order: config.order, subscore_order, divided: config.is_divided() }
    }

    pub(super) fn key(
        self,
        player: PlayerId,
        division: Division,
        (score, subscore): (f64, f64),
        reached_micros: i64,
    ) -> Key {
        Key {
            division: if self.divided { division.0 } else { 0 },
            score: word(self.order.best_lowest(score)),
            subscore: self.subscore_order.map_or(0, |order| word(order.best_lowest(subscore))),
            reached: reached_micros.max(0).cast_unsigned(),
            id: id_word(player),
        }
    }

    /// The point between the players below `score` and those who have at least that.
    pub(super) fn below(self, score: f64) -> Key {
        self.beside(score, self.order == Order::Descending)
    }

    /// The point between the players above `score` and those who have at most that.
    pub(super) fn above(self, score: f64) -> Key {
        self.beside(score, self.order == Order::Ascending)
    }

    pub(super) fn score(self, key: Key) -> f64 {
        self.order.best_lowest(number(key.score))
    }

    pub(super) fn subscore(self, key: Key) -> f64 {
        self.subscore_order.map_or(0.0, |order| order.best_lowest(number(key.subscore)))
    }

    fn beside(self, score: f64, after: bool) -> Key {
        let rest = if after { Key::LAST } else { Key::FIRST };
        Key { division: 0, score: word(self.order.best_lowest(score)), ..rest }
    }
}

pub(super) fn id_word(player: PlayerId) -> u64 {
    player.cast_unsigned() ^ SIGN
}

/// A word that sorts as the number does.
pub(super) fn word(number: f64) -> u64 {
    let bits = number.to_bits();
    if bits & SIGN == 0 { bits | SIGN } else { !bits }
}

/// Undoes [`word`].
pub(super) fn number(word: u64) -> f64 {
    f64::from_bits(if word & SIGN == 0 { !word } else { word ^ SIGN })
}
