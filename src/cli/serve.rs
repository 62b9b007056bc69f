//! `gamenode serve`.

use std::net::SocketAddr;

use gamenode::{
    Config, Node,
    serve::{Server, record_metrics},
};

use crate::{failure::Failure, output, runtime};

/// Serve the players and boards in the settings over gRPC, until SIGTERM or Ctrl-C
///
/// The tables are read from the database at the start. Clients need the token in GAMENODE_TOKEN,
/// or else in the file that `serve.token_file` names, which is made at the first start.
#[derive(clap::Args)]
pub(crate) struct Args {
    /// Where to listen [default: `serve.listen`, else 127.0.0.1:7420]
    #[arg(long, value_name = "ADDRESS:PORT")]
    listen: Option<SocketAddr>,
}

impl Args {
    pub(crate) fn run(self, mut config: Config) -> Result<(), Failure> {
        config.serve.listen = self.listen.unwrap_or(config.serve.listen);
        record_metrics()?;
        runtime::block_on(async {
            let node = Node::builder(config.clone()).configured_players().start().await?;
            let served = serve(&node, &config).await;
            let stopped = node.shutdown().await;
            served.and(stopped.map_err(Failure::from))
        })
    }
}

async fn serve(node: &Node, config: &Config) -> Result<(), Failure> {
    let stop = runtime::stop_signal()?;
    let server = Server::start(node, config)?;
    output::note(format_args!("Listening on {}", server.address()));
    let scheme = if config.serve.tls_key.is_some() { "https" } else { "http" };
    output::note(format_args!("The console is at {scheme}://{}/", server.address()));
    output::note(format_args!("Clients need the token in {}", server.token().source()));
    tokio::select! {
        () = stop => output::note(format_args!("Draining")),
        _ = node.replaced() => {}
    }
    Ok(server.drain().await?)
}
