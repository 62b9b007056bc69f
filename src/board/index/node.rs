//! Leaves and branches of width `W`, and the search within one.

use super::arena::{NO_NODE, NodeId};

const WORDS_PER_CACHE_LINE: usize = 8;

/// The id of the player whom a key belongs to.
pub(super) fn id_of<const N: usize>(key: &[u64; N]) -> u64 {
    key[N - 1]
}

/// `left < right`, without a jump for the processor to mispredict on tied words.
pub(super) fn is_less<const N: usize>(left: &[u64; N], right: &[u64; N]) -> bool {
    (0..N).rev().fold(false, |borrow, word| left[word].borrowing_sub(right[word], borrow).1)
}

/// Ascending keys, padded with the greatest key so that a search needs no length.
pub(super) struct Keys<const N: usize, const W: usize>(pub(super) [[u64; N]; W]);

impl<const N: usize, const W: usize> Default for Keys<N, W> {
    fn default() -> Self {
        Self([Self::GREATEST; W])
    }
}

impl<const N: usize, const W: usize> Keys<N, W> {
    pub(super) const GREATEST: [u64; N] = [u64::MAX; N];

    /// How many keys are less than `key`. The last place must hold padding.
    pub(super) fn count_before(&self, key: &[u64; N]) -> usize {
        // Two rounds of independent loads wait for memory twice; bisection would at each step.
        let stride = const { 1 << (W.ilog2() / 2) };
        const { assert!(W.is_power_of_two()) };
        let is_before = |place: usize| usize::from(is_less(&self.0[place], key));
        let groups: usize = (1..W / stride).map(|group| is_before(group * stride - 1)).sum();
        let start = groups * stride;
        start + (0..stride - 1).map(|offset| is_before(start + offset)).sum::<usize>()
    }

    /// Loads every cache line, so that the wait for them overlaps with other work.
    pub(super) fn warm(&self) {
        let words = self.0.as_flattened().iter();
        std::hint::black_box(words.step_by(WORDS_PER_CACHE_LINE).fold(0, |all, word| all ^ word));
    }

    /// The place of the id's key among the first `len`.
    pub(super) fn place_of(&self, id: u64, len: usize) -> Option<usize> {
        self.0.iter().position(|key| id_of(key) == id).filter(|&place| place < len)
    }

    /// Adds a key to the `len` that are present.
    pub(super) fn insert(&mut self, key: [u64; N], len: usize) {
        let place = self.count_before(&key);
        self.0.copy_within(place..len, place + 1);
        self.0[place] = key;
    }

    /// Takes a key from the `len` that are present.
    pub(super) fn remove(&mut self, place: usize, len: usize) -> [u64; N] {
        let key = self.0[place];
        self.0.copy_within(place + 1..=len, place);
        key
    }

    pub(super) fn assign(&mut self, keys: &[[u64; N]]) {
        let (used, padding) = self.0.split_at_mut(keys.len());
        used.copy_from_slice(keys);
        padding.fill(Self::GREATEST);
    }
}

/// What a branch knows of one child.
#[derive(Clone, Copy)]
pub(super) struct Child<const N: usize> {
    pub(super) node: NodeId,
    /// How many keys are under it.
    pub(super) count: u32,
    /// No key under it is greater, and every key after it is.
    pub(super) bound: [u64; N],
}

/// An inner node. A last child has the bound of its parent, and the root's is the greatest key.
pub(super) struct Branch<const N: usize, const W: usize> {
    /// How many keys are under the children before each slot. Spare slots hold the total.
    pub(super) starts: [u32; W],
    pub(super) nodes: [NodeId; W],
    pub(super) bounds: Keys<N, W>,
}

impl<const N: usize, const W: usize> Default for Branch<N, W> {
    fn default() -> Self {
        Self { starts: [0; W], nodes: [NO_NODE; W], bounds: Keys::default() }
    }
}

impl<const N: usize, const W: usize> Branch<N, W> {
    pub(super) fn child(&self, slot: usize) -> Child<N> {
        Child {
            node: self.nodes[slot],
            count: self.starts[slot + 1] - self.starts[slot],
            bound: self.bounds.0[slot],
        }
    }

    /// Replaces the children, of which there must be fewer than `W`, and returns their total.
    pub(super) fn assign(&mut self, children: &[Child<N>]) -> u32 {
        let mut total = 0;
        for (slot, child) in children.iter().enumerate() {
            self.starts[slot] = total;
            self.nodes[slot] = child.node;
            self.bounds.0[slot] = child.bound;
            total += child.count;
        }
        self.starts[children.len()..].fill(total);
        self.bounds.0[children.len()..].fill(Keys::<N, W>::GREATEST);
        total
    }

    /// Records that the child in `slot` gained or lost keys.
    pub(super) fn add_to_count(&mut self, slot: u16, change: i32) {
        // A masked pass over every slot compiles to a few vector instructions.
        for (start, other) in self.starts.iter_mut().zip(0..W as i32) {
            *start = start.wrapping_add_signed(change & -i32::from(other > slot.into()));
        }
    }

    /// The slot of the child that holds this branch's key number `position`.
    pub(super) fn slot_at(&self, position: u32) -> usize {
        self.starts.partition_point(|&start| start <= position) - 1
    }
}
