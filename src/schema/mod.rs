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

/// What the database says about each table, by name.
type Catalog = foldhash::HashMap<String, TableInfo>;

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
    // The catalog is slow to read, so each table is looked up once.
    let mut catalog = Catalog::default();
    for table in &tables {
        let mut info = sql.describe(&table.layout.name).await?;
        if create_tables && info.is_none() {
            info = create(sql, table).await?;
        }
        catalog.extend(info.map(|info| (info.name.clone(), info)));
    }
    compare(&catalog, &tables)?;

    let (mut roots, mut next_id) = (Vec::new(), 0);
    for mut described in states {
        let (name, auto_increment) =
            (described[0].layout.name.clone(), described[0].auto_increment);
        let game_table_count = described.len();
        described.extend(own_tables(&name)?);
        described.extend(logs.extract_if(.., |log| log.layout.root == name));
        for name in described.iter().map(|table| &table.layout.name) {
            if !catalog.contains_key(name) {
                catalog.insert(name.clone(), describe(sql, name).await?);
            }
        }
        let infos = described.iter().map(|table| &catalog[&table.layout.name]).collect_vec();
        let mut tables = Vec::new();
        for (table, info) in described.into_iter().zip(&infos) {
            tables.push(resolve_table(sql, clock, next_id, table, info).await?);
            next_id += 1;
        }
        for (index, info) in infos.iter().enumerate() {
            tables[index].ties.references = ties::references(&tables[index].layout, info, &tables);
        }
        let nickname = config.roots.get(&name).and_then(|root| root.nickname.as_deref());
        let nickname = nickname.map(|column| mark_nickname(&mut tables[0], column)).transpose()?;
        let account = config.roots.get(&name).and_then(|root| root.account.as_deref());
        let account = account.and_then(|column| unique_text(&tables[0], infos[0], column));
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

/// Gives nothing for a table that has no entity to be made from.
async fn create(sql: &Sql, table: &Described) -> Result<Option<TableInfo>> {
    let (name, owner) = (&table.layout.name, table.layout.column_name(table.layout.owner));
    let (Some(statement), (_, writer)) = (table.create, sql.pools()) else { return Ok(None) };
    writer.execute(statement(writer.get_database_backend()).if_not_exists()).await?;
    let info = describe(sql, name).await?;
    if info.is_indexed_by(owner) {
        return Ok(Some(info));
    }
    writer.execute_unprepared(&index_statement(name, owner)).await?;
    sql.describe(name).await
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
fn compare(catalog: &Catalog, tables: &[&Described]) -> Result<()> {
    let mut found = Vec::new();
    for table in tables {
        match catalog.get(&table.layout.name) {
            Some(info) => found.append(&mut mismatches(table, info)),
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
