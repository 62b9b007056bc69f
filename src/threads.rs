//! The node's own threads, so that its host needs no runtime.

use std::{
    sync::{Arc, mpsc},
    thread::{self, JoinHandle},
};

use actix::{ArbiterHandle, System};
use parking_lot::Mutex;

use crate::{
    config::Config,
    error::{Error, Result},
    pending::Pending,
};

/// Every public handle shares this. Dropping the last stops the node where it stands.
pub(crate) struct Threads {
    /// Run the players. The first also runs the journal and the rank coordinator.
    pub(crate) play: Vec<ArbiterHandle>,
    /// Runs what talks to SQL, and the bulk writes to Redis.
    pub(crate) store: ArbiterHandle,
    systems: Vec<System>,
    running: Mutex<Vec<JoinHandle<()>>>,
}

impl Threads {
    /// Checks `config`, starts the threads, and runs `job` on the store thread.
    ///
    /// The threads end with the job, unless it keeps them in what it returns.
    pub(crate) fn launch<T: Send + 'static, F: Future<Output = Result<T>> + Send + 'static>(
        config: Config,
        play_threads: usize,
        job: impl FnOnce(Config, Arc<Self>) -> F,
    ) -> Pending<T> {
        let threads = match config.check().and_then(|()| Self::start(play_threads)) {
            Ok(threads) => Arc::new(threads),
            Err(error) => return Pending::ready(Err(error)),
        };
        let job = job(config, threads.clone());
        Pending::spawn(&threads.store.clone(), async move {
            let _running = threads;
            job.await
        })
    }

    pub(crate) fn start(play_threads: usize) -> Result<Self> {
        let (system, thread) = spawn("gamenode-store".into())?;
        let (store, running) = (system.arbiter().clone(), Mutex::new(vec![thread]));
        let mut threads = Self { play: Vec::new(), store, systems: vec![system], running };
        for number in 0..play_threads {
            let (system, thread) = spawn(format!("gamenode-play-{number}"))?;
            threads.play.push(system.arbiter().clone());
            threads.systems.push(system);
            threads.running.get_mut().push(thread);
        }
        Ok(threads)
    }

    /// Drops every actor and task, which answers all calls that are still open.
    pub(crate) fn stop(&self) {
        self.systems.iter().for_each(System::stop);
    }

    /// Like `stop`, and waits until the threads have ended.
    pub(crate) fn join(&self) {
        self.stop();
        // An update's closure may hold the last handle, and a thread cannot wait for itself.
        let (current, mut running) = (thread::current().id(), self.running.lock());
        if running.iter().all(|thread| thread.thread().id() != current) {
            running.drain(..).for_each(|thread| drop(thread.join()));
        }
    }
}

impl Drop for Threads {
    fn drop(&mut self) {
        self.join();
    }
}

fn spawn(name: String) -> Result<(System, JoinHandle<()>)> {
    let (started, system) = mpsc::channel();
    let thread = thread::Builder::new().name(name).spawn(move || {
        #[cfg(target_os = "linux")]
        spare_the_waker();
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

/// Keeps this thread, when it is woken, from pushing its waker off the core.
///
/// Otherwise a caller is interrupted after its first few updates, and frames stay small. The
/// thread's share of the processor is unchanged, and on an idle core it runs at once.
#[cfg(target_os = "linux")]
fn spare_the_waker() {
    // SAFETY: all zeroes is a valid `sched_param`, and the call only reads it. If it fails, the
    // thread keeps its policy.
    unsafe {
        let parameters: libc::sched_param = std::mem::zeroed();
        libc::pthread_setschedparam(libc::pthread_self(), libc::SCHED_BATCH, &raw const parameters);
    }
}
