//! Entities for the tables that tests make up.

/// Declares a module with an entity.
macro_rules! entity {
    ($module:ident, $table:tt, { $($fields:tt)* }) => {
        #[allow(unreachable_pub, reason = "SeaORM wants public items")]
        pub(crate) mod $module {
            use sea_orm::entity::prelude::*;

            #[derive(Clone, Debug, Default, PartialEq, DeriveEntityModel)]
            #[sea_orm(table_name = $table)]
            pub struct Model { $($fields)* }

            #[derive(Copy, Clone, Debug, EnumIter, DeriveRelation)]
            pub enum Relation {}

            impl ActiveModelBehavior for ActiveModel {}
        }
    };
}
pub(crate) use entity;
