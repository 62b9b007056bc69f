//! Commands by mail, log tables, and exporting and erasing a player.

mod delivery;
mod logs;
mod privacy;
mod refusals;

use gamenode::{
    Command, Config, Error, ErrorKind, Node, NodeBuilder, PlayerId, Result, Tx, starter::Hero,
    testkit::TestNode,
};
use serde::{Deserialize, Serialize};

use crate::realm::Realm;

#[derive(Serialize, Deserialize)]
struct Gift(i64);

impl Command for Gift {
    const NAME: &str = "gift";
    type Target = Hero;
    type Reply = i64;

    fn apply(self, hero: &mut Hero, _: &mut Tx<'_>) -> Result<i64> {
        hero.profile.gold += self.0;
        Ok(hero.profile.gold)
    }
}

/// Fails unless it comes right after the step before it.
#[derive(Serialize, Deserialize)]
struct Step(i64);

impl Command for Step {
    const NAME: &str = "step";
    type Target = Hero;
    type Reply = ();

    fn apply(self, hero: &mut Hero, _: &mut Tx<'_>) -> Result<()> {
        hero.profile.exp += 1;
        let in_order = hero.profile.exp == self.0;
        if in_order { Ok(()) } else { Err(Error::new(ErrorKind::Conflict, "out of step")) }
    }
}

/// SQL must judge it.
#[derive(Serialize, Deserialize)]
struct NewAccount(String);

impl Command for NewAccount {
    const NAME: &str = "new account";
    type Target = Hero;
    type Reply = ();

    fn apply(self, hero: &mut Hero, _: &mut Tx<'_>) -> Result<()> {
        hero.profile.gold += 1000;
        assert!(!self.0.is_empty(), "no account");
        hero.profile.account = self.0;
        Ok(())
    }
}

fn game(builder: NodeBuilder) -> NodeBuilder {
    let builder = builder.players::<Hero>().log::<Hero, logs::purchase::Model>("buyer");
    builder.command::<Gift>().command::<Step>().command::<NewAccount>().create_tables()
}

fn test_node(settings: &str) -> TestNode {
    TestNode::start(settings.parse::<Config>().unwrap(), game)
}

fn start(realm: &Realm) -> Node {
    game(Node::builder(realm.config.clone())).start().wait().unwrap()
}

fn create(node: &Node, name: &str) -> PlayerId {
    node.players().create(Hero::new(name, name)).wait().unwrap()
}

fn gold_at_login(node: &Node, id: PlayerId) -> i64 {
    node.players::<Hero>().login(id).wait().unwrap().read(|hero| hero.profile.gold)
}

fn kind<T: std::fmt::Debug>(outcome: Result<T>) -> ErrorKind {
    outcome.unwrap_err().kind()
}
