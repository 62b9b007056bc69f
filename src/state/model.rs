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

/// Gives nothing if the field cannot hold the value.
pub(super) fn set_cell<M: Model>(model: &mut M, index: u16, value: Value) -> Option<()> {
    let column = column_at::<M>(index);
    model.try_set(column, to_orm(value, &M::get_value_type(column))?).ok()
}

/// Writes the player's id into the owner column.
pub(super) fn set_owner<M: Model>(model: &mut M, place: Place<'_>) -> Result<()> {
    let owner = place.table.layout.owner;
    set_cell(model, owner, place.owner.into()).ok_or_else(|| misfit(place, owner))
}

fn misfit(Place { table, owner }: Place<'_>, column: u16) -> Error {
    let (table, column) = (&table.layout.name, table.layout.column_name(column));
    Error::invalid(format_args!(
        "{table}.{column} of player {owner} does not fit the model's field"
    ))
}

fn wrong_count(place: Place<'_>, count: usize) -> Error {
    let (owner, table) = (place.owner, &place.table.layout.name);
    let cure = if count == 0 { "an `Option`" } else { "`Rows`" };
    Error::invalid(format_args!(
        "player {owner} has {count} rows in {table}, where his struct has one model; hold it in {cure}"
    ))
}

/// Tells the [`Part`] that is one model from the others.
pub enum Plain {}

impl<M: Model> Part<Plain> for M {
    type Model = M;
    const SHAPE: Shape = Shape::One;

    fn load(place: Place<'_>, rows: Vec<Row>) -> Result<Self> {
        let [row] = <[Row; 1]>::try_from(rows).map_err(|rows| wrong_count(place, rows.len()))?;
        from_row(place, row)
    }

    fn stored(&self) -> &dyn Stored {
        std::array::from_ref(self)
    }

    fn diff(&mut self, before: Option<&Self>, place: Place<'_>, diff: &mut Diff<'_>) -> Result<()> {
        if before.is_none() {
            set_owner(self, place)?;
        }
        diff.row(place, before, Some(self), &[])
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

impl<M: Model> Part for Option<M> {
    type Model = M;
    const SHAPE: Shape = Shape::One;

    fn load(place: Place<'_>, rows: Vec<Row>) -> Result<Self> {
        (!rows.is_empty()).then(|| M::load(place, rows)).transpose()
    }

    fn stored(&self) -> &dyn Stored {
        self
    }

    fn diff(&mut self, before: Option<&Self>, place: Place<'_>, diff: &mut Diff<'_>) -> Result<()> {
        let before = before.and_then(Option::as_ref);
        if before == self.as_ref() {
            return Ok(());
        }
        self.iter_mut().try_for_each(|row| set_owner(row, place))?;
        match (before, self) {
            // A new row with an id of its own takes the place of the old one.
            (Some(old), Some(new)) if primary_key(old) != primary_key(new) => {
                diff.row(place, before, None, &[])?;
                diff.row(place, None, Some(new), &[])
            }
            (_, after) => diff.row(place, before, after.as_mut(), &[]),
        }
    }
}

/// Stands for a plain model, for which an implementation would overlap with that for `Option`.
impl<M: Model> Stored for [M; 1] {
    fn rows(&self) -> Vec<Row> {
        vec![to_row(&self[0])]
    }

    fn row(&self, _: &Key) -> Option<Row> {
        Some(to_row(&self[0]))
    }

    fn cell(&self, column: u16) -> Value {
        from_orm(self[0].get(column_at::<M>(column)))
    }
}

impl<M: Model> Stored for Option<M> {
    fn rows(&self) -> Vec<Row> {
        self.iter().map(to_row).collect()
    }

    fn row(&self, _: &Key) -> Option<Row> {
        self.as_ref().map(to_row)
    }

    fn cell(&self, column: u16) -> Value {
        self.as_ref().map_or(Value::Null, |model| model.stored().cell(column))
    }
}
