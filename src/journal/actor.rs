//! The actor that makes the immediate writes.

use std::{
    sync::Arc,
    time::{Duration, Instant},
};

use actix::{ArbiterHandle, prelude::*};

use super::{Intake, Stream, hash_queue::HashQueue, intake::Wake, ledger::Ledger, stream::Resumed};
use crate::{
    board::Publish,
    config::WriteBackConfig,
    error::{Error, Result},
    hashes::{Cached, HashStore, Version},
    pending::{Pending, Reply},
    seat::Seat,
    write_back::Frames,
};

/// How often the writer is handed frames that nobody waits for. Waking its thread is not free.
const TICK: Duration = Duration::from_millis(25);
/// How often an idle journal is checked and trimmed, and a failed one tried again.
const CHECK_INTERVAL: Duration = Duration::from_millis(250);

/// Journals each frame at once, acknowledges it, and writes the players' hashes soon after.
///
/// While Redis is down, or if there is none, frames are acknowledged when SQL has them.
pub(crate) struct RedisActor {
    intake: Arc<Intake>,
    neighbours: Neighbours,
    /// Each waiter with its number of admitted updates, and when the first came.
    ledger: Ledger<(Publish, usize, Option<Instant>)>,
    hashes: HashQueue,
    journaling: bool,
    /// Whether a call to the journal is under way. Frames grow meanwhile: that is the batching.
    calling: bool,
    last_call: Option<Instant>,
    run_id: Option<String>,
    trimmed: u64,
    meters: Meters,
}

/// Whom the [`RedisActor`] works with.
pub(crate) struct Neighbours {
    pub(crate) seat: Arc<Seat>,
    pub(crate) redis: Option<(Stream, Arc<HashStore>)>,
    /// Where hashes are written, out of the way of the updates.
    pub(crate) store_thread: ArbiterHandle,
    pub(crate) writer: Recipient<Frames>,
    pub(crate) coordinator: Recipient<Publish>,
}

struct Meters {
    updates: metrics::Counter,
    append_seconds: metrics::Histogram,
    ack_seconds: metrics::Histogram,
}

/// Writes the hashes of a player who is leaving, and answers with the version that they carry.
pub(crate) struct SealHashes {
    pub(crate) player: Arc<dyn Cached>,
    pub(crate) reply: Reply<Version>,
}

/// Writes the hashes that are behind now, and answers when that has been tried.
pub(crate) struct FlushHashes(pub(crate) Reply<()>);

struct Committed(u64);

impl RedisActor {
    /// Starts the actor on `thread`, behind `intake`.
    pub(crate) fn start_on(
        thread: &ArbiterHandle,
        intake: Arc<Intake>,
        config: WriteBackConfig,
        neighbours: Neighbours,
    ) -> Addr<Self> {
        let actor = Self {
            intake: intake.clone(),
            neighbours,
            ledger: Ledger::new(),
            hashes: HashQueue::new(config),
            journaling: false,
            calling: false,
            last_call: None,
            run_id: None,
            trimmed: 0,
            meters: Meters {
                updates: metrics::counter!("gamenode_updates_total"),
                append_seconds: metrics::histogram!("gamenode_journal_append_seconds"),
                ack_seconds: metrics::histogram!("gamenode_ack_seconds"),
            },
        };
        let address = Self::start_in_arbiter(thread, |_| actor);
        intake.actor.get_or_init(|| address.clone().recipient());
        address
    }

    /// Does whatever can be done now.
    fn step(&mut self, urgent: bool, context: &mut Context<Self>) {
        if urgent || !(self.journaling && self.calling) {
            self.take_intake();
        }
        if urgent || !self.journaling {
            let frames = self.ledger.take_unforwarded();
            self.neighbours.writer.do_send(Frames { frames, urgent: true });
        }
        if self.journaling && !self.calling && self.ledger.has_unjournaled() {
            self.append(context);
        }
        while let Some((publish, updates, since)) = self.ledger.pop_safe() {
            self.intake.answered(updates);
            self.meters.updates.increment(updates as u64);
            self.neighbours.coordinator.do_send(publish);
            if let Some(since) = since.filter(|_| updates > 0) {
                self.meters.ack_seconds.record(since.elapsed());
            }
        }
        if self.neighbours.seat.is_lost() {
            // Dropping them tells their callers that the outcome is unknown.
            while self.ledger.pop_any().is_some() {}
        }
    }

    fn take_intake(&mut self) {
        let taken = self.intake.take();
        let waiter =
            (!taken.publish.is_empty()).then_some((taken.publish, taken.admitted, taken.since));
        self.ledger.add(taken.frames, waiter);
        if self.neighbours.redis.is_some() {
            self.hashes.add_stale(taken.stale);
        }
    }

