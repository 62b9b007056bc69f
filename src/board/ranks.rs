//! A board in memory: the index, with keys no wider than the board needs.

use super::{
    index::{Index, IndexBuilder},
    key::{Key, Scale, id_word},
};
use crate::data::PlayerId;

/// Runs `body` on whichever width `value` has.
macro_rules! of_any_width {
    ($value:expr, $inner:ident => $body:expr) => {
        match $value {
            Width::Three($inner) => $body,
            Width::Four($inner) => $body,
            Width::Five($inner) => $body,
        }
    };
}

enum Width<A, B, C> {
    Three(A),
    Four(B),
    Five(C),
}

/// The keys of a board in order, reached by position or by player.
pub(super) struct Ranks {
    packing: Packing,
    index: Width<Index<3>, Index<4>, Index<5>>,
}

/// Collects keys in any order, each of another player.
pub(super) struct RanksBuilder {
    packing: Packing,
    keys: Width<IndexBuilder<3>, IndexBuilder<4>, IndexBuilder<5>>,
}

/// Leaves out the words that are 0 in every key.
#[derive(Clone, Copy)]
struct Packing {
    divided: bool,
}

impl Packing {
    #[inline]
    fn pack<const N: usize>(self, key: Key) -> [u64; N] {
        let Key { division, score, subscore, reached, id } = key;
        let words: &[u64] = match N {
            3 => &[score, reached, id],
            4 if self.divided => &[division, score, reached, id],
            4 => &[score, subscore, reached, id],
            _ => &key.words(),
        };
        std::array::from_fn(|place| words[place])
    }

    #[inline]
    fn unpack<const N: usize>(self, words: &[u64; N]) -> Key {
        let [division, score, subscore] = match N {
            3 => [0, words[0], 0],
            4 if self.divided => [words[0], words[1], 0],
            4 => [0, words[0], words[1]],
            _ => [words[0], words[1], words[2]],
        };
        Key { division, score, subscore, reached: words[N - 2], id: words[N - 1] }
    }
}

impl Ranks {
    pub(super) fn new(scale: Scale) -> Self {
        RanksBuilder::new(scale).finish()
    }

    pub(super) fn len(&self) -> u64 {
        of_any_width!(&self.index, index => index.len() as u64)
    }

    /// Gives the player this key or none, and returns his former one.
    pub(super) fn set(&mut self, player: PlayerId, key: Option<Key>) -> Option<Key> {
        of_any_width!(&mut self.index, index => {
            let former = match key {
                Some(key) => index.set(self.packing.pack(key)),
                None => index.remove(id_word(player)),
            };
            former.map(|former| self.packing.unpack(&former))
        })
    }

    /// The player's position and key.
    pub(super) fn find(&self, player: PlayerId) -> Option<(u64, Key)> {
        of_any_width!(&self.index, index => {
            let (position, key) = index.find(id_word(player))?;
            Some((position as u64, self.packing.unpack(&key)))
        })
    }

    pub(super) fn count_before(&self, key: Key) -> u64 {
        of_any_width!(&self.index, index => index.count_before(&self.packing.pack(key)) as u64)
    }

    /// Up to `count` keys from `position` on.
    pub(super) fn keys(&self, position: u64, count: u64) -> Vec<Key> {
        let count = count.min(self.len().saturating_sub(position)) as usize;
        let mut keys = Vec::with_capacity(count);
        of_any_width!(&self.index, index => {
            let found = index.iter_from(position as usize).take(count);
            found.for_each(|key| keys.push(self.packing.unpack(key)));
        });
        keys
    }
}

impl RanksBuilder {
    pub(super) fn new(scale: Scale) -> Self {
        let keys = match (scale.divided, scale.subscore_order.is_some()) {
            (false, false) => Width::Three(IndexBuilder::default()),
            (true, true) => Width::Five(IndexBuilder::default()),
            _ => Width::Four(IndexBuilder::default()),
        };
        Self { packing: Packing { divided: scale.divided }, keys }
    }

    pub(super) fn push(&mut self, key: Key) {
        of_any_width!(&mut self.keys, keys => keys.push(self.packing.pack(key)));
    }

    /// Sorts, which takes seconds for a large board.
    pub(super) fn finish(self) -> Ranks {
        let index = match self.keys {
            Width::Three(keys) => Width::Three(keys.finish()),
            Width::Four(keys) => Width::Four(keys.finish()),
            Width::Five(keys) => Width::Five(keys.finish()),
        };
        Ranks { packing: self.packing, index }
    }
}
