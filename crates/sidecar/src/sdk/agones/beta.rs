//! The SDK's counter and list calls, over gRPC and REST. They all return at once.

use axum::{
    Router,
    extract::{Path, Query, State},
    response::Response,
    routing::get,
};
use fleetyard_proto::{
    FieldMask,
    beta::{
        Counter, CounterUpdate, List, ListValue, Name, UpdateCounterRequest, UpdateListRequest,
        sdk_server::Sdk,
    },
    rest::{self, Call, Fields},
};
use serde::Deserialize;
use tonic::Request;

use super::grpc::Reply;
use crate::{
    Sidecar,
    counts::{CountError, CounterChange},
};

fn counter(name: String, counter: fleetyard_api::Counter) -> Counter {
    Counter {
        name,
        count: counter.count,
        capacity: counter.capacity,
    }
}

fn list(name: String, list: fleetyard_api::List) -> List {
    List {
        name,
        capacity: list.capacity,
        values: list.values,
    }
}

#[tonic::async_trait]
impl Sdk for Sidecar {
    async fn get_counter(&self, request: Request<Name>) -> Reply<Counter> {
        let Name { name } = request.into_inner();
        self.on_counts("getcounter", |counts, server| {
            counts
                .counter(server, &name)
                .map(|found| counter(name, found))
        })
    }

    async fn update_counter(&self, request: Request<UpdateCounterRequest>) -> Reply<Counter> {
        let CounterUpdate {
            name,
            count,
            capacity,
            count_diff,
        } = request
            .into_inner()
            .counter_update_request
            .unwrap_or_default();
        let change = CounterChange {
            capacity: capacity.map(|it| it.value),
            count: count.map(|it| it.value),
            difference: count_diff,
        };
        let call = match (count, capacity) {
            (_, Some(_)) => "setcapacitycounter",
            (Some(_), None) => "setcountcounter",
            (None, None) => "updatecounter",
        };
        self.confirming(call, |counts, server| {
            counts
                .change_counter(server, &name, change)
                .map(|changed| counter(name, changed))
        })
    }

    async fn get_list(&self, request: Request<Name>) -> Reply<List> {
        let Name { name } = request.into_inner();
        self.on_counts("getlist", |counts, server| {
            counts.list(server, &name).map(|found| list(name, found))
        })
    }

    async fn update_list(&self, request: Request<UpdateListRequest>) -> Reply<List> {
        let UpdateListRequest {
            list: given,
            update_mask,
        } = request.into_inner();
        self.confirming("updatelist", |counts, server| {
            let (given, mask) = given
                .zip(update_mask)
                .ok_or(CountError::Malformed("List and UpdateMask cannot be nil"))?;
            if mask
                .paths
                .iter()
                .any(|path| !["name", "capacity", "values"].contains(&path.as_str()))
            {
                return Err(CountError::Malformed(
                    "Field Mask Path(s) are invalid for List. Use capacity or values",
                ));
            }
            // An empty mask means the fields that are filled in. The Node.js SDK sends one.
            if mask.paths.is_empty() && given.capacity == 0 && given.values.is_empty() {
                return Err(CountError::Malformed(
                    "to set a capacity of 0 or no values, name the field in UpdateMask",
                ));
            }
            let has = |field: &str, is_filled: bool| {
                mask.paths.iter().any(|path| path == field) || mask.paths.is_empty() && is_filled
            };
            counts.set_list(
                server,
                &given.name,
                has("capacity", given.capacity != 0).then_some(given.capacity),
                has("values", !given.values.is_empty()).then_some(given.values),
            )?;
            counts
                .list(server, &given.name)
                .map(|changed| list(given.name, changed))
        })
    }

    async fn add_list_value(&self, request: Request<ListValue>) -> Reply<List> {
        let ListValue { name, value } = request.into_inner();
        self.confirming("addlistvalue", |counts, server| {
            counts
                .add_value(server, &name, value)
                .map(|changed| list(name, changed))
        })
    }

    async fn remove_list_value(&self, request: Request<ListValue>) -> Reply<List> {
        let ListValue { name, value } = request.into_inner();
        self.confirming("removelistvalue", |counts, server| {
            counts
                .remove_value(server, &name, value)
                .map(|changed| list(name, changed))
        })
    }
}

pub fn rest_routes() -> Router<Sidecar> {
    let get_counter = async |State(sidecar): State<Sidecar>, Path(name)| {
        rest::reply(sidecar.get_counter(Request::new(Name { name })).await)
    };
    let get_list = async |State(sidecar): State<Sidecar>, Path(name)| {
        rest::reply(sidecar.get_list(Request::new(Name { name })).await)
    };
    Router::new()
        .route(
            "/v1beta1/counters/{name}",
            get(get_counter).patch(patch_counter),
        )
        .route(
            "/v1beta1/lists/{name}",
            get(get_list).patch(patch_list).post(change_value),
        )
}

async fn patch_counter(
    State(sidecar): State<Sidecar>,
    Path(name): Path<String>,
    Call(request): Call<CounterUpdate>,
) -> Response {
    let request = request.map(|update| UpdateCounterRequest {
        counter_update_request: Some(CounterUpdate { name, ..update }),
    });
    rest::reply(sidecar.update_counter(request).await)
}

#[derive(Deserialize)]
struct MaskParameter {
    #[serde(default, rename = "updateMask", alias = "update_mask")]
    paths: String,
}

/// The mask is the one in the query, or else the fields that the body has.
async fn patch_list(
    State(sidecar): State<Sidecar>,
    Path(name): Path<String>,
    Query(mask): Query<MaskParameter>,
    body: Fields,
) -> Response {
    let paths = match mask.paths.as_str() {
        // The name is in the path, so even an empty body has a mask.
        "" => body.0.keys().cloned().chain(["name".into()]).collect(),
        listed => listed.split(',').map(|path| path.trim().into()).collect(),
    };
    let update = async {
        let list = Some(List {
            name,
            ..body.read()?.0
        });
        sidecar
            .update_list(Request::new(UpdateListRequest {
                list,
                update_mask: Some(FieldMask { paths }),
            }))
            .await
    };
    rest::reply(update.await)
}

/// The path ends in `:addValue` or `:removeValue`.
async fn change_value(
    State(sidecar): State<Sidecar>,
    Path(path): Path<String>,
    Call(request): Call<ListValue>,
) -> Response {
    let (name, verb) = path.rsplit_once(':').unwrap_or_default();
    let request = request.map(|body| ListValue {
        name: name.into(),
        ..body
    });
    match verb {
        "addValue" => rest::reply(sidecar.add_list_value(request).await),
        "removeValue" => rest::reply(sidecar.remove_list_value(request).await),
        _ => rest::not_found().await,
    }
}
