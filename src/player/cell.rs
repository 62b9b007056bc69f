//! A player's state in memory, and the rules of changing it. No I/O.

use std::{
    any::Any,
    panic::{AssertUnwindSafe, catch_unwind},
    sync::Arc,
};

use parking_lot::{Mutex, RwLock};

use super::Tx;
use crate::{
    board::{BoardEvents, Rules, ScoreDraft, Scores},
    clock::Clock,
    data::{Key, PlayerId, Root, Row, RowOps},
    error::{Error, Result},
    hashes::{Cached, HashLog},
    state::{Diff, Load, PlayerState},
    tier::Loaded,
};

/// Anybody may read it. Only the player's actor writes.
pub(super) struct Cell<S> {
    pub(super) id: PlayerId,
    pub(super) root: Arc<Root>,
    pub(super) held: RwLock<Held<S>>,
    pub(super) hashes: Mutex<HashLog>,
}

pub(super) struct Held<S> {
    pub(super) state: S,
    scores: Scores,
}

/// A checked draft, with what tells it from the state.
pub(super) struct Change<S> {
    pub(super) draft: S,
    pub(super) ops: RowOps,
    pub(super) events: BoardEvents,
    pub(super) sql_first: bool,
}

/// What every change is judged by.
#[derive(Clone, Copy)]
pub(super) struct Judge<'a> {
    pub(super) rules: &'a Rules,
    pub(super) clock: &'a Clock,
}

impl<S: PlayerState> Cell<S> {
    pub(super) fn load(
        root: Arc<Root>,
        id: PlayerId,
        rules: &Rules,
        loaded: Loaded,
    ) -> Result<Self> {
        let state = Load::state(root.game_tables(), id, loaded.rows)?;
        let held = RwLock::new(Held { state, scores: Scores::load(rules, &loaded.scores) });
        Ok(Self { id, hashes: Mutex::new(HashLog::new(&root, loaded.version)), root, held })
    }

    /// Runs `edit` on a draft. The state is untouched until the change is applied.
    pub(super) fn prepare<T, E: From<Error>>(
        &self,
        judge: Judge<'_>,
        edit: impl FnOnce(&mut S, &mut Tx<'_>) -> Result<T, E>,
    ) -> Result<(T, Change<S>), E> {
        let held = self.held.read();
        let attempt = catch_unwind(AssertUnwindSafe(|| {
            let mut draft = held.state.draft();
            let mut tx = Tx::new(self.score_draft(judge, &held));
            let value = edit(&mut draft, &mut tx)?;
            Ok((value, Change::new(&self.root, self.id, Some(&held.state), draft, tx.scores)?))
        }));
        attempt.unwrap_or_else(|panic| Err(panicked(&*panic).into()))
    }

    /// The change that makes his scores agree with columns which were edited outside the node.
    pub(super) fn reconcile(&self, judge: Judge<'_>) -> Result<Change<S>> {
        let held = self.held.read();
        let (mut scores, mut ops) = (self.score_draft(judge, &held), RowOps::new());
        scores.follow(None, |position, column| held.state.part(position).cell(column))?;
        let events = scores.finish(&mut ops);
        Ok(Change { draft: held.state.draft(), ops, events, sql_first: false })
    }

    /// Makes the draft the state. Returns whether the player's hashes have just fallen behind.
    pub(super) fn apply(&self, draft: S, ops: &RowOps, events: &BoardEvents) -> bool {
        let mut held = self.held.write();
        held.state = draft;
        held.state.settle();
        held.scores.apply(events);
        drop(held);
        self.hashes.lock().note(&self.root, ops)
    }

    fn score_draft<'a>(&'a self, judge: Judge<'a>, held: &'a Held<S>) -> ScoreDraft<'a> {
        ScoreDraft::new(judge.rules, judge.clock, &self.root, self.id, &held.scores)
    }
}

impl<S: PlayerState> Change<S> {
    /// Every row and score of a new player.
    pub(super) fn birth(root: &Root, id: PlayerId, judge: Judge<'_>, state: &S) -> Result<Self> {
        let none = Scores::default();
        Self::new(
            root,
            id,
            None,
            state.draft(),
            ScoreDraft::new(judge.rules, judge.clock, root, id, &none),
        )
    }

    fn new(
        root: &Root,
        id: PlayerId,
        before: Option<&S>,
        mut draft: S,
        mut scores: ScoreDraft<'_>,
    ) -> Result<Self> {
        let mut diff = Diff::new(root.game_tables(), id);
        diff.compare(before, &mut draft)?;
        scores.follow(Some(&diff.ops), |position, column| draft.part(position).cell(column))?;
        let events = scores.finish(&mut diff.ops);
        Ok(Self { draft, ops: diff.ops, events, sql_first: diff.sql_first })
    }
}

fn panicked(panic: &(dyn Any + Send)) -> Error {
    metrics::counter!("gamenode_update_panics_total").increment(1);
    let text = panic.downcast_ref::<&str>().copied();
    let text = text.or(panic.downcast_ref::<String>().map(String::as_str)).unwrap_or("no message");
    Error::invalid(format_args!("the update panicked: {text}"))
}

impl<S: PlayerState> Cached for Cell<S> {
    fn id(&self) -> PlayerId {
        self.id
    }

    fn root(&self) -> &Root {
        &self.root
    }

    fn log(&self) -> &Mutex<HashLog> {
        &self.hashes
    }

    fn rows(&self, position: usize) -> Vec<Row> {
        self.held.read().state.part(position).rows()
    }

    fn row(&self, position: usize, own_key: &Key) -> Option<Row> {
        self.held.read().state.part(position).row(own_key)
    }
}
