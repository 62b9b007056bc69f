//! The players of the survey: the starter game's, one with a wide row, and one with many tables.

use gamenode::{
    PlayerId, PlayerState,
    starter::{Hero, item, player},
};

use crate::harness::hero;

pub(super) const ITEMS: i32 = 5;
const BIOGRAPHY_BYTES: usize = 2000;

pub(super) trait State: PlayerState {
    fn new(id: PlayerId) -> Self;
    fn profile(&self) -> &player::Model;
    fn profile_mut(&mut self) -> &mut player::Model;
    /// Changes one column outside the profile.
    fn touch(&mut self);

    /// The usual update, which adds 1 to `exp`. Returns the player's id.
    fn play(&mut self) -> PlayerId {
        self.touch();
        self.profile_mut().exp += 1;
        self.profile().id
    }
}

/// A table with one row for each player, of integers and whatever follows the semicolon.
macro_rules! table {
    ($module:ident $name:literal: $($column:ident)*; $($more:tt)*) => {
        #[allow(unreachable_pub, reason = "SeaORM needs public items")]
        mod $module {
            use sea_orm::entity::prelude::*;

            #[derive(Clone, Debug, Default, PartialEq, DeriveEntityModel)]
            #[sea_orm(table_name = $name)]
            pub struct Model {
                #[sea_orm(primary_key, auto_increment = false)]
                pub player_id: i64,
                $(pub $column: i64,)*
                $($more)*
            }

            #[derive(Copy, Clone, Debug, EnumIter, DeriveRelation)]
            pub enum Relation {}

            impl ActiveModelBehavior for ActiveModel {}
        }
    };
}

table!(sheet "sheet":
    c00 c01 c02 c03 c04 c05 c06 c07 c08 c09 c10 c11 c12 c13 c14 c15 c16 c17 c18 c19
    c20 c21 c22 c23 c24 c25 c26 c27 c28 c29 c30 c31 c32 c33 c34 c35 c36 c37 c38 c39
    c40 c41 c42 c43 c44 c45 c46 c47 c48 c49 c50 c51 c52 c53 c54 c55 c56 c57 c58 c59;
    #[sea_orm(column_type = "Text")]
    pub biography: String,
);

#[derive(PlayerState)]
pub(super) struct Wide {
    profile: player::Model,
    #[gamenode(owner = "player_id")]
    sheet: sheet::Model,
}

macro_rules! many_tables {
    ($($module:ident $name:literal)*) => {
        $(table!($module $name: count stage;);)*

        #[derive(PlayerState)]
        pub(super) struct ManyTables {
            profile: player::Model,
            $(#[gamenode(owner = "player_id")] $module: $module::Model,)*
        }

        impl ManyTables {
            fn with(profile: player::Model) -> Self {
                Self { profile, $($module: Default::default(),)* }
            }

            fn any_count(&mut self) -> &mut i64 {
                fastrand::choice([$(&mut self.$module.count,)*]).unwrap()
            }
        }
    };
}

many_tables!(
    t0 "t0" t1 "t1" t2 "t2" t3 "t3" t4 "t4" t5 "t5" t6 "t6" t7 "t7"
    t8 "t8" t9 "t9" t10 "t10" t11 "t11" t12 "t12" t13 "t13" t14 "t14" t15 "t15"
);

macro_rules! state {
    ($state:ty, |$id:ident| $new:expr, |$this:ident| $touch:expr) => {
        impl State for $state {
            fn new($id: PlayerId) -> Self {
                $new
            }

            fn profile(&self) -> &player::Model {
                &self.profile
            }

            fn profile_mut(&mut self) -> &mut player::Model {
                &mut self.profile
            }

            fn touch(&mut self) {
                let $this = self;
                $touch;
            }
        }
    };
}

state!(
    Hero,
    |id| Self { items: (0..ITEMS).map(|item| item::Model::new(item, 1)).collect(), ..hero(id) },
    |this| this.items.get_mut(fastrand::i32(0..ITEMS)).unwrap().count += 1
);
state!(
    Wide,
    |id| {
        let sheet = sheet::Model { biography: "x".repeat(BIOGRAPHY_BYTES), ..Default::default() };
        Self { profile: hero(id).profile, sheet }
    },
    |this| this.sheet.c30 += 1
);
state!(ManyTables, |id| Self::with(hero(id).profile), |this| *this.any_count() += 1);
