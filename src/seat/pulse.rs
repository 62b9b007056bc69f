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
        self.0.life_file.lock().take();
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

    #[test]
    fn in_any_schedule_a_seat_is_silent_just_when_nothing_has_stirred_for_ten_looks() {
        let mut random = crate::fixtures::seeded();
        let mut silences = 0;
        for _ in 0..3000 {
            let (mut watch, mut last_epoch) = (Watch::default(), 3);
            // Each with the looks since it last stirred, and whether its node is paused.
            let mut seats = [1, 2, 3].map(|seat| {
                let row = seat::Model { seat, epoch: seat.into(), ..Default::default() };
                (row, 0, random.bool())
            });
            for _ in 0..60 {
                let (row, looks, paused) = &mut seats[random.usize(..3)];
                match random.u8(..30) {
                    0 => {
                        watch.forget();
                        seats.iter_mut().for_each(|(_, looks, _)| *looks = 0);
                    }
                    // A newcomer counts from 0, so he may show the heartbeat of the last holder.
                    1 | 2 => {
                        last_epoch += 1;
                        (row.epoch, row.heartbeat, *looks) = (last_epoch, 0, 0);
                    }
                    3..7 => *paused = !*paused,
                    _ => {}
                }
                for (row, looks, paused) in &mut seats {
                    // The beats and the looks are not in step.
                    let beats = if *paused { 0 } else { random.i64(0..3) };
                    row.heartbeat += beats;
                    *looks = if beats > 0 { 1 } else { *looks + 1 };
                    assert_eq!(watch.is_silent(row), *looks > FATAL_MISSES);
                    silences += u32::from(*looks == FATAL_MISSES + 1);
                }
            }
        }
        assert!(silences > 1000);
    }
}
