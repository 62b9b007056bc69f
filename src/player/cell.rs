//! A player's state in memory, and the rules of changing it. No I/O.

use std::{
    any::Any,
    hint::black_box,
    panic::{AssertUnwindSafe, catch_unwind},
    sync::{
        Arc,
        atomic::{AtomicI64, AtomicU32, Ordering::Relaxed},
    },
};

use parking_lot::{Mutex, RecursiveRwLock};

use super::{
    Post, Tx,
    once::OnceKeys,
    turn::{InClosure, TurnState},
};
use crate::{
    board::{BoardEvents, Rules, ScoreDraft, Scores},
    clock::Clock,
    config::LimitsConfig,
    data::{Key, PlayerId, Root, Row, RowOp, RowOps, Value, size},
    error::{Error, Result},
    hashes::{Cached, HashLog},
    state::{Adopt, Diff, Load, PlayerState},
    tier::Loaded,
};

/// Anybody may read it. Only the holder of the [`Turn`](super::turn::Turn) writes.
#[repr(C)]
pub(super) struct Cell<S> {
    // What a read needs stays together, and so in few cache lines.
    /// When the game last used his login, to the clock's last tick.
    pub(super) used_micros: AtomicI64,
    /// A reader may read other players too, so it must never queue behind a waiting writer.
    pub(super) state: RecursiveRwLock<S>,
    pub(super) id: PlayerId,
    pub(super) root: Arc<Root>,
    /// How many [`Busy`](super::turn::Busy) marks there are.
    pub(super) busy: AtomicU32,
    /// How many [`Pin`](super::pin::Pin)s there are.
    pub(super) pins: AtomicU32,
    pub(super) turn: Mutex<TurnState<S>>,
    pub(super) hashes: Mutex<HashLog>,
}

/// A draft, with what tells it from the state.
pub(super) struct Change<S> {
    pub(super) draft: S,
    pub(super) ops: RowOps,
    pub(super) events: BoardEvents,
    /// Whether SQL must judge it, unless it is part of a trade.
    pub(super) sql_first: bool,
    pub(super) needs: Needs,
    pub(super) has_side_ops: bool,
    pub(super) growth_bytes: isize,
}

/// What a change needs from SQL.
#[derive(Default)]
pub(super) struct Needs {
    /// Its verdict, before the change takes effect.
    pub(super) sql_verdict: bool,
    /// Word that no other player's row has the keys of the ops at these places.
    pub(super) free_keys: Vec<usize>,
    /// Its commit, before the caller is answered.
    pub(super) sql_commit: bool,
}

/// What every change is judged by.
#[derive(Clone, Copy)]
pub(super) struct Judge<'a> {
    pub(super) rules: &'a Rules,
    pub(super) clock: &'a Clock,
    pub(super) post: &'a Post,
    pub(super) limits: &'a LimitsConfig,
}

impl<S: PlayerState> Cell<S> {
    pub(super) fn load(
        root: Arc<Root>,
        id: PlayerId,
        rules: &Rules,
        loaded: Loaded,
    ) -> Result<Self> {
        let size_bytes = loaded.rows.iter().flatten().map(size::of_row).sum();
        let state = RecursiveRwLock::new(Load::state(root.game_tables(), id, loaded.rows)?);
        let scores = Scores::load(rules, &loaded.scores);
        let turn = Mutex::new(TurnState {
            login: None,
            last_frame: 0,
            unjudged: None,
            held: None,
            once_keys: OnceKeys::load(&loaded.once_keys),
            size_bytes,
            scores,
        });
        let hashes = Mutex::new(HashLog::new(&root, loaded.version));
        Ok(Self {
            id,
            root,
            busy: AtomicU32::new(0),
            pins: AtomicU32::new(0),
            used_micros: AtomicI64::new(0),
            turn,
            state,
            hashes,
        })
    }

    /// Has the processor fetch the whole cell at once. Locks would have it fetch each part in turn.
    #[inline]
    pub(super) fn warm_up(&self) {
        let locks = (self.turn.is_locked(), self.state.is_locked(), self.hashes.is_locked());
        black_box((locks, self.used_micros.load(Relaxed), self.busy.load(Relaxed)));
    }

    /// Keeps his login from idling. It writes once in a tick at most, so readers share the line.
    #[inline]
    pub(super) fn mark_used(&self, clock: &Clock) {
        let now = clock.coarse_micros();
        if self.used_micros.load(Relaxed) < now {
            self.used_micros.store(now, Relaxed);
        }
    }

    /// Like `mark_used`, with the exact time. Returns it in seconds.
    pub(super) fn mark_used_now(&self, clock: &Clock) -> i64 {
        self.used_micros.store(clock.now_micros(), Relaxed);
        self.used_seconds()
    }

