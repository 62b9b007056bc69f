//! One change over several players and guilds.

use std::{
    sync::atomic::{AtomicBool, Ordering::Relaxed},
    thread,
};

use gamenode::{LoginEnd, Tier};

use super::*;

#[test]
fn a_trade_of_knights_and_a_guild_is_whole_after_a_crash() {
    Realm::in_each_mode(|mut realm| {
        defer_write_back(&mut realm);
        let node = start(&realm);
        populate(&node, 2);
        let ada = login(&node, 1);
        await_journal(&realm, &ada);
        let parties = (&ada, node.players::<Knight>().party(2), node.players::<Guild>().party(1));
        let trade = node.trade_with(parties, |(ada, bob, guild), [_, bob_tx, _]| {
            pay(ada, bob, 10);
            bob.swords.extend(ada.swords.remove(1));
            ada.profile.gold -= 5;
            guild.hall.gold += 5;
            guild.donors.insert(donor::Model { guild: 0, knight: 1, gold: 5 });
            bob_tx.submit("points", 7)
        });
        trade.wait().unwrap();
        let score = |node: &Node, board, id| {
            node.board(board).unwrap().place(id).wait().unwrap().unwrap().score
        };
        let scores = |node: &Node| {
            let places = [("purses", 1), ("purses", 2), ("vaults", 1), ("points", 2)];
            places.map(|(board, id)| score(node, board, id))
        };
        assert_eq!(scores(&node), [85.0, 110.0, 5.0, 7.0]);
        if realm.redis.is_some() {
            let stored = realm.query::<i64>("SELECT owner FROM sword WHERE id = 1");
            assert_eq!(stored, [1], "a row changes hands without waiting for SQL");
        }
        drop((ada, node));

        let node = start(&realm);
        assert_eq!(scores(&node), [85.0, 110.0, 5.0, 7.0]);
        assert_eq!(realm.query::<i64>("SELECT gold FROM player ORDER BY id"), [85, 110]);
        assert_eq!(realm.query::<i64>("SELECT owner FROM sword"), [2, 2]);
        let guild = node.players().look(1, |guild: &Guild| (guild.hall.gold, guild.donors.len()));
        assert_eq!(guild.wait().unwrap(), (5, 1));
    });
}

#[test]
fn a_row_that_changes_hands_keeps_the_columns_that_this_build_does_not_know() {
    Realm::in_each_mode(|mut realm| {
        defer_write_back(&mut realm);
        let node = start(&realm);
        populate(&node, 3);
        realm.execute("ALTER TABLE sword ADD shine BIGINT NOT NULL DEFAULT 0");
        realm.execute("UPDATE sword SET shine = id * 7");
        let ada = login(&node, 1);
        await_journal(&realm, &ada);
        let give = |sword: i64, parties: [PlayerId; 2], paid: bool| {
            let parties = parties.map(|id| node.players::<Knight>().party(id));
            let trade = node.trade_with(parties, move |[from, to], [tx, _]| {
                to.swords.extend(from.swords.remove(sword));
                if paid { tx.claim_receipt("GPA.1") } else { Ok(()) }
            });
            trade.wait().unwrap();
        };
        // SQL judges the first. Recovery coalesces the rest.
        give(3, [3, 2], true);
        give(1, [1, 2], false);
        give(1, [2, 3], false);
        give(2, [2, 1], false);
        give(2, [1, 2], false);
        drop((ada, node));

        start(&realm).shutdown().wait().unwrap();
        let stored = realm.query::<(i64, i64)>("SELECT owner, shine FROM sword ORDER BY id");
        assert_eq!(stored, [(3, 7), (2, 14), (2, 21)]);
    });
}

#[test]
fn a_column_that_the_game_did_not_change_is_not_rewritten() {
    Realm::in_each_mode(|realm| {
        let node = start(&realm);
        populate(&node, 2);
        let (ada, bob) = (login(&node, 1), login(&node, 2));
        realm.execute("UPDATE player SET exp = 9");
        ada.update(|ada| ada.profile.level = 2).wait().unwrap();
        node.trade([&ada, &bob], |[ada, bob]| pay(ada, bob, 1)).wait().unwrap();
        node.shutdown().wait().unwrap();
        let stored = realm.query::<(i64, i64)>("SELECT gold, exp FROM player ORDER BY id");
        assert_eq!(stored, [(99, 9), (101, 9)]);
    });
}

