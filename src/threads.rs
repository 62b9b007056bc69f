//! The node's own threads, so that its host needs no runtime.

use std::{
    sync::mpsc,
    thread::{self, JoinHandle},
};

use actix::{ArbiterHandle, System};

use crate::error::{Error, Result};

/// Every public handle shares this. Dropping the last stops the node where it stands.
pub(crate) struct Threads {
    /// Run the players. The first also runs the journal and the rank coordinator.
    pub(crate) play: Vec<ArbiterHandle>,
    /// Runs what talks to SQL, and the bulk writes to Redis.
    pub(crate) store: ArbiterHandle,
    running: Vec<(System, JoinHandle<()>)>,
}

impl Threads {
    pub(crate) fn start(play_threads: usize) -> Result<Self> {
        let store = spawn("gamenode-store".into())?;
        let mut threads =
            Self { play: Vec::new(), store: store.0.arbiter().clone(), running: vec![store] };
        for number in 0..play_threads {
            let play = spawn(format!("gamenode-play-{number}"))?;
            threads.play.push(play.0.arbiter().clone());
            threads.running.push(play);
        }
        Ok(threads)
    }

    /// Drops every actor and task, which answers all calls that are still open.
    pub(crate) fn stop(&self) {
        self.running.iter().for_each(|(system, _)| system.stop());
    }
}

impl Drop for Threads {
    fn drop(&mut self) {
        self.stop();
        // An update's closure may hold the last handle, and a thread cannot wait for itself.
        let current = thread::current().id();
        if self.running.iter().all(|(_, thread)| thread.thread().id() != current) {
            self.running.drain(..).for_each(|(_, thread)| drop(thread.join()));
        }
    }
}

fn spawn(name: String) -> Result<(System, JoinHandle<()>)> {
    let (started, system) = mpsc::channel();
    let thread = thread::Builder::new().name(name).spawn(move || {
        let runner = System::new();
        // Pooled SQL connections need a runtime even while they are dropped.
        let runtime = runner.runtime().tokio_runtime().handle().clone();
        let _entered = runtime.enter();
        if started.send(System::current()).is_ok() {
            drop(runner.run());
        }
    });
    let failed = |cause: &dyn std::error::Error| {
        Error::unavailable(format_args!("cannot start a thread: {cause}"))
    };
    let thread = thread.map_err(|error| failed(&error))?;
    Ok((system.recv().map_err(|error| failed(&error))?, thread))
}
