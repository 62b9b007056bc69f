//! A small RPG logic server on tokio, and two players who use all of it.
//!
//! `cargo run --example rpg`. It plays on a temporary SQLite file.

mod rules;
mod server;
mod tables;

use std::error::Error;

use gamenode::{Config, Player, starter::Hero};

use self::{rules::GameError, server::Server};

const SETTINGS: &str = r#"
[roots.player]
account = "account"
nickname = "nickname"

[roots.guild]
nickname = "name"

[boards.arena]
root = "player"
operator = "add"
seasons = { cron = "0 4 * * MON" }
"#;

#[tokio::main]
async fn main() -> Result<(), Box<dyn Error>> {
    let (folder, mut config) = (tempfile::tempdir()?, SETTINGS.parse::<Config>()?);
    config.database_url = Config::embedded(folder.path().join("rpg.db")).database_url;
    let server = Server::start(config).await?;
    let gold = |hero: &Player<Hero>| hero.read(|hero| hero.profile.gold);

    let ada = server.log_in("ada@example.com", "Ada").await?;
    let bo = server.log_in("bo@example.com", "Bo").await?;
    server.buy_gold(&ada, "receipt-1").await?;
    server.buy_gold(&ada, "receipt-1").await?;
    let stolen = server.buy_gold(&bo, "receipt-1").await;
    assert!(stolen.is_err());
    println!("Ada bought {} gold, and her receipt was refused to Bo", gold(&ada));

    let item = server.gacha(&ada, 1).await?;
    assert_eq!(server.gacha(&ada, 1).await?, item);
    assert_eq!(server.sell((&ada, &bo), item, 300).await, Err(GameError::TooPoor));
    server.buy_gold(&bo, "receipt-2").await?;
    server.sell((&ada, &bo), item, 300).await?;
    assert_eq!((server.inventory(&ada), server.inventory(&bo)), (vec![], vec![(item, 1)]));
    println!("Ada drew item {item}, and sold it to Bo");

    let guild = server.found_guild("Night Owls").await?;
    server.donate(&ada, guild, 200).await?;
    println!("The guild has {} gold", server.donate(&bo, guild, 100).await?);

    server.fight(&bo, 25).await?;
    assert_eq!(server.fight(&ada, 40).await?, Some(1));
    bo.logout().await?;
    server.gift(&ada, "bo@example.com", 50).await?;
    // The week would end by itself.
    let season = server.node.board("arena")?.close_season().await?;
    server.pay_arena(season).await?;
    server.pay_arena(season).await?;
    server.node.flush().await?;

    let bo = server.log_in("bo@example.com", "Bo").await?;
    println!("Bo is back, and with a gift and the second prize has {} gold", gold(&bo));
    assert_eq!(gold(&bo), 1000 - 300 - 100 + 50 + 300);
    Ok(server.node.shutdown().await?)
}
