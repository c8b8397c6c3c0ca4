//! A backend that runs whole matches, and their players.

use std::{collections::BTreeSet, sync::Arc, time::Duration};

use axum::{Router, body::Body};
use fleetyard_api::{
    AllocationSpec, GameServer, Key, Meta, Request, Role, Token,
    kind::Kind,
    matches::{Match, Origin, Record, Terms},
    names,
    secrets::SecretList,
};
use fleetyard_control::{Found, Start};
use fleetyard_gateway::{Strangers, allocation_routes};
use fleetyard_sidecar::Sidecar;
use http::{Method, header::AUTHORIZATION};
use parking_lot::Mutex;
use serde_json::{Value, from_value, json};
use tower::ServiceExt;

use crate::{
    checker::Situation,
    game::call,
    site::{Site, wait},
    store::until,
};

const CAPACITY: u32 = 3;
/// The namespace and role of each key. Only the first may allocate in `default`.
const KEYS: [(&str, Role); 3] = [
    ("default", Role::Matchmaker),
    ("default", Role::Viewer),
    ("elsewhere", Role::Operator),
];

#[derive(Clone)]
pub struct Backend {
    site: Site,
    secrets: SecretList,
    known: Arc<Mutex<Known>>,
}

#[derive(Default)]
struct Known {
    ids: Vec<String>,
    tickets: Vec<Ticket>,
    /// The matches that have been given a result. Each gets one, so that it is clear which must be on record.
    with_result: BTreeSet<String>,
}

#[derive(Clone, PartialEq)]
struct Ticket {
    text: String,
    player: String,
    id: String,
    server: String,
}

fn token(number: usize) -> Token {
    Token(format!(
        "{}{}_key-{number}_secret",
        Token::PREFIX,
        KEYS[number].0
    ))
}

impl Backend {
    pub async fn new(site: Site) -> Self {
        let namespace = json!({"metadata": {"name": "elsewhere"}});
        site.user
            .call::<Value>(Method::POST, "/api/v1/namespaces", Some(&namespace))
            .await
            .unwrap();
        for (number, (namespace, role)) in KEYS.into_iter().enumerate() {
            // Each claims every namespace, which counts for none of them.
            let spec =
                json!({"role": role, "digest": token(number).digest(), "allNamespaces": true});
            let key = json!({"metadata": {"name": format!("key-{number}")}, "spec": spec});
            site.user
                .call::<Value>(
                    Method::POST,
                    &Kind::Key.collection_path(Some(namespace)),
                    Some(&key),
                )
                .await
                .unwrap();
        }
        Self {
            site,
            secrets: "A".repeat(32).parse().unwrap(),
            known: Arc::default(),
        }
    }

    /// Does one thing, by chance. `leader` is the replica that it calls.
    pub async fn act(self, leader: usize, step: u32) {
        let (mut rng, replica) = (self.site.stage.rng(), self.site.replica(leader));
        let choice = rng.u8(..12);
        match choice {
            0..=6 => {}
            7 => {
                self.try_key(leader, rng.usize(..KEYS.len())).await;
                return;
            }
            8..=9 => return self.report_result(step).await,
            _ => return self.play().await,
        }
        let matches = replica.controller.matches();
        let recent = |ids: &[String]| {
            rng.clone()
                .choice(&ids[ids.len().saturating_sub(4)..])
                .cloned()
        };
        let name = recent(&self.known.lock().ids).map(|id| Key::new("default", &id));
        let party = [format!("player-{}", rng.u8(..5))];
        let fleet = rng.choice(["fixed", "buffered", "buffered"]).unwrap();
        let request = async {
            match (choice, name) {
                (0..=2, _) | (_, None) => {
                    matches
                        .start(self.start(&format!("match-{step}"), fleet))
                        .await
                }
                (3, Some(name)) => matches.start(self.start(&name.name, fleet)).await,
                (4, Some(name)) => matches.reserve(&name, &party, &self.secrets).await,
                (5, Some(name)) => matches.remove_player(&name, &party[0]).await,
                (_, Some(name)) => {
                    self.site
                        .stage
                        .checker
                        .lock()
                        .matches
                        .stopped
                        .insert(name.name.to_string());
                    matches.stop(&name).await
                }
            }
        };
        if let Some(Ok(found)) = until(&replica.link.life, request).await {
            self.note(found);
        }
    }

    pub fn start(&self, id: &str, fleet: &str) -> Start {
        let mut known = self.known.lock();
        known.ids.retain(|other| other != id);
        known.ids.push(id.into());
        let terms = Terms {
            id: id.into(),
            key: self.site.stage.random.uid(),
            origin: Origin::Put,
            capacity: Some(CAPACITY),
            ..Terms::default()
        };
        let mut planned = Match::new(terms, &GameServer::default());
        planned
            .reserve(
                &["player-0".into(), "player-1".into()],
                &self.secrets,
                self.site.stage.clock.now(),
            )
            .unwrap();
        let spec: AllocationSpec =
            from_value(json!({"selectors": [{"matchLabels": {names::FLEET_LABEL: fleet}}]}))
                .unwrap();
        let request = Request {
            spec,
            wait: Duration::from_secs(20),
            ..Request::default()
        };
        Start {
            namespace: "default".into(),
            fleet: Some(fleet.into()),
            request,
            terms: planned.terms,
            placed: None,
        }
    }

