//! One row in memory, and a SeaORM model as one.

use std::mem::discriminant;

use sea_orm::{
    ActiveModelTrait, EntityTrait, Iterable, ModelTrait, PrimaryKeyToColumn, TryIntoModel,
};

use super::Place;
use crate::{
    data::{Key, Row, Value, from_orm, to_orm},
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

/// A row whose columns go by their place in the table. Every [`Model`] is one.
pub trait TableRow: Clone + PartialEq + Send + Sync + 'static {
    /// Makes it from all of its values.
    fn from_row(place: Place<'_>, row: Row) -> Result<Self>;
    /// All of its values.
    fn to_row(&self) -> Row;
    /// One value.
    fn value_at(&self, column: u16) -> Value;
    /// Gives nothing if the field cannot hold the value.
    fn set_cell(&mut self, column: u16, value: Value) -> Option<()>;
    /// Whether the two differ in a column.
    fn differs(&self, other: &Self, column: u16) -> bool;
    /// Its primary key, perhaps `without` the owner's column.
    fn key(&self, without: Option<u16>) -> Key;
    /// Tidies up a draft that has replaced the row which it was made from.
    fn settle(&mut self) {}
    /// Becomes `draft`, which differs from it in the `changed` columns.
    fn become_draft(&mut self, draft: Self, changed: impl Iterator<Item = u16>);
}

pub(super) type ColumnOf<M> = <<M as ModelTrait>::Entity as EntityTrait>::Column;

fn column_at<M: Model>(index: u16) -> ColumnOf<M> {
    ColumnOf::<M>::iter().nth(index.into()).expect("the table was described from this model")
}

pub(super) fn key_columns<M: Model>(without: Option<u16>) -> impl Iterator<Item = ColumnOf<M>> {
    let without = without.map(|index| discriminant(&column_at::<M>(index)));
    let columns = <M::Entity as EntityTrait>::PrimaryKey::iter();
    columns
        .map(PrimaryKeyToColumn::into_column)
        .filter(move |key| Some(discriminant(key)) != without)
}

impl<M: Model> TableRow for M {
    fn from_row(place: Place<'_>, row: Row) -> Result<Self> {
        let mut model = <<M::Entity as EntityTrait>::ActiveModel as ActiveModelTrait>::default();
        for (index, (column, value)) in ColumnOf::<M>::iter().zip(row).enumerate() {
            let set =
                to_orm(value, &M::get_value_type(column)).map(|value| model.try_set(column, value));
            set.and_then(Result::ok).ok_or_else(|| misfit(place, index as u16))?;
        }
        Ok(model.try_into_model()?)
    }

    fn to_row(&self) -> Row {
        ColumnOf::<M>::iter().map(|column| from_orm(self.get(column))).collect()
    }

    #[inline]
    fn value_at(&self, column: u16) -> Value {
        from_orm(self.get(column_at::<M>(column)))
    }

    fn set_cell(&mut self, column: u16, value: Value) -> Option<()> {
        let column = column_at::<M>(column);
        self.try_set(column, to_orm(value, &M::get_value_type(column))?).ok()
    }

    #[inline]
    fn differs(&self, other: &Self, column: u16) -> bool {
        let column = column_at::<M>(column);
        self.get(column) != other.get(column)
    }

    #[inline]
    fn key(&self, without: Option<u16>) -> Key {
        let mut key = Key::new();
        key_columns::<M>(without).for_each(|column| key.push(from_orm(self.get(column))));
        key
    }

    /// Leaving unchanged text where it is keeps it from being scattered all over the heap.
    fn become_draft(&mut self, draft: Self, changed: impl Iterator<Item = u16>) {
        for column in changed.map(column_at::<M>) {
            drop(self.try_set(column, draft.get(column)));
        }
        if *self != draft {
            *self = draft;
        }
    }
}

/// Writes the player's id into the owner column.
pub(super) fn set_owner(row: &mut impl TableRow, place: Place<'_>) -> Result<()> {
    let owner = place.table.layout.owner;
    row.set_cell(owner, place.owner.into()).ok_or_else(|| misfit(place, owner))
}

fn misfit(Place { table, owner }: Place<'_>, column: u16) -> Error {
    let (table, column) = (&table.layout.name, table.layout.column_name(column));
    Error::invalid(format_args!(
        "{table}.{column} of player {owner} does not fit the model's field"
    ))
}
