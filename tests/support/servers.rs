//! Private Redis and MySQL servers: on loopback, in temporary folders, and gone when dropped.
//!
//! `GAMENODE_TEST_REDIS_SERVER` and `GAMENODE_TEST_MYSQL_SERVER` name other binaries than the
//! installed ones, such as Valkey's or a real MySQL's.

#![allow(
    dead_code,
    reason = "unit tests, integration tests and benchmarks each use a part of this file"
)]

use std::fs::{self, File};
use std::hash::{BuildHasher, RandomState};
use std::net::{Ipv4Addr, TcpListener};
use std::ops::Range;
use std::path::{Path, PathBuf};
use std::process::{Child, Command, Stdio};
use std::time::{Duration, Instant};
use std::{env, thread};

use tempfile::TempDir;

/// Below the ports of outgoing connections, so that no client takes a killed server's port.
const PORTS: Range<u64> = 12_000..32_000;
const START_ATTEMPTS: usize = 10;
const START_TIMEOUT: Duration = Duration::from_secs(120);

/// Runs at every start. The user has a password so that MySQL's `caching_sha2` login is exercised.
const MYSQL_INIT: &str = "\
CREATE DATABASE IF NOT EXISTS game CHARACTER SET utf8mb4;
CREATE USER IF NOT EXISTS 'gamenode'@'127.0.0.1' IDENTIFIED BY 'test-password';
GRANT ALL PRIVILEGES ON *.* TO 'gamenode'@'127.0.0.1' WITH GRANT OPTION;
";

/// A Redis or Valkey server without persistence.
pub(crate) struct RedisServer(Server);

impl RedisServer {
    /// Starts a server and waits until it is ready.
    pub(crate) fn start() -> Self {
        Self::start_with(&[])
    }

    /// Starts a server with more arguments, which override the defaults.
    pub(crate) fn start_with(extra_args: &[&str]) -> Self {
        let args = [&["--bind", "127.0.0.1", "--save", ""], extra_args].concat();
        Self(Server::start(Self::program(), &args, new_folder(), "Ready to accept connections"))
    }

    /// Starts a sentinel with these lines of configuration.
    pub(crate) fn start_sentinel(config: &str) -> Self {
        let folder = new_folder();
        fs::write(folder.path().join("sentinel.conf"), config).expect("cannot write sentinel.conf");
        let args = ["./sentinel.conf", "--sentinel", "--bind", "127.0.0.1"];
        Self(Server::start(Self::program(), &args, folder, "+monitor"))
    }

    fn program() -> PathBuf {
        server_program(
            "GAMENODE_TEST_REDIS_SERVER",
            &["redis-server", "valkey-server"],
            "redis-server",
        )
    }

    pub(crate) fn url(&self) -> String {
        format!("redis://127.0.0.1:{}", self.port())
    }

    pub(crate) fn port(&self) -> u16 {
        self.0.port
    }

    pub(crate) fn pid(&self) -> u32 {
        self.0.pid()
    }

    /// Ends the server with SIGKILL.
    pub(crate) fn kill(&mut self) {
        self.0.kill();
    }

    /// Kills the server if it runs, and starts it on the same port: empty, or as of the last `SAVE`.
    pub(crate) fn restart(&mut self) {
        self.0.restart();
    }

    /// Returns `redis-cli`'s reply (an error reply too), one value a line, without the last newline.
    pub(crate) fn cli(&self, args: &[&str]) -> String {
        let client = companion(&self.0.program, &["redis-cli", "valkey-cli"]);
        let port = self.port().to_string();
        let reply = run(Command::new(client).args(["-h", "127.0.0.1", "-p", &port]).args(args));
        reply.trim_end_matches('\n').to_owned()
    }
}

/// A MariaDB or MySQL server with small buffers, default durability and one empty database.
pub(crate) struct MySqlServer(Server);

impl MySqlServer {
    /// Starts a server and waits until it is ready.
    pub(crate) fn start() -> Self {
        Self::start_with(&[])
    }

