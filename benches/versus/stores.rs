//! The two kinds of realm that the surveys cover.

use gamenode::Config;
use tempfile::TempDir;

use crate::harness::Servers;

/// An empty SQLite file, or an empty MySQL with Redis.
pub(crate) struct Stores {
    pub(crate) folder: TempDir,
    pub(crate) servers: Option<Servers>,
}

impl Stores {
    pub(crate) const KINDS: [&str; 2] = ["embedded", "mysql"];

    pub(crate) fn start(kind: &str) -> Self {
        let servers = (kind == "mysql").then(Servers::start);
        Self { folder: tempfile::tempdir().unwrap(), servers }
    }

    /// The default settings, on these stores.
    pub(crate) fn config(&self) -> Config {
        let embedded = || Config::embedded(self.folder.path().join("game.db"));
        self.servers.as_ref().map_or_else(embedded, Servers::config)
    }

    pub(crate) fn database_url(&self) -> String {
        match &self.servers {
            Some(servers) => servers.mysql.url(),
            None => format!("sqlite://{}", self.folder.path().join("game.db").display()),
        }
    }
}
