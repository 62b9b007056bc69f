//! Numbered nodes, stored so that growth never copies more than one chunk.

use std::ops::{Index, IndexMut};

/// A node's number in its [`Arena`].
pub(super) type NodeId = u32;

/// Stands for no node.
pub(super) const NO_NODE: NodeId = NodeId::MAX;

/// Where a node hangs in the tree, and how full it is.
///
/// Links are stored apart from nodes, so the walk to the root need not wait for a leaf to
/// arrive from memory.
#[derive(Clone, Copy)]
pub(super) struct Link {
    /// The branch above. In a released node, the next released node.
    pub(super) parent: NodeId,
    /// Which child of the parent this is.
    pub(super) slot: u16,
    /// How many keys or children the node has. Zero in a released node.
    pub(super) len: u16,
}

/// The nodes of one kind. Released nodes are used again before the arena grows.
pub(super) struct Arena<T> {
    /// An allocator rounds each chunk up, which costs little once they are megabytes.
    nodes: Chunks<T, 2048>,
    pub(super) links: Chunks<Link, 16_384>,
    first_released: NodeId,
}

impl<T> Default for Arena<T> {
    fn default() -> Self {
        Self { nodes: Chunks(Vec::new()), links: Chunks(Vec::new()), first_released: NO_NODE }
    }
}

impl<T: Default> Arena<T> {
    /// Returns an empty node with no parent.
    pub(super) fn allocate(&mut self) -> NodeId {
        let link = Link { parent: NO_NODE, slot: 0, len: 0 };
        let id = self.first_released;
        if id == NO_NODE {
            self.links.push(link);
            return self.nodes.push(T::default());
        }
        self.first_released = self.links[id].parent;
        self.links[id] = link;
        self.nodes[id] = T::default();
        id
    }

    pub(super) fn release(&mut self, id: NodeId) {
        self.links[id] = Link { parent: self.first_released, slot: 0, len: 0 };
        self.first_released = id;
    }

    /// Allocates or releases nodes in the middle of a group of siblings until it has `len`.
    ///
    /// An even deal then moves the fewest items between nodes.
    pub(super) fn resize_group(
        &mut self,
        group: impl Iterator<Item = NodeId>,
        len: usize,
    ) -> Vec<NodeId> {
        let mut group: Vec<_> = group.collect();
        while group.len() < len {
            group.insert(group.len() / 2, self.allocate());
        }
        while group.len() > len {
            self.release(group.remove(group.len() / 2));
        }
        group
    }

    /// How many nodes there are, in use or released.
    #[cfg(test)]
    pub(super) fn capacity(&self) -> usize {
        self.links.0.iter().map(Vec::len).sum()
    }

    /// How many keys or children the node has.
    pub(super) fn len_of(&self, id: NodeId) -> usize {
        self.links[id].len.into()
    }
}

impl<T> Index<NodeId> for Arena<T> {
    type Output = T;

    fn index(&self, id: NodeId) -> &T {
        &self.nodes[id]
    }
}

impl<T> IndexMut<NodeId> for Arena<T> {
    fn index_mut(&mut self, id: NodeId) -> &mut T {
        &mut self.nodes[id]
    }
}

/// A growing array in pieces of `LEN` items.
pub(super) struct Chunks<T, const LEN: usize>(Vec<Vec<T>>);

impl<T, const LEN: usize> Chunks<T, LEN> {
    fn push(&mut self, item: T) -> NodeId {
        if self.0.last().is_none_or(|chunk| chunk.len() == LEN) {
            // The first chunk grows by doubling, which keeps a small index small.
            let capacity = if self.0.is_empty() { 1 } else { LEN };
            self.0.push(Vec::with_capacity(capacity));
        }
        let last = self.0.len() - 1;
        let id = last * LEN + self.0[last].len();
        self.0[last].push(item);
        id as NodeId
    }
}

impl<T, const LEN: usize> Index<NodeId> for Chunks<T, LEN> {
    type Output = T;

    fn index(&self, id: NodeId) -> &T {
        &self.0[id as usize / LEN][id as usize % LEN]
    }
}

impl<T, const LEN: usize> IndexMut<NodeId> for Chunks<T, LEN> {
    fn index_mut(&mut self, id: NodeId) -> &mut T {
        &mut self.0[id as usize / LEN][id as usize % LEN]
    }
}
