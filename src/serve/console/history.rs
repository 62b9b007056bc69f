//! The last minutes of the metrics, so that the charts are full when the page opens.

use std::{
    collections::VecDeque,
    sync::Arc,
    time::{Duration, Instant},
};

use parking_lot::Mutex;
use serde::Serialize;

use crate::serve::{Draining, prometheus};

const INTERVAL: Duration = Duration::from_secs(1);
const POINTS_KEPT: usize = 300;

#[derive(Default)]
pub(super) struct History(Mutex<VecDeque<Point>>);

/// One second.
#[derive(Clone, Serialize)]
pub(super) struct Point {
    updates_per_second: f64,
    loads_per_second: f64,
    ack_median_seconds: Option<f64>,
    ack_p99_seconds: Option<f64>,
    lag_seconds: f64,
    backlog_bytes: f64,
    in_flight: f64,
    frozen_players: f64,
    journal_up: bool,
}

/// The metrics at one instant, as `/metrics` gives them.
struct Scrape {
    text: String,
    taken: Instant,
}

impl History {
    pub(super) fn points(&self) -> Vec<Point> {
        self.0.lock().iter().cloned().collect()
    }

    /// Runs until the drain, unless the process records no metrics.
    pub(super) async fn record(self: Arc<Self>, draining: Draining) {
        let Some(mut last) = Scrape::take() else { return };
        while tokio::time::timeout(INTERVAL, draining.clone().begun()).await.is_err() {
            let Some(next) = Scrape::take() else { return };
            let point = next.since(&last);
            last = next;
            let mut points = self.0.lock();
            if points.len() == POINTS_KEPT {
                points.pop_front();
            }
            points.push_back(point);
        }
    }
}

impl Scrape {
    fn take() -> Option<Self> {
        Some(Self { text: prometheus::render().ok()?, taken: Instant::now() })
    }

    fn since(&self, before: &Self) -> Point {
        let seconds = (self.taken - before.taken).as_secs_f64();
        let rate = |name| (self.sum(name) - before.sum(name)) / seconds;
        let ack = |share| self.quantile(before, "gamenode_ack_seconds_bucket", share);
        Point {
            updates_per_second: rate("gamenode_updates_total"),
            loads_per_second: rate("gamenode_loads_total"),
            ack_median_seconds: ack(0.5),
            ack_p99_seconds: ack(0.99),
            lag_seconds: self.sum("gamenode_write_back_age_seconds"),
            backlog_bytes: self.sum("gamenode_backlog_bytes"),
            in_flight: self.sum(r#"gamenode_mailbox_depth{actor="journal"}"#),
            frozen_players: self.sum("gamenode_frozen_players"),
            journal_up: self.sum("gamenode_journal_up") > 0.0,
        }
    }

    /// The labels and the value of each series whose line begins with `prefix`.
    fn series<'a>(&'a self, prefix: &'a str) -> impl Iterator<Item = (&'a str, f64)> {
        self.text.lines().filter_map(move |line| {
            let (labels, value) = line.strip_prefix(prefix)?.rsplit_once(' ')?;
            Some((labels, value.parse().ok()?))
        })
    }

    fn sum(&self, prefix: &str) -> f64 {
        self.series(prefix).fold(0.0, |sum, (_, value)| sum + value)
    }

    /// Of the samples since `before`, taking those of a bucket to be spread evenly.
    fn quantile(&self, before: &Self, buckets: &str, share: f64) -> Option<f64> {
        let earlier = before.series(buckets).map(|(_, count)| count).chain(std::iter::repeat(0.0));
        let bucket = |((labels, count), earlier): ((&str, f64), f64)| {
            Some((labels.split('"').nth(1)?.parse::<f64>().ok()?, count - earlier))
        };
        let counts: Vec<_> = self.series(buckets).zip(earlier).filter_map(bucket).collect();
        let wanted = counts.last().filter(|(_, all)| *all > 0.0)?.1 * share;
        let at = counts.iter().position(|(_, count)| *count >= wanted)?;
        let ((low, below), (high, within)) =
            (at.checked_sub(1).map_or((0.0, 0.0), |previous| counts[previous]), counts[at]);
        let part = (wanted - below) / (within - below);
        Some(if high.is_finite() { low + (high - low) * part } else { low })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_quantile_covers_only_the_samples_since_the_last_scrape() {
        let scrape = |[fast, slow, all]: [u32; 3]| Scrape {
            text: format!("b{{le=\"1\"}} {fast}\nb{{le=\"3\"}} {slow}\nb{{le=\"+Inf\"}} {all}\n"),
            taken: Instant::now(),
        };
        let (before, after) = (scrape([90, 90, 90]), scrape([90, 98, 100]));
        assert_eq!(after.quantile(&before, "b", 0.4), Some(2.0));
        assert_eq!(after.quantile(&before, "b", 0.99), Some(3.0));
        assert_eq!(after.quantile(&after, "b", 0.5), None);
    }
}
