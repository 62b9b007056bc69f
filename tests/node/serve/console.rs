//! The metrics, and the console in headless Chromium.

use std::{
    fs,
    io::{BufRead, BufReader, Read, Write},
    net::TcpStream,
    process::{Child, Command, Stdio},
};

use gamenode::starter::{Hero, item};

use super::browser::Browser;
use crate::{cli::command, realm::Realm, workload::wait_until};

/// A running `gamenode` that listens.
struct Listener {
    process: Child,
    address: String,
    token: String,
}

impl Listener {
    fn serve(realm: &Realm) -> Self {
        let mut serve = command(realm, "serve --listen 127.0.0.1:0");
        let mut process =
            serve.env_remove("GAMENODE_TOKEN").stderr(Stdio::piped()).spawn().unwrap();
        let lines = BufReader::new(process.stderr.as_mut().unwrap()).lines();
        let address = |line: String| Some(line.strip_prefix("Listening on ")?.to_owned());
        let address = lines.map(Result::unwrap).find_map(address).unwrap();
        let token = fs::read_to_string(realm.folder.path().join("gamenode.token")).unwrap();
        Self { process, address, token }
    }

    fn demo(realm: &Realm) -> Self {
        let mut demo = command(realm, "demo --console --players 40");
        demo.env_remove("GAMENODE_TOKEN").env("TMPDIR", realm.folder.path());
        let mut process = demo.stdout(Stdio::piped()).stderr(Stdio::null()).spawn().unwrap();
        let link =
            BufReader::new(process.stdout.as_mut().unwrap()).lines().next().unwrap().unwrap();
        let (address, token) =
            link.strip_prefix("http://").unwrap().split_once("/#token=").unwrap();
        Self { process, address: address.into(), token: token.into() }
    }

    fn get(&self, path: &str, token: &str) -> (u16, String) {
        get(&self.address, path, token)
    }

    fn browse(&self, fragment: &str) -> Browser {
        Browser::open(&format!("http://{}/#{fragment}", self.address))
    }
}

/// The status, and the whole response.
pub(super) fn get(address: &str, path: &str, token: &str) -> (u16, String) {
    let (mut stream, mut response) = (TcpStream::connect(address).unwrap(), String::new());
    write!(stream, "GET {path} HTTP/1.0\r\nAuthorization: Bearer {token}\r\n\r\n").unwrap();
    stream.read_to_string(&mut response).unwrap();
    (response.split(' ').nth(1).unwrap().parse().unwrap(), response)
}

impl Drop for Listener {
    fn drop(&mut self) {
        drop((self.process.kill(), self.process.wait()));
    }
}

#[track_caller]
fn assert_has(page: &str, parts: &[&str]) {
    for part in parts {
        assert!(page.contains(part), "{part} is not in {page}");
    }
}