    pub async fn join_world(self, leader: usize, world: &str, wait: Duration) -> bool {
        let (replica, key) = (self.site.replica(leader), Key::new("default", world));
        let (worlds, party) = (
            replica.controller.worlds(),
            [format!("player-{}", self.site.stage.rng().u8(..5))],
        );
        let Some(Ok(found)) = until(
            &replica.link.life,
            worlds.join(&key, &party, &self.secrets, wait),
        )
        .await
        else {
            return false;
        };
        self.note(found);
        true
    }

    fn note(&self, found: Found) {
        let Record {
            id,
            server,
            state,
            players,
            ..
        } = found.with_tickets(&self.secrets);
        self.site.stage.note(format_args!(
            "the backend is told that {id} is {state} on {server}"
        ));
        let mut known = self.known.lock();
        for player in players {
            let ticket = player.ticket.map(|text| Ticket {
                text,
                player: player.id,
                id: id.clone(),
                server: server.clone(),
            });
            let ticket = ticket.filter(|ticket| !known.tickets.contains(ticket));
            known.tickets.extend(ticket);
        }
    }

    /// The player who was last given a ticket goes in. Returns who that is.
    pub async fn admit_latest(&self, game: &Sidecar) -> Option<String> {
        let ticket = self.known.lock().tickets.last().cloned()?;
        call(game, Method::POST, "/admit", json!({"ticket": ticket.text})).await?;
        Some(ticket.player)
    }

    /// A player shows a ticket, mostly to the right game, and may then leave.
    async fn play(&self) {
        let mut rng = self.site.stage.rng();
        let tickets = self.known.lock().tickets.clone();
        let Some(ticket) = rng.choice(&tickets[tickets.len().saturating_sub(6)..]) else {
            return;
        };
        let is_right = rng.u8(..3) > 0;
        let mut games = self.site.nodes.sidecars();
        games.retain(|sidecar| {
            (sidecar.server().name() == ticket.server) == is_right && sidecar.server().is_busy()
        });
        let Some(game) = rng.choice(games) else {
            return;
        };

        let answer = call(
            &game,
            Method::POST,
            "/admit",
            json!({"ticket": ticket.text}),
        )
        .await;
        let played = Match::of(&game.server()).map(|found| found.terms.id);
        {
            let mut checker = self.site.stage.checker.lock();
            checker.reach(if answer.is_some() {
                Situation::TicketAdmitted
            } else {
                Situation::TicketRefused
            });
            let is_its_own = answer.as_ref().is_none_or(|answer| {
                answer["player"] == ticket.player && played.as_ref() == Some(&ticket.id)
            });
            checker.require(is_its_own, || {
                format!(
                    "a ticket of {} for {} admitted {answer:?} to {played:?}",
                    ticket.player, ticket.id
                )
            });
        }
        if rng.bool() {
            call(
                &game,
                Method::POST,
                "/leave",
                json!({"player": ticket.player}),
            )
            .await;
        }
    }

    async fn report_result(&self, step: u32) {
        let mut games = self.site.nodes.sidecars();
        games.retain(|sidecar| Match::in_play(&sidecar.server()).is_some());
        let Some(game) = self.site.stage.rng().choice(games) else {
            return;
        };
        let key = Match::of(&game.server()).unwrap().terms.key;
        if self.known.lock().with_result.insert(key.clone())
            && call(&game, Method::PUT, "/result", step.into())
                .await
                .is_some()
        {
            self.site
                .stage
                .checker
                .lock()
                .result_acknowledged(&key, &step.to_string());
        }
    }

    /// Returns whether the replica let the key allocate. The request fits no server.
    async fn try_key(&self, replica: usize, number: usize) -> bool {
        let replica = self.site.replica(replica);
        let routes: Router = replica.keys.for_allocation(
            allocation_routes(replica.gateway.clone(), Duration::MAX),
            Strangers::Refused,
        );
        let request =
            http::Request::post(Kind::GameServerAllocation.collection_path(Some("default")))
                .header(AUTHORIZATION, format!("Bearer {}", token(number).0))
                .body(Body::from(
                    json!({"spec": {"required": {"matchLabels": {"no": "server"}}}}).to_string(),
                ));
        let status = routes
            .oneshot(request.unwrap())
            .await
            .unwrap()
            .status()
            .as_u16();
        let is_accepted = !matches!(status, 401 | 403);
        let mut checker = self.site.stage.checker.lock();
        checker.require(!is_accepted || number == 0, || {
            format!("the key {:?} allocated in default", KEYS[number])
        });
        checker.reach_if(is_accepted, Situation::KeyAccepted);
        is_accepted
    }

    /// Revokes the good key, which every replica must then refuse within 5 s.
    pub async fn revoke_key(&self) -> Result<(), String> {
        if !self.try_key(0, 0).await || !self.try_key(1, 0).await {
            return Err("a good key was refused".into());
        }
        self.site
            .write(Method::DELETE, Kind::Key, "key-0", json!({}))
            .await;
        wait(5).await;
        if self.try_key(0, 0).await || self.try_key(1, 0).await {
            Err("a revoked key still allocates".into())
        } else {
            Ok(())
        }
    }
}
