//! Tells a live node from a dead one, with a lock that dies with its process.
//!
//! It only keeps a second node from pushing out a healthy first. Safety comes from the epoch.

use std::{
    fs::{File, TryLockError},
    path::Path,
    sync::Arc,
    time::{Duration, Instant},
};

use sea_orm::sqlx::{self, Connection, Executor, MySqlConnection, mysql::MySqlConnectOptions};
use tokio::time::{sleep, timeout};

use super::{NUMBER, Seat};
use crate::{
    error::{Error, ErrorKind, Result},
    store::{Dialect, Sql},
};

const HEARTBEAT: Duration = Duration::from_secs(1);
/// MySQL drops the lock of a node that is paused or cut off after this long.
const SET_SILENCE_LIMIT: &str = "SET SESSION wait_timeout = 10";
const MYSQL_PATIENCE: Duration = Duration::from_secs(13);
/// A killed process takes a moment to let go of its files.
const FILE_PATIENCE: Duration = Duration::from_secs(1);

pub(crate) enum SeatLock {
    File(File),
    MySql { options: Box<MySqlConnectOptions>, connection: Option<MySqlConnection> },
}

impl SeatLock {
    /// Waits out a dead holder, and refuses if the holder lives.
    pub(crate) async fn acquire(sql: &Sql) -> Result<Self> {
        let lock = match &*sql.dialect {
            Dialect::Sqlite(path) => {
                lock_file(path).await.map_err(Error::unavailable)?.map(Self::File)
            }
            Dialect::MySql(options) => {
                let connection = lock_mysql(options).await.map_err(Error::unavailable)?;
                connection
                    .map(|held| Self::MySql { options: options.clone(), connection: Some(held) })
            }
        };
        lock.ok_or_else(|| {
            let message = format_args!("a node is already running on {}; stop it first", sql.url);
            Error::new(ErrorKind::Conflict, message)
        })
    }

    /// Keeps the lock, and shows that this node lives, until the seat is lost.
    pub(crate) async fn keep(&mut self, seat: &Arc<Seat>) {
        let Self::MySql { options, connection } = self else { return seat.lost().await };
        while !seat.is_lost() {
            sleep(HEARTBEAT).await;
            let beat = async {
                // A restart of the server has dropped the lock.
                let mut held = match connection.take() {
                    Some(held) => held,
                    None => lock_mysql(options).await.ok()??,
                };
                let text = "UPDATE gamenode_seat SET heartbeat = heartbeat + 1 WHERE seat = ? AND epoch = ?";
                let beat = sqlx::query(text).bind(seat.number).bind(seat.epoch);
                let found = beat.execute(&mut held).await.ok()?.rows_affected();
                *connection = Some(held);
                Some(found > 0)
            };
            match timeout(MYSQL_PATIENCE, beat).await {
                Ok(Some(true)) => {}
                Ok(Some(false)) => drop(seat.lose()),
                // If that was because another node holds the lock, this notices.
                _ => drop(seat.confirm().await),
            }
        }
    }

    pub(crate) async fn release(self) {
        // Each lock also ends with its handle, so a failure here only delays that.
        match self {
            Self::File(file) => drop(file.unlock()),
            Self::MySql { connection: Some(held), .. } => {
                drop(timeout(HEARTBEAT, held.close()).await)
            }
            Self::MySql { connection: None, .. } => {}
        }
    }
}

async fn lock_file(database: &Path) -> std::io::Result<Option<File>> {
    // Closing any handle of the database itself would drop SQLite's own locks on it.
    let file = File::create(database.canonicalize()?.with_added_extension("lock"))?;
    let started = Instant::now();
    loop {
        match file.try_lock() {
            Ok(()) => return Ok(Some(file)),
            Err(TryLockError::Error(error)) => return Err(error),
            Err(TryLockError::WouldBlock) if started.elapsed() > FILE_PATIENCE => return Ok(None),
            Err(TryLockError::WouldBlock) => sleep(Duration::from_millis(10)).await,
        }
    }
}

async fn lock_mysql(options: &MySqlConnectOptions) -> sqlx::Result<Option<MySqlConnection>> {
    let mut connection = Dialect::dial(options).await?;
    connection.execute(SET_SILENCE_LIMIT).await?;
    // Lock names are shared by the whole server and limited to 64 characters.
    let database = crc32fast::hash(options.get_database().unwrap_or_default().as_bytes());
    let name = format!("gamenode.{database:08x}.{NUMBER}");

    let started = Instant::now();
    let mut last_beat = None;
    while started.elapsed() < MYSQL_PATIENCE {
        let lock = sqlx::query_scalar("SELECT GET_LOCK(?, 1)").bind(&name);
        if lock.fetch_one(&mut connection).await.map(|got: Option<i64>| got == Some(1))? {
            return Ok(Some(connection));
        }
        let read = sqlx::query_scalar("SELECT heartbeat FROM gamenode_seat WHERE seat = ?");
        // The holder may not have made the table yet.
        let beat: Option<i64> = read.bind(NUMBER).fetch_one(&mut connection).await.ok();
        if last_beat.is_some() && beat > last_beat {
            break;
        }
        last_beat = beat;
    }
    Ok(None)
}
