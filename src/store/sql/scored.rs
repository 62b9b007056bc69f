//! Whose scores a transaction has written, so that its commit can tell the other nodes.

use std::collections::BTreeMap;

use parking_lot::Mutex;

use crate::data::{Layout, PlayerId, Value};

/// By board, each player with the season.
pub(crate) type ScoresWritten = BTreeMap<String, Vec<(i64, PlayerId)>>;

#[derive(Default)]
pub(crate) struct Scored(Mutex<ScoresWritten>);

impl Scored {
    /// `rows` begin with their primary key. Those of other tables than the scores' are ignored.
    pub(super) fn note<'a>(&self, layout: &Layout, rows: impl Iterator<Item = &'a [Value]>) {
        if layout.name != "game_ranking" {
            return;
        }
        let mut boards = self.0.lock();
        for row in rows {
            let [Value::Text(board), Value::Int(season), Value::Int(player), ..] = row else {
                continue;
            };
            match boards.get_mut(&**board) {
                Some(players) => players.push((*season, *player)),
                None => drop(boards.insert(board.to_string(), vec![(*season, *player)])),
            }
        }
    }

    pub(crate) fn take(&self) -> ScoresWritten {
        std::mem::take(&mut self.0.lock())
    }
}
