//! Reads the rows of many players from Redis or SQL.

use foldhash::HashMap;
use itertools::Itertools;

use super::{Tiers, presence::Presence};
use crate::{
    data::{PlayerId, Root, Row, Table},
    error::Result,
    store::{Query, Select, quote},
};

/// Each player's rows by table. A row that cannot be read fails only its own player.
pub(super) type RowsByPlayer = HashMap<PlayerId, Result<Vec<Vec<Row>>>>;

impl Tiers {
    /// The players whose hashes are current. While Redis is down, nobody's are.
    pub(super) async fn read_hashes(
        &self,
        root: &Root,
        players: &[Presence],
    ) -> HashMap<PlayerId, Vec<Vec<Row>>> {
        let Some(hashes) = &self.hashes else { return HashMap::default() };
        let versions: Vec<_> =
            players.iter().filter_map(|player| Some((player.id, player.version?))).collect();
        let found = hashes.read(root, &versions).await.unwrap_or_default();
        versions.iter().zip(found).filter_map(|((id, _), rows)| Some((*id, rows?))).collect()
    }
}

/// Those of `ids` who have a row in the root table.
pub(crate) async fn existing(
    db: &impl Query,
    root: &Root,
    ids: &[PlayerId],
) -> Result<Vec<PlayerId>> {
    let layout = &root.tables[0].layout;
    existing_in(db, &layout.name, layout.column_name(layout.owner), ids).await
}

/// Those of `ids` that are in a column of a table.
pub(super) async fn existing_in(
    db: &impl Query,
    table: &str,
    column: &str,
    ids: &[PlayerId],
) -> Result<Vec<PlayerId>> {
    let (table, column) = (quote(table), quote(column));
    let select = Select::new(format!("SELECT {column} FROM {table} WHERE {column}"), []);
    select.fetch(db, ids).await?.iter().map(|row| Select::read_id(row, 0)).collect()
}

/// Reads from SQL those of `ids` who exist.
pub(super) async fn read_players(
    db: &impl Query,
    root: &Root,
    ids: &[PlayerId],
) -> Result<RowsByPlayer> {
    let mut players: RowsByPlayer = ids.iter().map(|&id| (id, Ok(Vec::new()))).collect();
    for table in root.game_tables() {
        let ids: Vec<PlayerId> = players.keys().copied().sorted().collect();
        read_table(db, table, &Select::table(table, "TRUE", Vec::new()), &ids, &mut players)
            .await?;
        players.retain(|_, tables| !tables.as_ref().is_ok_and(|tables| tables[0].is_empty()));
    }
    Ok(players)
}

/// Adds one table to each of `players`.
pub(super) async fn read_table(
    db: &impl Query,
    table: &Table,
    select: &Select,
    ids: &[PlayerId],
    players: &mut RowsByPlayer,
) -> Result<()> {
    players.values_mut().flatten().for_each(|tables| tables.push(Vec::new()));
    for found in select.fetch(db, ids).await? {
        let owner = Select::read_id(&found, table.layout.owner.into())?;
        let Some(player) = players.get_mut(&owner) else { continue };
        match (player.as_mut().map(|tables| tables.last_mut()), Select::read_row(table, &found)) {
            (Ok(Some(rows)), Ok(row)) => rows.push(row),
            (_, Err(error)) => *player = Err(error.during(format_args!("player {owner}"))),
            _ => {}
        }
    }
    Ok(())
}
