//! Redis under Sentinel, as a Cluster and over TLS, and realms that share servers.

use std::{process::Command, time::Duration};

use gamenode::{
    Config, ErrorKind, Node, Viewer,
    operate::{Check, check},
    starter::Hero,
};

use crate::{
    realm::Realm,
    servers::{MySqlServer, RedisServer, free_port, run},
    workload::{Load, PLAYERS, create_players, stored_counts, wait_until},
};

/// Plays through `change`, crashes once the journal is in use, and finds every update, also in
/// the zsets. Then the logins must come from the hashes.
fn play_through(mut realm: Realm, redis_url: &str, change: impl FnOnce(&Realm, &Load)) {
    realm.config.redis_url = Some(redis_url.parse().unwrap());
    realm.config.write_back.quiet_delay = Duration::from_secs(3600);
    realm.config.write_back.max_delay = Duration::from_secs(3600);
    // So that they split.
    realm.config.boards.get_mut("points").unwrap().bucket_size = 2;
    let node = realm.start();
    create_players(&node);
    let load = Load::start(&node);
    let journaling = |load: &Load| {
        wait_until("updates are acknowledged without SQL", || {
            let before: Vec<i64> = realm.query("SELECT gold FROM player");
            load.progress();
            before == realm.query::<i64>("SELECT gold FROM player")
        });
    };
    node.flush().wait().unwrap();
    journaling(&load);
    change(&realm, &load);
    journaling(&load);
    let before_crash = load.stop();
    assert_zsets_have(&realm, &node, &before_crash);
    let load = Load::start(&node);
    journaling(&load);
    let acknowledged = load.stop();
    drop(node);
    assert_ne!(stored_counts(&realm), acknowledged);

    let node = realm.start();
    assert_eq!(stored_counts(&realm), acknowledged);
    node.warmed().wait().unwrap();
    assert_zsets_have(&realm, &node, &acknowledged);
    realm.execute("UPDATE player SET nickname = 'only in SQL'");
    for id in PLAYERS {
        let player = node.players::<Hero>().login(id).wait().unwrap();
        assert_ne!(player.read(|hero| hero.profile.nickname.clone()), "only in SQL");
    }
    node.shutdown().wait().unwrap();
}

#[track_caller]
fn assert_zsets_have(realm: &Realm, node: &Node, points: &[i64]) {
    node.board("points").unwrap().loaded().wait().unwrap();
    let board = Viewer::open(realm.config.clone()).wait().unwrap().board("points").unwrap();
    // Without zsets, a viewer would read SQL.
    wait_until("the zsets are split", || {
        node.flush().wait().unwrap();
        let buckets = board.buckets().wait().unwrap_or_default();
        buckets.len() >= 3 && buckets.iter().map(|bucket| bucket.size).sum::<u64>() == 6
    });
    let top = board.places(0, 9).wait().unwrap();
    assert_eq!(top, node.board("points").unwrap().places(0, 9).wait().unwrap());
    for (id, points) in PLAYERS.zip(points) {
        let place = board.place(id).wait().unwrap().unwrap();
        assert_eq!((place.score, place), (*points as f64, top[place.rank as usize - 1]));
    }
    let checked = check(&realm.config, Check::Report).wait().unwrap();
    assert!(checked.differences() == 0 && checked.boards[1].published, "{checked:?}");
}

#[test]
fn a_node_follows_a_sentinel_to_the_new_primary() {
    let protected =
        ["--requirepass", "secret", "--masterauth", "secret", "--repl-diskless-sync-delay", "0"];
    let mut primary = RedisServer::start_with(&protected);
    let port = primary.port().to_string();
    let replica =
        RedisServer::start_with(&[&protected[..], &["--replicaof", "127.0.0.1", &port]].concat());
    wait_until("the replica is in step", || {
        replica.cli(&["-a", "secret", "ROLE"]).contains("connected")
    });
    let sentinel = RedisServer::start_sentinel(&format!(
        "requirepass watch\nsentinel monitor main 127.0.0.1 {port} 1\nsentinel auth-pass main secret\n\
         sentinel down-after-milliseconds main 1500\nsentinel failover-timeout main 3000\n"
    ));
    let ask = |what: &str| sentinel.cli(&["-a", "watch", "SENTINEL", what, "main"]);
    wait_until("the sentinel knows the replica", || {
        ask("REPLICAS").contains("master-link-status\nok")
    });

    // The first sentinel in the list is dead.
    let url = format!(
        "redis+sentinel://:secret@127.0.0.1:{}?primary=main&sentinel_password=watch&also=127.0.0.1:{}",
        free_port(),
        sentinel.port()
    );
    play_through(Realm::embedded(), &url, |_, load| {
        primary.kill();
        load.progress();
        wait_until("the failover", || {
            ask("GET-MASTER-ADDR-BY-NAME").ends_with(&replica.port().to_string())
        });
    });
}

