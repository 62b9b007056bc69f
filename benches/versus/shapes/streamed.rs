//! The survey's usual and tenfold players, through one gRPC stream on loopback.

use std::time::{Duration, Instant};

use gamenode::{
    Node, PlayerId,
    records::Value,
    serve::proto::{
        Answer, ChangeRequest, CreateRequest, LoginRequest, LogoutRequest, LookRequest, NewRow,
        QueryRequest, Step, TradeRequest,
        change_request::Who,
        login_request, look_request,
        query_request::{Near, Page, Question},
        reply::Outcome,
        request::Call,
        step,
    },
    starter::Hero,
};

use super::{
    TENFOLD, USUAL, USUAL_PLAYERS,
    operations::scatter,
    states::ITEMS,
    survey::{DURATION, IN_FLIGHT},
};
use crate::{
    grpc::{Client, add, listen, submit},
    harness::{block_on, load_time, per_second, populate, row_count, stored_sum},
    stores::Stores,
};

pub(super) fn run(name: &str) {
    println!("{name}");
    for kind in Stores::KINDS {
        for shape in [USUAL, TENFOLD] {
            let (stores, count) = (Stores::start(kind), row_count(USUAL_PLAYERS) * shape.size);
            let game = Node::builder(stores.config()).players::<Hero>().start().wait().unwrap();
            populate(&game.players(), 2 * count, |id| shape.newcomer::<Hero>(id));
            game.shutdown().wait().unwrap();

            // Without the game's struct, as `gamenode serve` runs it.
            let node = Node::builder(stores.config()).configured_players().start().wait().unwrap();
            let server = listen(&node, stores.config());
            block_on(async {
                let (label, client) = (format!("{kind} {}", shape.name), Client::connect(&server));
                let mut stream = Stream { label, client: client.await, node: node.clone() };
                let exp = stream.survey(count.cast_unsigned()).await;
                assert_eq!(stored_sum(&stores.database_url(), "player", "exp").await, exp);
            });
            drop(server);
            node.shutdown().wait().unwrap();
        }
    }
}

struct Stream {
    label: String,
    client: Client,
    node: Node,
}

/// Whether an outcome is of this kind, and meets the condition.
macro_rules! is {
    ($kind:ident($reply:pat) $(if $condition:expr)?) => {
        is!(_, $kind($reply) $(if $condition)?)
    };
    ($number:pat, $kind:ident($reply:pat) $(if $condition:expr)?) => {
        |$number, outcome: &Outcome| matches!(outcome, Outcome::$kind($reply) $(if $condition)?)
    };
}

impl Stream {
    /// Logs in the players 1 to `count`; as many after them stay offline. Returns the `exp` added.
    async fn survey(&mut self, count: u64) -> u64 {
        let id = |n| scatter(n, count) as PlayerId + 1;
        let offline = |n| id(n) + count.cast_signed();
        let (brief, mut logins) = ((u64::MAX, load_time(DURATION)), vec![0; count as usize]);

        let log_in = |n| {
            let who = Some(login_request::Who::Id(id(n)));
            Call::Login(LoginRequest { who, ..LoginRequest::default() })
        };
        let keep = |n, outcome: &Outcome| {
            let Outcome::LoggedIn(done) = outcome else { return false };
            logins[scatter(n, count)] = done.login;
            done.player.as_ref().is_some_and(|player| player.id == id(n))
        };
        self.line("login", (count, Duration::MAX), log_in, keep).await;
        let login = |n| logins[scatter(n, count)];

        for (operation, whom) in [("look", &id as &dyn Fn(_) -> _), ("look-offline", &offline)] {
            let who = |n| Some(look_request::Who::Id(whom(n)));
            let look = |n| Call::Look(LookRequest { who: who(n), ..LookRequest::default() });
            self.line(operation, brief, look, is!(n, Player(found) if found.id == whom(n))).await;
        }

        let online = |n| play(Who::Login(login(n)), None);
        let once = |n: u64| ChangeRequest { once_key: n.to_le_bytes().into(), ..online(n) };
        let score = |n| play(Who::Login(login(n)), Some(submit(fastrand::u32(..1_000_000))));
        let changes: [(_, &dyn Fn(u64) -> ChangeRequest); 4] = [
            ("change", &online),
            ("change-offline", &|n| play(Who::Id(offline(n)), None)),
            ("change-once", &once),
            ("score", &score),
        ];
        let mut exp = 0;
        for (operation, change) in changes {
            exp += self.line(operation, brief, |n| Call::Change(change(n)), is!(Changed(_))).await;
        }
        let trade = |n| {
            let changes = vec![online(n), online(n + fastrand::u64(1..count))];
            Call::Trade(TradeRequest { changes })
        };
        exp += 2 * self.line("trade", brief, trade, is!(Traded(_))).await;

        self.query_boards(count, id).await;

        let log_out = |n| Call::Logout(LogoutRequest { login: login(n) });
        self.line("logout", (count, brief.1), log_out, is!(LoggedOut(_))).await;
        let new_id = |n: u64| (2 * count + 1 + n).cast_signed();
        let is_new = is!(n, Created(created) if created.id == new_id(n));
        self.line("create", brief, |n| create(new_id(n)), is_new).await;
        exp
    }

