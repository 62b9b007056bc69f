//! Finds, in the catalog, the keys that tie one player's rows together.

use crate::{
    data::{Cascade, Kind, Layout, Reference, SqlType, Table},
    store::{ForeignKey, OnDelete, TableInfo},
};

/// The columns of a unique key, if memory can judge it: only one player's rows can clash, and no
/// collation has a say.
pub(super) fn slot_key(
    key: &[String],
    layout: &Layout,
    kinds: &[Kind],
    info: &TableInfo,
) -> Option<Vec<u16>> {
    let exact_column = |name: &String| {
        let (column, found) = (layout.column(name)?, info.column(name)?);
        let exact = matches!(kinds[usize::from(column)], Kind::Bool | Kind::Int | Kind::Unsigned)
            || matches!(found.limit.sql_type, SqlType::Enum(_));
        (exact && !found.generated).then_some(column)
    };
    let columns: Vec<u16> = key.iter().map(exact_column).collect::<Option<_>>()?;
    columns.contains(&layout.owner).then_some(columns)
}

/// The foreign keys of `child` that point to one of `tables`, whose first is the root.
pub(super) fn references(child: &Layout, info: &TableInfo, tables: &[Table]) -> Vec<Reference> {
    let reference = |key: &ForeignKey| {
        let parent = tables.iter().find(|t| t.layout.name.eq_ignore_ascii_case(&key.parent))?;
        let places = |layout: &Layout, names: &[String]| {
            names.iter().map(|name| layout.column(name)).collect::<Option<Vec<_>>>()
        };
        let parent_columns = places(&parent.layout, &key.parent_columns)?;
        let cascade = match key.on_delete {
            OnDelete::Refuse => None,
            OnDelete::Cascade => Some(Cascade::Delete),
            OnDelete::SetNull => Some(Cascade::SetNull),
        };
        // No update removes a player or changes his id.
        let to_player = parent.id == tables[0].id && parent_columns == parent.layout.key;
        let columns = places(child, &key.columns).filter(|_| !to_player)?;
        Some(Reference { columns, parent: parent.id, parent_columns, cascade })
    };
    info.foreign_keys.iter().filter_map(reference).collect()
}
