//! One player's scores, and what an update does to them. No I/O.

use std::sync::Arc;

use smallvec::SmallVec;

use super::{
    Division, IntoScore, Score,
    calendar::Season,
    key::Key,
    rules::{Binding, BoardId, Rules, Source},
    standing::{HIDDEN_SEASON, Standing, reach},
};
use crate::{
    clock::Clock,
    data::{Edit, PlayerId, Root, Row, RowOp, RowOps, Value},
    error::{ErrorKind, Result},
};

/// What the boards must learn of a change.
#[derive(Clone, Debug, PartialEq)]
pub(crate) struct BoardEvent {
    pub(super) board: BoardId,
    pub(super) player: PlayerId,
    pub(super) news: News,
}

#[derive(Clone, Debug, PartialEq)]
pub(super) enum News {
    Scored { season: Arc<Season>, old: Option<Key>, new: Option<Standing> },
    Hidden(bool),
    Renamed,
}

pub(crate) type BoardEvents = SmallVec<[BoardEvent; 1]>;

/// A player's standings, each with its board and season.
#[derive(Default)]
pub(crate) struct Scores(Vec<(BoardId, u32, Standing)>);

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
    /// From his rows of the [`Rules::seasons_to_load`].
    pub(crate) fn load(rules: &Rules, rows: &[Row]) -> Self {
        let standing = |row: &Row| {
            let [board, season, _, rest @ ..] = &row[..] else { return None };
            let board = rules.named(board.as_text()?).ok()?.id;
            Some((board, season.as_int()?.try_into().ok()?, Standing::from_cells(rest)?))
        };
        let mut standings = Vec::with_capacity(rows.len());
        standings.extend(rows.iter().filter_map(standing));
        Self(standings)
    }

    /// Takes over what a draft of these scores came to.
    pub(crate) fn apply(&mut self, events: &[BoardEvent]) {
        for event in events {
            let Some((season, new)) = event.row() else { continue };
            let is_replaced = |old: u32| old == season || (old != HIDDEN_SEASON && old < season);
            self.0.retain(|(board, old, _)| *board != event.board || !is_replaced(*old));
            if let Some(new) = new {
                self.0.reserve_exact(1);
                self.0.push((event.board, season, new.clone()));
            }
        }
    }

    fn on(&self, board: BoardId, season: u32) -> Option<&Standing> {
        self.0.iter().find(|found| (found.0, found.1) == (board, season)).map(|found| &found.2)
    }
}

impl BoardEvent {
    /// The season of the row that changes, and what it becomes.
    fn row(&self) -> Option<(u32, Option<&Standing>)> {
        static MARK: Standing = Standing {
            division: Division(0),
            score: 0.0,
            subscore: 0.0,
            reached_micros: 0,
            hidden: true,
            metadata: None,
        };
        match &self.news {
            News::Scored { season, new, .. } => Some((season.number, new.as_ref())),
            News::Hidden(hidden) => Some((HIDDEN_SEASON, hidden.then_some(&MARK))),
            News::Renamed => None,
        }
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

    pub(crate) fn submit(&mut self, board: &str, score: Score) -> Result<()> {
        let (board, mut submitted) = (self.taking_scores(board)?, score.0?);
        if let Some(column) = &board.rules.config.division {
            // `follow` puts the column's value in its place.
            if submitted.division.replace(Division::default()).is_some() {
                let rule = format_args!("takes its divisions from {column}; change that");
                return Err(board.rules.error(ErrorKind::Invalid, rule));
            }
        }
        self.edit(board, |before, season, now| {
            board.rules.fold(before, &submitted, season, now).map(Some)
        })
    }

    pub(super) fn remove(&mut self, board: &str) -> Result<()> {
        self.edit(self.taking_scores(board)?, |_, _, _| Ok(None))
    }

    pub(super) fn set_hidden(&mut self, board: &str, hidden: bool) -> Result<()> {
        let board = self.rules.named(board)?;
        self.events.push(self.event(board, News::Hidden(hidden)));
        self.edit(board, |before, _, _| Ok(before.cloned()))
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
            let sets = |op: &RowOp| {
                op.table == source.table
                    && (matches!(op.edit, Edit::Delete)
                        || op.edit.value_of(source.column).is_some())
            };
            ops.is_none_or(|ops| ops.iter().any(sets))
        };
        let cell = |source: Source| cell(root.position(source.table), source.column);
        let number = |source: Source| match cell(source) {
            Value::Int(number) => number.into_score().map(Some),
            Value::BigUnsigned(number) => number.into_score().map(Some),
            Value::Float(number) => number.into_score().map(Some),
            _ => Ok(None),
        };
        for board in rules.of(root) {
            let moved =
                [board.score, board.subscore, board.division].into_iter().flatten().any(touched);
            let scored = || self.events.iter().any(|event| event.board == board.id);
            if moved || (board.division.is_some() && scored()) {
                self.edit(board, |before, _, now| {
                    let mut new = before.cloned();
                    if let Some(score) = board.score {
                        let subscore = board.subscore.map(number).transpose()?.flatten();
                        let pair =
                            number(score)?.map(|score| (score, subscore.unwrap_or_default()));
                        new = pair.map(|pair| reach(before, pair, now));
                    }
                    if let (Some(new), Some(source)) = (&mut new, board.division) {
                        new.division = Division::of_cell(&cell(source))?;
                    }
                    Ok(new)
                })?;
            }
        }
        if ops.unwrap_or_default().iter().any(|op| renames(root, op)) {
            for board in rules.of(root) {
                self.events.push(self.event(board, News::Renamed));
            }
        }
        Ok(())
    }

