//! Describes the tables that the settings name, for a node without the game's structs.

use std::any::TypeId;

use gamenode_migrations::{MigratorTrait, StarterMigrator};
use itertools::Itertools;

use crate::{
    config::RootConfig,
    data::{Affinity, Kind, Layout, Shape, SqlType},
    error::{Error, Result},
    state::{BareState, Described},
    store::{ColumnInfo, Sql, TableInfo},
};

/// The root's tables, each after those that it points to.
pub(super) async fn describe(sql: &Sql, root: &str, config: &RootConfig) -> Result<Vec<Described>> {
    if root == "player" && config.tables == ["item"] && sql.describe(root).await?.is_none() {
        StarterMigrator::up(sql.pools().1, None).await?;
    }
    let root_info = existing(sql, root, root).await?;
    let Some(id) = root_info.primary_key.iter().exactly_one().ok() else {
        let cure = format_args!("the primary key of the root table {root} must be one integer");
        return Err(Error::invalid(cure));
    };
    let mut others = Vec::new();
    for entry in &config.tables {
        let (name, owner) = entry.split_once('.').map_or((&**entry, None), |(t, c)| (t, Some(c)));
        others.push((existing(sql, root, name).await?, owner));
    }
    TableInfo::parents_first(&mut others, |(info, _)| info);

    let mut tables = vec![table(&root_info, root, id)?];
    for (info, owner) in &others {
        let keys = info.foreign_keys.iter().filter(|key| {
            key.parent.eq_ignore_ascii_case(root) && key.parent_columns == [id.as_str()]
        });
        let owner = owner.or(keys.map(|key| key.columns[0].as_str()).unique().exactly_one().ok());
        tables.push(table(info, root, owner.unwrap_or_default())?);
    }
    Ok(tables)
}

async fn existing(sql: &Sql, root: &str, table: &str) -> Result<TableInfo> {
    sql.describe(table).await?.ok_or_else(|| {
        Error::invalid(format_args!(
            "the database has no table {table}; create it, or correct [roots.{root}]"
        ))
    })
}

fn table(info: &TableInfo, root: &str, owner: &str) -> Result<Described> {
    // The others are left as they are.
    let storable =
        |column: &&ColumnInfo| !column.generated && !column.limit.sql_type.kinds().is_empty();
    let (name, columns) = (&info.name, info.columns.iter().filter(storable).collect_vec());
    let kinds = columns.iter().map(|column| kind(column)).collect_vec();
    let names = columns.iter().map(|column| column.name.clone()).collect();
    let mut layout =
        Layout { name: name.clone(), root: root.into(), columns: names, key: Vec::new(), owner: 0 };
    layout.key = info.primary_key.iter().filter_map(|column| layout.column(column)).collect();
    let is_integer =
        |column: &u16| matches!(kinds[usize::from(*column)], Kind::Int | Kind::Unsigned);
    layout.owner = layout.column(owner).filter(is_integer).ok_or_else(|| {
        Error::invalid(format_args!(
            "cannot tell which integer column of {name} holds the id of its {root}; write \
             \"{name}.COLUMN\" in `tables` under [roots.{root}]"
        ))
    })?;
    let owner = usize::from(layout.owner);
    Ok(Described {
        model: TypeId::of::<BareState>(),
        shape: if info.is_unique(&layout.columns[owner]) { Shape::One } else { Shape::Many },
        optional: columns.iter().map(|column| column.limit.nullable).collect(),
        auto_increment: columns[owner].auto_increment,
        create: None,
        layout,
        kinds,
    })
}

/// Text holds every date, time and decimal that the server does, which their own types do not.
fn kind(column: &ColumnInfo) -> Kind {
    let declared = column.declared.to_lowercase();
    let has = |words: &[&str]| words.iter().any(|word| declared.contains(word));
    match &column.limit.sql_type {
        SqlType::Sqlite(Affinity::Numeric) if has(&["bool"]) => Kind::Int,
        SqlType::Sqlite(Affinity::Numeric) if has(&["dec", "num"]) => Kind::Decimal,
        SqlType::Sqlite(Affinity::Numeric) if has(&["binary"]) => Kind::Bytes,
        SqlType::Sqlite(Affinity::None) if has(&["blob"]) => Kind::Bytes,
        other if other.kinds().contains(&Kind::Text) => Kind::Text,
        other => other.kinds()[0],
    }
}
