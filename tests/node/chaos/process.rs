//! A node in a child process, as its parent sees it. The child's side is in `game.rs`.

use std::{
    collections::VecDeque,
    env,
    io::{BufRead, BufReader, Write},
    process::{Child, Command, Stdio},
    sync::{Arc, Mutex, MutexGuard},
    thread::{self, JoinHandle},
};

use super::{
    game::CHILD_VARIABLE,
    ledger::{Ledger, Promise, Step},
};
use crate::{servers::run, workload::wait_until};

/// The test that turns into a node when it finds [`CHILD_VARIABLE`].
const ENTRY: &str = "chaos::no_fault_loses_repeats_or_misranks_an_update";
const LOG_LINES: usize = 40;

pub(super) struct NodeProcess {
    child: Child,
    reader: Option<JoinHandle<()>>,
    heard: Arc<Mutex<Heard>>,
}

#[derive(Default)]
pub(super) struct Heard {
    pub(super) acknowledgements: u64,
    pub(super) log: VecDeque<String>,
    /// Errors that no fault explains.
    pub(super) surprises: Vec<String>,
    answer: Option<String>,
}

impl NodeProcess {
    /// `settings` are the child's place among the nodes, its serial number and its seed.
    pub(super) fn spawn(
        settings: [u64; 3],
        [database_url, redis_url]: [String; 2],
        ledger: Arc<Mutex<Ledger>>,
    ) -> Self {
        let mut child = Command::new(env::current_exe().unwrap())
            .args([ENTRY, "--nocapture"])
            .env(CHILD_VARIABLE, settings.map(|number| number.to_string()).join(" "))
            .env_remove("GAMENODE_CONFIG")
            .env("GAMENODE_DATABASE_URL", database_url)
            .env("GAMENODE_REDIS_URL", redis_url)
            .stdin(Stdio::piped())
            .stdout(Stdio::piped())
            .spawn()
            .unwrap();
        let (output, heard) = (child.stdout.take().unwrap(), Arc::<Mutex<Heard>>::default());
        let notes = heard.clone();
        let reader = thread::spawn(move || {
            for line in BufReader::new(output).lines().map_while(Result::ok) {
                hear(&line, &mut notes.lock().unwrap(), &mut ledger.lock().unwrap());
            }
        });
        Self { child, reader: Some(reader), heard }
    }

    pub(super) fn heard(&self) -> MutexGuard<'_, Heard> {
        self.heard.lock().unwrap()
    }

    pub(super) fn tell(&self, command: &str) {
        self.heard().answer = None;
        // It may have just ended.
        self.child.stdin.as_ref().unwrap().write_all(format!("{command}\n").as_bytes()).ok();
    }

    /// Waits for the answer to the last command.
    pub(super) fn answer(&self) -> String {
        wait_until("a node answers", || self.heard().answer.is_some());
        self.heard().answer.take().unwrap()
    }

    pub(super) fn ask(&self, command: &str) -> String {
        self.tell(command);
        self.answer()
    }

    pub(super) fn signal(&self, name: &str) {
        signal(self.child.id(), name);
    }

    /// Also waits until the ledger has all that the node said.
    pub(super) fn kill(&mut self) {
        self.child.kill().ok();
        self.child.wait().ok();
        self.reader.take().map(JoinHandle::join);
    }

    pub(super) fn has_ended(&self) -> bool {
        self.reader.as_ref().is_none_or(JoinHandle::is_finished)
    }

    /// Whether it was killed, or its end was waited for.
    pub(super) fn was_ended(&self) -> bool {
        self.reader.is_none()
    }

    pub(super) fn await_end(&mut self) {
        wait_until("a node ends", || self.has_ended());
        self.kill();
    }
}

impl Drop for NodeProcess {
    fn drop(&mut self) {
        self.kill();
        if thread::panicking() {
            println!("\nThe end of a node's log:");
            self.heard().log.iter().for_each(|line| println!("{line}"));
        }
    }
}

pub(super) fn signal(pid: u32, name: &str) {
    run(Command::new("sh").args(["-c", &format!("kill -{name} {pid}")]));
}

fn hear(line: &str, heard: &mut Heard, ledger: &mut Ledger) {
    let number = |text: &str| text.parse::<i64>().unwrap();
    match line.split(' ').collect::<Vec<_>>()[..] {
        ["@ran", player, run, previous, gold, key] => {
            let key = (!key.is_empty()).then(|| key.to_owned());
            let step = Step { previous: number(previous), gold: number(gold), key };
            ledger.ran(number(player), number(run), step);
        }
        ["@stored", run] => {
            heard.acknowledgements += 1;
            ledger.acknowledge(Promise::Stored(number(run)));
        }
        ["@sent", key] => ledger.acknowledge(Promise::Delivered(key.into())),
        ["@refused", run] => ledger.refuse(number(run)),
        ["@answer", ref words @ ..] => heard.answer = Some(words.join(" ")),
        ["@surprise", ref words @ ..] => heard.surprises.push(words.join(" ")),
        _ => {
            heard.log.push_back(line.into());
            heard.log.drain(..heard.log.len().saturating_sub(LOG_LINES));
        }
    }
}
