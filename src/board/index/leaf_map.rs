//! Which leaf holds an id, in 9 to 11 bytes an entry.
//!
//! An entry is 32 bits of the id's hash and a leaf. The id itself is only in the leaf, so a
//! look-up yields candidates to check there. Two ids with the same hash and leaf have equal
//! entries, and either entry serves either id.
//!
//! General hash tables double, which would leave up to half of this one empty. These shards
//! grow by a sixth, one at a time, and without reading any leaf.

use std::hash::BuildHasher;
use std::hint::black_box;

use foldhash::quality::RandomState;

use super::arena::{NO_NODE, NodeId};

/// A small map is one shard. Past this many entries it becomes `1 << SHARD_BITS` shards.
const UNSHARDED_MAX_LEN: usize = 16_384;
/// Enough that a shard of a 100-million-entry map is about half a megabyte.
const SHARD_BITS: u32 = 11;

const MIN_LOAD_PERCENT: usize = 33;
const RESIZED_LOAD_PERCENT: usize = 74;
const MAX_LOAD_PERCENT: usize = 87;

/// The part of an id's hash that the map keeps. Low bits pick the shard, high bits the place.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(super) struct Tag(u32);

#[derive(Clone, Copy, PartialEq)]
struct Entry {
    tag: Tag,
    leaf: NodeId,
}

impl Entry {
    const VACANT: Self = Self { tag: Tag(0), leaf: NO_NODE };

    fn is_occupied(&self) -> bool {
        self.leaf != NO_NODE
    }
}

#[derive(Default)]
pub(super) struct LeafMap {
    /// Seeded at random, so that nobody can choose ids that collide.
    hasher: RandomState,
    /// None, or a power of two of them.
    shards: Vec<Shard>,
}

impl LeafMap {
    /// Makes room for `len` entries in an empty map.
    pub(super) fn reserve(&mut self, len: usize) {
        let count = if len > UNSHARDED_MAX_LEN { 1 << SHARD_BITS } else { 1 };
        self.shards = (0..count).map(|_| Shard::with_room_for(len / count)).collect();
    }

    pub(super) fn tag(&self, id: u64) -> Tag {
        Tag(self.hasher.hash_one(id) as u32)
    }

    /// The leaves that may hold an id with this tag.
    pub(super) fn candidates(&self, tag: Tag) -> impl Iterator<Item = NodeId> {
        let shard = &self.shards[self.shard_of(tag)];
        shard.run(tag).filter(move |(_, entry)| entry.tag == tag).map(|(_, entry)| entry.leaf)
    }

    /// Loads these entries together, so that updates do not wait for memory one after another.
    pub(super) fn warm(&self, tags: impl Iterator<Item = Tag>) {
        black_box(tags.fold(0, |all, tag| {
            let shard = &self.shards[self.shard_of(tag)];
            all ^ shard.entries[shard.home(tag)].leaf
        }));
    }

    pub(super) fn insert(&mut self, tag: Tag, leaf: NodeId) {
        if let [only] = &self.shards[..]
            && only.len >= UNSHARDED_MAX_LEN
        {
            let only = self.shards.remove(0);
            self.reserve(only.len + 1);
            only.occupied().for_each(|entry| self.insert(entry.tag, entry.leaf));
        }
        self.shard_mut(tag).insert(Entry { tag, leaf });
    }

    /// Records that an id moved between leaves.
    pub(super) fn relocate(&mut self, tag: Tag, from: NodeId, to: NodeId) {
        let shard = self.shard_mut(tag);
        let place = shard.place_of(Entry { tag, leaf: from });
        shard.entries[place].leaf = to;
    }

    pub(super) fn remove(&mut self, tag: Tag, leaf: NodeId) {
        self.shard_mut(tag).remove(Entry { tag, leaf });
    }

    #[cfg(test)]
    pub(super) fn len(&self) -> usize {
        self.shards.iter().map(|shard| shard.occupied().count()).sum()
    }

    fn shard_of(&self, tag: Tag) -> usize {
        tag.0 as usize & (self.shards.len() - 1)
    }

    fn shard_mut(&mut self, tag: Tag) -> &mut Shard {
        let shard = self.shard_of(tag);
        &mut self.shards[shard]
    }
}

/// A linear-probing table of any size, never full.
struct Shard {
    entries: Box<[Entry]>,
    len: usize,
}

impl Shard {
    fn with_room_for(len: usize) -> Self {
        let capacity = len * 100 / RESIZED_LOAD_PERCENT + 4;
        Self { entries: vec![Entry::VACANT; capacity].into(), len: 0 }
    }

    fn home(&self, tag: Tag) -> usize {
        ((u64::from(tag.0) * self.entries.len() as u64) >> u32::BITS) as usize
    }

    fn after(&self, place: usize) -> usize {
        if place + 1 == self.entries.len() { 0 } else { place + 1 }
    }

    /// The entries from a tag's home to the next vacancy, with their places.
    fn run(&self, tag: Tag) -> impl Iterator<Item = (usize, Entry)> {
        std::iter::successors(Some(self.home(tag)), |&place| Some(self.after(place)))
            .map(|place| (place, self.entries[place]))
            .take_while(|(_, entry)| entry.is_occupied())
    }

    fn occupied(&self) -> impl Iterator<Item = Entry> {
        self.entries.iter().copied().filter(Entry::is_occupied)
    }

    fn place_of(&self, wanted: Entry) -> usize {
        let found = self.run(wanted.tag).find(|&(_, entry)| entry == wanted);
        found.expect("every key in a leaf has an entry").0
    }

    fn insert(&mut self, entry: Entry) {
        if (self.len + 1) * 100 > self.entries.len() * MAX_LOAD_PERCENT {
            self.resize();
        }
        self.occupy(entry);
    }

    fn occupy(&mut self, entry: Entry) {
        let mut place = self.home(entry.tag);
        while self.entries[place].is_occupied() {
            place = self.after(place);
        }
        self.entries[place] = entry;
        self.len += 1;
    }

    /// Closes the gap with later entries of the run, so that churn leaves no tombstones.
    fn remove(&mut self, entry: Entry) {
        let mut gap = self.place_of(entry);
        let mut place = self.after(gap);
        while self.entries[place].is_occupied() {
            let home = self.home(self.entries[place].tag);
            // Wrapped differences order the distances around the table, whatever its size.
            if place.wrapping_sub(home) >= place.wrapping_sub(gap) {
                self.entries[gap] = self.entries[place];
                gap = place;
            }
            place = self.after(place);
        }
        self.entries[gap] = Entry::VACANT;
        self.len -= 1;
        if (self.len + 4) * 100 < self.entries.len() * MIN_LOAD_PERCENT {
            self.resize();
        }
    }

    fn resize(&mut self) {
        let old = std::mem::replace(self, Self::with_room_for(self.len));
        old.occupied().for_each(|entry| self.occupy(entry));
    }
}
