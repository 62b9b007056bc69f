//! The gRPC server, through clients that were made from its `.proto`.

use std::{fs, net::TcpStream, path::Path, process::Command};

use gamenode::{
    LoginEnd,
    serve::{
        Server,
        proto::{
            ChangeRequest, LoginRequest, Request, Requests, Step, change_request, login_request,
            node_client::NodeClient, reply::Outcome, request::Call, step,
        },
    },
    starter::Hero,
};

use crate::{realm::Realm, servers::run, workload::wait_until};

/// The Python of an environment with the standard gRPC tools, which the first run installs.
fn python() -> Command {
    let folder = Path::new(env!("CARGO_TARGET_TMPDIR")).join("grpc-python");
    let (python, installed) = (folder.join("bin/python"), folder.join("requirements.txt"));
    let wanted = include_str!("../../grpc/requirements.txt");
    if fs::read_to_string(&installed).ok().as_deref() != Some(wanted) || !python.exists() {
        run(Command::new("python3").args(["-m", "venv"]).arg(&folder));
        run(Command::new(&python).args(["-m", "pip", "install"]).args(wanted.lines()));
        fs::write(installed, wanted).unwrap();
    }
    Command::new(python)
}

#[test]
fn a_python_client_plays_through_every_call() {
    let (project, folder) = (Path::new(env!("CARGO_MANIFEST_DIR")), tempfile::tempdir().unwrap());
    let generate = "-m grpc_tools.protoc --python_out=. --grpc_python_out=. gamenode.proto -I";
    run(python().args(generate.split(' ')).arg(project.join("proto")).current_dir(&folder));
    let mut play = python();
    play.arg(project.join("tests/grpc/play.py")).arg(env!("CARGO_BIN_EXE_gamenode"));
    // Empty is unset, and the user's own game must stay out of it.
    play.envs(
        ["GAMENODE_DATABASE_URL", "GAMENODE_REDIS_URL", "GAMENODE_TOKEN"].map(|name| (name, "")),
    );
    run(play
        .env("PYTHONPATH", folder.path())
        .env("no_grpc_proxy", "127.0.0.1")
        .current_dir(&folder));
}

#[tokio::test]
async fn a_linking_server_serves_its_own_structs() {
    let mut realm = Realm::with_redis();
    realm.config.serve.listen.set_port(0);
    realm.config.serve.token_file = realm.folder.path().join("token");
    let node = realm.start();
    let server = Server::start(&node, &realm.config).unwrap();
    let id = node.players::<Hero>().create(Hero::new("ada", "Ada")).await.unwrap();

    let amount = Some(gamenode::records::Value::Int(9).into());
    let add =
        step::Add { table: "player".into(), column: "gold".into(), amount, ..Default::default() };
    let calls = [
        Call::Login(LoginRequest { who: Some(login_request::Who::Id(id)), ..Default::default() }),
        Call::Change(ChangeRequest {
            who: Some(change_request::Who::Id(id)),
            steps: vec![Step { step: Some(step::Step::Add(add)) }],
            ..Default::default()
        }),
    ];
    let requests =
        Requests { requests: calls.map(|call| Request { tag: 0, call: Some(call) }).into() };
    let left_open = futures_util::StreamExt::chain(
        futures_util::stream::iter([requests]),
        futures_util::stream::pending(),
    );
    let mut request = tonic::Request::new(left_open);
    let token = format!("Bearer {}", server.token().reveal());
    request.metadata_mut().insert("authorization", token.parse().unwrap());
    let endpoint = tonic::transport::Endpoint::new(format!("http://{}", server.address()));
    let mut client = NodeClient::new(endpoint.unwrap().connect().await.unwrap());
    let mut stream = client.play(request).await.unwrap().into_inner();
    let mut replies = Vec::new();
    while replies.len() < 2 {
        replies.extend(stream.message().await.unwrap().unwrap().replies);
    }
    assert!(!replies.iter().any(|reply| matches!(reply.outcome, Some(Outcome::Failure(_)))));
    let ada = node.players::<Hero>().online(id).unwrap();
    assert_eq!(ada.read(|hero| hero.profile.gold), 9);

    // The node outlives its listener.
    let (address, drained) = (server.address(), server.drain());
    assert_eq!(ada.ended().await, LoginEnd::LoggedOut);
    wait_until("the port is closed", || TcpStream::connect(address).is_err());
    drop((stream, client));
    drained.await.unwrap();
    node.players::<Hero>().update(id, |hero, _| hero.profile.gold += 1).await.unwrap();
    node.shutdown().await.unwrap();
}
