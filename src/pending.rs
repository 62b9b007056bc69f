//! The answer to a call: [`Pending`] for the caller, `Reply` and `Ack` for the node.

use std::{
    fmt,
    pin::Pin,
    sync::Arc,
    task::{Context, Poll, Waker},
};

use actix::ArbiterHandle;
use parking_lot::Mutex;

use crate::error::{Error, ErrorKind, Result};

/// The result of a call that is already under way.
///
/// `.await` it on any runtime, [`wait`](Self::wait) for it on a plain thread, or
/// [`try_take`](Self::try_take) it from a game loop. Dropping it does not cancel the call.
#[must_use = "the call goes ahead anyway, but only its result says whether it worked"]
pub struct Pending<T, E = Error>(Source<T, E>);

enum Source<T, E> {
    Ready(Result<T, E>),
    Later(Arc<Slot<T, E>>),
    Taken,
}

struct Slot<T, E>(Mutex<SlotState<T, E>>);

struct SlotState<T, E> {
    result: Option<Result<T, E>>,
    /// An update has its result before it is safe to tell the caller.
    released: bool,
    waker: Option<Waker>,
}

impl<T, E> Pending<T, E> {
    pub(crate) fn ready(result: Result<T, E>) -> Self {
        Self(Source::Ready(result))
    }

    /// Blocks this thread until the result is there. Never call it inside an update.
    pub fn wait(self) -> Result<T, E> {
        futures_executor::block_on(self)
    }

    /// Returns the result if it has arrived, once, without blocking.
    pub fn try_take(&mut self) -> Option<Result<T, E>> {
        self.take(None)
    }

    /// The error of an update that has run, though it may not be time to tell its caller.
    pub(crate) fn early_error(&self) -> Option<E>
    where
        E: Clone,
    {
        match &self.0 {
            Source::Ready(result) => result.as_ref().err().cloned(),
            Source::Later(slot) => slot.0.lock().result.as_ref()?.as_ref().err().cloned(),
            Source::Taken => None,
        }
    }

    fn take(&mut self, waker: Option<&Waker>) -> Option<Result<T, E>> {
        if let Source::Later(slot) = &self.0 {
            let mut state = slot.0.lock();
            if !state.released {
                if let Some(waker) = waker {
                    state.waker = Some(waker.clone());
                }
                return None;
            }
        }
        match std::mem::replace(&mut self.0, Source::Taken) {
            Source::Ready(result) => Some(result),
            Source::Later(slot) => slot.0.lock().result.take(),
            Source::Taken => None,
        }
    }
}

impl<T: Send + 'static, E: From<Error> + Send + 'static> Pending<T, E> {
    pub(crate) fn channel() -> (Reply<T, E>, Self) {
        let slot =
            Arc::new(Slot(Mutex::new(SlotState { result: None, released: false, waker: None })));
        (Reply { slot: Some(slot.clone()), in_doubt: false }, Self(Source::Later(slot)))
    }

    /// Runs `job` on one of the node's threads, because the caller may have no runtime.
    pub(crate) fn spawn(
        thread: &ArbiterHandle,
        job: impl Future<Output = Result<T, E>> + Send + 'static,
    ) -> Self {
        let (reply, pending) = Self::channel();
        thread.spawn(async move { reply.send(job.await) });
        pending
    }
}

// The result is only ever moved, never pinned.
impl<T, E> Unpin for Pending<T, E> {}

impl<T, E> Future for Pending<T, E> {
    type Output = Result<T, E>;

    fn poll(mut self: Pin<&mut Self>, context: &mut Context<'_>) -> Poll<Self::Output> {
        assert!(!matches!(self.0, Source::Taken), "the result was already taken");
        self.take(Some(context.waker())).map_or(Poll::Pending, Poll::Ready)
    }
}

impl<T, E> fmt::Debug for Pending<T, E> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Pending").finish_non_exhaustive()
    }
}

trait Release: Send + Sync {
    /// Lets the caller have the stored result, or `error` in its place.
    fn release(&self, error: Option<Error>);
}

impl<T: Send, E: From<Error> + Send> Release for Slot<T, E> {
    fn release(&self, error: Option<Error>) {
        let mut state = self.0.lock();
        if let Some(error) = error {
            state.result = Some(Err(error.into()));
        }
        state.released = true;
        let waker = state.waker.take();
        drop(state);
        if let Some(waker) = waker {
            waker.wake();
        }
    }
}

/// The node's end of a [`Pending`]. Dropped unanswered, it says that the node has stopped.
pub(crate) struct Reply<T: Send + 'static, E: From<Error> + Send + 'static = Error> {
    slot: Option<Arc<Slot<T, E>>>,
    in_doubt: bool,
}

impl<T: Send + 'static, E: From<Error> + Send + 'static> Reply<T, E> {
    pub(crate) fn send(self, result: Result<T, E>) {
        self.hold(result).release();
    }

    /// From now on the call may take effect, so dropping this says that the outcome is unknown.
    pub(crate) fn doubt_if_dropped(&mut self) {
        self.in_doubt = true;
    }

    /// Stores the result, which the caller gets when the [`Ack`] is released.
    pub(crate) fn hold(mut self, result: Result<T, E>) -> Ack {
        Ack(self.slot.take().map(|slot| {
            slot.0.lock().result = Some(result);
            slot as Arc<dyn Release>
        }))
    }
}

impl<T: Send + 'static, E: From<Error> + Send + 'static> Drop for Reply<T, E> {
    fn drop(&mut self) {
        if let Some(slot) = self.slot.take() {
            slot.release(Some(if self.in_doubt { stopped_in_doubt() } else { Error::stopped() }));
        }
    }
}

/// A result that waits for its change to be stored. Dropped, it says that the outcome is unknown.
pub(crate) struct Ack(Option<Arc<dyn Release>>);

impl Ack {
    pub(crate) fn release(mut self) {
        if let Some(slot) = self.0.take() {
            slot.release(None);
        }
    }

    /// Gives the caller `error` in place of the result.
    pub(crate) fn fail(mut self, error: Error) {
        if let Some(slot) = self.0.take() {
            slot.release(Some(error));
        }
    }
}

impl Drop for Ack {
    fn drop(&mut self) {
        if let Some(slot) = self.0.take() {
            slot.release(Some(stopped_in_doubt()));
        }
    }
}

fn stopped_in_doubt() -> Error {
    Error::new(ErrorKind::Unknown, "the node stopped before it knew whether the change was stored")
}
