//! The settings of one board.

use std::{collections::BTreeMap, time::Duration};

use serde::Deserialize;

use super::{Bounds, Schedule};
use crate::error::{Error, Result};

const MAX_PUBLISHED_TOP: u32 = 1000;

/// The rules of a board.
#[derive(Clone, Debug, PartialEq, Deserialize)]
#[serde(default, deny_unknown_fields)]
#[non_exhaustive]
pub struct BoardConfig {
    /// The root table whose rows are ranked. Without it: the table of `score` if that is a root,
    /// else the only root, else `player`.
    pub root: Option<String>,
    /// The `table.column` that the score follows. Without it, the board takes submitted scores.
    pub score: Option<String>,
    /// The `table.column` that breaks ties in the score.
    pub subscore: Option<String>,
    /// The `table.column` whose value says whom a player is ranked among.
    pub division: Option<String>,
    /// Whether submitted scores name a division.
    pub divided: bool,
    /// Which scores come first.
    pub order: Order,
    /// Which subscores come first. Setting it lets submitted scores have one.
    pub subscore_order: Option<Order>,
    /// What a submitted score does to the stored one.
    pub operator: Operator,
    /// The ranks of players whose score and subscore are equal.
    pub ties: Ties,
    /// Whether a submitted score can carry a little text.
    pub metadata: bool,
    /// A player gets the title of the first grade that includes him.
    pub grades: Vec<Grade>,
    /// When seasons close by themselves.
    pub seasons: Option<Schedule>,
    /// Scores at which one bucket always ends and the next begins.
    pub bounds: Bounds,
    /// A bucket with more entries splits. Neighbours with half as many between them merge.
    pub bucket_size: u32,
    /// How many of the best are kept in a zset of their own for other programs.
    pub published_top: u32,
    /// Whether the node keeps the board in memory. Without Redis it always does.
    pub index: bool,
    /// How long a start waits for the board, which then goes on loading in the background.
    #[serde(with = "humantime_serde")]
    pub start_wait: Duration,
}

/// Which end of a scale is the best.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Order {
    /// The highest first, as with points.
    #[default]
    Descending,
    /// The lowest first, as with lap times.
    Ascending,
}

/// What a submitted score does to the stored one.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "lowercase")]
#[non_exhaustive]
pub enum Operator {
    /// Replaces it.
    #[default]
    Latest,
    /// Replaces it if score and subscore, as a pair, rank higher.
    Best,
    /// Adds to it, and the subscore to the subscore.
    Add,
}

/// The ranks of players whose score and subscore are equal.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Ties {
    /// Whoever got there first ranks higher: 1, 2, 3, 4.
    #[default]
    First,
    /// They share a rank: 1, 2, 2, 4.
    Shared,
}

/// A title for the players who meet all of its conditions.
#[derive(Clone, Debug, PartialEq, Deserialize)]
#[serde(deny_unknown_fields)]
#[non_exhaustive]
pub struct Grade {
    /// The last rank that gets the title.
    pub top: Option<u64>,
    /// The last percentile that gets it: 5 is the best twentieth.
    pub percent: Option<f64>,
    /// The worst score that gets it.
    pub score: Option<f64>,
    /// What the game shows.
    pub title: String,
}

impl BoardConfig {
    /// Whether entries have a subscore.
    pub fn has_subscore(&self) -> bool {
        self.subscore.is_some() || self.subscore_order.is_some()
    }

    /// Whether players are ranked within divisions.
    pub fn is_divided(&self) -> bool {
        self.divided || self.division.is_some()
    }

    pub(super) fn check(&self) -> Result<()> {
        let bound = self.score.is_some();
        let faults = [
            (
                self.subscore.is_some() && !bound,
                "`subscore` names a column, so `score` must name one too",
            ),
            (
                bound && (self.operator != Operator::Latest || self.metadata || self.divided),
                "`operator`, `metadata` and `divided` are for submitted scores, but `score` names \
                 a column",
            ),
            (
                self.is_divided() && !self.bounds.cuts().is_empty(),
                "a board with divisions is bucketed by division; remove `bounds`",
            ),
            (self.bucket_size < 2, "`bucket_size` must be at least 2"),
            (self.published_top > MAX_PUBLISHED_TOP, "`published_top` must be at most 1000"),
        ];
        match faults.iter().find(|(found, _)| *found) {
            Some((_, rule)) => Err(Error::invalid(rule)),
            None => self.check_grades(),
        }
    }

