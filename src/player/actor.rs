//! The actor of one player, from his load to his release.

use std::{marker::PhantomData, sync::Arc};

use actix::{Actor, ActorFutureExt, Addr, AsyncContext, Context, Handler, Message, WrapFuture};
use tokio::sync::SetOnce;

use super::{
    LoginEnd, Outcome, Tx,
    cell::Cell,
    home::Home,
    residence::Stay,
    turn::{Busy, Turn},
};
use crate::{
    data::PlayerId,
    error::{Error, ErrorKind, Result},
    pending::Reply,
    state::PlayerState,
};

/// The one writer of a player. Its mailbox waits while it loads or releases him.
pub(super) struct PlayerActor<S: PlayerState> {
    pub(super) home: Arc<Home<S>>,
    pub(super) id: PlayerId,
    pub(super) cell: Option<Arc<Cell<S>>>,
    pub(super) login: Option<Arc<Login<S>>>,
    pub(super) visits_seen: u32,
    pub(super) stay: Stay,
    pub(super) waiting: Rare<Waiting>,
}

#[derive(Default)]
pub(super) struct Waiting {
    /// The last visit that waited for a load which failed, and the error.
    pub(super) failed_load: Option<(u32, Error)>,
    /// Trades that wait for whoever has asked for him to have had his chance.
    pub(super) when_unpinned: Vec<Box<dyn FnOnce() + Send>>,
}

/// What most players never have. It is kept out of their actors, whose tasks grow in steps of
/// 128 bytes.
pub(super) type Rare<T> = Option<Box<T>>;

/// Shared, because each clone of an `Addr` makes two allocations.
pub(super) type Address<S> = Arc<Addr<PlayerActor<S>>>;

/// One login, which the actor, its home and the game's handles share.
pub(super) struct Login<S: PlayerState> {
    pub(super) address: Address<S>,
    pub(super) cell: Arc<Cell<S>>,
    pub(super) number: u32,
    pub(super) ended: SetOnce<LoginEnd>,
}

/// The actor of a player who is now in memory, or the reason why he is not.
pub(super) type Host<'a, S> = Result<(&'a mut PlayerActor<S>, &'a mut Context<PlayerActor<S>>)>;

