//! The baseline of updates: state in memory, one Redis pipeline for each update, and a thread that
//! writes the dirty players back.

use std::{
    cell::RefCell,
    sync::mpsc::{self, RecvTimeoutError},
    thread::{self, JoinHandle},
    time::{Duration, Instant},
};

use redis::aio::MultiplexedConnection;
use sea_orm::{
    ConnectionTrait, DatabaseConnection, DatabaseTransaction, DbBackend, Statement,
    TransactionTrait, Value,
};

use crate::{
    harness::{Servers, block_on, connect_redis, connect_sql, start_node},
    updates::{PLAYERS, Side},
};

/// The longest that the node lets a change wait, and so the kindest interval for the baseline.
const WRITE_BACK_INTERVAL: Duration = Duration::from_secs(5);

pub(crate) struct Pipeline {
    /// The key, the experience and the gold of each player.
    online: Vec<(String, RefCell<(i64, i64)>)>,
    redis: MultiplexedConnection,
    stop: mpsc::Sender<()>,
    writer: RefCell<Option<JoinHandle<()>>>,
}

impl Pipeline {
    pub(crate) async fn start(servers: &Servers) -> Self {
        let mut config = servers.config();
        config.redis_url = None;
        start_node(config, *PLAYERS).shutdown().await.unwrap();

        let (stop, stopped) = mpsc::channel();
        let (redis_url, sql_url) = (servers.redis.url(), servers.mysql.url());
        let writer = thread::spawn(move || {
            block_on(async {
                let (mut redis, sql) =
                    (connect_redis(&redis_url).await, connect_sql(&sql_url, 1).await);
                let (mut due, mut running) = (Instant::now(), true);
                while running {
                    due += WRITE_BACK_INTERVAL;
                    running = stopped.recv_timeout(due - Instant::now())
                        == Err(RecvTimeoutError::Timeout);
                    write_back(&mut redis, &sql).await;
                }
                // An update that raced with the last round is still dirty.
                write_back(&mut redis, &sql).await;
            });
        });
        let online = (1..=*PLAYERS).map(|id| (format!("player:{id}"), RefCell::default()));
        let redis = connect_redis(&servers.redis.url()).await;
        Self { online: online.collect(), redis, stop, writer: RefCell::new(Some(writer)) }
    }
}

impl Side for Pipeline {
    async fn update(&self, player: usize, score: Option<u32>) -> gamenode::Result<()> {
        let ((key, state), id) = (&self.online[player], player + 1);
        let (exp, gold) = state.replace_with(|(exp, gold)| (*exp + 1, *gold + 3));
        let mut commands = redis::Pipeline::with_capacity(3);
        commands.add_command(command("HSET", (key, "exp", exp + 1, "gold", gold + 3)));
        commands.add_command(command("SADD", ("dirty", id)));
        if let Some(score) = score {
            commands.add_command(command("ZADD", ("points", score, id)));
        }
        commands.exec_async(&mut self.redis.clone()).await.unwrap();
        Ok(())
    }

    fn finish(&self) {
        self.stop.send(()).unwrap();
        self.writer.take().unwrap().join().unwrap();
    }
}

/// Sized up front, so that adding arguments does not reallocate.
fn command(name: &str, arguments: impl redis::ToRedisArgs) -> redis::Cmd {
    let mut command = redis::Cmd::with_capacity(6, 64);
    command.arg(name).arg(arguments);
    command
}

async fn write_back(redis: &mut MultiplexedConnection, sql: &DatabaseConnection) {
    let mut dirty: Vec<i64> =
        command("SPOP", ("dirty", *PLAYERS)).query_async(redis).await.unwrap();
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
