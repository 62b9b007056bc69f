//! Which frames each store has, and so what may be acknowledged. No I/O.

use std::collections::VecDeque;

use crate::data::Frame;

/// Bounds one write to Redis when a journal is refilled.
const APPEND_BYTES: usize = 4 << 20;

/// `T` is what waits for a frame to be safe.
pub(super) struct Ledger<T> {
    /// Every frame after `committed`. Keeping them makes a Redis that forgets cost nothing.
    frames: VecDeque<Frame>,
    waiting: VecDeque<(u64, T)>,
    committed: u64,
    /// The journal has every frame after `committed` up to this one, or had when it last answered.
    journaled: u64,
    /// The last frame that the writer has been given.
    forwarded: u64,
}

/// The next write to the journal.
#[derive(Debug, PartialEq)]
pub(super) struct Append {
    pub(super) frames: Vec<Frame>,
    /// The frames up to this one can be trimmed.
    pub(super) committed: u64,
    /// Afterwards the journal must hold exactly the frames after `committed` up to this one.
    pub(super) through: u64,
}

impl<T> Ledger<T> {
    pub(super) fn new() -> Self {
        let (frames, waiting) = Default::default();
        Self { frames, waiting, committed: 0, journaled: 0, forwarded: 0 }
    }

    pub(super) fn committed(&self) -> u64 {
        self.committed
    }

    /// Adds the next frames, and something that waits for them and all before them.
    pub(super) fn add(&mut self, frames: Vec<Frame>, waiter: Option<T>) {
        self.frames.extend(frames);
        let last = self.last_frame();
        self.waiting.extend(waiter.map(|waiter| (last, waiter)));
    }

    pub(super) fn has_unjournaled(&self) -> bool {
        self.safe() < self.last_frame()
    }

    pub(super) fn next_append(&self) -> Append {
        let mut bytes = 0;
        let unjournaled = self.frames.range((self.safe() - self.committed) as usize..);
        let fitting = unjournaled.take_while(|frame| {
            let has_room = bytes < APPEND_BYTES;
            bytes += frame.bytes.len();
            has_room
        });
        let frames: Vec<Frame> = fitting.cloned().collect();
        Append { committed: self.committed, through: self.safe() + frames.len() as u64, frames }
    }

    /// The journal ends at `frame`. That is earlier than before if Redis has gone back in time.
    pub(super) fn journal_ends_at(&mut self, frame: u64) {
        self.journaled = frame.min(self.last_frame());
    }

    /// SQL has the frames up to `frame`. Returns the bytes that this frees.
    pub(super) fn sql_has(&mut self, frame: u64) -> usize {
        let newly = frame.saturating_sub(self.committed);
        self.committed += newly;
        self.frames.drain(..newly as usize).map(|frame| frame.bytes.len()).sum()
    }

    /// The frames that the writer has not been given yet.
    pub(super) fn take_unforwarded(&mut self) -> Vec<Frame> {
        let first = (self.forwarded.max(self.committed) - self.committed) as usize;
        self.forwarded = self.last_frame();
        self.frames.range(first..).cloned().collect()
    }

    /// The next waiter whose frames are all in the journal or in SQL.
    pub(super) fn pop_safe(&mut self) -> Option<T> {
        let safe = self.safe();
        self.waiting.pop_front_if(|(frame, _)| *frame <= safe).map(|(_, waiter)| waiter)
    }

    /// The next waiter, safe or not, for a node that will store nothing more.
    pub(super) fn pop_any(&mut self) -> Option<T> {
        self.waiting.pop_front().map(|(_, waiter)| waiter)
    }

    fn safe(&self) -> u64 {
        self.journaled.max(self.committed)
    }

    fn last_frame(&self) -> u64 {
        self.committed + self.frames.len() as u64
    }
}
