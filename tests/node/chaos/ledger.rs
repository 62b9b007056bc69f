//! What the nodes have said that they ran and acknowledged. No I/O.
//!
//! Every run of a closure has a number. It leaves that in its player, and reports the number that
//! it found there. So from the number in SQL, a player's whole true history can be walked back.

use std::{
    collections::{HashMap, HashSet},
    ops::Range,
};

use gamenode::PlayerId;

pub(super) type Run = i64;

#[derive(Default)]
pub(super) struct Ledger {
    steps: HashMap<(PlayerId, Run), Step>,
    acknowledged: Vec<Promise>,
    /// Their callers were told that nothing happened.
    refused: HashSet<Run>,
}

/// What a run did to one player.
pub(super) struct Step {
    pub(super) previous: Run,
    pub(super) gold: i64,
    /// A once-key, a receipt or a letter, which may be in all histories together only once.
    pub(super) key: Option<String>,
}

pub(super) enum Promise {
    Stored(Run),
    /// A letter was accepted, so some run must come to carry its key.
    Delivered(String),
}

/// A player as SQL has him.
pub(super) struct Stored {
    pub(super) id: PlayerId,
    pub(super) last_run: Run,
    pub(super) steps: i64,
    pub(super) gold: i64,
}

#[derive(Debug, Default, PartialEq)]
pub(super) struct Verdict {
    pub(super) acknowledged: usize,
    pub(super) lost: usize,
    /// Repeated keys and steps, and refused runs that took effect.
    pub(super) duplicated: usize,
    /// Trades that only one side has, and players whose rows or hashes disagree with their history.
    pub(super) torn: usize,
    /// How many of the keys in the histories begin with each letter.
    pub(super) keys: std::collections::BTreeMap<char, usize>,
    pub(super) trades: usize,
}

impl Ledger {
    pub(super) fn ran(&mut self, player: PlayerId, run: Run, step: Step) {
        self.steps.insert((player, run), step);
    }

    pub(super) fn acknowledge(&mut self, promise: Promise) {
        self.acknowledged.push(promise);
    }

    pub(super) fn refuse(&mut self, run: Run) {
        self.refused.insert(run);
    }

    pub(super) fn acknowledgements(&self) -> usize {
        self.acknowledged.len()
    }

    pub(super) fn refusals(&self) -> usize {
        self.refused.len()
    }

    /// Allows the loss of some acknowledgements, by their order.
    pub(super) fn forgive(&mut self, range: Range<usize>) {
        self.acknowledged.drain(range);
    }

    pub(super) fn judge(&self, players: &[Stored]) -> Verdict {
        let mut verdict = Verdict { acknowledged: self.acknowledged.len(), ..Verdict::default() };
        let (mut sides, mut keys) = (HashMap::<Run, usize>::new(), HashSet::new());
        for player in players {
            let (mut run, mut steps, mut gold) = (player.last_run, 0, 0);
            while let Some(step) = self.steps.get(&(player.id, run)) {
                *sides.entry(run).or_default() += 1;
                if let Some(key) = &step.key {
                    verdict.duplicated += usize::from(!keys.insert(key));
                    *verdict.keys.entry(key.chars().next().unwrap()).or_default() += 1;
                }
                (run, steps, gold) = (step.previous, steps + 1, gold + step.gold);
            }
            verdict.duplicated += (player.steps - steps).max(0) as usize;
            verdict.torn += usize::from((run, steps, gold) != (0, player.steps, player.gold));
        }
        let mut parties = HashMap::<Run, usize>::new();
        self.steps.keys().for_each(|(_, run)| *parties.entry(*run).or_default() += 1);
        verdict.torn += sides.iter().filter(|(run, sides)| parties[run] != **sides).count();
        verdict.trades = sides.values().filter(|sides| **sides > 1).count();
        verdict.duplicated += self.refused.iter().filter(|run| sides.contains_key(run)).count();
        let is_broken = |promise: &&Promise| match promise {
            Promise::Stored(run) => !sides.contains_key(run),
            Promise::Delivered(key) => !keys.contains(key),
        };
        verdict.lost = self.acknowledged.iter().filter(is_broken).count();
        verdict
    }
}

#[test]
fn the_ledger_sees_a_loss_a_repeat_and_a_torn_trade() {
    let mut ledger = Ledger::default();
    let step = |previous, key: Option<&str>| Step { previous, gold: 1, key: key.map(Into::into) };
    // Run 2 is overwritten by run 3, which repeats a key. Only player 1 has the trade, run 4.
    ledger.ran(1, 1, step(0, Some("receipt")));
    ledger.ran(1, 2, step(1, None));
    ledger.ran(1, 3, step(1, Some("receipt")));
    ledger.ran(1, 4, step(3, None));
    ledger.ran(2, 4, step(0, None));
    (1..=3).for_each(|run| ledger.acknowledge(Promise::Stored(run)));
    let verdict = ledger.judge(&[
        Stored { id: 1, last_run: 4, steps: 3, gold: 3 },
        Stored { id: 2, last_run: 0, steps: 0, gold: 0 },
    ]);
    assert_eq!((verdict.lost, verdict.duplicated, verdict.torn), (1, 1, 1));
}
