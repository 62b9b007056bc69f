//! What players notice of an outage or an overload. These cases have no baseline.

use std::{
    collections::VecDeque,
    process::Command,
    thread,
    time::{Duration, Instant},
};

use gamenode::{Node, Pending, Player, starter::Hero};
use sea_orm::{ConnectionTrait, DbBackend, Statement};

use crate::{
    Case,
    harness::{Servers, block_on, connect_sql, populate, resident_bytes},
    servers::run,
};

pub(crate) const CASES: &[Case] =
    &[("redis-down", redis_down), ("mysql-down", mysql_down), ("overload", overload)];

const PLAYERS: i64 = 100_000;
const UPDATES_PER_SECOND: f64 = 50_000.0;
const MYSQL_OUTAGE_SECONDS: u64 = 60;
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
        let mut config = servers.config();
        config.boards.retain(|name, _| name == "points");
        let node = Node::builder(config).players::<Hero>().start().wait().unwrap();
        populate(&node.players(), PLAYERS, |id| Hero::new(format!("{id:08}"), "").with_id(id));
        let logins: Vec<_> = (1..=PLAYERS).map(|id| node.players::<Hero>().login(id)).collect();
        let online = logins.into_iter().map(|login| login.wait().unwrap()).collect();
        node.flush().wait().unwrap();
        Self { online, node, servers, in_flight: VecDeque::new(), calls: 0, acknowledged: 0 }
    }

    /// Offers updates at a fixed rate, whatever becomes of them: two columns, and every fifth a score.
    fn play(&mut self, per_second: f64, seconds: u64) -> Tally {
        let (started, mut tally) = (Instant::now(), Tally::default());
        let mut next_look = started;
        while started.elapsed().as_secs() < seconds {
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
        let score = self.calls.is_multiple_of(5).then(|| fastrand::u32(..1_000_000));
        let (player, since) = (&self.online[fastrand::usize(..PLAYERS as usize)], Instant::now());
        let mut pending = player.update_with(move |hero, tx| {
            (hero.profile.exp, hero.profile.gold) = (hero.profile.exp + 1, hero.profile.gold + 3);
            score.map_or(Ok(()), |score| tx.submit("points", score))
        });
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
        let sum = "SELECT CAST(SUM(exp) AS UNSIGNED) FROM player";
        let stored = block_on(async {
            let sql = connect_sql(&self.servers.mysql.url(), 1).await;
            sql.query_one_raw(Statement::from_string(DbBackend::MySql, sum)).await
        });
        assert_eq!(stored.unwrap().unwrap().try_get_by_index(0), Ok(self.acknowledged));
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
            game.play(per_second, 3);
            game.signal_redis(signal);
            let Tally { acknowledged, refused, longest_wait, .. } = game.play(per_second, 5);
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
    let before = game.play(UPDATES_PER_SECOND, 3);
    game.servers.mysql.kill();
    let Tally { acknowledged, refused, longest_wait, peak_mib, .. } =
        game.play(UPDATES_PER_SECOND, MYSQL_OUTAGE_SECONDS);
    game.servers.mysql.restart();
    println!(
        "{name} seconds={MYSQL_OUTAGE_SECONDS} acknowledged={acknowledged} refused={refused} \
         longest_wait={longest_wait:.2?} memory={:.0}..{peak_mib:.0}MiB drained_in={:.2?}",
        before.peak_mib,
        game.finish()
    );
}

/// One thread cannot offer ten times what a healthy node takes. So Redis is killed, which leaves
/// the node only the rate of SQL's commits.
fn overload(name: &str) {
    let mut game = Game::start();
    game.servers.redis.kill();
    let capacity = game.play(1e7, 5).acknowledged as f64 / 5.0;
    println!("{name} capacity={capacity:.0}/s");
    for round in 1..=4 {
        let Tally { offered, acknowledged, refused, refusing, peak_mib, .. } =
            game.play(capacity * OVERLOAD_FACTOR, 5);
        println!(
            "{name} second={} offered={:.1}x acknowledged={}/s refused={}/s refusal={:.2}us \
             memory={peak_mib:.0}MiB",
            round * 5,
            offered as f64 / 5.0 / capacity,
            acknowledged / 5,
            refused / 5,
            refusing.as_secs_f64() * 1e6 / refused.max(1) as f64
        );
    }
    game.finish();
}
