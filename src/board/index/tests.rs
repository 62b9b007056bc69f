//! Every operation against a sorted `Vec`, with the tree's invariants checked along the way.

use std::collections::HashMap;

use fastrand::Rng;

use super::arena::NO_NODE;
use super::builder::Builder;
use super::node::{Child, id_of};
use super::tree::Tree;
use super::{Index, IndexBuilder};

/// Names the seed when a test fails.
struct Seed(u64);

impl Drop for Seed {
    fn drop(&mut self) {
        if std::thread::panicking() {
            eprintln!("failed with seed {}", self.0);
        }
    }
}

/// A tree and the plain model that it must agree with.
#[derive(Default)]
struct Pair<const N: usize, const W: usize> {
    tree: Tree<N, W>,
    sorted: Vec<[u64; N]>,
    by_id: HashMap<u64, [u64; N]>,
}

impl<const N: usize, const W: usize> Pair<N, W> {
    fn built_from(mut keys: Vec<[u64; N]>) -> Self {
        let mut builder = Builder::default();
        keys.iter().for_each(|&key| builder.push(key));
        keys.sort_unstable();
        let by_id = keys.iter().map(|key| (id_of(key), *key)).collect();
        Self { tree: builder.finish(), sorted: keys, by_id }
    }

    fn position(&self, key: &[u64; N]) -> usize {
        self.sorted.partition_point(|other| other < key)
    }

    fn forget(&mut self, id: u64) -> Option<[u64; N]> {
        let key = self.by_id.remove(&id)?;
        Some(self.sorted.remove(self.position(&key)))
    }

    fn set(&mut self, key: [u64; N]) {
        assert_eq!(self.tree.set(key), self.forget(id_of(&key)));
        self.sorted.insert(self.position(&key), key);
        self.by_id.insert(id_of(&key), key);
    }

    fn remove(&mut self, id: u64) {
        assert_eq!(self.tree.remove(id), self.forget(id));
    }

    fn check_queries(&self, key: &[u64; N], position: usize) {
        assert_eq!(self.tree.len(), self.sorted.len());
        assert_eq!(self.tree.count_before(key), self.position(key));
        let found = self.by_id.get(&id_of(key)).map(|key| (self.position(key), *key));
        assert_eq!(self.tree.find(id_of(key)), found);
        let expected = self.sorted.iter().skip(position).take(10);
        assert!(self.tree.iter_from(position).take(10).eq(expected));
    }

    /// Checks every key and node.
    fn check_all(&self) {
        let tree = &self.tree;
        assert!(tree.iter_from(0).eq(&self.sorted));
        assert_eq!(tree.leaf_map.len(), self.sorted.len());
        for (position, key) in self.sorted.iter().enumerate() {
            assert_eq!(tree.find(id_of(key)), Some((position, *key)));
            assert_eq!(tree.count_before(key), position);
        }
        if self.sorted.is_empty() {
            assert_eq!(tree.height, 0);
            return;
        }
        assert_eq!(tree.branches.links[tree.root].parent, NO_NODE);
        let root = Child { node: tree.root, count: tree.len, bound: [u64::MAX; N] };
        self.check_node(tree.height, root, &mut None);
    }

    fn check_node(&self, level: usize, this: Child<N>, floor: &mut Option<[u64; N]>) {
        let tree = &self.tree;
        let is_padded =
            |keys: &[[u64; N]]| !keys.is_empty() && keys.iter().all(|key| *key == [u64::MAX; N]);
        if level == 0 {
            let keys = tree.keys_of(this.node);
            assert_eq!(keys.len(), this.count as usize);
            assert!(*floor < Some(keys[0]) && keys[keys.len() - 1] <= this.bound);
            assert!(is_padded(&tree.leaves[this.node].0[keys.len()..]));
            *floor = Some(this.bound);
            return;
        }
        let children: Vec<_> = tree.children_of(this.node).collect();
        assert!(children.len() > 1 || tree.height == 1);
        assert_eq!(children.iter().map(|child| child.count).sum::<u32>(), this.count);
        assert_eq!(children[children.len() - 1].bound, this.bound);
        assert!(is_padded(&tree.branches[this.node].bounds.0[children.len()..]));
        let links = if level == 1 { &tree.leaves.links } else { &tree.branches.links };
        for (slot, child) in (0..).zip(children) {
            assert_eq!((links[child.node].parent, links[child.node].slot), (this.node, slot));
            self.check_node(level - 1, child, floor);
        }
    }
}

/// A key of one of `players`. The seed picks the kind of ids and of scores.
fn random_key<const N: usize>(rng: &mut Rng, seed: u64, players: u64, step: u64) -> [u64; N] {
    let mut key = std::array::from_fn(|_| match seed % 5 {
        0 => rng.u64(..),
        1 => rng.u64(..3),
        2 => step,
        3 => u64::MAX - step,
        _ => [0, u64::MAX][rng.usize(..2)],
    });
    let player = rng.u64(..players);
    key[N - 1] = [player, player << 40, u64::MAX - player][seed as usize % 3];
    key
}