    async fn query_boards(&mut self, count: u64, id: impl Fn(u64) -> PlayerId) {
        let brief = (u64::MAX, load_time(DURATION));
        let ask = |question| {
            let (board, question) = ("level".into(), Some(question));
            Call::Query(QueryRequest { board, question, ..QueryRequest::default() })
        };
        let near = |n, count| Near { id: id(n), count };
        let has_own = |n, answer: &Answer| answer.own.as_ref().is_some_and(|own| own.id == id(n));
        let has_top = |answer: &Answer| answer.entries.len() as u64 == (2 * count).min(100);

        let check = is!(n, Answer(answer) if has_own(n, answer) && answer.total == 2 * count);
        self.line("place", brief, |n| ask(Question::Place(id(n))), check).await;
        let top = |_| ask(Question::Page(Page { offset: 0, count: 100 }));
        self.line("top", brief, top, is!(Answer(answer) if has_top(answer))).await;
        let check = is!(n, Answer(answer) if has_own(n, answer) && has_top(answer));
        self.line("ranking", brief, |n| ask(Question::Ranking(near(n, 100))), check).await;
        let check = is!(n, Answer(answer) if answer.entries.iter().any(|line| line.id == id(n)));
        self.line("around", brief, |n| ask(Question::Around(near(n, 5))), check).await;
    }

    /// Prints a line, and returns the number of calls, which is limited by a count and a time.
    async fn line(
        &mut self,
        operation: &str,
        (most, time): (u64, Duration),
        call: impl Fn(u64) -> Call,
        mut is_right: impl FnMut(u64, &Outcome) -> bool,
    ) -> u64 {
        let check = |n, outcome| assert!(is_right(n, &outcome), "{operation}: {outcome:?}");
        let started = Instant::now();
        let calls = self.client.load(IN_FLIGHT as u64, most, time, call, check).await;
        let (rate, answered) = (per_second(calls, started), Instant::now());
        self.node.flush().await.unwrap();
        println!(
            "  {:<16} {operation:<14} grpc={rate:>9.0}/s write-back={:>5}ms",
            self.label,
            answered.elapsed().as_millis()
        );
        calls
    }
}

/// The usual update, which adds 1 to `exp` and to the count of an item.
fn play(who: Who, more: Option<Step>) -> ChangeRequest {
    let item = step::Step::Add(step::Add {
        table: "item".into(),
        key: vec![Value::Int(fastrand::i32(0..ITEMS).into()).into()],
        column: "count".into(),
        amount: Some(Value::Int(1).into()),
        floor: None,
    });
    let steps = [add("exp", 1), Step { step: Some(item) }].into_iter().chain(more).collect();
    ChangeRequest { who: Some(who), steps, ..ChangeRequest::default() }
}

fn create(id: PlayerId) -> Call {
    let row = |table: &str, cells: &[(&str, Value)]| {
        let values = cells.iter().map(|(name, value)| (name.to_string(), value.clone().into()));
        NewRow { table: table.into(), values: values.collect() }
    };
    let (account, nickname) =
        (Value::Text(format!("{id:08}").into()), Value::Text(format!("Hero {id}").into()));
    let player =
        row("player", &[("id", Value::Int(id)), ("account", account), ("nickname", nickname)]);
    let item =
        |item: i32| row("item", &[("item_id", Value::Int(item.into())), ("count", Value::Int(1))]);
    let rows = [player].into_iter().chain((0..ITEMS).map(item)).collect();
    Call::Create(CreateRequest { rows, ..CreateRequest::default() })
}
