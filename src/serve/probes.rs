//! Liveness and readiness, for an orchestrator.

use std::time::Duration;

use axum::{Router, extract::State, http::StatusCode, routing::get};
use tokio::time::timeout;

use crate::{
    Board, Config, Node,
    error::{Error, Result},
};

const THREAD_PATIENCE: Duration = Duration::from_secs(5);
const BOARD_PATIENCE: Duration = Duration::from_millis(500);

#[derive(Clone)]
struct Probed {
    node: Node,
    boards: Vec<(String, Board)>,
}

pub(super) fn routes(node: &Node, config: &Config) -> Result<Router> {
    let boards = config.boards.keys().map(|name| Ok((name.clone(), node.board(name)?)));
    let boards = boards.collect::<Result<_>>()?;
    let routes = Router::new()
        .route("/livez", get(async |State(it): State<Probed>| verdict(it.live().await)))
        .route("/readyz", get(async |State(it): State<Probed>| verdict(it.ready().await)));
    Ok(routes.with_state(Probed { node: node.clone(), boards }))
}

impl Probed {
    async fn live(&self) -> Result<()> {
        let stuck = |_| Error::unavailable("a thread of the node does not answer");
        timeout(THREAD_PATIENCE, self.node.alive()).await.map_err(stuck)?
    }

    async fn ready(&self) -> Result<()> {
        self.node.ready()?;
        for (name, board) in &self.boards {
            let loading = |_| Error::unavailable(format_args!("the board {name} is loading"));
            timeout(BOARD_PATIENCE, board.loaded()).await.map_err(loading)??;
        }
        Ok(())
    }
}

fn verdict(health: Result<()>) -> (StatusCode, String) {
    match health {
        Ok(()) => (StatusCode::OK, "ok\n".into()),
        Err(error) => (StatusCode::SERVICE_UNAVAILABLE, format!("{error}\n")),
    }
}
