//! One `Play` stream. It works only while the connection can take its replies, so a client that
//! does not read is not served, and nothing piles up.

use std::{
    mem,
    pin::Pin,
    sync::Arc,
    task::{Context, Poll},
    vec,
};

use futures_util::{FutureExt, Stream, StreamExt, future::BoxFuture, stream::FuturesUnordered};
use metrics::Counter;
use prost::Message;
use tonic::{Status, Streaming};

use super::{
    Draining,
    calls::Calls,
    convert,
    logins::Logins,
    proto::{
        LoggedIn, LoginEnded, Replies, Reply, Request, Requests, login_ended::Reason,
        reply::Outcome,
    },
    started::{Finished, Running, Started},
};

/// Further requests wait, and flow control then holds the client back.
const MAX_IN_FLIGHT: usize = 4096;
/// A message of replies is sent once it has this many bytes, well within what clients accept.
const FULL_MESSAGE_BYTES: usize = 64 << 10;
/// The players of more requests than this would push each other out of the cache.
const MAX_WARMED: usize = 1024;
/// What a `LoginEnded`, or the tag and length of a reply, takes at most.
const ITEM_BYTES: usize = 24;

pub(super) struct Play {
    calls: Arc<Calls>,
    logins: Logins,
    phase: Phase,
    draining: BoxFuture<'static, ()>,
    /// What is left of the last message.
    waiting: vec::IntoIter<Request>,
    running: FuturesUnordered<Tagged>,
    /// The next message.
    replies: Replies,
    replies_bytes: usize,
    requests: Counter,
}

enum Phase {
    Reading(Box<Streaming<Requests>>),
    /// Answers what is under way. Then the logins end, and the stream, perhaps with an error.
    Finishing(Reason, Option<Status>),
    Telling {
        ends: vec::IntoIter<LoginEnded>,
        closing: bool,
        error: Option<Status>,
    },
}

struct Tagged(u64, Running);

impl Play {
    pub(super) fn new(
        inbound: Streaming<Requests>,
        calls: Arc<Calls>,
        logins: Logins,
        draining: Draining,
    ) -> Self {
        Self {
            calls,
            logins,
            phase: Phase::Reading(Box::new(inbound)),
            draining: draining.begun().boxed(),
            waiting: Vec::new().into_iter(),
            running: FuturesUnordered::new(),
            replies: Replies::default(),
            replies_bytes: 0,
            requests: metrics::counter!("gamenode_grpc_requests_total"),
        }
    }

    fn has_room(&self) -> bool {
        self.replies_bytes < FULL_MESSAGE_BYTES
    }

    fn reply(&mut self, tag: u64, outcome: Outcome) {
        self.replies_bytes += ITEM_BYTES + outcome.encoded_len();
        self.replies.replies.push(Reply { tag, outcome: Some(outcome) });
    }

    fn tell(&mut self, ended: LoginEnded) {
        self.replies_bytes += ended.encoded_len() + 2;
        self.replies.ended.push(ended);
    }

    /// Takes in the requests that have finished, and the logins that have ended.
    fn gather(&mut self, context: &mut Context<'_>) {
        while self.has_room()
            && let Poll::Ready(Some((tag, finished))) = self.running.poll_next_unpin(context)
        {
            let outcome = match finished {
                Finished::Outcome(outcome) => outcome,
                Finished::Login(login) => {
                    let player = Some(convert::player(&login.records, login.session.snapshot()));
                    Outcome::LoggedIn(LoggedIn { login: self.logins.add(login), player })
                }
            };
            self.reply(tag, outcome);
        }
        while self.has_room()
            && let Some(ended) = self.logins.next_ended(context)
        {
            self.tell(ended);
        }
    }

    /// Starts requests. Returns whether it did, or the phase changed.
    fn start_more(&mut self, context: &mut Context<'_>) -> bool {
        let Phase::Reading(inbound) = &mut self.phase else { return false };
        if self.draining.poll_unpin(context).is_ready() {
            self.phase = Phase::Finishing(Reason::ShutDown, None);
            return true;
        }
        if self.running.len() >= MAX_IN_FLIGHT {
            return false;
        }
        if self.waiting.len() == 0 {
            match inbound.poll_next_unpin(context) {
                Poll::Pending => return false,
                Poll::Ready(Some(Ok(message))) => {
                    self.logins.warm_up(message.requests.iter().take(MAX_WARMED));
                    self.waiting = message.requests.into_iter();
                }
                Poll::Ready(end) => {
                    self.phase = Phase::Finishing(Reason::LoggedOut, end.and_then(Result::err));
                }
            }
        }
        let before = self.waiting.len();
        while self.has_room()
            && self.running.len() < MAX_IN_FLIGHT
            && let Some(Request { tag, call }) = self.waiting.next()
        {
            match self.calls.start(call, &self.logins) {
                Started::Done(outcome) => self.reply(tag, outcome),
                Started::Running(running) => self.running.push(Tagged(tag, running)),
            }
        }
        self.requests.increment((before - self.waiting.len()) as u64);
        true
    }

    /// Once nothing is under way, ends the logins and tells the client so.
    fn wind_up(&mut self) {
        if let Phase::Finishing(reason, error) = &mut self.phase
            && self.running.is_empty()
        {
            let ends = Vec::from_iter(self.logins.end_all(*reason)).into_iter();
            let (closing, error) = (*reason == Reason::ShutDown, error.take());
            self.phase = Phase::Telling { ends, closing, error };
        }
        while self.has_room()
            && let Phase::Telling { ends, closing, .. } = &mut self.phase
        {
            match ends.next() {
                Some(ended) => self.tell(ended),
                None => return self.replies.closing = mem::take(closing),
            }
        }
    }
}

impl Stream for Play {
    type Item = Result<Replies, Status>;

    fn poll_next(mut self: Pin<&mut Self>, context: &mut Context<'_>) -> Poll<Option<Self::Item>> {
        // Replies go out before more is read, so that the client works while the server does.
        self.gather(context);
        while self.replies_bytes == 0 && self.start_more(context) {
            self.gather(context);
        }
        self.wind_up();
        if mem::take(&mut self.replies_bytes) > 0 || self.replies.closing {
            return Poll::Ready(Some(Ok(mem::take(&mut self.replies))));
        }
        match &mut self.phase {
            Phase::Telling { error, .. } => Poll::Ready(error.take().map(Err)),
            _ => Poll::Pending,
        }
    }
}

impl Future for Tagged {
    type Output = (u64, Finished);

    fn poll(mut self: Pin<&mut Self>, context: &mut Context<'_>) -> Poll<Self::Output> {
        self.1.poll_unpin(context).map(|finished| (self.0, finished))
    }
}
