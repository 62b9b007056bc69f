//! Queries and updates of the counted B+tree.

use super::arena::{Arena, NO_NODE, NodeId};
use super::leaf_map::{LeafMap, Tag};
use super::node::{Branch, Child, Keys, id_of};

/// A counted B+tree of keys of `N` words, in nodes of width `W`.
#[derive(Default)]
pub(crate) struct Tree<const N: usize, const W: usize> {
    pub(super) leaves: Arena<Keys<N, W>>,
    pub(super) branches: Arena<Branch<N, W>>,
    pub(super) leaf_map: LeafMap,
    /// A branch, unless the tree is empty: then it has no nodes and the map has no shards.
    pub(super) root: NodeId,
    /// The root's level. Leaves are level 0.
    pub(super) height: usize,
    pub(super) len: u32,
}

impl<const N: usize, const W: usize> Tree<N, W> {
    /// How many keys there are.
    pub(crate) fn len(&self) -> usize {
        self.len as usize
    }

    /// Inserts or moves the key's id, and returns its former key.
    pub(crate) fn set(&mut self, key: [u64; N]) -> Option<[u64; N]> {
        if self.len == 0 {
            self.plant();
        }
        let tag = self.leaf_map.tag(id_of(&key));
        // The map entry, the target and the source are likely out of cache: fetch them together.
        self.leaf_map.warm(std::iter::once(tag));
        let (target, _) = self.descend(&key);
        self.leaves[target].warm();
        let Some((source, place)) = self.locate(id_of(&key), tag) else {
            self.len = self.len.checked_add(1).expect("an index holds fewer than 2^32 keys");
            self.leaf_map.insert(tag, target);
            self.put(target, key);
            self.balance(target);
            return None;
        };
        let former = self.take(source, place);
        self.put(target, key);
        if source != target {
            self.leaf_map.relocate(tag, source, target);
            self.balance(target);
            // Balancing the target may have merged the source away.
            if self.leaves.len_of(source) > 0 {
                self.balance(source);
            }
        }
        Some(former)
    }

    /// Removes the id, and returns its key.
    pub(crate) fn remove(&mut self, id: u64) -> Option<[u64; N]> {
        let tag = self.leaf_map.tag(id);
        let (leaf, place) = self.locate(id, tag)?;
        let key = self.take(leaf, place);
        self.leaf_map.remove(tag, leaf);
        self.len -= 1;
        if self.len == 0 {
            *self = Self::default();
        } else {
            self.balance(leaf);
        }
        Some(key)
    }

    /// How many keys are before the id's key, and that key.
    pub(crate) fn find(&self, id: u64) -> Option<(usize, [u64; N])> {
        let (leaf, place) = self.locate(id, self.leaf_map.tag(id))?;
        let mut position = place;
        let mut link = self.leaves.links[leaf];
        while link.parent != NO_NODE {
            position += self.branches[link.parent].starts[usize::from(link.slot)] as usize;
            link = self.branches.links[link.parent];
        }
        Some((position, self.leaves[leaf].0[place]))
    }

    /// How many keys are less than `key`, which need not be present.
    pub(crate) fn count_before(&self, key: &[u64; N]) -> usize {
        if self.len == 0 {
            return 0;
        }
        let (leaf, before_leaf) = self.descend(key);
        before_leaf + self.leaves[leaf].count_before(key)
    }

    /// The keys from `position` on, ascending. Empty past the end.
    pub(crate) fn iter_from(&self, mut position: usize) -> impl Iterator<Item = &[u64; N]> + '_ {
        std::iter::from_fn(move || {
            let keys = self.rest_of_leaf(position)?;
            position += keys.len();
            Some(keys)
        })
        .flatten()
    }

    pub(super) fn keys_of(&self, leaf: NodeId) -> &[[u64; N]] {
        &self.leaves[leaf].0[..self.leaves.len_of(leaf)]
    }

    /// The keys from `position` to the end of its leaf.
    fn rest_of_leaf(&self, position: usize) -> Option<&[[u64; N]]> {
        let mut position = u32::try_from(position).ok().filter(|&position| position < self.len)?;
        let mut node = self.root;
        for _ in 0..self.height {
            let branch = &self.branches[node];
            let slot = branch.slot_at(position);
            position -= branch.starts[slot];
            node = branch.nodes[slot];
        }
        Some(&self.keys_of(node)[position as usize..])
    }

    /// The leaf where `key` belongs, and how many keys are before that leaf.
    fn descend(&self, key: &[u64; N]) -> (NodeId, usize) {
        (0..self.height).fold((self.root, 0), |(node, before), _| {
            let branch = &self.branches[node];
            let slot = branch.bounds.count_before(key);
            (branch.nodes[slot], before + branch.starts[slot] as usize)
        })
    }

    /// The leaf that holds the id's key, and the key's place in it.
    fn locate(&self, id: u64, tag: Tag) -> Option<(NodeId, usize)> {
        if self.len == 0 {
            return None;
        }
        self.leaf_map.candidates(tag).find_map(|leaf| {
            self.leaves[leaf].warm();
            Some((leaf, self.leaves[leaf].place_of(id, self.leaves.len_of(leaf))?))
        })
    }

    /// Gives an empty tree its first leaf.
    fn plant(&mut self) {
        self.leaf_map.reserve(0);
        let node = self.leaves.allocate();
        self.raise_root(&[Child { node, count: 0, bound: Keys::<N, W>::GREATEST }]);
    }

    fn put(&mut self, leaf: NodeId, key: [u64; N]) {
        let len = self.leaves.len_of(leaf);
        self.leaves[leaf].insert(key, len);
        self.add_to_counts(leaf, 1);
    }

    fn take(&mut self, leaf: NodeId, place: usize) -> [u64; N] {
        let len = self.leaves.len_of(leaf);
        self.add_to_counts(leaf, -1);
        self.leaves[leaf].remove(place, len)
    }

    fn add_to_counts(&mut self, leaf: NodeId, change: i16) {
        let link = &mut self.leaves.links[leaf];
        link.len = link.len.wrapping_add_signed(change);
        let mut link = *link;
        while link.parent != NO_NODE {
            self.branches[link.parent].add_to_count(link.slot, change.into());
            link = self.branches.links[link.parent];
        }
    }
}
