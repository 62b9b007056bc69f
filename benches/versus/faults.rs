//! What players notice of an outage or an overload. These cases have no baseline.

use std::{
    collections::VecDeque,
    process::Command,
    thread,
    time::{Duration, Instant},
};

use gamenode::{Node, Pending, Player, starter::Hero};

use crate::{
    Case,
    harness::{Servers, block_on, load_time, log_in, resident_bytes, start_node, stored_sum},
    servers::run,
    updates::{PLAYERS, play, workload},
};

pub(crate) const CASES: &[Case] =
    &[("redis-down", redis_down), ("mysql-down", mysql_down), ("overload", overload)];

const UPDATES_PER_SECOND: f64 = 50_000.0;
const MYSQL_OUTAGE: Duration = Duration::from_secs(60);
const LEAD_IN: Duration = Duration::from_secs(3);
const ROUND: Duration = Duration::from_secs(5);
const OVERLOAD_FACTOR: f64 = 10.0;
/// How often a caller with nothing to do looks for answers.
const TICK: Duration = Duration::from_micros(500);

struct Game {
    online: Vec<Player<Hero>>,
    node: Node,
    servers: Servers,
    in_flight: VecDeque<(Instant, Pending<()>)>,
    calls: u64,
    acknowledged: u64,
}

#[derive(Default)]
struct Tally {
    offered: u64,
    acknowledged: u64,
    refused: u64,
    longest_wait: Duration,
    /// Of the calls that were refused at once.
    refusing: Duration,
    peak_mib: f64,
}

impl Game {
    fn start() -> Self {
        let servers = Servers::start();
        let node = start_node(servers.config(), *PLAYERS);
        let online = log_in(&node, *PLAYERS);
        Self { online, node, servers, in_flight: VecDeque::new(), calls: 0, acknowledged: 0 }
    }

    /// Offers updates at a fixed rate, whatever becomes of them: two columns, and every fifth a score.
    fn play(&mut self, per_second: f64, time: Duration) -> Tally {
        let time = load_time(time);
        let (started, mut tally) = (Instant::now(), Tally::default());
        let mut next_look = started;
        while started.elapsed() < time {
            let due = (started.elapsed().as_secs_f64() * per_second) as u64 - tally.offered;
            (0..due.min(1024)).for_each(|_| self.offer(&mut tally));
            while let Some(outcome) = self.in_flight.front_mut().and_then(|call| call.1.try_take())
            {
                let (since, _) = self.in_flight.pop_front().unwrap();
                tally.longest_wait = tally.longest_wait.max(since.elapsed());
                self.count(outcome, &mut tally);
            }
            if Instant::now() >= next_look {
                next_look += Duration::from_millis(100);
                tally.peak_mib = tally.peak_mib.max(resident_bytes() / f64::from(1 << 20));
            }
            if due < 1024 {
                thread::sleep(TICK);
            }
        }
        let oldest = self.in_flight.front().map(|(since, _)| since.elapsed());
        tally.longest_wait = tally.longest_wait.max(oldest.unwrap_or_default());
        tally
    }

    fn offer(&mut self, tally: &mut Tally) {
        (self.calls, tally.offered) = (self.calls + 1, tally.offered + 1);
        let ((player, score), since) = (workload(self.calls), Instant::now());
        let mut pending = play(&self.online[player], score);
        match pending.try_take() {
            Some(outcome) => {
                if outcome.is_err() {
                    tally.refusing += since.elapsed();
                }
                self.count(outcome, tally);
            }
            None => self.in_flight.push_back((since, pending)),
        }
    }

    fn count(&mut self, outcome: gamenode::Result<()>, tally: &mut Tally) {
        match outcome {
            Ok(()) => {
                tally.acknowledged += 1;
                self.acknowledged += 1;
            }
            Err(error) if error.is_retryable() => tally.refused += 1,
            Err(error) => panic!("{error:?}"),
        }
    }

    /// Waits for write-back, and checks that SQL has exactly the acknowledged updates.
    fn finish(mut self) -> Duration {
        let started = Instant::now();
        while let Some((_, pending)) = self.in_flight.pop_front() {
            self.count(pending.wait(), &mut Tally::default());
        }
        self.node.flush().wait().unwrap();
        let drained = started.elapsed();
        let stored = block_on(stored_sum(&self.servers.mysql.url(), "player", "exp"));
        assert_eq!(stored, self.acknowledged);
        drained
    }

    fn signal_redis(&self, signal: &str) {
        let command = format!("kill -{signal} {}", self.servers.redis.pid());
        run(Command::new("sh").args(["-c", &command]));
    }
}

/// A Redis that hangs is worse than one that has died, because only a time-out shows it.
fn redis_down(name: &str) {
    let mut game = Game::start();
    for (load, per_second) in [("light", 1000.0), ("busy", 10_000.0)] {
        for (fault, signal) in [("hung", "STOP"), ("killed", "KILL")] {
            game.play(per_second, LEAD_IN);
            // A fault of a Redis that the node has not gone back to would go unnoticed.
            while !game.servers.redis.cli(&["INFO", "commandstats"]).contains("cmdstat_xadd") {
                game.play(per_second, LEAD_IN);
            }
            game.signal_redis(signal);
            let Tally { acknowledged, refused, longest_wait, .. } = game.play(per_second, ROUND);
            println!(
                "{name} {fault} {load} offered={per_second}/s acknowledged={acknowledged} \
                 refused={refused} longest_wait={longest_wait:.2?}"
            );
            game.servers.redis.restart();
        }
    }
    game.finish();
}

fn mysql_down(name: &str) {
    let mut game = Game::start();
    let before = game.play(UPDATES_PER_SECOND, LEAD_IN);
    game.servers.mysql.kill();
    let Tally { acknowledged, refused, longest_wait, peak_mib, .. } =
        game.play(UPDATES_PER_SECOND, MYSQL_OUTAGE);
    game.servers.mysql.restart();
    println!(
        "{name} outage={:.0?} acknowledged={acknowledged} refused={refused} \
         longest_wait={longest_wait:.2?} memory={:.0}..{peak_mib:.0}MiB drained_in={:.2?}",
        load_time(MYSQL_OUTAGE),
        before.peak_mib,
        game.finish()
    );
}

/// One thread cannot offer ten times what a healthy node takes. So Redis is killed, which leaves
/// the node only the rate of SQL's commits.
fn overload(name: &str) {
    let mut game = Game::start();
    game.servers.redis.kill();
    // The node must first find out, and fill its queues.
    game.play(1e7, LEAD_IN);
    let rate = |count: u64| count as f64 / load_time(ROUND).as_secs_f64();
    let capacity = rate(game.play(1e7, ROUND).acknowledged);
    println!("{name} capacity={capacity:.0}/s");
    for round in 1..=4 {
        let Tally { offered, acknowledged, refused, refusing, peak_mib, .. } =
            game.play(capacity * OVERLOAD_FACTOR, ROUND);
        println!(
            "{name} round={round} offered={:.1}x acknowledged={:.0}/s refused={:.0}/s refusal={:.2}us \
             memory={peak_mib:.0}MiB",
            rate(offered) / capacity,
            rate(acknowledged),
            rate(refused),
            refusing.as_secs_f64() * 1e6 / refused.max(1) as f64
        );
    }
    game.finish();
}