    fn check_grades(&self) -> Result<()> {
        for (number, grade) in self.grades.iter().enumerate() {
            let possible = grade.top != Some(0)
                && grade.percent.is_none_or(|percent| percent > 0.0 && percent <= 100.0)
                && grade.score.is_none_or(f64::is_finite);
            let earlier = &self.grades[..number];
            if !possible || earlier.iter().any(|earlier| earlier.covers(grade, self.order)) {
                return Err(Error::invalid(format_args!(
                    "nobody can get the grade {:?}; list grades from the best down, with `top` \
                     from 1 and `percent` up to 100",
                    grade.title
                )));
            }
        }
        Ok(())
    }
}

impl Order {
    /// Turns a score into a number that is lowest for the best, and back.
    pub(crate) fn best_lowest(self, score: f64) -> f64 {
        // Either way -0 becomes 0, so that the two tie.
        match self {
            Self::Descending => 0.0 - score,
            Self::Ascending => score + 0.0,
        }
    }
}

impl Grade {
    pub(crate) fn includes(&self, rank: u64, percentile: f64, score: f64, order: Order) -> bool {
        self.top.is_none_or(|top| rank <= top)
            && self.percent.is_none_or(|percent| percentile <= percent)
            && self.score.is_none_or(|worst| order.best_lowest(score) <= order.best_lowest(worst))
    }

    /// Whether this includes even the last player that `other` could.
    fn covers(&self, other: &Self, order: Order) -> bool {
        let worst_score = other.score.unwrap_or(order.best_lowest(f64::INFINITY));
        let (rank, percentile) = (other.top.unwrap_or(u64::MAX), other.percent.unwrap_or(100.0));
        self.includes(rank, percentile, worst_score, order)
    }
}

impl Default for BoardConfig {
    fn default() -> Self {
        Self {
            root: None,
            score: None,
            subscore: None,
            division: None,
            divided: false,
            order: Order::default(),
            subscore_order: None,
            operator: Operator::default(),
            ties: Ties::default(),
            metadata: false,
            grades: Vec::new(),
            seasons: None,
            bounds: Bounds::default(),
            bucket_size: 1_000_000,
            published_top: 100,
            index: true,
            start_wait: Duration::from_secs(10),
        }
    }
}

pub(super) fn starter_boards() -> BTreeMap<String, BoardConfig> {
    let grades = [
        (Some(1), "Champion"),
        (Some(10), "Master"),
        (Some(100), "Diamond"),
        (Some(1_000), "Gold"),
        (Some(10_000), "Silver"),
        (None, "Bronze"),
    ];
    let grade =
        |(top, title): (_, &str)| Grade { top, percent: None, score: None, title: title.into() };
    let points = BoardConfig { grades: grades.map(grade).into(), ..BoardConfig::default() };
    let level = BoardConfig {
        score: Some("player.level".into()),
        subscore: Some("player.exp".into()),
        ..points.clone()
    };
    [("level".into(), level), ("points".into(), points)].into()
}

#[cfg(test)]
mod tests {
    use crate::Config;

    #[test]
    fn a_board_that_cannot_work_is_refused_with_the_reason() {
        for (settings, reason) in [
            ("bounds = ['[0,10)', '[20,)']", "gap between [0,10) and [20,)"),
            ("bounds = ['[0,30)', '[20,)']", "[0,30) and [20,) overlap"),
            ("bounds = ['[0,)', '[20,)']", "[0,) and [20,) overlap"),
            ("bounds = ['[0,10)']", "add [10,)"),
            ("bounds = ['[5,5)', '[5,)']", "not an interval"),
            ("bounds = ['0..10']", "not an interval"),
            ("divided = true\nbounds = ['[0,10)', '[10,)']", "remove `bounds`"),
            ("seasons = { cron = 'weekly' }", "not a cron"),
            ("seasons = { cron = '0 0 30 2 *' }", "never comes"),
            ("seasons = { cron = '0 0 * * *', time_zone = 'Mars' }", "not a time zone"),
            ("score = 'level'\noperator = 'add'", "submitted scores"),
            ("grades = [{ top = 9, title = 'a' }, { top = 3, title = 'b' }]", "grade \"b\""),
            ("grades = [{ score = 1, title = 'a' }, { score = 2, title = 'b' }]", "grade \"b\""),
            ("grades = [{ percent = 101, title = 'a' }]", "grade \"a\""),
        ] {
            let error = format!("[boards.b]\n{settings}").parse::<Config>().unwrap_err();
            assert!(error.to_string().contains(reason), "{settings}: {error}");
        }
    }
}