    /// Starts a server with more arguments, which override the defaults. Prefix an option that
    /// only one of MariaDB and MySQL knows with `--loose-`.
    pub(crate) fn start_with(extra_args: &[&str]) -> Self {
        let program =
            server_program("GAMENODE_TEST_MYSQL_SERVER", &["mariadbd", "mysqld"], "mariadb-server");
        let folder = new_folder();
        let path = folder.path().display();
        let data_arg = format!("--datadir={path}/data");
        // A starting server deletes the temporary tables that it finds, even another server's.
        let temporary_arg = format!("--tmpdir={path}");
        let mut args = vec![
            "--no-defaults",
            &data_arg,
            &temporary_arg,
            "--innodb-buffer-pool-size=32M",
            "--performance-schema=OFF",
            "--skip-name-resolve",
        ];
        if run(Command::new(&program).args(["--no-defaults", "--version"])).contains("MariaDB") {
            args.extend(["--innodb-log-file-size=16M", "--key-buffer-size=1M"]);
            let installer = companion(&program, &["mariadb-install-db", "mysql_install_db"]);
            run(Command::new(installer).args(&args).arg("--skip-test-db"));
        } else {
            args.extend(["--loose-innodb-redo-log-capacity=16M", "--loose-mysqlx=OFF"]);
            run(Command::new(&program).args(&args).arg("--initialize-insecure"));
        }

        fs::write(folder.path().join("init.sql"), MYSQL_INIT).expect("cannot write init.sql");
        let init_arg = format!("--init-file={path}/init.sql");
        let socket_arg = format!("--socket={path}/socket");
        // Root needs `--user` to be allowed to start, and for anyone else it is ignored.
        args.extend(["--user=root", "--bind-address=127.0.0.1"]);
        args.extend([init_arg.as_str(), &socket_arg]);
        args.extend(extra_args);
        let ready_line = ": ready for connections";
        Self(Server::start(program, &args, folder, ready_line))
    }

    /// The URL of the database `game`, for a user with all privileges.
    pub(crate) fn url(&self) -> String {
        let port = self.port();
        format!("mysql://gamenode:test-password@127.0.0.1:{port}/game")
    }

    pub(crate) fn port(&self) -> u16 {
        self.0.port
    }

    pub(crate) fn pid(&self) -> u32 {
        self.0.pid()
    }

    /// Ends the server with SIGKILL.
    pub(crate) fn kill(&mut self) {
        self.0.kill();
    }

    /// Kills the server if it runs, and starts it on the same port and data.
    pub(crate) fn restart(&mut self) {
        self.0.restart();
    }
}

struct Server {
    program: PathBuf,
    args: Vec<String>,
    /// Logged only once the port is bound, so the server that answers there is this one.
    ready_line: &'static str,
    port: u16,
    process: Option<Process>,
    folder: TempDir,
}

impl Server {
    fn start(program: PathBuf, args: &[&str], folder: TempDir, ready_line: &'static str) -> Self {
        let mut server = Self {
            program,
            args: args.iter().map(|&arg| arg.to_owned()).collect(),
            ready_line,
            port: 0,
            process: None,
            folder,
        };
        server.launch(free_port);
        server
    }

    fn restart(&mut self) {
        self.kill();
        let port = self.port;
        self.launch(|| port);
    }

    fn kill(&mut self) {
        self.process = None;
    }

    fn pid(&self) -> u32 {
        let process = self.process.as_ref().expect("the server was killed");
        process.server.id()
    }

    fn launch(&mut self, choose_port: impl Fn() -> u16) {
        for attempt in 1.. {
            self.port = choose_port();
            match self.try_launch() {
                Ok(process) => return self.process = Some(process),
                Err(log) if log.contains("already in use") && attempt < START_ATTEMPTS => {
                    thread::sleep(Duration::from_millis(100));
                }
                Err(log) => panic!("{} did not start. Its log:\n{log}", self.program.display()),
            }
        }
    }

