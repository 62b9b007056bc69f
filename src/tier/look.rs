//! Reads players, or finds their ids, without claiming them.

use foldhash::HashMap;
use itertools::Itertools;

use super::{
    Tiers,
    claim::not_found,
    load::{RowsByPlayer, read_players},
    presence::Presence,
};
use crate::{
    data::{PlayerId, Root, Value},
    error::{Error, Result},
    store::{Query, Select, quote},
};

/// Well under SQLite's 500 terms in a compound `SELECT`.
const MAX_ACCOUNTS_PER_STATEMENT: usize = 64;

pub(crate) fn account_column(root: &Root) -> Result<u16> {
    root.account.ok_or_else(|| {
        let root = root.name();
        Error::invalid(format_args!(
            "{root} has no account; name a unique text column as `account` under [roots.{root}]"
        ))
    })
}

impl Tiers {
    /// The ids of those of `accounts` that exist. A new account goes to SQL first, so SQL is never
    /// behind.
    pub(crate) async fn find(
        &self,
        root: &Root,
        accounts: Vec<String>,
    ) -> Result<HashMap<String, Result<PlayerId>>> {
        let (table, column) = (&root.tables[0], account_column(root)?);
        let storable = |account: String| {
            let mut value = Value::from(account.as_str());
            // MySQL fails on text that the column's character set lacks.
            table.conform(column, &mut value).is_ok().then_some((account, value))
        };
        let accounts: Vec<_> = accounts.into_iter().filter_map(storable).collect();
        let [id, column] = [table.layout.owner, column].map(|c| quote(table.layout.column_name(c)));
        let (table, mut found) = (quote(root.name()), HashMap::default());
        for accounts in accounts.chunks(MAX_ACCOUNTS_PER_STATEMENT) {
            // Only the collation knows which account a row matches, so each has a numbered SELECT.
            // Each length is another prepared statement, so pad to a few lengths by repeating.
            let length = accounts.len().next_power_of_two();
            let select = |place| format!("SELECT {place}, {id} FROM {table} WHERE {column} = ?");
            let text = (0..length).map(select).join(" UNION ALL ");
            let values = accounts.iter().cycle().take(length).map(|(_, value)| value.clone());
            for row in self.seat.sql.query(text, Vec::from_iter(values)).await? {
                if let Some((account, _)) = accounts.get(Select::read_id(&row, 0)? as usize) {
                    found.insert(account.clone(), Select::read_id(&row, 1));
                }
            }
        }
        Ok(found)
    }

    /// The rows of each of `ids` at one instant: from his hashes if they are current, and else
    /// from SQL.
    pub(crate) async fn look(&self, root: &Root, mut ids: Vec<PlayerId>) -> Result<RowsByPlayer> {
        let mut found = RowsByPlayer::default();
        if self.hashes.is_some() {
            let presence = Presence::peek(&self.seat.sql, root.name(), &ids).await?;
            let cached = self.read_hashes(root, &presence).await;
            found.extend(cached.into_iter().map(|(id, rows)| (id, Ok(rows))));
            ids.retain(|id| !found.contains_key(id));
        }
        if !ids.is_empty() {
            found.extend(read_players(&self.seat.sql.snapshot().await?, root, &ids).await?);
        }
        for id in ids {
            found.entry(id).or_insert_with(|| Err(not_found(root.name(), id)));
        }
        Ok(found)
    }
}
