//! Keeps a player in memory for a trade, without stopping his updates.

use std::sync::{Arc, atomic::Ordering::SeqCst};

use actix::{AsyncContext, Context, Handler, Message};

use super::{
    actor::{Address, PlayerActor},
    cell::Cell,
};
use crate::state::PlayerState;

/// While one exists, the player is neither released nor handed over.
pub(super) struct Pin<S: PlayerState> {
    pub(super) cell: Arc<Cell<S>>,
    pub(super) address: Address<S>,
}

/// The last pin has gone.
struct Unpinned;

impl<S: PlayerState> Pin<S> {
    pub(super) fn new(cell: &Arc<Cell<S>>, address: Address<S>) -> Self {
        cell.pins.fetch_add(1, SeqCst);
        Self { cell: cell.clone(), address }
    }
}

impl<S: PlayerState> Drop for Pin<S> {
    fn drop(&mut self) {
        if self.cell.pins.fetch_sub(1, SeqCst) == 1 {
            self.address.do_send(Unpinned);
        }
    }
}

impl<S: PlayerState> PlayerActor<S> {
    pub(super) fn is_pinned(&self) -> bool {
        self.cell.as_ref().is_some_and(|cell| cell.pins.load(SeqCst) > 0)
    }

    /// Gives nothing while somebody else waits for the earlier pins to go, or a stream of trades
    /// could keep him here for ever.
    pub(super) fn pin(&self, context: &Context<Self>) -> Option<Pin<S>> {
        let awaited = self.stay.wanted && self.login.is_none() && self.is_pinned();
        self.cell.as_ref().filter(|_| !awaited).map(|cell| Pin::new(cell, context.address().into()))
    }
}

impl Message for Unpinned {
    type Result = ();
}

impl<S: PlayerState> Handler<Unpinned> for PlayerActor<S> {
    type Result = ();

    fn handle(&mut self, _: Unpinned, context: &mut Context<Self>) {
        self.in_turn(context, |actor, context| {
            if actor.stay.wanted {
                actor.let_go(None, context);
            } else {
                actor.leave_if_unused(context);
            }
            if let Some(waiting) = &mut actor.waiting {
                std::mem::take(&mut waiting.when_unpinned).into_iter().for_each(|retry| retry());
            }
        });
    }
}
