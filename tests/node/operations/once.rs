//! Keys, receipts, and waiting for the SQL commit.

use gamenode::{Clock, testkit::eventually};

use super::*;

fn reward(node: &Node, id: PlayerId, key: &'static str) -> Pending<i64> {
    node.players::<Knight>().update(id, move |knight, tx| {
        tx.once(key, |_| {
            knight.profile.gold += 10;
            Ok(knight.profile.gold)
        })
    })
}

#[test]
fn a_retry_gets_the_first_result_after_a_crash_and_on_another_node_until_the_key_expires() {
    Realm::in_each_mode(|mut realm| {
        defer_write_back(&mut realm);
        let clock = Clock::default();
        let start = || game(&realm).clock(clock.clone()).start().wait().unwrap();
        let node = start();
        populate(&node, 2);
        let calls = [(1, "a"), (1, "a"), (1, "A"), (1, "a "), (2, "a")];
        let rewards = |node: &Node| calls.map(|(id, key)| reward(node, id, key).wait().unwrap());
        assert_eq!(rewards(&node), [110, 110, 120, 130, 110]);
        drop(node);

        let (node, other) = (start(), start());
        assert_eq!(rewards(&node), [110, 110, 120, 130, 110]);
        clock.advance(Duration::from_secs(23 * 3600));
        assert_eq!(rewards(&other), [110, 110, 120, 130, 110]);
        let _online = login(&other, 1);
        clock.advance(Duration::from_secs(3602));
        eventually(|| realm.query::<i64>("SELECT COUNT(*) FROM gamenode_once") == [0]);
        assert_eq!(rewards(&other), [140, 140, 150, 160, 120]);
    });
}

#[test]
fn an_update_that_fails_leaves_no_key_and_a_trade_runs_once_too() {
    let realm = Realm::embedded();
    let node = start(&realm);
    populate(&node, 2);
    let (ada, bob) = (login(&node, 1), login(&node, 2));
    let deal = |works: bool| {
        node.trade_with([&ada, &bob], move |[ada, bob], [tx, _]| {
            tx.once("deal", |_| {
                pay(ada, bob, 10);
                Ok::<_, Error>(())
            })?;
            assert!(works, "a bug");
            Ok(())
        })
    };
    assert_refused(deal(false), ErrorKind::Invalid, "a bug");
    [deal(true), deal(true)].into_iter().for_each(|deal| deal.wait().unwrap());
    assert_refused(reward(&node, 1, "deal"), ErrorKind::Invalid, "of another type");
    assert_refused(reward(&node, 1, ""), ErrorKind::Invalid, "1 to 128 bytes");
    let ignored = ada.update_with(|ada, tx| {
        ada.profile.gold = 0;
        tx.once("long", |_| Ok::<_, Error>("x".repeat(70_000))).is_ok()
    });
    assert_refused(ignored, ErrorKind::Invalid, "as JSON");
    assert_eq!([1, 2].map(|id| gold(&node, id)), [90, 110]);
}

#[test]
fn a_receipt_is_claimed_once_in_the_realm_and_the_buyers_retry_gets_his_result() {
    Realm::in_each_mode(|realm| {
        let nodes = [(); 2].map(|()| start(&realm));
        populate(&nodes[0], 6);
        let buy = |id: PlayerId, receipt: &'static str| {
            nodes[id as usize % 2].players::<Knight>().update(id, move |knight, tx| {
                tx.once(receipt, |tx| {
                    tx.claim_receipt(receipt)?;
                    knight.profile.gold += 500;
                    Ok::<_, Error>(knight.profile.gold)
                })
            })
        };
        let race = || [1, 2, 3, 4, 5, 6].map(|id| buy(id, "GPA.1")).map(Pending::wait);
        let results = race().map(|result| result.map_err(|error| error.kind()));
        let count = |wanted| results.iter().filter(|result| **result == wanted).count();
        assert_eq!((count(Ok(600)), count(Err(ErrorKind::Conflict))), (1, 5));
        assert_eq!(race().map(|result| result.map_err(|error| error.kind())), results);
        buy(1, "gpa.1").wait().unwrap();
        assert_eq!(realm.query::<i64>("SELECT gold FROM player").iter().sum::<i64>(), 1600);
    });
}

#[test]
fn awaiting_the_commit_puts_the_change_into_sql_or_says_that_it_is_not_there() {
    let mut realm = Realm::with_redis();
    defer_write_back(&mut realm);
    let node = start(&realm);
    populate(&node, 2);
    let (ada, bob) = (login(&node, 1), login(&node, 2));
    await_journal(&realm, &ada);
    let stored = || realm.query::<i64>("SELECT gold FROM player ORDER BY id");
    let set = |gold, durable| {
        ada.update_with(move |ada, tx| {
            ada.profile.gold = gold;
            if durable {
                tx.await_sql_commit();
            }
        })
    };
    set(1, false).wait().unwrap();
    assert_eq!(stored(), [100, 100]);
    set(2, true).wait().unwrap();
    assert_eq!(stored(), [2, 100]);
    let trade = node.trade_with([&ada, &bob], |[ada, bob], [_, tx]| {
        pay(ada, bob, 2);
        tx.await_sql_commit();
    });
    trade.wait().unwrap();
    assert_eq!(stored(), [0, 102]);

    realm.execute(
        "CREATE TRIGGER no_debt BEFORE UPDATE ON player WHEN NEW.gold < 0
         BEGIN SELECT RAISE(ABORT, 'in debt'); END",
    );
    assert_refused(set(-1, true), ErrorKind::Unknown, "in debt");
}

#[test]
fn purchases_that_queue_behind_an_offline_player_s_load_are_all_kept() {
    let realm = Realm::with_redis();
    let node = start(&realm);
    populate(&node, 1);
    for round in 1..=5 {
        login(&node, 1).logout().wait().unwrap();
        node.flush().wait().unwrap();
        let buy = |number: i64| {
            node.players::<Knight>().update(1, move |knight, tx| {
                knight.profile.gold += 1;
                tx.claim_receipt(format!("{round}.{number}"))
            })
        };
        [1, 2, 3].map(buy).into_iter().for_each(|bought| bought.wait().unwrap());
        node.flush().wait().unwrap();
        assert_eq!(login(&node, 1).read(|knight| knight.profile.gold), 100 + 3 * round);
    }
}