#[test]
fn without_the_replica_that_it_waits_for_a_node_acknowledges_from_sql() {
    let primary = RedisServer::start_with(&["--repl-diskless-sync-delay", "0"]);
    let mut replica =
        RedisServer::start_with(&["--replicaof", "127.0.0.1", &primary.port().to_string()]);
    let url = format!("{}?wait_for_replicas=1", primary.url());
    let realm = Realm::embedded();
    play_through(realm, &url, |realm, load| {
        replica.kill();
        load.progress();
        let gold = || realm.query::<i64>("SELECT gold FROM player");
        let before = gold();
        load.progress();
        assert_ne!(gold(), before);
        replica.restart();
    });
}

#[test]
fn a_node_plays_on_a_cluster_while_its_keys_move() {
    let start = |slots: [&str; 2]| {
        let bus = free_port().to_string();
        let member = RedisServer::start_with(&["--cluster-enabled", "yes", "--cluster-port", &bus]);
        assert_eq!(member.cli(&["CLUSTER", "ADDSLOTSRANGE", slots[0], slots[1]]), "OK");
        (member, bus)
    };
    let members = [start(["0", "8191"]), start(["8192", "16383"])];
    let [(first, _), (second, bus)] = &members;
    first.cli(&["CLUSTER", "MEET", "127.0.0.1", &second.port().to_string(), bus]);
    wait_until("the cluster forms", || {
        members
            .iter()
            .all(|(member, _)| member.cli(&["CLUSTER", "INFO"]).contains("cluster_state:ok"))
    });

    let move_key = |key: &str, from: &RedisServer, to: &RedisServer, load: &Load| {
        let slot = from.cli(&["CLUSTER", "KEYSLOT", key]);
        let [from_id, to_id] = [from, to].map(|member| member.cli(&["CLUSTER", "MYID"]));
        to.cli(&["CLUSTER", "SETSLOT", &slot, "IMPORTING", &from_id]);
        from.cli(&["CLUSTER", "SETSLOT", &slot, "MIGRATING", &to_id]);
        for key in from.cli(&["CLUSTER", "GETKEYSINSLOT", &slot, "100"]).lines() {
            from.cli(&["MIGRATE", "127.0.0.1", &to.port().to_string(), key, "0", "5000"]);
        }
        load.progress();
        for member in [to, from] {
            assert_eq!(member.cli(&["CLUSTER", "SETSLOT", &slot, "NODE", &to_id]), "OK");
        }
    };
    play_through(
        Realm::embedded(),
        &format!("redis+cluster://127.0.0.1:{}", first.port()),
        |_, load| {
            for key in
                ["game:journal.0", "game:player:{1}", "game:player:{2}", "game:board:{points}:head"]
            {
                let on_first =
                    first.cli(&["CLUSTER", "KEYSLOT", key]).parse::<u16>().unwrap() < 8192;
                let (from, to) = if on_first { (first, second) } else { (second, first) };
                move_key(key, from, to, load);
            }
        },
    );
}

