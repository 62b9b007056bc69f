//! The operations of the survey, each with the check of its answers.

use std::{cell::RefCell, marker::PhantomData};

use gamenode::{Command, Error, Node, Player, PlayerId, Tx};
use serde::{Deserialize, Serialize};

use super::{
    states::State,
    survey::{
        Effect::{Exp, Nothing, Uses},
        Survey,
    },
};

pub(super) const NAMES: &str = "update once durable score trade ask send look look-offline find \
                                place top ranking around login logout edit-offline create";

#[derive(Serialize, Deserialize)]
#[serde(bound = "")]
pub(super) struct Gift<S>(PhantomData<S>);

impl<S: State> Command for Gift<S> {
    const NAME: &str = "gift";
    type Target = S;
    type Reply = PlayerId;

    fn apply(self, state: &mut S, _: &mut Tx<'_>) -> gamenode::Result<PlayerId> {
        Ok(state.play())
    }
}

/// A place below `count`. Any `count` numbers in a row get different ones.
pub(super) fn scatter(number: u64, count: u64) -> usize {
    (number * 2_654_435_761 % count) as usize
}

/// The players 1 to `online.len()` are online, and as many after them are offline.
pub(super) fn run<S: State>(survey: &mut Survey, node: &Node, online: &[Player<S>]) {
    let (players, mail, board) = (node.players::<S>(), node.mail(), node.board("level").unwrap());
    let (shape, count) = (survey.shape, online.len() as u64);
    let scatter = |number| scatter(number, count);
    let place = |number| if shape.hot { 0 } else { scatter(number) };
    let (player, id) = (|n| &online[place(n)], |n| place(n) as PlayerId + 1);
    let offline = |number| (count as usize + scatter(number) + 1) as PlayerId;
    let is_his = |number, found| assert_eq!(found, id(number));
    let is_offline = |number, found| assert_eq!(found, offline(number));

    survey.line("update", Exp, |n| player(n).update(S::play), is_his);
    let once = |n: u64| {
        player(n).update_with(move |state, tx| {
            tx.once(n.to_le_bytes(), |_| Ok::<_, Error>(state.play()))
        })
    };
    survey.line("once", Exp, once, is_his);
    let durable = |state: &mut S, tx: &mut Tx<'_>| {
        tx.await_sql_commit();
        state.play()
    };
    survey.line("durable", Exp, |n| player(n).update_with(durable), is_his);
    let score = |n| {
        let score = fastrand::u32(..1_000_000);
        player(n).update_with(move |state, tx| tx.submit("points", score).map(|()| state.play()))
    };
    survey.line("score", Exp, score, is_his);
    let trade = |n| {
        let other = (place(n) + fastrand::usize(1..online.len())) % online.len();
        node.trade([player(n), &online[other]], |[buyer, seller]| {
            seller.profile_mut().gold += 1;
            buyer.play()
        })
    };
    survey.line("trade", Exp, trade, is_his);
    let gift = || Gift::<S>(PhantomData);
    survey.line("ask", Exp, |n| mail.ask(id(n), gift()), is_his);
    survey.line("send", Exp, |n| mail.send(id(n), gift()), |_, sent| assert!(!sent.is_repeat()));

    let look = |id| players.look(id, |state| state.profile().id);
    survey.line("look", Nothing, |n| look(id(n)), is_his);
    survey.line("look-offline", Nothing, |n| look(offline(n)), is_offline);
    survey.line("find", Nothing, |n| players.find(format!("{:08}", offline(n))), is_offline);

    survey.line("place", Nothing, |n| board.place(id(n)), |n, own| is_his(n, own.unwrap().id));
    survey.line("top", Nothing, |_| board.top(100), |_, top| assert_eq!(top.entries.len(), 100));
    let is_whole = |n, ranking: gamenode::Ranking| {
        assert_eq!((ranking.top.len(), ranking.total, ranking.own.id), (100, 2 * count, id(n)));
    };
    survey.line("ranking", Nothing, |n| board.ranking(id(n), 100), is_whole);
    let has_him =
        |n, page: gamenode::Page| assert!(page.entries.iter().any(|line| line.id == id(n)));
    survey.line("around", Nothing, |n| board.around(id(n), 5), has_him);

    let logins = RefCell::new(Vec::new());
    let keep = |n, login: Player<S>| {
        is_offline(n, login.read(|state| state.profile().id));
        logins.borrow_mut().push(login);
    };
    survey.line("login", Uses(count), |n| players.login(offline(n)), keep);
    let leaving = |n: u64| &online[scatter(n)];
    let has_left = |n, ()| assert!(leaving(n).end_reason().is_some());
    survey.line("logout", Uses(count), |n| leaving(n).logout(), has_left);
    for logout in Vec::from_iter(logins.take().iter().map(Player::logout)) {
        logout.wait().unwrap();
    }
    node.flush().wait().unwrap();
    survey.line("edit-offline", Exp, |n| players.update(offline(n), |s, _| s.play()), is_offline);

    let new_id = |n: u64| (2 * count + 1 + n).cast_signed();
    let create = |n| players.create(shape.newcomer(new_id(n)));
    survey.line("create", Nothing, create, |n, created| assert_eq!(created, new_id(n)));
}
