//! One party of a trade while the trade has its turn. No I/O.

use std::{any::Any, sync::Arc};

use parking_lot::RecursiveRwLockWriteGuard;

use crate::{
    board::BoardEvent,
    data::{PlayerId, Root, RowOp},
    error::Result,
    journal::Submission,
    player::{
        Services, Tx,
        cell::{Cell, Change, Needs},
        turn::{Busy, Held, Turn},
    },
    state::{Adopt, PlayerState},
};

pub(super) trait AnySide {
    /// Begins its change.
    fn open<'a>(&'a mut self, services: &'a Services) -> (&'a mut dyn AnyDraft, Tx<'a>);
    fn draft(&self) -> &dyn AnyDraft;
    fn who(&self) -> (Arc<Root>, PlayerId);
    fn last_frame(&self) -> u64;
    /// Keeps everybody from its turn until the trade is over.
    fn hold(&mut self, held: Held);
    /// Shuts its readers out. Without `wait`, it may fail.
    fn lock(&mut self, wait: bool) -> bool;
    fn unlock(&mut self);
    /// Makes the draft the state, which is locked, and adds its change to that of the trade.
    fn adopt(&mut self, services: &Services, ops: &mut Vec<RowOp>, events: &mut Vec<BoardEvent>);
    /// Notes the frame that has the trade.
    fn stored_in(&mut self, frame: u64);
}

pub(super) trait AnyDraft {
    fn state(&mut self) -> &mut dyn Any;
    fn owns(&self, tx: &Tx<'_>) -> bool;
    /// Finds and checks what the closure has done.
    fn compare(&mut self, tx: Tx<'_>) -> Result<()>;
    fn root(&self) -> &Root;
    fn ops(&self) -> &[RowOp];
    fn needs(&self) -> &Needs;
}

pub(super) struct Side<'a, S> {
    turn: Turn<'a, S>,
    draft: Draft<'a, S>,
    busy: &'a mut Option<Busy<S>>,
    locked: Option<RecursiveRwLockWriteGuard<'a, S>>,
}

struct Draft<'a, S> {
    cell: &'a Cell<S>,
    change: &'a mut Option<Change<S>>,
}

const OPENED: &str = "a side is opened first";

impl<'a, S> Side<'a, S> {
    pub(super) fn new(
        turn: Turn<'a, S>,
        change: &'a mut Option<Change<S>>,
        busy: &'a mut Option<Busy<S>>,
    ) -> Self {
        Self { draft: Draft { cell: turn.cell, change }, turn, busy, locked: None }
    }
}

impl<S: PlayerState> AnySide for Side<'_, S> {
    fn open<'a>(&'a mut self, services: &'a Services) -> (&'a mut dyn AnyDraft, Tx<'a>) {
        let cell = self.draft.cell;
        *self.draft.change = Some(cell.draft());
        (&mut self.draft, cell.tx(services.judge(), &self.turn.state))
    }

    fn draft(&self) -> &dyn AnyDraft {
        &self.draft
    }

    fn who(&self) -> (Arc<Root>, PlayerId) {
        (self.turn.cell.root.clone(), self.turn.cell.id)
    }

    fn last_frame(&self) -> u64 {
        self.turn.state.last_frame
    }

    fn hold(&mut self, held: Held) {
        *self.busy = Some(Busy::new(self.turn.cell));
        self.turn.state.held = Some(held);
    }

    fn lock(&mut self, wait: bool) -> bool {
        let state = &self.draft.cell.state;
        if self.locked.is_none() {
            self.locked = if wait { Some(state.write()) } else { state.try_write() };
        }
        self.locked.is_some()
    }

    fn unlock(&mut self) {
        self.locked = None;
    }

    fn adopt(&mut self, services: &Services, ops: &mut Vec<RowOp>, events: &mut Vec<BoardEvent>) {
        let (cell, change) = (self.turn.cell, self.draft.change.take().expect(OPENED));
        let state = self.locked.as_deref_mut().expect("every side is locked first");
        self.turn.note(services, &change);
        Adopt::draft(state, change.draft, &cell.root.tables, &change.ops);
        if cell.hashes.lock().note(&cell.root, &change.ops) {
            let stale = Some(cell.clone() as _);
            services.intake.submit(Submission { stale, ..Submission::default() });
        }
        ops.extend(change.ops);
        events.extend(change.events);
    }

    fn stored_in(&mut self, frame: u64) {
        self.turn.state.last_frame = frame;
    }
}

impl<S: PlayerState> AnyDraft for Draft<'_, S> {
    fn state(&mut self) -> &mut dyn Any {
        &mut self.change.as_mut().expect(OPENED).draft
    }

    fn owns(&self, tx: &Tx<'_>) -> bool {
        tx.id == self.cell.id && std::ptr::eq(tx.root, self.root())
    }

    fn compare(&mut self, tx: Tx<'_>) -> Result<()> {
        self.change.as_mut().expect(OPENED).compare(Some(&self.cell.state.read()), tx)
    }

    fn root(&self) -> &Root {
        &self.cell.root
    }

    fn ops(&self) -> &[RowOp] {
        &self.change.as_ref().expect(OPENED).ops
    }

    fn needs(&self) -> &Needs {
        &self.change.as_ref().expect(OPENED).needs
    }
}