#[test]
fn both_stores_can_be_reached_over_tls_and_a_stranger_is_refused() {
    let mut realm = Realm::embedded();
    let folder = tempfile::tempdir().unwrap();
    let file = |name: &str| folder.path().join(name).display().to_string();
    let certify = |name: &str, more: &[&str]| {
        let (key, certificate, subject) =
            (file(&format!("{name}.key")), file(name), format!("/CN={name}"));
        let mut request = Command::new("openssl");
        request.args([
            "req",
            "-x509",
            "-nodes",
            "-newkey",
            "ec",
            "-pkeyopt",
            "ec_paramgen_curve:P-256",
        ]);
        run(request.args(["-subj", &subject, "-keyout", &key, "-out", &certificate]).args(more));
    };
    certify("authority", &[]);
    certify("stranger", &[]);
    let (authority, certificate, key) = (file("authority"), file("server"), file("server.key"));
    let signed = ["-CA", &authority, "-CAkey", &file("authority.key")];
    let leaf = ["-addext", "subjectAltName=IP:127.0.0.1", "-addext", "basicConstraints=CA:FALSE"];
    certify("server", &[signed, leaf].concat());

    let port = free_port().to_string();
    let files = ["--tls-cert-file", &certificate, "--tls-key-file", &key];
    let _redis = RedisServer::start_with(
        &[files, ["--tls-port", &port, "--tls-auth-clients", "no"]].concat(),
    );
    let mysql = MySqlServer::start_with(&[
        &format!("--ssl-cert={certificate}"),
        &format!("--ssl-key={key}"),
    ]);
    let database_url = |trusted: &str| {
        format!("{}?ssl-mode=verify_identity&ssl-ca={}", mysql.url(), file(trusted))
    };
    let redis_url = |trusted: &str| format!("rediss://127.0.0.1:{port}?ca={}", file(trusted));

    for (database_trusts, redis_trusts) in [("stranger", "authority"), ("authority", "stranger")] {
        let mut config = Config::default();
        config.database_url = database_url(database_trusts).parse().unwrap();
        config.redis_url = Some(redis_url(redis_trusts).parse().unwrap());
        let error = Node::builder(config).players::<Hero>().start().wait().unwrap_err();
        assert!(error.to_string().contains("certificate"), "{error}");
    }
    realm.config.database_url = database_url("authority").parse().unwrap();
    realm.mysql = Some(mysql);
    play_through(realm, &redis_url("authority"), |_, load| load.progress());
}

#[test]
fn realms_that_share_a_redis_never_see_each_other() {
    let (first, mut second) = (Realm::with_redis(), Realm::embedded());
    (second.config.redis_url, second.config.realm) =
        (first.config.redis_url.clone(), "other".into());
    let realms = [(&first, 10), (&second, 20)];
    let nodes = realms.map(|(realm, gold)| {
        let node = realm.start();
        node.players::<Hero>().create(Hero::new("same", "Same").with_id(1)).wait().unwrap();
        let player = node.players::<Hero>().login(1).wait().unwrap();
        player.update(move |hero| hero.profile.gold = gold).wait().unwrap();
        player.submit("points", gold).wait().unwrap();
        node
    });
    drop(nodes);
    for (realm, gold) in realms {
        let node = realm.start();
        node.warmed().wait().unwrap();
        assert_eq!(
            node.players::<Hero>().login(1).wait().unwrap().read(|hero| hero.profile.gold),
            gold
        );
        let ranking = node.board("points").unwrap().ranking(1, 10).wait().unwrap();
        assert_eq!((ranking.total, ranking.own.score), (1, Some(gold as f64)));
    }
}

#[test]
fn an_option_that_does_not_suit_the_url_is_named() {
    let mut realm = Realm::embedded();
    realm.config.redis_url =
        Some("redis://:secret@127.0.0.1:1?wait_for_replica=1".parse().unwrap());
    let error = Node::builder(realm.config.clone()).players::<Hero>().start().wait().unwrap_err();
    assert_eq!(error.kind(), ErrorKind::Invalid);
    assert!(
        error.to_string().contains("wait_for_replica\"") && !error.to_string().contains("secret")
    );

    let url = "redis+sentinel://127.0.0.1:1?primary=main&sentinel_password=sec&ret-half";
    realm.config.redis_url = Some(url.parse().unwrap());
    let error = Node::builder(realm.config.clone()).players::<Hero>().start().wait().unwrap_err();
    assert!(!error.to_string().contains("ret-half"), "{error}");
}
