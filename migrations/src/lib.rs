//! SeaORM migrations for the node's own tables and for the starter game.
//!
//! Each migrator keeps its history in a table of its own, because the host may use SeaORM's.

use sea_orm_migration::prelude::*;

mod dialect;
mod m20270102_000001_node_tables;
mod m20270102_000002_starter_tables;
mod m20270102_000003_board_tables;
mod m20270102_000010_ids;
mod m20270102_000020_imports;
mod m20270102_000030_parking;
mod m20270102_000040_once;
mod m20270102_000050_mail;
mod m20270102_000060_edits;

pub use sea_orm_migration::MigratorTrait;

/// Makes the tables that every node needs.
pub struct NodeMigrator;

impl MigratorTrait for NodeMigrator {
    fn migrations() -> Vec<Box<dyn MigrationTrait>> {
        vec![
            Box::new(m20270102_000001_node_tables::Migration),
            Box::new(m20270102_000003_board_tables::Migration),
            Box::new(m20270102_000010_ids::Migration),
            Box::new(m20270102_000020_imports::Migration),
            Box::new(m20270102_000030_parking::Migration),
            Box::new(m20270102_000040_once::Migration),
            Box::new(m20270102_000050_mail::Migration),
            Box::new(m20270102_000060_edits::Migration),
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
        vec![Box::new(m20270102_000002_starter_tables::Migration)]
    }

    fn migration_table_name() -> DynIden {
        "gamenode_starter_migrations".into_iden()
    }
}
