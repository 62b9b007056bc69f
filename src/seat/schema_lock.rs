//! Lets one process at a time change the schema. SeaORM's migrator takes no lock of its own.

use std::{
    fs::{File, TryLockError},
    time::Duration,
};

use sea_orm::sqlx;

use crate::{
    error::{Error, Result},
    store::{Dialect, Sql},
};

const PATIENCE: Duration = Duration::from_secs(120);

/// Runs `change` under a lock that dies with its process.
pub(crate) async fn with_schema_lock<T>(
    sql: &Sql,
    change: impl Future<Output = Result<T>>,
) -> Result<T> {
    let busy = || Error::unavailable("another process is still migrating the database");
    match &*sql.dialect {
        Dialect::MySql(options) => {
            let mut holder = Dialect::dial(options).await.map_err(Error::unavailable)?;
            // Lock names are shared by the whole server and limited to 64 characters.
            let database = crc32fast::hash(options.get_database().unwrap_or_default().as_bytes());
            let lock = sqlx::query_scalar("SELECT GET_LOCK(?, ?)")
                .bind(format!("gamenode.{database:08x}"))
                .bind(PATIENCE.as_secs());
            let locked: Option<i64> =
                lock.fetch_one(&mut holder).await.map_err(Error::unavailable)?;
            let changed = if locked == Some(1) { change.await } else { Err(busy()) };
            sqlx::Connection::close(holder).await.ok();
            changed
        }
        Dialect::Sqlite(database) => {
            // Closing any handle of the database itself would drop SQLite's own locks on it.
            let file =
                File::create(database.with_added_extension("lock")).map_err(Error::unavailable)?;
            let lock = async {
                loop {
                    match file.try_lock() {
                        Err(TryLockError::WouldBlock) => {
                            tokio::time::sleep(Duration::from_millis(5)).await
                        }
                        tried => return tried.map_err(Error::unavailable),
                    }
                }
            };
            tokio::time::timeout(PATIENCE, lock).await.map_err(|_| busy())??;
            let changed = change.await;
            file.unlock().ok();
            changed
        }
    }
}
