//! How long deferred writes wait. No I/O.

use std::time::Duration;

use crate::config::WriteBackConfig;

/// A store gets this many times as long to rest as the last write kept it busy.
const REST_FACTOR: u32 = 16;

/// How long the oldest change may wait before the next write begins, if the last took `work`.
///
/// A busy node waits longer, so that more changes to a row become one write, but begins in time
/// to end within `max_delay`.
pub(crate) fn delay_after(work: Duration, config: WriteBackConfig) -> Duration {
    let expected_work = work + work / 4;
    let rested = (work * REST_FACTOR).max(config.quiet_delay.saturating_sub(expected_work));
    rested.min(config.max_delay.saturating_sub(expected_work))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_delay_grows_with_the_work_and_ends_within_the_window() {
        let delay = |work| delay_after(Duration::from_millis(work), WriteBackConfig::default());
        let delays = [0, 8, 100, 1000, 2000, 9000].map(|work| delay(work).as_millis());
        assert_eq!(delays, [1000, 990, 1600, 3750, 2500, 0]);
    }
}
