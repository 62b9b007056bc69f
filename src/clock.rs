//! The time of day, which tests can move. Delays and time-outs use the monotonic clock instead.

use std::{
    sync::{
        Arc,
        atomic::{
            AtomicI64,
            Ordering::{AcqRel, Acquire, Relaxed},
        },
    },
    time::{Duration, SystemTime, UNIX_EPOCH},
};

use tokio::sync::watch;

/// The time of day as a node sees it: the real time, plus however far a test has moved it.
///
/// Clones share it. See [`NodeBuilder::clock`](crate::NodeBuilder::clock).
#[derive(Clone, Debug, Default)]
pub struct Clock(Arc<Hands>);

#[derive(Debug, Default)]
struct Hands {
    offset_micros: AtomicI64,
    last_stamp_micros: AtomicI64,
    coarse: CoarseHand,
    jumps: watch::Sender<()>,
}

/// Every read of a player loads it, so it shares no cache line with what updates write.
#[derive(Debug, Default)]
#[repr(align(128))]
struct CoarseHand {
    micros: AtomicI64,
}

impl Clock {
    /// Moves the time forward. The node acts on it within a second.
    pub fn advance(&self, by: Duration) {
        self.jump(by.as_micros() as i64);
    }

    /// Moves the time back, as a correction of the machine's clock can.
    pub fn rewind(&self, by: Duration) {
        self.jump(-(by.as_micros() as i64));
    }

    fn jump(&self, micros: i64) {
        self.0.offset_micros.fetch_add(micros, Relaxed);
        self.tick();
        self.0.jumps.send_replace(());
    }

    /// Changes each time that a test moves the time.
    pub(crate) fn jumps(&self) -> watch::Receiver<()> {
        self.0.jumps.subscribe()
    }

    /// The time of the last [`tick`](Self::tick), which costs next to nothing to read.
    #[inline]
    pub(crate) fn coarse_micros(&self) -> i64 {
        self.0.coarse.micros.load(Relaxed)
    }

    pub(crate) fn tick(&self) {
        // Reading the time anew at each try keeps a late tick from undoing a jump.
        self.0.coarse.micros.update(AcqRel, Acquire, |_| self.now_micros());
    }

    /// Microseconds since 1970.
    pub(crate) fn now_micros(&self) -> i64 {
        #[allow(clippy::disallowed_methods, reason = "the one place that reads the real clock")]
        let now = SystemTime::now().duration_since(UNIX_EPOCH).unwrap_or_default();
        now.as_micros() as i64 + self.0.offset_micros.load(Relaxed)
    }

    /// Seconds since 1970.
    pub(crate) fn now_seconds(&self) -> i64 {
        self.now_micros() / 1_000_000
    }

    /// The time in microseconds, later than every stamp before it even if the clock jumps back.
    pub(crate) fn stamp_micros(&self) -> i64 {
        let now = self.now_micros();
        let next = |last: i64| now.max(last + 1);
        next(self.0.last_stamp_micros.update(Relaxed, Relaxed, next))
    }

    /// Makes later stamps follow one that was stored earlier.
    pub(crate) fn witness(&self, stamp_micros: i64) {
        self.0.last_stamp_micros.fetch_max(stamp_micros, Relaxed);
    }
}
