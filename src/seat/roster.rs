//! The rows of `gamenode_seat`: who sits where, and how a seat changes hands.

use std::sync::Arc;

use gamenode_entities::seat;
use sea_orm::{EntityTrait, QueryOrder};
use tokio::sync::SetOnce;

use super::{Seat, life_file::LifeFile};
use crate::{
    clock::Clock,
    config::Config,
    data::Value,
    error::{Error, ErrorKind, Result},
    store::{Query, Redis, Sql, Txn, despite_deadlocks},
};

/// The seats of one realm.
#[derive(Clone)]
pub(crate) struct Roster {
    pub(crate) sql: Sql,
    /// Tells this database from any other.
    pub(crate) identity: i64,
    clock: Clock,
}

/// Whether a writer can share the realm.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Company {
    /// A node.
    Welcome,
    /// A bulk load, which writes players' rows without claiming them.
    Refused,
}

impl Roster {
    /// Reads the realm's identity, which must have been chosen.
    pub(crate) async fn read(sql: &Sql, clock: &Clock) -> Result<Self> {
        let roster = Self::find(sql, clock).await?;
        roster.ok_or_else(|| Error::invalid("no node has run on this database"))
    }

    /// Absent until a node or an import has started on the database.
    pub(crate) async fn find(sql: &Sql, clock: &Clock) -> Result<Option<Self>> {
        let identity = sql.row("SELECT identity FROM gamenode_realm", []).await?;
        Ok(identity.map(|identity| Self { sql: sql.clone(), identity, clock: clock.clone() }))
    }

    /// The Redis of `config`, if it has one. It is refused if it serves another database.
    pub(crate) async fn redis(&self, config: &Config) -> Result<Option<Redis>> {
        let Some(url) = &config.redis_url else { return Ok(None) };
        Redis::open(url, &config.realm, self.identity).await.map(Some)
    }

    /// Chooses the realm's identity if it has none. The caller holds the schema lock.
    pub(crate) async fn found(sql: &Sql, clock: &Clock) -> Result<Self> {
        let txn = sql.begin().await?;
        if txn.query("SELECT id FROM gamenode_realm", []).await?.is_empty() {
            let insert = "INSERT INTO gamenode_realm (id, identity) VALUES (1, ?)";
            txn.execute(insert, [clock.now_micros().into()]).await?;
        }
        txn.commit().await?;
        Self::read(sql, clock).await
    }

    /// The seats whose node lives, or died and has not been closed yet.
    pub(crate) async fn occupied(&self) -> Result<Vec<seat::Model>> {
        let mut seats = all_seats(&self.sql).await?;
        seats.retain(|seat| seat.journal_epoch != 0);
        Ok(seats)
    }

    /// Takes the first free seat. `journal_key` says where a seat's frames will be journaled.
    pub(crate) async fn take(
        &self,
        company: Company,
        journal_key: impl Fn(i32) -> Option<String>,
    ) -> Result<Arc<Seat>> {
        despite_deadlocks(|| self.try_take(company, &journal_key)).await
    }

    async fn try_take(
        &self,
        company: Company,
        journal_key: impl Fn(i32) -> Option<String>,
    ) -> Result<Arc<Seat>> {
        let (txn, seats) = self.lock().await?;
        let mut others = seats.iter().filter(|seat| seat.journal_epoch != 0);
        if let Some(other) = others.find(|other| other.alone || company == Company::Refused) {
            let what = if other.alone { "an import" } else { "a node" };
            let url = &self.sql.url;
            let message =
                format_args!("{what} is already running on {url}; stop it or wait for it");
            return Err(Error::new(ErrorKind::Conflict, message));
        }
        let free = seats.iter().find(|seat| seat.journal_epoch == 0).map(|seat| seat.seat);
        let number = free.unwrap_or_else(|| seats.last().map_or(0, |last| last.seat + 1));
        let seat = self.next_seat(number, &seats);

        txn.execute("DELETE FROM gamenode_seat WHERE seat = ?", [Value::Int(number.into())])
            .await?;
        let insert = "INSERT INTO gamenode_seat (seat, epoch, journal_epoch, life, alone, \
                      journal, heartbeat, position, sql_first_count) VALUES (?, ?, ?, ?, ?, ?, 0, 0, 0)";
        let numbers = [
            number.into(),
            seat.epoch,
            seat.epoch,
            seat.life,
            (company == Company::Refused).into(),
        ];
        txn.execute(
            insert,
            numbers.map(Value::Int).into_iter().chain([journal_key(number).into()]),
        )
        .await?;
        txn.commit().await?;
        Ok(seat)
    }

