//! Logins and the warm-up, of players with 20 items and a score.
//!
//! The baselines use the driver itself, with prepared statements and one connection for a player.

use std::{
    cell::RefCell,
    rc::Rc,
    time::{Duration, Instant},
};

use futures_util::future::join_all;
use gamenode::{
    Node, PlayerId,
    starter::{Hero, item},
};
use sea_orm::sqlx::{self, MySqlConnection, MySqlPool};

use crate::{
    Case,
    harness::{Servers, block_on, connect_redis, connect_sql, per_second, populate, report_rates},
};

pub(crate) const CASES: &[Case] = &[
    ("login-active", |name| logins(name, true)),
    ("login-inactive", |name| logins(name, false)),
    ("warm-up", warm_up),
];

const PLAYERS: PlayerId = 40_000;
const ITEMS: usize = 20;
const IN_FLIGHT: usize = 256;
/// Enough for the baseline's commits to share a sync of the log.
const CONNECTIONS: u32 = 64;
const WINDOW: Duration = Duration::from_secs(7 * 86_400);

type Profile = (i64, String, String, i32, i64, i64);
type Item = (i64, i32, i64);

fn start(servers: &Servers) -> Node {
    Node::builder(servers.config()).players::<Hero>().start().wait().unwrap()
}

/// Makes the players, who are all active.
fn prepare() -> (Servers, Node) {
    let servers = Servers::start();
    let node = start(&servers);
    populate(&node.players(), PLAYERS, |id| {
        let mut hero = Hero::new(format!("player{id}@example.com"), format!("Player {id}"));
        hero.items.extend((0..ITEMS).map(|item| item::Model::new(item as i32, id)));
        hero.with_id(id)
    });
    node.players::<Hero>().promote(1..=PLAYERS, WINDOW).wait().unwrap();
    node.flush().wait().unwrap();
    (servers, node)
}

/// Has `callers` call once for each player, in a random order, and returns the calls a second.
async fn for_each_player(callers: usize, call: impl AsyncFn(PlayerId) + 'static) -> f64 {
    let mut ids = Vec::from_iter(1..=PLAYERS);
    fastrand::Rng::with_seed(1).shuffle(&mut ids);
    let (shared, started) = (Rc::new((call, RefCell::new(ids))), Instant::now());
    let caller = |_| {
        let shared = shared.clone();
        tokio::task::spawn_local(async move {
            let next = || shared.1.borrow_mut().pop();
            while let Some(id) = next() {
                shared.0(id).await;
            }
        })
    };
    for caller in Vec::from_iter((0..callers).map(caller)) {
        caller.await.unwrap();
    }
    per_second(PLAYERS.cast_unsigned(), started)
}

/// A pool whose connections are already open.
async fn pool(servers: &Servers) -> MySqlPool {
    let database = connect_sql(&servers.mysql.url(), CONNECTIONS).await;
    let pool = database.get_mysql_connection_pool().clone();
    join_all((0..CONNECTIONS).map(|_| pool.acquire())).await;
    pool
}

async fn select_player(connection: &mut MySqlConnection, id: PlayerId) -> (Profile, Vec<Item>) {
    let profile = "SELECT id, account, nickname, level, exp, gold FROM player WHERE id = ?";
    let profile = sqlx::query_as(profile).bind(id).fetch_one(&mut *connection).await.unwrap();
    let items = "SELECT player_id, item_id, count FROM item WHERE player_id = ?";
    let items = sqlx::query_as(items).bind(id).fetch_all(connection).await.unwrap();
    assert_eq!(items.len(), ITEMS);
    (profile, items)
}

fn logins(name: &str, active: bool) {
    let (servers, node) = prepare();
    let players = node.players::<Hero>();
    if !active {
        players.demote(1..=PLAYERS).wait().unwrap();
    }
    let ours = block_on(for_each_player(IN_FLIGHT, async move |id| {
        assert_eq!(players.login(id).await.unwrap().read(|hero| hero.items.len()), ITEMS);
    }));
    node.shutdown().wait().unwrap();

    let baseline = block_on(async {
        let pool = pool(&servers).await;
        let alter = "ALTER TABLE player ADD last_seen BIGINT NOT NULL DEFAULT 0";
        sqlx::query(alter).execute(&pool).await.unwrap();
        for_each_player(IN_FLIGHT, async move |id| {
            let mut connection = pool.acquire().await.unwrap();
            let seen = sqlx::query("UPDATE player SET last_seen = UNIX_TIMESTAMP() WHERE id = ?");
            seen.bind(id).execute(&mut *connection).await.unwrap();
            select_player(&mut connection, id).await;
            let scores = "SELECT score, subscore, reached FROM game_ranking \
                          WHERE board IN ('level', 'points') AND season = 1 AND player = ?";
            let scores = sqlx::query_as::<_, (f64, f64, i64)>(scores).bind(id);
            assert_eq!(scores.fetch_all(&mut *connection).await.unwrap().len(), 1);
        })
        .await
    });
    report_rates(name, ours, baseline);
}

/// Fills an empty Redis. The baseline loads player by player: one at a time, and then 256.
fn warm_up(name: &str) {
    let (servers, node) = prepare();
    node.shutdown().wait().unwrap();
    servers.redis.cli(&["FLUSHALL"]);
    let started = Instant::now();
    let node = start(&servers);
    node.warmed().wait().unwrap();
    let ours = per_second(node.warm_up().written, started);
    assert_eq!(node.warm_up().written, PLAYERS.cast_unsigned());
    node.shutdown().wait().unwrap();

    report_rates(name, ours, warm_by_hand(&servers, 1));
    report_rates(&format!("{name}-{IN_FLIGHT}"), ours, warm_by_hand(&servers, IN_FLIGHT));
}

fn warm_by_hand(servers: &Servers, callers: usize) -> f64 {
    servers.redis.cli(&["FLUSHALL"]);
    block_on(async {
        let (pool, redis) = (pool(servers).await, connect_redis(&servers.redis.url()).await);
        for_each_player(callers, async move |id| {
            let (profile, items) = select_player(&mut pool.acquire().await.unwrap(), id).await;
            let (profile_key, items_key) = (format!("player:{id}"), format!("item:{id}"));
            let (_, account, nickname, level, exp, gold) = profile;
            let mut commands = redis::pipe();
            commands.cmd("HSET").arg(&profile_key).arg(("account", account, "nickname", nickname));
            commands.arg(("level", level, "exp", exp, "gold", gold)).cmd("HSET").arg(&items_key);
            for (_, item, count) in items {
                commands.arg((item, count));
            }
            for key in [profile_key, items_key] {
                commands.cmd("EXPIRE").arg(key).arg(WINDOW.as_secs());
            }
            commands.exec_async(&mut redis.clone()).await.unwrap();
        })
        .await
    })
}
