//! A guild is a root like a player, whose id may also be a player's.

use gamenode::{Command, LoginEnd, Privacy, Tx, testkit::eventually};
use serde::{Deserialize, Serialize};
use serde_json::json;

use super::*;

#[derive(Serialize, Deserialize)]
struct Donation {
    knight: PlayerId,
    gold: i64,
}

impl Command for Donation {
    const NAME: &str = "donation";
    type Target = Guild;
    type Reply = i64;

    fn apply(self, guild: &mut Guild, _: &mut Tx<'_>) -> Result<i64, Error> {
        let Self { knight, gold } = self;
        let before = guild.donors.get(knight).map_or(0, |donor| donor.gold);
        guild.donors.insert(donor::Model { guild: 0, knight, gold: before + gold });
        guild.hall.gold += gold;
        Ok(guild.hall.gold)
    }
}

fn start(realm: &Realm) -> Node {
    game(realm).command::<Donation>().start().wait().unwrap()
}

/// Gives a coin to guild 1.
fn donate(knight: &Player<Knight>) -> Pending<()> {
    knight.update_with(|knight, tx| {
        knight.profile.gold -= 1;
        tx.send(1, Donation { knight: knight.profile.id, gold: 1 }).map(drop)
    })
}

fn ranked(node: &Node, board: &str) -> Vec<(PlayerId, f64)> {
    let places = node.board(board).unwrap().places(0, 10).wait().unwrap();
    places.iter().map(|place| (place.id, place.score)).collect()
}

#[test]
fn members_on_two_nodes_donate_by_mail_while_the_guild_moves_and_its_node_crashes() {
    Realm::in_each_mode(|realm| {
        let ([east, west], doomed) = ([(); 2].map(|()| start(&realm)), start(&realm));
        populate(&east, 2);
        let knights = [login(&east, 1), login(&west, 2)];
        let donate_ten_each = || {
            let calls = Vec::from_iter(knights.iter().cycle().take(20).map(donate));
            calls.into_iter().for_each(|call| call.wait().unwrap());
        };
        donate_ten_each();
        let hall = doomed.players::<Guild>().login(1).wait().unwrap();
        donate_ten_each();
        eventually(|| hall.read(|guild| guild.hall.gold) == 40);
        let trade = east.trade((&knights[0], east.players::<Guild>().party(1)), |_| ());
        assert_refused(trade, ErrorKind::Conflict, "guild 1 is logged in on another node");
        donate_ten_each();
        drop((hall, doomed));

        donate_ten_each();
        let hall = west.players::<Guild>().login(1).wait().unwrap();
        eventually(|| hall.read(|guild| guild.hall.gold) == 80);
        assert_eq!(east.mail().ask(1, Donation { knight: 1, gold: 5 }).wait(), Ok(85));
        eventually(|| ranked(&east, "vaults") == [(1, 85.0), (2, 0.0)]);
        [east, west].iter().for_each(|node| node.shutdown().wait().unwrap());
        assert_eq!(realm.query::<i64>("SELECT gold FROM donor ORDER BY knight"), [45, 40]);
        assert_eq!(realm.query::<i64>("SELECT gold FROM player"), [PURSE - 40; 2]);
    });
}

#[test]
fn a_guild_is_exported_and_erased_apart_from_the_knight_with_its_id() {
    Realm::in_each_mode(|realm| {
        let node = start(&realm);
        populate(&node, 1);
        let (ada, hall) = (login(&node, 1), node.players::<Guild>().login(1).wait().unwrap());
        let bought = node.trade_with((&ada, &hall), |_, [ada, hall]| {
            ada.once("key", |tx| tx.claim_receipt("ada's"))?;
            hall.once("key", |tx| tx.claim_receipt("the hall's"))
        });
        bought.wait().unwrap();
        assert_eq!(node.mail().ask(1, Donation { knight: 1, gold: 5 }).wait(), Ok(5));
        for board in ["purses", "vaults"] {
            node.board(board).unwrap().close_season().wait().unwrap();
        }
        node.flush().wait().unwrap();

        let privacy = Privacy::open(&realm.config).wait().unwrap();
        let [knight, guild] = ["player", "guild"].map(|root| privacy.export(root, 1).wait());
        let guild = guild.unwrap();
        assert_eq!(guild["guild"], json!([{ "id": 1, "name": "guild1", "gold": 5 }]));
        assert_eq!(guild["donor"], json!([{ "guild": 1, "knight": 1, "gold": 5 }]));
        for table in ["gamenode_mail", "gamenode_once", "gamenode_receipts", "game_standing"] {
            assert_eq!(guild[table].as_array().unwrap().len(), 1, "{table}");
        }
        assert_eq!((guild.get("player"), guild.get("sword")), (None, None));

        privacy.erase("guild", 1).wait().unwrap();
        assert_eq!((hall.end_reason(), ada.end_reason()), (Some(LoginEnd::Evicted), None));
        assert_eq!(privacy.export("player", 1).wait(), knight);
        assert_refused(privacy.export("guild", 1), ErrorKind::NotFound, "no guild 1");
        let trade = node.trade((&ada, node.players::<Guild>().party(1)), |_| ());
        assert_refused(trade, ErrorKind::NotFound, "no guild 1");
        assert_eq!(realm.query::<i64>("SELECT COUNT(*) FROM donor"), [0]);
        eventually(|| ranked(&node, "vaults").iter().all(|(id, _)| *id != 1));
        let past = node.board("vaults").unwrap().season(1).places(0, 10).wait().unwrap();
        assert_eq!(Vec::from_iter(past.iter().map(|place| (place.rank, place.id))), [(2, 2)]);
    });
}
