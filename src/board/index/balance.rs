//! Keeps nodes nearly full.
//!
//! One rule covers splitting, sharing and merging. When a node is full or thin, the contents of
//! a window of siblings are dealt out evenly among as few nodes as leave each a little room.

use std::ops::Range;

use super::arena::{Link, NO_NODE, NodeId};
use super::node::{Child, Keys, id_of};
use super::tree::Tree;

/// Siblings dealt out together. More would give fuller nodes and slower updates.
const WINDOW_LEN: usize = 8;

/// Cuts `0..len` into `parts` ranges whose lengths differ by at most one.
pub(super) fn even_ranges(
    len: usize,
    parts: usize,
) -> impl DoubleEndedIterator<Item = Range<usize>> {
    let edge = move |part: usize| (len as u64 * part as u64 / parts as u64) as usize;
    (0..parts).map(move |part| edge(part)..edge(part + 1))
}

impl<const N: usize, const W: usize> Tree<N, W> {
    /// The least room that a node has after a deal.
    const ROOM: usize = W.div_ceil(16);
    /// A node with less than this is thin.
    const THIN_LEN: usize = W * 3 / 4;

    /// Restores the balance after a leaf gained or lost a key.
    pub(super) fn balance(&mut self, leaf: NodeId) {
        if !(Self::THIN_LEN..W).contains(&self.leaves.len_of(leaf)) {
            self.deal(0, self.leaves.links[leaf], Vec::new());
        }
    }

    /// Puts a new root above these nodes of the top level.
    pub(super) fn raise_root(&mut self, children: &[Child<N>]) {
        self.root = self.branches.allocate();
        self.height += 1;
        self.fill_branch(self.height, self.root, children);
    }

    /// Gives a leaf its keys, and describes it. The leaf map is the caller's to update.
    pub(super) fn fill_leaf(&mut self, node: NodeId, keys: &[[u64; N]]) -> Child<N> {
        self.leaves[node].assign(keys);
        self.leaves.links[node].len = keys.len() as u16;
        Child { node, count: keys.len() as u32, bound: keys[keys.len() - 1] }
    }

    /// Gives a branch of this level its children, and describes it.
    pub(super) fn fill_branch(
        &mut self,
        level: usize,
        node: NodeId,
        children: &[Child<N>],
    ) -> Child<N> {
        for (slot, child) in (0..).zip(children) {
            let link = self.link_mut(level - 1, child.node);
            (link.parent, link.slot) = (node, slot);
        }
        self.branches.links[node].len = children.len() as u16;
        let count = self.branches[node].assign(children);
        Child { node, count, bound: children[children.len() - 1].bound }
    }

    pub(super) fn children_of(&self, branch: NodeId) -> impl Iterator<Item = Child<N>> {
        let node = &self.branches[branch];
        (0..self.branches.len_of(branch)).map(|slot| node.child(slot))
    }

    fn link_mut(&mut self, level: usize, node: NodeId) -> &mut Link {
        match level {
            0 => &mut self.leaves.links[node],
            _ => &mut self.branches.links[node],
        }
    }

    /// Deals out the window around a full or thin node, then sees to the parent.
    ///
    /// A full branch has no place for its last child's count, so its children come in `overflow`.
    fn deal(&mut self, level: usize, link: Link, overflow: Vec<Child<N>>) {
        let sibling_count = self.branches.len_of(link.parent);
        let window_len = WINDOW_LEN.min(sibling_count);
        let start =
            usize::from(link.slot).saturating_sub(window_len / 2).min(sibling_count - window_len);
        let window = start..start + window_len;
        let total: usize = window
            .clone()
            .map(|slot| {
                let node = self.branches[link.parent].nodes[slot];
                usize::from(self.link_mut(level, node).len)
            })
            .sum();
        let parts = total.div_ceil(W - Self::ROOM);
        let len = usize::from(link.len);
        if parts == window_len && len < W && len + Self::ROOM > total / parts {
            // The siblings are about as thin, and too few to merge.
            return;
        }

        let mut siblings: Vec<_> = self.children_of(link.parent).collect();
        let old = &siblings[window.clone()];
        let mut new = match level {
            0 => self.deal_leaves(old, parts),
            _ => self.deal_branches(level, old, parts, &overflow),
        };
        new[parts - 1].bound = old[window_len - 1].bound;
        siblings.splice(window, new);
        self.replace_children(level + 1, link.parent, siblings);
    }

    fn deal_leaves(&mut self, old: &[Child<N>], parts: usize) -> Vec<Child<N>> {
        let mut keys = Vec::with_capacity(old.len() * W);
        let mut sources = Vec::with_capacity(old.len() * W);
        for child in old {
            keys.extend_from_slice(self.keys_of(child.node));
            sources.resize(keys.len(), child.node);
        }
        let mut moves = Vec::with_capacity(keys.len());
        let mut new = Vec::with_capacity(parts);
        let nodes = self.leaves.resize_group(old.iter().map(|child| child.node), parts);
        for (node, range) in nodes.into_iter().zip(even_ranges(keys.len(), parts)) {
            new.push(self.fill_leaf(node, &keys[range.clone()]));
            for place in range.filter(|&place| sources[place] != node) {
                moves.push((self.leaf_map.tag(id_of(&keys[place])), sources[place], node));
            }
        }
        self.leaf_map.warm(moves.iter().map(|&(tag, ..)| tag));
        for (tag, from, to) in moves {
            self.leaf_map.relocate(tag, from, to);
        }
        new
    }

    fn deal_branches(
        &mut self,
        level: usize,
        old: &[Child<N>],
        parts: usize,
        overflow: &[Child<N>],
    ) -> Vec<Child<N>> {
        let mut children = Vec::with_capacity(old.len() * W);
        for child in old {
            if self.branches.len_of(child.node) == W {
                children.extend_from_slice(overflow);
            } else {
                children.extend(self.children_of(child.node));
            }
        }
        let nodes = self.branches.resize_group(old.iter().map(|child| child.node), parts);
        nodes
            .into_iter()
            .zip(even_ranges(children.len(), parts))
            .map(|(node, range)| self.fill_branch(level, node, &children[range]))
            .collect()
    }

    /// Gives a branch the outcome of a deal below it, and balances it in turn.
    fn replace_children(&mut self, level: usize, branch: NodeId, children: Vec<Child<N>>) {
        if children.len() == W {
            if branch == self.root {
                self.raise_root(&[Child {
                    node: branch,
                    count: self.len,
                    bound: Keys::<N, W>::GREATEST,
                }]);
            }
            self.branches.links[branch].len = W as u16;
            return self.deal(level, self.branches.links[branch], children);
        }
        self.fill_branch(level, branch, &children);
        if branch != self.root {
            if children.len() < Self::THIN_LEN {
                self.deal(level, self.branches.links[branch], Vec::new());
            }
        } else if let [only] = children[..]
            && level > 1
        {
            self.branches.release(branch);
            self.branches.links[only.node].parent = NO_NODE;
            self.root = only.node;
            self.height -= 1;
        }
    }
}