    pub(super) fn used_seconds(&self) -> i64 {
        self.used_micros.load(Relaxed) / 1_000_000
    }

    /// A change that changes nothing yet.
    pub(super) fn draft(&self) -> Change<S> {
        Change::of(&*self.state.read())
    }

    /// Runs `edit` on the draft and checks it. The state is untouched until the change is applied.
    #[inline]
    pub(super) fn edit<T, E: From<Error>>(
        &self,
        judge: Judge<'_>,
        turn: &TurnState<S>,
        change: &mut Change<S>,
        edit: impl FnOnce(&mut S, &mut Tx<'_>) -> Result<T, E>,
    ) -> Result<T, E> {
        guarded(|| {
            let mut tx = self.tx(judge, turn);
            let value = edit(&mut change.draft, &mut tx)?;
            change.compare(Some(&self.state.read()), tx)?;
            Ok(value)
        })
    }

    #[inline]
    pub(super) fn tx<'a>(&'a self, judge: Judge<'a>, turn: &'a TurnState<S>) -> Tx<'a> {
        Tx::new(judge, &self.root, self.id, &turn.scores, &turn.once_keys, turn.size_bytes)
    }

    /// The change that makes his scores agree with columns which were edited outside the node.
    pub(super) fn reconcile(&self, judge: Judge<'_>, scores: &Scores) -> Result<Change<S>> {
        let (mut scores, mut change) =
            (judge.score_draft(&self.root, self.id, scores), self.draft());
        scores.follow(None, |position, column| change.draft.part(position).cell(column))?;
        change.events = scores.finish(&mut change.ops);
        Ok(change)
    }

    /// Makes the draft the state. Returns whether the player's hashes have just fallen behind.
    #[inline]
    pub(super) fn apply(&self, draft: S, ops: &RowOps) -> bool {
        Adopt::draft(&mut *self.state.write(), draft, &self.root.tables, ops);
        self.hashes.lock().note(&self.root, ops)
    }
}

impl<'a> Judge<'a> {
    pub(super) fn score_draft(
        self,
        root: &'a Root,
        id: PlayerId,
        scores: &'a Scores,
    ) -> ScoreDraft<'a> {
        ScoreDraft::new(self.rules, self.clock, root, id, scores)
    }
}

impl<S: PlayerState> Change<S> {
    /// Every row and score of a new player.
    pub(super) fn birth(root: &Root, id: PlayerId, judge: Judge<'_>, state: &S) -> Result<Self> {
        let mut change = Self::of(state);
        change
            .compare(None, Tx::new(judge, root, id, &Scores::default(), &OnceKeys::default(), 0))?;
        Ok(change)
    }

    #[inline]
    fn of(state: &S) -> Self {
        Self {
            draft: state.draft(),
            ops: RowOps::new(),
            events: BoardEvents::new(),
            sql_first: false,
            needs: Needs::default(),
            has_side_ops: false,
            growth_bytes: 0,
        }
    }

    #[inline]
    pub(super) fn compare(&mut self, before: Option<&S>, tx: Tx<'_>) -> Result<()> {
        let Tx {
            mut scores, root, id, side_ops, sql_first, sql_commit, size_bytes, failure, ..
        } = tx;
        failure.map_or(Ok(()), Err)?;
        let mut diff = Diff::new(root.game_tables(), id, &mut self.ops);
        diff.compare(before, &mut self.draft)?;
        let Diff { sql_first: doubtful, free_keys, growth_bytes, .. } = diff;
        size::check_player(size_bytes, growth_bytes)?;
        self.sql_first = doubtful || sql_first || !free_keys.is_empty();
        self.needs = Needs { sql_verdict: doubtful || sql_first, free_keys, sql_commit };
        self.growth_bytes = growth_bytes;
        scores
            .follow(Some(&self.ops), |position, column| self.draft.part(position).cell(column))?;
        self.events = scores.finish(&mut self.ops);
        if !side_ops.is_empty() {
            self.has_side_ops = true;
            self.ops.extend(side_ops);
            size::check_change(self.ops.iter().map(RowOp::size_bytes).sum())?;
        }
        Ok(())
    }
}

/// Runs one of the game's closures, and turns its panic into an error.
#[inline]
pub(super) fn guarded<T, E: From<Error>>(closure: impl FnOnce() -> Result<T, E>) -> Result<T, E> {
    let _in_closure = InClosure::enter();
    catch_unwind(AssertUnwindSafe(closure)).unwrap_or_else(|panic| Err(panicked(&*panic).into()))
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
        self.state.read().part(position).rows()
    }

    fn row(&self, position: usize, own_key: &Key) -> Option<Row> {
        self.state.read().part(position).row(own_key)
    }

    fn cell(&self, position: usize, column: u16) -> Value {
        self.state.read().part(position).cell(column)
    }
}
