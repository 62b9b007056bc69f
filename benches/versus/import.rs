//! A bulk import, against bare batched inserts and pipelined `ZADD` of the same rows.

use std::time::Instant;

use gamenode::{Import, ImportRow, PlayerId};
use sea_orm::{ConnectionTrait, DbBackend, Statement, TransactionTrait, Value};

use crate::{
    Case,
    harness::{Servers, block_on, connect_redis, connect_sql, per_second, report_rates, row_count},
};

pub(crate) const CASES: &[Case] = &[("import", import)];

const ROWS: PlayerId = 10_000_000;
const ROWS_PER_STATEMENT: usize = 1000;
const ROWS_PER_TRANSACTION: usize = 32_000;

fn score(id: PlayerId) -> f64 {
    fastrand::Rng::with_seed(id.cast_unsigned()).u32(..1_000_000).into()
}

fn import(name: &str) {
    report_rates(name, ours(), block_on(baseline()));
}

/// Opens an import of the starter game's `points`. Its `level` board gets the new players too.
fn open(servers: &Servers) -> Import {
    Import::open(servers.config(), "points").wait().unwrap()
}

fn ours() -> f64 {
    let servers = Servers::start();
    let (mut import, started) = (open(&servers), Instant::now());
    for id in 1..=row_count(ROWS) {
        import.add(ImportRow::new(id, score(id))).unwrap();
    }
    per_second(import.commit(|_| {}).wait().unwrap().new_players, started)
}

/// Writes the same rows to the same tables, and each board to one zset while SQL works.
async fn baseline() -> f64 {
    let servers = Servers::start();
    open(&servers).cancel().await.unwrap();
    let (sql, mut redis) =
        (connect_sql(&servers.mysql.url(), 1).await, connect_redis(&servers.redis.url()).await);
    let (ids, started): (Vec<PlayerId>, _) = ((1..=row_count(ROWS)).collect(), Instant::now());
    let boards = [("points", score as fn(PlayerId) -> f64), ("level", |_| 1.0)];

    for ids in ids.chunks(ROWS_PER_TRANSACTION) {
        let inserts = async {
            let txn = sql.begin().await.unwrap();
            for ids in ids.chunks(ROWS_PER_STATEMENT) {
                let player = |id: PlayerId| {
                    [id.into(), format!("imported-{id:012}").into(), format!("Player {id}").into()]
                };
                txn.execute_raw(insert("player (id, account, nickname)", ids, player))
                    .await
                    .unwrap();
                for (board, score) in boards {
                    let row = |id: PlayerId| {
                        [board.into(), 1.into(), id.into(), score(id).into(), 0.into(), id.into()]
                    };
                    let table = "game_ranking (board, season, player, score, subscore, reached)";
                    txn.execute_raw(insert(table, ids, row)).await.unwrap();
                }
            }
            txn.commit().await.unwrap();
        };
        let mut pipeline = redis::pipe();
        for (board, score) in boards {
            for ids in ids.chunks(ROWS_PER_STATEMENT) {
                let members: Vec<_> = ids.iter().map(|&id| (score(id), id)).collect();
                pipeline.zadd_multiple(board, &members).ignore();
            }
        }
        tokio::join!(inserts, pipeline.exec_async(&mut redis)).1.unwrap();
    }
    per_second(row_count(ROWS).cast_unsigned(), started)
}

fn insert<const N: usize>(
    table: &str,
    ids: &[PlayerId],
    row: impl Fn(PlayerId) -> [Value; N],
) -> Statement {
    let places = vec![format!("({})", ["?"; N].join(",")); ids.len()].join(",");
    let values = ids.iter().flat_map(|&id| row(id));
    Statement::from_sql_and_values(
        DbBackend::MySql,
        format!("INSERT INTO {table} VALUES {places}"),
        values,
    )
}
