//! The actor that decides when batches go to SQL, and retries until they have.

use std::{
    collections::VecDeque,
    sync::Arc,
    time::{Duration, Instant},
};

use actix::prelude::*;
use tokio::sync::{Notify, watch};

use super::Batch;
use crate::{config::WriteBackConfig, data::Frame, seat::Seat};

const FIRST_RETRY_DELAY: Duration = Duration::from_millis(50);
const LONGEST_RETRY_DELAY: Duration = Duration::from_secs(1);

/// Writes frames back to SQL, be it MySQL or the embedded SQLite.
pub(crate) struct MySqlWriterActor {
    seat: Arc<Seat>,
    config: WriteBackConfig,
    /// Tells everybody the last frame that SQL has.
    committed: watch::Sender<u64>,
    /// Called when players may have been frozen.
    pub(crate) parked: Arc<Notify>,
    /// Each with the time of its first frame. Only the last takes more.
    waiting: VecDeque<(Instant, Batch)>,
    last_frame: u64,
    /// Somebody waits for the frames up to this one.
    urgent_through: u64,
    delay: Duration,
    timer: Option<SpawnHandle>,
    writing: bool,
}

/// The next frames, in order.
pub(crate) struct Frames {
    pub(crate) frames: Vec<Frame>,
    /// Whether to commit these and all before them now.
    pub(crate) urgent: bool,
}

impl Message for Frames {
    type Result = ();
}

impl MySqlWriterActor {
    pub(crate) fn new(
        seat: Arc<Seat>,
        config: WriteBackConfig,
        committed: watch::Sender<u64>,
    ) -> Self {
        Self {
            seat,
            config,
            committed,
            parked: Arc::default(),
            waiting: VecDeque::new(),
            last_frame: 0,
            urgent_through: 0,
            delay: config.delay_after(Duration::ZERO),
            timer: None,
            writing: false,
        }
    }

    fn write_if_due(&mut self, context: &mut Context<Self>) {
        let Some((since, batch)) = self.waiting.front().filter(|_| !self.writing) else { return };
        let left = self.delay.saturating_sub(since.elapsed());
        if left.is_zero() || batch.is_full() || batch.position() < self.urgent_through {
            self.write(context);
        } else if self.timer.is_none() {
            self.timer = Some(context.run_later(left, |actor, context| {
                actor.timer = None;
                actor.write_if_due(context);
            }));
        }
    }

    fn write(&mut self, context: &mut Context<Self>) {
        let Some((since, batch)) = self.waiting.pop_front() else { return };
        if let Some(timer) = self.timer.take() {
            context.cancel_future(timer);
        }
        self.writing = true;
        let last_frame = batch.last_frame();
        let write = commit_until_done(batch, self.seat.clone()).into_actor(self);
        context.spawn(write.map(move |work, actor, context| {
            let Some((work, sifted)) = work else { return context.stop() };
            if sifted {
                actor.parked.notify_one();
            }
            metrics::histogram!("gamenode_write_back_lag_seconds").record(since.elapsed());
            actor.writing = false;
            actor.delay = actor.config.delay_after(work);
            actor.committed.send_replace(last_frame);
            actor.write_if_due(context);
        }));
    }
}

/// Returns how long the attempt that worked took and whether it sifted, or `None` once the seat is lost.
async fn commit_until_done(batch: Batch, seat: Arc<Seat>) -> Option<(Duration, bool)> {
    let mut retry_delay = FIRST_RETRY_DELAY;
    while !seat.is_lost() {
        let started = Instant::now();
        match batch.commit(&seat).await {
            Ok(sifted) => {
                metrics::histogram!("gamenode_write_back_seconds").record(started.elapsed());
                return Some((started.elapsed(), sifted));
            }
            Err(error) => tracing::error!(%error, "write-back failed and will be tried again"),
        }
        tokio::time::sleep(retry_delay).await;
        retry_delay = LONGEST_RETRY_DELAY.min(retry_delay * 2);
    }
    None
}

impl Actor for MySqlWriterActor {
    type Context = Context<Self>;
}

impl Handler<Frames> for MySqlWriterActor {
    type Result = ();

    fn handle(&mut self, message: Frames, context: &mut Context<Self>) {
        for frame in &message.frames {
            if self.waiting.back().is_none_or(|(_, batch)| batch.is_full()) {
                self.waiting.push_back((Instant::now(), Batch::after(self.last_frame)));
            }
            if let Some(Err(error)) = self.waiting.back_mut().map(|(_, batch)| batch.add(frame)) {
                // The journal keeps the frames, and nothing after this one may reach SQL.
                tracing::error!(%error, "write-back has stopped");
                return context.stop();
            }
            self.last_frame = frame.number;
        }
        if message.urgent {
            self.urgent_through = self.last_frame;
        }
        self.write_if_due(context);
    }
}
