//! The logic server: one method for each request that a client can make.

use gamenode::{Config, Node, Player, PlayerId, Rows, starter::Hero};

use crate::{
    rules::{Donation, GameResult, Gift, give_item, pay, take_item},
    tables::{Guild, draw, guild},
};

const DRAW_PRICE: u32 = 100;
const GOLD_PER_PURCHASE: i64 = 1000;
const FIRST_PRIZE: u32 = 600;

pub(crate) struct Server {
    pub(crate) node: Node,
}

impl Server {
    pub(crate) async fn start(config: Config) -> GameResult<Self> {
        let node = Node::builder(config)
            .players::<Hero>()
            .players::<Guild>()
            .log::<Hero, draw::Model>("hero")
            .command::<Gift>()
            .command::<Donation>()
            .create_tables();
        Ok(Self { node: node.start().await? })
    }

    /// Signs him up if the account is new.
    pub(crate) async fn log_in(&self, account: &str, name: &str) -> GameResult<Player<Hero>> {
        let newcomer = Hero::new(account, name);
        Ok(self.node.players().login_or_create(account, || newcomer).await?)
    }

    /// For a receipt that the store has verified. His own retry succeeds and adds nothing, and
    /// anybody else is refused.
    pub(crate) async fn buy_gold(&self, hero: &Player<Hero>, receipt: &str) -> GameResult<()> {
        let receipt = receipt.to_owned();
        let bought = hero.update_with(move |hero, tx| {
            tx.once(&receipt, |tx| {
                hero.profile.gold += GOLD_PER_PURCHASE;
                tx.claim_receipt(&receipt)
            })
        });
        Ok(bought.await?)
    }

    /// Draws an item. A client that repeats a request gets the same item, and pays once.
    pub(crate) async fn gacha(&self, hero: &Player<Hero>, request: u64) -> GameResult<i32> {
        hero.update_with(move |hero, tx| {
            tx.once(format!("gacha {request}"), |tx| {
                let item_id = fastrand::i32(1..=20);
                pay(hero, DRAW_PRICE)?;
                give_item(hero, item_id);
                tx.log(draw::Model { item_id, ..Default::default() })?;
                Ok(item_id)
            })
        })
        .await
    }

    /// Each sort of item that he has, with how many.
    pub(crate) fn inventory(&self, hero: &Player<Hero>) -> Vec<(i32, i64)> {
        hero.read(|hero| hero.items.iter().map(|stack| (stack.item_id, stack.count)).collect())
    }

    pub(crate) async fn sell(
        &self,
        (seller, buyer): (&Player<Hero>, &Player<Hero>),
        item_id: i32,
        price: u32,
    ) -> GameResult<()> {
        let trade = self.node.trade((seller, buyer), move |(seller, buyer)| {
            take_item(seller, item_id)?;
            give_item(buyer, item_id);
            seller.profile.gold += i64::from(price);
            pay(buyer, price)
        });
        trade.await
    }

    /// The gold leaves him and enters the mail in one change.
    pub(crate) async fn gift(&self, hero: &Player<Hero>, to: &str, gold: u32) -> GameResult<()> {
        let friend = self.node.players::<Hero>().find(to).await?;
        hero.update_with(move |hero, tx| {
            tx.send(friend, Gift { gold })?;
            pay(hero, gold)
        })
        .await
    }

    pub(crate) async fn found_guild(&self, name: &str) -> GameResult<PlayerId> {
        let hall = guild::Model { name: name.into(), ..Default::default() };
        Ok(self.node.players().create(Guild { hall, members: Rows::new() }).await?)
    }

    /// Returns the guild's treasury.
    pub(crate) async fn donate(
        &self,
        hero: &Player<Hero>,
        to: PlayerId,
        gold: u32,
    ) -> GameResult<i64> {
        // A letter that is part of an update is not checked for its target.
        self.node.players::<Guild>().look(to, |_| ()).await?;
        let sent = hero.update_with(move |hero, tx| -> GameResult<_> {
            pay(hero, gold)?;
            Ok(tx.send(to, Donation { from: hero.profile.id, gold })?)
        });
        Ok(self.node.mail().reply(&sent.await?).await?)
    }

    /// Returns his rank in this week's arena.
    pub(crate) async fn fight(&self, hero: &Player<Hero>, points: u32) -> GameResult<Option<u64>> {
        hero.submit("arena", points).await?;
        Ok(self.node.board("arena")?.entry(hero.id()).await?.rank)
    }

    /// Pays everybody of a closed season once. After a crash, simply run it again.
    pub(crate) async fn pay_arena(&self, season: u32) -> GameResult<()> {
        let (mail, key) = (self.node.mail(), format!("arena {season}"));
        let mut walk = self.node.board("arena")?.season(season).resume_walk("rewards");
        loop {
            let page = walk.next_page().await?;
            if page.is_empty() {
                return Ok(());
            }
            let letters = page.iter().filter_map(|entry| {
                let gold = FIRST_PRIZE / u32::try_from(entry.rank?).ok()?;
                Some(mail.send_once(entry.id, &key, Gift { gold }))
            });
            // Sending the whole page before waiting lets it share a transaction.
            for sent in letters.collect::<Vec<_>>() {
                sent.await?;
            }
        }
    }
}
