//! Conditions that another cluster might drop without a word, as protobuf lets it.

use fleetyard_api::{AllocationSpec, AllocationStatus, Room, ServerSelector, names, selector};
use fleetyard_proto::allocation::{
    AllocationRequest, LabelExpression, PlayerSelector, Selector,
    allocation_service_client::AllocationServiceClient,
};
use tonic::{Code, Status, service::interceptor::InterceptedService, transport::Channel};

use super::regions::RegionKey;

#[derive(Clone, Copy, PartialEq)]
pub enum Condition {
    /// Agones has had these since 1.59.
    Expressions,
    /// Agones had this until 1.59.
    Players,
}

impl Condition {
    pub fn of(request: &AllocationSpec) -> impl Iterator<Item = Self> {
        [Self::Expressions, Self::Players]
            .into_iter()
            .filter(|condition| {
                request
                    .ordered_selectors()
                    .any(|selector| condition.is_in(selector))
            })
    }

    fn is_in(self, selector: &ServerSelector) -> bool {
        match self {
            Self::Expressions => selector
                .labels
                .match_expressions
                .as_ref()
                .is_some_and(|all| !all.is_empty()),
            Self::Players => selector.players.is_some_and(|room| room != Room::default()),
        }
    }

    /// Sends the condition in an invalid form, in a selector that no server fits. A cluster that reads it
    /// refuses the request, one that drops it finds no server, and neither allocates anything.
    pub async fn probe(
        self,
        client: &mut AllocationServiceClient<InterceptedService<Channel, RegionKey>>,
        namespace: &str,
    ) -> Result<(), Status> {
        let mut selector = Selector {
            match_labels: [(names::NO_SERVER.into(), "true".into())].into(),
            ..Selector::default()
        };
        let field = match self {
            Self::Expressions => {
                selector.match_expressions = vec![LabelExpression {
                    key: names::NO_SERVER.into(),
                    ..Default::default()
                }];
                "matchExpressions"
            }
            Self::Players => {
                selector.players = Some(PlayerSelector {
                    min_available: 2,
                    max_available: 1,
                });
                "players"
            }
        };
        let request = AllocationRequest {
            namespace: namespace.into(),
            game_server_selectors: vec![selector],
            ..Default::default()
        };
        match client.allocate(request).await {
            // Agones sends its HTTP status as the code, which gRPC does not know.
            Err(refusal) if matches!(refusal.code(), Code::InvalidArgument | Code::Unknown) => {
                Ok(())
            }
            Err(refusal) if refusal.code() != Code::ResourceExhausted => Err(refusal),
            _ => Err(Status::unimplemented(format!(
                "it would ignore the selector's {field}"
            ))),
        }
    }
}

/// Whether the server that came back passes the expressions of some selector. A label that the request
/// sets, or that the game may have set since an earlier request with the same id, shows nothing.
pub fn is_met(request: &fleetyard_api::Request, answer: &AllocationStatus) -> bool {
    let may_have_changed = |key: &String| {
        request.spec.metadata.labels.contains_key(key)
            || (request.id.is_some() && key.starts_with(names::SDK_PREFIX))
    };
    let passes = |selector: &ServerSelector| {
        let mut labels = selector.labels.clone();
        labels
            .match_labels
            .iter_mut()
            .for_each(|all| all.retain(|key, _| !may_have_changed(key)));
        labels
            .match_expressions
            .iter_mut()
            .for_each(|all| all.retain(|it| !may_have_changed(&it.key)));
        selector::matches(
            &labels,
            answer.metadata.as_ref().map(|metadata| &metadata.labels),
        )
    };
    !Condition::of(&request.spec).any(|condition| condition == Condition::Expressions)
        || request.spec.ordered_selectors().any(passes)
}

#[cfg(test)]
mod tests {
    use std::sync::Arc;

    use fleetyard_proto::allocation::{
        AllocationResponse,
        allocation_service_server::{AllocationService, AllocationServiceServer},
    };
    use serde_json::json;
    use tonic::{Request, Response, service::Routes};

    use super::*;

    /// As Agones 1.58 answers when it has dropped the expression and no server has the label.
    struct OldCluster;

    #[tonic::async_trait]
    impl AllocationService for OldCluster {
        async fn allocate(
            &self,
            request: Request<AllocationRequest>,
        ) -> Result<Response<AllocationResponse>, Status> {
            assert!(
                request.get_ref().game_server_selectors[0]
                    .match_labels
                    .contains_key(names::NO_SERVER)
            );
            Err(Status::resource_exhausted(
                "there is no available GameServer to allocate",
            ))
        }
    }

    #[tokio::test]
    async fn a_cluster_that_would_drop_a_condition_is_found_out_first() {
        let listener = tokio::net::TcpListener::bind("127.0.0.1:0").await.unwrap();
        let channel = Channel::from_shared(format!("http://{}", listener.local_addr().unwrap()))
            .unwrap()
            .connect_lazy();
        let routes =
            Routes::new(AllocationServiceServer::from_arc(Arc::new(OldCluster))).into_axum_router();
        tokio::spawn(async { axum::serve(listener, routes).await });
        let refusal = Condition::Expressions
            .probe(
                &mut AllocationServiceClient::with_interceptor(channel, RegionKey::new("")),
                "default",
            )
            .await;
        assert_eq!(
            refusal.unwrap_err().message(),
            "it would ignore the selector's matchExpressions"
        );
    }

    #[test]
    fn the_server_that_comes_back_is_checked() {
        let spec: AllocationSpec = serde_json::from_value(json!({
            "selectors": [{"matchExpressions": [
                {"key": "mode", "operator": "In", "values": ["ranked"]},
                {"key": "taken", "operator": "DoesNotExist"},
            ]}],
            "metadata": {"labels": {"taken": "yes"}},
        }))
        .unwrap();
        let request = spec.into();
        let answer = |mode| {
            serde_json::from_value(json!({"metadata": {"labels": {"mode": mode, "taken": "yes"}}}))
                .unwrap()
        };
        assert!(is_met(&request, &answer("ranked")));
        assert!(!is_met(&request, &answer("casual")));
    }
}
