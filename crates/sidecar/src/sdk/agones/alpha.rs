//! The SDK's player tracking, over gRPC and REST. The calls all return at once.

use axum::{
    Router,
    extract::{Path, State},
    routing::{get, post},
};
use fleetyard_proto::{
    alpha::{Count, Empty, Flag, Player, Players, sdk_server::Sdk},
    rest,
};
use tonic::Request;

use super::{grpc::Reply, rest::relay};
use crate::Sidecar;

#[tonic::async_trait]
impl Sdk for Sidecar {
    async fn player_connect(&self, request: Request<Player>) -> Reply<Flag> {
        self.confirming("playerconnect", |counts, server| {
            Ok(Flag {
                bool: counts.connect(server, request.into_inner().player_id)?,
            })
        })
    }

    async fn player_disconnect(&self, request: Request<Player>) -> Reply<Flag> {
        self.on_counts("playerdisconnect", |counts, server| {
            Ok(Flag {
                bool: counts.disconnect(server, &request.get_ref().player_id)?,
            })
        })
    }

    async fn is_player_connected(&self, request: Request<Player>) -> Reply<Flag> {
        self.on_counts("isplayerconnected", |counts, server| {
            Ok(Flag {
                bool: counts
                    .players(server)?
                    .contains(&request.get_ref().player_id),
            })
        })
    }

    async fn get_connected_players(&self, _: Request<Empty>) -> Reply<Players> {
        self.on_counts("getconnectedplayers", |counts, server| {
            Ok(Players {
                list: counts.players(server)?.values,
            })
        })
    }

    async fn get_player_count(&self, _: Request<Empty>) -> Reply<Count> {
        self.on_counts("getplayercount", |counts, server| {
            Ok(Count {
                count: counts.players(server)?.as_counter().count,
            })
        })
    }

    async fn get_player_capacity(&self, _: Request<Empty>) -> Reply<Count> {
        self.on_counts("getplayercapacity", |counts, server| {
            Ok(Count {
                count: counts.players(server)?.capacity,
            })
        })
    }

    async fn set_player_capacity(&self, request: Request<Count>) -> Reply<Empty> {
        self.on_counts("setplayercapacity", |counts, server| {
            counts
                .set_player_capacity(server, request.get_ref().count)
                .map(|()| Empty {})
        })
    }
}

pub fn rest_routes() -> Router<Sidecar> {
    let is_connected = async |State(sidecar): State<Sidecar>, Path(player_id)| {
        rest::reply(
            sidecar
                .is_player_connected(Request::new(Player { player_id }))
                .await,
        )
    };
    Router::new()
        .route("/alpha/player/connect", post(relay!(Sdk::player_connect)))
        .route(
            "/alpha/player/disconnect",
            post(relay!(Sdk::player_disconnect)),
        )
        .route(
            "/alpha/player/connected",
            get(relay!(Sdk::get_connected_players)),
        )
        .route("/alpha/player/connected/{id}", get(is_connected))
        .route("/alpha/player/count", get(relay!(Sdk::get_player_count)))
        .route(
            "/alpha/player/capacity",
            get(relay!(Sdk::get_player_capacity)).put(relay!(Sdk::set_player_capacity)),
        )
}
