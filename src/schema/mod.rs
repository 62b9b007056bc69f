//! Joins what the entities say about the game's tables with what the database says.

mod bare_tables;
mod mismatch;
mod table;
mod ties;

use std::{any::TypeId, sync::Arc};

use gamenode_entities::{mail, once, player, ranking, receipt};
use gamenode_migrations::{MigratorTrait, StarterMigrator};
use itertools::Itertools;
use sea_orm::ConnectionTrait;

use self::{mismatch::mismatches, table::resolve_table};
use crate::{
    clock::Clock,
    config::Config,
    data::{Kind, Root, Shape, Table, same_name},
    error::{Error, Result},
    state::Described,
    store::{Sql, TableInfo, index_statement},
};

/// Who says which tables a root has.
pub(crate) enum Tables {
    /// The game's struct.
    Typed(Vec<Described>),
    /// The settings of the root with this name.
    Configured(String),
    /// Not a root, but a table that the updates of one append to.
    Log(Described),
}

impl Tables {
    pub(crate) fn root(&self) -> &str {
        match self {
            Self::Typed(tables) => &tables[0].layout.name,
            Self::Configured(root) => root,
            Self::Log(table) => &table.layout.root,
        }
    }
}

/// Makes a root of each state's tables, creating those that the node may.
pub(crate) async fn resolve(
    sql: &Sql,
    config: &Config,
    clock: &Clock,
    sources: Vec<Tables>,
    create_tables: bool,
) -> Result<Vec<Arc<Root>>> {
    let (mut states, mut logs) = (Vec::new(), Vec::new());
    for source in sources {
        states.push(match source {
            Tables::Typed(described) => described,
            Tables::Log(described) => {
                logs.push(described);
                continue;
            }
            Tables::Configured(root) => {
                bare_tables::describe(sql, &root, &config.roots[&root]).await?
            }
        });
    }
    let tables: Vec<&Described> = states.iter().flatten().chain(&logs).collect();
    if let Some(name) = tables.iter().map(|table| table.layout.name.clone()).duplicates().next() {
        return Err(Error::invalid(format_args!(
            "the table {name} is among the players' tables twice"
        )));
    }
    let (_, writer) = sql.pools();
    if tables.iter().any(|table| table.model == TypeId::of::<player::Model>()) {
        StarterMigrator::up(writer, None).await?;
    }
    if create_tables {
        for table in &tables {
            create_if_missing(sql, table).await?;
        }
    }
    compare(sql, &tables).await?;

    let (mut roots, mut next_id) = (Vec::new(), 0);
    for mut described in states {
        let (name, auto_increment) =
            (described[0].layout.name.clone(), described[0].auto_increment);
        let game_table_count = described.len();
        described.extend(own_tables(&name)?);
        described.extend(logs.extract_if(.., |log| log.layout.root == name));
        let (mut tables, mut infos) = (Vec::new(), Vec::new());
        for table in described {
            let info = describe(sql, &table.layout.name).await?;
            tables.push(resolve_table(sql, clock, next_id, table, &info).await?);
            infos.push(info);
            next_id += 1;
        }
        for (index, info) in infos.iter().enumerate() {
            tables[index].ties.references = ties::references(&tables[index].layout, info, &tables);
        }
        let nickname = config.roots.get(&name).and_then(|root| root.nickname.as_deref());
        let nickname = nickname.map(|column| mark_nickname(&mut tables[0], column)).transpose()?;
        let account = config.roots.get(&name).and_then(|root| root.account.as_deref());
        let account = account.and_then(|column| unique_text(&tables[0], &infos[0], column));
        roots.push(Arc::new(Root { account, tables, game_table_count, auto_increment, nickname }));
    }
    Ok(roots)
}

/// The node's tables whose rows commit with a player of `root`: the scores, then the side tables.
fn own_tables(root: &str) -> Result<Vec<Described>> {
    let (root, owner) = (Some(root), Some("player"));
    Ok(vec![
        Described::new::<ranking::Model>(Shape::Many, root, owner)?,
        Described::new::<mail::Model>(Shape::Many, root, owner)?,
        Described::new::<once::Model>(Shape::Many, root, owner)?,
        Described::new::<receipt::Model>(Shape::Many, root, owner)?,
    ])
}

async fn create_if_missing(sql: &Sql, table: &Described) -> Result<()> {
    let (name, owner) = (&table.layout.name, table.layout.column_name(table.layout.owner));
    if let (Some(create), None) = (table.create, sql.describe(name).await?) {
        let (_, writer) = sql.pools();
        writer.execute(create(writer.get_database_backend()).if_not_exists()).await?;
        if !describe(sql, name).await?.is_indexed_by(owner) {
            writer.execute_unprepared(&index_statement(name, owner)).await?;
        }
    }
    Ok(())
}

async fn describe(sql: &Sql, table: &str) -> Result<TableInfo> {
    sql.describe(table).await?.ok_or_else(|| Error::invalid(missing(table)))
}

fn missing(table: &str) -> String {
    format!(
        "the database has no table {table}; run your migrations, or call `create_tables()` on the \
         node's builder"
    )
}

/// Names every mismatch at once, so that one round of corrections is enough.
async fn compare(sql: &Sql, tables: &[&Described]) -> Result<()> {
    let mut found = Vec::new();
    for table in tables {
        match sql.describe(&table.layout.name).await? {
            Some(info) => found.append(&mut mismatches(table, &info)),
            None => found.push(missing(&table.layout.name)),
        }
    }
    if found.is_empty() {
        return Ok(());
    }
    let list = found.join("\n- ");
    Err(Error::invalid(format_args!("the players' structs do not match the database:\n- {list}")))
}

fn unique_text(table: &Table, info: &TableInfo, name: &str) -> Option<u16> {
    let is_unique = |key: &Vec<String>| matches!(&key[..], [only] if same_name(only, name));
    let is_text = |column: &u16| table.columns[usize::from(*column)].kind == Kind::Text;
    table.layout.column(name).filter(is_text).filter(|_| info.unique_keys.iter().any(is_unique))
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
