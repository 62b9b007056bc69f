//! Where the command finds the game's settings.

use std::path::PathBuf;

use gamenode::Config;

#[derive(clap::Args)]
pub(crate) struct Settings {
    /// The game's settings [default: the file in GAMENODE_CONFIG, else the starter game on
    /// ./gamenode.db]
    #[arg(long, global = true, value_name = "FILE", display_order = 100)]
    config: Option<PathBuf>,
}

impl Settings {
    /// Reads them. The URLs in the environment win over the file, as they do for a node.
    pub(crate) fn load(&self) -> gamenode::Result<Config> {
        self.config.as_ref().map_or_else(Config::from_env, Config::load)
    }
}
