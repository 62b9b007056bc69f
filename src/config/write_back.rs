//! The settings under `[write_back]`, and how long deferred writes wait by them.

use std::time::Duration;

use serde::Deserialize;

use crate::error::{Error, Result};

/// A store gets this many times as long to rest as the last write kept it busy.
const REST_FACTOR: u32 = 16;

/// When changes reach SQL.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize)]
#[serde(default, deny_unknown_fields)]
#[non_exhaustive]
pub struct WriteBackConfig {
    /// How long a change waits on a quiet node.
    #[serde(with = "humantime_serde")]
    pub quiet_delay: Duration,
    /// How long it waits at most on a busy one.
    #[serde(with = "humantime_serde")]
    pub max_delay: Duration,
}

impl WriteBackConfig {
    /// How long the oldest change may wait before the next write begins, if the last took `work`.
    ///
    /// A busy node waits longer, so that more changes to a row become one write, but begins in time
    /// to end within `max_delay`.
    pub(crate) fn delay_after(self, work: Duration) -> Duration {
        let expected_work = work + work / 4;
        let rested = (work * REST_FACTOR).max(self.quiet_delay.saturating_sub(expected_work));
        rested.min(self.max_delay.saturating_sub(expected_work))
    }

    pub(super) fn check(self) -> Result<()> {
        if self.quiet_delay > self.max_delay || self.max_delay > Duration::from_secs(3600) {
            let rule = "write_back.max_delay must lie between write_back.quiet_delay and an hour";
            return Err(Error::invalid(rule));
        }
        Ok(())
    }
}

impl Default for WriteBackConfig {
    fn default() -> Self {
        Self { quiet_delay: Duration::from_secs(1), max_delay: Duration::from_secs(5) }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_delay_grows_with_the_work_and_ends_within_the_window() {
        let delay = |work| WriteBackConfig::default().delay_after(Duration::from_millis(work));
        let delays = [0, 8, 100, 1000, 2000, 9000].map(|work| delay(work).as_millis());
        assert_eq!(delays, [1000, 990, 1600, 3750, 2500, 0]);
    }
}
