//! What a column holds when an `INSERT` leaves it out.

use super::{Query, Sql};
use crate::{data::quoted_texts, error::Result};

#[derive(Debug, PartialEq)]
pub(crate) enum ColumnDefault {
    Absent,
    Literal(String),
    /// The current time or date.
    Now,
    /// Any other expression.
    Computed,
}

/// The default, and whether it is known to be an expression.
const MYSQL: &str = "SELECT CAST(column_default AS CHAR), extra LIKE '%DEFAULT_GENERATED%' \
    FROM information_schema.columns WHERE table_schema = DATABASE() AND table_name = ? \
    ORDER BY ordinal_position";
const SQLITE: &str = "SELECT CASE UPPER(dflt_value) WHEN 'TRUE' THEN '1' WHEN 'FALSE' THEN '0' \
    ELSE dflt_value END, COALESCE(dflt_value LIKE 'CURRENT%', 0) FROM pragma_table_xinfo(?)";

impl Sql {
    /// For each column in turn. SeaORM's discovery would read the text `007` as the number 7.
    pub(crate) async fn defaults(&self, table: &str) -> Result<Vec<ColumnDefault>> {
        let spelt_as_sql = !self.is_mysql() || self.is_mariadb().await?;
        let (query, mut defaults) = (if self.is_mysql() { MYSQL } else { SQLITE }, Vec::new());
        for row in self.query(query, [table.into()]).await? {
            defaults.push(match row.try_get_many_by_index::<(Option<String>, bool)>()? {
                (None, _) => ColumnDefault::Absent,
                (Some(text), true) => ColumnDefault::of_expression(&text),
                (Some(text), _) if !spelt_as_sql => ColumnDefault::Literal(text),
                (Some(text), _) if text.eq_ignore_ascii_case("NULL") => ColumnDefault::Absent,
                // SQLite has no escapes but the doubled quote.
                (Some(text), _) if text.starts_with('\'') && !self.is_mysql() => {
                    ColumnDefault::Literal(quoted_texts(&text.replace('\\', "\\\\")).concat())
                }
                (Some(text), _) if text.starts_with('\'') => {
                    ColumnDefault::Literal(quoted_texts(&text).concat())
                }
                (Some(text), _) if text.ends_with(')') => ColumnDefault::of_expression(&text),
                (Some(text), _) => ColumnDefault::Literal(text),
            });
        }
        Ok(defaults)
    }
}

impl ColumnDefault {
    fn of_expression(text: &str) -> Self {
        let call =
            text.trim_end_matches(|letter: char| letter.is_ascii_digit() || "()".contains(letter));
        match call.to_lowercase().as_str() {
            "current_timestamp" | "now" | "utc_timestamp" | "sysdate" | "current_date"
            | "curdate" | "utc_date" | "datetime('now'" | "date('now'" => Self::Now,
            "json_array" if text.ends_with("()") => Self::Literal("[]".into()),
            "json_object" if text.ends_with("()") => Self::Literal("{}".into()),
            // MySQL takes the default of a TEXT or JSON column only as an expression, and shows it
            // with its character set, escaped twice.
            _ if text.starts_with('_') => {
                match &quoted_texts(&quoted_texts(&format!("'{text}'")).concat())[..] {
                    [only] if text.ends_with('\'') => Self::Literal(only.clone()),
                    _ => Self::Computed,
                }
            }
            _ => Self::Computed,
        }
    }

    /// Reads the literal of an integer or a `BIT` column.
    pub(crate) fn integer(text: &str) -> Option<i128> {
        match text.strip_prefix("b'") {
            Some(bits) => i128::from_str_radix(bits.trim_end_matches('\''), 2).ok(),
            None => text.parse().ok(),
        }
    }

    /// MySQL spells the default of a binary column in hexadecimal, and the others in `x'..'`.
    pub(crate) fn bytes(text: &str) -> Option<Vec<u8>> {
        let digits = ["0x", "x'", "X'"].iter().find_map(|prefix| text.strip_prefix(prefix));
        let Some(digits) = digits else { return Some(text.into()) };
        let pairs = digits.trim_end_matches('\'').as_bytes().chunks(2);
        pairs.map(|pair| u8::from_str_radix(str::from_utf8(pair).ok()?, 16).ok()).collect()
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::fixtures::Database;

    #[tokio::test]
    async fn only_the_current_time_is_taken_for_it_and_a_bracketed_text_is_a_literal() {
        for database in [Database::sqlite().await, Database::mysql().await] {
            let sql = &database.seat.sql;
            let tomorrow =
                if sql.is_mysql() { "NOW() + INTERVAL 1 DAY" } else { "datetime('now', '+1 day')" };
            let create = format!(
                "CREATE TABLE t (a DATETIME DEFAULT CURRENT_TIMESTAMP, b DATETIME DEFAULT ({tomorrow}), \
                 c TEXT DEFAULT ('it''s []'), d JSON DEFAULT (JSON_ARRAY()), e JSON DEFAULT (JSON_ARRAY(1)))"
            );
            database.execute(&create).await;
            use ColumnDefault::{Computed, Literal, Now};
            let expected =
                [Now, Computed, Literal("it's []".into()), Literal("[]".into()), Computed];
            assert_eq!(sql.defaults("t").await.unwrap(), expected);
        }
    }
}
