//! Heartbeats. A seat is dead when they have stopped in both stores.

use std::{sync::Arc, time::Duration};

use foldhash::HashMap;
use gamenode_entities::seat;
use tokio::{task::JoinHandle, time::sleep};

use super::Seat;
use crate::{error::Result, store::Link};

pub(crate) const HEARTBEAT: Duration = Duration::from_secs(1);
/// How many heartbeats in a row a node must miss to count as dead.
const FATAL_MISSES: u32 = 10;

/// Beats until it is dropped, on the thread that started it.
pub(crate) struct Pulse(JoinHandle<()>);

/// Ends the seat's life with the task, even if the node is dropped and handles outlive it.
struct Beating(Arc<Seat>);

/// Counts missed heartbeats. No I/O, and no clocks to disagree: it is shown the seats once a beat.
#[derive(Default)]
pub(crate) struct Watch(HashMap<i32, ((i64, i64), u32)>);

impl Pulse {
    pub(crate) fn start(seat: Arc<Seat>, redis: Option<Link>) -> Self {
        let beating = Beating(seat);
        Self(tokio::spawn(async move {
            let seat = &beating.0;
            // Neither store may hold up the other's beat. A failed one is simply missed.
            let in_sql = async {
                loop {
                    sleep(HEARTBEAT).await;
                    seat.beat().await.ok();
                }
            };
            let in_redis = async {
                while let Some(link) = &redis {
                    let mut beat = redis::pipe();
                    beat.cmd("SET").arg(key(link, seat.epoch)).arg("").arg("PX");
                    beat.arg((HEARTBEAT * FATAL_MISSES).as_millis()).ignore();
                    link.run::<()>(&beat).await.ok();
                    sleep(HEARTBEAT).await;
                }
                std::future::pending().await
            };
            tokio::select! {
                () = in_sql => {}
                () = in_redis => {}
                () = seat.lost() => {}
            }
        }))
    }

    /// Whether the node of `epoch`, which may be cut off from SQL, still reaches Redis.
    pub(crate) async fn beats_in_redis(link: &Link, epoch: i64) -> Result<bool> {
        let (exists,) = link.run(redis::pipe().cmd("EXISTS").arg(key(link, epoch))).await?;
        Ok(exists)
    }

    /// Stops, and takes the last beat out of Redis, where it would otherwise expire.
    pub(crate) async fn stop(&self, redis: Option<&Link>, epoch: i64) {
        self.0.abort();
        if let Some(link) = redis {
            link.run::<()>(redis::pipe().cmd("DEL").arg(key(link, epoch)).ignore()).await.ok();
        }
    }
}

impl Drop for Pulse {
    fn drop(&mut self) {
        self.0.abort();
    }
}

impl Drop for Beating {
    fn drop(&mut self) {
        self.0.life.lock().take();
    }
}

fn key(link: &Link, epoch: i64) -> String {
    link.redis().key(format_args!("alive.{epoch}"))
}

impl Watch {
    /// Notes one look at a seat, and returns whether its heartbeat in SQL has stopped.
    pub(crate) fn is_silent(&mut self, seat: &seat::Model) -> bool {
        let now = (seat.epoch, seat.heartbeat);
        let (last, misses) = self.0.entry(seat.seat).or_default();
        (*last, *misses) = (now, if *last == now { *misses + 1 } else { 0 });
        *misses >= FATAL_MISSES
    }

    /// After SQL was down, everybody needs time to find it again.
    pub(crate) fn forget(&mut self) {
        self.0.clear();
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_ten_looks_in_a_row_without_a_beat_make_a_seat_silent() {
        let seat = |epoch, heartbeat| seat::Model { epoch, heartbeat, ..Default::default() };
        let mut watch = Watch::default();
        let mut looks_until_silent = |seat| (1..).find(|_| watch.is_silent(&seat));
        assert_eq!(looks_until_silent(seat(1, 5)), Some(11));
        assert_eq!(looks_until_silent(seat(1, 6)), Some(11));
        assert_eq!(looks_until_silent(seat(2, 6)), Some(11));
        watch.forget();
        assert!(!watch.is_silent(&seat(2, 6)));
    }
}
