//! A row of `game_ranking`, and what a submitted score does to it. No I/O.

use std::sync::Arc;

use super::{
    Division,
    key::Key,
    rules::BoardRules,
    score::{Submitted, add},
};
use crate::{
    config::Operator,
    data::{PlayerId, Row, Value},
    error::{ErrorKind, Result},
};

/// A row in this season says that its player is hidden, in whatever season he scores.
pub(super) const HIDDEN_SEASON: u32 = 0;

/// Where a player stands on a board, apart from his id.
#[derive(Clone, Debug, Default, PartialEq)]
pub(crate) struct Standing {
    pub(super) division: Division,
    pub(super) score: f64,
    pub(super) subscore: f64,
    pub(super) reached_micros: i64,
    pub(super) hidden: bool,
    pub(super) metadata: Option<Arc<str>>,
}

impl Standing {
    /// Reads the columns after the primary key.
    pub(super) fn from_cells(cells: &[Value]) -> Option<Self> {
        let [division, score, subscore, reached, hidden, metadata] = cells else { return None };
        Some(Self {
            division: Division::of_cell(division).ok()?,
            score: score.as_float()?,
            subscore: subscore.as_float()?,
            reached_micros: reached.as_int()?,
            hidden: hidden.as_int()? != 0,
            metadata: metadata.as_text().map(Into::into),
        })
    }
}

impl BoardRules {
    /// A hidden player has no key.
    pub(super) fn key(&self, player: PlayerId, standing: &Standing) -> Option<Key> {
        let Standing { division, score, subscore, reached_micros, hidden, .. } = *standing;
        (!hidden).then(|| self.scale.key(player, division, (score, subscore), reached_micros))
    }

    pub(super) fn row_key(&self, season: u32, player: PlayerId) -> [Value; 3] {
        [self.name.as_str().into(), i64::from(season).into(), player.into()]
    }

    pub(super) fn row(&self, season: u32, player: PlayerId, standing: &Standing) -> Row {
        let division =
            if self.scale.divided { standing.division.to_string() } else { String::new() };
        let rest = [
            division.into(),
            standing.score.into(),
            standing.subscore.into(),
            standing.reached_micros.into(),
            i64::from(standing.hidden).into(),
            standing.metadata.as_deref().into(),
        ];
        self.row_key(season, player).into_iter().chain(rest).collect()
    }

    /// His standing after this score, submitted in `season`.
    pub(super) fn fold(
        &self,
        before: Option<&Standing>,
        submitted: &Submitted,
        season: u32,
        now_micros: i64,
    ) -> Result<Standing> {
        self.check(submitted, season)?;
        let division = submitted.division.or(before.map(|before| before.division));
        if self.scale.divided && division.is_none() {
            return Err(self.error(ErrorKind::Invalid, "needs a division with a first score"));
        }
        let division = division.unwrap_or_default();
        let mut pair = (submitted.score, submitted.subscore.unwrap_or_default());
        if let Some(before) = before {
            let old = (before.score, before.subscore);
            let order = |pair| self.scale.key(0, division, pair, 0);
            match self.config.operator {
                Operator::Best if order(pair) >= order(old) => {
                    return Ok(Standing { division, ..before.clone() });
                }
                Operator::Add => pair = (add(old.0, pair.0)?, add(old.1, pair.1)?),
                Operator::Best | Operator::Latest => {}
            }
        }
        let metadata = submitted.metadata.clone();
        Ok(Standing { division, metadata, ..reach(before, pair, now_micros) })
    }

    fn check(&self, submitted: &Submitted, season: u32) -> Result<()> {
        let parts = [
            (
                submitted.subscore.is_some(),
                self.config.has_subscore(),
                "subscore",
                "subscore_order",
            ),
            (submitted.division.is_some(), self.scale.divided, "divisions", "divided"),
            (submitted.metadata.is_some(), self.config.metadata, "metadata", "metadata"),
        ];
        if let Some((.., part, setting)) = parts.iter().find(|(given, kept, ..)| *given && !kept) {
            let cure = format_args!("has no {part}; set `{setting}` under [boards.{}]", self.name);
            return Err(self.error(ErrorKind::Invalid, cure));
        }
        match submitted.season.filter(|meant| *meant != season) {
            Some(meant) => Err(self.error(
                ErrorKind::Invalid,
                format_args!("is in season {season} and takes no scores for season {meant}"),
            )),
            None => Ok(()),
        }
    }
}

/// His standing with this score and subscore. Repeating them does not move him.
pub(super) fn reach(before: Option<&Standing>, pair: (f64, f64), now_micros: i64) -> Standing {
    let mut standing = before.cloned().unwrap_or_default();
    if before.is_none() || (standing.score, standing.subscore) != pair {
        (standing.score, standing.subscore, standing.reached_micros) = (pair.0, pair.1, now_micros);
    }
    standing
}
