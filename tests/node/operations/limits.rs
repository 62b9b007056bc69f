//! The limits on a row, a change and a player.

use super::*;

fn engrave(knight: &mut Knight, swords: usize, kib: usize) {
    let sword = sword::Model { id: 0, owner: 0, runes: "r".repeat(kib << 10) };
    knight.swords.extend(vec![sword; swords]);
}

#[test]
fn what_is_too_large_is_refused_and_changes_nothing() {
    let realm = Realm::embedded();
    let node = start(&realm);
    populate(&node, 2);
    let (ada, bob) = (login(&node, 1), login(&node, 2));
    let add = |ada: &Player<Knight>, swords, kib| ada.update(move |ada| engrave(ada, swords, kib));
    let row = "a row of sword may take up to 4 MiB";
    assert_refused(add(&ada, 1, 4097), ErrorKind::Invalid, row);
    let grown = ada.update(|ada| ada.swords.get_mut(1).unwrap().runes = "r".repeat(4097 << 10));
    assert_refused(grown, ErrorKind::Invalid, row);
    assert_refused(add(&ada, 3, 3000), ErrorKind::Invalid, "up to 8 MiB");
    let trade = node.trade([&ada, &bob], |both| both.into_iter().for_each(|k| engrave(k, 2, 3000)));
    assert_refused(trade, ErrorKind::Invalid, "up to 8 MiB");
    assert_eq!(ada.read(Knight::clone).swords.len(), 1);

    (0..4).for_each(|_| add(&ada, 2, 4000).wait().unwrap());
    assert_refused(add(&ada, 1, 1000), ErrorKind::Invalid, "up to 32 MiB");
    node.shutdown().wait().unwrap();
    let node = start(&realm);
    let ada = login(&node, 1);
    assert_refused(add(&ada, 1, 1000), ErrorKind::Invalid, "up to 32 MiB");
    ada.update(|ada| ada.swords.retain(|sword| sword.runes.is_empty())).wait().unwrap();
    add(&ada, 1, 1000).wait().unwrap();
}

#[test]
fn a_player_with_too_many_keys_is_refused_new_ones_until_some_expire() {
    let (realm, clock) = (Realm::embedded(), gamenode::Clock::default());
    let node = game(&realm).clock(clock.clone()).start().wait().unwrap();
    populate(&node, 1);
    let call = |key: u32| {
        node.players::<Knight>().update(1, move |_, tx| {
            tx.once(key.to_string(), |_| Ok::<_, Error>("x".repeat(60_000))).map(|text| text.len())
        })
    };
    let calls = Vec::from_iter((0..280).map(call));
    assert!(calls.into_iter().all(|call| call.wait() == Ok(60_000)));
    assert_refused(call(280), ErrorKind::Unavailable, "16 MiB");
    assert_eq!(call(0).wait(), Ok(60_000));
    clock.advance(Duration::from_secs(86_402));
    assert_eq!(call(280).wait(), Ok(60_000));
}
