//! What the database says about a table. Entities often leave out lengths and keys.

use std::sync::Arc;

use super::{Query, Sql, quote};
use crate::{
    data::{Charset, Limit, SqlType, same_name},
    error::Result,
};

/// A table as it is in the database. The names of columns are in lower case, in SQLite only their
/// ASCII letters.
#[derive(Debug)]
pub(crate) struct TableInfo {
    pub(crate) name: String,
    pub(crate) columns: Vec<ColumnInfo>,
    pub(crate) primary_key: Vec<String>,
    /// The columns of each unique key other than the primary. An expression is an empty name.
    pub(crate) unique_keys: Vec<Vec<String>>,
    pub(crate) foreign_keys: Vec<ForeignKey>,
    pub(super) first_index_columns: Vec<String>,
    pub(super) untransactional_engine: Option<String>,
    pub(super) in_mysql: bool,
}

#[derive(Debug)]
pub(crate) struct ColumnInfo {
    pub(crate) name: String,
    /// Its type as the database spells it.
    pub(crate) declared: String,
    pub(crate) limit: Limit,
    /// Whether an `INSERT` must give it a value.
    pub(crate) required: bool,
    pub(crate) auto_increment: bool,
    pub(crate) generated: bool,
    /// Whether it is `ON UPDATE CURRENT_TIMESTAMP`.
    pub(crate) stamped: bool,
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
    /// Name, type, whether it may be NULL, character set, whether it has a default, and the rest
    /// as MySQL words it.
    columns: &'static str,
    /// Index, whether it is unique, column.
    indexes: &'static str,
    /// Constraint, column, parent table, parent column, delete rule.
    foreign_keys: &'static str,
}

