//! Bulk loading: sort once, then fill the tree level by level.

use super::balance::even_ranges;
use super::node::{Child, Keys, id_of};
use super::tree::Tree;

/// Collects keys for a [`Tree`].
#[derive(Default)]
pub(crate) struct Builder<const N: usize, const W: usize> {
    keys: Vec<[u64; N]>,
}

impl<const N: usize, const W: usize> Builder<N, W> {
    /// About what churn leaves in a node, so the first updates cost no more than later ones.
    const NODE_LEN: usize = W * 7 / 8;

    /// Adds a key, in any order. Its id must differ from that of every other key.
    pub(crate) fn push(&mut self, key: [u64; N]) {
        self.keys.push(key);
    }

    /// Builds the index.
    pub(crate) fn finish(self) -> Tree<N, W> {
        let mut tree = Tree::default();
        if self.keys.is_empty() {
            return tree;
        }
        tree.len = u32::try_from(self.keys.len()).expect("an index holds fewer than 2^32 keys");
        let mut children = self.into_leaves(&mut tree);
        Self::map_ids(&mut tree, &children);
        while children.len() >= W {
            tree.height += 1;
            children = even_ranges(children.len(), children.len().div_ceil(Self::NODE_LEN))
                .map(|range| {
                    let node = tree.branches.allocate();
                    tree.fill_branch(tree.height, node, &children[range])
                })
                .collect();
        }
        tree.raise_root(&children);
        tree
    }

    /// Fills leaves from the back, giving up the keys' memory as the leaves take theirs.
    fn into_leaves(self, tree: &mut Tree<N, W>) -> Vec<Child<N>> {
        let mut keys = self.keys;
        keys.sort_unstable();
        let count = keys.len().div_ceil(Self::NODE_LEN);
        let mut leaves = Vec::with_capacity(count);
        for range in even_ranges(keys.len(), count).rev() {
            let node = tree.leaves.allocate();
            leaves.push(tree.fill_leaf(node, &keys[range.start..]));
            keys.truncate(range.start);
            if keys.len() < keys.capacity() / 4 * 3 {
                keys.shrink_to_fit();
            }
        }
        leaves[0].bound = Keys::<N, W>::GREATEST;
        leaves.reverse();
        leaves
    }

    fn map_ids(tree: &mut Tree<N, W>, leaves: &[Child<N>]) {
        tree.leaf_map.reserve(tree.len());
        let mut tags = Vec::with_capacity(W);
        for leaf in leaves {
            tags.extend(tree.keys_of(leaf.node).iter().map(|key| tree.leaf_map.tag(id_of(key))));
            tree.leaf_map.warm(tags.iter().copied());
            tags.drain(..).for_each(|tag| tree.leaf_map.insert(tag, leaf.node));
        }
    }
}
