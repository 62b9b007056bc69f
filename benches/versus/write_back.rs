//! Distinct rows a second on their way to MySQL, against bare batched upserts.
//!
//! A round changes two columns of each of 100,000 players. The node's clock runs from the moment
//! that it is asked to commit, and covers decoding and coalescing the changes. The two sides
//! take turns on two equal tables, and the median round of each counts.

use std::time::{Duration, Instant};

use gamenode::{Error, Player, starter::Hero};
use sqlx::{AssertSqlSafe, MySqlPool};

use crate::{
    Case,
    harness::{
        Servers, block_on, connect_sql, log_in, per_second, report_rates, start_node, stored_sum,
    },
    updates::{PLAYERS, play},
};

pub(crate) const CASES: &[Case] = &[("write-back", run)];

const ROUNDS: i64 = 5;
/// The baseline runs with each of these many rows a statement, and its best result counts.
const STATEMENT_ROWS: [usize; 2] = [1000, 10_000];
const NEVER: Duration = Duration::from_secs(3600);

fn run(name: &str) {
    let servers = Servers::start();
    let (url, mut config) = (servers.mysql.url(), servers.config());
    (config.write_back.quiet_delay, config.write_back.max_delay) = (NEVER, NEVER);
    let node = start_node(config, *PLAYERS);
    let online = log_in::<Hero>(&node, *PLAYERS);
    let rows = PLAYERS.cast_unsigned();

    block_on(async {
        let pool = connect_sql(&url, 1).await.get_mysql_connection_pool().clone();
        let copy = "CREATE TABLE bare LIKE player; INSERT INTO bare SELECT * FROM player";
        sqlx::raw_sql(copy).execute(&pool).await.unwrap();

        let (mut ours, mut baselines, mut exp) =
            (Vec::new(), STATEMENT_ROWS.map(|_| Vec::new()), 0);
        for round in 0..ROUNDS.cast_unsigned() {
            play_once_each(&online).await;
            assert_eq!(stored_sum(&url, "player", "exp").await, round * rows, "written early");
            let started = Instant::now();
            let commit = online[0].update_with(|hero, tx| {
                hero.profile.level += 1;
                tx.await_sql_commit();
                Ok::<_, Error>(())
            });
            commit.await.unwrap();
            ours.push(per_second(rows, started));
            assert_eq!(stored_sum(&url, "player", "exp").await, (round + 1) * rows);
            // The hashes must not be written during the baseline's turn.
            node.flush().await.unwrap();

            for (rates, statement_rows) in baselines.iter_mut().zip(STATEMENT_ROWS) {
                exp += 1;
                rates.push(upsert_all(&pool, statement_rows, exp).await);
                assert_eq!(stored_sum(&url, "bare", "exp").await, exp.cast_unsigned() * rows);
            }
        }
        report_rates(name, median(ours), baselines.map(median).into_iter().fold(0.0, f64::max));
    });
}

async fn play_once_each(online: &[Player<Hero>]) {
    let mut shuffled = Vec::from_iter(online);
    fastrand::shuffle(&mut shuffled);
    for players in shuffled.chunks(4096) {
        for update in Vec::from_iter(players.iter().map(|player| play(player, None))) {
            update.await.unwrap();
        }
    }
}

/// Prepared statements in the order of the key, in one transaction.
async fn upsert_all(pool: &MySqlPool, statement_rows: usize, exp: i64) -> f64 {
    let rows: Vec<_> = (1..=*PLAYERS).map(|id| (id, format!("{id:08}"))).collect();
    let (started, mut txn) = (Instant::now(), pool.begin().await.unwrap());
    for rows in rows.chunks(statement_rows) {
        let text = format!(
            "INSERT INTO bare (id, account, nickname, exp, gold) VALUES {} \
             ON DUPLICATE KEY UPDATE exp = VALUES(exp), gold = VALUES(gold)",
            vec!["(?,?,'',?,?)"; rows.len()].join(",")
        );
        let upsert = rows.iter().fold(sqlx::query(AssertSqlSafe(text)), |query, (id, account)| {
            query.bind(id).bind(account).bind(exp).bind(3 * exp)
        });
        upsert.execute(&mut *txn).await.unwrap();
    }
    txn.commit().await.unwrap();
    per_second(rows.len() as u64, started)
}

fn median(mut rates: Vec<f64>) -> f64 {
    rates.sort_by(f64::total_cmp);
    rates[rates.len() / 2]
}
