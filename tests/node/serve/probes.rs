//! Liveness and readiness, as an orchestrator sees them.

use std::sync::mpsc;

use gamenode::{
    Config, Node,
    serve::Server,
    starter::{Hero, item},
};

use super::console::get;
use crate::{realm::Realm, workload::wait_until};

fn listen(realm: &Realm, node: &Node) -> Server {
    let mut config: Config = realm.config.clone();
    config.serve.listen.set_port(0);
    config.serve.token_file = realm.folder.path().join("token");
    Server::start(node, &config).unwrap()
}

fn probe(server: &Server, path: &str) -> (u16, String) {
    get(&server.address().to_string(), path, "")
}

#[track_caller]
fn comes_to(server: &Server, path: &str, status: u16, reason: &str) {
    wait_until(&format!("{path} gives {status} {reason}"), || {
        let (found, response) = probe(server, path);
        found == status && response.contains(reason)
    });
}

#[test]
fn a_node_is_ready_without_mysql_until_its_backlog_is_full() {
    let mut realm = Realm::with_servers();
    realm.config.limits.backlog_mib = 1;
    let node = realm.start();
    let server = listen(&realm, &node);
    let id = node.players().create(Hero::new("ada", "Ada")).wait().unwrap();
    let ada = node.players::<Hero>().login(id).wait().unwrap();
    comes_to(&server, "/readyz", 200, "ok");

    realm.mysql.as_mut().unwrap().kill();
    assert_eq!(probe(&server, "/readyz").0, 200);
    let mut count = i64::MIN;
    wait_until("updates are refused", || {
        count += 1;
        let restock = move |hero: &mut Hero| {
            (0..2000).for_each(|kind| _ = hero.items.insert(item::Model::new(kind, count)));
        };
        ada.update(restock).wait().is_err()
    });
    comes_to(&server, "/readyz", 503, "limits.backlog_mib");
    assert_eq!(probe(&server, "/livez").0, 200);

    realm.mysql.as_mut().unwrap().restart();
    comes_to(&server, "/readyz", 200, "ok");
    node.shutdown().wait().unwrap();
}

#[test]
fn a_node_is_not_ready_while_a_board_loads() {
    let mut realm = Realm::with_redis();
    let node = realm.start();
    node.players().create(Hero::new("ada", "Ada")).wait().unwrap();
    node.shutdown().wait().unwrap();

    // Without an index, a board is loaded once it has zsets.
    realm.config.boards.get_mut("level").unwrap().index = false;
    let redis = realm.redis.as_ref().unwrap();
    redis.cli(&["FLUSHALL"]);
    redis.cli(&["ACL", "SETUSER", "default", "-zadd"]);
    let server = listen(&realm, &realm.start());
    comes_to(&server, "/readyz", 503, "the board level is loading");
    assert_eq!(probe(&server, "/livez").0, 200);
    redis.cli(&["ACL", "SETUSER", "default", "+zadd"]);
    comes_to(&server, "/readyz", 200, "ok");
}

#[test]
fn a_node_is_not_alive_while_a_thread_hangs_or_once_it_is_replaced() {
    let realm = Realm::embedded();
    let node = realm.start();
    let server = listen(&realm, &node);
    let id = node.players().create(Hero::new("ada", "Ada")).wait().unwrap();

    // A look at an offline player runs on the store thread.
    let (release, held) = mpsc::channel::<()>();
    let look = node.players::<Hero>().look(id, move |_| held.recv().ok());
    comes_to(&server, "/livez", 503, "does not answer");
    drop(release);
    look.wait().unwrap();
    comes_to(&server, "/livez", 200, "ok");

    realm.execute("UPDATE gamenode_seat SET epoch = epoch + 1, journal_epoch = 0");
    comes_to(&server, "/livez", 503, "replaced");
    comes_to(&server, "/readyz", 503, "");
}
