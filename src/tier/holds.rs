//! Holds on players by a program that is not a node, in `gamenode_presence`.

use std::time::{Duration, Instant};

use super::{
    claim::not_found,
    handover::{retry_delay, still_held},
    load::existing_in,
    presence::{Holder, Presence, SWEPT, UNSWEPT, Wanted, database_time},
};
use crate::{
    clock::Clock,
    config::{Config, TiersConfig},
    data::PlayerId,
    error::{Error, Result},
    store::{Query, Sql, Txn, despite_deadlocks, racing},
};

/// Long enough for the release that follows at once.
const EVICTION_HOLD: Duration = Duration::from_secs(10);

/// Takes and ends holds on the players of one root.
pub(crate) struct Holds {
    sql: Sql,
    pub(super) name: String,
    id_column: String,
    handover_timeout: Duration,
    clock: Clock,
}

impl Holds {
    pub(super) async fn open(config: &Config, name: String) -> Result<Self> {
        let sql = Sql::connect_existing(&config.database_url).await?;
        let text = "SELECT id FROM gamenode_presence WHERE root = ? LIMIT 1";
        let known = sql.query(text, [name.as_str().into()]).await.map_err(|error| {
            error.during(format_args!("cannot find a node's tables in {}", config.database_url))
        })?;
        // Under a name that no node uses, a hold would keep nobody out.
        let settings = config.roots.get(&name);
        if known.is_empty() && settings.is_none() {
            return Err(Error::invalid(format_args!(
                "no node has kept players in {name:?}; name their root table as it is under [roots]"
            )));
        }
        Ok(Self::new(sql, config, &name, settings.map_or("id", |root| &root.id)))
    }

    pub(crate) fn new(sql: Sql, config: &Config, name: &str, id_column: &str) -> Self {
        let (handover_timeout, clock) = (config.tiers.handover_timeout, Clock::default());
        Self { sql, name: name.into(), id_column: id_column.into(), handover_timeout, clock }
    }

    /// Fails unless the hold still stands. Then it does until `txn` ends.
    pub(crate) async fn confirm(&self, txn: &Txn, id: PlayerId, token: i64) -> Result<()> {
        let presence = Presence::lock(txn, &self.name, &[id]).await?.pop();
        let stands = presence.is_some_and(|row| row.holder == Some(Holder::Program { token }));
        if stands { Ok(()) } else { Err(Error::unavailable("the hold on him ran out; try again")) }
    }

    /// Returns the token that tells this hold from any other of the same player.
    pub(crate) async fn hold(&self, id: PlayerId, time: Duration) -> Result<i64> {
        TiersConfig::check_time("the time of a hold", time)?;
        let (token, started) = (-self.clock.stamp_micros(), Instant::now());
        while let Some(holder) = racing(|| self.try_hold(id, token, time)).await? {
            if started.elapsed() >= self.handover_timeout {
                return Err(still_held(&self.name, id, holder, self.handover_timeout));
            }
            tokio::time::sleep(retry_delay(started.elapsed())).await;
        }
        Ok(token)
    }

    /// Returns who is in the way, if anybody.
    async fn try_hold(&self, id: PlayerId, token: i64, time: Duration) -> Result<Option<Holder>> {
        let txn = self.sql.begin().await?;
        let holder = match Presence::lock(&txn, &self.name, &[id]).await?.pop() {
            Some(presence) => presence.holder,
            None => self.introduce(&txn, id).await.map(|()| None)?,
        };
        match holder {
            Some(Holder::Node { .. }) => Wanted::ByProgram.store(&txn, &self.name, &[id]).await?,
            Some(Holder::Program { .. }) => {}
            None => {
                let now = database_time(&txn);
                let assignments =
                    format!("holder = ?, held_until = {now} + ?, wanted = 0, version = NULL");
                let values = [token, time.as_secs_f64().ceil() as i64].map(Into::into);
                Presence::set(&txn, &self.name, &[id], &assignments, &values).await?;
            }
        }
        txn.commit().await.map(|()| holder)
    }

    /// Gives a row of presence to a player whom no node has seen.
    async fn introduce(&self, txn: &Txn, id: PlayerId) -> Result<()> {
        if existing_in(txn, &self.name, &self.id_column, &[id]).await?.is_empty() {
            return Err(not_found(&self.name, id));
        }
        Presence::insert(txn, &self.name, &[Presence::free(id, SWEPT)]).await
    }

    /// Leaves him active until `latest` at most. Returns whether the hold still stood.
    pub(crate) async fn release(&self, id: PlayerId, token: i64, latest: i64) -> Result<bool> {
        despite_deadlocks(|| self.try_release(id, token, latest)).await
    }

    async fn try_release(&self, id: PlayerId, token: i64, latest: i64) -> Result<bool> {
        let txn = self.sql.begin().await?;
        let presence = Presence::lock(&txn, &self.name, &[id]).await?.pop();
        let Some(held) = presence.filter(|row| row.holder == Some(Holder::Program { token }))
        else {
            return Ok(false);
        };
        let free = Presence::free(id, held.active_until.min(latest));
        Presence::store(&txn, &self.name, &[free]).await?;
        txn.commit().await.map(|()| true)
    }

    /// The nodes know his tables, so their sweep removes his hashes.
    pub(super) async fn evict(&self, id: PlayerId) -> Result<()> {
        let token = self.hold(id, EVICTION_HOLD).await?;
        self.release(id, token, UNSWEPT).await.map(drop)
    }
}
