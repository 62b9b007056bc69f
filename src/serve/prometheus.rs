//! The process's metrics, in Prometheus's format.

use std::{sync::OnceLock, thread, time::Duration};

use metrics_exporter_prometheus::{PrometheusBuilder, PrometheusHandle};

use crate::error::{Error, Result};

/// Every histogram is in seconds.
const BUCKETS_SECONDS: [f64; 21] = [
    0.000_002_5,
    0.000_01,
    0.000_05,
    0.000_1,
    0.000_25,
    0.000_5,
    0.001,
    0.002_5,
    0.005,
    0.01,
    0.025,
    0.05,
    0.1,
    0.25,
    0.5,
    1.0,
    2.5,
    5.0,
    10.0,
    30.0,
    60.0,
];
/// An alert on a counter's increase misses the first event unless the counter starts at 0.
const ALERTED_COUNTERS: [&str; 5] = [
    "gamenode_updates_refused_total",
    "gamenode_update_panics_total",
    "gamenode_sql_errors_total",
    "gamenode_redis_errors_total",
    "gamenode_seats_closed_total",
];
/// Samples pile up until they are folded into their histograms, whether anybody asks or not.
const UPKEEP_INTERVAL: Duration = Duration::from_secs(2);

static RECORDER: OnceLock<Result<PrometheusHandle>> = OnceLock::new();

/// Records the process's metrics for `/metrics` and the console's charts.
///
/// Call it before the node starts. It fails if the host has installed a recorder of its own, which
/// then gets the node's metrics.
pub fn record_metrics() -> Result<()> {
    let install = || {
        let builder = PrometheusBuilder::new().set_buckets(&BUCKETS_SECONDS);
        let handle =
            builder.and_then(PrometheusBuilder::install_recorder).map_err(Error::invalid)?;
        ALERTED_COUNTERS.into_iter().for_each(|name| metrics::counter!(name).increment(0));
        let samples = handle.clone();
        let keep_up = move || {
            loop {
                thread::sleep(UPKEEP_INTERVAL);
                samples.run_upkeep();
            }
        };
        let thread = thread::Builder::new().name("gamenode-metrics".into());
        thread.spawn(keep_up).map_err(Error::unavailable)?;
        Ok(handle)
    };
    RECORDER.get_or_init(install).clone().map(drop)
}

/// Every metric as text.
pub(super) fn render() -> Result<String> {
    let Some(Ok(handle)) = RECORDER.get() else {
        let cure = "call `gamenode::serve::record_metrics()` before the node starts";
        return Err(Error::new(crate::ErrorKind::NotFound, format_args!("no metrics; {cure}")));
    };
    Ok(handle.render())
}
