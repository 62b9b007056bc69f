//! Where updates are admitted, and where their changes wait for the next frame.
//!
//! A message for each change would cost more than the update. So players append here under a
//! lock, which also puts all changes in one order, and wake the `RedisActor` once for each frame.

use std::{
    mem,
    sync::{
        Arc, OnceLock,
        atomic::{AtomicBool, AtomicUsize, Ordering::Relaxed},
    },
    time::Instant,
};

use actix::{Message, Recipient};
use parking_lot::Mutex;
use tokio::sync::watch;

use crate::{
    board::{BoardEvent, Publish},
    config::LimitsConfig,
    data::{Frame, FrameBuilder, RowOp, Table},
    error::{Error, Result},
    hashes::Cached,
    pending::{Ack, Reply},
};

/// A frame ends with the change that takes it past this.
const FRAME_BYTES: usize = 1 << 20;

pub(crate) struct Intake {
    open: Mutex<Open>,
    limits: LimitsConfig,
    refusals: Refusals,
    in_flight: AtomicUsize,
    backlog_bytes: AtomicUsize,
    closed: AtomicBool,
    committed: watch::Receiver<u64>,
    pub(super) actor: OnceLock<Recipient<Wake>>,
}

/// Made beforehand, because an overloaded node has no time to word them.
struct Refusals {
    too_many: Error,
    backlog_full: Error,
    counter: metrics::Counter,
}

/// There is something in the intake.
pub(super) struct Wake {
    /// Somebody waits for it to reach SQL.
    pub(super) urgent: bool,
}

impl Message for Wake {
    type Result = ();
}

/// One update on its way to being acknowledged. Without `ops` it only waits for those before it.
#[derive(Default)]
pub(crate) struct Submission<'a> {
    /// The tables of the player's root.
    pub(crate) tables: &'a [Table],
    pub(crate) ops: &'a [RowOp],
    pub(crate) events: &'a [BoardEvent],
    pub(crate) ack: Option<Ack>,
    /// Whether it went through [`Intake::admit`].
    pub(crate) admitted: bool,
    /// A player whose hashes have just fallen behind.
    pub(crate) stale: Option<Arc<dyn Cached>>,
}

#[derive(Default)]
struct Open {
    builder: FrameBuilder,
    last_sealed: u64,
    taken: Taken,
    woken: bool,
    abandoned: bool,
}

/// All that was submitted since the last [`Intake::take`].
#[derive(Default)]
pub(super) struct Taken {
    pub(super) frames: Vec<Frame>,
    /// Due once the last frame so far is safe.
    pub(super) publish: Publish,
    pub(super) admitted: usize,
    /// When the first of it came.
    pub(super) since: Option<Instant>,
    pub(super) stale: Vec<Arc<dyn Cached>>,
}

impl Intake {
    pub(crate) fn new(limits: LimitsConfig, committed: watch::Receiver<u64>) -> Self {
        let (open, in_flight, backlog_bytes, closed, actor) = Default::default();
        let refusals = Refusals::new(&limits);
        Self { open, limits, refusals, in_flight, backlog_bytes, closed, committed, actor }
    }

    /// Lets an update in, or refuses it before its closure runs. It must then be submitted.
    pub(crate) fn admit(&self) -> Result<()> {
        self.check_open()?;
        if self.in_flight.fetch_add(1, Relaxed) >= self.limits.updates_in_flight as usize {
            self.in_flight.fetch_sub(1, Relaxed);
            return Err(self.refusals.count(&self.refusals.too_many));
        }
        Ok(())
    }

    /// Keeps an admitted update in flight past its acknowledgement, until it is `answered`.
    pub(crate) fn keep_admitted(&self) {
        self.in_flight.fetch_add(1, Relaxed);
    }

    pub(crate) fn limits(&self) -> &LimitsConfig {
        &self.limits
    }

    /// Refuses while SQL is too far behind. Asked just before a closure runs.
    pub(crate) fn check_backlog(&self) -> Result<()> {
        if self.is_backlog_full() {
            return Err(self.refusals.count(&self.refusals.backlog_full));
        }
        Ok(())
    }

    pub(crate) fn is_backlog_full(&self) -> bool {
        self.backlog_bytes() >= (self.limits.backlog_mib as usize) << 20
    }

    pub(crate) fn backlog_bytes(&self) -> usize {
        self.backlog_bytes.load(Relaxed)
    }

    /// How many updates have been admitted and not answered.
    pub(crate) fn in_flight(&self) -> usize {
        self.in_flight.load(Relaxed)
    }

    pub(crate) fn check_open(&self) -> Result<()> {
        if self.closed.load(Relaxed) { Err(Error::stopped()) } else { Ok(()) }
    }

    /// Admits nothing more.
    pub(crate) fn close(&self) {
        self.closed.store(true, Relaxed);
    }

    /// For a node whose actors are gone: tells whoever waits that the outcome is unknown.
    pub(crate) fn abandon(&self) {
        self.close();
        let mut open = self.open.lock();
        open.abandoned = true;
        let taken = mem::take(&mut open.taken);
        drop((open, taken));
    }

