//! The failures that a test has a database show.

use std::sync::Arc;

use parking_lot::Mutex;

/// A way for the database to fail. See [`TestNode::fail`](crate::testkit::TestNode::fail).
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Fault {
    /// Every statement fails.
    Down,
    /// Statements work, and every commit is rolled back without an answer.
    CommitsLost,
    /// Every commit takes effect, and its answer is lost.
    CommitsUnconfirmed,
}

/// The present fault of a test's database, as one node sees it. Clones share it.
#[derive(Clone, Default)]
pub(crate) struct Faults(Arc<Mutex<Option<Fault>>>);

impl Faults {
    pub(crate) fn get(&self) -> Option<Fault> {
        *self.0.lock()
    }

    pub(crate) fn set(&self, fault: Option<Fault>) {
        *self.0.lock() = fault;
    }
}

impl PartialEq for Faults {
    fn eq(&self, other: &Self) -> bool {
        Arc::ptr_eq(&self.0, &other.0)
    }
}

impl Eq for Faults {}
