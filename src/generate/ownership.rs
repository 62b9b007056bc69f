//! Finds the tables that belong to a player.

use itertools::Itertools;
use sea_schema::mysql::def::TableDef;

use super::{Generator, Report, lists};
use crate::{
    data::SqlType,
    error::{Error, Result},
    store::{ColumnInfo, Sql, TableInfo},
};

/// A table of the player.
pub(super) struct Owned {
    pub(super) discovered: TableDef,
    pub(super) info: TableInfo,
    /// The column with the player's id, in lower case.
    pub(super) owner: String,
    reason: String,
}

impl Owned {
    pub(super) fn has_one_row(&self) -> bool {
        self.info.is_unique(&self.owner)
    }
}

impl Generator {
    /// A misspelt option must not pass for one that had no effect.
    pub(super) fn check_names(&self, tables: &[TableDef]) -> Result<()> {
        let columns =
            || tables.iter().flat_map(|t| t.columns.iter().map(|c| (&t.info.name, &c.name)));
        let is_table = |name: &&String| tables.iter().any(|table| table.info.name == **name);
        let is_column = |name: &&String| {
            columns().any(|(table, column)| lists(std::slice::from_ref(*name), table, column))
        };
        let is_any_column = |name: &&String| {
            is_column(name) || columns().any(|(_, column)| column.eq_ignore_ascii_case(name))
        };
        if let Some(name) = [&self.root].into_iter().chain(&self.skipped).find(|n| !is_table(n)) {
            let known = tables.iter().map(|table| &table.info.name).take(40).join(", ");
            return Err(Error::invalid(format_args!(
                "there is no table {name}; there are: {known}"
            )));
        }
        let owners = self.owners.iter().filter(|name| !is_any_column(name));
        match owners.chain(self.text_columns.iter().filter(|name| !is_column(name))).next() {
            Some(name) => Err(Error::invalid(format_args!(
                "there is no column {name}; write it as TABLE.COLUMN"
            ))),
            None => Ok(()),
        }
    }

    /// The owner column and the reason to think so, or the reason why the table has none.
    fn owner_of(&self, table: &TableInfo, root: &Owned) -> Result<(String, String), String> {
        let (name, root_name) = (&table.name, &self.root);
        if self.skipped.contains(name) {
            return Err("--skip names it".into());
        }
        if let Some(column) = table.columns.iter().find(|c| lists(&self.owners, name, &c.name)) {
            return match is_integer(column) {
                true => Ok((column.name.clone(), format!("--owner names {}", column.name))),
                false => Err(format!("{} is no integer, so it cannot be an owner", column.name)),
            };
        }

        let parents = |column: &ColumnInfo| {
            let keys =
                table.foreign_keys.iter().filter(|key| key.columns == [column.name.as_str()]);
            keys.map(|key| (&key.parent, &key.parent_columns[0])).collect_vec()
        };
        let points_to_root =
            |column: &&ColumnInfo| parents(column).contains(&(root_name, &root.owner));
        let is_named_so = |column: &&ColumnInfo| {
            self.is_owner_name(&column.name, &root.owner)
                && !column.auto_increment
                && (points_to_root(column) || parents(column).iter().all(|to| *to.1 == column.name))
        };
        let integers = || table.columns.iter().filter(|column| is_integer(column));
        let candidates = integers().filter(|c| points_to_root(c) || is_named_so(c)).collect_vec();
        let column =
            match (&candidates[..], candidates.iter().copied().filter(is_named_so).exactly_one()) {
                ([], _) => return Err(self.why_unowned(table)),
                (&[column], _) | (_, Ok(column)) => column,
                (several, Err(_)) => {
                    let names = several.iter().map(|column| &column.name).join(" or ");
                    return Err(format!(
                        "its owner may be {names}; choose with --owner {name}.COLUMN"
                    ));
                }
            };
        let owner = &column.name;
        if column.limit.nullable {
            Err(format!("{owner} may be NULL; if it is the owner, pass --owner {name}.{owner}"))
        } else if points_to_root(&column) {
            Ok((owner.clone(), format!("{owner} has a foreign key to {root_name}")))
        } else {
            Ok((owner.clone(), format!("{owner} is named like an owner")))
        }
    }

