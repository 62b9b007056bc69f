//! A board of 10 million against one Redis zset, with uniform, skewed and heavily tied scores.
//!
//! Each case prints a line for each kind of score, and under its own name the worst of them.
//! Setting up takes most of the time, so the cases of one run share their measurements.

use std::{
    hint::black_box,
    path::Path,
    process::Command,
    sync::LazyLock,
    time::{Duration, Instant},
};

use gamenode::{Config, Node, starter::Hero};
use redis::{FromRedisValue, InfoDict, Pipeline};
use sea_orm::ConnectionTrait;

use crate::{
    Case,
    harness::{block_on, connect_sql, per_second, report_costs, report_rates, resident_bytes},
    servers::{RedisServer, run},
};

// No public call moves an entry without also storing it.
#[allow(dead_code, unused_imports, reason = "the library uses the rest")]
#[path = "../../src/board/index/mod.rs"]
mod index;

pub(crate) const CASES: &[Case] = &[
    ("rank", |name| rates(name, |at| (QUERIES[at].0, REDIS[at].ranks))),
    ("top100", |name| rates(name, |at| (QUERIES[at].1, REDIS[at].tops))),
    ("score", |name| rates(name, |at| (CHURN[at].0, REDIS[at].moves))),
    ("rank-memory", memory),
];

const PLAYERS: u64 = 10_000_000;
const DURATION: Duration = Duration::from_secs(1);
pub(crate) const PIPELINE: u64 = 1000;
/// Makes this program churn one index and print the outcome, with no other memory in the way.
const CHURN_VARIABLE: &str = "GAMENODE_BENCH_CHURN";

/// Each makes a score of a random 32-bit `h`, in SQL and in Rust.
type Spread = (&'static str, &'static str, fn(u64) -> u64);
const SPREADS: [Spread; 3] = [
    ("uniform", "h % 1000000000", |h| h % 1_000_000_000),
    ("skewed", "10000000000000 / (h + 1)", |h| 10_000_000_000_000 / (h + 1)),
    ("tied", "h % 8", |h| h % 8),
];
#[cfg(feature = "serve")]
pub(crate) const UNIFORM: Spread = SPREADS[0];
const SCATTER: (u64, u64) = (2_654_435_761, 4_294_967_291);

/// Own ranks and tops a second.
static QUERIES: LazyLock<[(f64, f64); 3]> = LazyLock::new(|| SPREADS.map(ask_node));
/// Moves a second, and bytes an entry afterwards.
static CHURN: LazyLock<[(f64, f64); 3]> = LazyLock::new(|| SPREADS.map(churn_in_child));
static REDIS: LazyLock<[Baseline; 3]> = LazyLock::new(|| SPREADS.map(ask_redis));

pub(crate) struct Baseline {
    pub(crate) ranks: f64,
    tops: f64,
    moves: f64,
    bytes: f64,
}

fn rates(name: &str, measured: fn(usize) -> (f64, f64)) {
    report(name, measured, |(ours, baseline)| ours / baseline, report_rates);
}

fn memory(name: &str) {
    if let Ok(spread) = std::env::var(CHURN_VARIABLE) {
        return churn(SPREADS.into_iter().find(|known| known.0 == spread).unwrap());
    }
    let print = |name: &str, ours, baseline| report_costs(name, "B", ours, baseline);
    report(name, |at| (CHURN[at].1, REDIS[at].bytes), |(ours, baseline)| baseline / ours, print);
}

fn report(
    name: &str,
    measured: fn(usize) -> (f64, f64),
    ratio: fn((f64, f64)) -> f64,
    print: fn(&str, f64, f64),
) {
    let all = [0, 1, 2].map(measured);
    for ((spread, ..), (ours, baseline)) in SPREADS.iter().zip(all) {
        print(&format!("  {spread}"), ours, baseline);
    }
    let worst = all.into_iter().min_by(|a, b| ratio(*a).total_cmp(&ratio(*b))).unwrap();
    print(name, worst.0, worst.1);
}

fn first_score((.., score): Spread, id: u64) -> u64 {
    score(id * SCATTER.0 % SCATTER.1)
}

pub(crate) fn any_player() -> u64 {
    fastrand::u64(1..=PLAYERS)
}

/// Repeats `batch`, which makes [`PIPELINE`] operations, and returns how many it made a second.
pub(crate) fn rate(mut batch: impl FnMut()) -> f64 {
    let (started, mut done) = (Instant::now(), 0);
    while started.elapsed() < DURATION {
        batch();
        done += PIPELINE;
    }
    per_second(done, started)
}

