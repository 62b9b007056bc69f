//! The game's handle to the mail.

use std::{fmt, sync::Arc};

use serde::de::DeserializeOwned;

use super::{Postman, counter::Posting, postman::MAX_POSTINGS};
use crate::{
    data::PlayerId,
    error::{Error, ErrorKind, Result},
    inbox::{self, Address, Envelope, Stage},
    pending::Pending,
    player::{
        Command, Sent, from_json,
        records::{Step, Value},
    },
    state::PlayerState,
    store::despite_deadlocks,
    threads::Threads,
};

/// Sends [`Command`]s to any player or guild, wherever he is. Cloning it is cheap.
///
/// A letter is applied exactly once: promptly by the node that holds the target, or else before
/// his next login returns. The letters that one node sends are applied in the order of the calls.
/// To send one as part of an update, use [`Tx::send`](crate::Tx::send).
#[derive(Clone)]
pub struct Mail {
    postman: Arc<Postman>,
    threads: Arc<Threads>,
}

/// A letter that has not been applied.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Letter {
    /// The [`NAME`](Command::NAME) of its command.
    pub command: String,
    /// The command as JSON.
    pub body: String,
    /// The key that it was sent with.
    pub key: Option<String>,
    /// What its command said, if it has failed.
    pub failure: Option<Error>,
    number: i64,
    address: Address,
}

impl Mail {
    pub(crate) fn new(postman: Arc<Postman>, threads: Arc<Threads>) -> Self {
        Self { postman, threads }
    }

    /// Sends a command, and resolves when SQL has it. Calls that overlap share a transaction.
    ///
    /// An unknown target is [`NotFound`](ErrorKind::NotFound), and a full inbox a
    /// [`Conflict`](ErrorKind::Conflict).
    pub fn send<C: Command>(&self, id: PlayerId, command: C) -> Pending<Sent<C>> {
        self.post(self.postman.post.seal(id, None, &command))
    }

    /// Like [`send`](Self::send), unless the target has been sent a letter with this key. So it is
    /// safe to repeat. A key counts until `mail.key_time` after its letter was applied.
    pub fn send_once<C: Command>(&self, id: PlayerId, key: &str, command: C) -> Pending<Sent<C>> {
        self.post(self.postman.post.seal(id, Some(key), &command))
    }

    /// Awaits what a letter's command returns. If no node holds the target, this one loads him.
    ///
    /// After `mail.reply_timeout` the error is [`Unknown`](ErrorKind::Unknown), and the letter
    /// stays queued. A reply is kept for ten minutes, or for as long as the letter's key.
    pub fn reply<C: Command>(&self, sent: &Sent<C>) -> Pending<C::Reply> {
        self.reply_to(Pending::ready(Ok(Sent::<C>::new(sent.address.clone(), sent.repeat))))
    }

    /// [`send`](Self::send), and then [`reply`](Self::reply).
    pub fn ask<C: Command>(&self, id: PlayerId, command: C) -> Pending<C::Reply> {
        self.reply_to(self.send(id, command))
    }

    /// Has whichever node holds a player run `steps` on him, all or none, and gives their results.
    ///
    /// Every node knows this command, so unlike [`Records::patch`](crate::records::Records::patch)
    /// it reaches one who is logged in elsewhere, and he plays on. It is awaited like a
    /// [`reply`](Self::reply). If it is refused, no failed letter is left.
    pub fn patch(&self, root: &str, id: PlayerId, steps: Vec<Step>) -> Pending<Vec<Value>> {
        self.reply_to(self.post::<()>(self.postman.post.seal_patch(root, id, steps)))
    }

    /// The letters of a player that wait or have failed, the oldest first.
    pub fn inbox<S: PlayerState>(&self, id: PlayerId) -> Pending<Vec<Letter>> {
        let postman = self.postman.clone();
        Pending::spawn(&self.threads.store, async move {
            let (sql, root) = (&postman.tiers.seat.sql, postman.post.root_of::<S>()?);
            postman.commit().await?;
            let letters = Envelope::of(sql, root.name(), &[id], Stage::Failed).await?;
            Ok(letters.into_iter().map(Letter::from).collect())
        })
    }

    /// Queues a failed letter again.
    pub fn retry(&self, letter: &Letter) -> Pending<()> {
        self.resolve(letter, Stage::Due, 0)
    }

    /// Gives a failed letter up. Its key stays used.
    pub fn discard(&self, letter: &Letter) -> Pending<()> {
        self.resolve(letter, Stage::Discarded, self.postman.post.expiry_seconds(&letter.address))
    }

    fn post<C: 'static>(&self, letter: Result<Envelope>) -> Pending<Sent<C>> {
        let Postman { tiers, counter, .. } = &*self.postman;
        let admitted = tiers.intake.check_open().and_then(|()| {
            let place = counter.try_reserve().map_err(|_| {
                Error::unavailable(format_args!("{MAX_POSTINGS} letters wait for the database"))
            });
            Ok((place?, letter?))
        });
        let (place, letter) = match admitted {
            Ok(admitted) => admitted,
            Err(error) => return Pending::ready(Err(error)),
        };
        let ((mut reply, sent), address) = (Pending::channel(), letter.address.clone());
        reply.doubt_if_dropped();
        let answer = move |stored: Result<bool>| {
            reply.send(stored.map(|repeat| Sent::new(address, repeat)));
        };
        place.send(Posting { letter, answer: Box::new(answer) });
        sent
    }

    fn reply_to<C: 'static, R: DeserializeOwned + Send + 'static>(
        &self,
        sent: Pending<Sent<C>>,
    ) -> Pending<R> {
        let (postman, (mut reply, pending)) = (self.postman.clone(), Pending::channel());
        reply.doubt_if_dropped();
        self.threads.store.spawn(async move {
            let json = async { postman.await_reply(sent.await?.address).await };
            reply.send(json.await.and_then(|json| {
                let reply = from_json("the letter was applied, but its reply", &json);
                reply.map_err(|error| Error::new(ErrorKind::Unknown, error))
            }));
        });
        pending
    }

    fn resolve(&self, letter: &Letter, to: Stage, expires_seconds: i64) -> Pending<()> {
        let (postman, numbers) = (self.postman.clone(), [letter.number]);
        let advance = move |postman: Arc<Postman>| async move {
            let txn = postman.tiers.seat.sql.begin().await?;
            if inbox::advance(&txn, &numbers, Stage::Failed, to, expires_seconds).await? == 0 {
                let rule = "only a failed letter can be retried or discarded";
                return Err(Error::new(ErrorKind::Conflict, rule));
            }
            txn.commit().await.inspect(|()| postman.bell.notify_one())
        };
        Pending::spawn(&self.threads.store, despite_deadlocks(move || advance(postman.clone())))
    }
}

impl From<Envelope> for Letter {
    fn from(letter: Envelope) -> Self {
        let (key, failure) = (letter.address.senders_key().map(String::from), letter.failure());
        let Envelope { number, address, command, body, .. } = letter;
        Self { command, body, key, failure, number, address }
    }
}

impl fmt::Debug for Mail {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Mail").finish_non_exhaustive()
    }
}
