//! What makes a table unsafe for the node, and the statement that cures it.

use itertools::Itertools;

use super::{TableInfo, quote};
use crate::data::same_name;

impl TableInfo {
    /// One sentence for each. `owner` is the column that holds the player's id.
    pub(crate) fn hazards(&self, owner: Option<&str>) -> Vec<String> {
        let (name, table) = (&self.name, quote(&self.name));
        let mut hazards = Vec::new();
        if let Some(engine) = &self.untransactional_engine {
            hazards.push(format!(
                "{name} is a {engine} table, which has no transactions: ALTER TABLE {table} \
                 ENGINE = InnoDB;"
            ));
        }
        if self.primary_key.is_empty() {
            hazards.push(format!("{name} has no primary key: {}", self.primary_key_cure()));
        }
        if let Some(owner) = owner.filter(|owner| !self.is_indexed_by(owner)) {
            hazards.push(format!(
                "{name} has no index that begins with {owner}, so each login would read the \
                 whole table: {};",
                index_statement(name, owner)
            ));
        }
        hazards
    }

    pub(crate) fn is_indexed_by(&self, column: &str) -> bool {
        self.first_index_columns.iter().any(|first| same_name(first, column))
    }

    fn primary_key_cure(&self) -> String {
        if !self.in_mysql {
            return "create it again with one".into();
        }
        let table = quote(&self.name);
        let never_null = |part: &String| self.column(part).is_some_and(|part| !part.limit.nullable);
        let counter = self.columns.iter().find(|column| column.auto_increment);
        let counter = counter.map(|column| vec![column.name.clone()]);
        match self.unique_keys.iter().find(|key| key.iter().all(never_null)).or(counter.as_ref()) {
            Some(key) => {
                let key = key.iter().map(|part| quote(part)).join(", ");
                format!("ALTER TABLE {table} ADD PRIMARY KEY ({key});")
            }
            None => {
                let id = if self.column("id").is_none() { "id" } else { "row_id" };
                format!(
                    "ALTER TABLE {table} ADD COLUMN `{id}` BIGINT NOT NULL AUTO_INCREMENT PRIMARY KEY;"
                )
            }
        }
    }
}

/// Indexes `table` by `column`, in either dialect.
pub(crate) fn index_statement(table: &str, column: &str) -> String {
    // MySQL takes names of up to 64 characters.
    let index = quote(&format!("{table:.40}_{column:.23}"));
    format!("CREATE INDEX {index} ON {} ({})", quote(table), quote(column))
}
