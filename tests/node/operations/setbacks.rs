//! Trades while SQL is down, or rejects a party's change.

use gamenode::{LoginEnd, Parking, testkit::eventually};

use super::*;

#[test]
fn while_sql_is_down_those_in_memory_trade_and_a_trade_that_needs_sql_changes_nothing() {
    let mut realm = Realm::with_servers();
    defer_write_back(&mut realm);
    let node = start(&realm);
    populate(&node, 3);
    let (ada, bob) = (login(&node, 1), login(&node, 2));
    await_journal(&realm, &ada);
    node.flush().wait().unwrap();
    realm.mysql.as_mut().unwrap().kill();

    let offline = node.trade((&ada, node.players::<Knight>().party(3)), |(a, b)| pay(a, b, 1));
    let purchase = node.trade_with([&ada, &bob], |[ada, bob], [tx, _]| {
        pay(ada, bob, 2);
        tx.claim_receipt("GPA.1")
    });
    let sale = node.trade([&ada, &bob], |[ada, bob]| {
        pay(ada, bob, 10);
        ada.swords.extend(bob.swords.remove(2));
    });
    for refused in [offline, purchase] {
        assert_eq!(refused.wait().unwrap_err().kind(), ErrorKind::Unavailable);
    }
    sale.wait().unwrap();
    drop((ada, bob, node));

    realm.mysql.as_mut().unwrap().restart();
    start(&realm).shutdown().wait().unwrap();
    assert_eq!(realm.query::<i64>("SELECT gold FROM player ORDER BY id"), [90, 110, 100]);
    assert_eq!(realm.query::<i64>("SELECT owner FROM sword ORDER BY id"), [1, 1, 3]);
    assert_eq!(realm.query::<i64>("SELECT COUNT(*) FROM gamenode_receipts"), [0]);
}

#[test]
fn a_rejected_change_freezes_those_who_traded_on_it_and_nobody_can_trade_with_them() {
    for retried in [true, false] {
        let mut realm = Realm::with_redis();
        defer_write_back(&mut realm);
        let node = start(&realm);
        populate(&node, 3);
        realm.execute(
            "CREATE TRIGGER curse BEFORE INSERT ON sword BEGIN SELECT RAISE(ABORT, 'cursed'); END",
        );
        let [ada, bob, cy] = [1, 2, 3].map(|id| login(&node, id));
        let (knights, guilds) = (node.players::<Knight>(), node.players::<Guild>());
        await_journal(&realm, &cy);
        node.trade([&cy, &ada], |[cy, ada]| pay(cy, ada, 1)).wait().unwrap();
        let find = |ada: &mut Knight| ada.swords.extend(knight(0).swords.iter().cloned());
        ada.update(find).wait().unwrap();
        node.trade([&ada, &bob], |[ada, bob]| pay(ada, bob, 10)).wait().unwrap();
        let donation = node.trade((&bob, guilds.party(1)), |(bob, guild)| {
            bob.profile.gold -= 5;
            guild.hall.gold += 5;
        });
        donation.wait().unwrap();
        node.flush().wait().unwrap();

        let reasons = [&ada, &bob, &cy].map(Player::end_reason);
        assert_eq!(reasons, [Some(LoginEnd::Frozen), Some(LoginEnd::Frozen), None]);
        let with = |other| node.trade([cy.party(), other], |[cy, other]| pay(other, cy, 50));
        assert_refused(with(knights.party(2)), ErrorKind::Damaged, "is frozen");
        assert_refused(with(ada.party()), ErrorKind::Closed, "has ended");
        assert_refused(node.trade((&cy, guilds.party(1)), |_| ()), ErrorKind::Damaged, "is frozen");
        let purses = "SELECT gold FROM player ORDER BY id";
        let stored = || [purses, "SELECT SUM(gold) FROM guild"].map(|q| realm.query::<i64>(q));
        assert_eq!(stored().concat(), [101, 100, 99, 0]);

        realm.execute("DROP TRIGGER curse");
        let parking = Parking::open(&realm.config).wait().unwrap();
        let decided = if retried { parking.retry("guild", 1) } else { parking.discard("guild", 1) };
        decided.wait().unwrap();
        eventually(|| with(knights.party(2)).wait().is_ok());
        node.shutdown().wait().unwrap();
        assert_eq!(stored().concat(), if retried { [91, 55, 149, 5] } else { [101, 50, 149, 0] });
    }
}
