//! The actor of one player, from his load to his release.

use std::{marker::PhantomData, sync::Arc, time::Duration};

use actix::{Actor, ActorFutureExt, Addr, AsyncContext, Context, Handler, Message, WrapFuture};
use tokio::sync::SetOnce;

use super::{
    LoginEnd, Outcome, Tx,
    cell::{Cell, Change},
    departures::Ticket,
    home::Home,
};
use crate::{
    data::PlayerId,
    error::{Error, Result},
    journal::{SealHashes, Submission},
    pending::{Ack, Pending, Reply},
    state::PlayerState,
    tier::{Claim, Release, Request, SqlFirst},
};

/// How long a change that SQL must judge waits for the player's earlier changes to get there.
const SQL_FIRST_PATIENCE: Duration = Duration::from_secs(10);

/// The one writer of a player. Its mailbox waits while it loads or releases him.
pub(super) struct PlayerActor<S: PlayerState> {
    home: Arc<Home<S>>,
    id: PlayerId,
    cell: Option<Arc<Cell<S>>>,
    /// The number of the current login, and how to tell its holder that it has ended.
    login: Option<(u32, Arc<SetOnce<LoginEnd>>)>,
    visits_seen: u32,
    seen_seconds: i64,
    /// He stays in memory until SQL has this frame.
    last_frame: u64,
    leaving: Option<Ticket>,
}

/// One login, as its handles know it.
pub(super) struct Login<S: PlayerState> {
    pub(super) address: Addr<PlayerActor<S>>,
    pub(super) cell: Arc<Cell<S>>,
    pub(super) number: u32,
    pub(super) ended: Arc<SetOnce<LoginEnd>>,
}

/// The actor of a player who is now in memory, or the reason why he is not.
pub(super) type Host<'a, S> = Result<(&'a mut PlayerActor<S>, &'a mut Context<PlayerActor<S>>)>;

/// Has the player loaded, if he is not, and then runs an errand.
pub(super) struct Visit<S: PlayerState> {
    /// Whether the player himself is there.
    pub(super) seen: bool,
    pub(super) errand: Box<dyn FnOnce(Host<'_, S>) + Send>,
}

/// An admitted update.
pub(super) struct Update<F, R: Outcome> {
    pub(super) login: u32,
    pub(super) edit: F,
    pub(super) reply: Reply<R::Value, R::Error>,
    pub(super) outcome: PhantomData<fn() -> R>,
}

/// Ends that login, or without a number whichever there is.
pub(super) struct End {
    pub(super) login: Option<u32>,
    pub(super) reason: LoginEnd,
    pub(super) reply: Option<Reply<()>>,
}

impl<S: PlayerState> PlayerActor<S> {
    pub(super) fn new(home: Arc<Home<S>>, id: PlayerId) -> Self {
        let (cell, login, visits_seen, seen_seconds, last_frame, leaving) = Default::default();
        Self { home, id, cell, login, visits_seen, seen_seconds, last_frame, leaving }
    }

    /// Begins a login, which ends any earlier one.
    pub(super) fn log_in(&mut self, context: &mut Context<Self>) -> Result<Login<S>> {
        let cell = self.cell.clone().ok_or_else(Error::stopped)?;
        self.end_login(LoginEnd::SecondLogin);
        if cell.hashes.lock().queue_if_stale() {
            let stale = Some(cell.clone() as _);
            self.home.services.intake.submit(Submission { stale, ..Submission::default() });
        }
        let (number, ended) = (self.visits_seen, Arc::new(SetOnce::new()));
        self.login = Some((number, ended.clone()));
        let login = Login { address: context.address(), cell, number, ended };
        self.home.set_login(self.id, Some(login.clone()));
        metrics::gauge!("gamenode_players_online").increment(1);
        Ok(login)
    }

