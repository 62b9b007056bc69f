//! Opens both stores for writing, and recovers what dead nodes left.

use std::sync::Arc;

use gamenode_migrations::{MigratorTrait, NodeMigrator};
use tokio::task::JoinHandle;

use crate::{
    clock::Clock,
    config::Config,
    error::Result,
    journal::{Reaper, Stream},
    seat::{Company, HEARTBEAT, Pulse, Roster, Seat, with_schema_lock},
    store::{Link, Redis, Sql},
};

/// The stores of a realm, with a seat taken.
pub(crate) struct Stores {
    pub(crate) sql: Sql,
    pub(crate) redis: Option<Redis>,
    pub(crate) seat: Arc<Seat>,
    pub(crate) stream: Option<Stream>,
    pulse: Pulse,
    pulse_link: Option<Link>,
    reaper: JoinHandle<()>,
}

impl Stores {
    /// For a node. SQL then has the journal of every node that has ended on this machine.
    pub(crate) async fn open(config: &Config, clock: &Clock) -> Result<Self> {
        Self::open_with(config, clock, Company::Welcome).await
    }

    /// For a bulk load. It is refused while a node runs, and no node can start until it ends.
    pub(crate) async fn open_alone(config: &Config, clock: &Clock) -> Result<Self> {
        Self::open_with(config, clock, Company::Refused).await
    }

    async fn open_with(config: &Config, clock: &Clock, company: Company) -> Result<Self> {
        let sql = Sql::connect(&config.database_url).await?;
        let migrate = async {
            NodeMigrator::up(sql.pools().1, None).await?;
            Roster::found(&sql, clock).await
        };
        let roster = with_schema_lock(&sql, migrate).await?;
        let redis = roster.redis(config).await?;

        let mut reaper = Reaper::new(roster.clone(), redis.as_ref());
        reaper.settle(|seat| seat.alone || company == Company::Refused).await?;
        let journal_key = |number| redis.as_ref().map(|redis| Stream::key_of(redis, number));
        let seat = roster.take(company, journal_key).await?;
        let pulse_link = redis.as_ref().map(|redis| redis.link(HEARTBEAT));
        let pulse = Pulse::start(seat.clone(), pulse_link.clone());
        let reaper = tokio::spawn(reaper.run(seat.epoch));
        let stream = redis.as_ref().map(|redis| Stream::new(redis, seat.clone()));
        Ok(Self { sql, redis, seat, stream, pulse, pulse_link, reaper })
    }

    /// Gives up the seat. SQL must have every frame.
    pub(crate) async fn close(&self) -> Result<()> {
        self.reaper.abort();
        self.seat.vacate().await?;
        self.pulse.stop(self.pulse_link.as_ref(), self.seat.epoch).await;
        if let Some(stream) = &self.stream
            && let Err(error) = stream.empty().await
        {
            tracing::warn!(%error, "the spent journal stays in Redis until the next start");
        }
        self.sql.close().await;
        Ok(())
    }
}
