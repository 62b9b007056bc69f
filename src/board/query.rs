//! Every question about a board, answered from any list of its keys in order.

use std::ops::Range;

use itertools::Itertools;

use super::{Division, Place, key::Key, ranks::Ranks, rules::BoardRules};
use crate::{
    config::Ties,
    data::PlayerId,
    error::{ErrorKind, Result},
};

/// A board at one instant: the index, the zsets, or final standings.
pub(super) trait Sorted {
    fn size(&self) -> u64;
    /// How many keys are less than `key`, which need not be a player's.
    async fn before(&self, key: Key) -> Result<u64>;
    /// Up to `count` keys from `position` on.
    async fn slice(&self, position: u64, count: u64) -> Result<Vec<Key>>;
    /// The player's position and key.
    async fn locate(&self, player: PlayerId) -> Result<Option<(u64, Key)>>;
}

#[derive(Clone)]
pub(super) struct Question {
    /// Without it, that of `player`.
    pub(super) division: Option<Division>,
    /// Whose own place is wanted.
    pub(super) player: Option<PlayerId>,
    pub(super) window: Window,
}

/// The lines that are wanted.
#[derive(Clone)]
pub(super) enum Window {
    Nothing,
    Page {
        offset: u64,
        count: u64,
    },
    /// The player and `reach` others on either side.
    Around {
        reach: u64,
    },
    /// A page of the keys between two points, whose division is left open.
    Between {
        keys: Range<Key>,
        offset: u64,
        count: u64,
    },
    Among(Vec<PlayerId>),
    /// No lines, but as `total` the rank of a newcomer with this key.
    RankOf(Key),
    /// Runs on through the divisions, unless the question names one.
    Onward {
        from: Cursor,
        count: u64,
    },
}

/// Where a walk goes on.
#[derive(Clone, Copy)]
pub(super) enum Cursor {
    Position(u64),
    /// Holds still while other players move.
    After(Key),
}

#[derive(Default)]
pub(super) struct Answer {
    pub(super) total: u64,
    pub(super) places: Vec<Place>,
    pub(super) own: Option<Place>,
    /// The position and key of the last line.
    pub(super) last: Option<(u64, Key)>,
}

struct Reading<'a, S> {
    sorted: &'a S,
    rules: &'a BoardRules,
}

/// It never waits if `sorted` does not.
pub(super) async fn answer(
    sorted: &impl Sorted,
    rules: &BoardRules,
    question: &Question,
) -> Result<Answer> {
    let reading = Reading { sorted, rules };
    let chosen = question.division;
    let mut answer = Answer::default();
    let mut own_position = None;
    if let Some(player) = question.player {
        (own_position, answer.own) =
            reading.place_of(player, chosen).await?.map(|found| (found.0, found.2)).unzip();
    }
    let division = chosen.or(answer.own.map(|own| own.division));

    let lines = match &question.window {
        Window::Nothing => return Ok(answer),
        Window::Among(players) => return reading.among(players, chosen).await,
        Window::Onward { from, count } => reading.onward(*from, *count, chosen).await?,
        _ if rules.scale.divided && division.is_none() => {
            let rule = "has divisions; choose one";
            return question
                .player
                .map(|_| answer)
                .ok_or_else(|| rules.error(ErrorKind::Invalid, rule));
        }
        window => {
            let division = division.unwrap_or_default();
            let (total, lines) = reading.within(division, window, own_position).await?;
            answer.total = total;
            lines
        }
    };
    if !lines.is_empty() {
        let keys = sorted.slice(lines.start, lines.end - lines.start).await?;
        answer.last = keys.last().map(|key| (lines.start + keys.len() as u64 - 1, *key));
        answer.places = reading.places(lines.start, &keys).await?;
    }
    Ok(answer)
}