    /// Runs an admitted update. Even its error is told in order, after the changes that it saw.
    pub(super) fn update<R: Outcome>(
        &mut self,
        edit: impl FnOnce(&mut S, &mut Tx<'_>) -> R,
        reply: Reply<R::Value, R::Error>,
        context: &mut Context<Self>,
    ) {
        let services = &*self.home.services;
        let cell = services
            .intake
            .check_backlog()
            .and_then(|()| self.cell.as_ref().ok_or_else(Error::stopped));
        let cell = match cell {
            Ok(cell) => cell,
            Err(error) => return self.refuse(reply, error),
        };
        match cell.prepare(services.judge(), |state, tx| edit(state, tx).into_result()) {
            Ok((value, change)) if change.sql_first => {
                self.commit_first(change, reply.hold(Ok(value)), context)
            }
            Ok((value, change)) => self.apply(change, Some(reply.hold(Ok(value)))),
            Err(error) => {
                let ack = Some(reply.hold(Err(error)));
                services.intake.submit(Submission { ack, admitted: true, ..Submission::default() });
            }
        }
    }

    /// Answers an admitted update that never ran. It saw nothing, so it need not wait.
    fn refuse<T: Send, E: From<Error> + Send>(&self, reply: Reply<T, E>, error: Error) {
        self.home.services.intake.answered(1);
        reply.send(Err(error.into()));
    }

    /// With an `ack`, the change is an admitted update.
    fn apply(&mut self, change: Change<S>, ack: Option<Ack>) {
        let Some(cell) = &self.cell else { return };
        let Change { draft, ops, events, sql_first } = change;
        let stale = cell.apply(draft, &ops, &events).then(|| cell.clone() as _);
        let ops = if sql_first { &[] } else { &ops[..] };
        let (tables, admitted) = (&cell.root.tables, ack.is_some());
        let submission = Submission { tables, ops, events: &events, ack, admitted, stale };
        let frame = self.home.services.intake.submit(submission);
        if !ops.is_empty() {
            self.last_frame = frame;
        }
    }

    /// Lets SQL judge a change before it is applied. Only this player waits.
    fn commit_first(&mut self, change: Change<S>, ack: Ack, context: &mut Context<Self>) {
        let (services, root) = (self.home.services.clone(), self.home.root.clone());
        let (earlier, ops) = (services.intake.commit(self.last_frame), change.ops.to_vec());
        let commit = async move {
            let earlier = tokio::time::timeout(SQL_FIRST_PATIENCE, earlier).await;
            earlier.map_err(|_| {
                Error::unavailable("this change needs the database, which is behind")
            })??;
            let (reply, committed) = Pending::channel();
            services.tier.do_send(Request::SqlFirst(SqlFirst::Change { root, ops, reply }));
            committed.await
        };
        context.wait(commit.into_actor(self).map(|committed, actor, _| match committed {
            Ok(()) => actor.apply(change, Some(ack)),
            Err(error) => {
                actor.home.services.intake.answered(1);
                ack.fail(error);
            }
        }));
    }

    fn load(&mut self, visit: Visit<S>, context: &mut Context<Self>) {
        let (reply, loaded) = Pending::channel();
        let claim = Claim { root: self.home.root.clone(), id: self.id, seen: visit.seen, reply };
        self.home.services.tier.do_send(Request::Claim(claim));
        context.wait(loaded.into_actor(self).map(|loaded, actor, context| {
            let (home, id) = (actor.home.clone(), actor.id);
            let cell = loaded.and_then(|loaded| {
                actor.seen_seconds = loaded.seen_seconds;
                Cell::load(home.root.clone(), id, &home.services.rules, loaded)
            });
            match cell {
                Ok(cell) => {
                    actor.settle_in(Arc::new(cell));
                    actor.receive(visit, context);
                }
                Err(error) => {
                    home.move_out(id, actor.visits_seen);
                    visit.refuse(error);
                }
            }
        }));
    }

    fn settle_in(&mut self, cell: Arc<Cell<S>>) {
        let reconciled = cell.reconcile(self.home.services.judge());
        self.cell = Some(cell);
        match reconciled {
            Ok(change) if change.ops.is_empty() => {}
            Ok(change) => self.apply(change, None),
            Err(error) => tracing::warn!(id = self.id, %error, "a board cannot follow a column"),
        }
    }

    fn receive(&mut self, visit: Visit<S>, context: &mut Context<Self>) {
        (visit.errand)(Ok((self, context)));
        self.leave_if_unused(context);
    }

    fn end_login(&mut self, reason: LoginEnd) {
        if let Some((_, ended)) = self.login.take() {
            self.seen_seconds = self.home.services.clock.now_seconds();
            self.home.set_login(self.id, None);
            ended.set(reason).ok();
            metrics::gauge!("gamenode_players_online").decrement(1);
        }
    }

    /// Once SQL has all his changes, and unless he has logged in again, releases the player.
    fn leave_if_unused(&mut self, context: &mut Context<Self>) {
        if self.login.is_none() && self.cell.is_some() && self.leaving.is_none() {
            self.leaving = Some(self.home.services.departures.ticket());
            self.await_commit(context);
        }
    }

    fn await_commit(&mut self, context: &mut Context<Self>) {
        let committed = self.home.services.intake.committed(self.last_frame).into_actor(self);
        context.spawn(committed.map(|committed, actor, context| {
            if committed.is_err() || actor.login.is_some() {
                actor.leaving = None;
            } else if actor.home.services.intake.is_committed(actor.last_frame) {
                actor.release(context);
            } else {
                actor.await_commit(context);
            }
        }));
    }

    fn release(&mut self, context: &mut Context<Self>) {
        let Some(cell) = self.cell.take() else { return };
        let (services, id, seen_seconds) = (self.home.services.clone(), self.id, self.seen_seconds);
        let release = async move {
            let (root, mut version) = (cell.root.clone(), None);
            if let Some(hashes) = &services.hashes {
                let (reply, sealed) = Pending::channel();
                hashes.do_send(SealHashes { player: cell, reply });
                version = sealed.await.ok();
            }
            let (reply, released) = Pending::channel();
            services.tier.do_send(Request::Release(Release {
                root,
                id,
                version,
                seen_seconds,
                reply,
            }));
            released.await
        };
        context.wait(release.into_actor(self).map(|released: Result<()>, actor, _| {
            // His rows are safe either way. The next login merely reads them from SQL.
            if let Err(error) = released {
                tracing::debug!(id = actor.id, %error, "a release was not recorded");
            }
            actor.home.move_out(actor.id, actor.visits_seen);
            actor.leaving = None;
        }));
    }

    fn is_logged_in_as(&self, number: u32) -> bool {
        self.login.as_ref().is_some_and(|(current, _)| *current == number)
    }
}

impl<S: PlayerState> Visit<S> {
    pub(super) fn refuse(self, error: Error) {
        (self.errand)(Err(error));
    }
}

impl<S: PlayerState> Clone for Login<S> {
    fn clone(&self) -> Self {
        let Self { address, cell, number, ended } = self;
        Self { address: address.clone(), cell: cell.clone(), number: *number, ended: ended.clone() }
    }
}

impl<S: PlayerState> Actor for PlayerActor<S> {
    type Context = Context<Self>;
}

impl<S: PlayerState> Message for Visit<S> {
    type Result = ();
}

impl<F, R: Outcome> Message for Update<F, R> {
    type Result = ();
}

impl Message for End {
    type Result = ();
}

impl<S: PlayerState> Handler<Visit<S>> for PlayerActor<S> {
    type Result = ();

