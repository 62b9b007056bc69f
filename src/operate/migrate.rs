//! Brings the node's own tables up to date ahead of a start.

use gamenode_migrations::{MigratorTrait, NodeMigrator, StarterMigrator};

use crate::{config::Config, error::Result, pending::Pending, seat::with_schema_lock, store::Sql};

/// Which tables [`migrate`] makes.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Migrate {
    /// Those that every node needs.
    Node,
    /// Those, and the starter game's.
    NodeAndStarter,
}

/// Applies the migrations that a node would apply at its start, and returns their names.
pub fn migrate(config: &Config, which: Migrate) -> Pending<Vec<String>> {
    super::run(config, move |config| async move {
        let sql = Sql::connect(&config.database_url).await?;
        let applied = with_schema_lock(&sql, async {
            let mut applied = apply::<NodeMigrator>(&sql).await?;
            if which == Migrate::NodeAndStarter {
                applied.extend(apply::<StarterMigrator>(&sql).await?);
            }
            Ok(applied)
        });
        let applied = applied.await;
        sql.close().await;
        applied
    })
}

async fn apply<M: MigratorTrait>(sql: &Sql) -> Result<Vec<String>> {
    let (_, writer) = sql.pools();
    let pending = M::get_pending_migrations(writer).await?;
    let names = pending.into_iter().map(|migration| migration.name().to_owned()).collect();
    M::up(writer, None).await?;
    Ok(names)
}