    fn tick(&mut self, context: &mut Context<Self>) {
        let frames = self.ledger.take_unforwarded();
        if !frames.is_empty() {
            self.neighbours.writer.do_send(Frames { frames, urgent: false });
        }
        if self.neighbours.seat.is_lost() {
            self.journaling = false;
            return self.step(false, context);
        }
        if !self.calling && self.last_call.is_none_or(|at| at.elapsed() >= CHECK_INTERVAL) {
            if self.journaling { self.append(context) } else { self.resume(context) }
        }
        self.write_hashes(context);
    }

    fn append(&mut self, context: &mut Context<Self>) {
        let Some((stream, _)) = &self.neighbours.redis else { return };
        let (stream, append, started) = (stream.clone(), self.ledger.next_append(), Instant::now());
        let (through, trim) = (append.through, append.committed > self.trimmed);
        (self.calling, self.last_call, self.trimmed) = (true, Some(started), append.committed);
        let call = async move { stream.append(&append, trim).await }.into_actor(self);
        context.spawn(call.map(move |outcome, actor, context| {
            actor.calling = false;
            actor.meters.append_seconds.record(started.elapsed());
            match outcome {
                Ok(()) => actor.ledger.journal_ends_at(through),
                Err(error) => {
                    tracing::warn!(%error, "the journal failed; updates now wait for SQL");
                    actor.set_journaling(false);
                }
            }
            actor.step(false, context);
        }));
    }

    fn resume(&mut self, context: &mut Context<Self>) {
        let Some((stream, _)) = &self.neighbours.redis else { return };
        let (stream, committed, run_id) =
            (stream.clone(), self.ledger.committed(), self.run_id.clone());
        (self.calling, self.last_call) = (true, Some(Instant::now()));
        let call = async move { stream.resume(committed, run_id).await }.into_actor(self);
        context.spawn(call.map(|outcome: Result<Resumed>, actor, context| {
            actor.calling = false;
            match outcome {
                Ok(resumed) => {
                    actor.ledger.journal_ends_at(resumed.last_frame);
                    actor.run_id = resumed.run_id;
                    actor.set_journaling(true);
                    actor.step(false, context);
                }
                Err(error) => tracing::debug!(%error, "the journal is still unusable"),
            }
        }));
    }

    fn set_journaling(&mut self, journaling: bool) {
        self.journaling = journaling;
        metrics::gauge!("gamenode_journal_up").set(u8::from(journaling));
    }

    fn write_hashes(&mut self, context: &mut Context<Self>) {
        let started = Instant::now();
        let Some((_, store)) = &self.neighbours.redis else { return };
        let Some(job) = self.hashes.next_job(started) else { return };
        let (store, players, sealing) =
            (store.clone(), job.players.clone(), !job.replies.is_empty());
        let write = async move { store.follow(&players, sealing).await };
        let write = Pending::spawn(&self.neighbours.store_thread, write).into_actor(self);
        context.spawn(write.map(move |outcome, actor, context| {
            actor.hashes.finish(job, &outcome, started.elapsed());
            actor.write_hashes(context);
        }));
    }
}

impl Actor for RedisActor {
    type Context = Context<Self>;

    fn started(&mut self, context: &mut Context<Self>) {
        let (mut commits, address) = (self.intake.commits(), context.address());
        actix::spawn(async move {
            while commits.changed().await.is_ok() {
                address.do_send(Committed(*commits.borrow_and_update()));
            }
        });
        self.tick(context);
        context.run_interval(TICK, Self::tick);
    }
}

impl Message for Committed {
    type Result = ();
}

impl Message for SealHashes {
    type Result = ();
}

impl Message for FlushHashes {
    type Result = ();
}

impl Handler<Wake> for RedisActor {
    type Result = ();

    fn handle(&mut self, Wake { urgent }: Wake, context: &mut Context<Self>) {
        self.step(urgent, context);
    }
}

impl Handler<Committed> for RedisActor {
    type Result = ();

    fn handle(&mut self, Committed(frame): Committed, context: &mut Context<Self>) {
        self.intake.written_back(self.ledger.sql_has(frame));
        self.step(false, context);
    }
}

impl Handler<SealHashes> for RedisActor {
    type Result = ();

    fn handle(&mut self, SealHashes { player, reply }: SealHashes, context: &mut Context<Self>) {
        if self.neighbours.redis.is_none() {
            return reply.send(Err(Error::unavailable("there is no Redis")));
        }
        self.hashes.add_sealing(player, reply);
        self.write_hashes(context);
    }
}

impl Handler<FlushHashes> for RedisActor {
    type Result = ();

    fn handle(&mut self, FlushHashes(reply): FlushHashes, context: &mut Context<Self>) {
        if self.neighbours.redis.is_none() {
            return reply.send(Ok(()));
        }
        self.step(true, context);
        self.hashes.add_flush(reply);
        self.write_hashes(context);
    }
}
