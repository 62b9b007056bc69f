//! What every case uses: servers, a population, a load of many callers, and the result line.

use std::{
    cell::Cell,
    rc::Rc,
    time::{Duration, Instant},
};

use gamenode::{Config, Node, Player, PlayerId, PlayerState, Players, starter::Hero};
use redis::{
    AsyncConnectionConfig, IntoConnectionInfo, aio::MultiplexedConnection, io::tcp::TcpSettings,
};
use sea_orm::{
    ConnectOptions, ConnectionTrait, Database, DatabaseConnection, DbBackend, Statement,
};
use tokio::task::LocalSet;

use crate::servers::{MySqlServer, RedisServer};

/// A MySQL with default durability and room for the data, and a stock Redis.
pub(crate) struct Servers {
    pub(crate) mysql: MySqlServer,
    pub(crate) redis: RedisServer,
}

impl Servers {
    pub(crate) fn start() -> Self {
        // MariaDB and MySQL name the size of the redo log differently.
        let sizes = [
            "--innodb-buffer-pool-size=2G",
            "--loose-innodb-log-file-size=512M",
            "--loose-innodb-redo-log-capacity=512M",
        ];
        Self { mysql: MySqlServer::start_with(&sizes), redis: RedisServer::start() }
    }

    /// The default settings, on these servers.
    pub(crate) fn config(&self) -> Config {
        let mut config = Config::default();
        config.database_url = self.mysql.url().parse().unwrap();
        config.redis_url = Some(self.redis.url().parse().unwrap());
        config
    }
}

/// A baseline's connection to Redis, tuned like the node's.
pub(crate) async fn connect_redis(url: &str) -> MultiplexedConnection {
    let tcp = TcpSettings::default().set_nodelay(true);
    let client = redis::Client::open(url.into_connection_info().unwrap().set_tcp_settings(tcp));
    let settings =
        AsyncConnectionConfig::new().set_response_timeout(None).set_pipeline_buffer_size(4096);
    client.unwrap().get_multiplexed_async_connection_with_config(&settings).await.unwrap()
}

/// A baseline's pool, without the logging and the pings that SeaORM has by default.
pub(crate) async fn connect_sql(url: &str, connections: u32) -> DatabaseConnection {
    let mut options = ConnectOptions::new(url);
    options.sqlx_logging(false).test_before_acquire(false).max_connections(connections);
    Database::connect(options).await.unwrap()
}

/// The sum of an integer column, as the database at `url` has it.
pub(crate) async fn stored_sum(url: &str, table: &str, column: &str) -> u64 {
    let sql = connect_sql(url, 1).await;
    let backend = sql.get_database_backend();
    let integer = if backend == DbBackend::MySql { "SIGNED" } else { "INTEGER" };
    let text = format!("SELECT CAST(SUM({column}) AS {integer}) FROM {table}");
    let row = sql.query_one_raw(Statement::from_string(backend, text)).await.unwrap();
    sql.close().await.unwrap();
    row.unwrap().try_get_by_index::<i64>(0).unwrap().cast_unsigned()
}

pub(crate) fn hero(id: PlayerId) -> Hero {
    Hero::new(format!("{id:08}"), format!("Hero {id}")).with_id(id)
}

/// The starter game with only its `points` board, so that both sides move a score equally often.
pub(crate) fn start_node(mut config: Config, players: PlayerId) -> Node {
    config.boards.retain(|name, _| name == "points");
    let node = Node::builder(config).players::<Hero>().start().wait().unwrap();
    populate(&node.players(), players, hero);
    node
}

/// Logs in the players 1 to `count`, and leaves nothing to be written.
pub(crate) fn log_in<S: PlayerState>(node: &Node, count: PlayerId) -> Vec<Player<S>> {
    let (players, mut online) = (node.players::<S>(), Vec::with_capacity(count as usize));
    for first in (1..=count).step_by(10_000) {
        let logins: Vec<_> =
            (first..=count.min(first + 9_999)).map(|id| players.login(id)).collect();
        online.extend(logins.into_iter().map(|login| login.wait().unwrap()));
    }
    node.flush().wait().unwrap();
    online
}

/// Creates the players 1 to `count`.
pub(crate) fn populate<S: PlayerState>(
    players: &Players<S>,
    count: PlayerId,
    make: impl Fn(PlayerId) -> S,
) {
    for first in (1..=count).step_by(10_000) {
        let created: Vec<_> =
            (first..=count.min(first + 9_999)).map(|id| players.create(make(id))).collect();
        for created in created {
            created.wait().unwrap();
        }
    }
}

/// Runs a future on this thread. Both sides' callers get one thread, leaving the servers a core.
pub(crate) fn block_on<T>(future: impl Future<Output = T>) -> T {
    let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build().unwrap();
    LocalSet::new().block_on(&runtime, future)
}

/// Has `callers` tasks make calls for `duration`, and returns how many they made. Each call gets
/// its number.
pub(crate) async fn load(
    callers: usize,
    duration: Duration,
    call: impl AsyncFn(u64) + 'static,
) -> u64 {
    let (call, calls, stop) = (Rc::new(call), Rc::new(Cell::new(0)), Rc::new(Cell::new(false)));
    let caller = |_| {
        let (call, calls, stop) = (call.clone(), calls.clone(), stop.clone());
        tokio::task::spawn_local(async move {
            while !stop.get() {
                call(calls.replace(calls.get() + 1)).await;
            }
        })
    };
    let callers: Vec<_> = (0..callers).map(caller).collect();
    tokio::time::sleep(duration).await;
    stop.set(true);
    for caller in callers {
        caller.await.unwrap();
    }
    calls.get()
}

pub(crate) fn per_second(count: u64, since: Instant) -> f64 {
    count as f64 / since.elapsed().as_secs_f64()
}

/// Prints the result of a case that is measured in operations a second.
pub(crate) fn report_rates(name: &str, ours: f64, baseline: f64) {
    println!("{name} ours={ours:.0}/s baseline={baseline:.0}/s ratio={:.2}", ours / baseline);
}

/// Prints the result of a case where less is better, such as a latency.
pub(crate) fn report_costs(name: &str, unit: &str, ours: f64, baseline: f64) {
    println!(
        "{name} ours={ours:.1}{unit} baseline={baseline:.1}{unit} ratio={:.2}",
        baseline / ours
    );
}

/// `GAMENODE_BENCH_ROWS` gives a shorter run than the `usual` one.
pub(crate) fn row_count(usual: PlayerId) -> PlayerId {
    std::env::var("GAMENODE_BENCH_ROWS").map_or(usual, |count| count.parse().unwrap())
}

/// `GAMENODE_BENCH_TIME` is a factor on how long a load lasts.
pub(crate) fn load_time(usual: Duration) -> Duration {
    let factor = std::env::var("GAMENODE_BENCH_TIME");
    factor.map_or(usual, |factor| usual.mul_f64(factor.parse().unwrap()))
}

pub(crate) fn resident_bytes() -> f64 {
    let status = std::fs::read_to_string("/proc/self/status").unwrap();
    let line = status.lines().find_map(|line| line.strip_prefix("VmRSS:")).unwrap();
    line.trim_end_matches("kB").trim().parse::<f64>().unwrap() * 1024.0
}
