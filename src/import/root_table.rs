//! The root table as an import sees it: who is there, and how to add those who are not.

use std::hash::BuildHasher;

use foldhash::{HashSet, quality::RandomState};
use gamenode_migrations::{MigratorTrait, StarterMigrator};
use itertools::Itertools;

use super::ImportRow;
use crate::{
    config::Config,
    data::{Kind, Layout, Limit, PlayerId, Row, Value, same_name},
    error::{Error, Result},
    store::{Query, Select, Sql, TableInfo, quote},
};

/// What a new player's row is given. The other columns take their defaults.
pub(super) struct RootTable {
    /// The id, then the account and the nickname if the table has them.
    pub(super) layout: Layout,
    id: Limit,
    account: Option<Limit>,
    nickname: Option<Limit>,
    /// Ends every made-up account, so that nobody can have taken one beforehand.
    salt: u32,
    /// Why the table's players cannot be made without the game's code.
    obstacle: Option<String>,
}

impl RootTable {
    pub(super) async fn open(sql: &Sql, config: &Config, table: &str) -> Result<Self> {
        let mut info = sql.describe(table).await?;
        if info.is_none() && config.roots == Config::default().roots {
            StarterMigrator::up(sql.pools().1, None).await?;
            info = sql.describe(table).await?;
        }
        let (Some(info), Some(root)) = (info, config.roots.get(table)) else {
            return Err(Error::invalid(format_args!(
                "the players' table {table} must be in the database and under [roots] in the \
                 settings; run the game's migrations first"
            )));
        };
        let limit = |name: &String| match info.column(name) {
            Some(column) => Ok(column.limit.clone()),
            None => Err(Error::invalid(format_args!(
                "the table {table} has no column {name}; correct [roots.{table}] in the settings"
            ))),
        };
        let names = [Some(&root.id), root.account.as_ref(), root.nickname.as_ref()];
        let columns: Vec<String> = names.into_iter().flatten().cloned().collect();
        let obstacle = find_obstacle(config, table, &info, &columns);
        Ok(Self {
            layout: Layout {
                name: table.into(),
                root: table.into(),
                columns,
                key: vec![0],
                owner: 0,
            },
            id: limit(&root.id)?,
            account: root.account.as_ref().map(limit).transpose()?,
            nickname: root.nickname.as_ref().map(limit).transpose()?,
            salt: RandomState::default().hash_one(table) as u32 >> 8,
            obstacle,
        })
    }

    /// Refuses a row whose id or nickname the table cannot hold.
    pub(super) fn check(&self, row: &ImportRow) -> Result<()> {
        self.check_value(0, &self.id, row.id.into())?;
        match (&self.nickname, &row.nickname) {
            (Some(limit), Some(name)) => {
                self.check_value(self.layout.columns.len() - 1, limit, name.as_str().into())
            }
            _ => Ok(()),
        }
    }

    /// Why a player with an id as long as `id` cannot be made, if he cannot.
    pub(super) fn obstacle(&self, id: PlayerId) -> Option<String> {
        let limits = [&self.account, &self.nickname].into_iter().flatten();
        let mut made_up = (1..).zip(limits).zip(self.row(id, None).into_iter().skip(1));
        self.obstacle.clone().or_else(|| {
            made_up.find_map(|((column, limit), value)| {
                let error = self.check_value(column, limit, value.clone()).err()?;
                Some(format!("a value like {value} is made up for him, but {error}; widen it"))
            })
        })
    }

    /// Those of `ids`, which are in order, who are in the table.
    pub(super) async fn find(
        &self,
        db: &impl Query,
        ids: &[PlayerId],
    ) -> Result<HashSet<PlayerId>> {
        let (Some(&first), Some(&last)) = (ids.first(), ids.last()) else {
            return Ok(HashSet::default());
        };
        let id = quote(&self.layout.columns[0]);
        let head = format!("SELECT {id} FROM {} WHERE {id}", quote(&self.layout.name));
        // One probe saves looking for each of many newcomers.
        let probe = format!("{head} BETWEEN ? AND ? LIMIT 1");
        if db.query(probe, [first.into(), last.into()]).await?.is_empty() {
            return Ok(HashSet::default());
        }
        let found = Select::new(head, []).fetch(db, ids).await?;
        found.iter().map(|row| Select::read_id(row, 0)).collect()
    }

    /// The row of a new player.
    pub(super) fn row(&self, id: PlayerId, nickname: Option<String>) -> Row {
        let account = self.account.as_ref().map(|limit| {
            // Nobody can sign in as NULL.
            if limit.nullable { Value::Null } else { made_up_account(id, self.salt).into() }
        });
        let nickname = (self.nickname.as_ref())
            .map(|_| nickname.unwrap_or_else(|| format!("Player {id}")).into());
        [Some(id.into()), account, nickname].into_iter().flatten().collect()
    }

    fn check_value(&self, column: usize, limit: &Limit, mut value: Value) -> Result<()> {
        let (table, column) = (&self.layout.name, &self.layout.columns[column]);
        let refusal = |objection| Error::invalid(format_args!("{table}.{column} {objection}"));
        let kind = if value.as_int().is_some() { Kind::Int } else { Kind::Text };
        limit.conform(kind, &mut value).map(drop).map_err(refusal)
    }
}

fn find_obstacle(
    config: &Config,
    table: &str,
    info: &TableInfo,
    given: &[String],
) -> Option<String> {
    let is_given = |name: &String| given.iter().any(|given| same_name(given, name));
    let unfilled = info.columns.iter().filter(|column| column.required && !is_given(&column.name));
    let unfilled = unfilled.map(|column| &column.name).join(", ");
    if !unfilled.is_empty() {
        return Some(format!(
            "{table} has columns that need a value ({unfilled}); give them defaults"
        ));
    }
    let boards = config.boards.values();
    let boards = boards.filter(|board| board.root.as_ref().is_none_or(|root| root == table));
    let followed = boards.flat_map(|board| [&board.score, &board.subscore]).flatten();
    let mut tables = followed.filter_map(|column| Some(column.split_once('.')?.0));
    let other = tables.find(|other| *other != table)?;
    Some(format!("he needs a row in {other} too; leave out the rows of such players"))
}

/// The letter gives the count of digits, so that accounts sort as the ids do.
fn made_up_account(id: PlayerId, salt: u32) -> String {
    let mut digits = itoa::Buffer::new();
    let digits = digits.format(id.cast_unsigned());
    format!("~import-{}{digits}-{salt:06x}", char::from(b'`' + digits.len() as u8))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn made_up_accounts_sort_as_their_ids() {
        let accounts = [0, 9, 10, 99, 100, 1_000_001, i64::MAX].map(|id| made_up_account(id, 0xab));
        assert!(accounts.is_sorted());
        assert_eq!(accounts[4], "~import-c100-0000ab");
    }
}
