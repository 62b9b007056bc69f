//! The settings of one board.

use std::collections::BTreeMap;

use serde::Deserialize;

use crate::error::{Error, Result};

/// The rules of a board.
#[derive(Clone, Debug, Default, PartialEq, Deserialize)]
#[serde(default, deny_unknown_fields)]
#[non_exhaustive]
pub struct BoardConfig {
    /// The root table whose rows are ranked. It may be left out while there is only one.
    pub root: Option<String>,
    /// The `table.column` that the score follows. Without it, the board takes submitted scores.
    pub score: Option<String>,
    /// The `table.column` that breaks ties in the score.
    pub subscore: Option<String>,
    /// A rank gets the title of the first grade that includes it.
    pub grades: Vec<Grade>,
}

/// A title for the players down to some rank.
#[derive(Clone, Debug, PartialEq, Deserialize)]
#[serde(deny_unknown_fields)]
#[non_exhaustive]
pub struct Grade {
    /// The last rank that gets the title. Without it, every rank does.
    pub top: Option<u64>,
    /// What the game shows.
    pub title: String,
}

impl BoardConfig {
    pub(super) fn check(&self) -> Result<()> {
        if self.subscore.is_some() && self.score.is_none() {
            return Err(Error::invalid("`subscore` names a column, so `score` must name one too"));
        }
        let last_rank = |grade: &Grade| grade.top.unwrap_or(u64::MAX);
        match self.grades.windows(2).find(|pair| last_rank(&pair[0]) >= last_rank(&pair[1])) {
            Some(pair) => Err(Error::invalid(format_args!(
                "nobody can get the grade {:?}; list grades from the best down",
                pair[1].title
            ))),
            None => Ok(()),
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
    let grades = grades.map(|(top, title)| Grade { top, title: title.into() }).into();
    let points = BoardConfig { grades, ..BoardConfig::default() };
    let level = BoardConfig {
        score: Some("player.level".into()),
        subscore: Some("player.exp".into()),
        ..points.clone()
    };
    [("level".into(), level), ("points".into(), points)].into()
}
