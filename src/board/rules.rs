//! The configured boards, tied to the tables that they rank. No I/O.

use std::sync::Arc;

use itertools::Itertools;

use crate::{
    config::{BoardConfig, Config},
    data::{Kind, Root, Shape, TableId, Value},
    error::{Error, ErrorKind, Result},
    store::Select,
};

/// A board's place among the configured ones.
pub(crate) type BoardId = u16;

pub(super) const SEASON: i64 = 1;

/// Every board of the node.
pub(crate) struct Rules {
    pub(super) boards: Vec<BoardRules>,
}

pub(super) struct BoardRules {
    pub(super) id: BoardId,
    pub(super) name: String,
    pub(super) root: Arc<Root>,
    pub(super) config: BoardConfig,
    /// The columns that it follows, if it takes no submitted scores.
    pub(super) score: Option<Source>,
    pub(super) subscore: Option<Source>,
}

#[derive(Clone, Copy)]
pub(super) struct Source {
    pub(super) table: TableId,
    pub(super) column: u16,
}

impl Rules {
    pub(crate) fn new(config: &Config, roots: &[Arc<Root>]) -> Result<Self> {
        let boards = (0..).zip(&config.boards).map(|(id, (name, board))| {
            BoardRules::new(id, name, board, roots)
                .map_err(|error| error.during(format_args!("[boards.{name}] in the settings")))
        });
        Ok(Self { boards: boards.try_collect()? })
    }

    pub(super) fn named(&self, name: &str) -> Result<&BoardRules> {
        self.boards.iter().find(|board| board.name == name).ok_or_else(|| {
            let known = self.boards.iter().map(|board| &board.name).join(", ");
            Error::new(
                ErrorKind::NotFound,
                format_args!("no board is named {name:?}; there are: {known}"),
            )
        })
    }

    pub(super) fn of(&self, root: &Root) -> impl Iterator<Item = &BoardRules> {
        self.boards.iter().filter(move |board| std::ptr::eq(&*board.root, root))
    }

    /// Finds the scores that a player of `root` is loaded with, if he can have any.
    pub(crate) fn select_scores(&self, root: &Root) -> Option<Select> {
        let condition = self.of(root).map(|_| "board = ? AND season = ?").join(" OR ");
        let values =
            self.of(root).flat_map(|board| [board.name.as_str().into(), Value::Int(SEASON)]);
        let select =
            Select::table(root.scores_table(), &format!("({condition})"), values.collect());
        (!condition.is_empty()).then_some(select)
    }
}

impl BoardRules {
    fn new(id: BoardId, name: &str, config: &BoardConfig, roots: &[Arc<Root>]) -> Result<Self> {
        let wanted =
            |root: &&Arc<Root>| config.root.as_ref().is_none_or(|name| name == root.name());
        let root = roots.iter().filter(wanted).exactly_one().map_err(|_| {
            let known = roots.iter().map(|root| root.name()).join(", ");
            Error::invalid(format_args!("set `root` to one of: {known}"))
        })?;
        let source =
            |column: &Option<String>| column.as_ref().map(|name| find(root, name)).transpose();
        let (score, subscore) = (source(&config.score)?, source(&config.subscore)?);
        Ok(Self {
            id,
            name: name.into(),
            root: root.clone(),
            config: config.clone(),
            score,
            subscore,
        })
    }

    pub(super) fn grade(&self, rank: u64) -> Option<&str> {
        let grade = self.config.grades.iter().find(|grade| grade.top.is_none_or(|top| rank <= top));
        grade.map(|grade| grade.title.as_str())
    }
}

fn find(root: &Root, name: &str) -> Result<Source> {
    let (table, column) = name.split_once('.').unwrap_or((root.name(), name));
    let mut tables = root.game_tables().iter();
    let table = tables.find(|found| found.shape == Shape::One && found.layout.name == table);
    let source = table.and_then(|table| {
        let column = table.layout.column(column)?;
        let kind = table.columns[usize::from(column)].kind;
        matches!(kind, Kind::Int | Kind::Unsigned | Kind::Float | Kind::Double)
            .then_some(Source { table: table.id, column })
    });
    source.ok_or_else(|| {
        Error::invalid(format_args!(
            "{name} is not a number in a one-row table of the player; name another column, or list \
             your own [boards] in place of the starter game's"
        ))
    })
}
