//! Agones' SDK, over gRPC and REST.

mod alpha;
mod beta;
mod grpc;
mod message;
mod rest;

use std::io;

use axum::Router;
use fleetyard_api::{GameServer, SdkServer, names, options::SdkKind};
use futures::FutureExt;

use super::{Game, Sdk, Service};
use crate::{match_routes::match_routes, sidecar::Sidecar};

pub struct Agones;

/// Returns the routes of the gRPC port and of the HTTP port.
pub fn routes(sidecar: &Sidecar) -> Vec<Router> {
    vec![
        grpc::routes(sidecar.clone()),
        rest::routes(sidecar.clone()).merge(match_routes(sidecar)),
    ]
}

impl Sdk for Agones {
    fn kind(&self) -> SdkKind {
        SdkKind::Agones
    }

    fn ports(&self, server: &GameServer) -> Vec<u16> {
        let SdkServer {
            grpc_port,
            http_port,
            ..
        } = server.spec.sdk_server;
        vec![
            grpc_port.unwrap_or(SdkServer::GRPC_PORT),
            http_port.unwrap_or(SdkServer::HTTP_PORT),
        ]
    }

    fn port_variables(&self) -> &'static [&'static str] {
        &[names::SDK_GRPC_PORT_VARIABLE, names::SDK_HTTP_PORT_VARIABLE]
    }

    fn open<'a>(&self, sidecar: &'a Sidecar, game: Game<'a>) -> io::Result<Service<'a>> {
        let failure = game.warmed_up.then(|()| sidecar.monitor_health());
        Ok(Service {
            routes: routes(sidecar),
            failure: failure.boxed_local(),
        })
    }
}
