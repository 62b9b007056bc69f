//! The configured boards, tied to the tables that they rank. No I/O.

use std::sync::Arc;

use itertools::Itertools;

use super::{Place, calendar::Calendar, key::Scale, standing::HIDDEN_SEASON};
use crate::{
    config::{BoardConfig, Config},
    data::{Kind, Root, Shape, TableId, Value},
    error::{Error, ErrorKind, Result},
};

/// A board's place among the configured ones.
pub(crate) type BoardId = u16;

/// Every board of the node.
pub(crate) struct Rules {
    pub(super) boards: Vec<Binding>,
}

/// What the settings alone say about a board. It needs none of the game's types.
pub(super) struct BoardRules {
    pub(super) name: String,
    pub(super) config: BoardConfig,
    pub(super) scale: Scale,
    pub(super) calendar: Calendar,
    pub(super) root: RootNames,
    titles: Vec<Arc<str>>,
}

/// The table of those who are ranked, and its columns.
pub(super) struct RootNames {
    pub(super) table: String,
    pub(super) id: String,
    pub(super) nickname: Option<String>,
}

/// A board with the columns that it follows.
pub(super) struct Binding {
    pub(super) id: BoardId,
    pub(super) rules: Arc<BoardRules>,
    pub(super) root: Arc<Root>,
    pub(super) score: Option<Source>,
    pub(super) subscore: Option<Source>,
    pub(super) division: Option<Source>,
}

#[derive(Clone, Copy)]
pub(super) struct Source {
    pub(super) table: TableId,
    pub(super) column: u16,
}

impl Rules {
    pub(crate) fn new(config: &Config, roots: &[Arc<Root>]) -> Result<Self> {
        let boards = (0..).zip(&config.boards).map(|(id, (name, board))| {
            Binding::new(id, name, board, roots).map_err(|error| in_settings(name, error))
        });
        Ok(Self { boards: boards.try_collect()? })
    }

    pub(super) fn named(&self, name: &str) -> Result<&Binding> {
        let found = self.boards.iter().find(|board| board.rules.name == name);
        found.ok_or_else(|| no_board(name, self.boards.iter().map(|board| &board.rules.name)))
    }

    pub(super) fn of(&self, root: &Root) -> impl Iterator<Item = &Binding> {
        self.boards.iter().filter(move |board| std::ptr::eq(&*board.root, root))
    }

    /// The name of each board's root, and its own.
    pub(crate) fn roots_and_names(&self) -> Vec<(&str, &str)> {
        self.boards.iter().map(|board| (board.root.name(), board.rules.name.as_str())).collect()
    }

    /// Each board and season whose score a player of `root` is loaded with.
    pub(crate) fn seasons_to_load(&self, root: &Root) -> impl Iterator<Item = [Value; 2]> {
        self.of(root).flat_map(|board| {
            // Another node may have opened the next season a moment before this one does.
            let (name, open) = (board.rules.name.as_str(), board.rules.calendar.number());
            [HIDDEN_SEASON, open, open + 1].map(|season| [name.into(), i64::from(season).into()])
        })
    }
}

impl BoardRules {
    /// For a process that has only the settings.
    pub(super) fn from_config(config: &Config, name: &str) -> Result<Self> {
        let board = config.boards.get(name).ok_or_else(|| no_board(name, config.boards.keys()))?;
        let known: Vec<_> = config.roots.keys().map(String::as_str).collect();
        let table = root_name(board, &known);
        let root = config.roots.get(table);
        let id = root.map_or("id", |root| &root.id).into();
        let nickname = root.and_then(|root| root.nickname.clone());
        Ok(Self::new(name, board, RootNames { table: table.into(), id, nickname }))
    }

    fn new(name: &str, config: &BoardConfig, root: RootNames) -> Self {
        Self {
            name: name.into(),
            config: config.clone(),
            scale: Scale::new(config),
            calendar: Calendar::new(config.seasons.clone()),
            root,
            titles: config.grades.iter().map(|grade| grade.title.as_str().into()).collect(),
        }
    }

    pub(super) fn grade(&self, place: &Place) -> Option<Arc<str>> {
        let (percentile, order) = (place.percentile(), self.config.order);
        let mut grades = self.config.grades.iter();
        let grade =
            grades.position(|grade| grade.includes(place.rank, percentile, place.score, order));
        grade.map(|grade| self.titles[grade].clone())
    }

    /// An error that begins with the name of the board.
    pub(super) fn error(&self, kind: ErrorKind, rest: impl std::fmt::Display) -> Error {
        Error::new(kind, format_args!("the board {} {rest}", self.name))
    }
}

impl Binding {
    fn new(id: BoardId, name: &str, config: &BoardConfig, roots: &[Arc<Root>]) -> Result<Self> {
        let known: Vec<_> = roots.iter().map(|root| root.name()).collect();
        let wanted = root_name(config, &known);
        let root = roots.iter().find(|root| root.name() == wanted).ok_or_else(|| {
            Error::invalid(format_args!("set `root` to one of: {}", known.join(", ")))
        })?;
        let source = |column: &Option<String>, what, kinds: &[Kind]| {
            column.as_ref().map(|name| find(root, name, what, kinds)).transpose()
        };
        let numbers = [Kind::Int, Kind::Unsigned, Kind::Float, Kind::Double];
        let codes = [Kind::Int, Kind::Unsigned, Kind::Text];
        let layout = &root.tables[0].layout;
        let names = RootNames {
            table: layout.name.clone(),
            id: layout.column_name(layout.owner).into(),
            nickname: root.nickname.map(|column| layout.column_name(column).into()),
        };
        Ok(Self {
            id,
            rules: Arc::new(BoardRules::new(name, config, names)),
            root: root.clone(),
            score: source(&config.score, "a number", &numbers)?,
            subscore: source(&config.subscore, "a number", &numbers)?,
            division: source(&config.division, "an integer or text", &codes)?,
        })
    }
}

/// The table and the column of a setting like `player.level`, or just `level`.
pub(super) fn split_column<'a>(name: &'a str, root: &'a str) -> (&'a str, &'a str) {
    name.split_once('.').unwrap_or((root, name))
}

pub(super) fn no_board<'a>(name: &str, mut known: impl Iterator<Item = &'a String>) -> Error {
    let known = known.join(", ");
    Error::new(ErrorKind::NotFound, format_args!("no board is named {name:?}; there are: {known}"))
}

fn in_settings(name: &str, error: Error) -> Error {
    error.during(format_args!("[boards.{name}] in the settings"))
}

fn root_name<'a>(config: &'a BoardConfig, known: &[&'a str]) -> &'a str {
    let of_score = config.score.as_deref().map(|name| split_column(name, "").0);
    let only = known.iter().copied().exactly_one().ok();
    config
        .root
        .as_deref()
        .or(of_score.filter(|table| known.contains(table)))
        .or(only)
        .unwrap_or("player")
}

fn find(root: &Root, name: &str, what: &str, kinds: &[Kind]) -> Result<Source> {
    let (table, column) = split_column(name, root.name());
    let mut tables = root.game_tables().iter();
    let table = tables.find(|found| found.shape == Shape::One && found.layout.name == table);
    let source = table.and_then(|table| {
        let column = table.layout.column(column)?;
        let kind = table.columns[usize::from(column)].kind;
        kinds.contains(&kind).then_some(Source { table: table.id, column })
    });
    source.ok_or_else(|| {
        Error::invalid(format_args!(
            "{name} is not {what} in a one-row table of the player; name another column, or list \
             your own [boards] in place of the starter game's"
        ))
    })
}
