//! Stops a player whose changes are being parked.

use actix::{Context, Handler, Message};

use super::{LoginEnd, actor::PlayerActor};
use crate::{error::Error, pending::Reply, state::PlayerState};

/// Answered once he can change no more, and the boards show all that he has done.
pub(super) struct Freeze {
    /// What he is told for the rest of this stay. After it, SQL refuses to load him.
    pub(super) refusal: Error,
    pub(super) reply: Reply<()>,
}

impl Message for Freeze {
    type Result = ();
}

impl<S: PlayerState> Handler<Freeze> for PlayerActor<S> {
    type Result = ();

    fn handle(&mut self, Freeze { refusal, reply }: Freeze, context: &mut Context<Self>) {
        self.in_turn(context, move |actor, context| {
            actor.stay.events().frozen = Some(refusal);
            actor.end_login(LoginEnd::Frozen);
            actor.leave_if_unused(context);
            actor.home.services.intake.answer_in_turn(reply);
        });
    }
}
