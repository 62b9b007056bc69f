//! What the database says about a table. Entities often leave out lengths and unique keys.

use std::collections::BTreeMap;

use super::{Query, Sql};
use crate::{data::Limit, error::Result};

/// A table as it is in the database.
#[derive(Debug)]
pub(crate) struct TableInfo {
    /// By name in lower case.
    pub(crate) columns: BTreeMap<String, Limit>,
    /// The columns of each unique key other than the primary, in lower case.
    pub(crate) unique_keys: Vec<Vec<String>>,
}

const MYSQL_COLUMNS: &str = "SELECT column_name, column_type, is_nullable, \
    COALESCE(character_set_name, '') FROM information_schema.columns \
    WHERE table_schema = DATABASE() AND table_name = ?";
const SQLITE_COLUMNS: &str =
    "SELECT name, type, IIF(`notnull`, 'NO', 'YES'), '' FROM pragma_table_info(?)";
const MYSQL_UNIQUE: &str = "SELECT index_name, COALESCE(column_name, '') \
    FROM information_schema.statistics WHERE table_schema = DATABASE() AND table_name = ? \
    AND non_unique = 0 AND index_name <> 'PRIMARY'";
const SQLITE_UNIQUE: &str = "SELECT list.name, COALESCE(info.name, '') \
    FROM pragma_index_list(?) list, pragma_index_info(list.name) info \
    WHERE list.`unique` AND list.origin <> 'pk'";

impl Sql {
    /// Describes a table, if it exists.
    pub(crate) async fn describe(&self, table: &str) -> Result<Option<TableInfo>> {
        let mysql = self.is_mysql();
        let (columns_query, unique_query) =
            if mysql { (MYSQL_COLUMNS, MYSQL_UNIQUE) } else { (SQLITE_COLUMNS, SQLITE_UNIQUE) };

        let mut columns = BTreeMap::new();
        for row in self.query(columns_query, [table.into()]).await? {
            let (name, declared, nullable, charset): (String, String, String, String) =
                row.try_get_many_by_index()?;
            let limit = limit_of(&declared.to_lowercase(), &charset, mysql);
            columns.insert(name.to_lowercase(), Limit { nullable: nullable == "YES", ..limit });
        }
        let mut keys = BTreeMap::<String, Vec<String>>::new();
        for row in self.query(unique_query, [table.into()]).await? {
            let (index, column): (String, String) = row.try_get_many_by_index()?;
            keys.entry(index).or_default().push(column.to_lowercase());
        }
        let unique_keys = keys.into_values().collect();
        Ok((!columns.is_empty()).then_some(TableInfo { columns, unique_keys }))
    }
}

/// Reads a type such as `varchar(128)` or `int(10) unsigned`.
///
/// SQLite ignores a declared length. The node keeps to it, so that a game behaves as on MySQL.
fn limit_of(declared: &str, charset: &str, mysql: bool) -> Limit {
    let mut words = declared.split(['(', ')', ',', ' ']);
    let name = words.next().unwrap_or_default();
    let length = words.next().and_then(|length| length.parse().ok()).unwrap_or(usize::MAX);
    let integer = |bits: u32| {
        if declared.contains("unsigned") {
            0..=(1 << bits) - 1
        } else {
            -(1 << (bits - 1))..=(1 << (bits - 1)) - 1
        }
    };

    let mut limit = Limit::default();
    match name {
        "char" | "varchar" => limit.max_chars = length,
        "binary" | "varbinary" => limit.max_bytes = length,
        _ if !mysql => {}
        "tinyint" => limit.integers = integer(8),
        "smallint" => limit.integers = integer(16),
        "mediumint" => limit.integers = integer(24),
        "int" => limit.integers = integer(32),
        "bigint" => limit.integers = integer(64),
        "tinytext" | "tinyblob" => limit.max_bytes = 0xff,
        "text" | "blob" => limit.max_bytes = 0xffff,
        "mediumtext" | "mediumblob" => limit.max_bytes = 0xff_ffff,
        _ => {}
    }
    limit.max_char = match charset {
        "ascii" => '\x7f',
        "latin1" => '\u{ff}',
        "utf8" | "utf8mb3" => '\u{ffff}',
        _ => char::MAX,
    };
    limit
}
