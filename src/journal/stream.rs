//! The journal in Redis: a stream whose entry ids are `epoch-frame`.
//!
//! Redis refuses an id that is not above the stream's last. So the entry `epoch-0` fences every
//! earlier epoch, and a frame that is sent twice is stored once, with no script.

use std::{collections::HashMap, sync::Arc, time::Duration};

use redis::Value;

use super::ledger::Append;
use crate::{
    data::Frame,
    error::{Error, Result},
    seat::Seat,
    store::{Link, Redis},
};

/// After this long, acknowledgements come from SQL instead.
const TIMEOUT: Duration = Duration::from_secs(1);
const REPLICA_TIMEOUT: Duration = Duration::from_millis(500);
/// A frame can be several mebibytes.
const FRAMES_PER_READ: usize = 64;

#[derive(Clone)]
pub(crate) struct Stream {
    link: Link,
    key: Arc<str>,
    seat: Arc<Seat>,
}

/// A journal that can take the next frame.
pub(super) struct Resumed {
    pub(super) last_frame: u64,
    /// Changes when Redis restarts or another server takes its place.
    pub(super) run_id: Option<String>,
}

impl Stream {
    pub(crate) fn new(redis: &Redis, seat: Arc<Seat>) -> Self {
        Self {
            link: redis.pinned_link(TIMEOUT),
            key: Self::key_of(redis, seat.number).into(),
            seat,
        }
    }

    pub(crate) fn key_of(redis: &Redis, seat: i32) -> String {
        redis.key(format_args!("journal.{seat}"))
    }

    pub(crate) fn key(&self) -> &str {
        &self.key
    }

    /// Appends, trims if `trim`, and checks that the journal has no hole.
    pub(super) async fn append(&self, append: &Append, trim: bool) -> Result<()> {
        let mut commands = redis::pipe();
        if trim {
            self.trim(&mut commands, append.committed);
        }
        for frame in &append.frames {
            // A stream that has vanished has lost its fence, so it must not be made again here.
            commands.cmd("XADD").arg(&*self.key).arg("NOMKSTREAM").arg(self.id(frame.number));
            commands.arg("frame").arg(frame.bytes.as_slice()).ignore();
        }
        commands.cmd("XLEN").arg(&*self.key);
        let wanted_replicas = self.await_replicas(&mut commands);
        let counts: Vec<u64> = self.link.run(&commands).await?;
        if counts.first() != Some(&(append.through - append.committed)) {
            return Err(Error::unavailable("Redis has lost frames of the journal"));
        }
        match counts.get(1) {
            Some(&replicas) if replicas < wanted_replicas => Err(Error::unavailable(format_args!(
                "{replicas} of {wanted_replicas} replicas of Redis have the journal"
            ))),
            _ => Ok(()),
        }
    }

    /// Finds out what the journal has after `committed`, and fences it if it has lost its fence.
    pub(super) async fn resume(
        &self,
        committed: u64,
        known_run_id: Option<String>,
    ) -> Result<Resumed> {
        let run_id = self.link.run_id().await?;
        let (epoch, last_frame) = self.last_id().await?;
        // This Redis may never have heard of the node that replaced us.
        if epoch != self.seat.epoch || run_id.is_none() || run_id != known_run_id {
            self.seat.confirm().await?;
        }
        let last_frame = if epoch == self.seat.epoch {
            last_frame.max(committed)
        } else {
            self.fence().await?;
            // The node may have been paused, and replaced, since it last asked.
            self.seat.confirm().await?;
            committed
        };
        // WAIT covers only what this connection has written.
        if last_frame > committed && self.link.redis().wait_for_replicas() > 0 {
            return Err(Error::unavailable(
                "the replicas of Redis may lack frames that SQL lacks too",
            ));
        }
        // After a hole in the middle, this fails until SQL has passed the hole.
        self.append(&Append { frames: Vec::new(), committed, through: last_frame }, true).await?;
        Ok(Resumed { last_frame, run_id })
    }

    /// Stops every earlier epoch from appending.
    pub(super) async fn fence(&self) -> Result<()> {
        let mut fence = redis::pipe();
        fence.cmd("XADD").arg(&*self.key).arg(self.id(0)).arg("fence").arg("").ignore();
        self.await_replicas(&mut fence);
        self.link.run::<Value>(&fence).await.map(drop)
    }

    /// Some of the frames of `epoch` that come after `position`.
    pub(super) async fn read(&self, epoch: i64, position: u64) -> Result<Vec<Frame>> {
        let mut range = redis::pipe();
        range.cmd("XRANGE").arg(&*self.key).arg(format!("{epoch}-{}", position + 1)).arg(epoch);
        let (entries,): (Vec<Value>,) =
            self.link.run(range.arg("COUNT").arg(FRAMES_PER_READ)).await?;
        let frame = |entry| {
            let (id, (_, bytes)): (String, (String, Vec<u8>)) =
                redis::from_redis_value(entry).ok()?;
            Some(Frame { number: parse_id(&id)?.1, bytes: Arc::new(bytes) })
        };
        let frames = entries.into_iter().map(frame).collect::<Option<_>>();
        frames.ok_or_else(|| Error::damaged("an entry of the journal is not a frame"))
    }

    /// For when SQL has every frame. Unlike deleting, it cannot harm the seat's next holder.
    pub(crate) async fn empty(&self) -> Result<()> {
        let mut trim = redis::pipe();
        trim.cmd("XTRIM").arg(&*self.key).arg("MINID").arg(self.seat.epoch + 1).ignore();
        self.link.run(&trim).await
    }

    async fn last_id(&self) -> Result<(i64, u64)> {
        let (exists,): (bool,) = self.link.run(redis::pipe().cmd("EXISTS").arg(&*self.key)).await?;
        if !exists {
            return Ok((0, 0));
        }
        let mut describe = redis::pipe();
        describe.cmd("XINFO").arg("STREAM").arg(&*self.key);
        let (mut info,): (HashMap<String, Value>,) = self.link.run(&describe).await?;
        let id = info.remove("last-generated-id").and_then(|id| redis::from_redis_value(id).ok());
        let id = id.and_then(|id: String| parse_id(&id));
        id.ok_or_else(|| Error::unavailable("Redis did not tell where the journal ends"))
    }

    /// Returns how many replicas are wanted. If any are, the last reply is how many there were.
    fn await_replicas(&self, commands: &mut redis::Pipeline) -> u64 {
        let wanted = self.link.redis().wait_for_replicas();
        if wanted > 0 {
            commands.cmd("WAIT").arg(wanted).arg(REPLICA_TIMEOUT.as_millis());
        }
        wanted.into()
    }

    fn trim(&self, commands: &mut redis::Pipeline, committed: u64) {
        commands.cmd("XTRIM").arg(&*self.key).arg("MINID").arg(self.id(committed + 1)).ignore();
    }

    fn id(&self, frame: u64) -> String {
        format!("{}-{frame}", self.seat.epoch)
    }
}

fn parse_id(id: &str) -> Option<(i64, u64)> {
    let (epoch, frame) = id.split_once('-')?;
    Some((epoch.parse().ok()?, frame.parse().ok()?))
}
