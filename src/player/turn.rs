//! Whose turn it is to change a player.
//!
//! An actor that has nothing to do lends its turn to the caller, whose update then runs at once on
//! the caller's thread. A trip through the mailbox costs several times as much as the update. In
//! every other case the update is mailed, so updates still run one at a time and in order.

use std::{
    cell::Cell as Flag,
    sync::{
        Arc,
        atomic::Ordering::{Acquire, Relaxed, Release},
    },
};

use parking_lot::MutexGuard;

use super::{
    Outcome, Services, Tx,
    cell::{Cell, Change},
    once::OnceKeys,
};
use crate::{
    board::Scores,
    journal::Submission,
    pending::{Ack, Reply},
    state::PlayerState,
};

thread_local! {
    /// Whether this thread is in one of the game's closures, and so holds some player's lock.
    static IN_CLOSURE: Flag<bool> = const { Flag::new(false) };
}

/// What only the holder of the turn may touch.
pub(super) struct TurnState<S> {
    /// The number of the current login.
    pub(super) login: Option<u32>,
    /// He stays in memory until SQL has this frame.
    pub(super) last_frame: u64,
    /// A change that SQL must judge. The actor sees to it before anything else.
    pub(super) unjudged: Option<Box<Unjudged<S>>>,
    /// A trade that has him. The actor waits for it before anything else.
    pub(super) held: Option<Held>,
    pub(super) scores: Scores,
    pub(super) once_keys: OnceKeys,
    /// What his rows take.
    pub(super) size_bytes: isize,
}

/// Closed when the trade is over. Nothing is ever sent.
pub(super) type Held = tokio::sync::watch::Receiver<()>;

pub(super) struct Unjudged<S> {
    pub(super) change: Change<S>,
    pub(super) ack: Ack,
    _busy: Busy<S>,
}

/// The right to change a player.
pub(super) struct Turn<'a, S> {
    pub(super) cell: &'a Arc<Cell<S>>,
    pub(super) state: MutexGuard<'a, TurnState<S>>,
}

/// While one exists the actor has work queued or under way, and lends its turn to nobody.
pub(super) struct Busy<S>(Arc<Cell<S>>);

/// Marks this thread as running one of the game's closures.
pub(super) struct InClosure {
    was: bool,
}

impl<'a, S: PlayerState> Turn<'a, S> {
    /// For the actor. A caller who has borrowed the turn gives it back after one update.
    pub(super) fn take(cell: &'a Arc<Cell<S>>) -> Self {
        Self { cell, state: cell.turn.lock() }
    }

    /// For the holder of that login, if the actor is idle.
    #[inline]
    pub(super) fn borrow(cell: &'a Arc<Cell<S>>, login: u32) -> Option<Self> {
        cell.warm_up();
        let state = (!IN_CLOSURE.get()).then(|| cell.turn.try_lock())??;
        (state.login == Some(login) && cell.busy.load(Acquire) == 0).then_some(Self { cell, state })
    }

    /// Runs an admitted update. Even its error is told in order, after the changes that it saw.
    ///
    /// Afterwards the state may have an `unjudged` change, of which the actor must be told.
    #[inline]
    pub(super) fn update<R: Outcome>(
        &mut self,
        services: &Services,
        edit: impl FnOnce(&mut S, &mut Tx<'_>) -> R,
        reply: Reply<R::Value, R::Error>,
    ) {
        if let Err(error) = services.intake.check_backlog() {
            return services.refuse(reply, error);
        }
        let mut change = self.cell.draft();
        let edit = |state: &mut S, tx: &mut Tx<'_>| edit(state, tx).into_result();
        let outcome = self.cell.edit(services.judge(), &self.state, &mut change, edit);
        let (stands, ack) = (outcome.is_ok(), reply.hold(outcome));
        if !stands {
            let submission = Submission { ack: Some(ack), admitted: true, ..Submission::default() };
            services.intake.submit(submission);
        } else if change.sql_first {
            self.state.unjudged =
                Some(Box::new(Unjudged { change, ack, _busy: Busy::new(self.cell) }));
        } else {
            let who = || vec![(self.cell.root.clone(), self.cell.id)];
            let ack =
                if change.needs.sql_commit { services.after_sql_commit(ack, who()) } else { ack };
            self.apply(services, change, Some(ack));
        }
    }

    /// Takes over all of a change that stands, in an update or a trade, but its draft.
    #[inline]
    pub(super) fn note(&mut self, services: &Services, change: &Change<S>) {
        self.state.scores.apply(&change.events);
        self.state.size_bytes += change.growth_bytes;
        if change.has_side_ops {
            self.state.once_keys.note(&self.cell.root, &change.ops, services.clock.now_seconds());
        }
    }

    /// Makes the draft the state, and hands the change on. With an `ack` it is an admitted update.
    #[inline]
    pub(super) fn apply(&mut self, services: &Services, change: Change<S>, ack: Option<Ack>) {
        let cell = self.cell;
        self.note(services, &change);
        let stale = cell.apply(change.draft, &change.ops).then(|| cell.clone() as _);
        let ops = if change.sql_first { &[] } else { &change.ops[..] };
        let (tables, events, admitted) = (&cell.root.tables, &change.events, ack.is_some());
        let frame =
            services.intake.submit(Submission { tables, ops, events, ack, admitted, stale });
        if !ops.is_empty() {
            self.state.last_frame = frame;
        }
    }
}

impl<S> Busy<S> {
    pub(super) fn new(cell: &Arc<Cell<S>>) -> Self {
        cell.busy.fetch_add(1, Relaxed);
        Self(cell.clone())
    }
}

impl<S> Drop for Busy<S> {
    fn drop(&mut self) {
        self.0.busy.fetch_sub(1, Release);
    }
}

impl InClosure {
    #[inline]
    pub(super) fn enter() -> Self {
        Self { was: IN_CLOSURE.replace(true) }
    }
}

impl Drop for InClosure {
    #[inline]
    fn drop(&mut self) {
        IN_CLOSURE.set(self.was);
    }
}
