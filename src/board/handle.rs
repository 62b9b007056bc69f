//! Asking a board.

use std::sync::Arc;

use foldhash::HashMap;

use super::{
    Boards,
    coordinator::{id_word, read_key},
    rules::BoardRules,
};
use crate::{
    data::PlayerId,
    error::{Error, ErrorKind, Result},
    pending::Pending,
    store::{Select, quote},
    threads::Threads,
};

/// A leaderboard. Cloning it is cheap.
#[derive(Clone)]
pub struct Board {
    boards: Arc<Boards>,
    id: usize,
    _running: Arc<Threads>,
}

/// Where a player stands.
#[derive(Clone, Copy, Debug, PartialEq)]
#[non_exhaustive]
pub struct Place {
    /// Counted from 1.
    pub rank: u64,
    /// Whose place it is.
    pub id: PlayerId,
    /// What he is ranked by.
    pub score: f64,
}

/// A line of a leaderboard.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct Entry {
    /// Counted from 1. A player who is not on the board has none.
    pub rank: Option<u64>,
    /// Whose line it is.
    pub id: PlayerId,
    /// What he is ranked by.
    pub score: Option<f64>,
    /// His name now.
    pub nickname: Arc<str>,
    /// The title that his place earns.
    pub grade: Option<Arc<str>>,
}

/// The top of a board and the caller's own line, at one instant.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct Ranking {
    /// How many players the board has.
    pub total: u64,
    /// The best, in order.
    pub top: Vec<Entry>,
    /// The caller.
    pub own: Entry,
}

impl Board {
    pub(crate) fn new(boards: Arc<Boards>, name: &str, running: Arc<Threads>) -> Result<Self> {
        let id = boards.setup.rules.named(name)?.id.into();
        Ok(Self { boards, id, _running: running })
    }

    /// A player's own place, or `None` if he is not on the board.
    pub fn place(&self, id: PlayerId) -> Pending<Option<Place>> {
        let found = self.boards.indexes[self.id].read().find(id_word(id));
        Pending::ready(Ok(found.map(|(before, key)| place(before, &key))))
    }

    /// The best `count` players, and the line of the player `id`.
    pub fn ranking(&self, id: PlayerId, count: usize) -> Pending<Ranking> {
        let index = self.boards.indexes[self.id].read();
        let top: Vec<_> =
            index.iter_from(0).take(count).enumerate().map(|(n, key)| place(n, key)).collect();
        let own = index.find(id_word(id)).map(|(before, key)| place(before, &key));
        let (total, boards, board) = (index.len() as u64, self.boards.clone(), self.id);
        drop(index);
        Pending::spawn(&self.boards.setup.store_thread, async move {
            let rules = &boards.setup.rules.boards[board];
            let ids: Vec<_> = top.iter().map(|place| place.id).chain([id]).collect();
            let names = nicknames(&boards, rules, &ids).await?;
            if !names.contains_key(&id) {
                return Err(Error::new(
                    ErrorKind::NotFound,
                    format_args!("there is no player {id}"),
                ));
            }
            let entry = |id, place: Option<Place>| Entry {
                rank: place.map(|place| place.rank),
                id,
                score: place.map(|place| place.score),
                nickname: names.get(&id).cloned().unwrap_or_default(),
                grade: place.and_then(|place| rules.grade(place.rank)).map(Into::into),
            };
            let top = top.iter().map(|place| entry(place.id, Some(*place))).collect();
            Ok(Ranking { total, top, own: entry(id, own) })
        })
    }
}

fn place(before: usize, key: &[u64; 4]) -> Place {
    let (id, score) = read_key(key);
    Place { rank: before as u64 + 1, id, score }
}

async fn nicknames(
    boards: &Boards,
    rules: &BoardRules,
    ids: &[PlayerId],
) -> Result<HashMap<PlayerId, Arc<str>>> {
    let layout = &rules.root.tables[0].layout;
    let id = quote(layout.column_name(layout.owner));
    let name = rules.root.nickname.map_or("''".into(), |column| quote(layout.column_name(column)));
    let head = format!("SELECT {id}, {name} FROM {} WHERE {id}", quote(&layout.name));
    let rows = Select::new(head, []).fetch(&boards.setup.sql, ids).await?;
    let named = rows.iter().map(|row| {
        let (id, name): (PlayerId, Option<String>) = row.try_get_many_by_index()?;
        Ok((id, name.unwrap_or_default().into()))
    });
    named.collect()
}