    /// The error is the server's log.
    fn try_launch(&self) -> Result<Process, String> {
        let log_path = self.folder.path().join("server.log");
        let log = File::create(&log_path).expect("cannot create the server's log");
        let mut command = Command::new(&self.program);
        command
            .args(&self.args)
            .args(["--port", &self.port.to_string()])
            .current_dir(self.folder.path())
            .stdin(Stdio::null())
            .stdout(log.try_clone().expect("cannot share the server's log"))
            .stderr(log);
        let mut process = Process::spawn(&mut command, self.folder.path());
        let deadline = Instant::now() + START_TIMEOUT;
        loop {
            let has_exited = !matches!(process.server.try_wait(), Ok(None));
            let log = fs::read(&log_path).expect("cannot read the server's log");
            let log = String::from_utf8_lossy(&log);
            if has_exited || Instant::now() > deadline {
                return Err(log.into_owned());
            }
            if log.contains(self.ready_line) {
                return Ok(process);
            }
            thread::sleep(Duration::from_millis(5));
        }
    }
}

struct Process {
    server: Child,
    /// Cleans up if this program ends without dropping the server (Ctrl-C, an abort, a static),
    /// which it notices by its standard input closing.
    watchdog: Child,
}

impl Process {
    fn spawn(command: &mut Command, folder: &Path) -> Self {
        const WATCHDOG: &str = r#"trap '' INT TERM HUP; read line; kill -9 "$1"; rm -rf "$2""#;
        let server =
            command.spawn().unwrap_or_else(|error| panic!("cannot run {command:?}: {error}"));
        let watchdog = Command::new("sh")
            .args(["-c", WATCHDOG, "watchdog", &server.id().to_string()])
            .arg(folder)
            .stdin(Stdio::piped())
            .stdout(Stdio::null())
            .stderr(Stdio::null())
            .spawn()
            .expect("cannot run sh");
        Self { server, watchdog }
    }
}

impl Drop for Process {
    fn drop(&mut self) {
        for child in [&mut self.watchdog, &mut self.server] {
            // These fail only for a process that is already gone.
            let _ = child.kill();
            let _ = child.wait();
        }
    }
}

fn new_folder() -> TempDir {
    TempDir::with_prefix("gamenode-test-").expect("cannot create a temporary folder")
}

pub(crate) fn free_port() -> u16 {
    let random = RandomState::new();
    (0..1000)
        .map(|draw| (PORTS.start + random.hash_one(draw) % (PORTS.end - PORTS.start)) as u16)
        .find(|&port| TcpListener::bind((Ipv4Addr::LOCALHOST, port)).is_ok())
        .expect("no free port on 127.0.0.1")
}

fn server_program(variable: &str, names: &[&str], debian_package: &str) -> PathBuf {
    match env::var(variable) {
        Ok(name) if !name.is_empty() => find_program(&[&name], &[PathBuf::from(".")])
            .unwrap_or_else(|| panic!("{variable} names {name}, which does not exist")),
        _ => find_program(names, &[]).unwrap_or_else(|| {
            panic!(
                "found none of {names:?}: run tests/run, install Debian's {debian_package} \
                 or its equivalent, or set {variable} to the server's path"
            )
        }),
    }
}

/// Finds a tool that comes with `server`, preferably in the same installation.
fn companion(server: &Path, names: &[&str]) -> PathBuf {
    let nearby = [".", "../bin", "../scripts"].map(|folder| server.with_file_name(folder));
    find_program(names, &nearby)
        .unwrap_or_else(|| panic!("install one of {names:?} beside {}", server.display()))
}

fn find_program(names: &[&str], first_folders: &[PathBuf]) -> Option<PathBuf> {
    let path = env::var_os("PATH").unwrap_or_default();
    (first_folders.iter().cloned())
        .chain(env::split_paths(&path))
        .chain([PathBuf::from("/usr/sbin")])
        .flat_map(|folder| names.iter().map(move |name| folder.join(name)))
        .find(|candidate| candidate.is_file())
        .and_then(|program| std::path::absolute(program).ok())
}

/// Returns what a command prints, and panics with it if the command fails.
pub(crate) fn run(command: &mut Command) -> String {
    let output = command.output().unwrap_or_else(|error| panic!("cannot run {command:?}: {error}"));
    let stdout = String::from_utf8_lossy(&output.stdout);
    let stderr = String::from_utf8_lossy(&output.stderr);
    assert!(output.status.success(), "{command:?} failed:\n{stdout}{stderr}");
    stdout.into_owned()
}
