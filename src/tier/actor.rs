//! The actor that batches loads, releases and sign-ups.

use std::{
    collections::VecDeque,
    sync::Arc,
    time::{Duration, Instant},
};

use actix::{
    Actor, ActorFutureExt, ArbiterHandle, AsyncContext, Context, Handler, Message, WrapFuture,
};
use foldhash::{HashMap, HashSet};

use super::{
    Claim, Release, SqlFirst, Tiers,
    claim::{Attempt, Claimed, not_found},
    handover::{retry_delay, still_held},
};
use crate::{
    data::{PlayerId, Root, TableId},
    error::{Error, ErrorKind, Result},
    pending::{Pending, Reply},
    store::Query,
};

const REQUESTS_PER_BATCH: usize = 1024;
/// While MySQL works on one batch of claims, this thread decodes another.
const CLAIM_BATCHES_IN_FLIGHT: usize = 3;
/// A smaller batch is not worth a commit of its own while another is under way.
const LEAST_OVERLAPPING_CLAIMS: usize = 64;
/// Sign-ups and loads past this many are refused.
const MAX_WAITING: usize = 1 << 18;
/// While SQL is stalled, requests are refused once they have waited this long.
const PATIENCE: Duration = Duration::from_secs(20);
const RELEASE_RETRY_DELAY: Duration = Duration::from_millis(100);
const SWEEP_INTERVAL: Duration = Duration::from_secs(1);

/// Runs batches of each sort side by side. An idle node never waits to fill one.
///
/// A player's actor has one request out at a time, so only two orders need care: a claim follows
/// the sign-ups before it, and a release that failed.
///
/// It runs beside the players and has the batches run on the store thread, so that a thread is
/// woken once for a batch and not for each player.
pub(crate) struct TierActor {
    tiers: Arc<Tiers>,
    store_thread: ArbiterHandle,
    claims: VecDeque<Queued>,
    claim_batches: usize,
    /// Claims that rest until their player's holder may have let go.
    resting: usize,
    releases: VecDeque<Release>,
    releasing: bool,
    /// Players whose actors have gone on, though SQL may still name this node as their holder.
    unreleased: HashSet<(TableId, PlayerId)>,
    sql_first: VecDeque<(Instant, SqlFirst)>,
    /// When the oldest request came of the batch that is under way.
    sql_first_since: Option<Instant>,
    sql_first_count: u64,
    barriers: Vec<Reply<()>>,
    gathering: bool,
}

pub(crate) enum Request {
    Claim(Claim),
    Release(Release),
    SqlFirst(SqlFirst),
}

/// Ends the work beside the logins, and is answered once every request has been.
pub(crate) struct Barrier(pub(crate) Reply<()>);

struct Queued {
    claim: Claim,
    since: Instant,
    /// When it first found the player held.
    asked_at: Option<Instant>,
}

impl TierActor {
    pub(crate) fn new(tiers: Arc<Tiers>, store_thread: ArbiterHandle) -> Self {
        Self {
            tiers,
            store_thread,
            claims: VecDeque::new(),
            claim_batches: 0,
            resting: 0,
            releases: VecDeque::new(),
            releasing: false,
            unreleased: HashSet::default(),
            sql_first: VecDeque::new(),
            sql_first_since: None,
            sql_first_count: 0,
            barriers: Vec::new(),
            gathering: false,
        }
    }

    fn run(&mut self, context: &mut Context<Self>) {
        if std::mem::replace(&mut self.gathering, true) {
            return;
        }
        // Yielding first lets the rest of the mailbox join the batches.
        context.spawn(tokio::task::yield_now().into_actor(self).map(|(), actor, context| {
            actor.gathering = false;
            actor.start_sql_first(context);
            actor.start_releases(context);
            while actor.start_claims(context) {}
            let depth = actor.claims.len() + actor.releases.len() + actor.sql_first.len();
            metrics::gauge!("gamenode_mailbox_depth", "actor" => "tier").set(depth as f64);
            let claiming = actor.claim_batches + actor.resting + actor.claims.len() > 0;
            if !claiming && !actor.releasing && actor.sql_first_since.is_none() {
                actor.barriers.drain(..).for_each(|reply| reply.send(Ok(())));
            }
        }));
    }

