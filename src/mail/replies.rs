//! Watches the letters whose senders await a reply. It goes through SQL, so it spans nodes.

use std::{mem, time::Instant};

use itertools::Itertools;
use tokio::time::timeout;

use super::{Postman, postman::MAX_POSTINGS};
use crate::{
    error::{Error, ErrorKind, Result},
    inbox::{Address, Envelope, Stage},
    pending::{Pending, Reply},
};

pub(super) struct Waiter {
    address: Address,
    since: Instant,
    /// Whether this node has loaded the target for it.
    fetched: bool,
    reply: Reply<String>,
}

impl Postman {
    /// The reply as JSON.
    pub(super) async fn await_reply(&self, address: Address) -> Result<String> {
        let patience = self.post.config.reply_timeout;
        let silence = format!(
            "{} {} has not replied within {patience:?} (mail.reply_timeout); the letter stays \
             queued. Does his node know the command?",
            address.root, address.id
        );
        let wait = async {
            // The update that sent it may not be in SQL yet.
            self.commit().await?;
            self.add_waiter(address)?.await
        };
        // Any other kind would say that nothing has happened.
        let doubt = |cause: &dyn std::fmt::Display| Error::new(ErrorKind::Unknown, cause);
        match timeout(patience, wait).await {
            Err(_) => Err(doubt(&silence)),
            Ok(Err(error)) if error.kind() == ErrorKind::Closed => Err(doubt(&error)),
            Ok(outcome) => outcome,
        }
    }

    fn add_waiter(&self, address: Address) -> Result<Pending<String>> {
        let ((reply, pending), mut waiters) = (Pending::channel(), self.waiters.lock());
        if waiters.len() >= MAX_POSTINGS {
            let message = format!("the letter is sent, but {MAX_POSTINGS} replies are awaited");
            return Err(Error::new(ErrorKind::Unknown, message));
        }
        waiters.push(Waiter { address, since: Instant::now(), fetched: false, reply });
        self.bell.notify_one();
        Ok(pending)
    }

    pub(super) async fn answer_waiters(&self) -> Result<()> {
        let mut waiters = mem::take(&mut *self.waiters.lock());
        waiters.retain(|waiter| waiter.since.elapsed() < self.post.config.reply_timeout);
        let addresses = waiters.iter().map(|waiter| &waiter.address).collect_vec();
        let found = Envelope::at(&self.tiers.seat.sql, &addresses).await;
        if let Ok(letters) = &found {
            let answer = |waiter: Waiter| {
                let letter = letters.get(&waiter.address);
                self.answer(waiter, letter)
            };
            waiters = waiters.into_iter().filter_map(answer).collect();
        }
        self.waiters.lock().append(&mut waiters);
        found.map(drop)
    }

    /// Gives the waiter back if he must wait on.
    fn answer(&self, mut waiter: Waiter, letter: Option<&Envelope>) -> Option<Waiter> {
        let Some(letter) = letter else {
            let gone = "there is no such letter: its update did not stand, its reply has expired, \
                        or its target has been erased";
            waiter.reply.send(Err(Error::new(ErrorKind::NotFound, gone)));
            return None;
        };
        if !matches!(letter.stage, Stage::Due | Stage::Resting) {
            waiter.reply.send(letter.failure().map_or_else(|| Ok(letter.outcome.clone()), Err));
            return None;
        }
        if letter.stage == Stage::Resting
            && self.post.knows(letter)
            && !mem::replace(&mut waiter.fetched, true)
            && let Some(home) = self.home(&letter.address.root)
        {
            home.clone().fetch(letter.address.id);
        }
        Some(waiter)
    }
}
