//! One player's scores, and what an update does to them. No I/O.

use smallvec::SmallVec;

use super::rules::{BoardId, Rules, SEASON, Source};
use crate::{
    clock::Clock,
    data::{Edit, PlayerId, Root, Row, RowOp, RowOps, Value},
    error::{Error, Result},
};

/// Up to here a double holds every integer.
const MAX_EXACT_INTEGER: u64 = 1 << 53;

/// A number that can be a score: a finite float, or an integer up to 2^53 either way.
pub trait IntoScore {
    /// Refuses a number that would have to be rounded.
    fn into_score(self) -> Result<f64>;
}

impl IntoScore for f64 {
    fn into_score(self) -> Result<f64> {
        // Adding zero turns -0 into 0, so that the two tie.
        if self.is_finite() { Ok(self + 0.0) } else { Err(not_a_score(self)) }
    }
}

impl IntoScore for f32 {
    fn into_score(self) -> Result<f64> {
        f64::from(self).into_score()
    }
}

macro_rules! integer_scores {
    ($($integer:ty)*) => {$(
        impl IntoScore for $integer {
            fn into_score(self) -> Result<f64> {
                let exact = (self as i128).unsigned_abs() <= MAX_EXACT_INTEGER.into();
                if exact { Ok(self as f64) } else { Err(not_a_score(self)) }
            }
        }
    )*};
}
integer_scores!(i8 i16 i32 i64 u8 u16 u32 u64 usize);

fn not_a_score(number: impl std::fmt::Display) -> Error {
    Error::invalid(format_args!("a score is a finite float or an integer up to 2^53, not {number}"))
}

/// Where a player stands on a board, apart from his id.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) struct Standing {
    pub(super) score: f64,
    pub(super) subscore: f64,
    pub(super) reached_micros: i64,
}

/// What the boards must learn of a change.
#[derive(Clone, Debug, PartialEq)]
pub(crate) struct BoardEvent {
    pub(super) board: BoardId,
    pub(super) player: PlayerId,
    pub(super) new: Option<Standing>,
}

pub(crate) type BoardEvents = SmallVec<[BoardEvent; 2]>;

/// A player's standings.
#[derive(Default)]
pub(crate) struct Scores(SmallVec<[(BoardId, Standing); 2]>);

/// The changes that one update makes to a player's scores.
pub(crate) struct ScoreDraft<'a> {
    rules: &'a Rules,
    clock: &'a Clock,
    root: &'a Root,
    player: PlayerId,
    before: &'a Scores,
    events: BoardEvents,
}

/// Something done to one player's scores.
pub(crate) type ScoreEdit = Box<dyn FnOnce(&mut ScoreDraft<'_>) -> Result<()> + Send>;

impl Scores {
    /// From the rows that [`Rules::select_scores`] found.
    pub(crate) fn load(rules: &Rules, rows: &[Row]) -> Self {
        let standing = |row: &Row| {
            let [board, _, _, score, subscore, reached] = &row[..] else { return None };
            let (score, subscore) = (score.as_float()?, subscore.as_float()?);
            let standing = Standing { score, subscore, reached_micros: reached.as_int()? };
            Some((rules.named(board.as_text()?).ok()?.id, standing))
        };
        Self(rows.iter().filter_map(standing).collect())
    }

    /// Takes over what a draft of these scores came to.
    pub(crate) fn apply(&mut self, events: &[BoardEvent]) {
        for event in events {
            self.0.retain(|(board, _)| *board != event.board);
            self.0.extend(event.new.map(|standing| (event.board, standing)));
        }
    }

    fn on(&self, board: BoardId) -> Option<Standing> {
        self.0.iter().find(|(found, _)| *found == board).map(|(_, standing)| *standing)
    }
}

impl<'a> ScoreDraft<'a> {
    pub(crate) fn new(
        rules: &'a Rules,
        clock: &'a Clock,
        root: &'a Root,
        player: PlayerId,
        before: &'a Scores,
    ) -> Self {
        Self { rules, clock, root, player, before, events: BoardEvents::new() }
    }

    pub(crate) fn submit(&mut self, board: &str, score: f64) -> Result<()> {
        let rules = self.rules.named(board)?;
        if !std::ptr::eq(&*rules.root, self.root) {
            return Err(Error::invalid(format_args!(
                "the board {board} ranks {}",
                rules.root.name()
            )));
        }
        if let Some(column) = &rules.config.score {
            return Err(Error::invalid(format_args!(
                "the board {board} follows {column}; change that"
            )));
        }
        self.set(rules.id, Some((score, 0.0)));
        Ok(())
    }

    /// Moves the player on the boards that follow columns which `ops` change, or on all such
    /// boards without `ops`. `cell` reads a column of the table at a position of the root.
    pub(crate) fn follow(
        &mut self,
        ops: Option<&[RowOp]>,
        cell: impl Fn(usize, u16) -> Value,
    ) -> Result<()> {
        let (rules, root) = (self.rules, self.root);
        let touched = |source: Source| {
            let sets =
                |op: &RowOp| op.table == source.table && op.edit.value_of(source.column).is_some();
            ops.is_none_or(|ops| ops.iter().any(sets))
        };
        let read = |source: Source| match cell(root.position(source.table), source.column) {
            Value::Int(number) => number.into_score().map(Some),
            Value::BigUnsigned(number) => number.into_score().map(Some),
            Value::Float(number) => number.into_score().map(Some),
            _ => Ok(None),
        };
        for board in rules.of(root) {
            let Some(score) = board.score else { continue };
            if touched(score) || board.subscore.is_some_and(touched) {
                let subscore = board.subscore.map(read).transpose()?.flatten().unwrap_or_default();
                self.set(board.id, read(score)?.map(|score| (score, subscore)));
            }
        }
        Ok(())
    }

    /// Adds the changed score rows to `ops`.
    pub(crate) fn finish(self, ops: &mut RowOps) -> BoardEvents {
        for event in &self.events {
            let name = self.rules.boards[usize::from(event.board)].name.as_str();
            let key = [name.into(), Value::Int(SEASON), self.player.into()];
            let edit = event.new.map_or(Edit::Delete, |new| {
                let rest = [new.score.into(), new.subscore.into(), new.reached_micros.into()];
                Edit::Put(key.iter().cloned().chain(rest).collect())
            });
            let table = self.root.scores_table().id;
            ops.push(RowOp { table, owner: self.player, key: key.into_iter().collect(), edit });
        }
        self.events
    }

    /// Repeating a score does not move the player.
    fn set(&mut self, board: BoardId, scores: Option<(f64, f64)>) {
        self.events.retain(|event| event.board != board);
        if self.before.on(board).map(|old| (old.score, old.subscore)) != scores {
            let reached_micros = self.clock.stamp_micros();
            let new = scores.map(|(score, subscore)| Standing { score, subscore, reached_micros });
            self.events.push(BoardEvent { board, player: self.player, new });
        }
    }
}
