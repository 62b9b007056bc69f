//! Lets a caller hurry a task that works in rounds, and wait for it.

use std::time::Duration;

use tokio::sync::watch;

use crate::error::{Error, Result};

/// The first may be of a connection that died some time ago.
const FAILURES_THAT_END_A_WAIT: u64 = 2;

#[derive(Default)]
pub(super) struct Rounds(watch::Sender<Counts>);

#[derive(Default)]
struct Counts {
    asked: u64,
    served: u64,
    failures: u64,
    last_failure: Option<Error>,
}

/// The requests that a round answers.
#[derive(Clone, Copy)]
pub(super) struct Round(u64);

impl Rounds {
    /// Has a round begin now, and waits until it is done or its store keeps failing.
    pub(super) async fn request(&self) -> Result<()> {
        let mut mine = 0;
        self.0.send_modify(|counts| {
            counts.asked += 1;
            mine = counts.asked;
        });
        let mut counts = self.0.subscribe();
        tokio::select! {
            biased;
            _ = counts.wait_for(|counts| counts.served >= mine) => Ok(()),
            error = self.failing() => Err(error),
        }
    }

    /// Resolves when the task keeps failing from now on.
    pub(super) async fn failing(&self) -> Error {
        let mut counts = self.0.subscribe();
        let limit = counts.borrow().failures + FAILURES_THAT_END_A_WAIT;
        let counts = counts.wait_for(|counts| counts.failures >= limit).await;
        counts.ok().and_then(|counts| counts.last_failure.clone()).unwrap_or_else(Error::stopped)
    }

    /// Waits for `delay`, or until somebody asks.
    pub(super) async fn next(&self, delay: Duration) -> Round {
        let mut counts = self.0.subscribe();
        let asked = counts.wait_for(|counts| counts.asked > counts.served);
        drop(tokio::time::timeout(delay, asked).await);
        Round(self.0.borrow().asked)
    }

    pub(super) fn finish(&self, round: Round) {
        self.0.send_modify(|counts| counts.served = round.0);
    }

    pub(super) fn fail(&self, error: Error) {
        self.0.send_modify(|counts| {
            counts.failures += 1;
            counts.last_failure = Some(error);
        });
    }
}
