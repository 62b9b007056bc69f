//! How a player comes into memory and leaves it again.

use std::{
    sync::Arc,
    time::{Duration, Instant},
};

use actix::{ActorFutureExt, AsyncContext, Context, Handler, Message, WrapFuture};
use tokio::time::{sleep, timeout};

use super::{
    LoginEnd, Moment,
    actor::{PlayerActor, Rare, Visit},
    cell::Cell,
    departures::Ticket,
    turn::Turn,
};
use crate::{
    error::{Error, Result},
    hashes::Version,
    journal::{SealHashes, Submission},
    pending::Pending,
    state::PlayerState,
    tier::{Claim, Release, Request, Tier, UNSWEPT},
};

/// How long his mailbox waits for his write-back when somebody else wants him.
const HANDOVER_PATIENCE: Duration = Duration::from_secs(1);
/// Whoever asked for a player gets this long to take him before this node does so again.
const HANDOVER_HEAD_START: Duration = Duration::from_millis(100);

/// One stay of a player in memory.
pub(super) struct Stay {
    began: Instant,
    /// As it was before he was loaded.
    active_until: i64,
    /// When he was last seen, if he has logged in during this stay.
    pub(super) seen_seconds: Option<i64>,
    /// Whether SQL knows that he is logged in, and not just being worked on.
    noted: bool,
    /// Whether somebody else waits for him.
    pub(super) wanted: bool,
    events: Rare<Events>,
}

/// What may happen during a stay.
#[derive(Default)]
pub(super) struct Events {
    leaving: Option<Ticket>,
    /// Why he can change no more, if his changes are being parked.
    pub(super) frozen: Option<Error>,
    pub(super) letters_opened: Option<Moment>,
}

/// Another node or program waits for the player.
pub(super) struct LetGo {
    /// Without it, a login is left alone.
    pub(super) reason: Option<LoginEnd>,
    pub(super) asked_at: Instant,
}

impl Stay {
    pub(super) fn new(active_until: i64, noted: bool) -> Self {
        let began = Instant::now();
        Self { began, active_until, seen_seconds: None, noted, wanted: false, events: None }
    }

    pub(super) fn events(&mut self) -> &mut Events {
        self.events.get_or_insert_default()
    }

    pub(super) fn frozen(&self) -> Option<&Error> {
        self.events.as_ref()?.frozen.as_ref()
    }

    /// After this, SQL shows no letter as due that has been applied to him.
    pub(super) fn letters_opened(&self) -> Moment {
        let opened = self.events.as_ref().and_then(|events| events.letters_opened);
        opened.unwrap_or(Moment { at: self.began, frame: 0 })
    }
}

impl<S: PlayerState> PlayerActor<S> {
    pub(super) fn load(&mut self, visit: Visit<S>, context: &mut Context<Self>) {
        if let Some(waiting) = &mut self.waiting
            && let Some((last_visit, error)) = waiting.failed_load.take()
        {
            if self.visits_seen != last_visit {
                waiting.failed_load = Some((last_visit, error.clone()));
            }
            self.home.move_out(self.id, self.visits_seen);
            return visit.refuse(error);
        }
        let (reply, loaded) = Pending::channel();
        let claim = Claim { root: self.home.root.clone(), id: self.id, seen: visit.seen, reply };
        self.home.services.tier.do_send(Request::Claim(claim));
        context.wait(loaded.into_actor(self).map(|loaded, actor, context| {
            let mut loaded = match loaded {
                Ok(loaded) => loaded,
                Err(error) => return actor.turn_away(visit, error),
            };
            actor.stay = Stay::new(loaded.active_until, visit.seen);
            let (home, letters) = (&actor.home, std::mem::take(&mut loaded.letters));
            match Cell::load(home.root.clone(), actor.id, &home.services.rules, loaded) {
                Ok(cell) => {
                    actor.settle_in(Arc::new(cell));
                    if letters.is_empty() {
                        return actor.receive(visit, context);
                    }
                    let then =
                        Box::new(|actor: &mut Self, context: &mut _| actor.receive(visit, context));
                    actor.open_letters(letters.into_iter(), context, then);
                }
                Err(error) => {
                    let released = actor.give_up(None, actor.stay.active_until).into_actor(actor);
                    context.wait(released.map(|(), actor, _| actor.turn_away(visit, error)));
                }
            }
        }));
    }

    /// The visits that waited behind this one share its fate, or each would wait as long again.
    fn turn_away(&mut self, visit: Visit<S>, error: Error) {
        let last_visit = self.home.move_out(self.id, self.visits_seen);
        self.waiting.get_or_insert_default().failed_load =
            last_visit.filter(|_| error.is_retryable()).zip(Some(error.clone()));
        visit.refuse(error);
    }

    fn settle_in(&mut self, cell: Arc<Cell<S>>) {
        let (services, mut turn) = (&self.home.services, Turn::take(&cell));
        cell.hashes.lock().keep_for(self.stay.active_until - services.clock.now_seconds());
        match cell.reconcile(services.judge(), &turn.state.scores) {
            Ok(change) if change.ops.is_empty() => {}
            Ok(change) => turn.apply(services, change, None),
            Err(error) => tracing::warn!(id = self.id, %error, "a board cannot follow a column"),
        }
        drop(turn);
        self.home.set_cell(self.id, Some(cell.clone()));
        self.cell = Some(cell);
    }

