//! Times one operation through the async API and from a synchronous loop.

use std::{
    cell::Cell,
    collections::VecDeque,
    thread,
    time::{Duration, Instant},
};

use futures_util::{StreamExt, stream::FuturesUnordered};
use gamenode::{Node, Pending};

use super::{Rates, Shape, operations::NAMES};
use crate::harness::{block_on, load_time, per_second, stored_sum};

pub(super) const IN_FLIGHT: usize = 256;
pub(super) const DURATION: Duration = Duration::from_millis(400);
/// Letters are applied after their senders have been answered.
const PATIENCE: Duration = Duration::from_secs(60);

pub(super) struct Survey {
    pub(super) shape: Shape,
    label: String,
    node: Node,
    database_url: String,
    /// What the players' `exp` must add up to.
    exp: u64,
    pub(super) rates: Rates,
}

/// What the calls of an operation do to the players.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Effect {
    Nothing,
    /// Each adds 1 to somebody's `exp`.
    Exp,
    /// Each uses up one of this many players.
    Uses(u64),
}

/// Hands out the numbers of calls until the time is up.
struct Numbers {
    next: Cell<u64>,
    end: Cell<u64>,
    deadline: Instant,
}

impl Survey {
    pub(super) fn new(shape: Shape, label: &str, node: Node, database_url: String) -> Self {
        Self { shape, label: label.into(), node, database_url, exp: 0, rates: Vec::new() }
    }

    /// Prints a line. `call` and `check` get the number of the call, counted from 0.
    pub(super) fn line<T>(
        &mut self,
        operation: &'static str,
        effect: Effect,
        call: impl Fn(u64) -> Pending<T>,
        check: impl Fn(u64, T),
    ) {
        assert!(NAMES.split(' ').any(|name| name == operation));
        if !self.shape.wants(&self.label, operation) {
            return;
        }
        let most = if let Effect::Uses(players) = effect { players } else { u64::MAX };
        let (awaited, calls) = time(0, most / 2, |numbers| awaited(numbers, &call, &check));
        self.settle(effect, calls);
        let (looped, more) = time(calls, most, |numbers| looped(numbers, &call, &check));
        let settled = self.settle(effect, more);
        println!(
            "  {:<16} {operation:<12} async={awaited:>9.0}/s loop={looped:>9.0}/s \
             write-back={:>5}ms",
            self.label,
            settled.as_millis()
        );
        self.rates.push((operation, awaited.min(looped)));
    }

    /// Returns how long it took until SQL had exactly what the calls did.
    fn settle(&mut self, effect: Effect, calls: u64) -> Duration {
        self.exp += if effect == Effect::Exp { calls } else { 0 };
        let started = Instant::now();
        loop {
            self.node.flush().wait().unwrap();
            let flushed = started.elapsed();
            let stored = block_on(stored_sum(&self.database_url, "player", "exp"));
            if stored == self.exp {
                return flushed;
            }
            assert!(stored < self.exp && flushed < PATIENCE, "SQL has {stored} of {}", self.exp);
            thread::sleep(Duration::from_millis(20));
        }
    }
}

impl Numbers {
    fn take(&self) -> Option<u64> {
        let number = self.next.get();
        // Reading the clock takes longer than some calls.
        if number % 64 == 63 && Instant::now() > self.deadline {
            self.end.set(number);
        }
        (number < self.end.get()).then(|| self.next.replace(number + 1))
    }
}

/// Returns the rate and the count of the calls that `drive` made.
fn time(first: u64, end: u64, drive: impl FnOnce(&Numbers)) -> (f64, u64) {
    let started = Instant::now();
    let deadline = started + load_time(DURATION);
    let numbers = Numbers { next: first.into(), end: end.into(), deadline };
    drive(&numbers);
    let calls = numbers.next.get() - first;
    (per_second(calls, started), calls)
}

fn awaited<T>(numbers: &Numbers, call: &impl Fn(u64) -> Pending<T>, check: &impl Fn(u64, T)) {
    let caller = async || {
        while let Some(number) = numbers.take() {
            check(number, call(number).await.unwrap());
        }
    };
    block_on(FuturesUnordered::from_iter((0..IN_FLIGHT).map(|_| caller())).count());
}

/// As a game loop would, but it waits where that would go on to its next frame.
fn looped<T>(numbers: &Numbers, call: &impl Fn(u64) -> Pending<T>, check: &impl Fn(u64, T)) {
    let start = || numbers.take().map(|number| (number, call(number)));
    let mut in_flight: VecDeque<_> = std::iter::from_fn(start).take(IN_FLIGHT).collect();
    while let Some((number, mut pending)) = in_flight.pop_front() {
        check(number, pending.try_take().unwrap_or_else(|| pending.wait()).unwrap());
        in_flight.extend(start());
    }
}
