//! Reads a player, or finds his id, without claiming him.

use super::{Tiers, claim::not_found, load::read_players, presence::Presence};
use crate::{
    data::{PlayerId, Root, Row, Value},
    error::{Error, ErrorKind, Result},
    store::{Query, Select, quote},
};

pub(crate) fn account_column(root: &Root) -> Result<u16> {
    root.account.ok_or_else(|| {
        let root = root.name();
        Error::invalid(format_args!(
            "{root} has no account; name a unique text column as `account` under [roots.{root}]"
        ))
    })
}

impl Tiers {
    /// A new account goes to SQL first, so SQL is never behind.
    pub(crate) async fn find(&self, root: &Root, account: &str) -> Result<PlayerId> {
        let (table, column) = (&root.tables[0], account_column(root)?);
        let nobody =
            || Error::new(ErrorKind::NotFound, format_args!("no {} has this account", root.name()));
        let mut account = Value::from(account);
        // MySQL fails on text that the column's character set lacks.
        table.conform(column, &mut account).map_err(|_| nobody())?;
        let [id, column] = [table.layout.owner, column].map(|c| quote(table.layout.column_name(c)));
        let text = format!("SELECT {id} FROM {} WHERE {column} = ?", quote(root.name()));
        let found = self.seat.sql.query(text, [account]).await?;
        Select::read_id(found.first().ok_or_else(nobody)?, 0)
    }

    /// His rows at one instant: from his hashes if they are current, and else from SQL.
    pub(crate) async fn look(&self, root: &Root, id: PlayerId) -> Result<Vec<Vec<Row>>> {
        if self.hashes.is_some() {
            let presence = Presence::peek(&self.seat.sql, root.name(), &[id]).await?;
            if let Some(rows) = self.read_hashes(root, &presence).await.remove(&id) {
                return Ok(rows);
            }
        }
        let snapshot = self.seat.sql.snapshot().await?;
        let rows = read_players(&snapshot, root, &[id]).await?.remove(&id);
        rows.ok_or_else(|| not_found(root.name(), id))?
    }
}