    /// Raises the epoch of a dead seat, which fences its node, in order to close it.
    ///
    /// Returns the seat with its row as the node left it, or `None` if it has stirred since `seen`.
    pub(crate) async fn take_over(
        &self,
        seen: &seat::Model,
    ) -> Result<Option<(Arc<Seat>, seat::Model)>> {
        let (txn, seats) = self.lock().await?;
        let seat = self.next_seat(seen.seat, &seats);
        let raise = "UPDATE gamenode_seat SET epoch = ?, life = ?, sql_first_count = 0 \
                     WHERE seat = ? AND epoch = ? AND heartbeat = ? AND journal_epoch <> 0";
        let values =
            [seat.epoch, seat.life, seen.seat.into(), seen.epoch, seen.heartbeat].map(Value::Int);
        if txn.execute(raise, values).await?.rows_affected() == 0 {
            LifeFile::remove(self, seat.life);
            return Ok(None);
        }
        // The node's last commit may have ended only while the update waited for the row.
        let left = all_seats(&txn).await?.into_iter().find(|row| row.seat == seen.seat);
        txn.commit().await?;
        LifeFile::remove(self, seen.life);
        Ok(left.map(|left| (seat, left)))
    }

    /// Whether the holder of `seat` is known to have ended on this machine.
    pub(crate) fn has_exited(&self, seat: &seat::Model) -> bool {
        LifeFile::has_exited(self, seat.life)
    }

    /// Seats change hands one at a time, which keeps epochs unique in the realm.
    async fn lock(&self) -> Result<(Txn, Vec<seat::Model>)> {
        let txn = self.sql.begin().await?;
        txn.query(format!("SELECT id FROM gamenode_realm{}", txn.for_update()), []).await?;
        let seats = all_seats(&txn).await?;
        Ok((txn, seats))
    }

    fn next_seat(&self, number: i32, seats: &[seat::Model]) -> Arc<Seat> {
        // Starting from the time, an epoch is not reused even after a backup is restored.
        let now_millis = self.clock.now_micros() / 1000;
        let epoch = seats.iter().map(|seat| seat.epoch + 1).fold(now_millis, i64::max);
        let life = LifeFile::new_name();
        Arc::new(Seat {
            sql: self.sql.clone(),
            number,
            epoch,
            may_have_parked: SetOnce::new(),
            lost: SetOnce::new(),
            life,
            life_file: LifeFile::create(self, life).into(),
        })
    }
}

async fn all_seats(db: &impl Query) -> Result<Vec<seat::Model>> {
    Ok(seat::Entity::find().order_by_asc(seat::Column::Seat).all(db.orm()).await?)
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::fixtures::Database;

    #[tokio::test]
    async fn a_taker_who_died_before_his_commit_does_not_make_the_next_one_look_dead() {
        let database = Database::sqlite().await;
        // After a clock has been ahead, both takers count on from the same epoch.
        database.execute("UPDATE gamenode_seat SET epoch = 2 * epoch").await;
        let roster = Roster::read(&database.seat.sql, &Clock::default()).await.unwrap();
        let died = roster.next_seat(1, &roster.occupied().await.unwrap()).epoch;

        let living = roster.take(Company::Welcome, |_| None).await.unwrap();
        let row = roster.occupied().await.unwrap().pop().unwrap();
        assert_eq!((row.epoch, roster.has_exited(&row)), (died, false));
        living.die();
        assert!(roster.has_exited(&row));
    }
}
