//! Two nodes hand players to each other.

use std::{thread, time::Duration};

use gamenode::{
    ErrorKind, LoginEnd, Tier,
    starter::Hero,
    testkit::{Fault, TestNode},
};

use super::{DAY, MINUTE, gold, populate, settles};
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

#[test]
fn a_login_gives_up_on_a_dead_holder_whose_journal_is_out_of_reach() {
    let mut realm = Realm::with_redis();
    realm.config.write_back.quiet_delay = 10 * MINUTE;
    realm.config.write_back.max_delay = 10 * MINUTE;
    realm.config.tiers.handover_timeout = Duration::from_secs(1);
    let [doomed, survivor] = [(); 2].map(|()| realm.start().players::<Hero>());
    populate(&doomed, 2);
    let ada = doomed.login(1).wait().unwrap();
    ada.update(|hero| hero.profile.gold = 50).wait().unwrap();
    let redis = realm.redis.as_mut().unwrap();
    redis.cli(&["SAVE"]);
    redis.kill();
    drop((ada, doomed));

    let error = survivor.login(1).wait().unwrap_err();
    assert!(error.is_retryable() && error.to_string().contains("does not answer"), "{error}");
    assert_eq!(gold(&survivor.login(2).wait().unwrap()), 2);
    redis.restart();
    settles(|| survivor.login(1).wait().ok().map(|ada| gold(&ada)), Some(50), "the login");
}

#[test]
fn a_claim_whose_commit_is_in_doubt_fails_and_leaves_the_player_free() {
    for fault in [Fault::CommitsUnconfirmed, Fault::CommitsLost] {
        let node = TestNode::of::<Hero>();
        let (other, players) = (node.second(), node.players::<Hero>());
        populate(&players, 2);
        node.fail(fault);
        let (login, update) =
            (players.login(1), players.update(2, |hero, _| hero.profile.gold = 0));
        for error in [login.wait().unwrap_err(), update.wait().unwrap_err()] {
            assert_eq!(error.kind(), ErrorKind::Unavailable, "{fault:?}");
        }
        node.heal();

        // A node that has no actor for him would never answer the request to let go.
        assert_eq!(gold(&other.players().login(1).wait().unwrap()), 1);
        settles(|| players.login(2).wait().ok().map(|bo| gold(&bo)), Some(2), "the login");
        let refused = other.players::<Hero>().update(2, |_, _| ()).wait().unwrap_err();
        assert_eq!(refused.kind(), ErrorKind::Conflict, "no late release has freed him");
    }
}

#[test]
fn a_login_takes_over_a_borrowed_player_and_counts_as_his_activity() {
    let realm = Realm::with_redis();
    let (node, other) = (realm.start(), realm.start().players::<Hero>());
    let players = node.players::<Hero>();
    populate(&players, 1);
    // The login is in his mailbox before the update is over.
    let (asked, login) = std::sync::mpsc::channel();
    let same_players = players.clone();
    let update = players.update(1, move |hero, _| {
        hero.profile.gold = 50;
        asked.send(same_players.login(1)).unwrap();
    });
    let ada = login.recv().unwrap().wait().unwrap();
    assert_eq!((update.wait(), gold(&ada)), (Ok(()), 50));
    node.flush().wait().unwrap();
    assert_eq!(other.update(1, |_, _| ()).wait().unwrap_err().kind(), ErrorKind::Conflict);
    ada.update(|hero| hero.profile.gold += 1).wait().unwrap();

    let noted = "SELECT COUNT(*) FROM gamenode_presence WHERE active_until > unixepoch()";
    settles(|| realm.query::<i64>(noted), vec![1], "the note of his login");
    drop((ada, players, node));
    settles(|| other.tier(1).wait().unwrap(), Tier::Active, "his tier after a crash");
    assert_eq!(gold(&other.login(1).wait().unwrap()), 51);
}