    fn handle(&mut self, visit: Visit<S>, context: &mut Context<Self>) {
        self.visits_seen = self.visits_seen.wrapping_add(1);
        if self.cell.is_some() { self.receive(visit, context) } else { self.load(visit, context) }
    }
}

impl<S, F, R> Handler<Update<F, R>> for PlayerActor<S>
where
    S: PlayerState,
    F: FnOnce(&mut S, &mut Tx<'_>) -> R,
    R: Outcome,
{
    type Result = ();

    fn handle(&mut self, update: Update<F, R>, context: &mut Context<Self>) {
        if self.is_logged_in_as(update.login) {
            self.update(update.edit, update.reply, context);
        } else {
            self.refuse(update.reply, self.home.login_ended(self.id));
        }
    }
}

impl<S: PlayerState> Handler<End> for PlayerActor<S> {
    type Result = ();

    fn handle(&mut self, End { login, reason, reply }: End, context: &mut Context<Self>) {
        if login.is_none_or(|number| self.is_logged_in_as(number)) {
            self.end_login(reason);
            self.leave_if_unused(context);
        }
        if let Some(reply) = reply {
            let ack = Some(reply.hold(Ok(())));
            self.home.services.intake.submit(Submission { ack, ..Submission::default() });
        }
    }
}
