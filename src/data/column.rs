//! One column of a table: how it is selected and read.

use sea_orm::{DbErr, QueryResult, sea_query::ArrayType};

use super::{
    Kind, Limit, SqlType, Value, from_orm,
    limit::decimal_from_real,
    orm::{ZERO_DATE, read_cell},
    to_orm,
};

#[derive(Clone, Debug)]
pub(crate) struct Column {
    pub(crate) kind: Kind,
    pub(crate) limit: Limit,
    /// Whether SQL alone can judge a new value, which must then be committed there first.
    pub(crate) sql_first: bool,
}

impl Column {
    /// The expression that selects the column `quoted` in a form that [`Self::read`] takes.
    pub(crate) fn selected(&self, quoted: String) -> String {
        match self.limit.sql_type {
            SqlType::Bit { .. } | SqlType::Year => format!("CAST({quoted} AS UNSIGNED)"),
            _ if self.is_selected_as_text() => format!("CAST({quoted} AS CHAR)"),
            _ => quoted,
        }
    }

    pub(crate) fn read(&self, row: &QueryResult, index: usize) -> Result<Value, DbErr> {
        let cell = |kind| read_cell(row, index, kind);
        match (self.kind, &self.limit.sql_type) {
            (Kind::Bool, _) => {
                let flag = cell(Kind::Int)?;
                Ok(if flag == Value::Null { flag } else { i64::from(flag != Value::Int(0)).into() })
            }
            (Kind::Int | Kind::Unsigned, _) if *self.limit.integers.start() >= 0 => {
                Ok(row.try_get_by_index::<Option<u64>>(index)?.into())
            }
            (Kind::Int | Kind::Unsigned, _) => cell(Kind::Int),
            // SQLite keeps a whole number as an integer where it may.
            (Kind::Float | Kind::Double, SqlType::Sqlite(_)) => cell(self.kind)
                .or_else(|_| Ok(cell(Kind::Int)?.as_int().map(|whole| whole as f64).into())),
            (Kind::Decimal, SqlType::Sqlite(_)) => {
                let found = cell(Kind::Text).or_else(|_| cell(Kind::Int));
                self.canonical(match found.or_else(|_| cell(Kind::Double))? {
                    Value::Int(whole) => whole.to_string().into(),
                    Value::Float(real) => decimal_from_real(real)
                        .map_or_else(|| real.to_string(), |decimal| decimal.to_string())
                        .into(),
                    text => text,
                })
            }
            (Kind::Date | Kind::DateTime | Kind::Timestamp, SqlType::Sqlite(_)) => {
                match cell(Kind::Text) {
                    Ok(Value::Text(text)) if text.starts_with(ZERO_DATE) => Ok(Value::Text(text)),
                    _ => cell(self.kind),
                }
            }
            _ if self.is_selected_as_text() => self.canonical(cell(Kind::Text)?),
            _ => cell(self.kind),
        }
    }

    /// The driver reads a zero date as NULL, and has no type for a long decimal or a long time.
    fn is_selected_as_text(&self) -> bool {
        matches!(
            self.limit.sql_type,
            SqlType::Decimal { .. }
                | SqlType::Json { .. }
                | SqlType::Uuid
                | SqlType::Date
                | SqlType::Time { .. }
                | SqlType::DateTime { .. }
                | SqlType::Timestamp { .. }
        )
    }

    /// Spells a value as its field would, so that a hash is the same from SQL as from memory.
    fn canonical(&self, text: Value) -> Result<Value, DbErr> {
        let field = match self.kind {
            Kind::Date => ArrayType::ChronoDate,
            Kind::Time => ArrayType::ChronoTime,
            Kind::DateTime | Kind::Timestamp => ArrayType::ChronoDateTime,
            Kind::Decimal => ArrayType::Decimal,
            Kind::Json => ArrayType::Json,
            _ => return Ok(text),
        };
        to_orm(text.clone(), &field).map(from_orm).ok_or_else(|| {
            DbErr::Type(match self.kind {
                Kind::Json => "it is not JSON that can be parsed".into(),
                _ => format!("{text} does not fit the field's type; make it a String"),
            })
        })
    }
}
