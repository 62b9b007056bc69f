//! The player's struct, and the files that are written once and then belong to the game.

use itertools::Itertools;
use sea_orm::ColumnType;

use super::fields::{Entity, Field};
use crate::config::ServerUrl;

const ACCOUNT_COLUMNS: &[&str] =
    &["account", "accountname", "login", "username", "email", "openid"];
const NICKNAME_COLUMNS: &[&str] = &["nickname", "nick", "displayname", "name", "charname"];
const LAST_LOGIN_COLUMNS: &[&str] =
    &["lastlogin", "lastloginat", "lastlogintime", "lastseen", "lastseenat", "lastonline"];

pub(super) fn state(name: &str, entities: &[Entity]) -> String {
    let mut fields = String::new();
    for (index, entity) in entities.iter().enumerate() {
        let (module, table) = (&entity.module, &entity.table);
        let mut part = format!("entities::{module}::Model");
        if index > 0 {
            let owner = entity.owner_column();
            fields += &format!("    #[gamenode(owner = {owner:?})]\n");
            let holder = if table.has_one_row() { "Option" } else { "gamenode::Rows" };
            part = format!("{holder}<{part}>");
        }
        fields += &format!("    pub {module}: {part},\n");
    }
    format!(
        "use super::entities;\n\n\
         /// Everything that is stored about one player.\n\
         #[derive(Clone, Debug, Default, PartialEq, gamenode::PlayerState)]\n\
         pub struct {name} {{\n{fields}}}\n"
    )
}

pub(super) fn module(name: &str) -> String {
    format!(
        "//! The game's players. `gamenode generate` leaves this file alone, so put your own code here.\n\n\
         pub mod entities;\n\
         mod state;\n\n\
         pub use state::{name};\n\n\
         impl {name} {{}}\n"
    )
}

pub(super) fn settings(database: &ServerUrl, entities: &[Entity]) -> String {
    let (root, info) = (&entities[0], &entities[0].table.info);
    let listed = |entity: &Entity| {
        toml_text(&format!("{}.{}", entity.table.info.name, entity.owner_column()))
    };
    let is_text = |field: &Field| matches!(field.orm_type, ColumnType::String(_));
    let is_unique = |field: &Field| info.unique_keys.contains(&vec![field.column.to_lowercase()]);
    let is_date =
        |field: &Field| matches!(field.orm_type, ColumnType::DateTime | ColumnType::Timestamp);
    let guess = |key: &str, names: &[&str], fits: &dyn Fn(&Field) -> bool| {
        let named = |name: &&str| {
            root.fields.iter().find(|field| field.name.replace('_', "") == *name && fits(field))
        };
        match names.iter().find_map(named) {
            Some(field) => format!("{key} = {}", toml_text(&field.column)),
            None => format!("# {key} = \"{key}\""),
        }
    };
    format!(
        "# The settings of the game's nodes. `gamenode generate` leaves this file alone.\n\
         # gamenode's own config/node.toml explains every setting.\n\n\
         # The prefix of the game's Redis keys.\n\
         realm = \"game\"\n\n\
         # Any password is left out: put the whole URL in GAMENODE_DATABASE_URL, which wins.\n\
         database_url = {url}\n\n\
         # Without Redis, every update waits for SQL. GAMENODE_REDIS_URL wins.\n\
         # redis_url = \"redis://127.0.0.1:6379\"\n\n\
         [roots.{table}]\n\
         id = {id}\n\
         # The unique text that a player signs in with.\n\
         {account}\n\
         # The name that boards show.\n\
         {nickname}\n\
         # A date, or seconds since 1970. It says who is active when the node first starts.\n\
         {last_login}\n\
         # His other tables and their owner columns, for commands such as `gamenode serve`.\n\
         tables = [{tables}]\n\n\
         [boards]\n\
         # level = {{ score = {score} }}\n",
        url = toml_text(&database.without_password()),
        table = toml_text(&info.name),
        id = toml_text(root.owner_column()),
        account = guess("account", ACCOUNT_COLUMNS, &|field| is_text(field) && is_unique(field)),
        nickname = guess("nickname", NICKNAME_COLUMNS, &is_text),
        last_login = guess("last_login", LAST_LOGIN_COLUMNS, &is_date),
        tables = entities[1..].iter().map(listed).format(", "),
        score = toml_text(&format!("{}.level", info.name)),
    )
}

/// A JSON string is a TOML string too.
fn toml_text(text: &str) -> String {
    sea_orm::prelude::Json::from(text).to_string()
}
