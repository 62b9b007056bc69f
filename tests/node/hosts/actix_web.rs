//! The node inside an actix-web server, whose own actix system it must leave alone.

use actix_web::{App, HttpServer, error::ErrorInternalServerError, rt::System, web};
use gamenode::{Node, Players, starter::Hero};
use tokio::{
    io::{AsyncReadExt, AsyncWriteExt},
    net::TcpStream,
};

use crate::realm::Realm;

async fn earn(heroes: web::Data<Players<Hero>>, id: web::Path<i64>) -> actix_web::Result<String> {
    let gold = heroes.update(*id, |hero, _| {
        hero.profile.gold += 1;
        hero.profile.gold
    });
    Ok(gold.await.map_err(ErrorInternalServerError)?.to_string())
}

#[test]
fn workers_share_a_node_and_outlive_it() {
    let realm = Realm::embedded();
    System::new().block_on(async {
        let node = Node::builder(realm.config.clone()).players::<Hero>().start().await.unwrap();
        let heroes = web::Data::new(node.players::<Hero>());
        let id = heroes.create(Hero::new("ada", "Ada")).await.unwrap();
        let app = move || App::new().app_data(heroes.clone()).route("/{id}", web::post().to(earn));
        let server = HttpServer::new(app).workers(2).disable_signals().bind("127.0.0.1:0").unwrap();
        let (address, server) = (server.addrs()[0], server.run());
        let handle = server.handle();
        actix_web::rt::spawn(server);
        let post = || async {
            let (mut client, mut answer) =
                (TcpStream::connect(address).await.unwrap(), String::new());
            let request = format!("POST /{id} HTTP/1.1\r\nHost: game\r\nConnection: close\r\n\r\n");
            client.write_all(request.as_bytes()).await.unwrap();
            client.read_to_string(&mut answer).await.unwrap();
            answer.split_once("\r\n\r\n").unwrap().1.to_owned()
        };

        let mut answers = futures_util::future::join_all((0..8).map(|_| post())).await;
        answers.sort();
        assert_eq!(answers, ["1", "2", "3", "4", "5", "6", "7", "8"]);
        node.shutdown().await.unwrap();
        assert_eq!(post().await, "the node has stopped");
        handle.stop(true).await;
    });
    assert_eq!(realm.query::<i64>("SELECT gold FROM player"), [8]);
}
