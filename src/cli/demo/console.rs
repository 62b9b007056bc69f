//! `gamenode demo --console`: the same game, watched in a browser.

use std::{cell::Cell, path::Path, time::Instant};

use gamenode::{
    Config, Node,
    serve::{Server, record_metrics},
    starter::Hero,
};
use indicatif::ProgressBar;

use super::{Args, crowd};
use crate::{failure::Failure, output, runtime};

pub(super) fn run(args: &Args, mut config: Config, folder: &Path) -> Result<(), Failure> {
    config.realm = "demo".into();
    config.serve.listen.set_port(0);
    config.serve.token_file = folder.join("token");
    record_metrics()?;
    let node = Node::builder(config.clone()).players::<Hero>().start().wait()?;
    args.sign_up(&node)?;

    runtime::block_on(async {
        let signal = runtime::stop_signal()?;
        let server = Server::start(&node, &config)?;
        let (address, token) = (server.address(), server.token());
        if config.serve.token_file.exists() {
            output::line(format_args!("http://{address}/#token={}", token.reveal()))?;
        } else {
            // It may be a real game's.
            output::line(format_args!("http://{address}/"))?;
            output::note(format_args!("The token is the one in {}.", token.source()));
        }
        output::note("Open that address in a browser. Ctrl-C ends the game.");

        let (players, started, stopped) = (node.players(), Instant::now(), Cell::new(false));
        let is_over = || stopped.get() || args.seconds.is_some_and(|end| started.elapsed() >= end);
        let (bar, stop) = (ProgressBar::hidden(), async {
            signal.await;
            stopped.set(true);
            std::future::pending().await
        });
        tokio::select! {
            played = crowd::play(&players, args.players, is_over, &bar) => drop(played?),
            () = stop => {}
        }
        server.drain().await?;
        Ok(node.shutdown().await?)
    })
}
