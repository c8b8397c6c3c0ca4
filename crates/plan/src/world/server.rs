//! A world's server and its match, as the World and its Fleet's template would have them.

use fleetyard_api::{
    Fleet, GameServer, Meta, PortPolicy, Request, StringMap, World, WorldVolume,
    features::Features,
    matches::{Match, Origin, Terms, limits},
    names,
    options::{self, CLAIM_TIMEOUT, END_WHEN_EMPTY},
};
use jiff::Timestamp;
use k8s_openapi::{api::core::v1::Container, apimachinery::pkg::api::resource::Quantity};

use super::build::Choice;
use crate::{allocation, set::from_template};

const DEFAULT_SLEEP_AFTER: &str = "5m";
const DEFAULT_SIZE: &str = "1Gi";

/// Returns a new server. It has the ports that the world has kept, and any others are still to be drawn.
pub fn new_server(
    world: &World,
    fleet: &Fleet,
    choice: &Choice,
    name: String,
    features: Features,
) -> GameServer {
    let mut server = from_template(
        &choice.template,
        world,
        name,
        fleet.spec.scheduling,
        features,
    );
    server.metadata.labels.get_or_insert_default().extend([
        (names::FLEET_LABEL.into(), fleet.name().into()),
        (names::WORLD_LABEL.into(), world.name().into()),
    ]);
    server.annotate(
        names::WORLD_BUILD,
        serde_json::to_string(&choice.build).unwrap_or_default(),
    );
    // A world begins its match before any player has come to confirm it.
    server.remove_annotation(CLAIM_TIMEOUT.key());
    set_sleep_time(&mut server, world, Some(fleet));

    let game = server.spec.game_container().map(|(position, _)| position);
    let pod = std::sync::Arc::make_mut(&mut server.spec.template)
        .spec
        .as_mut();
    if let Some((pod, game)) = pod.zip(game) {
        add_variables(&mut pod.containers[game], world);
    }
    for port in server
        .spec
        .ports
        .iter_mut()
        .filter(|port| port.policy().is_drawn())
    {
        // A TCPUDP port was split in two, and both halves have one number.
        let is_its_own =
            |name: &str| [Some(name), name.strip_suffix("-tcp")].contains(&Some(&port.name));
        let kept = world
            .status
            .ports
            .iter()
            .find(|kept| is_its_own(&kept.name));
        port.host_port = kept.map(|kept| kept.port);
        if port.policy() == PortPolicy::Passthrough {
            port.container_port = port.host_port;
        }
    }
    server
}

/// The world's come first, so that the template's can refer to them.
fn add_variables(game: &mut Container, world: &World) {
    let own = &world.spec.env;
    let others = game.env.take().into_iter().flatten();
    let others = others.filter(|other| own.iter().all(|it| it.name != other.name));
    game.env = Some(own.iter().cloned().chain(others).collect());
}

/// Returns what to ask for, if the world has no volume yet.
pub fn volume_of(world: &World, fleet: &Fleet) -> WorldVolume {
    let own = world.spec.volume.clone();
    let usual = options::WORLD_SIZE
        .of(&fleet.metadata)
        .map_or(DEFAULT_SIZE.into(), |size| size.0);
    WorldVolume {
        size: own.size.or(Some(Quantity(usual))),
        storage_class_name: own
            .storage_class_name
            .or(options::WORLD_STORAGE_CLASS.of(&fleet.metadata)),
    }
}

/// Returns the Ready `server` with a match that has this `id`.
pub fn with_match(server: &GameServer, world: &World, id: String, now: Timestamp) -> GameServer {
    let mut terms = Terms {
        key: id.clone(),
        id,
        origin: Origin::Post,
        ..Terms::default()
    };
    set_terms(&mut terms, world);
    let request = Request {
        terms: Some(terms.into()),
        ..Request::default()
    };
    let mut next = server.clone();
    allocation::apply(&request, &mut next, &now.to_string());
    next
}

/// Returns the server with all that can change while it runs. That also takes in a match which the game has begun.
pub(super) fn in_step_with(
    server: &GameServer,
    world: &World,
    stops_at: Option<Timestamp>,
    fleet: Option<&Fleet>,
) -> GameServer {
    let mut next = server.clone();
    set_sleep_time(&mut next, world, fleet);
    match stops_at {
        Some(time) => next.annotate(names::STOPS_AT, time.to_string()),
        None => next.remove_annotation(names::STOPS_AT),
    }
    if let Some(Match { mut terms, .. }) = Match::in_play(server) {
        let before = terms.clone();
        set_terms(&mut terms, world);
        if terms != before {
            terms.store_on(&mut next);
        }
    }
    next
}

fn set_terms(terms: &mut Terms, world: &World) {
    let labels = world
        .metadata
        .labels
        .iter()
        .flatten()
        .take(limits::LABELS - 1);
    terms.labels = labels
        .map(|(key, value)| (key.clone(), value.clone()))
        .collect::<StringMap>();
    terms
        .labels
        .insert(names::WORLD_LABEL.into(), world.name().into());
    terms.world = Some(world.name().into());
    terms.capacity = world.spec.capacity;
}

/// A server whose Fleet is gone keeps the time that it has.
fn set_sleep_time(server: &mut GameServer, world: &World, fleet: Option<&Fleet>) {
    let key = END_WHEN_EMPTY.key();
    if world.spec.always_awake {
        return server.remove_annotation(key);
    }
    let usual = fleet.map_or(&server.metadata, |fleet| &fleet.spec.template.metadata);
    let usual = usual.annotations.as_ref().and_then(|all| all.get(key));
    let own = Some(&world.spec.sleep_after).filter(|time| !time.is_empty());
    server.annotate(
        key,
        own.or(usual)
            .map_or(DEFAULT_SLEEP_AFTER, String::as_str)
            .into(),
    );
}
