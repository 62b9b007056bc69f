//! Where the players of a root have rows.
//!
//! `gamenode_places` lists every table and board that any build has given the root, so that one
//! which the game no longer uses is not overlooked. A board has no owner column.

use std::sync::Arc;

use itertools::Itertools;

use crate::{
    data::{PlayerId, Root, Value},
    error::{Error, Result},
    store::{Query, Select, Sql, TableInfo, quote},
};

/// The node's tables that hold the rows of any root, each with the column of the player's id.
const SHARED_TABLES: [(&str, &str); 6] = [
    ("gamenode_edits", "player"),
    ("gamenode_mail", "player"),
    ("gamenode_once", "player"),
    ("gamenode_receipts", "player"),
    ("gamenode_frozen", "id"),
    ("gamenode_presence", "id"),
];

pub(super) struct Places {
    root: String,
    /// The game's, parents first, each with the column of the player's id.
    pub(super) tables: Vec<(TableInfo, String)>,
    boards: Vec<String>,
}

/// Some rows of one table.
pub(super) struct Share {
    pub(super) table: String,
    pub(super) condition: String,
    pub(super) values: Vec<Value>,
}

/// Adds the tables of `roots`, and `boards`, each after the name of its root.
pub(crate) async fn record_places(
    sql: &Sql,
    roots: &[Arc<Root>],
    boards: &[(&str, &str)],
) -> Result<()> {
    let mut places =
        boards.iter().map(|(root, board)| [*root, board, ""].map(Value::from)).collect_vec();
    for root in roots {
        let is_games = |name: &str| SHARED_TABLES.iter().all(|(shared, _)| *shared != name);
        let tables = root.game_tables().iter().chain(root.side_tables());
        for layout in tables.map(|table| &table.layout).filter(|layout| is_games(&layout.name)) {
            places.push(
                [root.name(), &layout.name, layout.column_name(layout.owner)].map(Into::into),
            );
        }
    }
    let replace = "REPLACE INTO gamenode_places (root, name, owner) VALUES (?, ?, ?)";
    sql.write(&Vec::from_iter(places.iter().map(|place| (replace, &place[..])))).await
}

impl Places {
    pub(super) async fn read(sql: &Sql, root: &str) -> Result<Self> {
        let text = "SELECT name, owner FROM gamenode_places WHERE root = ? ORDER BY name";
        let (mut tables, mut boards) = (Vec::new(), Vec::new());
        for row in sql.query(text, [root.into()]).await? {
            let (name, owner): (String, String) = row.try_get_many_by_index()?;
            if owner.is_empty() {
                boards.push(name);
            } else if let Some(table) = sql.describe(&name).await? {
                tables.extend(table.column(&owner).is_some().then_some((table, owner)));
            }
        }
        TableInfo::parents_first(&mut tables, |(table, _)| table);
        let places = Self { root: root.into(), tables, boards };
        places.id_column()?;
        Ok(places)
    }

    pub(super) fn id_column(&self) -> Result<&str> {
        let root = self.tables.iter().find(|(table, _)| table.name == self.root);
        root.map(|(_, id)| id.as_str()).ok_or_else(|| {
            let root = &self.root;
            Error::invalid(format_args!(
                "no node has kept players in {root:?}; name their root table, or start a node once so that it records their tables"
            ))
        })
    }

    /// Every row of a player, parents first.
    pub(super) async fn shares(&self, db: &impl Query, id: PlayerId) -> Result<Vec<Share>> {
        let share =
            |table: &str, condition, values| Share { table: table.into(), condition, values };
        let of_game = |(table, owner): &(TableInfo, String)| {
            share(&table.name, format!("{} = ?", quote(owner)), vec![id.into()])
        };
        let mut shares = self.tables.iter().map(of_game).collect_vec();
        for (table, owner) in SHARED_TABLES {
            let values = vec![self.root.as_str().into(), id.into()];
            shares.push(share(table, format!("root = ? AND {owner} = ?"), values));
        }
        for board in &self.boards {
            let (his, values) = ("board = ? AND player = ?", [board.as_str().into(), id.into()]);
            shares.push(share("game_standing", his.into(), values.to_vec()));
            // No index begins with the player, so each season is named.
            let last = "SELECT COALESCE(MAX(season), 0) FROM game_ranking WHERE board = ?";
            let last = Select::read_id(&db.query(last, [board.as_str().into()]).await?[0], 0)?;
            let select = Select::new(format!("{his} AND season"), values);
            for (condition, values) in select.statements(&(0..=last).collect_vec()) {
                shares.push(share("game_ranking", condition, values));
            }
        }
        Ok(shares)
    }
}