    /// Returns the frame that holds this change, or else the one before it.
    pub(crate) fn submit(&self, submission: Submission<'_>) -> u64 {
        self.submit_across(&[], submission)
    }

    /// Like `submit`, for a change that also touches the tables of other `roots`.
    pub(crate) fn submit_across(&self, roots: &[&[Table]], submission: Submission<'_>) -> u64 {
        let mut open = self.open.lock();
        if open.abandoned {
            return u64::MAX;
        }
        if !submission.ops.is_empty() {
            roots.iter().for_each(|tables| open.builder.describe(tables, submission.ops));
            open.builder.push(submission.tables, submission.ops);
            if open.builder.size_bytes() >= FRAME_BYTES {
                self.seal(&mut open);
            }
        }
        open.taken.publish.events.extend_from_slice(submission.events);
        open.taken.publish.acks.extend(submission.ack);
        open.taken.admitted += usize::from(submission.admitted);
        open.taken.stale.extend(submission.stale);
        open.taken.since.get_or_insert_with(Instant::now);
        let (frame, woken) = (open.last_frame(), mem::replace(&mut open.woken, true));
        drop(open);
        if !woken {
            self.wake(false);
        }
        frame
    }

    /// Answers once every change that has been submitted so far is acknowledged.
    pub(crate) fn answer_in_turn(&self, reply: Reply<()>) {
        self.submit(Submission { ack: Some(reply.hold(Ok(()))), ..Submission::default() });
    }

    /// The last frame that has a change in it.
    pub(crate) fn last_frame(&self) -> u64 {
        self.open.lock().last_frame()
    }

    pub(crate) fn is_committed(&self, frame: u64) -> bool {
        *self.committed.borrow() >= frame
    }

    /// Resolves when SQL has `frame`, in its own time.
    pub(crate) fn committed(&self, frame: u64) -> impl Future<Output = Result<()>> + use<> {
        let mut committed = self.committed.clone();
        async move {
            let reached = committed.wait_for(|committed| *committed >= frame).await;
            reached.map(drop).map_err(|_| Error::stopped())
        }
    }

    /// Has `frame` written to SQL now, and resolves when it is.
    pub(crate) fn commit(&self, frame: u64) -> impl Future<Output = Result<()>> + use<> {
        if !self.is_committed(frame) {
            self.wake(true);
        }
        self.committed(frame)
    }

    /// Like `commit`, for every change that has been submitted so far.
    pub(crate) fn commit_all(&self) -> impl Future<Output = Result<()>> + use<> {
        self.commit(self.last_frame())
    }

    /// Follows the last frame that SQL has.
    pub(crate) fn commits(&self) -> watch::Receiver<u64> {
        self.committed.clone()
    }

    pub(super) fn take(&self) -> Taken {
        let mut open = self.open.lock();
        self.seal(&mut open);
        open.woken = false;
        let taken = mem::take(&mut open.taken);
        open.taken.publish.acks.reserve(taken.publish.acks.len());
        open.taken.publish.events.reserve(taken.publish.events.len());
        taken
    }

    /// For a probe that stands in for the journal: takes what was submitted, and makes room.
    pub(crate) fn divert(&self) -> (Vec<Frame>, Vec<Ack>) {
        let taken = self.take();
        self.answered(taken.admitted);
        self.written_back(taken.frames.iter().map(|frame| frame.bytes.len()).sum());
        (taken.frames, taken.publish.acks)
    }

    /// Makes room for as many updates as have been answered.
    pub(crate) fn answered(&self, updates: usize) {
        self.in_flight.fetch_sub(updates, Relaxed);
    }

    /// Makes room for as many bytes as SQL has taken.
    pub(super) fn written_back(&self, bytes: usize) {
        self.backlog_bytes.fetch_sub(bytes, Relaxed);
    }

    fn seal(&self, open: &mut Open) {
        if open.builder.size_bytes() > 0 {
            open.last_sealed += 1;
            let frame = open.builder.finish(open.last_sealed);
            self.backlog_bytes.fetch_add(frame.bytes.len(), Relaxed);
            open.taken.frames.push(frame);
        }
    }

    fn wake(&self, urgent: bool) {
        if let Some(actor) = self.actor.get() {
            actor.do_send(Wake { urgent });
        }
    }
}

impl Open {
    fn last_frame(&self) -> u64 {
        self.last_sealed + u64::from(self.builder.size_bytes() > 0)
    }
}

impl Refusals {
    fn new(LimitsConfig { updates_in_flight, backlog_mib, .. }: &LimitsConfig) -> Self {
        let overloaded = |cause: String| {
            Error::unavailable(format_args!("the node is overloaded: {cause}; try again shortly"))
        };
        Self {
            too_many: overloaded(format!(
                "{updates_in_flight} updates are in flight (limits.updates_in_flight)"
            )),
            backlog_full: overloaded(format!(
                "{backlog_mib} MiB of changes wait for SQL (limits.backlog_mib)"
            )),
            counter: metrics::counter!("gamenode_updates_refused_total"),
        }
    }

    fn count(&self, refusal: &Error) -> Error {
        self.counter.increment(1);
        refusal.clone()
    }
}
