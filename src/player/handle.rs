//! The game's handle to a player who is logged in.

use std::{fmt, marker::PhantomData, sync::Arc};

use super::{
    Home, Outcome, Players, Tx,
    actor::{End, Judgement, Login, Update},
    cell::Cell,
    turn::{Busy, InClosure, Turn},
};
use crate::{board::Score, data::PlayerId, pending::Pending, state::PlayerState, threads::Threads};

/// One login of a player. Clones share it, and dropping them does not log him out: a login that
/// is neither read nor updated ends after `tiers.idle_timeout`.
pub struct Player<S: PlayerState> {
    // The cell and the number are the login's, repeated to spare an update a cache miss.
    pub(super) cell: Arc<Cell<S>>,
    pub(super) number: u32,
    pub(super) home: Arc<Home<S>>,
    login: Arc<Login<S>>,
    /// Keeps the node running.
    threads: Arc<Threads>,
}

/// Why a login ended.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum LoginEnd {
    /// The game logged him out.
    LoggedOut,
    /// He logged in again, on this node or another.
    SecondLogin,
    /// The game did not use the login for `tiers.idle_timeout`.
    Idle,
    /// There were more logins than `tiers.max_online`, and this was the least recently used.
    CrowdedOut,
    /// Another program took him with an [`Editor`](crate::Editor).
    Evicted,
    /// SQL rejected a change of his, which now waits in the [`Parking`](crate::Parking).
    Frozen,
    /// The node stopped.
    ShutDown,
    /// Another node took this node's place.
    NodeReplaced,
}

impl<S: PlayerState> Player<S> {
    pub(super) fn new(login: Arc<Login<S>>, players: Players<S>) -> Self {
        let Players { home, threads, .. } = players;
        Self { cell: login.cell.clone(), number: login.number, home, login, threads }
    }

    /// His id.
    pub fn id(&self) -> PlayerId {
        self.cell.id
    }

    /// Looks at his state on this thread, without a message or a wait.
    ///
    /// It shows whole updates only, among them any that have run and are about to be acknowledged.
    /// Updates wait while `look` runs, so keep it short and wait for nothing in it.
    /// After the login has ended it may be stale.
    pub fn read<T>(&self, look: impl FnOnce(&S) -> T) -> T {
        self.cell.mark_used(&self.home.services.clock);
        let _in_closure = InClosure::enter();
        look(&self.cell.state.read())
    }

    /// Changes him, all or nothing. The result comes once the change would survive a crash.
    ///
    /// Updates of one player run in the order of these calls. If `edit` returns `Err` or panics,
    /// or a value does not fit its column, nothing changes. `edit` runs on this thread if his actor
    /// is idle, and else on one that other players share, so it must not block.
    pub fn update<R: Outcome + 'static>(
        &self,
        edit: impl FnOnce(&mut S) -> R + Send + 'static,
    ) -> Pending<R::Value, R::Error> {
        self.update_with(|state, _| edit(state))
    }

    /// Like [`update`](Self::update), with a [`Tx`] for what must commit along with his rows.
    pub fn update_with<R: Outcome + 'static>(
        &self,
        edit: impl FnOnce(&mut S, &mut Tx<'_>) -> R + Send + 'static,
    ) -> Pending<R::Value, R::Error> {
        let (Self { cell, number, login, .. }, services) = (self, &*self.home.services);
        if let Err(error) = services.intake.admit() {
            return Pending::ready(Err(error.into()));
        }
        cell.mark_used(&services.clock);
        let (reply, pending) = Pending::channel();
        if let Some(mut turn) = Turn::borrow(cell, *number) {
            turn.update(services, edit, reply);
            if turn.state.unjudged.is_some() {
                login.address.do_send(Judgement);
            }
        } else {
            let busy = Busy::new(cell);
            login.address.do_send(Update::<S, _, R> {
                login: *number,
                edit,
                reply,
                busy,
                outcome: PhantomData,
            });
        }
        pending
    }

    /// Submits his score to a board that does not follow columns.
    pub fn submit(&self, board: &str, score: impl Into<Score>) -> Pending<()> {
        let score = score.into();
        let board = Box::<str>::from(board);
        self.update_with(move |_, tx| tx.submit(&board, score))
    }

    /// Ends this login, after the updates before it. He leaves memory once SQL has them.
    ///
    /// It does nothing to a later login of the same player.
    pub fn logout(&self) -> Pending<()> {
        self.cell.mark_used(&self.home.services.clock);
        let (reply, pending) = Pending::channel();
        let login = Some((self.number, Busy::new(&self.cell)));
        self.login.address.do_send(End { login, reason: LoginEnd::LoggedOut, reply: Some(reply) });
        pending
    }

    /// Why this login has ended, if it has.
    pub fn end_reason(&self) -> Option<LoginEnd> {
        self.login.ended.get().copied()
    }

    /// Resolves when this login ends.
    pub fn ended(&self) -> impl Future<Output = LoginEnd> + Send + use<S> {
        let login = self.login.clone();
        async move { *login.ended.wait().await }
    }
}

impl<S: PlayerState> Clone for Player<S> {
    fn clone(&self) -> Self {
        let Self { cell, number, home, login, threads } = self;
        let (home, login, threads) = (home.clone(), login.clone(), threads.clone());
        Self { cell: cell.clone(), number: *number, home, login, threads }
    }
}

impl<S: PlayerState> fmt::Debug for Player<S> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Player").field("id", &self.id()).finish_non_exhaustive()
    }
}
