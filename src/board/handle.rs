//! Asking a board.

use std::{
    fmt,
    ops::{Bound, RangeBounds},
    sync::Arc,
};

use super::{
    Division, Entry, Page, Place, Ranking, Score,
    context::{BoardContext, Lines},
    meter::Timing,
    query::{Answer, Question, Window},
};
use crate::{
    config::{BoardConfig, Order, Ties},
    data::PlayerId,
    error::{Error, ErrorKind, Result},
    pending::Pending,
    threads::Threads,
};

/// A leaderboard, or one division or season of it. Cloning it is cheap.
///
/// With the index in memory, ranks are found on the caller's thread and each answer describes one
/// instant. A board that cannot give a right answer yet says [`ErrorKind::Unavailable`].
#[derive(Clone)]
pub struct Board {
    pub(super) context: Arc<BoardContext>,
    pub(super) division: Option<Division>,
    /// `None` follows the open season.
    pub(super) season: Option<u32>,
    pub(super) _running: Arc<Threads>,
}

impl Board {
    /// The most lines in one answer. A [`walk`](Self::walk) reads more.
    pub const MAX_PAGE: usize = 1000;

    /// Its settings.
    pub fn config(&self) -> &BoardConfig {
        &self.context.rules.config
    }

    /// One division of a divided board. A question about a player needs none: it goes to his own.
    #[must_use]
    pub fn division(&self, division: impl Into<Division>) -> Self {
        Self { division: Some(division.into()), ..self.clone() }
    }

    /// One season, counted from 1. A closed one answers from its final standings in SQL.
    #[must_use]
    pub fn season(&self, season: u32) -> Self {
        Self { season: Some(season), ..self.clone() }
    }

    /// A player's own place, or `None` if he is not on the board.
    pub fn place(&self, id: PlayerId) -> Pending<Option<Place>> {
        let timing = self.context.meter.begin();
        // The commonest question of all. On a plain board it is one look-up.
        let rules = &self.context.rules;
        if !rules.scale.divided
            && rules.config.ties == Ties::First
            && (self.division, self.season) == (None, None)
            && let Some((live, _)) = &self.context.live
            && let open = live.open.read()
            && !open.abandoned
            && let Some(ranks) = open.ranks()
        {
            let place = |(position, key)| rules.place(position + 1, ranks.len(), key);
            return Pending::ready(Ok(ranks.find(id).map(place)));
        }
        self.ask_timed(timing, Some(id), Ok(Window::Nothing), |answer| answer.own)
    }

    /// Like [`page`](Self::page), without nicknames, grades or metadata.
    pub fn places(&self, offset: u64, count: usize) -> Pending<Vec<Place>> {
        self.ask(None, page(offset, count), |answer| answer.places)
    }

    /// How many players there are.
    pub fn size(&self) -> Pending<u64> {
        self.ask(None, page(0, 0), |answer| answer.total)
    }

    /// The rank that a newcomer would get with this score now.
    pub fn rank_of(&self, score: impl Into<Score>) -> Pending<u64> {
        let score = score.into().0;
        let division = score.as_ref().ok().and_then(|score| score.division).or(self.division);
        let window = score.map(|score| {
            let pair = (score.score, score.subscore.unwrap_or_default());
            Window::RankOf(self.context.rules.scale.key(0, Division::default(), pair, 0))
        });
        Self { division, ..self.clone() }.ask(None, window, |answer| answer.total)
    }

    /// A player's own line. It is [`NotFound`](ErrorKind::NotFound) if there is no such player.
    pub fn entry(&self, id: PlayerId) -> Pending<Entry> {
        self.ask_lines(Some(id), Ok(Window::Nothing), |lines| lines.own.unwrap_or_default())
    }

    /// The best `count` players, and the line of the player `id`.
    pub fn ranking(&self, id: PlayerId, count: usize) -> Pending<Ranking> {
        self.ask_lines(Some(id), page(0, count), |Lines { total, entries, own }| Ranking {
            total,
            top: entries,
            own: own.unwrap_or_default(),
        })
    }

    /// The best `count` players.
    pub fn top(&self, count: usize) -> Pending<Page> {
        self.page(0, count)
    }

    /// `count` players after the best `offset`.
    pub fn page(&self, offset: u64, count: usize) -> Pending<Page> {
        self.ask_lines(None, page(offset, count), into_page)
    }

    /// A player with up to `reach` others above him and as many below. Empty if he is not ranked.
    pub fn around(&self, id: PlayerId, reach: usize) -> Pending<Page> {
        let window =
            within_limit(reach.saturating_mul(2)).map(|_| Window::Around { reach: reach as u64 });
        self.ask_lines(Some(id), window, into_page)
    }