impl<S: Sorted> Reading<'_, S> {
    /// The total and the positions of a window into one division.
    async fn within(
        &self,
        division: Division,
        window: &Window,
        own_position: Option<u64>,
    ) -> Result<(u64, Range<u64>)> {
        let mut span = self.span(division.0).await?;
        let here = |key: &Key| Key { division: division.0, ..*key };
        let (offset, count) = match (window, own_position) {
            (Window::Page { offset, count }, _) => (*offset, *count),
            (Window::Around { reach }, Some(own)) => {
                let first = own.saturating_sub(*reach).max(span.start);
                (first - span.start, own + reach + 1 - first)
            }
            (Window::Between { keys, offset, count }, _) => {
                let start = self.sorted.before(here(&keys.start)).await?;
                span = start..self.sorted.before(here(&keys.end)).await?.max(start);
                (*offset, *count)
            }
            (Window::RankOf(key), _) => {
                let key = if self.shares_ranks() { key.before_ties() } else { key.after_ties() };
                return Ok((self.sorted.before(here(&key)).await? - span.start + 1, 0..0));
            }
            _ => (0, 0),
        };
        Ok((span.end - span.start, page(span, offset, count)))
    }

    async fn onward(
        &self,
        from: Cursor,
        count: u64,
        chosen: Option<Division>,
    ) -> Result<Range<u64>> {
        let span = match chosen {
            Some(division) => self.span(division.0).await?,
            None => 0..self.sorted.size(),
        };
        let position = match from {
            Cursor::Position(position) => position,
            Cursor::After(key) => self.sorted.before(key.successor()).await?,
        };
        Ok(page(span.clone(), position.saturating_sub(span.start), count))
    }

    async fn among(&self, players: &[PlayerId], chosen: Option<Division>) -> Result<Answer> {
        let mut found = Vec::new();
        for player in players.iter().copied().unique() {
            found.extend(self.place_of(player, chosen).await?);
        }
        found.sort_unstable_by_key(|(_, key, _)| Key { division: 0, ..*key });
        let places: Vec<_> = found.into_iter().map(|(.., place)| place).collect();
        Ok(Answer { total: places.len() as u64, places, ..Answer::default() })
    }

    async fn place_of(
        &self,
        player: PlayerId,
        chosen: Option<Division>,
    ) -> Result<Option<(u64, Key, Place)>> {
        let found = self.sorted.locate(player).await?;
        let found = found.filter(|(_, key)| chosen.is_none_or(|chosen| chosen.0 == key.division));
        let Some((position, key)) = found else { return Ok(None) };
        let span = self.span(key.division).await?;
        let rank = self.first_tied(position, key).await? - span.start + 1;
        let total = span.end - span.start;
        Ok(Some((position, key, self.rules.place(rank, total, key))))
    }

    /// The places of consecutive keys.
    async fn places(&self, mut position: u64, mut keys: &[Key]) -> Result<Vec<Place>> {
        let mut places = Vec::with_capacity(keys.len());
        while let Some(&first) = keys.first() {
            let (division, rest) =
                keys.split_at(keys.partition_point(|key| key.division == first.division));
            let (span, shares_ranks) = (self.span(first.division).await?, self.shares_ranks());
            let (mut leader, mut ranked_as) = (first, self.first_tied(position, first).await?);
            places.extend(division.iter().zip(position..).map(|(&key, position)| {
                if !shares_ranks || key.before_ties() != leader.before_ties() {
                    (leader, ranked_as) = (key, position);
                }
                self.rules.place(ranked_as - span.start + 1, span.end - span.start, key)
            }));
            (position, keys) = (position + division.len() as u64, rest);
        }
        Ok(places)
    }

    /// The positions of a division.
    async fn span(&self, division: u64) -> Result<Range<u64>> {
        if !self.rules.scale.divided {
            return Ok(0..self.sorted.size());
        }
        let start = self.sorted.before(Key { division, ..Key::FIRST }).await?;
        Ok(start..self.sorted.before(Key { division, ..Key::LAST }).await?)
    }

    /// The position that gives a key its rank.
    async fn first_tied(&self, position: u64, key: Key) -> Result<u64> {
        if self.shares_ranks() { self.sorted.before(key.before_ties()).await } else { Ok(position) }
    }

    fn shares_ranks(&self) -> bool {
        self.rules.config.ties == Ties::Shared
    }
}

impl BoardRules {
    #[inline]
    pub(super) fn place(&self, rank: u64, total: u64, key: Key) -> Place {
        let (score, subscore) = (self.scale.score(key), self.scale.subscore(key));
        Place { rank, total, id: key.player(), score, subscore, division: Division(key.division) }
    }
}

fn page(span: Range<u64>, offset: u64, count: u64) -> Range<u64> {
    let start = span.start.saturating_add(offset).min(span.end);
    start..span.end.min(start + count)
}

impl Sorted for Ranks {
    fn size(&self) -> u64 {
        self.len()
    }

    async fn before(&self, key: Key) -> Result<u64> {
        Ok(self.count_before(key))
    }

    async fn slice(&self, position: u64, count: u64) -> Result<Vec<Key>> {
        Ok(self.keys(position, count))
    }

    async fn locate(&self, player: PlayerId) -> Result<Option<(u64, Key)>> {
        Ok(self.find(player))
    }
}
