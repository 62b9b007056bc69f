//! The actor that batches loads, releases and sign-ups.

use std::{
    collections::VecDeque,
    sync::Arc,
    time::{Duration, Instant},
};

use actix::{Actor, ActorFutureExt, AsyncContext, Context, Handler, Message, WrapFuture};
use tokio::sync::SetOnce;

use super::{Claim, Release, SqlFirst, Tiers};
use crate::{
    data::{PlayerId, Root},
    error::Error,
    pending::Reply,
};

const REQUESTS_PER_BATCH: usize = 1024;
/// Sign-ups and loads past this many are refused.
const MAX_WAITING: usize = 1 << 18;
/// While SQL is stalled, requests are refused once they have waited this long.
const PATIENCE: Duration = Duration::from_secs(20);
const SWEEP_INTERVAL: Duration = Duration::from_secs(1);

/// Runs one batch of each sort in turn. It never waits to fill a batch.
///
/// Because no two batches overlap, warming a player cannot race with his login, nor can his first
/// login overtake his creation.
pub(crate) struct TierActor {
    tiers: Arc<Tiers>,
    claims: VecDeque<(Instant, Claim)>,
    releases: VecDeque<Release>,
    sql_first: VecDeque<(Instant, SqlFirst)>,
    sql_first_count: u64,
    barriers: Vec<Reply<()>>,
    /// The roots that are still to be warmed, each with its next id.
    cold: Vec<(Arc<Root>, PlayerId)>,
    warming_paused: bool,
    warmed: Arc<SetOnce<()>>,
    busy: bool,
}

pub(crate) enum Request {
    Claim(Claim),
    Release(Release),
    SqlFirst(SqlFirst),
}

/// Ends the warm-up, and is answered once every request has been.
pub(crate) struct Barrier(pub(crate) Reply<()>);

impl TierActor {
    pub(crate) fn new(tiers: Arc<Tiers>, roots: &[Arc<Root>], warmed: Arc<SetOnce<()>>) -> Self {
        let cold = roots.iter().map(|root| (root.clone(), PlayerId::MIN)).collect();
        let (claims, releases, sql_first, barriers) = Default::default();
        Self {
            tiers,
            claims,
            releases,
            sql_first,
            sql_first_count: 0,
            barriers,
            cold,
            warming_paused: false,
            warmed,
            busy: false,
        }
    }

    fn run(&mut self, context: &mut Context<Self>) {
        if self.busy {
            return;
        }
        if self.cold.is_empty() {
            self.warmed.set(()).ok();
        }
        let warm = self.cold.last().filter(|_| !self.warming_paused).cloned();
        if self.claims.is_empty()
            && self.releases.is_empty()
            && self.sql_first.is_empty()
            && warm.is_none()
        {
            return self.barriers.drain(..).for_each(|reply| reply.send(Ok(())));
        }
        self.busy = true;
        // Yielding first lets the rest of the mailbox join this batch.
        let gather = tokio::task::yield_now().into_actor(self);
        context.spawn(gather.map(|(), actor, context| actor.run_batches(warm, context)));
    }

    fn run_batches(&mut self, warm: Option<(Arc<Root>, PlayerId)>, context: &mut Context<Self>) {
        let claims = take_batch(&mut self.claims, |(_, claim)| Some(&claim.root));
        let claims: Vec<Claim> = claims.into_iter().map(|(_, claim)| claim).collect();
        let releases = take_batch(&mut self.releases, |release| Some(&release.root));
        let sql_first = take_batch(&mut self.sql_first, |_| None);
        let sql_first: Vec<SqlFirst> = sql_first.into_iter().map(|(_, request)| request).collect();
        let (tiers, mut count) = (self.tiers.clone(), self.sql_first_count);
        let batches = async move {
            if !sql_first.is_empty() {
                tiers.commit_first(sql_first, &mut count).await;
            }
            if let Some(root) = claims.first().map(|claim| claim.root.clone()) {
                tiers.claim(&root, claims).await;
            }
            if let Some(root) = releases.first().map(|release| release.root.clone()) {
                tiers.release(&root, releases).await;
            }
            let Some((root, first)) = warm else { return (count, None) };
            (count, Some(tiers.warm(&root, first).await))
        };
        context.spawn(batches.into_actor(self).map(|(count, warmed), actor, context| {
            (actor.busy, actor.sql_first_count) = (false, count);
            match (warmed, actor.cold.last_mut()) {
                (Some(Ok(Some(next))), Some((_, first))) => *first = next,
                (Some(Ok(_)), _) => drop(actor.cold.pop()),
                (Some(Err(error)), _) => {
                    tracing::warn!(%error, "warming failed and will be tried again");
                    actor.warming_paused = true;
                }
                (None, _) => {}
            }
            actor.run(context);
        }));
    }

    fn sweep(&mut self, context: &mut Context<Self>) {
        let stalled = || Error::unavailable("the database is not answering");
        while let Some((_, claim)) = self.claims.pop_front_if(|(at, _)| at.elapsed() > PATIENCE) {
            claim.reply.send(Err(stalled()));
        }
        while let Some((_, request)) =
            self.sql_first.pop_front_if(|(at, _)| at.elapsed() > PATIENCE)
        {
            request.fail(stalled());
        }
        self.warming_paused = false;
        self.run(context);
    }
}

/// Takes the oldest request, and as many more of the same root as make a batch.
fn take_batch<T>(queue: &mut VecDeque<T>, root_of: impl Fn(&T) -> Option<&Arc<Root>>) -> Vec<T> {
    let identity = |request: &T| root_of(request).map(Arc::as_ptr);
    let root = queue.front().map(identity);
    let oldest = queue.drain(..queue.len().min(REQUESTS_PER_BATCH));
    let (batch, others): (Vec<T>, Vec<T>) =
        oldest.partition(|request| Some(identity(request)) == root);
    others.into_iter().rev().for_each(|request| queue.push_front(request));
    batch
}

impl Actor for TierActor {
    type Context = Context<Self>;

    fn started(&mut self, context: &mut Context<Self>) {
        self.run(context);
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
        let full = self.claims.len() + self.sql_first.len() >= MAX_WAITING;
        let refusal =
            || Error::unavailable(format_args!("{MAX_WAITING} logins and sign-ups are waiting"));
        match request {
            Request::Claim(claim) if full => claim.reply.send(Err(refusal())),
            Request::SqlFirst(request) if full => request.fail(refusal()),
            Request::Claim(claim) => self.claims.push_back((Instant::now(), claim)),
            Request::SqlFirst(request) => self.sql_first.push_back((Instant::now(), request)),
            Request::Release(release) => self.releases.push_back(release),
        }
        self.run(context);
    }
}

impl Handler<Barrier> for TierActor {
    type Result = ();

    fn handle(&mut self, Barrier(reply): Barrier, context: &mut Context<Self>) {
        self.cold.clear();
        self.barriers.push(reply);
        self.run(context);
    }
}
