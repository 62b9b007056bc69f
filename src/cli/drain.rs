//! `gamenode drain`: write-back for nodes that have died.

use gamenode::{
    Config,
    operate::{Drain, drain},
};

use crate::{failure::Failure, output};

/// Write the journals of dead nodes to SQL and free their players
///
/// It works for any schema, without the game's code. Nodes that are alive are left alone.
#[derive(clap::Args)]
pub(crate) struct Args {
    /// Keep running, and do it whenever a node dies
    #[arg(long)]
    watch: bool,
    /// Redis is gone for good: free the players, losing the updates that SQL does not have
    #[arg(long, conflicts_with = "watch")]
    without_journals: bool,
}

impl Args {
    pub(crate) fn run(self, config: &Config) -> Result<(), Failure> {
        let how = match (self.watch, self.without_journals) {
            (true, _) => Drain::Watch,
            (_, true) => Drain::WithoutJournals,
            _ => Drain::Once,
        };
        let drained = drain(config, how).wait()?;
        Ok(output::line(format_args!("closed={} running={}", drained.closed, drained.running))?)
    }
}
