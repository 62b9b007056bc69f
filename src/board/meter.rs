//! Counts a board's queries, and times a sample: reading the clock twice would slow the cheapest.

use std::{cell::Cell, time::Instant};

use metrics::{Counter, Histogram};

/// A prime, so that a caller's own rhythm does not pick the sample.
const QUERIES_PER_SAMPLE: u32 = 61;

thread_local! {
    static UNTIL_SAMPLE: Cell<u32> = const { Cell::new(0) };
}

pub(super) struct Meter {
    queries: Counter,
    seconds: Histogram,
}

/// A query of the sample. Dropping it records the time.
pub(super) struct Timing {
    began: Instant,
    seconds: Histogram,
}

impl Meter {
    pub(super) fn new(board: &str) -> Self {
        let labels = [("board", board.to_owned())];
        Self {
            queries: metrics::counter!("gamenode_board_queries_total", &labels),
            seconds: metrics::histogram!("gamenode_board_query_seconds", &labels),
        }
    }

    #[inline]
    pub(super) fn begin(&self) -> Option<Timing> {
        self.queries.increment(1);
        let left = UNTIL_SAMPLE.get();
        UNTIL_SAMPLE.set(left.checked_sub(1).unwrap_or(QUERIES_PER_SAMPLE - 1));
        (left == 0).then(|| Timing { began: Instant::now(), seconds: self.seconds.clone() })
    }
}

impl Drop for Timing {
    fn drop(&mut self) {
        self.seconds.record(self.began.elapsed());
    }
}
