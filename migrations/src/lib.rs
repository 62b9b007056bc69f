//! SeaORM migrations for the node's own tables and for the starter game.
//!
//! Each migrator keeps its history in a table of its own, because the host may use SeaORM's.

use sea_orm_migration::prelude::*;

mod dialect;
mod m20270102_000001_seats;
mod m20270102_000002_players;
mod m20270102_000003_boards;
mod m20270102_000004_parking;
mod m20270102_000005_once;
mod m20270102_000006_mail;
mod m20270102_000007_operators;
mod m20270102_000008_starter_game;

pub use sea_orm_migration::MigratorTrait;

/// Makes the tables that every node needs.
pub struct NodeMigrator;

impl MigratorTrait for NodeMigrator {
    fn migrations() -> Vec<Box<dyn MigrationTrait>> {
        vec![
            Box::new(m20270102_000001_seats::Migration),
            Box::new(m20270102_000002_players::Migration),
            Box::new(m20270102_000003_boards::Migration),
            Box::new(m20270102_000004_parking::Migration),
            Box::new(m20270102_000005_once::Migration),
            Box::new(m20270102_000006_mail::Migration),
            Box::new(m20270102_000007_operators::Migration),
        ]
    }

    fn migration_table_name() -> DynIden {
        "gamenode_migrations".into_iden()
    }
}

/// Makes the tables of the starter game.
pub struct StarterMigrator;

impl MigratorTrait for StarterMigrator {
    fn migrations() -> Vec<Box<dyn MigrationTrait>> {
        vec![Box::new(m20270102_000008_starter_game::Migration)]
    }

    fn migration_table_name() -> DynIden {
        "gamenode_starter_migrations".into_iden()
    }
}