    /// Adds the changed score rows to `ops`.
    pub(crate) fn finish(self, ops: &mut RowOps) -> BoardEvents {
        for event in &self.events {
            let Some((season, new)) = event.row() else { continue };
            let (rules, owner) = (&self.rules.boards[usize::from(event.board)].rules, self.player);
            let key = rules.row_key(season, owner).into_iter().collect();
            let edit = new.map_or(Edit::Delete, |new| Edit::Put(rules.row(season, owner, new)));
            ops.push(RowOp { table: self.root.scores_table().id, owner, key, edit });
        }
        self.events
    }

    fn taking_scores(&self, name: &str) -> Result<&'a Binding> {
        let board = self.rules.named(name)?;
        if !std::ptr::eq(&*board.root, self.root) {
            let rule = format_args!("ranks {}", board.root.name());
            return Err(board.rules.error(ErrorKind::Invalid, rule));
        }
        if let Some(column) = &board.rules.config.score {
            let rule = format_args!("follows {column}; change that, or hide the player");
            return Err(board.rules.error(ErrorKind::Invalid, rule));
        }
        Ok(board)
    }

    /// `change` gets his standing so far, the open season and the time.
    fn edit(
        &mut self,
        board: &Binding,
        change: impl FnOnce(Option<&Standing>, u32, i64) -> Result<Option<Standing>>,
    ) -> Result<()> {
        let now_micros = self.clock.stamp_micros();
        // One update stays in one season, even if that closes meanwhile.
        let drafted = self.events.iter().enumerate().find_map(|(at, event)| match &event.news {
            News::Scored { season, .. } if event.board == board.id => Some((at, season.clone())),
            _ => None,
        });
        let (drafted, season) = drafted.unzip();
        let season = season.unwrap_or_else(|| board.rules.calendar.season_at(now_micros));

        let mut new = change(self.so_far(board.id, season.number), season.number, now_micros)?;
        if let Some(new) = &mut new {
            new.hidden = self.so_far(board.id, HIDDEN_SEASON).is_some();
        }
        if let Some(at) = drafted {
            self.events.remove(at);
        }
        let before = self.before.on(board.id, season.number);
        if before != new.as_ref() {
            let old = before.and_then(|before| board.rules.key(self.player, before));
            self.events.push(self.event(board, News::Scored { season, old, new }));
        }
        Ok(())
    }

    fn so_far(&self, board: BoardId, season: u32) -> Option<&Standing> {
        let drafted = self.events.iter().filter(|event| event.board == board);
        let drafted = drafted.filter_map(BoardEvent::row).rfind(|row| row.0 == season);
        drafted.map_or_else(|| self.before.on(board, season), |row| row.1)
    }

    fn event(&self, board: &Binding, news: News) -> BoardEvent {
        BoardEvent { board: board.id, player: self.player, news }
    }
}

fn renames(root: &Root, op: &RowOp) -> bool {
    op.table == root.tables[0].id
        && match &op.edit {
            Edit::Insert(_) => false,
            Edit::Delete => true,
            edit => root.nickname.is_some_and(|column| edit.value_of(column).is_some()),
        }
}
