//! Trades between 100,000 online players, and updates of players with many items.

use std::time::{Duration, Instant};

use gamenode::{
    Config, Error, ErrorKind, Node, Player,
    starter::{Hero, item},
};
use sea_orm::{ConnectionTrait, DatabaseConnection, DbBackend, Statement};
use sqlx::MySqlPool;

use crate::{
    Case,
    harness::{Servers, block_on, connect_sql, load, per_second, populate, report_rates},
};

pub(crate) const CASES: &[Case] = &[("trade", trade), ("update-big", update_big)];

const TRADERS: i64 = 100_000;
const COLLECTORS: i64 = 1000;
const DURATION: Duration = Duration::from_secs(10);
const IN_FLIGHT: usize = 256;
/// The baseline runs with each of these many connections, and its best result counts.
const POOL_SIZES: [u32; 2] = [16, 64];
/// Of gold and of each item: nobody runs out.
const STOCK: i64 = 1_000_000;
const PRICE: i64 = 3;

/// The starter game without boards, which the baseline does not keep.
fn start_node(mut config: Config, players: i64, items: i32) -> Node {
    config.boards.clear();
    let node = Node::builder(config).players::<Hero>().start().wait().unwrap();
    populate(&node.players(), players, |id| {
        let mut hero = Hero::new(format!("{id:08}"), format!("Hero {id}")).with_id(id);
        hero.profile.gold = STOCK;
        hero.items.extend((0..items).map(|item| item::Model::new(item, STOCK)));
        hero
    });
    node
}

fn log_in(node: &Node, players: i64) -> Vec<Player<Hero>> {
    let logins: Vec<_> = (1..=players).map(|id| node.players::<Hero>().login(id)).collect();
    let online = logins.into_iter().map(|login| login.wait().unwrap()).collect();
    node.flush().wait().unwrap();
    online
}

async fn sum(sql: &DatabaseConnection, column: &str, table: &str) -> i64 {
    let text = format!("SELECT CAST(SUM({column}) AS SIGNED) FROM {table}");
    let row = sql.query_one_raw(Statement::from_string(DbBackend::MySql, text)).await.unwrap();
    row.unwrap().try_get_by_index(0).unwrap()
}

/// The buyer and the seller of the trade `number`.
fn pair(number: u64) -> [i64; 2] {
    let mut random = fastrand::Rng::with_seed(number);
    let buyer = random.i64(0..TRADERS);
    [buyer + 1, (buyer + random.i64(1..TRADERS)) % TRADERS + 1]
}

/// A buyer who can afford it pays for one item of a seller who has it, and counts the purchase.
fn trade(name: &str) {
    let servers = Servers::start();
    let node = start_node(servers.config(), TRADERS, 1);
    let (online, trader) = (log_in(&node, TRADERS), node.clone());
    block_on(async {
        let started = Instant::now();
        let mut trades = load(IN_FLIGHT, DURATION, async move |number| {
            let parties = pair(number).map(|id| &online[id as usize - 1]);
            trader.trade(parties, |[buyer, seller]| sell(buyer, seller)).await.unwrap();
        })
        .await;
        node.flush().await.unwrap();
        let (ours, mut baseline) = (per_second(trades, started), 0f64);
        node.shutdown().await.unwrap();

        for connections in POOL_SIZES {
            let sql = connect_sql(&servers.mysql.url(), connections).await;
            let (pool, started) = (sql.get_mysql_connection_pool().clone(), Instant::now());
            let sell = async move |number| sell_in_sql(&pool, pair(number)).await.unwrap();
            let sold = load(connections as usize, DURATION / 2, sell).await;
            (baseline, trades) = (baseline.max(per_second(sold, started)), trades + sold);

            assert_eq!(sum(&sql, "exp", "player").await, trades as i64);
            assert_eq!(sum(&sql, "gold", "player").await, TRADERS * STOCK);
            assert_eq!(sum(&sql, "count", "item").await, TRADERS * STOCK);
        }
        report_rates(name, ours, baseline);
    });
}

fn sell(buyer: &mut Hero, seller: &mut Hero) -> Result<(), Error> {
    let stock = seller.items.get_mut(0).filter(|stock| stock.count > 0);
    let stock = stock.filter(|_| buyer.profile.gold >= PRICE);
    stock.ok_or_else(|| Error::new(ErrorKind::Conflict, "no deal"))?.count -= 1;
    buyer.items.get_or_insert(item::Model::new(0, 0)).count += 1;
    buyer.profile.gold -= PRICE;
    buyer.profile.exp += 1;
    seller.profile.gold += PRICE;
    Ok(())
}

/// Two prepared statements and no read: each changes and checks both sides, in the order of their
/// keys, so that no two transactions deadlock.
async fn sell_in_sql(pool: &MySqlPool, [buyer, seller]: [i64; 2]) -> sqlx::Result<()> {
    let pay = "UPDATE player SET gold = gold + IF(id = ?, -?, ?), exp = exp + (id = ?) \
               WHERE id IN (?, ?) AND (id = ? OR gold >= ?)";
    let deliver = "UPDATE item SET count = count + IF(player_id = ?, 1, -1) \
                   WHERE player_id IN (?, ?) AND item_id = 0 AND (player_id = ? OR count > 0)";
    let payment = [buyer, PRICE, PRICE, buyer, buyer, seller, seller, PRICE];
    let mut txn = pool.begin().await?;
    for (text, values) in [(pay, &payment[..]), (deliver, &[buyer, buyer, seller, buyer])] {
        let query = values.iter().fold(sqlx::query(text), |query, value| query.bind(value));
        assert_eq!(query.execute(&mut *txn).await?.rows_affected(), 2);
    }
    txn.commit().await
}

/// The baseline is the node itself, with 10 items a player in place of 1,000.
fn update_big(name: &str) {
    report_rates(name, collect(1000), collect(10));
}

/// Each update changes a column and one of ten items, which lie evenly among the player's. So
/// both sides write as many rows, and only the size of the player differs.
fn collect(items: i32) -> f64 {
    let servers = Servers::start();
    let node = start_node(servers.config(), COLLECTORS, items);
    let online = log_in(&node, COLLECTORS);
    block_on(async {
        let started = Instant::now();
        let updates = load(IN_FLIGHT, DURATION, async move |number| {
            let mut random = fastrand::Rng::with_seed(number);
            let item = random.i32(0..10) * (items / 10);
            let update = online[random.usize(..online.len())].update(move |hero| {
                hero.profile.exp += 1;
                hero.items.get_mut(item).unwrap().count += 1;
            });
            update.await.unwrap();
        })
        .await;
        node.flush().await.unwrap();
        let rate = per_second(updates, started);

        let sql = connect_sql(&servers.mysql.url(), 1).await;
        let stock = COLLECTORS * i64::from(items) * STOCK;
        assert_eq!(sum(&sql, "count", "item").await - stock, updates as i64);
        rate
    })
}
