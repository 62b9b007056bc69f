//! A request that is done or under way, and its outcome.

use std::{
    pin::Pin,
    task::{Context, Poll},
};

use futures_util::{FutureExt, future::BoxFuture};

use super::{
    logins::Login,
    proto::{self, reply::Outcome},
};
use crate::{
    pending::Pending,
    records::{PatchError, Patched},
};

pub(super) enum Started {
    Done(Outcome),
    Running(Running),
}

/// A request under way. Dropping it does not cancel it.
pub(super) enum Running {
    /// The commonest, which this spares a box.
    Change(Pending<Patched, PatchError>),
    Other(BoxFuture<'static, Finished>),
}

pub(super) enum Finished {
    Outcome(Outcome),
    /// The stream has yet to give it a handle.
    Login(Login),
}

impl Started {
    pub(super) fn from_pending<T: Send + 'static, E: Into<proto::Failure> + Send + 'static>(
        mut pending: Pending<T, E>,
        convert: impl FnOnce(T) -> Outcome + Send + 'static,
    ) -> Self {
        match pending.try_take() {
            Some(result) => Self::Done(result.map_or_else(failed, convert)),
            None => Self::later(pending, convert),
        }
    }

    pub(super) fn later<T, E: Into<proto::Failure>>(
        result: impl Future<Output = Result<T, E>> + Send + 'static,
        convert: impl FnOnce(T) -> Outcome + Send + 'static,
    ) -> Self {
        let finished = result.map(|result| Finished::Outcome(result.map_or_else(failed, convert)));
        Self::Running(Running::Other(finished.boxed()))
    }
}

impl Future for Running {
    type Output = Finished;

    fn poll(mut self: Pin<&mut Self>, context: &mut Context<'_>) -> Poll<Finished> {
        match &mut *self {
            Self::Change(pending) => pending.poll_unpin(context).map(|result| {
                Finished::Outcome(result.map_or_else(failed, |done| Outcome::Changed(done.into())))
            }),
            Self::Other(finished) => finished.poll_unpin(context),
        }
    }
}

pub(super) fn failed(error: impl Into<proto::Failure>) -> Outcome {
    Outcome::Failure(error.into())
}
