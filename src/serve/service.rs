//! The gRPC methods. A single call is a request on a stream that has no logins.

use std::sync::Arc;

use tonic::{Request, Response, Status, Streaming};

use super::{
    Draining,
    calls::Calls,
    logins::Logins,
    proto::{self, node_server::Node, reply::Outcome, request::Call},
    started::{Finished, Started},
    stream::Play,
};

pub(super) struct Service {
    pub(super) calls: Arc<Calls>,
    pub(super) draining: Draining,
}

type Reply<T> = Result<Response<T>, Status>;

impl Service {
    async fn call(&self, call: Call) -> Finished {
        metrics::counter!("gamenode_grpc_requests_total").increment(1);
        let started = self.calls.start(Some(call), &Logins::default());
        match started {
            Started::Done(outcome) => Finished::Outcome(outcome),
            Started::Running(running) => running.await,
        }
    }
}

/// Makes a `$call`, whose outcome is an `$outcome` unless it fails.
macro_rules! single {
    ($service:ident, $request:ident, $call:ident => $outcome:ident) => {
        match $service.call(Call::$call($request.into_inner())).await {
            Finished::Outcome(Outcome::$outcome(reply)) => Ok(Response::new(reply)),
            Finished::Outcome(Outcome::Failure(failure)) => Err(failure.into()),
            _ => unreachable!("each call has one sort of outcome"),
        }
    };
}

#[tonic::async_trait]
impl Node for Service {
    type PlayStream = Play;

    async fn play(&self, request: Request<Streaming<proto::Requests>>) -> Reply<Play> {
        let logins = Logins::new().map_err(proto::Failure::from)?;
        let (calls, draining) = (self.calls.clone(), self.draining.clone());
        Ok(Response::new(Play::new(request.into_inner(), calls, logins, draining)))
    }

    async fn describe(&self, request: Request<proto::DescribeRequest>) -> Reply<proto::Schema> {
        single!(self, request, Describe => Schema)
    }

    async fn create(&self, request: Request<proto::CreateRequest>) -> Reply<proto::Created> {
        single!(self, request, Create => Created)
    }

    async fn look(&self, request: Request<proto::LookRequest>) -> Reply<proto::Player> {
        single!(self, request, Look => Player)
    }

    async fn change(&self, request: Request<proto::ChangeRequest>) -> Reply<proto::Changed> {
        single!(self, request, Change => Changed)
    }

    async fn trade(&self, request: Request<proto::TradeRequest>) -> Reply<proto::Traded> {
        single!(self, request, Trade => Traded)
    }

    async fn query(&self, request: Request<proto::QueryRequest>) -> Reply<proto::Answer> {
        single!(self, request, Query => Answer)
    }
}
