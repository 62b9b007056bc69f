//! A SeaORM model as a row, and as the field of a one-row table.

use sea_orm::{
    ActiveModelTrait, EntityTrait, Iterable, ModelTrait, PrimaryKeyToColumn, TryIntoModel,
};

use super::{Diff, Part, Place, Stored};
use crate::{
    data::{Key, Row, Shape, Value, from_orm, to_orm},
    error::{Error, Result},
};

/// Any model made by SeaORM's `DeriveEntityModel`.
pub trait Model:
    ModelTrait<Entity: EntityTrait<ActiveModel: TryIntoModel<Self>>> + PartialEq + Sync + 'static
{
}

impl<M> Model for M where
    M: ModelTrait<Entity: EntityTrait<ActiveModel: TryIntoModel<M>>> + PartialEq + Sync + 'static
{
}

pub(super) type ColumnOf<M> = <<M as ModelTrait>::Entity as EntityTrait>::Column;

pub(super) fn column_at<M: Model>(index: u16) -> ColumnOf<M> {
    ColumnOf::<M>::iter().nth(index.into()).expect("the table was described from this model")
}

pub(super) fn key_columns<M: Model>() -> impl Iterator<Item = ColumnOf<M>> {
    <M::Entity as EntityTrait>::PrimaryKey::iter().map(PrimaryKeyToColumn::into_column)
}

pub(super) fn primary_key<M: Model>(model: &M) -> Key {
    key_columns::<M>().map(|column| from_orm(model.get(column))).collect()
}

pub(super) fn to_row<M: Model>(model: &M) -> Row {
    ColumnOf::<M>::iter().map(|column| from_orm(model.get(column))).collect()
}

pub(super) fn from_row<M: Model>(place: Place<'_>, row: Row) -> Result<M> {
    let mut model = <<M::Entity as EntityTrait>::ActiveModel as ActiveModelTrait>::default();
    for (index, (column, value)) in ColumnOf::<M>::iter().zip(row).enumerate() {
        let set =
            to_orm(value, &M::get_value_type(column)).map(|value| model.try_set(column, value));
        set.and_then(Result::ok).ok_or_else(|| misfit(place, index as u16))?;
    }
    Ok(model.try_into_model()?)
}

/// Writes the player's id into the owner column.
pub(super) fn set_owner<M: Model>(model: &mut M, place: Place<'_>) -> Result<()> {
    let column = column_at::<M>(place.table.layout.owner);
    let set =
        to_orm(place.owner.into(), &M::get_value_type(column)).map(|id| model.try_set(column, id));
    set.and_then(Result::ok).ok_or_else(|| misfit(place, place.table.layout.owner))
}

fn misfit(Place { table, owner }: Place<'_>, column: u16) -> Error {
    let (table, column) = (&table.layout.name, table.layout.column_name(column));
    Error::invalid(format_args!(
        "{table}.{column} of player {owner} does not fit the model's field"
    ))
}

impl<M: Model> Part for M {
    type Model = M;
    const SHAPE: Shape = Shape::One;

    fn load(place: Place<'_>, rows: Vec<Row>) -> Result<Self> {
        match <[Row; 1]>::try_from(rows) {
            Ok([row]) => from_row(place, row),
            Err(rows) => Err(Error::invalid(format_args!(
                "player {} has {} rows in {}, where his struct has one model; hold it in `Rows`",
                place.owner,
                rows.len(),
                place.table.layout.name
            ))),
        }
    }

    fn diff(&mut self, before: Option<&Self>, place: Place<'_>, diff: &mut Diff<'_>) -> Result<()> {
        if before.is_none() {
            set_owner(self, place)?;
        }
        diff.row(place, before, Some(self))
    }

    /// Leaving unchanged text where it is keeps it from being scattered all over the heap.
    fn adopt(&mut self, draft: Self, changed: impl Iterator<Item = u16>) {
        for column in changed.map(column_at::<M>) {
            drop(self.try_set(column, draft.get(column)));
        }
        if *self != draft {
            *self = draft;
        }
    }
}

impl<M: Model> Stored for M {
    fn rows(&self) -> Vec<Row> {
        vec![to_row(self)]
    }

    fn row(&self, _: &Key) -> Option<Row> {
        Some(to_row(self))
    }

    fn cell(&self, column: u16) -> Value {
        from_orm(self.get(column_at::<M>(column)))
    }
}