/// Grows a tree, churns it and drains it, and returns the height that it reached.
fn live_through<const N: usize, const W: usize>(seed: u64, players: u64) -> usize {
    let _seed = Seed(seed);
    let mut rng = Rng::with_seed(seed);
    let mut pair = Pair::<N, W>::default();
    let mut height = 0;
    for step in 0..players * 6 {
        let key = random_key(&mut rng, seed, players, step);
        let removal_percent = [0, 5, 40, 90, 90, 10][(step / players) as usize];
        if rng.u8(..100) < removal_percent {
            pair.remove(id_of(&key));
        } else {
            pair.set(key);
        }
        let probe = random_key(&mut rng, seed, players, step / 2);
        pair.check_queries(&probe, rng.usize(..pair.sorted.len() + 3));
        if step % (players / 2) == 0 {
            pair.check_all();
        }
        height = height.max(pair.tree.height);
    }
    while !pair.sorted.is_empty() {
        let len = pair.sorted.len();
        pair.remove(id_of(&pair.sorted[[0, len - 1, rng.usize(..len)][seed as usize / 2 % 3]]));
        if len.is_power_of_two() || len < 20 {
            pair.check_all();
        }
    }
    height
}

#[test]
fn narrow_trees_agree_with_a_sorted_vec() {
    for seed in 0..15 {
        assert!(live_through::<3, 8>(seed, 1_000) >= 3);
    }
    for seed in 15..20 {
        assert!(live_through::<4, 8>(seed, 700) >= 3);
        assert!(live_through::<5, 16>(seed, 700) >= 2);
    }
}

#[test]
fn tiny_trees_agree_with_a_sorted_vec() {
    for seed in 0..60 {
        assert!(live_through::<3, 8>(seed, 2 + seed) >= 1);
    }
}

#[test]
fn full_width_trees_agree_with_a_sorted_vec() {
    for seed in [1, 2] {
        assert!(live_through::<3, { super::NODE_WIDTH }>(seed, 6_000) >= 2);
    }
}

#[test]
fn built_trees_of_every_size_are_sound_and_take_updates() {
    for len in (0..130).chain([342, 343, 344, 392, 393, 3_000]) {
        let _seed = Seed(len);
        let mut rng = Rng::with_seed(len);
        let keys = (0..len).map(|id| [rng.u64(..9), rng.u64(..9), id]).collect();
        let mut pair = Pair::<3, 8>::built_from(keys);
        pair.check_all();
        for _ in 0..len {
            pair.set([rng.u64(..12), rng.u64(..), rng.u64(..len * 2)]);
            pair.remove(rng.u64(..len * 2));
        }
        pair.check_all();
    }
}

#[test]
fn the_leaf_map_keeps_every_id_when_it_is_sharded() {
    let mut pair = Pair::<3, 64>::built_from((0..16_000).map(|id| [0, id, id]).collect());
    (16_000..40_000).for_each(|id| pair.set([0, id, id]));
    pair.check_all();
    Pair::<3, 64>::built_from(pair.sorted.clone()).check_all();
    (500..40_000).rev().for_each(|id| pair.remove(id));
    pair.check_all();
}

#[test]
fn ids_with_equal_tags_stay_distinct() {
    let mut pair = Pair::<3, 8>::built_from((0..200).map(|id| [id, 0, id]).collect());
    let mut seen = HashMap::new();
    let (first, second) =
        (200..).find_map(|id| Some((seen.insert(pair.tree.leaf_map.tag(id), id)?, id))).unwrap();
    pair.set([5, 1, first]);
    pair.check_queries(&[5, 1, second], 0);
    pair.remove(second);
    for (score, id) in [(5, second), (150, first), (150, second), (70, second)] {
        pair.set([score, 1, id]);
        pair.check_all();
    }
    pair.remove(first);
    pair.check_all();
}

#[test]
fn churn_leaves_the_leaves_full_and_reuses_them() {
    const PLAYERS: u64 = 8_000;
    for seed in 0..4 {
        let _seed = Seed(seed);
        let mut rng = Rng::with_seed(seed);
        let mut index = Index::<3>::default();
        for step in 0..PLAYERS * 6 {
            index.set(random_key(&mut rng, seed, PLAYERS, step));
        }
        let places = index.leaves.capacity() * super::NODE_WIDTH;
        assert!(index.len() * 100 >= places * 78);
    }
}

#[test]
fn an_empty_index_answers_every_query() {
    fn shared<T: Send + Sync>(value: T) -> T {
        value
    }
    let mut index: Index<4> = shared(IndexBuilder::default().finish());
    assert_eq!((index.len(), index.find(0), index.remove(0)), (0, None, None));
    assert_eq!(index.count_before(&[u64::MAX; 4]), 0);
    assert_eq!(index.iter_from(0).next(), None);
    index.set([0; 4]);
    assert_eq!(index.find(u64::MAX), None);
    assert_eq!(index.iter_from(usize::MAX).next(), None);
}
