//! Settings, from a TOML file and the environment. `config/node.toml` explains each one.

mod board;
mod bounds;
pub(crate) mod faults;
mod mail;
mod mistake;
mod schedule;
mod serve;
mod tiers;
mod url;
mod write_back;

use std::{collections::BTreeMap, env, fs, io, path::Path, str::FromStr, time::Duration};

use serde::Deserialize;

pub(crate) use self::faults::{Fault, Faults};
pub use self::{
    board::{BoardConfig, Grade, Operator, Order, Ties},
    bounds::Bounds,
    mail::MailConfig,
    schedule::Schedule,
    serve::ServeConfig,
    tiers::TiersConfig,
    url::ServerUrl,
    write_back::WriteBackConfig,
};
use crate::error::{Error, Result};

/// The longest name of a realm or a board.
const MAX_NAME_BYTES: usize = 48;

/// The settings of a node.
///
/// The default is the starter game, embedded on `gamenode.db` in the current folder.
#[derive(Clone, Debug, PartialEq, Deserialize)]
#[serde(default, deny_unknown_fields)]
#[non_exhaustive]
pub struct Config {
    /// One game or zone: the prefix of its Redis keys.
    pub realm: String,
    /// `mysql://user:password@host:port/database` or `sqlite://path`.
    pub database_url: ServerUrl,
    /// `redis://host:port`. Without it, every update waits for SQL.
    pub redis_url: Option<ServerUrl>,
    /// Threads that run the players' updates. 0 is half of the machine's cores.
    pub threads: u8,
    /// When changes reach SQL.
    pub write_back: WriteBackConfig,
    /// When the node refuses work.
    pub limits: LimitsConfig,
    /// When players move between tiers.
    pub tiers: TiersConfig,
    /// How much mail may wait.
    pub mail: MailConfig,
    /// The listener of `gamenode serve`, or of a linking server that starts one.
    pub serve: ServeConfig,
    /// The root tables, by name.
    pub roots: BTreeMap<String, RootConfig>,
    /// The boards, by name.
    pub boards: BTreeMap<String, BoardConfig>,
}

/// When the node refuses work.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize)]
#[serde(default, deny_unknown_fields)]
#[non_exhaustive]
pub struct LimitsConfig {
    /// Updates that have been submitted and not yet answered.
    pub updates_in_flight: u32,
    /// Changes that SQL does not have yet, in mebibytes.
    pub backlog_mib: u32,
    /// How long the key of an update that runs once is remembered.
    #[serde(with = "humantime_serde")]
    pub once_keys_last: Duration,
}

/// Those columns of a root table that the node gives a meaning to.
#[derive(Clone, Debug, PartialEq, Eq, Deserialize)]
#[serde(deny_unknown_fields)]
#[non_exhaustive]
pub struct RootConfig {
    /// The primary key.
    #[serde(default = "RootConfig::default_id")]
    pub id: String,
    /// The unique text that a player signs in with.
    pub account: Option<String>,
    /// The name that boards show.
    pub nickname: Option<String>,
    /// A date, or seconds since 1970. It says who is active in a database that is new to the node.
    pub last_login: Option<String>,
    /// His other tables, for a node without the game's struct. `TABLE.COLUMN` names the column
    /// with his id where no foreign key does.
    #[serde(default)]
    pub tables: Vec<String>,
}

impl Config {
    /// Reads the file that `GAMENODE_CONFIG` names, if it is set, and then the URLs in
    /// `GAMENODE_DATABASE_URL` and `GAMENODE_REDIS_URL`.
    pub fn from_env() -> Result<Self> {
        match env::var_os("GAMENODE_CONFIG").filter(|path| !path.is_empty()) {
            Some(path) => Self::load(path),
            None => Self::default().with_env_urls(),
        }
    }

    /// Reads a TOML file, and then the URLs in `GAMENODE_DATABASE_URL` and `GAMENODE_REDIS_URL`.
    pub fn load(path: impl AsRef<Path>) -> Result<Self> {
        let path = path.as_ref();
        let text = fs::read_to_string(path).map_err(|error| {
            let cure = match error.kind() {
                io::ErrorKind::InvalidData => "save the file as UTF-8, which TOML requires",
                _ => "check the path",
            };
            let path = path.display();
            Error::invalid(format_args!("cannot read the settings in {path}: {error}; {cure}"))
        })?;
        text.parse::<Self>().map_err(|error| error.during(path.display()))?.with_env_urls()
    }

    /// The default settings on the SQLite file at `path`, whatever the environment says.
    pub fn embedded(path: impl AsRef<Path>) -> Self {
        Self { database_url: ServerUrl::sqlite(path.as_ref()), ..Self::default() }
    }

    fn with_env_urls(mut self) -> Result<Self> {
        if let Some(url) = env_url("GAMENODE_DATABASE_URL")? {
            self.database_url = url;
        }
        self.redis_url = env_url("GAMENODE_REDIS_URL")?.or(self.redis_url);
        Ok(self)
    }

    /// Refuses settings that cannot work. The fields are public, so a start checks them again.
    pub(crate) fn check(&self) -> Result<()> {
        check_name("realm", &self.realm)?;
        self.write_back.check()?;
        if self.limits.updates_in_flight == 0 || self.limits.backlog_mib == 0 {
            return Err(Error::invalid("a value under [limits] must be at least 1"));
        }
        TiersConfig::check_time("limits.once_keys_last", self.limits.once_keys_last)?;
        self.tiers.check()?;
        self.mail.check()?;
        self.serve.check()?;
        for (name, root) in &self.roots {
            root.check().map_err(|error| error.during(format_args!("[roots.{name}]")))?;
        }
        self.boards.iter().try_for_each(|(name, board)| {
            check_name("board", name)?;
            board.check().map_err(|error| error.during(format_args!("[boards.{name}]")))
        })
    }
}

