//! The operators' page, and the read-only routes that feed it.

mod boards;
mod history;
mod players;

use std::sync::Arc;

use axum::{
    Json, Router,
    extract::State,
    http::{HeaderValue, StatusCode, header},
    middleware::map_response,
    response::{IntoResponse, Response},
    routing::get,
};
use serde_json::{Value, json};

use self::history::History;
use super::{Draining, prometheus};
use crate::{Config, Error, ErrorKind, Node};

/// The page loads only its own files, and no string can become markup or script in it.
const POLICY: &str = "default-src 'none'; script-src 'self'; style-src 'self'; connect-src 'self'; \
                      base-uri 'none'; form-action 'none'; frame-ancestors 'none'; \
                      require-trusted-types-for 'script'; trusted-types 'none'";
const SCRIPT: &str = "text/javascript; charset=utf-8";
const FILES: [(&str, &str, &str); 5] = [
    ("/", "text/html; charset=utf-8", include_str!("page/index.html")),
    ("/console.css", "text/css; charset=utf-8", include_str!("page/console.css")),
    ("/console.js", SCRIPT, include_str!("page/console.js")),
    ("/charts.js", SCRIPT, include_str!("page/charts.js")),
    ("/dom.js", SCRIPT, include_str!("page/dom.js")),
];

struct Console {
    node: Node,
    config: Config,
    history: Arc<History>,
}

type Shared = State<Arc<Console>>;
type Answer = Result<Json<Value>, Refusal>;

struct Refusal(Error);

/// The page's files. They hold no data, so they need no token.
pub(super) fn page() -> Router {
    let add = |router: Router, (path, media_type, text): (&str, &'static str, &'static str)| {
        router.route(path, get(async move || ([(header::CONTENT_TYPE, media_type)], text)))
    };
    FILES.into_iter().fold(Router::new(), add).layer(map_response(harden))
}

/// What needs the token.
pub(super) fn data(node: &Node, config: &Config, draining: &Draining) -> Router {
    let history = Arc::<History>::default();
    node.threads().store.spawn(history.clone().record(draining.clone()));
    Router::new()
        .route("/metrics", get(metrics))
        .route("/console/overview", get(overview))
        .route("/console/tiers", get(players::tiers))
        .route("/console/player", get(players::player))
        .route("/console/board", get(boards::board))
        .layer(map_response(harden))
        .with_state(Arc::new(Console { node: node.clone(), config: config.clone(), history }))
}

async fn metrics() -> Result<impl IntoResponse, Refusal> {
    let media_type = "text/plain; version=0.0.4; charset=utf-8";
    Ok(([(header::CONTENT_TYPE, media_type)], prometheus::render()?))
}

async fn overview(State(console): Shared) -> Json<Value> {
    let Console { node, config, history } = &*console;
    let boards = config.boards.iter().map(|(name, board)| {
        let root = node.board(name).map(|board| board.root().to_owned()).ok();
        json!({"name": name, "root": root, "divided": board.is_divided()})
    });
    Json(json!({
        "realm": config.realm,
        "has_redis": config.redis_url.is_some(),
        "trouble": node.ready().err().map(|error| error.to_string()),
        "roots": Value::from_iter(node.all_records().map(|records| records.root().to_owned())),
        "boards": Value::from_iter(boards),
        "points": history.points(),
    }))
}

async fn harden(mut response: Response) -> Response {
    let headers = [
        (header::CONTENT_SECURITY_POLICY, POLICY),
        (header::X_CONTENT_TYPE_OPTIONS, "nosniff"),
        (header::REFERRER_POLICY, "no-referrer"),
        (header::CACHE_CONTROL, "no-store"),
    ];
    response
        .headers_mut()
        .extend(headers.map(|(name, text)| (name, HeaderValue::from_static(text))));
    response
}

impl From<Error> for Refusal {
    fn from(error: Error) -> Self {
        Self(error)
    }
}

impl IntoResponse for Refusal {
    fn into_response(self) -> Response {
        let status = match self.0.kind() {
            ErrorKind::Invalid => StatusCode::BAD_REQUEST,
            ErrorKind::NotFound => StatusCode::NOT_FOUND,
            _ => StatusCode::SERVICE_UNAVAILABLE,
        };
        (status, self.0.to_string()).into_response()
    }
}
