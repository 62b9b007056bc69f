//! Acknowledged updates of 100,000 online players: two columns, and a score on every fifth.
//!
//! Each side's time includes its last write-back, and SQL is then checked to have every update.

use std::{
    cell::RefCell,
    rc::Rc,
    sync::LazyLock,
    time::{Duration, Instant},
};

use gamenode::{Config, Node, Pending, Player, PlayerId, starter::Hero};
use sqlx::{
    ConnectOptions, Connection, SqliteConnection,
    sqlite::{SqliteConnectOptions, SqliteJournalMode, SqliteSynchronous},
};

use crate::{
    Case,
    harness::{
        Servers, block_on, load, load_time, log_in, per_second, report_costs, report_rates,
        row_count, start_node, stored_sum,
    },
    pipeline::Pipeline,
};

pub(crate) const CASES: &[Case] = &[
    ("update-256", |name| throughput(name, 256)),
    ("update-4096", |name| throughput(name, 4096)),
    ("update-1", latency),
    ("update-embedded", embedded),
];

pub(crate) static PLAYERS: LazyLock<PlayerId> = LazyLock::new(|| row_count(100_000));
pub(crate) const DURATION: Duration = Duration::from_secs(15);

/// The node, or a baseline.
pub(crate) trait Side: 'static {
    /// Resolves when the update is acknowledged.
    async fn update(&self, player: usize, score: Option<u32>) -> gamenode::Result<()>;
    /// Returns when SQL has every update.
    fn finish(&self);
}

pub(crate) struct Ours {
    online: Vec<Player<Hero>>,
    pub(crate) node: Node,
}

pub(crate) struct Measured {
    pub(crate) per_second: f64,
    /// Of every 64th update.
    latencies: Vec<Duration>,
}

impl Ours {
    pub(crate) fn start(config: Config) -> Self {
        let node = start_node(config, *PLAYERS);
        Self { online: log_in(&node, *PLAYERS), node }
    }
}

impl Side for Ours {
    fn update(
        &self,
        player: usize,
        score: Option<u32>,
    ) -> impl Future<Output = gamenode::Result<()>> {
        play(&self.online[player], score)
    }

    fn finish(&self) {
        self.node.flush().wait().unwrap();
    }
}

/// Which player the update `number` changes, and the score that it submits.
pub(crate) fn workload(number: u64) -> (usize, Option<u32>) {
    let mut random = fastrand::Rng::with_seed(number);
    (random.usize(..*PLAYERS as usize), number.is_multiple_of(5).then(|| random.u32(..1_000_000)))
}

pub(crate) fn play(player: &Player<Hero>, score: Option<u32>) -> Pending<()> {
    player.update_with(move |hero, tx| {
        hero.profile.exp += 1;
        hero.profile.gold += 3;
        score.map_or(Ok(()), |score| tx.submit("points", score))
    })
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

fn ours(in_flight: usize) -> Measured {
    let servers = Servers::start();
    block_on(measure(Ours::start(servers.config()), &servers.mysql.url(), in_flight))
}

pub(crate) fn by_hand(in_flight: usize) -> Measured {
    let servers = Servers::start();
    block_on(async {
        measure(Pipeline::start(&servers).await, &servers.mysql.url(), in_flight).await
    })
}

async fn measure(side: impl Side, database_url: &str, in_flight: usize) -> Measured {
    let (started, shared) = (Instant::now(), Rc::new((side, RefCell::new(Vec::new()))));
    let ((side, latencies), callers) = (&*shared, shared.clone());
    let updates = load(in_flight, load_time(DURATION), async move |number| {
        let ((side, latencies), (player, score)) = (&*callers, workload(number));
        let sampled = number.is_multiple_of(64).then(Instant::now);
        side.update(player, score).await.unwrap();
        latencies.borrow_mut().extend(sampled.map(|since| since.elapsed()));
    });
    let updates = updates.await;
    side.finish();
    let per_second = per_second(updates, started);

    assert_eq!(stored_sum(database_url, "player", "exp").await, updates);
    Measured { per_second, latencies: latencies.take() }
}

/// SQLite has one writer, so the baseline is fastest on one connection with no queue before it.
fn embedded(name: &str) {
    let folder = tempfile::tempdir().unwrap();
    let (our_file, file) = (folder.path().join("ours.db"), folder.path().join("baseline.db"));
    let [our_url, url] = [&our_file, &file].map(|file| format!("sqlite://{}", file.display()));
    let ours = block_on(measure(Ours::start(Config::embedded(our_file)), &our_url, 256));

    start_node(Config::embedded(&file), *PLAYERS).shutdown().wait().unwrap();
    let baseline = block_on(async {
        let options = SqliteConnectOptions::new()
            .filename(file)
            .journal_mode(SqliteJournalMode::Wal)
            .synchronous(SqliteSynchronous::Full)
            .pragma("cache_size", "-65536")
            .disable_statement_logging();
        let mut sqlite = options.connect().await.unwrap();
        let (time, started, mut updates) = (load_time(DURATION / 2), Instant::now(), 0);
        while started.elapsed() < time {
            play_in_sqlite(&mut sqlite, workload(updates)).await.unwrap();
            updates += 1;
        }
        let rate = per_second(updates, started);
        assert_eq!(stored_sum(&url, "player", "exp").await, updates);
        rate
    });
    report_rates(name, ours.per_second, baseline);
}

async fn play_in_sqlite(
    sqlite: &mut SqliteConnection,
    (player, score): (usize, Option<u32>),
) -> sqlx::Result<()> {
    let id = player as PlayerId + 1;
    let update = sqlx::query("UPDATE player SET exp = exp + 1, gold = gold + 3 WHERE id = ?");
    // One statement is a transaction by itself.
    let Some(score) = score else { return update.bind(id).execute(sqlite).await.map(drop) };
    let submit = "INSERT INTO game_ranking (board, season, player, score, subscore, reached) \
                  VALUES ('points', 1, ?, ?, 0, 0) ON CONFLICT DO UPDATE SET score = excluded.score";
    let mut txn = sqlite.begin().await?;
    update.bind(id).execute(&mut *txn).await?;
    sqlx::query(submit).bind(id).bind(score).execute(&mut *txn).await?;
    txn.commit().await
}
