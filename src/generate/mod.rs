//! Writes the entities, the player's struct and starter settings for an existing MySQL database.
//!
//! This is what `gamenode generate` runs. See `docs/your-schema.md`.

mod defaults;
mod entities;
mod fields;
mod files;
mod names;
mod ownership;
mod starter;

use std::path::{Path, PathBuf};

use sea_schema::mysql::discovery::SchemaDiscovery;

use self::{fields::Entity, files::Output, names::Names};
use crate::{
    config::ServerUrl,
    error::{Error, Result},
    store::{Query, Sql},
};

/// What to generate. A column is written `table.column`.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct Generator {
    /// The table with one row for each player.
    pub root: String,
    /// The name of the player's struct, if not that of the root with `Data` after it.
    pub name: Option<String>,
    /// Columns that hold the player's id. A name without a table counts for every table.
    pub owners: Vec<String>,
    /// Tables to leave out.
    pub skipped: Vec<String>,
    /// Dates, times, decimals and enums to hold in a `String`.
    pub text_columns: Vec<String>,
    /// Whether to overwrite generated files that have been edited.
    pub overwrite: bool,
}

/// What a [`Generator`] has done.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct Report {
    /// The name of the player's struct.
    pub name: String,
    /// The tables in it, each with the reason.
    pub taken: Vec<(String, String)>,
    /// The other tables, and any columns that have no field, each with the reason.
    pub left_out: Vec<(String, String)>,
    /// The files that were written.
    pub written: Vec<PathBuf>,
}

impl Generator {
    /// For the players in the table `root`.
    pub fn new(root: impl Into<String>) -> Self {
        Self { root: root.into(), ..Self::default() }
    }

    /// Reads the database, which it never changes, and writes a module into the folder `out`.
    ///
    /// It needs a tokio runtime.
    pub async fn run(&self, database: &ServerUrl, out: &Path) -> Result<Report> {
        if database.scheme() == "sqlite" {
            return Err(Error::invalid(format_args!(
                "the generator reads MySQL or MariaDB, not {database}; set GAMENODE_DATABASE_URL \
                 to mysql://user:password@host:3306/database"
            )));
        }
        let sql = Sql::connect_existing(database).await?;
        let mut report = Report::default();
        let entities = self.read(&sql, &mut report).await;
        sql.close().await;
        let entities = entities?;

        report.name = names::of_struct(self.name.as_deref(), &entities[0].module)?;
        let mut generated = entities::render(&entities)?;
        generated.push(("state.rs".into(), starter::state(&report.name, &entities)));
        let starters = vec![
            ("mod.rs".into(), starter::module(&report.name)),
            ("node.toml".into(), starter::settings(database, &entities)),
        ];
        report.written = Output { generated, starters }.write(out, self.overwrite)?;
        Ok(report)
    }

    /// The entities of the player's tables, parents first.
    async fn read(&self, sql: &Sql, report: &mut Report) -> Result<Vec<Entity>> {
        let name: String = sql.query("SELECT DATABASE()", []).await?[0].try_get_by_index(0)?;
        let pool = sql.pools().0.get_mysql_connection_pool().clone();
        let schema = SchemaDiscovery::new(pool, &name).discover().await.map_err(|error| {
            Error::unavailable(format_args!("cannot read the schema of {name}: {error}"))
        })?;
        self.check_names(&schema.tables)?;

        let (mut entities, mut modules, mut enums) = (Vec::new(), Names::tables(), Names::enums());
        for owned in ownership::choose(self, sql, schema.tables, report).await? {
            let module = modules.add(&owned.info.name);
            entities.push(Entity::read(self, sql, owned, module, &mut enums, report).await?);
        }
        Ok(entities)
    }
}

/// Whether an option lists `table.column`.
fn lists(option: &[String], table: &str, column: &str) -> bool {
    let name = format!("{table}.{column}").to_lowercase();
    option.iter().any(|listed| listed.to_lowercase() == name)
}
