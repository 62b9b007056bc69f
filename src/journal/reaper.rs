//! Closes the seats of dead nodes: raise the epoch, fence the journal, apply it, free the players.

use gamenode_entities::seat;

use super::{Stream, recovery::replay};
use crate::{
    error::{Error, Result},
    seat::{HEARTBEAT, Pulse, Roster, Watch},
    store::{Link, Redis},
};

/// Longer than it takes for a silent seat to count as dead.
const PATIENCE_HEARTBEATS: u32 = 15;

pub(crate) struct Reaper {
    roster: Roster,
    redis: Option<Link>,
    watch: Watch,
    /// The operator has said that Redis is gone for good.
    pub(crate) without_journals: bool,
    pub(crate) seats_closed: u32,
}

impl Reaper {
    pub(crate) fn new(roster: Roster, redis: Option<&Redis>) -> Self {
        let redis = redis.map(|redis| redis.link(HEARTBEAT));
        Self { roster, redis, watch: Watch::default(), without_journals: false, seats_closed: 0 }
    }

    /// Sweeps once a heartbeat, for ever, sparing the seat of `own_epoch`.
    pub(crate) async fn run(mut self, own_epoch: i64) {
        loop {
            tokio::time::sleep(HEARTBEAT).await;
            if let Err(error) = self.sweep(own_epoch).await {
                tracing::warn!(%error, "cannot look after the other nodes' seats");
            }
        }
    }

    /// Closes the dead seats, watching each that `matters` until it beats or counts as dead.
    /// Returns those that stay.
    pub(crate) async fn settle(
        &mut self,
        matters: impl Fn(&seat::Model) -> bool,
    ) -> Result<Vec<seat::Model>> {
        let mut staying = self.sweep(0).await?;
        let beat = |seat: &seat::Model| (seat.epoch, seat.heartbeat);
        let first: Vec<_> = staying.iter().filter(|seat| matters(seat)).map(beat).collect();
        for _ in 0..PATIENCE_HEARTBEATS {
            if !staying.iter().any(|seat| first.contains(&beat(seat))) {
                break;
            }
            tokio::time::sleep(HEARTBEAT).await;
            staying = self.sweep(0).await?;
        }
        Ok(staying)
    }

    /// Closes the seats that are dead by now. Returns those that stay, but for that of `own_epoch`.
    async fn sweep(&mut self, own_epoch: i64) -> Result<Vec<seat::Model>> {
        let seats = self.roster.occupied().await.inspect_err(|_| self.watch.forget())?;
        let (mut staying, mut failure) = (Vec::new(), None);
        for seat in seats.into_iter().filter(|seat| seat.epoch != own_epoch) {
            // One seat that cannot be closed must not keep the others open.
            match self.close_if_dead(&seat).await {
                Ok(true) => {}
                Ok(false) => staying.push(seat),
                Err(error) => failure = Some(error),
            }
        }
        failure.map_or(Ok(staying), Err)
    }

    async fn close_if_dead(&mut self, seen: &seat::Model) -> Result<bool> {
        let journal = self.journal_of(seen)?.cloned();
        let silent = self.watch.is_silent(seen);
        if !self.roster.has_exited(seen) {
            let cut_off = async {
                let Some(link) = &journal else { return Ok(false) };
                Pulse::beats_in_redis(link, seen.epoch).await
            };
            if !silent || cut_off.await? {
                return Ok(false);
            }
        }
        // A database that takes no writes has taken no heartbeats either.
        let taken = self.roster.take_over(seen).await.inspect_err(|_| self.watch.forget())?;
        let Some((seat, left)) = taken else { return Ok(false) };
        let pulse = Pulse::start(seat.clone(), None);
        if let Some(link) = &journal {
            let stream = Stream::new(link.redis(), seat.clone());
            let replayed =
                replay(&seat, left.journal_epoch, left.position.cast_unsigned(), &stream).await;
            replayed.map_err(|error| {
                error.during(format_args!("cannot recover the journal {:?}", stream.key()))
            })?;
            stream.empty().await?;
        }
        seat.vacate().await?;
        pulse.stop(journal.as_ref(), seen.epoch).await;
        self.seats_closed += 1;
        tracing::info!(seat = seen.seat, "closed the seat of a dead node");
        metrics::counter!("gamenode_seats_closed_total").increment(1);
        Ok(true)
    }

    /// The Redis that has the seat's journal, if it has one that must be applied.
    fn journal_of(&self, seat: &seat::Model) -> Result<Option<&Link>> {
        let Some(key) = seat.journal.as_ref().filter(|_| !self.without_journals) else {
            return Ok(None);
        };
        match self.redis.as_ref().filter(|link| Stream::key_of(link.redis(), seat.seat) == *key) {
            Some(link) => Ok(Some(link)),
            None => Err(Error::invalid(format_args!(
                "another node is running or did not shut down, and its journal {key:?} in Redis may \
                 hold updates that SQL lacks; start with the redis_url and realm that it had"
            ))),
        }
    }
}
