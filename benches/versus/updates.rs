//! Acknowledged updates of 100,000 online players: two columns, and a score on every fifth.
//!
//! Each side's time includes its last write-back, and SQL is then checked to have every update.

use std::{
    cell::RefCell,
    rc::Rc,
    sync::mpsc::{self, RecvTimeoutError},
    time::{Duration, Instant},
};

use gamenode::{Config, Node, Player, starter::Hero};
use redis::aio::MultiplexedConnection;
use sea_orm::{
    ConnectionTrait, DatabaseConnection, DatabaseTransaction, DbBackend, Statement,
    TransactionTrait, Value,
};

use crate::{
    Case,
    harness::{
        Servers, block_on, connect_redis, connect_sql, load, per_second, populate, report_costs,
        report_rates,
    },
};

pub(crate) const CASES: &[Case] = &[
    ("update-256", |name| throughput(name, 256)),
    ("update-4096", |name| throughput(name, 4096)),
    ("update-1", latency),
];

pub(crate) const PLAYERS: i64 = 100_000;
pub(crate) const DURATION: Duration = Duration::from_secs(15);
/// The longest that the node lets a change wait, and so the kindest interval for the baseline.
const WRITE_BACK_INTERVAL: Duration = Duration::from_secs(5);

pub(crate) struct Measured {
    pub(crate) per_second: f64,
    /// Of every 64th update.
    latencies: Vec<Duration>,
}

fn throughput(name: &str, in_flight: usize) {
    report_rates(name, ours(in_flight).per_second, by_hand(in_flight).per_second);
}

fn latency(name: &str) {
    let median_micros = |mut measured: Measured| {
        measured.latencies.sort();
        measured.latencies[measured.latencies.len() / 2].as_secs_f64() * 1e6
    };
    report_costs(name, "us", median_micros(ours(1)), median_micros(by_hand(1)));
}

/// Which player the update `number` changes, and the score that it submits.
pub(crate) fn workload(number: u64) -> (usize, Option<u32>) {
    let mut random = fastrand::Rng::with_seed(number);
    (random.usize(..PLAYERS as usize), number.is_multiple_of(5).then(|| random.u32(..1_000_000)))
}

/// Times `update` and then `finish`, and checks that SQL has every update.
async fn measure(
    servers: &Servers,
    in_flight: usize,
    update: impl AsyncFn(usize, Option<u32>) + 'static,
    finish: impl FnOnce(),
) -> Measured {
    let (started, latencies) = (Instant::now(), Rc::new(RefCell::new(Vec::new())));
    let samples = latencies.clone();
    let updates = load(in_flight, DURATION, async move |number| {
        let (player, score) = workload(number);
        let sampled = number.is_multiple_of(64).then(Instant::now);
        update(player, score).await;
        samples.borrow_mut().extend(sampled.map(|since| since.elapsed()));
    });
    let updates = updates.await;
    finish();
    let per_second = per_second(updates, started);

    check_sql(servers, updates).await;
    Measured { per_second, latencies: latencies.take() }
}

pub(crate) async fn check_sql(servers: &Servers, updates: u64) {
    let sql = connect_sql(&servers.mysql.url(), 1).await;
    let sum =
        Statement::from_string(DbBackend::MySql, "SELECT CAST(SUM(exp) AS UNSIGNED) FROM player");
    assert_eq!(sql.query_one_raw(sum).await.unwrap().unwrap().try_get_by_index(0), Ok(updates));
}

/// The starter game with only its `points` board, so that both sides move a score equally often.
pub(crate) fn start_node(mut config: Config) -> Node {
    config.boards.retain(|name, _| name == "points");
    let node = Node::builder(config).players::<Hero>().start().wait().unwrap();
    populate(&node.players(), PLAYERS, |id| {
        Hero::new(format!("{id:08}"), format!("Hero {id}")).with_id(id)
    });
    node
}

fn ours(in_flight: usize) -> Measured {
    let servers = Servers::start();
    let node = start_node(servers.config());
    let logins: Vec<_> = (1..=PLAYERS).map(|id| node.players::<Hero>().login(id)).collect();
    let online: Vec<Player<Hero>> = logins.into_iter().map(|login| login.wait().unwrap()).collect();
    node.flush().wait().unwrap();

    let update = async move |player: usize, score: Option<u32>| {
        let update = online[player].update_with(move |hero, tx| {
            hero.profile.exp += 1;
            hero.profile.gold += 3;
            score.map_or(Ok(()), |score| tx.submit("points", score))
        });
        update.await.unwrap();
    };
    block_on(measure(&servers, in_flight, update, || node.flush().wait().unwrap()))
}

