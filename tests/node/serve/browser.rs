//! Headless Chromium with a mouse and a keyboard, through its DevTools protocol on a pipe.

use std::{
    env,
    io::{BufRead, BufReader, Write},
    os::unix::fs::MetadataExt,
    process::{Child, ChildStdout, Command, Stdio},
    time::{Duration, Instant},
};

use serde_json::{Value, json};
use tempfile::TempDir;

/// Chromium takes commands on descriptor 3, and answers on 4.
const ON_PIPES: &str = r#"exec "$0" "$@" 3<&0 4>&1 </dev/null >&2"#;
const PATIENCE: Duration = Duration::from_secs(90);

pub(super) struct Browser {
    process: Child,
    answers: BufReader<ChildStdout>,
    /// That of the one tab.
    session: Option<Value>,
    _profile: TempDir,
}

impl Browser {
    pub(super) fn open(url: &str) -> Self {
        let (program, profile) = (env::var_os("GAMENODE_TEST_CHROMIUM"), TempDir::new().unwrap());
        let mut chromium = Command::new("sh");
        chromium.args(["-c", ON_PIPES]).arg(program.unwrap_or("chromium".into()));
        chromium.args(["--headless", "--remote-debugging-pipe", "--window-size=1400,1200"]);
        chromium.args(["--disable-gpu", "--disable-quic", "--no-first-run", "--disable-sync"]);
        chromium.args(["--disable-background-networking", "--disable-component-update"]);
        // The page must do without a network.
        chromium.args([
            "--no-proxy-server",
            "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1",
        ]);
        chromium.arg(format!("--user-data-dir={}", profile.path().display()));
        // Chromium refuses to start as root with its sandbox.
        if profile.path().metadata().unwrap().uid() == 0 {
            chromium.arg("--no-sandbox");
        }
        chromium.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::null());
        let mut process = chromium.spawn().unwrap();
        let answers = BufReader::new(process.stdout.take().unwrap());
        let mut browser = Self { process, answers, session: None, _profile: profile };

        let tab = browser.call("Target.createTarget", json!({"url": url}));
        let attach = json!({"targetId": tab["targetId"], "flatten": true});
        browser.session = Some(browser.call("Target.attachToTarget", attach)["sessionId"].take());
        browser
    }

    /// Waits until the visible element `selector` has all of `parts` in its HTML, and returns that.
    #[track_caller]
    pub(super) fn shows(&mut self, selector: &str, parts: &[&str]) -> String {
        let has_all = |html: &str| parts.iter().all(|part| html.contains(part));
        let html = self.until(selector, "it.outerHTML", |html| html.as_str().is_some_and(has_all));
        html.as_str().unwrap().into()
    }

    #[track_caller]
    pub(super) fn click(&mut self, selector: &str) {
        let middle = "(it.scrollIntoView({block: 'nearest'}), it = it.getBoundingClientRect(), \
                      [it.x + it.width / 2, it.y + it.height / 2])";
        let at = self.until(selector, middle, Value::is_array);
        for event in ["mousePressed", "mouseReleased"] {
            let event =
                json!({"type": event, "x": at[0], "y": at[1], "button": "left", "clickCount": 1});
            self.call("Input.dispatchMouseEvent", event);
        }
    }

    /// Types over what the field has.
    #[track_caller]
    pub(super) fn fill(&mut self, selector: &str, text: &str) {
        self.click(selector);
        self.until(selector, "(it.select(), document.activeElement === it)", |has| has == true);
        self.call("Input.insertText", json!({"text": text}));
    }

    /// Waits until `expression`, in which `it` is the visible element `selector`, is `wanted`.
    #[track_caller]
    fn until(
        &mut self,
        selector: &str,
        expression: &str,
        wanted: impl Fn(&Value) -> bool,
    ) -> Value {
        let script = format!(
            "(it => it?.checkVisibility() && {expression})(document.querySelector({selector:?}))"
        );
        let (started, call) =
            (Instant::now(), json!({"expression": script, "returnByValue": true}));
        loop {
            // It fails while the page is loading.
            let found =
                self.answer("Runtime.evaluate", call.clone())["result"]["result"]["value"].take();
            if wanted(&found) {
                return found;
            }
            assert!(started.elapsed() < PATIENCE, "gave up on {selector}, which has {found}");
            std::thread::sleep(Duration::from_millis(20));
        }
    }

    fn call(&mut self, method: &str, parameters: Value) -> Value {
        let mut answer = self.answer(method, parameters);
        assert!(answer["error"].is_null(), "{method}: {answer}");
        answer["result"].take()
    }

    fn answer(&mut self, method: &str, parameters: Value) -> Value {
        let mut call = json!({"id": 1, "method": method, "params": parameters});
        self.session.iter().for_each(|session| call["sessionId"] = session.clone());
        let gone = "Chromium does not run; install it, or set GAMENODE_TEST_CHROMIUM";
        let calls = self.process.stdin.as_mut().unwrap();
        calls.write_all(format!("{call}\0").as_bytes()).expect(gone);
        let messages = (&mut self.answers).split(0).map(Result::unwrap);
        let mut messages = messages.map(|text| serde_json::from_slice::<Value>(&text).unwrap());
        // The others are events.
        messages.find(|message| message["id"] == 1).expect(gone)
    }
}

impl Drop for Browser {
    fn drop(&mut self) {
        // `wait` closes the pipe, at which Chromium ends with all its processes.
        self.process.wait().ok();
    }
}