    fn start_sql_first(&mut self, context: &mut Context<Self>) {
        if self.sql_first_since.is_some() || self.sql_first.is_empty() {
            return;
        }
        self.sql_first_since = self.sql_first.front().map(|(since, _)| *since);
        let batch = self.sql_first.drain(..self.sql_first.len().min(REQUESTS_PER_BATCH));
        let batch = batch.map(|(_, request)| request).collect();
        let (tiers, mut count) = (self.tiers.clone(), self.sql_first_count);
        let commit = Pending::spawn(&self.store_thread, async move {
            tiers.commit_first(batch, &mut count).await;
            Ok(count)
        });
        context.spawn(commit.into_actor(self).map(|count: Result<u64>, actor, context| {
            let Ok(count) = count else { return };
            (actor.sql_first_since, actor.sql_first_count) = (None, count);
            actor.run(context);
        }));
    }

    fn start_releases(&mut self, context: &mut Context<Self>) {
        let Some(first) = self.releases.front().filter(|_| !self.releasing) else { return };
        let (tiers, root) = (self.tiers.clone(), first.root.clone());
        let batch = take_batch(&mut self.releases, REQUESTS_PER_BATCH, |release| {
            Arc::ptr_eq(&release.root, &root)
        });
        self.releasing = true;
        let release = Pending::spawn(&self.store_thread, async move {
            Ok((tiers.release(&root, &batch).await, batch))
        });
        context.spawn(release.into_actor(self).map(|tried: Result<_>, actor, context| {
            let Ok((outcome, batch)) = tried else { return };
            let Some(error) = outcome.err().filter(|_| !actor.tiers.seat.is_lost()) else {
                for release in batch {
                    actor.unreleased.remove(&identity(&release.root, release.id));
                    release.reply.into_iter().for_each(|reply| reply.send(Ok(())));
                }
                actor.releasing = false;
                return actor.run(context);
            };
            tracing::warn!(%error, "releasing players failed and will be tried again");
            batch.into_iter().for_each(|release| actor.release_later(release));
            context.run_later(RELEASE_RETRY_DELAY, |actor, context| {
                actor.releasing = false;
                actor.run(context);
            });
        }));
    }

    /// Lets the player's actor go on, so that his logins are refused and do not hang.
    fn release_later(&mut self, mut release: Release) {
        release.reply.take().into_iter().for_each(|reply| reply.send(Ok(())));
        self.unreleased.insert(identity(&release.root, release.id));
        self.releases.push_back(release);
    }

    /// Returns whether it took any claims.
    fn start_claims(&mut self, context: &mut Context<Self>) -> bool {
        let lanes = if self.tiers.seat.sql.is_mysql() { CLAIM_BATCHES_IN_FLIGHT } else { 1 };
        let least = if self.claim_batches == 0 { 1 } else { LEAST_OVERLAPPING_CLAIMS };
        let sign_ups_since = self.sql_first_since;
        let is_due = |queued: &Queued| sign_ups_since.is_none_or(|since| queued.since < since);
        let has_room = self.claim_batches < lanes && self.claims.len() >= least;
        let Some(first) = self.claims.front().filter(|first| has_room && is_due(first)) else {
            return false;
        };
        let (tiers, root) = (self.tiers.clone(), first.claim.root.clone());
        let share = self.claims.len().div_ceil(lanes - self.claim_batches);
        let share = share.clamp(LEAST_OVERLAPPING_CLAIMS, REQUESTS_PER_BATCH);
        let mut batch = take_batch(&mut self.claims, share, |queued| {
            Arc::ptr_eq(&queued.claim.root, &root) && is_due(queued)
        });
        let unreleased = |queued: &mut Queued| {
            !self.unreleased.is_empty()
                && self.unreleased.contains(&identity(&root, queued.claim.id))
        };
        batch.extract_if(.., unreleased).for_each(|queued| queued.claim.reply.send(Err(stalled())));
        let attempt = |Queued { claim, asked_at, .. }: &Queued| {
            (claim.id, Attempt { seen: claim.seen, asked: asked_at.is_some() })
        };
        let attempts = batch.iter().map(attempt).collect();
        self.claim_batches += 1;
        let claim =
            Pending::spawn(&self.store_thread, async move { tiers.claim(&root, &attempts).await });
        context.spawn(claim.into_actor(self).map(|outcomes, actor, context| {
            actor.claim_batches -= 1;
            actor.answer(batch, outcomes, context);
            actor.run(context);
        }));
        true
    }

