//! What the database says about a table. Entities often leave out lengths and keys.

use itertools::Itertools;

use super::{Query, Sql};
use crate::{data::Limit, error::Result};

/// A table as it is in the database. The names of columns are in lower case.
#[derive(Debug)]
pub(crate) struct TableInfo {
    pub(crate) columns: Vec<ColumnInfo>,
    pub(crate) primary_key: Vec<String>,
    /// The columns of each unique key other than the primary. An expression is an empty name.
    pub(crate) unique_keys: Vec<Vec<String>>,
    pub(crate) foreign_keys: Vec<ForeignKey>,
}

#[derive(Debug)]
pub(crate) struct ColumnInfo {
    pub(crate) name: String,
    pub(crate) limit: Limit,
    /// Whether an `INSERT` must give it a value.
    pub(crate) required: bool,
}

#[derive(Debug)]
pub(crate) struct ForeignKey {
    pub(crate) columns: Vec<String>,
    /// The table that it points to.
    pub(crate) parent: String,
    /// One for each of `columns`.
    pub(crate) parent_columns: Vec<String>,
    pub(crate) on_delete: OnDelete,
}

/// What deleting a row does to the rows that point to it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum OnDelete {
    Refuse,
    Cascade,
    SetNull,
}

/// Queries that take a table's name.
struct Queries {
    /// Name, type, whether it may be NULL, character set, whether the database fills it in.
    columns: &'static str,
    /// Index, whether it is unique, column.
    indexes: &'static str,
    /// Constraint, column, parent table, parent column, delete rule.
    foreign_keys: &'static str,
}

const MYSQL: Queries = Queries {
    columns: "SELECT LOWER(column_name), column_type, is_nullable = 'YES', \
        COALESCE(character_set_name, ''), column_default IS NOT NULL \
        OR extra LIKE '%auto_increment%' OR extra LIKE '%GENERATED%' \
        FROM information_schema.columns \
        WHERE table_schema = DATABASE() AND table_name = ? ORDER BY ordinal_position",
    indexes: "SELECT index_name, non_unique = 0, LOWER(COALESCE(column_name, '')) \
        FROM information_schema.statistics WHERE table_schema = DATABASE() AND table_name = ? \
        ORDER BY index_name, seq_in_index",
    foreign_keys: "SELECT k.constraint_name, LOWER(k.column_name), k.referenced_table_name, \
        LOWER(k.referenced_column_name), CAST(r.delete_rule AS CHAR) \
        FROM information_schema.key_column_usage k \
        JOIN information_schema.referential_constraints r \
        ON r.constraint_schema = DATABASE() AND r.constraint_name = k.constraint_name \
        AND r.table_name = k.table_name \
        WHERE k.table_schema = DATABASE() AND k.table_name = ? \
        AND k.referenced_table_schema = DATABASE() ORDER BY k.constraint_name, k.ordinal_position",
};

const SQLITE: Queries = Queries {
    columns: "SELECT LOWER(name), type, NOT `notnull` AND NOT pk, '', \
        dflt_value IS NOT NULL OR hidden > 0 FROM pragma_table_xinfo(?)",
    // An integer primary key has no index of its own.
    indexes: "SELECT name, is_unique, LOWER(part) FROM (\
        SELECT 'PRIMARY' AS name, 1 AS is_unique, name AS part, pk AS place \
        FROM pragma_table_info(?1) WHERE pk \
        UNION ALL SELECT list.name, list.`unique`, COALESCE(info.name, ''), info.seqno \
        FROM pragma_index_list(?1) list, pragma_index_info(list.name) info \
        WHERE list.origin <> 'pk') ORDER BY name, place",
    // A key that names no parent columns points to the primary key.
    foreign_keys: "SELECT CAST(id AS TEXT), LOWER(`from`), `table`, LOWER(COALESCE(`to`, \
        (SELECT name FROM pragma_table_info(`table`) WHERE pk = seq + 1), '')), on_delete \
        FROM pragma_foreign_key_list(?) ORDER BY id, seq",
};

impl Sql {
    /// Describes a table, if it exists.
    pub(crate) async fn describe(&self, table: &str) -> Result<Option<TableInfo>> {
        let mysql = self.is_mysql();
        let queries = if mysql { MYSQL } else { SQLITE };

        let mut columns = Vec::new();
        for row in self.query(queries.columns, [table.into()]).await? {
            let (name, declared, nullable, charset, filled): (String, String, bool, String, bool) =
                row.try_get_many_by_index()?;
            let limit = limit_of(&declared.to_lowercase(), &charset, mysql);
            let required = !nullable && !filled;
            columns.push(ColumnInfo { name, limit: Limit { nullable, ..limit }, required });
        }
        if columns.is_empty() {
            return Ok(None);
        }

        let (mut primary_key, mut unique_keys) = (Vec::new(), Vec::new());
        let parts = self.query(queries.indexes, [table.into()]).await?;
        let parts: Vec<(String, bool, String)> =
            parts.iter().map(|row| row.try_get_many_by_index()).try_collect()?;
        for index in parts.chunk_by(|a, b| a.0 == b.0) {
            let columns = index.iter().map(|part| part.2.clone()).collect();
            match &index[0] {
                (name, ..) if name == "PRIMARY" => primary_key = columns,
                (_, true, _) => unique_keys.push(columns),
                _ => {}
            }
        }

        let parts = self.query(queries.foreign_keys, [table.into()]).await?;
        let parts: Vec<(String, String, String, String, String)> =
            parts.iter().map(|row| row.try_get_many_by_index()).try_collect()?;
        let foreign_keys = parts.chunk_by(|a, b| a.0 == b.0).map(|key| ForeignKey {
            columns: key.iter().map(|part| part.1.clone()).collect(),
            parent: key[0].2.clone(),
            parent_columns: key.iter().map(|part| part.3.clone()).collect(),
            on_delete: match key[0].4.as_str() {
                "CASCADE" => OnDelete::Cascade,
                "SET NULL" => OnDelete::SetNull,
                _ => OnDelete::Refuse,
            },
        });
        let foreign_keys = foreign_keys.collect();
        Ok(Some(TableInfo { columns, primary_key, unique_keys, foreign_keys }))
    }
}

impl TableInfo {
    pub(crate) fn column(&self, name: &str) -> Option<&ColumnInfo> {
        let name = name.to_lowercase();
        self.columns.iter().find(|column| column.name == name)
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