/// State in memory, one pipeline for each update, and a thread that writes the dirty back.
pub(crate) fn by_hand(in_flight: usize) -> Measured {
    let servers = Servers::start();
    let mut config = servers.config();
    config.redis_url = None;
    start_node(config).shutdown().wait().unwrap();

    let (stop, stopped) = mpsc::channel::<()>();
    let (redis_url, sql_url) = (servers.redis.url(), servers.mysql.url());
    let writer = std::thread::spawn(move || {
        block_on(async {
            let (mut redis, sql) =
                (connect_redis(&redis_url).await, connect_sql(&sql_url, 1).await);
            let (mut due, mut running) = (Instant::now(), true);
            while running {
                due += WRITE_BACK_INTERVAL;
                running =
                    stopped.recv_timeout(due - Instant::now()) == Err(RecvTimeoutError::Timeout);
                write_back(&mut redis, &sql).await;
            }
            // An update that raced with the last round is still dirty.
            write_back(&mut redis, &sql).await;
        });
    });

    block_on(async {
        let redis = connect_redis(&servers.redis.url()).await;
        let online = (1..=PLAYERS).map(|id| (format!("player:{id}"), RefCell::new((0i64, 0i64))));
        let online: Vec<_> = online.collect();
        let update = async move |player: usize, score: Option<u32>| {
            let ((key, state), id) = (&online[player], player + 1);
            let (exp, gold) = state.replace_with(|(exp, gold)| (*exp + 1, *gold + 3));
            let mut commands = redis::Pipeline::with_capacity(3);
            commands.add_command(command("HSET", (key, "exp", exp + 1, "gold", gold + 3)));
            commands.add_command(command("SADD", ("dirty", id)));
            if let Some(score) = score {
                commands.add_command(command("ZADD", ("points", score, id)));
            }
            commands.exec_async(&mut redis.clone()).await.unwrap();
        };
        let finish = || {
            drop(stop);
            writer.join().unwrap();
        };
        measure(&servers, in_flight, update, finish).await
    })
}

/// Sized up front, so that adding arguments does not reallocate.
fn command(name: &str, arguments: impl redis::ToRedisArgs) -> redis::Cmd {
    let mut command = redis::Cmd::with_capacity(6, 64);
    command.arg(name).arg(arguments);
    command
}

async fn write_back(redis: &mut MultiplexedConnection, sql: &DatabaseConnection) {
    let mut dirty: Vec<i64> = command("SPOP", ("dirty", PLAYERS)).query_async(redis).await.unwrap();
    dirty.sort_unstable();
    let txn = sql.begin().await.unwrap();
    for ids in dirty.chunks(1000) {
        let mut reads = redis::pipe();
        for id in ids {
            reads.cmd("HMGET").arg(format!("player:{id}")).arg("exp").arg("gold");
        }
        let columns: Vec<(i64, i64)> = reads.query_async(redis).await.unwrap();
        let scores: Vec<Option<f64>> =
            command("ZMSCORE", ("points", ids)).query_async(redis).await.unwrap();

        let players = ids.iter().zip(columns).map(|(&id, (exp, gold))| {
            vec![id.into(), format!("{id:08}").into(), exp.into(), gold.into()]
        });
        let into = "player (id, account, nickname, exp, gold)";
        upsert(&txn, into, "(?,?,'',?,?)", "exp=VALUES(exp), gold=VALUES(gold)", players.collect())
            .await;
        let scores =
            ids.iter().zip(scores).filter_map(|(&id, score)| Some(vec![id.into(), score?.into()]));
        let into = "game_ranking (board, season, player, score, subscore, reached)";
        upsert(&txn, into, "('points',1,?,?,0,0)", "score=VALUES(score)", scores.collect()).await;
    }
    txn.commit().await.unwrap();
}

async fn upsert(
    txn: &DatabaseTransaction,
    into: &str,
    row: &str,
    set: &str,
    rows: Vec<Vec<Value>>,
) {
    if !rows.is_empty() {
        let all = vec![row; rows.len()].join(",");
        let text = format!("INSERT INTO {into} VALUES {all} ON DUPLICATE KEY UPDATE {set}");
        txn.execute_raw(Statement::from_sql_and_values(DbBackend::MySql, text, rows.concat()))
            .await
            .unwrap();
    }
}
