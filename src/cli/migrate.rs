//! `gamenode migrate`.

use gamenode::{
    Config,
    operate::{Migrate, migrate},
};
use serde_json::json;

use crate::{failure::Failure, output};

/// Make or update the node's own tables
///
/// A node does the same at its start. Run this to do it earlier, or as a database user with more
/// rights. The game's tables are never touched.
#[derive(clap::Args)]
pub(crate) struct Args {
    /// Also make the starter game's tables, `player` and `item`
    #[arg(long)]
    starter: bool,
    /// Print JSON
    #[arg(long)]
    json: bool,
}

impl Args {
    pub(crate) fn run(self, config: &Config) -> Result<(), Failure> {
        let which = if self.starter { Migrate::NodeAndStarter } else { Migrate::Node };
        let applied = migrate(config, which).wait()?;
        if self.json {
            return Ok(output::json(&json!({ "applied": applied }))?);
        }
        applied.iter().try_for_each(|name| output::line(format_args!("applied {name}")))?;
        Ok(output::line(format_args!("{} is up to date", config.database_url))?)
    }
}
