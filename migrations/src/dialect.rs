//! What MySQL and SQLite spell differently.

use sea_orm_migration::{prelude::*, sea_orm::DbBackend};

/// Creates a table that is stored in the order of its primary key and compares text exactly.
///
/// MySQL cannot roll back DDL, so a migration that was cut short must be able to run again.
pub(crate) async fn create(
    manager: &SchemaManager<'_>,
    table: &mut TableCreateStatement,
) -> Result<(), DbErr> {
    if manager.get_database_backend() == DbBackend::MySql {
        table.engine("InnoDB").character_set("utf8mb4").collate("utf8mb4_bin");
    } else if !table.get_columns().iter().any(|column| column.get_column_spec().auto_increment) {
        table.extra("WITHOUT ROWID");
    }
    manager.create_table(table.if_not_exists().to_owned()).await
}

/// Like [`create`]. Only SQLite has `CREATE INDEX IF NOT EXISTS`, and only MySQL an index in a table.
pub(crate) async fn create_indexed(
    manager: &SchemaManager<'_>,
    table: &mut TableCreateStatement,
    indexes: &mut [IndexCreateStatement],
) -> Result<(), DbErr> {
    if manager.get_database_backend() == DbBackend::MySql {
        return create(manager, indexes.iter_mut().fold(table, |table, index| table.index(index)))
            .await;
    }
    create(manager, table).await?;
    let name = table.get_table_name().ok_or(DbErr::Migration("a table has no name".into()))?;
    for index in indexes {
        manager.create_index(index.table(name.clone()).if_not_exists().take()).await?;
    }
    Ok(())
}