#[test]
fn a_trade_that_fails_in_any_way_changes_nobody_and_frees_everybody() {
    let realm = Realm::with_redis();
    let node = start(&realm);
    populate(&node, 3);
    let (knights, ada, old) = (node.players::<Knight>(), login(&node, 1), login(&node, 2));
    let bob = login(&node, 2);
    type Spoil = fn(&mut Knight) -> Result<(), Error>;
    let spoilers: [(Spoil, _, _); 5] = [
        (|_| Err(Error::new(ErrorKind::Conflict, "no deal")), ErrorKind::Conflict, "no deal"),
        (|_| panic!("a bug"), ErrorKind::Invalid, "a bug"),
        (
            |him| {
                him.profile.id = 9;
                Ok(())
            },
            ErrorKind::Invalid,
            "cannot change",
        ),
        (
            |him| {
                him.profile.account = "knight1".into();
                Ok(())
            },
            ErrorKind::Conflict,
            "taken",
        ),
        (
            |him| {
                him.swords.extend(knight(1).swords.remove(1));
                Ok(())
            },
            ErrorKind::Conflict,
            "taken",
        ),
    ];
    for (spoil, kind, words) in spoilers {
        for other in [bob.party(), knights.party(3)] {
            let trade = node.trade((&ada, other), move |(ada, other)| {
                pay(ada, other, 10);
                spoil(other)
            });
            assert_refused(trade, kind, words);
        }
    }
    let with = |other| node.trade([ada.party(), other], |[ada, other]| pay(ada, other, 10));
    assert_refused(with(knights.party(9)), ErrorKind::NotFound, "no player 9");
    assert_refused(with(knights.party(1)), ErrorKind::Invalid, "twice");
    assert_refused(with(old.party()), ErrorKind::Closed, "has ended");
    let crowd = Vec::from_iter((1..=257).map(|id| knights.party(id)));
    assert_refused(node.trade(crowd, |_| ()), ErrorKind::Invalid, "1 to 256 parties");

    assert_eq!([1, 2, 3].map(|id| gold(&node, id)), [PURSE; 3]);
    with(bob.party()).wait().unwrap();
    node.shutdown().wait().unwrap();
    assert_eq!(realm.query::<i64>("SELECT gold FROM player ORDER BY id"), [90, 110, 100]);
}

#[test]
fn a_game_loop_sees_its_updates_and_trades_run_in_the_order_submitted() {
    let realm = Realm::with_redis();
    let node = start(&realm);
    populate(&node, 3);
    let knights = [1, 2, 3].map(|id| login(&node, id));
    let count = |knight: &mut Knight| {
        knight.profile.exp += 1;
        knight.profile.exp
    };
    let (mut counts, mut calls) = ([0; 3], Vec::new());
    for number in 0..600 {
        let (a, b) = (number % 3, (number + 1 + number / 7 % 2) % 3);
        // A new name waits for SQL, so the calls after it queue.
        let name = (number % 41 < 2).then(|| format!("name {number}"));
        let rename = |knight: &mut Knight| name.map(|name| knight.profile.nickname = name);
        counts[a] += 1;
        calls.push(if number % 4 == 0 {
            let update = knights[a].update(move |a| (rename(a), count(a)).1);
            (update, counts[a])
        } else {
            counts[b] += 1;
            let trade = node.trade([&knights[a], &knights[b]], move |[a, b]| {
                rename(b);
                count(a) * 1000 + count(b)
            });
            (trade, counts[a] * 1000 + counts[b])
        });
    }
    let mut logout = knights[0].logout();
    while !calls.is_empty() {
        calls.retain_mut(|(call, expected)| {
            call.try_take().inspect(|result| assert_eq!(result, &Ok(*expected))).is_none()
        });
        thread::yield_now();
    }
    while logout.try_take().is_none() {
        thread::yield_now();
    }
    node.shutdown().wait().unwrap();
    let reasons = [0, 1].map(|index| knights[index].end_reason());
    assert_eq!(reasons, [Some(LoginEnd::LoggedOut), Some(LoginEnd::ShutDown)]);
}