    fn is_owner_name(&self, column: &str, root_key: &str) -> bool {
        let bare = |name: &str| name.to_lowercase().replace('_', "");
        let (column, root, key) = (bare(column), bare(&self.root), bare(root_key));
        let stems = [root.as_str(), root.trim_end_matches('s'), "owner"];
        let ending = |stem: &&str| column.strip_prefix(*stem);
        stems.iter().filter_map(ending).any(|ending| ["", "id", &key].contains(&ending))
            || (column == key && key != "id")
            || self.owners.iter().any(|owner| bare(owner) == column)
    }

    fn why_unowned(&self, table: &TableInfo) -> String {
        let (name, root) = (&table.name, &self.root);
        let reason = format!("no column holds the id of a {root}");
        match table.foreign_keys.iter().map(|key| &key.parent).unique().join(", ").as_str() {
            "" => format!("{reason}; if one does, pass --owner {name}.COLUMN"),
            parents => format!("{reason}, and pointing to {parents} is not enough"),
        }
    }
}

/// The player's tables: the root, and then each table after those that it points to.
pub(super) async fn choose(
    generator: &Generator,
    sql: &Sql,
    tables: Vec<TableDef>,
    report: &mut Report,
) -> Result<Vec<Owned>> {
    let mut chosen: Vec<Owned> = Vec::new();
    for discovered in tables.into_iter().sorted_by_key(|table| table.info.name != generator.root) {
        let name = discovered.info.name.clone();
        let is_the_nodes =
            name.starts_with("gamenode_") || ["game_ranking", "game_standing"].contains(&&name[..]);
        let info = sql.describe(&name).await?.filter(|_| !is_the_nodes);
        let Some(info) = info else { continue };
        let owner = match chosen.first() {
            Some(root) => generator.owner_of(&info, root),
            None => root_key(&info).map(|key| (key, "it is the root".into())),
        };
        let verdict = owner.and_then(|(owner, reason)| match refusals(&info, &owner).join(" ") {
            refusals if refusals.is_empty() => Ok(Owned { discovered, info, owner, reason }),
            refusals => Err(refusals),
        });
        match verdict {
            Ok(owned) => chosen.push(owned),
            Err(reason) if name == generator.root => return Err(Error::invalid(reason)),
            Err(reason) => report.left_out.push((name, reason)),
        }
    }
    if chosen.first().is_none_or(|root| root.info.name != generator.root) {
        return Err(Error::invalid(format_args!("{} is the node's own table", generator.root)));
    }

    TableInfo::parents_first(&mut chosen[1..], |table| &table.info);
    report.taken = chosen.iter().map(|t| (t.info.name.clone(), t.reason.clone())).collect();
    Ok(chosen)
}

fn root_key(root: &TableInfo) -> Result<String, String> {
    match &root.primary_key[..] {
        [] => Err(root.hazards(None).join(" ")),
        [key] if root.column(key).is_some_and(is_integer) => Ok(key.clone()),
        _ => Err(format!("the primary key of the root, {}, must be one integer", root.name)),
    }
}

fn refusals(table: &TableInfo, owner: &str) -> Vec<String> {
    let (name, mut refusals) = (&table.name, table.hazards(Some(owner)));
    for column in &table.columns {
        let (sql_type, declared) = (&column.limit.sql_type, &column.declared);
        let (in_key, column_name) = (table.primary_key.contains(&column.name), &column.name);
        if in_key && (column.generated || !sql_type.can_be_key()) {
            refusals.push(format!("{name}.{column_name} is {declared}, which cannot be in a key."));
        } else if column.required && *sql_type == SqlType::Unsupported {
            refusals.push(format!(
                "{name}.{column_name} is {declared}, which the node cannot store; give it a default."
            ));
        }
    }
    refusals
}

fn is_integer(column: &ColumnInfo) -> bool {
    matches!(column.limit.sql_type, SqlType::Integer { .. })
}
