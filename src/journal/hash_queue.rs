//! Whose hashes are written next. No I/O.

use std::{
    collections::VecDeque,
    mem,
    sync::Arc,
    time::{Duration, Instant},
};

use crate::{
    config::WriteBackConfig,
    error::Result,
    hashes::{Cached, Version},
    pending::Reply,
};

/// Small enough that a player who is leaving does not wait long behind the others.
const PLAYERS_PER_JOB: usize = 512;

/// Online players' hashes are written in rounds, paced like write-back. Sealing goes first.
pub(super) struct HashQueue {
    config: WriteBackConfig,
    sealing: VecDeque<(Arc<dyn Cached>, Reply<Version>)>,
    round: Vec<Arc<dyn Cached>>,
    round_work: Duration,
    round_flushes: Vec<Reply<()>>,
    next_round: Vec<Arc<dyn Cached>>,
    next_flushes: Vec<Reply<()>>,
    next_since: Option<Instant>,
    busy: bool,
}

pub(super) struct HashJob {
    pub(super) players: Vec<Arc<dyn Cached>>,
    /// One for each player if the job seals, or else none.
    pub(super) replies: Vec<Reply<Version>>,
}

impl HashQueue {
    pub(super) fn new(config: WriteBackConfig) -> Self {
        let (sealing, round, round_work, round_flushes) = Default::default();
        let (next_round, next_flushes, next_since, busy) = Default::default();
        Self {
            config,
            sealing,
            round,
            round_work,
            round_flushes,
            next_round,
            next_flushes,
            next_since,
            busy,
        }
    }

    pub(super) fn add_stale(&mut self, players: Vec<Arc<dyn Cached>>) {
        self.next_round.extend(players);
    }

    pub(super) fn add_sealing(&mut self, player: Arc<dyn Cached>, reply: Reply<Version>) {
        self.sealing.push_back((player, reply));
    }

    /// Answers once everybody who is stale now has been tried.
    pub(super) fn add_flush(&mut self, reply: Reply<()>) {
        self.next_flushes.push(reply);
    }

    /// Jobs run one at a time, which keeps the writes to a hash in order.
    pub(super) fn next_job(&mut self, now: Instant) -> Option<HashJob> {
        if self.busy {
            return None;
        }
        let job = if self.sealing.is_empty() {
            self.start_round_if_due(now);
            let rest = self.round.len().saturating_sub(PLAYERS_PER_JOB);
            HashJob { players: self.round.split_off(rest), replies: Vec::new() }
        } else {
            let (players, replies) =
                self.sealing.drain(..self.sealing.len().min(PLAYERS_PER_JOB)).unzip();
            HashJob { players, replies }
        };
        self.busy = !job.players.is_empty();
        self.busy.then_some(job)
    }

    pub(super) fn finish(&mut self, job: HashJob, outcome: &Result<Version>, work: Duration) {
        self.busy = false;
        if !job.replies.is_empty() {
            return job.replies.into_iter().for_each(|reply| reply.send(outcome.clone()));
        }
        self.round_work += work;
        if outcome.is_err() {
            let failed =
                job.players.into_iter().filter(|player| player.log().lock().queue_if_stale());
            self.next_round.extend(failed.chain(self.round.drain(..)));
        }
    }

    fn start_round_if_due(&mut self, now: Instant) {
        if !self.round.is_empty() {
            return;
        }
        self.round_flushes.drain(..).for_each(|reply| reply.send(Ok(())));
        if self.next_round.is_empty() {
            return self.next_flushes.drain(..).for_each(|reply| reply.send(Ok(())));
        }
        let waited = now - *self.next_since.get_or_insert(now);
        if waited >= self.config.delay_after(self.round_work) || !self.next_flushes.is_empty() {
            self.round = mem::take(&mut self.next_round);
            self.round_flushes = mem::take(&mut self.next_flushes);
            (self.round_work, self.next_since) = (Duration::ZERO, None);
        }
    }
}
