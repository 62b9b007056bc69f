//! Brings the parties of a trade together when one is busy or offline, without a deadlock.
//!
//! First each is pinned in memory, in an order that all nodes share. So a trade that waits for a
//! load keeps only earlier parties from another node, and stops nobody's updates. Then all their
//! actors are called at once, so that every mailbox has any two trades in the same order. Each
//! actor waits from the call to the end of the trade, and the last to arrive runs it.

use std::sync::Arc;

use actix::{Context, Handler, Message};
use parking_lot::Mutex;

use super::Trade;
use crate::{
    error::Error,
    player::{
        actor::PlayerActor,
        turn::{Held, Turn},
    },
    state::PlayerState,
};

/// Held while the calls to one meeting are sent.
static CALLING: Mutex<()> = Mutex::new(());

struct Meeting {
    trade: Option<Trade>,
    absent: usize,
    /// Why a party who has arrived cannot trade.
    refusal: Option<Error>,
}

/// Calls an actor to a meeting.
pub(super) struct Attend {
    meeting: Arc<Mutex<Meeting>>,
    held: Held,
}

impl Trade {
    /// Pins the next parties. It goes on from the actor of any that has to be loaded.
    pub(super) fn gather(mut self) {
        loop {
            let members = &mut self.members;
            let unpinned = (0..members.len()).filter(|&index| !members[index].is_pinned());
            let Some(next) = unpinned.min_by_key(|&index| members[index].rank()) else {
                return self.call_actors();
            };
            if let Err(error) = members[next].pin_login() {
                return self.refuse(error);
            }
            if !members[next].is_pinned() {
                return members.remove(next).fetch(Box::new(move |fetched| match fetched {
                    Ok(member) => {
                        self.members.insert(next, member);
                        self.gather();
                    }
                    Err(error) => self.refuse(error),
                }));
            }
        }
    }

    fn call_actors(mut self) {
        metrics::counter!("gamenode_trades_queued_total").increment(1);
        let held = self.end.insert(Default::default()).subscribe();
        let meeting = Meeting { trade: None, absent: self.members.len(), refusal: None };
        let meeting = Arc::new(Mutex::new(meeting));
        let (_calling, mut opening) = (CALLING.lock(), meeting.lock());
        for member in &mut opening.trade.insert(self).members {
            member.summon(Attend { meeting: meeting.clone(), held: held.clone() });
        }
    }
}

impl Message for Attend {
    type Result = ();
}

impl<S: PlayerState> Handler<Attend> for PlayerActor<S> {
    type Result = ();

    fn handle(&mut self, Attend { meeting, held }: Attend, context: &mut Context<Self>) {
        self.in_turn(context, move |actor, _| {
            if let Some(cell) = &actor.cell {
                Turn::take(cell).state.held = Some(held);
            }
            let mut meeting = meeting.lock();
            meeting.absent -= 1;
            meeting.refusal = meeting.refusal.take().or_else(|| actor.stay.frozen().cloned());
            let complete = meeting.absent == 0;
            match (meeting.trade.take_if(|_| complete), meeting.refusal.clone()) {
                (Some(trade), Some(refusal)) => trade.refuse(refusal),
                (Some(trade), None) => trade.run_held(),
                (None, _) => {}
            }
        });
    }
}
