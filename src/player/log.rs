//! Rows that an update appends to the game's log tables.

use sea_orm::{EntityName, EntityTrait, IdenStatic, Iterable};

use super::Tx;
use crate::{
    data::RowOps,
    error::{Error, Result},
    state::{Diff, Model},
};

impl Tx<'_> {
    /// Appends a row to a table that was given to [`NodeBuilder::log`](crate::NodeBuilder::log).
    ///
    /// The node fills in the owner, and an auto-increment key that is 0. With any other key the
    /// update waits for SQL, which alone knows whether it is taken.
    pub fn log<M: Model>(&mut self, mut row: M) -> Result<()> {
        let name = M::Entity::default().table_name();
        let table = self.root.side_table(name).ok().filter(|table| {
            let columns = <M::Entity as EntityTrait>::Column::iter().map(|column| column.as_str());
            columns.eq(&table.layout.columns)
        });
        let table = table.ok_or_else(|| {
            Error::invalid(format_args!(
                "this model of {name} is no log of {}; give it to `log()` on the node's builder",
                self.root.name()
            ))
        })?;
        let mut ops = RowOps::new();
        self.sql_first |= Diff::append(table, self.id, &mut row, &mut ops)?;
        self.side_ops.extend(ops);
        Ok(())
    }
}
