//! The room that a player takes in a node, in Redis and in SQL, for `docs/sizing.md`.

use std::{env, process::Command, time::Duration};

use gamenode::{
    Config, Node, PlayerId,
    starter::{Hero, item},
};
use sea_orm::sqlx;

use crate::{
    Case,
    harness::{Servers, block_on, connect_sql, log_in, populate, resident_bytes, row_count},
    servers::run,
};

pub(crate) const CASES: &[Case] = &[("footprint", footprint)];

const TABLES: [&str; 4] = ["player", "item", "game_ranking", "gamenode_presence"];
const WINDOW: Duration = Duration::from_secs(7 * 86_400);
/// Makes this program measure logins, which needs a process that has no freed memory to reuse.
const LOGINS_VARIABLE: &str = "GAMENODE_BENCH_FOOTPRINT_LOGINS";

fn footprint(name: &str) {
    let players = row_count(100_000);
    if env::var_os(LOGINS_VARIABLE).is_some() {
        return println!("  node, an online player with 20 items: {:.0} B", online_bytes(players));
    }
    let (servers, hash_bytes) = with_active_players(players, 20);
    println!("{name}: {players} players");
    println!("  Redis, an active player with 20 items: {hash_bytes} B");
    for table in TABLES {
        println!("  SQL, a row of {table}: {} B", block_on(row_bytes(&servers, table)));
    }
    let mut child = Command::new(env::current_exe().unwrap());
    child.arg(name).env(LOGINS_VARIABLE, "1").env_remove("GAMENODE_CONFIG");
    child.env("GAMENODE_DATABASE_URL", servers.mysql.url());
    print!("{}", run(child.env("GAMENODE_REDIS_URL", servers.redis.url())));
    // Redis packs small hashes only.
    let (_, hash_bytes) = with_active_players(players / 200, 1000);
    println!("  Redis, an active player with 1,000 items: {hash_bytes} B");
}

fn start(config: Config) -> Node {
    let node = Node::builder(config).players::<Hero>().start().wait().unwrap();
    node.warmed().wait().unwrap();
    node
}

fn online_bytes(count: PlayerId) -> f64 {
    let node = start(Config::from_env().unwrap());
    let before = resident_bytes();
    let online = log_in::<Hero>(&node, count);
    (resident_bytes() - before) / online.len() as f64
}

/// Also returns how much Redis has allocated for each player's hashes.
fn with_active_players(count: PlayerId, items: i32) -> (Servers, i64) {
    let servers = Servers::start();
    let node = start(servers.config());
    populate(&node.players(), count, |id| {
        let mut hero = Hero::new(format!("player{id}@example.com"), format!("Player {id}"));
        hero.items.extend((0..items).map(|item| item::Model::new(item, id)));
        hero.with_id(id)
    });
    node.shutdown().wait().unwrap();
    let before = redis_bytes(&servers);

    let node = start(servers.config());
    // Players come back in no order, which leaves SQL's pages part empty.
    let mut ids = Vec::from_iter(1..=count);
    fastrand::Rng::with_seed(1).shuffle(&mut ids);
    for ids in ids.chunks(256) {
        node.players::<Hero>().promote(ids.to_vec(), WINDOW).wait().unwrap();
    }
    node.shutdown().wait().unwrap();
    let hash_bytes = (redis_bytes(&servers) - before) / count;
    (servers, hash_bytes)
}

fn redis_bytes(servers: &Servers) -> i64 {
    let info = servers.redis.cli(&["INFO", "memory"]);
    let bytes = info.lines().find_map(|line| line.strip_prefix("used_memory:"));
    bytes.unwrap().trim().parse().unwrap()
}

/// With its share of the table's indexes.
async fn row_bytes(servers: &Servers, table: &str) -> i64 {
    let database = connect_sql(&servers.mysql.url(), 1).await;
    let pool = database.get_mysql_connection_pool();
    let analyze = sqlx::AssertSqlSafe(format!("ANALYZE TABLE {table}"));
    sqlx::raw_sql(analyze).execute(pool).await.unwrap();
    let size = sqlx::AssertSqlSafe(format!(
        "SELECT CAST((data_length + index_length) / (SELECT COUNT(*) FROM {table}) AS SIGNED) \
         FROM information_schema.tables WHERE table_schema = DATABASE() AND table_name = '{table}'"
    ));
    sqlx::query_scalar(size).fetch_one(pool).await.unwrap()
}
