//! Latency under an open-loop load of half the peak, while write-back runs and buckets split.
//!
//! An update's latency counts from when it was due, so a stall delays every update behind it. One
//! that is refused is offered again. The baseline is the hand-written pipeline at half of its own
//! peak, with its write-back and with no split.

use std::{
    cell::{Cell, RefCell},
    rc::Rc,
    thread,
    time::{Duration, Instant},
};

use gamenode::Board;
use tokio::{sync::mpsc, task::spawn_local, time::sleep};

use crate::{
    Case,
    harness::{Servers, block_on, load, load_time, per_second, report_costs, stored_sum},
    pipeline::Pipeline,
    updates::{Ours, Side, workload},
};

pub(crate) const CASES: &[Case] = &[("steady", run)];

/// The peak is that of `update-256`, and lasts through several write-backs.
const PEAK_IN_FLIGHT: usize = 256;
const PEAK_TIME: Duration = Duration::from_secs(15);
const STEADY_TIME: Duration = Duration::from_secs(10);
/// A write-back must fall into the load.
const SHORTEST_TIME: Duration = Duration::from_secs(7);
/// How often the updates that are due are sent. Tokio's timers are ten times too coarse.
const TICK: Duration = Duration::from_micros(100);
const RETRY_DELAY: Duration = Duration::from_millis(10);
const SPLIT_PATIENCE: Duration = Duration::from_secs(60);
const PERCENTILES: [f64; 3] = [50.0, 99.0, 99.9];

struct Run<S> {
    side: S,
    latency_micros: RefCell<Vec<u32>>,
    refusals: Cell<u64>,
}

fn run(name: &str) {
    let ours = {
        let servers = Servers::start();
        let side = Ours::start(servers.config());
        let board = side.node.board("points").unwrap();
        block_on(measure("ours", side, &servers, split(board)))
    };
    let servers = Servers::start();
    let baseline = block_on(async {
        measure("baseline", Pipeline::start(&servers).await, &servers, async {}).await
    });
    for (at, percentile) in PERCENTILES.iter().enumerate() {
        report_costs(&format!("{name}-p{percentile}"), "us", ours[at], baseline[at]);
    }
}

/// Cuts the board's one bucket into four, and resolves when Redis has published them.
async fn split(board: Board) {
    assert_eq!(board.buckets().await.unwrap().len(), 1);
    let bounds = "[0,250000) [250000,500000) [500000,750000) [750000,)".parse().unwrap();
    let started = Instant::now();
    board.set_bounds(bounds).await.unwrap();
    while board.buckets().await.unwrap().iter().filter(|bucket| bucket.size > 0).count() < 4 {
        assert!(started.elapsed() < SPLIT_PATIENCE, "the bucket did not split");
        sleep(Duration::from_millis(100)).await;
    }
    println!("  a bucket split into 4 within {:.1?}", started.elapsed());
}

/// The load lasts until `meanwhile` is over. Returns the microseconds at each of [`PERCENTILES`].
async fn measure(
    label: &str,
    side: impl Side,
    servers: &Servers,
    meanwhile: impl Future<Output = ()> + 'static,
) -> [f64; 3] {
    let run = Rc::new(Run { side, latency_micros: RefCell::default(), refusals: Cell::new(0) });
    let (callers, started) = (run.clone(), Instant::now());
    let first = load(PEAK_IN_FLIGHT, load_time(PEAK_TIME), async move |number| {
        callers.update(number).await;
    });
    let first = first.await;
    let (rate, time) =
        (per_second(first, started) / 2.0, load_time(STEADY_TIME).max(SHORTEST_TIME));
    run.latency_micros.borrow_mut().reserve((2.0 * rate * time.as_secs_f64()) as usize);

    let (meanwhile, mut ticks) = (spawn_local(meanwhile), ticks());
    let (started, mut sent) = (Instant::now(), 0);
    while started.elapsed() < time || !meanwhile.is_finished() {
        ticks.recv().await;
        let due_by_now = (started.elapsed().as_secs_f64() * rate) as u64;
        for number in sent..due_by_now {
            let (run, due) = (run.clone(), started + Duration::from_secs_f64(number as f64 / rate));
            spawn_local(async move {
                run.update(first + number).await;
                run.latency_micros.borrow_mut().push(due.elapsed().as_micros() as u32);
            });
        }
        sent = due_by_now;
    }
    while (run.latency_micros.borrow().len() as u64) < sent {
        ticks.recv().await;
    }
    meanwhile.await.unwrap();

    let url = servers.mysql.url();
    assert!(stored_sum(&url, "player", "exp").await > first, "no write-back ran during the load");
    run.side.finish();
    assert_eq!(stored_sum(&url, "player", "exp").await, first + sent);

    let mut micros = run.latency_micros.take();
    micros.sort_unstable();
    let at = |percentile: f64| micros[((micros.len() - 1) as f64 * percentile / 100.0) as usize];
    println!("  {label}: {rate:.0}/s, longest {}us, {} refusals", at(100.0), run.refusals.get());
    PERCENTILES.map(|percentile| at(percentile).into())
}

impl<S: Side> Run<S> {
    async fn update(&self, number: u64) {
        let (player, score) = workload(number);
        while let Err(error) = self.side.update(player, score).await {
            assert!(error.is_retryable(), "{error}");
            self.refusals.set(self.refusals.get() + 1);
            sleep(RETRY_DELAY).await;
        }
    }
}

fn ticks() -> mpsc::Receiver<()> {
    let (sender, ticks) = mpsc::channel(1);
    thread::spawn(move || {
        while sender.blocking_send(()).is_ok() {
            thread::sleep(TICK);
        }
    });
    ticks
}