#[test]
fn readers_never_see_half_of_a_trade() {
    let realm = Realm::with_redis();
    let node = start(&realm);
    populate(&node, 2);
    let (ada, bob, done) = (&login(&node, 1), &login(&node, 2), &AtomicBool::new(false));
    let (node, board) = (&node, &node.board("purses").unwrap());
    thread::scope(|scope| {
        for (first, second) in [(ada, bob), (bob, ada)] {
            scope.spawn(move || {
                while !done.load(Relaxed) {
                    let sum = first.read(|a| second.read(|b| a.profile.gold + b.profile.gold));
                    let places = board.places(0, 2).wait().unwrap();
                    assert_eq!((sum, places[0].score + places[1].score), (200, 200.0));
                    thread::yield_now();
                }
            });
        }
        let traders = [[ada, bob], [bob, ada]].map(|parties| {
            scope.spawn(move || {
                let trades = (0..1000).map(|_| node.trade(parties, |[a, b]| pay(a, b, 3)));
                Vec::from_iter(trades).into_iter().all(|trade| trade.wait().is_ok())
            })
        });
        let worked = traders.map(|trader| trader.join().unwrap_or(false));
        done.store(true, Relaxed);
        assert_eq!(worked, [true; 2]);
    });
    assert_eq!(gold(node, 1), PURSE);
}

#[test]
fn members_on_two_nodes_donate_to_the_same_guilds_in_opposite_orders() {
    const ROUNDS: i64 = 3;
    let realm = Realm::with_servers();
    let nodes = [(); 2].map(|()| start(&realm));
    populate(&nodes[0], 2);
    let knights = [login(&nodes[0], 1), login(&nodes[1], 2)];
    thread::scope(|scope| {
        for ((node, knight), order) in nodes.iter().zip(&knights).zip([[1, 2], [2, 1]]) {
            scope.spawn(move || {
                for _ in 0..ROUNDS {
                    let [first, second] = order.map(|id| node.players::<Guild>().party(id));
                    let donation =
                        node.trade((first, knight, second), |(first, knight, second)| {
                            knight.profile.gold -= 2;
                            first.hall.gold += 1;
                            second.hall.gold += 1;
                        });
                    donation.wait().unwrap();
                }
            });
        }
    });
    let elsewhere = nodes[0].players::<Knight>().party(2);
    let trade = nodes[0].trade((&knights[0], elsewhere), |(a, b)| pay(a, b, 1));
    assert_refused(trade, ErrorKind::Conflict, "logged in on another node");
    let foreign = nodes[0].trade([&knights[0], &knights[1]], |_| ());
    assert_refused(foreign, ErrorKind::Invalid, "through another node");
    assert_eq!(knights[1].end_reason(), None);

    nodes.iter().for_each(|node| node.flush().wait().unwrap());
    assert_eq!(realm.query::<i64>("SELECT gold FROM guild"), [2 * ROUNDS; 2]);
    assert_eq!(realm.query::<i64>("SELECT gold FROM player"), [PURSE - 2 * ROUNDS; 2]);
    assert_ne!(nodes[0].players::<Guild>().tier(1).wait().unwrap(), Tier::Active);
}

#[test]
fn reads_within_reads_never_deadlock_with_updates() {
    let realm = Realm::with_redis();
    let node = start(&realm);
    populate(&node, 2);
    let players = [login(&node, 1), login(&node, 2)];
    let (done, finished) = std::sync::mpsc::channel();
    for (own, other) in [(0, 1), (1, 0)] {
        let (reader, writer, done) = (players.clone(), players[own].clone(), done.clone());
        let updates = std::thread::spawn(move || {
            (0..20_000).for_each(|_| drop(writer.update(|knight| knight.profile.gold += 1)));
        });
        std::thread::spawn(move || {
            while !updates.is_finished() {
                reader[own].read(|_| {
                    std::thread::yield_now();
                    reader[other].read(|_| ());
                });
            }
            done.send(()).unwrap();
        });
    }
    for _ in 0..2 {
        finished.recv_timeout(Duration::from_secs(120)).expect("a deadlock");
    }
}
