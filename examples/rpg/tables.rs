//! The tables that this game adds to the starter's `player` and `item`: plain SeaORM models.

#![allow(unreachable_pub, reason = "SeaORM's macros need public models")]

use gamenode::{PlayerState, Rows};

/// A second kind of root.
#[derive(PlayerState)]
pub(crate) struct Guild {
    pub(crate) hall: guild::Model,
    #[gamenode(owner = "guild_id")]
    pub(crate) members: Rows<member::Model>,
}

pub(crate) mod guild {
    use gamenode::sea_orm::{self, entity::prelude::*};

    #[derive(Clone, Debug, Default, PartialEq, DeriveEntityModel)]
    #[sea_orm(table_name = "guild")]
    pub struct Model {
        #[sea_orm(primary_key)]
        pub id: i64,
        #[sea_orm(unique)]
        pub name: String,
        pub treasury: i64,
    }

    #[derive(Copy, Clone, Debug, EnumIter, DeriveRelation)]
    pub enum Relation {}

    impl ActiveModelBehavior for ActiveModel {}
}

pub(crate) mod member {
    use gamenode::sea_orm::{self, entity::prelude::*};

    #[derive(Clone, Debug, Default, PartialEq, DeriveEntityModel)]
    #[sea_orm(table_name = "member")]
    pub struct Model {
        #[sea_orm(primary_key, auto_increment = false)]
        pub guild_id: i64,
        #[sea_orm(primary_key, auto_increment = false)]
        pub hero: i64,
        pub donated: i64,
    }

    #[derive(Copy, Clone, Debug, EnumIter, DeriveRelation)]
    pub enum Relation {}

    impl ActiveModelBehavior for ActiveModel {}
}

/// A log: written with each draw, and never loaded.
pub(crate) mod draw {
    use gamenode::sea_orm::{self, entity::prelude::*};

    #[derive(Clone, Debug, Default, PartialEq, DeriveEntityModel)]
    #[sea_orm(table_name = "draw")]
    pub struct Model {
        #[sea_orm(primary_key)]
        pub id: i64,
        pub hero: i64,
        pub item_id: i32,
    }

    #[derive(Copy, Clone, Debug, EnumIter, DeriveRelation)]
    pub enum Relation {}

    impl ActiveModelBehavior for ActiveModel {}
}
