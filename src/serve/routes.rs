//! Everything that the listener serves, and which of it needs the token.

use axum::{
    extract::{Request, State},
    http::{StatusCode, header},
    middleware::{Next, from_fn_with_state},
    response::{IntoResponse, Response},
};
use tonic::{Status, service::Routes};
use tonic_health::ServingStatus;

use super::{
    Draining, Token,
    calls::Calls,
    console, probes,
    proto::node_server::{NodeServer, SERVICE_NAME},
    service::Service,
};
use crate::{
    Config, Node,
    error::{Error, Result},
};

/// The largest message that a client may send.
const MAX_MESSAGE_BYTES: usize = 4 << 20;
const DESCRIPTORS: &[u8] = tonic::include_file_descriptor_set!("descriptors");

pub(super) fn all(
    node: &Node,
    config: &Config,
    token: &Token,
    draining: &Draining,
) -> Result<Routes> {
    let service = Service { calls: Calls::new(node, config)?.into(), draining: draining.clone() };
    let reflection = || {
        tonic_reflection::server::Builder::configure()
            .register_encoded_file_descriptor_set(DESCRIPTORS)
            .register_encoded_file_descriptor_set(tonic_health::pb::FILE_DESCRIPTOR_SET)
    };
    let guarded =
        Routes::new(NodeServer::new(service).max_decoding_message_size(MAX_MESSAGE_BYTES))
            .add_service(reflection().build_v1().map_err(Error::invalid)?)
            .add_service(reflection().build_v1alpha().map_err(Error::invalid)?)
            .into_axum_router()
            .merge(console::data(node, config, draining));

    // An orchestrator's probe cannot send a token.
    let open = health(node, draining).into_axum_router().reset_fallback();
    let open = open.merge(probes::routes(node, config)?).merge(console::page());
    Ok(guarded.layer(from_fn_with_state(token.clone(), require_token)).merge(open).into())
}

/// Serving until the drain begins or the node is replaced.
fn health(node: &Node, draining: &Draining) -> Routes {
    let (reporter, service) = tonic_health::server::health_reporter();
    let report = async move |status| {
        for name in ["", SERVICE_NAME] {
            reporter.set_service_status(name, status).await;
        }
    };
    let (replaced, draining) = (node.replaced(), draining.clone());
    node.threads().play[0].spawn(async move {
        report(ServingStatus::Serving).await;
        tokio::select! {
            () = draining.begun() => {}
            _ = replaced => {}
        }
        report(ServingStatus::NotServing).await;
    });
    Routes::new(service)
}

fn value_of(request: &Request, name: header::HeaderName) -> &[u8] {
    request.headers().get(name).map_or(&[], |value| value.as_bytes())
}

async fn require_token(State(token): State<Token>, request: Request, next: Next) -> Response {
    if token.admits(value_of(&request, header::AUTHORIZATION)) {
        return next.run(request).await;
    }
    metrics::counter!("gamenode_unauthenticated_total").increment(1);
    let cure = "send `authorization: Bearer TOKEN`, with the token in the server's token file";
    if value_of(&request, header::CONTENT_TYPE).starts_with(b"application/grpc") {
        return Status::unauthenticated(cure).into_http();
    }
    (StatusCode::UNAUTHORIZED, [(header::WWW_AUTHENTICATE, "Bearer")], cure).into_response()
}