#[test]
fn the_console_needs_the_token_finds_players_and_shows_a_nickname_as_text() {
    let mut realm = Realm::with_redis();
    let node = realm.start();
    // JavaScript would round the second id.
    for (id, nickname) in [(1, "Ada"), (9_007_199_254_740_993, "<img src=x>&amp;")] {
        let mut hero = Hero::new(format!("account-{id}"), nickname).with_id(id);
        hero.items.insert(item::Model::new(7, id));
        node.players().create(hero).wait().unwrap();
    }
    node.shutdown().wait().unwrap();
    let server = Listener::serve(&realm);
    let get = |path| server.get(path, &server.token);
    wait_until("it is ready", || server.get("/readyz", "").0 == 200);
    wait_until("it has zsets", || get("/console/board?name=level").1.contains(r#""buckets":[2]"#));

    assert_eq!(server.get("/livez", "").0, 200);
    assert_has(&server.get("/", "").1, &["content-security-policy: default-src 'none'"]);
    for path in ["overview", "tiers", "board?name=level", "player?root=player&find=1"] {
        let path = format!("/console/{path}");
        assert_eq!((server.get(&path, "wrong").0, server.get(&path, &server.token).0), (401, 200));
    }
    assert_eq!(server.get("/metrics", "").0, 401);
    assert_eq!(get("/console/player?root=player&find=nobody").0, 404);

    let mut page = server.browse("token=wrong&find=1");
    page.shows("#sign-in", &["does not accept that token"]);
    assert!(!page.shows("body", &["<main hidden"]).contains("Ada"));
    page.fill("[name=token]", &server.token);
    page.click("#sign-in button");
    page.shows("#player", &["<b>1</b>", "<bdi>account-1</bdi>", "item (1)"]);
    // Once the charts are drawn, nothing moves under the mouse.
    page.shows("#lag", &["behind"]);
    page.shows("#tiers", &["<b>2</b><span>in player"]);
    let markup = "<bdi>&lt;img src=x&gt;&amp;amp;</bdi>";
    page.shows("#board", &["2 players, season 1", "bucket 1: 2 players", markup]);

    page.click("[data-find='9007199254740993']");
    page.shows("#player", &["<b>9007199254740993</b>", markup]);
    page.shows("#player h3 + table", &["<bdi>7</bdi></td><td><bdi>9007199254740993</bdi>"]);
    page.shows("#board .found", &[markup]);
    assert!(!page.shows("body", &[]).contains("<img"));

    let search = |page: &mut Browser, text| {
        page.fill("[name=find]", text);
        page.click("#search button");
    };
    search(&mut page, "#2");
    page.shows("#board tr:nth-child(2)", &[markup]);
    search(&mut page, "nobody");
    page.shows("#player .error", &["no player has this account"]);
    search(&mut page, "account-1");
    page.shows("#board .found", &["<bdi>Ada</bdi>"]);
    page.click("#boards [value=points]");
    page.shows("#board", &["0 players", "1 is not on this board"]);

    realm.redis.as_mut().unwrap().kill();
    page.click("#boards [value=level]");
    page.shows("#board", &["<bdi>Ada</bdi>", r#"class="error""#]);
}

#[test]
fn the_demo_fills_the_charts_and_the_metrics_and_cleans_up() {
    let realm = Realm::embedded();
    let mut demo = Listener::demo(&realm);
    let get = |path| demo.get(path, &demo.token).1;
    let has_latency = || get("/console/overview").contains(r#""ack_p99_seconds":0"#);
    wait_until("updates have been timed", has_latency);
    let parts = ["updates/s", r#"<polyline class="violet""#, "Champion", "40 players"];
    demo.browse(&format!("token={}", demo.token)).shows("main", &parts);

    let (metrics, manual) = (get("/metrics"), include_str!("../../../docs/operating.md"));
    let exported = metrics.lines().filter_map(|line| line.strip_prefix("# TYPE gamenode_"));
    for name in exported.filter_map(|line| line.split(' ').next()) {
        assert!(manual.contains(&format!("| `{name}` |")), "{name} is not in the manual");
    }
    for name in ["login_seconds_count", "board_queries_total", "board_query_seconds_count"] {
        let series = metrics.lines().filter(|line| line.starts_with(&format!("gamenode_{name}")));
        assert!(series.filter(|line| !line.ends_with(" 0")).count() > 0, "no {name} in {metrics}");
    }
    let rules = include_str!("../../../config/alerts.yml");
    let words = rules.split(|c: char| !c.is_ascii_lowercase() && c != '_');
    // The demo has no Redis, and so no journal.
    for name in words.filter(|word| word.starts_with("gamenode_") && !word.contains("journal")) {
        assert_has(&metrics, &[name]);
    }

    Command::new("kill").args(["-INT", &demo.process.id().to_string()]).status().unwrap();
    assert!(demo.process.wait().unwrap().success());
    let mut names = fs::read_dir(realm.folder.path()).unwrap().map(|it| it.unwrap().file_name());
    assert_eq!(names.find(|name| name.to_string_lossy().starts_with("gamenode")), None);
}
