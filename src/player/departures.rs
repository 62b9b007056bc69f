//! Lets a flush wait for the players who are leaving now, and not for those who leave later.

use std::sync::Arc;

use parking_lot::Mutex;
use tokio::sync::watch;

/// Held by a player from his logout until he has left memory.
pub(super) type Ticket = watch::Receiver<()>;

#[derive(Clone, Default)]
pub(crate) struct Departures(Arc<Mutex<watch::Sender<()>>>);

impl Departures {
    pub(super) fn ticket(&self) -> Ticket {
        self.0.lock().subscribe()
    }

    /// Resolves when every ticket given out so far has been dropped.
    pub(crate) async fn wait(&self) {
        // Holding a ticket makes a later flush wait for these departures too.
        let (next, _ticket) = watch::channel(());
        let current = std::mem::replace(&mut *self.0.lock(), next);
        current.closed().await;
    }
}
