//! A player's typed state, and its translation to and from rows. No I/O.
//!
//! An update runs on a draft. The draft is compared with the state, and replaces it only if the
//! whole change is acceptable, so an error or a panic has nothing to undo.

mod bare;
mod bare_row;
mod describe;
mod diff;
mod model;
mod rows;
mod table_row;
#[cfg(test)]
mod tests;
mod ties;

pub(crate) use self::table_row::TableRow;
pub(crate) use self::{bare::BareState, describe::Described};
pub use self::{describe::Describe, diff::Diff, rows::Rows, table_row::Model};

use crate::{
    data::{Cascade, Edit, Key, PlayerId, Row, RowOp, Shape, Table, TableId, Value},
    error::Result,
};

/// Everything that the game stores about one player: a struct of SeaORM models.
///
/// Derive it. The first field is the root table, whose primary key is the player's id. Each other
/// field is a model, for a table with exactly one row per player, an `Option` of a model, where he
/// may have no row, or [`Rows`] of a model. List a table after those that its foreign keys point to.
///
/// ```
/// use gamenode::{PlayerState, Rows, starter::{item, player}};
///
/// #[derive(PlayerState)]
/// struct Hero {
///     profile: player::Model,
///     // Needed only if the entity has no `belongs_to` relation to the root.
///     #[gamenode(owner = "player_id")]
///     items: Rows<item::Model>,
/// }
/// ```
///
/// Each update copies and compares the plain models, while [`Rows`] cost only what is touched. So
/// hold a large one-row table in `Rows` too.
pub trait PlayerState: Sized + Send + Sync + 'static {
    #[doc(hidden)]
    fn describe(tables: &mut Describe);
    #[doc(hidden)]
    fn load(rows: &mut Load<'_>) -> Result<Self>;
    #[doc(hidden)]
    fn draft(&self) -> Self;
    #[doc(hidden)]
    fn diff(&mut self, before: Option<&Self>, diff: &mut Diff<'_>) -> Result<()>;
    #[doc(hidden)]
    fn adopt(&mut self, draft: Self, adopt: &mut Adopt<'_>);
    #[doc(hidden)]
    fn part(&self, index: usize) -> &dyn Stored;
    #[doc(hidden)]
    fn part_mut(&mut self, index: usize) -> &mut dyn Stored;
}

/// A field of a [`PlayerState`]. `K` is inferred, and only keeps the implementations apart.
#[diagnostic::on_unimplemented(
    message = "`{Self}` is not a SeaORM model, an `Option` of one or `Rows` of one"
)]
pub trait Part<K = ()>: Clone {
    /// The type of its rows.
    type Model: TableRow;
    /// How many it has.
    const SHAPE: Shape;

    /// Makes the field from the player's rows.
    fn load(place: Place<'_>, rows: Vec<Row>) -> Result<Self>;
    /// Its rows without their type.
    fn stored(&self) -> &dyn Stored;
    /// The same, to change.
    fn stored_mut(&mut self) -> &mut dyn Stored;
    /// Adds what has changed since `before` to `diff`. Without `before`, every row is new.
    fn diff(&mut self, before: Option<&Self>, place: Place<'_>, diff: &mut Diff<'_>) -> Result<()>;
    /// Does what SQL would to the rows that `is_orphan` picks by their `columns`, if it can.
    fn cascade(&mut self, _: Cascade, _columns: &[u16], _is_orphan: &dyn Fn(&Key) -> bool) {}
    /// Becomes `draft`, which differs from it in the `changed` columns if it is one model.
    fn adopt(&mut self, draft: Self, changed: impl Iterator<Item = u16>);
}

/// A field of a [`PlayerState`] as untyped rows.
pub trait Stored {
    /// All of them.
    fn rows(&self) -> Vec<Row>;
    /// One, by its primary key without the owner.
    fn row(&self, own_key: &Key) -> Option<Row>;
    /// A column of one, if there is such a row.
    fn value(&self, own_key: &Key, column: u16) -> Option<Value>;
    /// Gives nothing if there is no such row, or its field cannot hold the value.
    fn set(&mut self, own_key: &Key, column: u16, value: Value) -> Option<()>;
    /// Adds or replaces a row, and returns its own key, which may hold a new id.
    fn put(&mut self, place: Place<'_>, row: Row) -> Result<Key>;
    /// Returns false if the player must have the row.
    fn delete(&mut self, own_key: &Key) -> bool;
    /// A column of a one-row table.
    fn cell(&self, column: u16) -> Value {
        self.value(&Key::new(), column).unwrap_or_default()
    }
    /// Some columns of all of them.
    fn project(&self, columns: &[u16]) -> Vec<Key> {
        let pick = |row: Row| columns.iter().map(|&c| row[usize::from(c)].clone()).collect();
        self.rows().into_iter().map(pick).collect()
    }
}

/// One player's share of one table.
#[derive(Clone, Copy)]
pub struct Place<'a> {
    pub(crate) table: &'a Table,
    pub(crate) owner: PlayerId,
}

/// Hands each field of a [`PlayerState`] its rows.
pub struct Load<'a> {
    tables: std::slice::Iter<'a, Table>,
    rows: std::vec::IntoIter<Vec<Row>>,
    owner: PlayerId,
}

impl<'a> Load<'a> {
    /// Makes a state from the rows of each of `tables`.
    pub(crate) fn state<S: PlayerState>(
        tables: &'a [Table],
        owner: PlayerId,
        rows: Vec<Vec<Row>>,
    ) -> Result<S> {
        S::load(&mut Self { tables: tables.iter(), rows: rows.into_iter(), owner })
    }

    /// Makes the next field.
    pub fn part<P: Part<K>, K>(&mut self) -> Result<P> {
        let table = self.tables.next().expect("each field was described");
        P::load(Place { table, owner: self.owner }, self.rows.next().unwrap_or_default())
    }
}

/// Makes each field of a [`PlayerState`] equal to that of a draft.
pub struct Adopt<'a> {
    table: TableId,
    ops: &'a [RowOp],
}

impl<'a> Adopt<'a> {
    /// `ops` tell `draft` from `state`, whose tables are `tables`.
    pub(crate) fn draft<S: PlayerState>(
        state: &mut S,
        draft: S,
        tables: &[Table],
        ops: &'a [RowOp],
    ) {
        state.adopt(draft, &mut Self { table: tables[0].id, ops });
    }

    /// Does the next field.
    #[inline]
    pub fn part<P: Part<K>, K>(&mut self, part: &mut P, draft: P) {
        let table = self.table;
        let cells = self.ops.iter().filter(|op| op.table == table).flat_map(|op| match &op.edit {
            Edit::Update(cells) => &cells[..],
            _ => &[],
        });
        part.adopt(draft, cells.map(|(column, _)| *column));
        self.table += 1;
    }
}
