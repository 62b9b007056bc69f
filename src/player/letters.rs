//! How a player's actor applies his letters, each once.

use std::{time::Instant, vec};

use actix::{Context, Handler, Message};

use super::{Tx, actor::PlayerActor, turn::Turn};
use crate::{
    error::Result,
    inbox::{self, Envelope},
    pending::{Pending, Reply},
    state::PlayerState,
};

/// A moment, with the last frame that SQL had or must have by then.
#[derive(Clone, Copy)]
pub(crate) struct Moment {
    pub(crate) at: Instant,
    pub(crate) frame: u64,
}

/// All of a player's due letters, in order, as SQL had them at some time after `read`.
pub(crate) struct Delivery {
    pub(crate) letters: Vec<Envelope>,
    pub(crate) read: Moment,
    /// Answered when he has dealt with them, or found that they may be out of date.
    pub(crate) reply: Reply<()>,
}

type Then<S> = Box<dyn FnOnce(&mut PlayerActor<S>, &mut Context<PlayerActor<S>>)>;

impl<S: PlayerState> PlayerActor<S> {
    /// Applies letters before anything else in the mailbox, and `then` goes on. It must run in turn.
    pub(super) fn open_letters(
        &mut self,
        mut letters: vec::IntoIter<Envelope>,
        context: &mut Context<Self>,
        then: Then<S>,
    ) {
        let post = self.home.services.post.clone();
        while let Some(letter) = letters.next() {
            let Some(handler) = post.handler::<S>(&letter) else { continue };
            let (address, expires) = (&letter.address, post.expiry_seconds(&letter.address));
            let (outcome, unjudged) = self.run_for_letter(|state, tx| {
                let edit = Envelope::applied(handler(&letter.body, state, tx)?, expires);
                tx.write(tx.root.side_table(inbox::TABLE)?, address.key(), edit);
                Ok(())
            });
            if unjudged {
                return self.in_turn(context, move |actor, context| {
                    let go_on = actor.conclude(&letter, &outcome);
                    let letters = if go_on { letters } else { vec::IntoIter::default() };
                    actor.open_letters(letters, context, then);
                });
            }
            if !self.conclude(&letter, &outcome) {
                break;
            }
        }
        let now = Moment { at: Instant::now(), frame: self.last_frame() };
        self.stay.events().letters_opened = Some(now);
        then(self, context);
    }

    /// Sets a letter aside if it has failed. Returns false if it stays due, and so must the rest.
    fn conclude(&self, letter: &Envelope, outcome: &Pending<()>) -> bool {
        let error = match outcome.early_error() {
            None => {
                metrics::counter!("gamenode_mail_applied_total").increment(1);
                return true;
            }
            Some(error) if error.is_retryable() => return false,
            Some(error) => error,
        };
        let address = &letter.address;
        // An operator's edit must not be retried long after he was told that it failed.
        let edit = match letter.command.as_str() {
            super::post::PATCH => {
                Envelope::discarded(&error, self.home.services.post.expiry_seconds(address))
            }
            _ => Envelope::failed(&error),
        };
        let (marked, _) = self.run_for_letter(|_, tx| {
            tx.write(tx.root.side_table(inbox::TABLE)?, address.key(), edit);
            Ok(())
        });
        let is_marked = marked.early_error().is_none();
        if is_marked {
            tracing::warn!(root = address.root, id = address.id, %error, "a letter has failed");
            metrics::counter!("gamenode_mail_failed_total").increment(1);
        }
        is_marked
    }

    /// Runs an update, and says whether SQL must still judge it.
    fn run_for_letter(
        &self,
        edit: impl FnOnce(&mut S, &mut Tx<'_>) -> Result<()>,
    ) -> (Pending<()>, bool) {
        let services = &self.home.services;
        let cell = self.cell.as_ref().expect("letters are opened only while he is in memory");
        if let Err(error) = services.intake.admit() {
            return (Pending::ready(Err(error)), false);
        }
        let ((reply, outcome), mut turn) = (Pending::channel(), Turn::take(cell));
        turn.update(services, edit, reply);
        (outcome, turn.state.unjudged.is_some())
    }
}

impl Message for Delivery {
    type Result = ();
}

impl<S: PlayerState> Handler<Delivery> for PlayerActor<S> {
    type Result = ();

    fn handle(&mut self, Delivery { letters, read, reply }: Delivery, context: &mut Context<Self>) {
        self.in_turn(context, move |actor, context| {
            // An earlier read may show letters that he, or his last holder, has since applied.
            let opened = actor.stay.letters_opened();
            let is_current = read.at > opened.at && read.frame >= opened.frame;
            if !is_current || actor.cell.is_none() || actor.stay.frozen().is_some() {
                return reply.send(Ok(()));
            }
            actor.open_letters(letters.into_iter(), context, Box::new(|_, _| reply.send(Ok(()))));
        });
    }
}
