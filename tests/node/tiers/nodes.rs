//! Two nodes hand players to each other.

use std::thread;

use gamenode::{ErrorKind, LoginEnd, Tier, starter::Hero};

use super::{DAY, MINUTE, gold, populate};
use crate::realm::Realm;

#[test]
fn a_second_login_takes_the_player_with_every_update_and_a_mere_update_does_not() {
    for with_redis in [true, false] {
        let mut realm = Realm::with_servers();
        realm.config.redis_url.take_if(|_| !with_redis);
        realm.config.write_back.quiet_delay = 10 * MINUTE;
        realm.config.write_back.max_delay = 10 * MINUTE;
        let [here, there] = [(); 2].map(|()| realm.start().players::<Hero>());
        populate(&here, 2);
        let first = here.login(1).wait().unwrap();
        first.update(|hero| hero.profile.gold = 50).wait().unwrap();

        assert_eq!(there.tier(1).wait().unwrap(), Tier::Online);
        assert_eq!(there.census().wait().unwrap().online, 1);
        assert_eq!(there.promote([1], DAY).wait().unwrap() + there.demote([1]).wait().unwrap(), 0);
        let refused = there.update(1, |hero, _| hero.profile.gold = 0).wait().unwrap_err();
        assert_eq!((refused.kind(), first.end_reason()), (ErrorKind::Conflict, None));

        let second = there.login(1).wait().unwrap();
        assert_eq!((gold(&second), first.end_reason()), (50, Some(LoginEnd::SecondLogin)));
        assert_eq!(first.update(|_| ()).wait().unwrap_err().kind(), ErrorKind::Closed);

        for players in [&here, &there, &here] {
            players.update(2, |hero, _| hero.profile.gold += 10).wait().unwrap();
        }
        assert_eq!(gold(&there.login(2).wait().unwrap()), 32);
    }
}

#[test]
fn two_nodes_that_race_for_new_players_lose_no_update() {
    const PLAYERS: i64 = 300;
    const ROUNDS: i64 = 3;
    let realm = Realm::with_servers();
    let nodes = [(); 2].map(|()| realm.start());
    populate(&nodes[0].players(), PLAYERS);
    thread::scope(|scope| {
        for (node, step) in nodes.iter().zip([1, 7]) {
            scope.spawn(move || {
                let players = node.players::<Hero>();
                let pay =
                    |id| players.update(id * step % PLAYERS + 1, |hero, _| hero.profile.gold += 1);
                for _ in 0..ROUNDS {
                    for paid in Vec::from_iter((0..PLAYERS).map(pay)) {
                        paid.wait().unwrap();
                    }
                }
            });
        }
    });
    nodes.iter().for_each(|node| node.shutdown().wait().unwrap());
    assert_eq!(realm.query::<i64>("SELECT DISTINCT gold - id FROM player"), [2 * ROUNDS]);
}

#[test]
fn a_login_waits_until_a_dead_holders_journal_is_applied() {
    let mut realm = Realm::with_servers();
    realm.config.write_back.quiet_delay = 10 * MINUTE;
    realm.config.write_back.max_delay = 10 * MINUTE;
    let [doomed, survivor] = [(); 2].map(|()| realm.start().players::<Hero>());
    populate(&doomed, 1);
    let ada = doomed.login(1).wait().unwrap();
    ada.update(|hero| hero.profile.gold = 50).wait().unwrap();
    drop((ada, doomed));
    assert_eq!(gold(&survivor.login(1).wait().unwrap()), 50);
}
