//! A link from a node to a store, on loopback, that can misbehave.

use std::{
    io::{Read, Write},
    net::{Ipv4Addr, Shutdown, TcpListener, TcpStream},
    sync::{
        Arc, Condvar, Mutex,
        atomic::{AtomicBool, Ordering::SeqCst},
    },
    thread,
    time::Duration,
};

#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum Mode {
    Open,
    /// Connections end as soon as they are used.
    Cut,
    /// Bytes wait, and arrive when the mode changes, even if their sender has died.
    Stalled,
    Delayed(Duration),
    /// A request with this text arrives, and its connection ends in place of the reply.
    DroppingRepliesTo(&'static str),
}

pub(super) struct Proxy {
    port: u16,
    shared: Arc<Shared>,
}

struct Shared {
    state: Mutex<State>,
    changed: Condvar,
}

struct State {
    mode: Mode,
    /// `None` once the proxy has been dropped.
    server_port: Option<u16>,
    dropped_replies: u64,
}

impl Proxy {
    pub(super) fn start(server_port: u16) -> Self {
        let listener = TcpListener::bind((Ipv4Addr::LOCALHOST, 0)).unwrap();
        let state = State { mode: Mode::Open, server_port: Some(server_port), dropped_replies: 0 };
        let shared = Arc::new(Shared { state: Mutex::new(state), changed: Condvar::new() });
        let proxy = Self { port: listener.local_addr().unwrap().port(), shared: shared.clone() };
        thread::spawn(move || {
            for client in listener.incoming().flatten() {
                let Some(port) = shared.state.lock().unwrap().server_port else { return };
                if let Ok(server) = TcpStream::connect((Ipv4Addr::LOCALHOST, port)) {
                    join(&shared, client, server);
                }
            }
        });
        proxy
    }

    pub(super) fn port(&self) -> u16 {
        self.port
    }

    pub(super) fn set(&self, mode: Mode) {
        self.shared.state.lock().unwrap().mode = mode;
        self.shared.changed.notify_all();
    }

    /// Sends new connections to another server.
    pub(super) fn lead_to(&self, server_port: u16) {
        self.shared.state.lock().unwrap().server_port = Some(server_port);
    }

    pub(super) fn dropped_replies(&self) -> u64 {
        self.shared.state.lock().unwrap().dropped_replies
    }
}

impl Drop for Proxy {
    fn drop(&mut self) {
        self.set(Mode::Cut);
        self.shared.state.lock().unwrap().server_port = None;
        // Wakes the thread that accepts.
        TcpStream::connect((Ipv4Addr::LOCALHOST, self.port)).ok();
    }
}

fn join(shared: &Arc<Shared>, client: TcpStream, server: TcpStream) {
    let (client, server, doomed) = (Arc::new(client), Arc::new(server), Arc::default());
    for (from, to, is_request) in [(client.clone(), server.clone(), true), (server, client, false)]
    {
        let (shared, doomed) = (shared.clone(), Arc::clone(&doomed));
        thread::spawn(move || {
            to.set_nodelay(true).ok();
            carry(&shared, &from, &to, is_request, &doomed);
            from.shutdown(Shutdown::Both).ok();
            to.shutdown(Shutdown::Both).ok();
        });
    }
}

fn carry(
    shared: &Shared,
    mut from: &TcpStream,
    mut to: &TcpStream,
    is_request: bool,
    doomed: &AtomicBool,
) {
    let mut buffer = vec![0; 64 << 10];
    while let Ok(length @ 1..) = from.read(&mut buffer) {
        let (bytes, state) = (&buffer[..length], shared.state.lock().unwrap());
        let mut state =
            shared.changed.wait_while(state, |state| state.mode == Mode::Stalled).unwrap();
        if !is_request && doomed.load(SeqCst) {
            state.dropped_replies += 1;
            return;
        }
        let mode = state.mode;
        drop(state);
        match mode {
            Mode::Cut => return,
            Mode::Delayed(delay) => thread::sleep(delay),
            Mode::DroppingRepliesTo(text) if is_request => {
                let found = bytes.windows(text.len()).any(|window| window == text.as_bytes());
                doomed.fetch_or(found, SeqCst);
            }
            _ => {}
        }
        if to.write_all(bytes).is_err() {
            return;
        }
    }
}
