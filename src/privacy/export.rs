//! A player's rows as JSON, with every column that the database has.

use itertools::Itertools;
use sea_orm::QueryResult;
use serde_json::{Map, Value as Json};

use super::{
    Realm,
    places::{Places, Share},
};
use crate::{
    data::{Kind, PlayerId, SqlType, Value, read_cell},
    error::{Error, Result},
    store::{ColumnInfo, Query, quote},
    tier::not_found,
    write_back::parked_rows_of,
};

impl Realm {
    pub(super) async fn export(&self, root: &str, id: PlayerId) -> Result<Json> {
        let places = Places::read(&self.sql, root).await?;
        let (snapshot, mut tables) = (self.sql.snapshot().await?, Map::new());
        for share in places.shares(&snapshot, id).await? {
            let mut rows = self.read(&snapshot, &share).await?;
            if let Json::Array(all) = tables.entry(share.table).or_insert(Json::Array(Vec::new())) {
                all.append(&mut rows);
            }
        }
        if tables[root].as_array().is_some_and(Vec::is_empty) {
            return Err(not_found(root, id));
        }
        tables.insert("gamenode_parked".into(), parked_rows_of(&snapshot, root, id).await?.into());
        Ok(tables.into())
    }

    async fn read(&self, db: &impl Query, share: &Share) -> Result<Vec<Json>> {
        let Some(table) = self.sql.describe(&share.table).await? else { return Ok(Vec::new()) };
        let (columns, name) = (table.columns.iter().map(selected).join(","), quote(&table.name));
        let text = format!("SELECT {columns} FROM {name} WHERE {}", share.condition);
        let object = |row: &QueryResult| {
            let cells = table.columns.iter().enumerate().map(|(index, column)| {
                let unreadable =
                    || Error::invalid(format_args!("cannot read {name}.{}", column.name));
                Ok((column.name.clone(), cell(row, index).ok_or_else(unreadable)?))
            });
            cells.collect::<Result<Map<_, _>>>().map(Json::Object)
        };
        db.query(text, share.values.clone()).await?.iter().map(object).collect()
    }
}

/// Has MySQL give a column as a number, text or bytes, which is all that SQLite has.
fn selected(column: &ColumnInfo) -> String {
    let name = quote(&column.name);
    match column.limit.sql_type {
        SqlType::Sqlite(_) => format!("+{name}"),
        SqlType::Integer { unsigned: false, .. } => format!("CAST({name} AS SIGNED)"),
        SqlType::Integer { .. } | SqlType::Bit { .. } | SqlType::Year => {
            format!("CAST({name} AS UNSIGNED)")
        }
        SqlType::Float { .. } => name,
        SqlType::Bytes { .. } | SqlType::Unsupported => format!("HEX({name})"),
        _ => format!("CAST({name} AS CHAR)"),
    }
}

fn cell(row: &QueryResult, index: usize) -> Option<Json> {
    let kinds = [Kind::Text, Kind::Double, Kind::Int, Kind::Bytes];
    Some(match kinds.into_iter().find_map(|kind| read_cell(row, index, kind).ok())? {
        Value::Null => Json::Null,
        Value::Int(number) => number.into(),
        Value::BigUnsigned(number) => number.into(),
        Value::Float(number) => number.into(),
        Value::Text(text) => text.into_string().into(),
        Value::Bytes(bytes) => format!("{:02X}", bytes.iter().format("")).into(),
    })
}