    /// Makes a player who is logging in an online one, whose hashes follow him.
    pub(super) fn come_online(&mut self, cell: &Arc<Cell<S>>) {
        let (home, stay) = (&*self.home, &mut self.stay);
        if stay.seen_seconds.is_none() {
            home.report_move(self.id, Tier::at_rest(stay.active_until, UNSWEPT), Tier::Online);
        }
        if !std::mem::replace(&mut stay.noted, true) {
            home.unnoted_logins.lock().push(self.id);
        }
        stay.seen_seconds = Some(cell.mark_used_now(&home.services.clock));
        let mut log = cell.hashes.lock();
        log.keep_for(home.services.tiers.active_window.as_secs().cast_signed());
        let stale = log.queue_if_stale().then(|| cell.clone() as _);
        drop(log);
        if stale.is_some() {
            home.services.intake.submit(Submission { stale, ..Submission::default() });
        }
    }

    /// Once SQL has all his changes, and unless he has logged in again, releases the player.
    pub(super) fn leave_if_unused(&mut self, context: &mut Context<Self>) {
        let unused = self.login.is_none() && self.cell.is_some() && !self.is_pinned();
        if unused && self.stay.events().leaving.is_none() {
            self.stay.events().leaving = Some(self.home.services.departures.ticket());
            self.await_commit(context);
        }
    }

    fn await_commit(&mut self, context: &mut Context<Self>) {
        let committed = self.home.services.intake.committed(self.last_frame()).into_actor(self);
        context.spawn(committed.map(|committed, actor, context| {
            if committed.is_err() || actor.login.is_some() || actor.is_pinned() {
                actor.stay.events().leaving = None;
            } else if context.waiting() || !actor.release_if_stored(context) {
                // actix polls this once more after a handler has begun to wait, as for SQL's
                // judgement of a change. The release must not overtake that.
                actor.await_commit(context);
            }
        }));
    }

    /// Returns false if he must stay, because SQL lacks some of his changes.
    fn release_if_stored(&mut self, context: &mut Context<Self>) -> bool {
        if !self.home.services.intake.is_committed(self.last_frame()) {
            return false;
        }
        let Some(cell) = self.cell.take() else { return true };
        self.home.set_cell(self.id, None);
        let (now, active_until) = (self.home.services.clock.now_seconds(), self.next_expiry(&cell));
        let tier = Tier::at_rest(active_until, now);
        cell.hashes.lock().keep_for(active_until - now);
        let (reply, sealed) = Pending::channel();
        match &self.home.services.hashes {
            // Even with nothing to write, this waits for any write that the sweep could overtake.
            Some(hashes) => hashes.do_send(SealHashes { player: cell.clone(), reply }),
            None => drop(reply),
        }
        let released = sealed.into_actor(self).then(move |version, actor, _| {
            cell.hashes.lock().keep_for(0);
            let version = version.ok().filter(|_| tier == Tier::Active);
            actor.give_up(version, active_until).into_actor(actor)
        });
        context.wait(released.map(move |(), actor, context| {
            if actor.stay.seen_seconds.is_some() {
                actor.home.report_move(actor.id, Tier::Online, tier);
            }
            let visited = actor.home.move_out(actor.id, actor.visits_seen).is_some();
            actor.stay.events().leaving = None;
            if visited && actor.stay.wanted {
                context.wait(sleep(HANDOVER_HEAD_START).into_actor(actor));
            }
        }));
        true
    }

    /// A stay never shortens the time that he had left.
    fn next_expiry(&self, cell: &Cell<S>) -> i64 {
        let Some(seen) = self.stay.seen_seconds else { return self.stay.active_until };
        let services = &self.home.services;
        let window = self.home.policy.active_window(&cell.state.read(), &services.tiers);
        let until = self.stay.active_until.max(seen + window.as_secs().cast_signed());
        if until > services.clock.now_seconds() { until } else { UNSWEPT }
    }

    fn give_up(
        &self,
        version: Option<Version>,
        active_until: i64,
    ) -> impl Future<Output = ()> + use<S> {
        let (reply, released) = Pending::channel();
        self.home.services.tier.do_send(Request::Release(Release {
            root: self.home.root.clone(),
            id: self.id,
            version,
            active_until: Some(active_until),
            reply: Some(reply),
        }));
        // It fails only when the node stops, and then his holder counts no longer.
        async move { drop::<Result<()>>(released.await) }
    }

    pub(super) fn let_go(&mut self, reason: Option<LoginEnd>, context: &mut Context<Self>) {
        reason.into_iter().for_each(|reason| self.end_login(reason));
        if self.login.is_some() || self.cell.is_none() {
            return;
        }
        self.stay.wanted = true;
        if self.is_pinned() {
            return;
        }
        self.leave_if_unused(context);
        // His mailbox waits, or a stream of updates could keep him here for ever.
        let stored =
            timeout(HANDOVER_PATIENCE, self.home.services.intake.commit(self.last_frame()));
        context.wait(stored.into_actor(self).map(|_, actor, context| {
            actor.release_if_stored(context);
        }));
    }

    pub(super) fn last_frame(&self) -> u64 {
        self.cell.as_ref().map_or(0, |cell| Turn::take(cell).state.last_frame)
    }
}

impl Message for LetGo {
    type Result = ();
}

impl<S: PlayerState> Handler<LetGo> for PlayerActor<S> {
    type Result = ();

    fn handle(&mut self, LetGo { reason, asked_at }: LetGo, context: &mut Context<Self>) {
        // An older request was for an earlier stay.
        if asked_at > self.stay.began {
            self.in_turn(context, move |actor, context| actor.let_go(reason, context));
        }
    }
}