    fn answer(
        &mut self,
        batch: Vec<Queued>,
        outcomes: Result<HashMap<PlayerId, Claimed>>,
        context: &mut Context<Self>,
    ) {
        let mut outcomes = match outcomes {
            Ok(outcomes) => outcomes,
            Err(error) => return self.fail(batch, &error),
        };
        let (mut resting, mut rest) = (Vec::new(), Duration::MAX);
        let timeout = self.tiers.config.handover_timeout;
        for mut queued in batch {
            let (root, id) = (queued.claim.root.name(), queued.claim.id);
            let answer = match outcomes.remove(&id) {
                None => Err(not_found(root, id)),
                Some(Claimed::Settled(answer)) => answer,
                Some(Claimed::Held(holder)) => {
                    let waited = queued.asked_at.get_or_insert_with(Instant::now).elapsed();
                    match self.tiers.intake.check_open() {
                        Err(stopped) => Err(stopped),
                        Ok(()) if waited >= timeout => Err(still_held(root, id, holder, timeout)),
                        Ok(()) => {
                            rest = rest.min(retry_delay(waited));
                            resting.push(queued);
                            continue;
                        }
                    }
                }
            };
            queued.claim.reply.send(answer);
        }
        if !resting.is_empty() {
            self.resting += resting.len();
            context.run_later(rest, |actor, context| {
                actor.resting -= resting.len();
                let since = Instant::now();
                actor.claims.extend(resting.into_iter().map(|queued| Queued { since, ..queued }));
                actor.run(context);
            });
        }
    }

    fn fail(&mut self, batch: Vec<Queued>, error: &Error) {
        for Queued { claim: Claim { root, id, reply, .. }, .. } in batch {
            if error.kind() == ErrorKind::Unknown {
                // A claim that may have committed changes nothing that a caller can see.
                let (version, active_until) = (None, None);
                self.release_later(Release { root, id, version, active_until, reply: None });
                reply.send(Err(Error::unavailable(error)));
            } else {
                reply.send(Err(error.clone()));
            }
        }
    }

    fn sweep(&mut self, context: &mut Context<Self>) {
        while let Some(queued) = self.claims.pop_front_if(|next| next.since.elapsed() > PATIENCE) {
            queued.claim.reply.send(Err(stalled()));
        }
        while let Some((_, request)) =
            self.sql_first.pop_front_if(|(at, _)| at.elapsed() > PATIENCE)
        {
            request.fail(stalled());
        }
        self.run(context);
    }
}

fn stalled() -> Error {
    Error::unavailable("the database is not answering")
}

fn identity(root: &Root, id: PlayerId) -> (TableId, PlayerId) {
    (root.tables[0].id, id)
}

/// Takes those that `fit` from the oldest `most` requests.
fn take_batch<T>(queue: &mut VecDeque<T>, most: usize, fits: impl Fn(&T) -> bool) -> Vec<T> {
    let (batch, others): (Vec<T>, Vec<T>) = queue.drain(..queue.len().min(most)).partition(fits);
    others.into_iter().rev().for_each(|request| queue.push_front(request));
    batch
}

impl Actor for TierActor {
    type Context = Context<Self>;

    fn started(&mut self, context: &mut Context<Self>) {
        context.run_interval(SWEEP_INTERVAL, Self::sweep);
    }
}

impl Message for Request {
    type Result = ();
}

impl Message for Barrier {
    type Result = ();
}

impl Handler<Request> for TierActor {
    type Result = ();

    fn handle(&mut self, request: Request, context: &mut Context<Self>) {
        let full = self.claims.len() + self.resting + self.sql_first.len() >= MAX_WAITING;
        let refusal =
            || Error::unavailable(format_args!("{MAX_WAITING} logins and sign-ups are waiting"));
        let since = Instant::now();
        match request {
            Request::Claim(claim) if full => claim.reply.send(Err(refusal())),
            Request::SqlFirst(request) if full => request.fail(refusal()),
            Request::Claim(claim) => self.claims.push_back(Queued { claim, since, asked_at: None }),
            Request::SqlFirst(request) => self.sql_first.push_back((since, request)),
            Request::Release(release) => self.releases.push_back(release),
        }
        self.run(context);
    }
}

impl Handler<Barrier> for TierActor {
    type Result = ();

    fn handle(&mut self, Barrier(reply): Barrier, context: &mut Context<Self>) {
        self.tiers.bulk.stopped.set(()).ok();
        self.barriers.push(reply);
        self.run(context);
    }
}
