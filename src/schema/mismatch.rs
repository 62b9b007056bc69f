//! Compares an entity with its table in the database.

use itertools::Itertools;

use crate::{
    data::Kind,
    state::Described,
    store::{ColumnInfo, TableInfo},
};

/// Every difference that matters, each as a sentence that names its cure.
pub(super) fn mismatches(entity: &Described, info: &TableInfo) -> Vec<String> {
    let (layout, name) = (&entity.layout, &entity.layout.name);
    let owner = layout.column_name(layout.owner);
    let mut found = info.hazards(info.column(owner).map(|_| owner));

    for (index, field) in layout.columns.iter().enumerate() {
        let objections = match info.column(field) {
            Some(column) => field_mismatches(entity, index, column),
            None => vec![
                "is in the entity but not in the table; add the column or remove the field".into(),
            ],
        };
        found.extend(objections.iter().map(|objection| format!("{name}.{field} {objection}")));
    }
    for column in &info.columns {
        if column.required && layout.column(&column.name).is_none() {
            found.push(format!(
                "{name}.{} is NOT NULL without a default, but the entity lacks it; add the field \
                 or give the column a default",
                column.name
            ));
        }
    }

    let key = layout.key.iter().map(|&column| layout.column_name(column).to_lowercase());
    let key = key.sorted().collect_vec();
    let real = info.primary_key.iter().map(|column| column.to_lowercase());
    if !info.primary_key.is_empty() && real.sorted().collect_vec() != key {
        let (real, key) = (info.primary_key.join(", "), key.join(", "));
        found.push(format!("{name} has the primary key ({real}), but its entity has ({key})"));
    }
    found
}

fn field_mismatches(entity: &Described, index: usize, column: &ColumnInfo) -> Vec<String> {
    let (kind, sql_type, declared) =
        (entity.kinds[index], &column.limit.sql_type, &column.declared);
    let mut found = Vec::new();
    if column.generated {
        return vec!["is a generated column, which cannot be written; remove the field".into()];
    }
    match sql_type.kinds() {
        [] => found.push(format!("is {declared}, which the node cannot store; remove the field")),
        kinds if kinds.contains(&kind) => {}
        [natural, ..] => found.push(format!(
            "is {declared}, but its field is {}; make the field {}",
            kind.in_words(),
            natural.in_words()
        )),
    }
    match (column.limit.nullable, entity.optional[index]) {
        (true, false) => found.push("may be NULL, but its field is no Option".into()),
        (false, true) => found.push("is NOT NULL, but its field is an Option".into()),
        _ => {}
    }

    let layout = &entity.layout;
    if layout.key.contains(&(index as u16)) {
        if !sql_type.can_be_key() {
            found.push(format!("is {declared}, which is too inexact for a primary key"));
        }
        let is_counted = entity.auto_increment && matches!(kind, Kind::Int | Kind::Unsigned);
        let is_child_id = layout.key.len() == 1 && index != usize::from(layout.owner);
        if is_counted && is_child_id && !column.auto_increment {
            found.push(
                "does not auto-increment, but its entity says so; put `auto_increment = false` on \
                 the field"
                    .into(),
            );
        }
    }
    found
}
