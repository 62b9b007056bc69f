//! What the entities of a [`PlayerState`](super::PlayerState) say about their tables.

use std::any::TypeId;

use itertools::Itertools;
use sea_orm::{
    ActiveModelTrait, DbBackend, EntityName, EntityTrait, IdenStatic, Iterable, ModelTrait,
    PrimaryKeyTrait, RelationTrait, Schema, sea_query::TableCreateStatement,
};

use super::{
    Model, Part, PlayerState,
    table_row::{ColumnOf, key_columns},
};
use crate::{
    data::{Kind, Layout, Shape, Value, kind_of, to_orm},
    error::{Error, Result},
};

/// Collects the table of each field.
pub struct Describe {
    tables: Vec<Result<Described>>,
}

/// A table as its entity has it.
pub(crate) struct Described {
    pub(crate) model: TypeId,
    pub(crate) shape: Shape,
    pub(crate) layout: Layout,
    pub(crate) kinds: Vec<Kind>,
    /// Whether each field is an `Option`.
    pub(crate) optional: Vec<bool>,
    pub(crate) auto_increment: bool,
    /// Absent if the database itself described the table.
    pub(crate) create: Option<fn(DbBackend) -> TableCreateStatement>,
}

impl Describe {
    /// The tables of `S`, the root first.
    pub(crate) fn state<S: PlayerState>() -> Result<Vec<Described>> {
        let mut describe = Self { tables: Vec::new() };
        S::describe(&mut describe);
        describe.tables.into_iter().collect()
    }

    /// Adds the next field. `owner` names the column that holds the player's id.
    pub fn part<P: Part<K, Model: Model>, K>(&mut self, owner: Option<&str>) {
        let root = self.tables.first().and_then(|root| root.as_ref().ok());
        let root = root.map(|root| root.layout.name.as_str());
        self.tables.push(Described::new::<P::Model>(P::SHAPE, root, owner));
    }
}

impl Described {
    /// Without `root`, the table is the root.
    pub(crate) fn new<M: Model>(
        shape: Shape,
        root: Option<&str>,
        owner: Option<&str>,
    ) -> Result<Self> {
        let name = M::Entity::default().table_name();
        let columns = ColumnOf::<M>::iter().map(|column| column.as_str().to_owned()).collect();
        let root_name = root.unwrap_or(name).to_owned();
        let mut layout =
            Layout { name: name.into(), root: root_name, columns, key: Vec::new(), owner: 0 };
        layout.key =
            key_columns::<M>(None).filter_map(|column| layout.column(column.as_str())).collect();

        let kind = |column: ColumnOf<M>| {
            let field = <M as ModelTrait>::get_value_type(column);
            kind_of(&field).ok_or_else(|| {
                let column = column.as_str();
                Error::invalid(format_args!(
                    "{name}.{column} is a {field:?}, which the node cannot store"
                ))
            })
        };
        let kinds: Vec<Kind> = ColumnOf::<M>::iter().map(kind).try_collect()?;

        let owner = match (root, owner) {
            (None, _) => {
                layout.key.iter().copied().exactly_one().ok().filter(|_| shape == Shape::One)
            }
            (Some(_), Some(owner)) => layout.column(owner),
            (Some(root), None) => {
                column_that_points_to::<M>(root).and_then(|owner| layout.column(&owner))
            }
        };
        let is_integer =
            |column: &u16| matches!(kinds[usize::from(*column)], Kind::Int | Kind::Unsigned);
        layout.owner = owner.filter(is_integer).ok_or_else(|| match root {
            None => Error::invalid(format_args!(
                "the first field, {name}, must be one model whose primary key is one integer"
            )),
            Some(root) => Error::invalid(format_args!(
                "cannot tell which integer column of {name} holds the id of its {root}; put \
                 #[gamenode(owner = \"column\")] on the field"
            )),
        })?;

        Ok(Self {
            model: TypeId::of::<M>(),
            shape,
            layout,
            kinds,
            optional: ColumnOf::<M>::iter().map(is_optional::<M>).collect(),
            auto_increment: <M::Entity as EntityTrait>::PrimaryKey::auto_increment(),
            create: Some(|backend| {
                Schema::new(backend).create_table_from_entity(M::Entity::default())
            }),
        })
    }
}

fn is_optional<M: Model>(column: ColumnOf<M>) -> bool {
    let mut model = <<M::Entity as EntityTrait>::ActiveModel as ActiveModelTrait>::default();
    let null = to_orm(Value::Null, &<M as ModelTrait>::get_value_type(column));
    null.is_some_and(|null| model.try_set(column, null).is_ok())
}

/// The column of the entity's only `belongs_to` relation to `root`.
fn column_that_points_to<M: Model>(root: &str) -> Option<String> {
    let relations = <M::Entity as EntityTrait>::Relation::iter().map(|relation| relation.def());
    let to_root = relations.filter(|relation| {
        !relation.is_owner && relation.to_tbl.sea_orm_table().to_string() == root
    });
    let columns = to_root.flat_map(|relation| relation.from_col.into_iter());
    columns.map(|column| column.to_string()).unique().exactly_one().ok()
}
