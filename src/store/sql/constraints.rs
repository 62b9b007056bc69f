//! What decides the order of a table's writes. Frames do not carry it, so it comes from the catalog.

use std::sync::Arc;

use foldhash::HashMap;
use parking_lot::Mutex;

use super::Sql;
use crate::{
    data::Layout,
    error::{Error, Result},
};

/// Columns are named by their place in a [`Layout`]. Those that it lacks are left out.
#[derive(Debug)]
pub(crate) struct Constraints {
    /// The columns of the unique keys that include the owner.
    pub(crate) slot_columns: Vec<u16>,
    /// The table and the columns of each foreign key.
    pub(crate) references: Vec<(String, Vec<u16>)>,
    /// The most that the owner column holds.
    pub(crate) highest_owner: i64,
}

#[derive(Default)]
pub(super) struct KnownConstraints(Mutex<HashMap<String, (Layout, Arc<Constraints>)>>);

impl Sql {
    /// Fails, in a way that may pass, if the table or one of the layout's columns is missing.
    pub(crate) async fn constraints(&self, layout: &Layout) -> Result<Arc<Constraints>> {
        if let Some((known, constraints)) = self.constraints.0.lock().get(&layout.name)
            && known == layout
        {
            return Ok(constraints.clone());
        }
        let name = &layout.name;
        let missing = |what: String| {
            Error::unavailable(format_args!(
                "changes wait for {what}, which the database no longer has; put it back until \
                 they are written"
            ))
        };
        let table = self.describe(name).await?;
        let table = table.ok_or_else(|| missing(format!("the table {name}")))?;
        if let Some(column) = layout.columns.iter().find(|column| table.column(column).is_none()) {
            return Err(missing(format!("the column {name}.{column}")));
        }

        let places = |columns: &Vec<String>| -> Vec<u16> {
            columns.iter().filter_map(|column| layout.column(column)).collect()
        };
        let slot_keys = table.unique_keys.iter().map(places);
        let references = table.foreign_keys.iter();
        let owner = table.column(layout.column_name(layout.owner));
        let highest_owner = owner.and_then(|owner| (*owner.limit.integers.end()).try_into().ok());
        let constraints = Arc::new(Constraints {
            slot_columns: slot_keys.filter(|key| key.contains(&layout.owner)).flatten().collect(),
            references: references.map(|key| (key.parent.clone(), places(&key.columns))).collect(),
            highest_owner: highest_owner.unwrap_or(i64::MAX),
        });
        self.constraints.0.lock().insert(name.clone(), (layout.clone(), constraints.clone()));
        Ok(constraints)
    }

    /// Has the catalog read again, because somebody may have altered a table.
    pub(crate) fn forget_constraints(&self) {
        self.constraints.0.lock().clear();
    }
}