const MYSQL: Queries = Queries {
    columns: "SELECT LOWER(column_name), column_type, is_nullable = 'YES', \
        COALESCE(character_set_name, ''), column_default IS NOT NULL, LOWER(extra) \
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
    columns: "SELECT LOWER(name), type, NOT `notnull` AND NOT pk, '', dflt_value IS NOT NULL, \
        CASE WHEN hidden > 0 THEN 'virtual generated' WHEN pk AND LOWER(type) = 'integer' \
        AND NOT EXISTS (SELECT 1 FROM pragma_index_list(?1) WHERE origin = 'pk') \
        THEN 'auto_increment' ELSE '' END FROM pragma_table_xinfo(?1)",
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

const UNTRANSACTIONAL_ENGINE: &str = "SELECT t.engine FROM information_schema.tables t \
    JOIN information_schema.engines e ON e.engine = t.engine \
    WHERE t.table_schema = DATABASE() AND t.table_name = ? AND e.transactions <> 'YES'";

/// MariaDB's JSON is text with a constraint.
const MARIADB_JSON_CHECKS: &str = "SELECT LOWER(check_clause) \
    FROM information_schema.check_constraints \
    WHERE constraint_schema = DATABASE() AND table_name = ?";

impl Sql {
    /// Describes a table, if it exists.
    pub(crate) async fn describe(&self, table: &str) -> Result<Option<TableInfo>> {
        let in_mysql = self.is_mysql();
        let queries = if in_mysql { MYSQL } else { SQLITE };
        let columns = self.describe_columns(table, queries.columns).await?;
        if columns.is_empty() {
            return Ok(None);
        }

        let (mut primary_key, mut unique_keys, mut first_index_columns) =
            (Vec::new(), Vec::new(), Vec::new());
        let parts: Vec<(String, bool, String)> = self.rows(queries.indexes, [table.into()]).await?;
        for index in parts.chunk_by(|a, b| a.0 == b.0) {
            let columns = index.iter().map(|part| part.2.clone()).collect();
            first_index_columns.push(index[0].2.clone());
            match &index[0] {
                (name, ..) if name == "PRIMARY" => primary_key = columns,
                (_, true, _) => unique_keys.push(columns),
                _ => {}
            }
        }

        let parts: Vec<(String, String, String, String, String)> =
            self.rows(queries.foreign_keys, [table.into()]).await?;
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

        let mut untransactional_engine = None;
        if in_mysql {
            untransactional_engine = self.texts(UNTRANSACTIONAL_ENGINE, Some(table)).await?.pop();
        }
        Ok(Some(TableInfo {
            name: table.into(),
            columns,
            primary_key,
            unique_keys,
            foreign_keys,
            first_index_columns,
            untransactional_engine,
            in_mysql,
        }))
    }

    async fn describe_columns(&self, table: &str, query: &str) -> Result<Vec<ColumnInfo>> {
        let mut checks = Vec::new();
        if self.is_mysql() && self.is_mariadb().await? {
            checks = self.texts(MARIADB_JSON_CHECKS, Some(table)).await?;
        }
        let (mut columns, mut charsets) = (Vec::new(), Vec::<(String, Arc<Charset>)>::new());
        for row in self.query(query, [table.into()]).await? {
            let (name, mut declared, nullable, charset, has_default, extra): (
                String,
                String,
                bool,
                String,
                bool,
                String,
            ) = row.try_get_many_by_index()?;
            let sql_type = if checks.contains(&format!("json_valid({})", quote(&name))) {
                declared = declared.replace("longtext", "json");
                SqlType::Json { parsed: false }
            } else if self.is_mysql() {
                SqlType::of_mysql(&declared)
            } else {
                SqlType::of_sqlite(&declared)
            };
            let mut limit = Limit::new(sql_type, &declared, nullable);
            if !["", "utf8mb4", "binary"].contains(&charset.as_str()) {
                if !charsets.iter().any(|(known, _)| *known == charset) {
                    charsets.push((charset.clone(), Arc::new(self.charset(&charset).await?)));
                }
                limit.charset =
                    charsets.iter().find(|known| known.0 == charset).map(|known| known.1.clone());
            }
            let auto_increment = extra.contains("auto_increment");
            let generated =
                extra.contains("virtual generated") || extra.contains("stored generated");
            let required = !(nullable || has_default || auto_increment || generated);
            let stamped = extra.contains("on update");
            columns.push(ColumnInfo {
                name,
                declared,
                limit,
                required,
                auto_increment,
                generated,
                stamped,
            });
        }
        Ok(columns)
    }

    /// Asks the server which characters survive in a character set.
    async fn charset(&self, name: &str) -> Result<Charset> {
        let query = format!(
            "SELECT CONVERT(CONVERT(CONVERT(? USING utf8mb4) USING {}) USING utf8mb4), \
             CAST(maxlen AS SIGNED) \
             FROM information_schema.character_sets WHERE character_set_name = ?",
            quote(name)
        );
        let found = self.row(query, [Charset::probe().into(), name.into()]).await?;
        let (converted, max_char_bytes): (String, i64) = found.unwrap_or_default();
        Ok(Charset::new(name, max_char_bytes as usize, &converted))
    }

    pub(crate) async fn is_mariadb(&self) -> Result<bool> {
        Ok(self.texts("SELECT VERSION()", None).await?.concat().contains("MariaDB"))
    }

    /// The first column of a query.
    async fn texts(&self, query: &str, table: Option<&str>) -> Result<Vec<String>> {
        self.rows(query, table.map(Into::into)).await
    }
}

impl TableInfo {
    /// Whether no two rows have the same value in this column.
    pub(crate) fn is_unique(&self, column: &str) -> bool {
        self.unique_keys.iter().chain([&self.primary_key]).any(|key| *key == [column])
    }

    /// Puts each table after those that it points to, and otherwise keeps their order.
    pub(crate) fn parents_first<T>(tables: &mut [T], info: impl Fn(&T) -> &Self) {
        for placed in 0..tables.len() {
            let waiting = || tables[placed..].iter().map(&info);
            let is_ready = |table: &Self| {
                let mut parents = table.foreign_keys.iter().map(|key| &key.parent);
                parents.all(|p| *p == table.name || waiting().all(|other| other.name != *p))
            };
            let next = waiting().position(is_ready).unwrap_or(0);
            tables[placed..=placed + next].rotate_right(1);
        }
    }

    pub(crate) fn column(&self, name: &str) -> Option<&ColumnInfo> {
        self.columns.iter().find(|column| same_name(&column.name, name))
    }
}
