//! The directory and the moves without Redis: buckets split and merge while scores change.

use std::{collections::BTreeSet, ops::Range};

use fastrand::Rng;
use itertools::Itertools;

use super::directory::{Directory, cuts};
use crate::{
    board::{
        key::Key,
        moves::{Move, Moves},
    },
    fixtures::seeded,
};

const PLAYERS: usize = 24;
const KEYS_PER_PAGE: usize = 3;

type Zsets = Directory<BTreeSet<Key>>;

/// Takes the steps of the mirror, and lets scores change wherever that waits.
struct Model<'a> {
    random: &'a mut Rng,
    /// While it lasts, players keep moving.
    moves_left: u32,
    /// Few scores make many ties, and keys that come back.
    scores: Range<u64>,
    keys: [Option<Key>; PLAYERS],
    index: BTreeSet<Key>,
    moves: Moves,
    published: Zsets,
    building: Zsets,
    bounds: Vec<Key>,
    max_size: u64,
}

impl Model<'_> {
    fn play(&mut self) {
        for _ in 0..self.random.u32(..3).min(self.moves_left) {
            self.moves_left -= 1;
            let (player, score) =
                (self.random.usize(..PLAYERS), self.random.u64(self.scores.clone()));
            let new = Key { score, id: player as u64, ..Key::FIRST };
            let new = (self.random.u8(..8) > 0).then_some(new);
            let old = std::mem::replace(&mut self.keys[player], new);
            old.inspect(|old| _ = self.index.remove(old));
            self.index.extend(new);
            self.moves.record(player as i64, Move { old, new });
        }
    }

    fn write_moves(&mut self) {
        let moves = self.moves.take();
        for key in moves.passed {
            stage(&mut self.building, Move { old: Some(key), new: None });
        }
        for step in moves.players.into_values() {
            stage(&mut self.building, step);
            stage(&mut self.published, step);
        }
        let Directory { lows, buckets, .. } = &self.published;
        assert!(lows.is_empty() || buckets.iter().flatten().eq(&self.index));
    }

    fn replace(&mut self, old: Range<usize>) {
        let span = self.published.span(&old);
        let inner = self.bounds.iter().copied().filter(|bound| span.contains(bound));
        let edges = [span.start].into_iter().chain(inner).chain([span.end]).dedup();
        let mut lows = Vec::new();
        for (low, high) in edges.tuple_windows() {
            let keys = self.index.range(low..high).collect_vec();
            lows.push(low);
            lows.extend(cuts(0..keys.len() as u64, self.max_size).map(|cut| keys[cut as usize]));
        }
        self.play();
        let buckets = vec![BTreeSet::new(); lows.len()];
        self.building = Directory { lows, buckets, end: span.end };
        self.moves.copying = true;
        self.write_moves();

        let mut next = Some(span.start);
        while let Some(from) = next {
            self.play();
            let page = self.index.range(from..span.end).take(KEYS_PER_PAGE).copied().collect_vec();
            next = page.get(KEYS_PER_PAGE - 1).map(|last| last.successor());
            self.play();
            for key in page {
                stage(&mut self.building, Move { old: None, new: Some(key) });
            }
            if self.random.u8(..4) == 0 {
                self.write_moves();
            }
        }
        self.write_moves();
        self.play();
        self.moves.copying = false;
        self.published.splice(old, std::mem::replace(&mut self.building, Directory::empty()));
    }

    fn sizes(&self) -> Vec<u64> {
        self.published.buckets.iter().map(|zset| zset.len() as u64).collect()
    }

    /// Returns how many times buckets were built anew.
    fn tend(&mut self) -> usize {
        self.play();
        self.write_moves();
        let mut reshapes = 0;
        while let Some(old) = self.published.misfit(&self.sizes(), &self.bounds, self.max_size) {
            self.replace(old);
            reshapes += 1;
            assert!(reshapes < 200, "the buckets never come to rest");
        }
        reshapes
    }
}

fn stage(zsets: &mut Zsets, Move { old, new }: Move) {
    if let Some((key, bucket)) = old.zip(old.and_then(|key| zsets.route(key))) {
        zsets.buckets[bucket].remove(&key);
    }
    if let Some((key, bucket)) = new.zip(new.and_then(|key| zsets.route(key))) {
        zsets.buckets[bucket].insert(key);
    }
}

#[test]
fn in_any_schedule_the_buckets_hold_each_player_once_and_come_to_fit() {
    let (mut random, mut reshapes) = (seeded(), 0);
    for _ in 0..1000 {
        let mut model = Model {
            max_size: random.u64(2..12),
            random: &mut random,
            moves_left: 0,
            scores: 0..1,
            keys: [None; PLAYERS],
            index: BTreeSet::new(),
            moves: Moves::default(),
            published: Directory::empty(),
            building: Directory::empty(),
            bounds: Vec::new(),
        };
        model.replace(0..0);
        for _ in 0..3 {
            let lowest = model.random.u64(..8);
            (model.scores, model.moves_left) = (lowest..lowest + model.random.u64(1..6), 25);
            let bounds = (1..12).filter(|_| model.random.u8(..8) == 0);
            model.bounds = bounds.map(|score| Key { score, ..Key::FIRST }).collect();
            while model.moves_left > 0 {
                reshapes += model.tend();
            }
            model.tend();
            assert!(model.sizes().iter().all(|size| *size <= model.max_size));
            assert!(model.bounds.iter().all(|bound| model.published.lows.contains(bound)));
        }
    }
    assert!(reshapes > 3000);
}