    /// Those of `ids` who are on the board, the best first, each with his rank on the board.
    pub fn among(&self, ids: &[PlayerId]) -> Pending<Page> {
        self.ask_lines(None, within_limit(ids.len()).map(|_| Window::Among(ids.into())), into_page)
    }

    /// A page of the players whose score is in `scores`, as in `1000.0..2000.0`.
    pub fn between(
        &self,
        scores: impl RangeBounds<f64>,
        offset: u64,
        count: usize,
    ) -> Pending<Page> {
        let scale = self.context.rules.scale;
        let edge = |bound: Bound<&f64>, open: f64| match bound {
            Bound::Included(score) | Bound::Excluded(score) if score.is_nan() => {
                Err(Error::invalid("a range of scores cannot end at NaN"))
            }
            Bound::Included(&score) if open < 0.0 => Ok(scale.below(score)),
            Bound::Excluded(&score) if open > 0.0 => Ok(scale.below(score)),
            Bound::Included(&score) | Bound::Excluded(&score) => Ok(scale.above(score)),
            Bound::Unbounded => Ok(scale.below(open)),
        };
        let window = within_limit(count).and_then(|count| {
            let lowest = edge(scores.start_bound(), f64::NEG_INFINITY)?;
            let highest = edge(scores.end_bound(), f64::INFINITY)?;
            let keys = match scale.order {
                Order::Ascending => lowest..highest,
                Order::Descending => highest..lowest,
            };
            Ok(Window::Between { keys, offset, count })
        });
        self.ask_lines(None, window, into_page)
    }

    pub(super) fn question(
        &self,
        player: Option<PlayerId>,
        window: Result<Window>,
    ) -> Result<Question> {
        if self.division.is_some() && !self.context.rules.scale.divided {
            return Err(self.context.rules.error(ErrorKind::Invalid, "has no divisions"));
        }
        Ok(Question { division: self.division, player, window: window? })
    }

    /// Runs `job` on the store thread.
    pub(super) fn spawn<T: Send + 'static, F: Future<Output = Result<T>> + Send + 'static>(
        &self,
        job: impl FnOnce(Arc<BoardContext>) -> F,
    ) -> Pending<T> {
        Pending::spawn(&self.context.store_thread, job(self.context.clone()))
    }

    fn ask<T: Send + 'static>(
        &self,
        player: Option<PlayerId>,
        window: Result<Window>,
        pick: impl FnOnce(Answer) -> T + Send + 'static,
    ) -> Pending<T> {
        self.ask_timed(self.context.meter.begin(), player, window, pick)
    }

    fn ask_timed<T: Send + 'static>(
        &self,
        timing: Option<Timing>,
        player: Option<PlayerId>,
        window: Result<Window>,
        pick: impl FnOnce(Answer) -> T + Send + 'static,
    ) -> Pending<T> {
        let (question, season) = match self.question(player, window) {
            Ok(question) => (question, self.season),
            Err(error) => return Pending::ready(Err(error)),
        };
        match self.context.ask_index(season, &question) {
            Some(answered) => Pending::ready(answered.map(|(answer, _)| pick(answer))),
            None => self.spawn(|board| async move {
                let _timing = timing;
                Ok(pick(board.ask(season, &question).await?.0))
            }),
        }
    }

    fn ask_lines<T: Send + 'static>(
        &self,
        player: Option<PlayerId>,
        window: Result<Window>,
        pick: fn(Lines) -> T,
    ) -> Pending<T> {
        let timing = self.context.meter.begin();
        let (question, season) = match self.question(player, window) {
            Ok(question) => (question, self.season),
            Err(error) => return Pending::ready(Err(error)),
        };
        match self.context.ask_index(season, &question) {
            Some(Err(error)) => Pending::ready(Err(error)),
            Some(Ok((answer, season))) => match self.context.cached_lines(&answer, player) {
                Some(lines) => Pending::ready(Ok(pick(lines))),
                None => self.spawn(|board| async move {
                    let _timing = timing;
                    board.lines(&answer, season, player).await.map(pick)
                }),
            },
            None => self.spawn(|board| async move {
                let _timing = timing;
                let (answer, seen) = board.ask(season, &question).await?;
                board.lines(&answer, seen.season, player).await.map(pick)
            }),
        }
    }
}

impl fmt::Debug for Board {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Board").field("name", &self.context.rules.name).finish_non_exhaustive()
    }
}

fn page(offset: u64, count: usize) -> Result<Window> {
    Ok(Window::Page { offset, count: within_limit(count)? })
}

fn within_limit(count: usize) -> Result<u64> {
    if count > Board::MAX_PAGE {
        return Err(Error::invalid(format_args!(
            "one answer has at most {} players, not {count}; ask for several pages",
            Board::MAX_PAGE
        )));
    }
    Ok(count as u64)
}

fn into_page(lines: Lines) -> Page {
    Page { total: lines.total, entries: lines.entries }
}