/// The index answers alike on any store, and SQLite takes the rows fastest.
pub(crate) fn filled_node(spread: Spread, file: &Path) -> Node {
    let start = || Node::builder(Config::embedded(file)).players::<Hero>().start().wait().unwrap();
    start().shutdown().wait().unwrap();
    let ((_, score, _), (factor, modulus)) = (spread, SCATTER);
    let fill = format!(
        "PRAGMA journal_mode = OFF; PRAGMA synchronous = OFF; \
         WITH RECURSIVE ids(id) AS (SELECT 1 UNION ALL SELECT id + 1 FROM ids LIMIT {PLAYERS}) \
         INSERT INTO game_ranking (board, season, player, score, reached) \
         SELECT 'points', 1, id, {score}, id FROM (SELECT id, id * {factor} % {modulus} h FROM ids)"
    );
    block_on(async {
        let database = connect_sql(&format!("sqlite://{}", file.display()), 1).await;
        database.execute_unprepared(&fill).await.unwrap();
        database.close().await.unwrap();
    });
    let node = start();
    node.board("points").unwrap().loaded().wait().unwrap();
    node
}

fn ask_node(spread: Spread) -> (f64, f64) {
    let folder = tempfile::tempdir().unwrap();
    let node = filled_node(spread, &folder.path().join("game.db"));
    let board = node.board("points").unwrap();

    let place = |id: u64| board.place(id.cast_signed()).wait().unwrap().unwrap();
    let checked = any_player();
    let order = |id| (std::cmp::Reverse(first_score(spread, id)), id);
    let ahead = (1..=PLAYERS).filter(|id| order(*id) < order(checked)).count();
    assert_eq!(place(checked).rank, ahead as u64 + 1);

    let ranks = rate(|| (0..PIPELINE).for_each(|_| _ = black_box(place(any_player()))));
    let top = || assert_eq!(black_box(board.places(0, 100).wait().unwrap()).len(), 100);
    let tops = rate(|| (0..PIPELINE).for_each(|_| top()));
    node.shutdown().wait().unwrap();
    (ranks, tops)
}

fn churn_in_child((spread, ..): Spread) -> (f64, f64) {
    let mut child = Command::new(std::env::current_exe().unwrap());
    let output = run(child.arg("rank-memory").env(CHURN_VARIABLE, spread));
    let (moves, bytes) = output.trim().split_once(' ').unwrap();
    (moves.parse().unwrap(), bytes.parse().unwrap())
}

/// Loads an index as a node does, and then moves as many entries as it has.
fn churn(spread: Spread) {
    let before = resident_bytes();
    let mut builder = index::IndexBuilder::<3>::default();
    (1..=PLAYERS).for_each(|id| builder.push([!first_score(spread, id), id, id]));
    let (mut index, started) = (builder.finish(), Instant::now());
    for reached in PLAYERS..2 * PLAYERS {
        index.set([!spread.2(fastrand::u32(..).into()), reached, any_player()]);
    }
    let moves = per_second(PLAYERS, started);
    println!("{moves} {}", (resident_bytes() - before) / index.len() as f64);
}

/// The kindest zset: members are bare ids, so it does not even rank ties by time.
pub(crate) fn ask_redis(spread: Spread) -> Baseline {
    let server = RedisServer::start();
    let mut redis = redis::Client::open(server.url()).unwrap().get_connection().unwrap();
    let mut entries: Vec<_> = (1..=PLAYERS).map(|id| (first_score(spread, id), id)).collect();
    entries.sort_unstable_by(|a, b| b.cmp(a));
    for entries in entries.chunks(10_000) {
        redis::cmd("ZADD").arg("board").arg(entries).exec(&mut redis).unwrap();
    }

    fn pipelined<T: FromRedisValue>(
        redis: &mut redis::Connection,
        add: impl Fn(&mut Pipeline),
    ) -> f64 {
        rate(|| {
            let mut pipeline = Pipeline::with_capacity(PIPELINE as usize);
            (0..PIPELINE).for_each(|_| add(&mut pipeline));
            black_box(pipeline.query::<Vec<T>>(redis).unwrap());
        })
    }
    let ranks = pipelined::<u64>(&mut redis, |calls| _ = calls.zrevrank("board", any_player()));
    let tops = pipelined::<Vec<(u64, f64)>>(&mut redis, |calls| {
        calls.zrevrange_withscores("board", 0, 99);
    });
    let moves = pipelined::<u8>(&mut redis, |calls| {
        calls.zadd("board", any_player(), spread.2(fastrand::u32(..).into()));
    });
    let info: InfoDict = redis::cmd("INFO").arg("memory").query(&mut redis).unwrap();
    let bytes = info.get::<f64>("used_memory_rss").unwrap() / PLAYERS as f64;
    Baseline { ranks, tops, moves, bytes }
}
