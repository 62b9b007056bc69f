//! Chooses the name and the type of each field.

use itertools::Itertools;
use sea_orm::{
    ColumnType, ConnectionTrait, DbBackend, Statement,
    sea_query::{IntoIden, StringLen},
};

use super::{
    Generator, Report, defaults, lists,
    names::{Names, are_variants},
    ownership::Owned,
};
use crate::{
    data::{Kind, SqlType, same_name},
    error::Result,
    store::{ColumnInfo, Sql, TableInfo, quote},
};

pub(super) struct Entity {
    pub(super) table: Owned,
    pub(super) module: String,
    pub(super) fields: Vec<Field>,
}

pub(super) struct Field {
    /// As the database spells it.
    pub(super) column: String,
    pub(super) name: String,
    /// The type for which SeaORM generates the right field, which is not always the column's.
    pub(super) orm_type: ColumnType,
    pub(super) nullable: bool,
    /// A Rust expression.
    pub(super) default: String,
}

impl Entity {
    pub(super) async fn read(
        generator: &Generator,
        sql: &Sql,
        table: Owned,
        module: String,
        enums: &mut Names,
        report: &mut Report,
    ) -> Result<Self> {
        let (info, mut names, mut fields) = (&table.info, Names::columns(), Vec::new());
        let irregular = irregular_columns(sql, info).await?;
        let defaults = sql.defaults(&info.name).await?;
        let spellings = table.discovered.columns.iter().map(|column| &column.name);
        for ((column, spelling), default) in info.columns.iter().zip(spellings).zip(defaults) {
            let (kinds, declared) = (column.limit.sql_type.kinds(), &column.declared);
            if column.generated || kinds.is_empty() {
                let reason = match column.generated {
                    true => "it is a generated column".into(),
                    false => format!("the node cannot store {declared}, and leaves it as it is"),
                };
                report.left_out.push((format!("{}.{spelling}", info.name), reason));
                continue;
            }
            let name = names.add(spelling);
            let as_text = kinds.contains(&Kind::Text)
                && (irregular.contains(&&column.name)
                    || lists(&generator.text_columns, &info.name, spelling));
            let orm_type = match as_text {
                true => ColumnType::String(StringLen::None),
                false => orm_type(column, || enums.add(&format!("{module}_{name}"))),
            };
            let default = defaults::expression(column, &orm_type, default);
            let nullable = column.limit.nullable;
            fields.push(Field { column: spelling.clone(), name, orm_type, nullable, default });
        }
        Ok(Self { table, module, fields })
    }

    /// The column with the player's id, as the database spells it.
    pub(super) fn owner_column(&self) -> &str {
        self.field(&self.table.owner).map_or(&self.table.owner, |field| &field.column)
    }

    pub(super) fn field(&self, column: &str) -> Option<&Field> {
        self.fields.iter().find(|field| same_name(&field.column, column))
    }
}

fn orm_type(column: &ColumnInfo, name_enum: impl FnOnce() -> String) -> ColumnType {
    use ColumnType as C;
    let length = |length: usize| u32::try_from(length).ok();
    match &column.limit.sql_type {
        // A `tinyint(1)` often holds more than 0 and 1, so it is no `bool`.
        SqlType::Integer { bits: 8, unsigned: false } => C::TinyInteger,
        SqlType::Integer { bits: 8, .. } => C::TinyUnsigned,
        SqlType::Integer { bits: 16, unsigned: false } => C::SmallInteger,
        SqlType::Integer { bits: 16, .. } | SqlType::Year => C::SmallUnsigned,
        SqlType::Integer { bits: 64, unsigned: false } => C::BigInteger,
        SqlType::Bit { bits: 1 } => C::Boolean,
        SqlType::Integer { bits: 64, .. } | SqlType::Bit { .. } => C::BigUnsigned,
        SqlType::Integer { unsigned: false, .. } => C::Integer,
        SqlType::Integer { .. } => C::Unsigned,
        SqlType::Float { single: true, .. } => C::Float,
        SqlType::Float { .. } => C::Double,
        decimal @ SqlType::Decimal { digits, .. } if decimal.kinds()[0] == Kind::Decimal => {
            C::Decimal(Some((digits.total, digits.fraction)))
        }
        SqlType::Text { .. } if length(column.limit.max_chars).is_none() => C::Text,
        SqlType::Bytes { padded } => match length(column.limit.max_bytes) {
            Some(length) if *padded => C::Binary(length),
            Some(length) if column.declared.starts_with("var") => {
                C::VarBinary(StringLen::N(length))
            }
            _ => C::Blob,
        },
        SqlType::Enum(members) if are_variants(members) => C::Enum {
            name: name_enum().into_iden(),
            variants: members.iter().map(|member| member.clone().into_iden()).collect(),
        },
        SqlType::Json { .. } => C::Json,
        SqlType::Date => C::Date,
        SqlType::Time { .. } => C::Time,
        SqlType::DateTime { .. } => C::DateTime,
        SqlType::Timestamp { .. } => C::Timestamp,
        _ => C::String(StringLen::None),
    }
}

/// The columns that hold a value which only a `String` can: `2020-00-00`, `100:00:00`, or the
/// empty text that a lax server stores for an unknown member of an enum.
async fn irregular_columns<'a>(sql: &Sql, table: &'a TableInfo) -> Result<Vec<&'a String>> {
    let test = |column: &'a ColumnInfo| {
        let name = quote(&column.name);
        let text = format!("CAST({name} AS CHAR)");
        let test = match column.limit.sql_type {
            SqlType::Date | SqlType::DateTime { .. } => {
                format!("{text} LIKE '%-00%' AND {text} REGEXP '[1-9]'")
            }
            SqlType::Time { .. } => format!("TIME_TO_SEC({name}) NOT BETWEEN 0 AND 86399.999999"),
            SqlType::Enum(_) => format!("{name} + 0 = 0"),
            _ => return None,
        };
        Some((&column.name, format!("COUNT(IF({test}, 1, NULL))")))
    };
    let (columns, tests): (Vec<_>, Vec<_>) = table.columns.iter().filter_map(test).unzip();
    if columns.is_empty() {
        return Ok(columns);
    }
    let query = format!("SELECT {} FROM {}", tests.iter().join(","), quote(&table.name));
    // It reads the whole table, which may take longer than the node lets a statement take.
    let counts =
        sql.pools().0.query_all_raw(Statement::from_string(DbBackend::MySql, query)).await?;
    let mut irregular = Vec::new();
    for (index, column) in columns.into_iter().enumerate() {
        if counts[0].try_get_by_index::<i64>(index)? > 0 {
            irregular.push(column);
        }
    }
    Ok(irregular)
}