type Errand<S> = Box<dyn FnOnce(Host<'_, S>) + Send>;

/// Has the player loaded, if he is not, and then runs an errand.
pub(super) struct Visit<S: PlayerState> {
    /// Whether the player himself is there.
    pub(super) seen: bool,
    pub(super) errand: Errand<S>,
}

/// A [`Visit`] in the mailbox. Later updates of his login, if he has one, queue behind it.
pub(super) struct Arrival<S: PlayerState> {
    pub(super) visit: Visit<S>,
    pub(super) busy: Option<Busy<S>>,
}

/// An admitted update.
pub(super) struct Update<S, F, R: Outcome> {
    pub(super) login: u32,
    pub(super) edit: F,
    pub(super) reply: Reply<R::Value, R::Error>,
    pub(super) busy: Busy<S>,
    pub(super) outcome: PhantomData<fn() -> R>,
}

/// A caller who borrowed the turn has left a change that SQL must judge.
pub(super) struct Judgement;

/// Ends that login, or without a number whichever there is.
pub(super) struct End<S> {
    pub(super) login: Option<(u32, Busy<S>)>,
    pub(super) reason: LoginEnd,
    pub(super) reply: Option<Reply<()>>,
}

impl<S: PlayerState> PlayerActor<S> {
    pub(super) fn new(home: Arc<Home<S>>, id: PlayerId) -> Self {
        let (cell, login, visits_seen, waiting) = Default::default();
        Self { home, id, cell, login, visits_seen, stay: Stay::new(0, false), waiting }
    }

    /// Begins a login, which ends any earlier one.
    pub(super) fn log_in(&mut self) -> Result<Arc<Login<S>>> {
        let (cell, address) =
            self.cell.clone().zip(self.home.address_of(self.id)).ok_or_else(Error::stopped)?;
        self.end_login(LoginEnd::SecondLogin);
        self.come_online(&cell);
        let number = self.visits_seen;
        Turn::take(&cell).state.login = Some(number);
        let login = Arc::new(Login { address, cell, number, ended: SetOnce::new() });
        self.login = Some(login.clone());
        self.home.set_login(self.id, Some(login.clone()));
        metrics::gauge!("gamenode_players_online").increment(1);
        Ok(login)
    }

    /// Runs an admitted update.
    pub(super) fn update<R: Outcome>(
        &mut self,
        edit: impl FnOnce(&mut S, &mut Tx<'_>) -> R,
        reply: Reply<R::Value, R::Error>,
        context: &mut Context<Self>,
    ) {
        match &self.cell {
            Some(cell) => Turn::take(cell).update(&self.home.services, edit, reply),
            None => self.home.services.refuse(reply, Error::stopped()),
        }
        self.in_turn(context, |_, _| {});
    }

    /// Runs `job` with the turn lent to nobody, once any trade that holds him is over and SQL has
    /// judged any change that waits for that. Every message is handled through this.
    pub(super) fn in_turn(
        &mut self,
        context: &mut Context<Self>,
        job: impl FnOnce(&mut Self, &mut Context<Self>) + 'static,
    ) {
        let Some(cell) = self.cell.clone() else { return job(self, context) };
        let (busy, mut turn) = (Busy::new(&cell), Turn::take(&cell));
        if let Some(mut held) = turn.state.held.take().filter(|held| held.has_changed().is_ok()) {
            let over = async move { drop(held.changed().await) };
            return context.wait(over.into_actor(self).map(move |(), actor, context| {
                actor.in_turn(context, job);
                drop(busy);
            }));
        }
        let (unjudged, last_frame) = (turn.state.unjudged.take(), turn.state.last_frame);
        drop(turn);
        let Some(unjudged) = unjudged else { return job(self, context) };

        let (roots, ops) = (vec![self.home.root.clone()], unjudged.change.ops.to_vec());
        let commit = self.home.services.commit_first(roots, ops, last_frame);
        context.wait(commit.into_actor(self).map(move |committed, actor, context| {
            let services = &actor.home.services;
            match committed {
                Ok(()) => Turn::take(&cell).apply(services, unjudged.change, Some(unjudged.ack)),
                Err(error) => {
                    services.intake.answered(1);
                    unjudged.ack.fail(error);
                }
            }
            job(actor, context);
            drop(busy);
        }));
    }

    pub(super) fn receive(&mut self, visit: Visit<S>, context: &mut Context<Self>) {
        if let Some(refusal) = self.stay.frozen() {
            return visit.refuse(refusal.clone());
        }
        (visit.errand)(Ok((self, context)));
        self.leave_if_unused(context);
    }

    pub(super) fn end_login(&mut self, reason: LoginEnd) {
        if let Some(login) = self.login.take() {
            Turn::take(&login.cell).state.login = None;
            self.stay.seen_seconds = Some(login.cell.used_seconds());
            self.home.set_login(self.id, None);
            login.ended.set(reason).ok();
            metrics::gauge!("gamenode_players_online").decrement(1);
        }
    }

    fn is_logged_in_as(&self, number: u32) -> bool {
        self.cell.as_ref().is_some_and(|cell| Turn::take(cell).state.login == Some(number))
    }
}

impl<S: PlayerState> Visit<S> {
    pub(super) fn refuse(self, error: Error) {
        (self.errand)(Err(error));
    }
}

impl<S: PlayerState> Actor for PlayerActor<S> {
    type Context = Context<Self>;
}

impl<S: PlayerState> Message for Arrival<S> {
    type Result = ();
}

impl<S, F, R: Outcome> Message for Update<S, F, R> {
    type Result = ();
}

impl Message for Judgement {
    type Result = ();
}

impl<S> Message for End<S> {
    type Result = ();
}

impl<S: PlayerState> Handler<Arrival<S>> for PlayerActor<S> {
    type Result = ();

    fn handle(&mut self, Arrival { visit, busy }: Arrival<S>, context: &mut Context<Self>) {
        self.visits_seen = self.visits_seen.wrapping_add(1);
        self.in_turn(context, |actor, context| {
            if actor.cell.is_some() {
                actor.receive(visit, context)
            } else {
                actor.load(visit, context)
            }
        });
        drop(busy);
    }
}

impl<S, F, R> Handler<Update<S, F, R>> for PlayerActor<S>
where
    S: PlayerState,
    F: FnOnce(&mut S, &mut Tx<'_>) -> R + 'static,
    R: Outcome + 'static,
{
    type Result = ();

    fn handle(&mut self, update: Update<S, F, R>, context: &mut Context<Self>) {
        let Update { login, edit, reply, busy, .. } = update;
        self.in_turn(context, move |actor, context| {
            if actor.is_logged_in_as(login) {
                actor.update(edit, reply, context);
            } else {
                let frozen = actor.stay.frozen();
                let frozen = frozen.map(|refusal| Error::new(ErrorKind::Closed, refusal));
                let error = frozen.unwrap_or_else(|| actor.home.login_ended(actor.id));
                actor.home.services.refuse(reply, error);
            }
        });
        drop(busy);
    }
}

impl<S: PlayerState> Handler<Judgement> for PlayerActor<S> {
    type Result = ();

    fn handle(&mut self, _: Judgement, context: &mut Context<Self>) {
        self.in_turn(context, |_, _| {});
    }
}

impl<S: PlayerState> Handler<End<S>> for PlayerActor<S> {
    type Result = ();

    fn handle(&mut self, End { login, reason, reply }: End<S>, context: &mut Context<Self>) {
        self.in_turn(context, move |actor, context| {
            if login.is_none_or(|(number, _busy)| actor.is_logged_in_as(number)) {
                actor.end_login(reason);
                actor.leave_if_unused(context);
            }
            if let Some(reply) = reply {
                actor.home.services.intake.answer_in_turn(reply);
            }
        });
    }
}
