//! What a server's spec asks of this machine.

use fleetyard_api::{GameServerSpec, problem::Path};
use k8s_openapi::api::core::v1::Container;
use serde_json::{Value, json};

/// Whether the game is a container. If not, it is a process.
pub(crate) fn has_image(game: &Container) -> bool {
    game.image.as_ref().is_some_and(|image| !image.is_empty())
}

/// Whether the game listens in the machine's own network.
pub(crate) fn shares_network(spec: &GameServerSpec) -> bool {
    spec.game_container()
        .is_none_or(|(_, game)| !has_image(game))
        || spec
            .template
            .spec
            .as_ref()
            .is_some_and(|pod| pod.host_network == Some(true))
}

/// Returns the paths of the fields that `object` sets, other than the `supported` ones.
pub(crate) fn unsupported(object: &Value, supported: &[&str], path: &Path) -> Vec<Path> {
    let given = object
        .as_object()
        .into_iter()
        .flatten()
        .filter(|(_, value)| **value != json!({}) && **value != json!([]));
    given
        .filter(|(field, _)| !supported.contains(&field.as_str()))
        .map(|(field, _)| path.field(field))
        .collect()
}
