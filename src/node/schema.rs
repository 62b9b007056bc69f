//! Joins what the entities say about the game's tables with what the database says.

use std::{any::TypeId, sync::Arc};

use gamenode_entities::{player, ranking};
use gamenode_migrations::{MigratorTrait, StarterMigrator};
use itertools::Itertools;
use sea_orm::ConnectionTrait;

use crate::{
    config::Config,
    data::{Column, Kind, Root, Shape, Table, TableId},
    error::{Error, Result},
    state::Described,
    store::{Query, Sql},
};

/// Makes a root of each state's tables, creating those that the node may.
pub(crate) async fn resolve(
    sql: &Sql,
    config: &Config,
    states: Vec<Vec<Described>>,
    create_tables: bool,
) -> Result<Vec<Arc<Root>>> {
    let tables: Vec<&Described> = states.iter().flatten().collect();
    if let Some(name) = tables.iter().map(|table| table.layout.name.clone()).duplicates().next() {
        return Err(Error::invalid(format_args!(
            "the table {name} is in the players' structs twice"
        )));
    }
    let (_, writer) = sql.pools();
    if tables.iter().any(|table| table.model == TypeId::of::<player::Model>()) {
        StarterMigrator::up(writer, None).await?;
    }
    if create_tables {
        for table in tables {
            writer.execute((table.create)(writer.get_database_backend()).if_not_exists()).await?;
        }
    }

    let (mut roots, mut next_id) = (Vec::new(), 0);
    for mut described in states {
        let (name, auto_increment) =
            (described[0].layout.name.clone(), described[0].auto_increment);
        described.push(Described::new::<ranking::Model>(Shape::Many, Some(&name), Some("player"))?);
        let mut tables = Vec::new();
        for table in described {
            tables.push(resolve_table(sql, next_id, table).await?);
            next_id += 1;
        }
        let nickname = config.roots.get(&name).and_then(|root| root.nickname.as_deref());
        let nickname = nickname.map(|column| mark_nickname(&mut tables[0], column)).transpose()?;
        roots.push(Arc::new(Root { tables, auto_increment, nickname }));
    }
    Ok(roots)
}

async fn resolve_table(sql: &Sql, id: TableId, described: Described) -> Result<Table> {
    let Described { shape, layout, kinds, .. } = described;
    let name = &layout.name;
    let Some(info) = sql.describe(name).await? else {
        return Err(Error::invalid(format_args!(
            "the database has no table {name}; run your migrations, or call `create_tables()` on \
             the node's builder"
        )));
    };
    let column = |(index, (column, kind)): (u16, (&String, Kind))| {
        let lower = column.to_lowercase();
        let limit = info.column(column).map(|found| found.limit.clone()).ok_or_else(|| {
            Error::invalid(format_args!(
                "the table {name} has no column {column}, but its entity has"
            ))
        })?;
        let unique = info.unique_keys.iter().any(|key| key.contains(&lower));
        // MySQL's collation may hold two keys equal that the node tells apart.
        let collated = sql.is_mysql() && kind == Kind::Text && layout.key.contains(&index);
        Ok(Column { kind, limit, sql_first: index != layout.owner && (unique || collated) })
    };
    let columns = (0..).zip(layout.columns.iter().zip(kinds)).map(column).collect::<Result<_>>()?;
    Ok(Table::new(id, shape, layout, columns))
}

/// Boards read nicknames from SQL, so a new one goes there first.
fn mark_nickname(table: &mut Table, name: &str) -> Result<u16> {
    let is_text = |column: &u16| table.columns[usize::from(*column)].kind == Kind::Text;
    let Some(column) = table.layout.column(name).filter(is_text) else {
        let root = &table.layout.name;
        return Err(Error::invalid(format_args!(
            "{root} has no text column {name}; correct or remove `nickname` under [roots.{root}]"
        )));
    };
    table.columns[usize::from(column)].sql_first = true;
    Ok(column)
}
