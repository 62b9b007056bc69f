//! Opens both stores for writing, and recovers what the last node left.

use std::sync::Arc;

use gamenode_migrations::{MigratorTrait, NodeMigrator};
use parking_lot::Mutex;
use tokio::{sync::oneshot, task::JoinHandle};

use crate::{
    clock::Clock,
    config::Config,
    error::Result,
    journal::{Stream, recover},
    seat::{Seat, SeatLock},
    store::{Query, Redis, Sql},
};

/// The stores of a realm, with the seat taken and SQL up to date.
pub(crate) struct Stores {
    pub(crate) sql: Sql,
    pub(crate) redis: Option<Redis>,
    pub(crate) seat: Arc<Seat>,
    pub(crate) stream: Option<Stream>,
    /// The task that keeps the seat's lock, until the sender is dropped.
    keeper: Mutex<Option<(oneshot::Sender<()>, JoinHandle<()>)>>,
}

impl Stores {
    pub(crate) async fn open(config: &Config, clock: &Clock) -> Result<Self> {
        let sql = Sql::connect(&config.database_url).await?;
        // SeaORM's migrator takes no lock of its own.
        let mut lock = SeatLock::acquire(&sql).await?;
        NodeMigrator::up(sql.pools().1, None).await?;
        let redis = match &config.redis_url {
            Some(url) => Some(Redis::open(url, &config.realm, identity(&sql, clock).await?).await?),
            None => None,
        };

        let (seat, left) = Seat::take(&sql, clock).await?;
        let (stop, stopped) = oneshot::channel::<()>();
        let kept = seat.clone();
        let keeper = tokio::spawn(async move {
            tokio::select! {
                () = lock.keep(&kept) => {}
                _ = stopped => {}
            }
            lock.release().await;
        });

        let stream = redis.as_ref().map(|redis| Stream::new(redis, seat.clone()));
        recover(&seat, left, stream.as_ref()).await?;
        Ok(Self { sql, redis, seat, stream, keeper: Mutex::new(Some((stop, keeper))) })
    }

    /// Gives up the seat. SQL must have every frame.
    pub(crate) async fn close(&self) -> Result<()> {
        self.seat.start_journal(None).await?;
        if let Some(stream) = &self.stream
            && let Err(error) = stream.delete().await
        {
            tracing::warn!(%error, "the spent journal stays in Redis until the next start");
        }
        self.sql.close().await;
        let keeper = self.keeper.lock().take();
        if let Some((stop, keeper)) = keeper {
            drop(stop);
            drop(keeper.await);
        }
        Ok(())
    }
}

/// The number that tells this database from any other, chosen at the first call.
async fn identity(sql: &Sql, clock: &Clock) -> Result<i64> {
    let txn = sql.begin().await?;
    if let Some(row) = txn.query("SELECT identity FROM gamenode_realm", []).await?.first() {
        return Ok(row.try_get_by_index(0)?);
    }
    let identity = clock.now_micros();
    txn.execute("INSERT INTO gamenode_realm (id, identity) VALUES (1, ?)", [identity.into()])
        .await?;
    txn.commit().await?;
    Ok(identity)
}