/// Parses the text of a TOML file. The environment plays no part.
impl FromStr for Config {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self> {
        let config: Self = toml::from_str(text).map_err(|error| mistake::explain(text, &error))?;
        config.check()?;
        Ok(config)
    }
}

fn env_url(variable: &str) -> Result<Option<ServerUrl>> {
    let value = env::var_os(variable).filter(|value| !value.is_empty());
    let url = value.map(|value| value.to_string_lossy().parse::<ServerUrl>());
    url.transpose().map_err(|error| error.during(variable))
}

/// These names become parts of Redis keys, where a colon or a brace would change the meaning.
fn check_name(what: &str, name: &str) -> Result<()> {
    let plain = name.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"_-.".contains(&byte));
    if plain && (1..=MAX_NAME_BYTES).contains(&name.len()) {
        return Ok(());
    }
    Err(Error::invalid(format_args!(
        "the {what} name {:?} must be 1 to {MAX_NAME_BYTES} ASCII letters, digits, `_`, `-` or `.`",
        url::redact(name)
    )))
}

impl Default for Config {
    fn default() -> Self {
        let player = RootConfig {
            id: RootConfig::default_id(),
            account: Some("account".into()),
            nickname: Some("nickname".into()),
            last_login: None,
            tables: vec!["item".into()],
        };
        Self {
            realm: "game".into(),
            database_url: ServerUrl::sqlite(Path::new("gamenode.db")),
            redis_url: None,
            threads: 0,
            write_back: WriteBackConfig::default(),
            limits: LimitsConfig::default(),
            tiers: TiersConfig::default(),
            mail: MailConfig::default(),
            serve: ServeConfig::default(),
            roots: [("player".into(), player)].into(),
            boards: board::starter_boards(),
        }
    }
}

impl Default for LimitsConfig {
    fn default() -> Self {
        Self {
            updates_in_flight: 65_536,
            backlog_mib: 256,
            once_keys_last: Duration::from_secs(86_400),
        }
    }
}

impl RootConfig {
    fn default_id() -> String {
        "id".into()
    }

    fn check(&self) -> Result<()> {
        let columns = [&self.account, &self.nickname, &self.last_login].into_iter().flatten();
        if columns.chain([&self.id]).chain(&self.tables).any(String::is_empty) {
            return Err(Error::invalid("a name is empty; fill it in, or leave it out"));
        }
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn complaint(text: &str) -> String {
        text.parse::<Config>().unwrap_err().to_string()
    }

    #[test]
    fn the_commented_file_shows_the_defaults() {
        assert_eq!(include_str!("../../config/node.toml").parse(), Ok(Config::default()));
    }

    #[test]
    fn a_mistyped_key_is_named_with_its_line_and_the_right_ones() {
        let message = complaint("realm = 'a'\n[write_back]\nquiet_dealy = '1s'");
        for part in ["line 3", "quiet_dealy", "quiet_delay"] {
            assert!(message.contains(part), "{message}");
        }
    }

    #[test]
    fn a_character_that_only_looks_like_toml_is_named() {
        for (line, code) in [
            ("realm\u{a0}= 'a'", "U+00A0"),
            ("realm = “a”", "U+201C"),
            ("realm ＝ 'a'", "U+FF1D"),
            ("\u{3000}realm = 'a'", "U+3000"),
        ] {
            let message = complaint(&format!("threads = 1\n{line}\n"));
            assert!(message.contains("line 2") && message.contains(code), "{message}");
        }
        for innocent in ["realm = # “a”", "threads = '“1”'"] {
            assert!(!complaint(innocent).contains("U+"), "{innocent}");
        }
    }

    #[test]
    fn a_number_in_quotes_and_an_empty_name_are_told_the_cure() {
        assert!(complaint("threads = '2'").contains("without quotes"));
        assert!(!complaint("threads = 'two'").contains("without quotes"));
        assert!(complaint("[roots.a]\nnickname = ''").contains("[roots.a]: a name is empty"));
    }

    #[test]
    fn no_mistake_shows_a_password() {
        for text in [
            "databse_url = 'mysql://game:hunter2@localhost/game'",
            "database_url = mysql://game:hunter2@localhost/game",
            "database_url = 'game:hunter2@localhost/game'",
            "database_url = 'mysql://game:hunter2/#x@localhost/game'",
            "limits = 'mysql://game:hunter2@localhost/game'",
            "threads = 'redis://:a b\"hunter2@localhost'",
            "realm = 'redis://:hunter2@localhost'",
        ] {
            assert!(!complaint(text).contains("hunter2"), "{text}");
        }
        let config: Config = "redis_url = 'redis://:hunter2@localhost'".parse().unwrap();
        assert!(!format!("{config:?}").contains("hunter2"));
    }

    #[test]
    fn a_file_from_windows_is_read_or_told_its_encoding() {
        let file = tempfile::NamedTempFile::new().unwrap();
        let text = "\u{feff}realm = 'a'\r\n";
        fs::write(&file, text).unwrap();
        assert_eq!(Config::load(&file).unwrap().realm, "a");
        fs::write(&file, text.encode_utf16().flat_map(u16::to_le_bytes).collect::<Vec<_>>())
            .unwrap();
        assert!(Config::load(&file).unwrap_err().to_string().contains("save the file as UTF-8"));
    }

    #[test]
    fn a_name_that_would_change_a_redis_key_is_refused() {
        assert!(complaint("realm = 'a:b'").contains("realm name"));
        assert!(complaint("[boards.'{x}']").contains("board name"));
    }
}
