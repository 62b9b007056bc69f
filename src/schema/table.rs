//! Makes one table of the node from its description and the database's catalog.

use std::sync::Arc;

use itertools::Itertools;

use super::ties;
use crate::{
    clock::Clock,
    data::{Blank, Column, Kind, Table, TableId, Value},
    error::{Error, Result},
    state::Described,
    store::{ColumnDefault, ColumnInfo, IdSource, Query, Sql, TableInfo},
};

pub(super) async fn resolve_table(
    sql: &Sql,
    clock: &Clock,
    id: TableId,
    described: Described,
    info: &TableInfo,
) -> Result<Table> {
    let Described { shape, layout, kinds, .. } = described;
    // Nothing says which columns such a key is computed from.
    let is_computed = |part: &String| info.column(part).is_none_or(|part| part.generated);
    let has_computed_key = info.unique_keys.iter().flatten().any(is_computed);
    let (slots, other_keys): (Vec<_>, Vec<_>) = (info.unique_keys.iter())
        .map(|key| ties::slot_key(key, &layout, &kinds, info).ok_or(key))
        .partition_result();
    let (mut columns, mut stamps, mut ids) = (Vec::new(), Vec::new(), None);
    for (index, (name, kind)) in (0..).zip(layout.columns.iter().zip(kinds)) {
        let found = info.column(name).ok_or_else(|| {
            Error::invalid(format_args!("the table {} has no column {name}", layout.name))
        })?;
        let unique = other_keys.iter().any(|key| key.contains(&found.name))
            || (has_computed_key && kind == Kind::Text);
        // MySQL's collation may hold two keys equal that the node tells apart.
        let collated = sql.is_mysql() && kind == Kind::Text && layout.key.contains(&index);
        let sql_first = index != layout.owner && (unique || collated);
        columns.push(Column { kind, limit: found.limit.clone(), sql_first });
        if found.stamped {
            stamps.push((index, clock.clone()));
        }
        if found.auto_increment && index != layout.owner {
            let owner = layout.column_name(layout.owner);
            let source = IdSource::new(sql, info, found, owner);
            let pool = Arc::new(source.open_pool(index).await);
            ids = Some(pool.clone());
            // It ends with the node's store thread.
            tokio::spawn(async move { source.keep_stocked(&pool).await });
        }
    }
    let mut table = Table::new(id, shape, layout, columns);
    for (found, default) in info.columns.iter().zip(sql.defaults(&info.name).await?) {
        if let Some(index) = table.layout.column(&found.name).map(usize::from) {
            table.blanks[index] = blank(&table.columns[index], found, &default, clock);
        }
    }
    (table.ids, table.stamps, table.ties.slots) = (ids, stamps, slots);
    Ok(table)
}

/// What a row that is inserted by name holds in a column which it leaves out.
fn blank(column: &Column, info: &ColumnInfo, default: &ColumnDefault, clock: &Clock) -> Blank {
    let is_moment = matches!(column.kind, Kind::DateTime | Kind::Timestamp)
        || ["datetime", "timestamp"]
            .iter()
            .any(|name| info.declared.to_lowercase().starts_with(name));
    let value = match (default, column.kind) {
        _ if info.auto_increment => Some(Value::Int(0)),
        (ColumnDefault::Now, _) if is_moment => return Blank::Now(clock.clone()),
        (ColumnDefault::Now | ColumnDefault::Computed, _) => None,
        (ColumnDefault::Absent, _) => column.limit.nullable.then_some(Value::Null),
        (ColumnDefault::Literal(text), Kind::Int | Kind::Unsigned | Kind::Bool) => {
            ColumnDefault::integer(text).and_then(Value::from_whole)
        }
        (ColumnDefault::Literal(text), Kind::Bytes | Kind::Uuid) => {
            ColumnDefault::bytes(text).map(|bytes| Value::Bytes(bytes.into()))
        }
        (ColumnDefault::Literal(text), _) => column.coerce(text.as_str().into()),
    };
    value.map_or(Blank::Required, Blank::Value)
}
