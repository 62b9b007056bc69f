//! Each letter is applied once and in order, wherever its target is.

use std::time::Duration;

use gamenode::{
    Pending,
    testkit::{Fault, eventually},
};

use super::*;

#[test]
fn a_letter_reaches_a_player_here_elsewhere_or_offline() {
    Realm::in_each_mode(|realm| {
        let (node, other) = (start(&realm), start(&realm));
        let (mail, id) = (node.mail(), create(&node, "ada"));
        mail.send(id, Gift(1)).wait().unwrap();
        eventually(|| realm.query::<i32>("SELECT stage FROM gamenode_mail") == [1]);
        assert_eq!(realm.query::<i64>("SELECT gold FROM player"), [0]);
        assert_eq!(mail.ask(id, Gift(2)).wait(), Ok(3));

        node.flush().wait().unwrap();
        assert!(!mail.send_once(id, "a", Gift(4)).wait().unwrap().is_repeat());
        assert!(!mail.send_once(id, "a ", Gift(0)).wait().unwrap().is_repeat());
        let ada = other.players::<Hero>().login(id).wait().unwrap();
        assert_eq!(ada.read(|hero| hero.profile.gold), 7);
        assert_eq!(mail.ask(id, Gift(8)).wait(), Ok(15));
        assert_eq!(other.mail().ask(id, Gift(16)).wait(), Ok(31));
        assert_eq!(ada.end_reason(), None);

        let again = other.mail().send_once(id, "a", Gift(4)).wait().unwrap();
        assert!(again.is_repeat());
        assert_eq!(mail.reply(&again).wait(), Ok(7));
        assert_eq!(mail.inbox::<Hero>(id).wait(), Ok(vec![]));
    });
}

#[test]
fn an_update_sends_only_if_it_stands() {
    let node = test_node("");
    let (ada, bo) = (node.join(Hero::new("ada", "Ada")), create(&node, "bo"));
    let refused = ada.update_with(move |_, tx| {
        tx.send(bo, Gift(100))?;
        Err::<(), _>(Error::new(ErrorKind::Invalid, "too poor"))
    });
    let sent = ada.update_with(move |hero, tx| {
        hero.profile.gold -= 5;
        tx.send(bo, Gift(5))
    });
    assert_eq!(kind(refused.wait()), ErrorKind::Invalid);
    assert_eq!(node.mail().reply(&sent.wait().unwrap()).wait(), Ok(5));
}

#[test]
fn the_journal_keeps_a_sent_letter_and_an_applied_one_through_a_crash() {
    let mut realm = Realm::with_redis();
    realm.config.write_back.quiet_delay = Duration::from_secs(600);
    realm.config.write_back.max_delay = Duration::from_secs(600);
    let node = start(&realm);
    let (ada, bo) = (create(&node, "ada"), create(&node, "bo"));
    node.mail().send(ada, Gift(7)).wait().unwrap();
    let gift = node.players::<Hero>().update(ada, move |hero, tx| {
        hero.profile.gold -= 5;
        tx.send(bo, Gift(5))
    });
    gift.wait().unwrap();
    drop(node);
    let node = start(&realm);
    assert_eq!([ada, bo].map(|id| gold_at_login(&node, id)), [2, 5]);
}

#[test]
fn letters_keep_their_order_through_moves_crashes_and_lost_commits() {
    let given = std::env::var("GAMENODE_TEST_SEED").ok();
    let seed = given.map_or_else(|| fastrand::u64(..), |seed| seed.parse().unwrap());
    println!("GAMENODE_TEST_SEED={seed}");
    let (mut random, first) = (fastrand::Rng::with_seed(seed), test_node(""));
    let mut nodes = [first.second(), first];
    let (sender, target) = (create(&nodes[0], "ada"), create(&nodes[0], "bo"));
    let mut steps = 0;
    for _ in 0..25 {
        let players = nodes[random.usize(..2)].players::<Hero>();
        let send = |_| {
            steps += 1;
            let step = Step(steps);
            players.update(sender, move |_, tx| tx.send(target, step))
        };
        let sent: Vec<Pending<_>> = (0..random.u8(1..8)).map(send).collect();
        sent.into_iter().for_each(|sent| drop(sent.wait().unwrap()));
        let node = &mut nodes[random.usize(..2)];
        match random.u8(..5) {
            0 => node.restart(),
            1 => {
                node.fail(
                    *random.choice(&[Fault::CommitsLost, Fault::CommitsUnconfirmed]).unwrap(),
                );
                let attempt = node.players::<Hero>().update(target, |_, _| ());
                node.restart();
                drop(attempt.wait());
            }
            2 => drop(node.players::<Hero>().login(target).wait().unwrap().logout()),
            _ => drop(node.players::<Hero>().login(target).wait().unwrap()),
        }
    }
    assert_eq!(nodes[0].mail().ask(target, Step(steps + 1)).wait(), Ok(()));
    assert_eq!(nodes[0].mail().inbox::<Hero>(target).wait(), Ok(vec![]));
}

#[test]
fn season_rewards_reach_everybody_once_though_the_payer_crashes() {
    let mut node = test_node("[boards.arena]");
    let ids: Vec<_> = (1..=20).map(|number| create(&node, &format!("hero {number}"))).collect();
    for &id in &ids {
        node.players::<Hero>().update(id, move |_, tx| tx.submit("arena", -id)).wait().unwrap();
    }
    let season = node.board("arena").unwrap().close_season().wait().unwrap();
    let pay = |node: &Node, most: usize| {
        let mut walk = node.board("arena").unwrap().season(season).resume_walk("rewards");
        let (page, mail) = (walk.next_page().wait().unwrap(), node.mail());
        let rewards = page.iter().take(most).map(|entry| {
            mail.send_once(entry.id, "arena 1", Gift(100 - entry.rank.unwrap().cast_signed()))
        });
        let sent: Vec<_> = rewards.collect();
        sent.into_iter().map(|sent| sent.wait().unwrap()).filter(|sent| sent.is_repeat()).count()
    };
    assert_eq!(pay(&node, 12), 0);
    assert_eq!(gold_at_login(&node, ids[0]), 99);
    node.restart();
    assert_eq!(pay(&node, 20), 12);
    for (rank, id) in (1..).zip(ids) {
        assert_eq!(gold_at_login(&node, id), 100 - rank);
    }
}

#[test]
fn a_key_is_forgotten_after_its_time_and_a_waiting_letter_never() {
    let node = test_node("mail.key_time = '1d'");
    let (mail, ada, bo) = (node.mail(), create(&node, "ada"), create(&node, "bo"));
    let sent = mail.send_once(ada, "daily", Gift(1)).wait().unwrap();
    mail.send(bo, Gift(1)).wait().unwrap();
    assert_eq!(mail.reply(&sent).wait(), Ok(1));
    node.advance(Duration::from_secs(2 * 86_400));
    eventually(|| !mail.send_once(ada, "daily", Gift(1)).wait().unwrap().is_repeat());
    assert_eq!([ada, bo].map(|id| gold_at_login(&node, id)), [2, 1]);
}
