//! The work of `update-256` and `rank`, sent by a client over one gRPC stream on loopback.

use std::time::{Duration, Instant};

use gamenode::{
    Config, Node,
    records::Value,
    serve::{
        Server,
        proto::{
            ChangeRequest, LoginRequest, QueryRequest, Replies, Request, Requests, Step,
            change_request, login_request, node_client::NodeClient, query_request::Question,
            reply::Outcome, request::Call, step,
        },
    },
};
use tokio::sync::mpsc;
use tonic::Streaming;

use crate::{
    Case, boards,
    harness::{Servers, block_on, load_time, per_second, report_rates, start_node, stored_sum},
    updates,
};

pub(crate) const CASES: &[Case] = &[
    ("grpc-update", |name| report_rates(name, update(), updates::by_hand(256).per_second)),
    ("grpc-rank", |name| report_rates(name, rank(), boards::ask_redis(boards::UNIFORM).ranks)),
];

const RANK_DURATION: Duration = Duration::from_secs(3);

pub(crate) struct Client {
    requests: mpsc::UnboundedSender<Requests>,
    replies: Streaming<Replies>,
}

impl Client {
    pub(crate) async fn connect(server: &Server) -> Self {
        let (requests, mut outbox) = mpsc::unbounded_channel();
        let outbox = futures_util::stream::poll_fn(move |context| outbox.poll_recv(context));
        let mut request = tonic::Request::new(outbox);
        let token = format!("Bearer {}", server.token().reveal());
        request.metadata_mut().insert("authorization", token.parse().unwrap());
        let endpoint = tonic::transport::Endpoint::new(format!("http://{}", server.address()));
        let mut node = NodeClient::new(endpoint.unwrap().connect().await.unwrap());
        Self { requests, replies: node.play(request).await.unwrap().into_inner() }
    }

    /// Keeps `in_flight` calls under way for `time`, up to `most`, and returns how many it made.
    pub(crate) async fn load(
        &mut self,
        in_flight: u64,
        most: u64,
        time: Duration,
        call: impl Fn(u64) -> Call,
        mut check: impl FnMut(u64, Outcome),
    ) -> u64 {
        let (mut sent, mut answered, started) = (0, 0, Instant::now());
        loop {
            // In halves, so that the server works on one while the client makes the next.
            while sent - answered < in_flight && sent < most && started.elapsed() < time {
                let tags = sent..(sent + in_flight / 2).min(answered + in_flight).min(most);
                sent = tags.end;
                let requests = tags.map(|tag| Request { tag, call: Some(call(tag)) }).collect();
                self.requests.send(Requests { requests }).unwrap();
                tokio::task::yield_now().await;
            }
            if answered == sent {
                return answered;
            }
            for reply in self.replies.message().await.unwrap().unwrap().replies {
                check(reply.tag, reply.outcome.unwrap());
                answered += 1;
            }
        }
    }
}

pub(crate) fn listen(node: &Node, mut config: Config) -> Server {
    let folder = tempfile::tempdir().unwrap();
    config.serve.listen.set_port(0);
    config.serve.token_file = folder.path().join("token");
    Server::start(node, &config).unwrap()
}

/// Adds to a column of the root table.
pub(crate) fn add(column: &str, amount: i64) -> Step {
    let (column, amount) = (column.into(), Some(Value::Int(amount).into()));
    Step { step: Some(step::Step::Add(step::Add { column, amount, ..step::Add::default() })) }
}

/// Submits to the `points` board.
pub(crate) fn submit(score: impl Into<f64>) -> Step {
    let (board, score) = ("points".into(), score.into());
    Step { step: Some(step::Step::Submit(step::Submit { board, score, ..Default::default() })) }
}

/// On a node without the game's struct, as `gamenode serve` runs it.
fn update() -> f64 {
    let servers = Servers::start();
    let mut config = servers.config();
    config.boards.retain(|name, _| name == "points");
    start_node(config.clone(), *updates::PLAYERS).shutdown().wait().unwrap();
    let node = Node::builder(config.clone()).configured_players().start().wait().unwrap();
    let server = listen(&node, config);

    block_on(async {
        let (mut client, players) = (Client::connect(&server).await, *updates::PLAYERS as u64);
        let mut logins = vec![0; players as usize];
        let login = |tag: u64| {
            let who = Some(login_request::Who::Id(tag.cast_signed() + 1));
            Call::Login(LoginRequest { who, ..LoginRequest::default() })
        };
        let keep = |tag: u64, outcome| match outcome {
            Outcome::LoggedIn(done) => logins[tag as usize] = done.login,
            other => panic!("{other:?}"),
        };
        client.load(4000, players, Duration::MAX, login, keep).await;
        node.flush().await.unwrap();

        let change = |tag| {
            let (player, score) = updates::workload(tag);
            let steps = [add("exp", 1), add("gold", 3)].into_iter().chain(score.map(submit));
            Call::Change(ChangeRequest {
                who: Some(change_request::Who::Login(logins[player])),
                steps: steps.collect(),
                ..ChangeRequest::default()
            })
        };
        let started = Instant::now();
        let check = |_, outcome| assert!(matches!(outcome, Outcome::Changed(_)), "{outcome:?}");
        let time = load_time(updates::DURATION);
        let done = client.load(256, u64::MAX, time, change, check).await;
        node.flush().await.unwrap();
        let rate = per_second(done, started);
        assert_eq!(stored_sum(&servers.mysql.url(), "player", "exp").await, done);
        rate
    })
}

/// With as many in flight as the baseline has in a pipeline.
fn rank() -> f64 {
    let folder = tempfile::tempdir().unwrap();
    let node = boards::filled_node(boards::UNIFORM, &folder.path().join("game.db"));
    let server = listen(&node, Config::default());
    let ask = |_| {
        let question = Some(Question::Place(boards::any_player().cast_signed()));
        Call::Query(QueryRequest { board: "points".into(), question, ..QueryRequest::default() })
    };
    let check = |_, outcome| match outcome {
        Outcome::Answer(answer) => assert!(answer.own.unwrap().rank > 0),
        other => panic!("{other:?}"),
    };
    block_on(async {
        let (mut client, started) = (Client::connect(&server).await, Instant::now());
        let asked = client.load(boards::PIPELINE, u64::MAX, RANK_DURATION, ask, check).await;
        per_second(asked, started)
    })
}
