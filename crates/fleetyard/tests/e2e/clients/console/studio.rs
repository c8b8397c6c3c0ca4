//! A small studio on a busy evening. Its large Fleets are of dev servers, and the hours before are made up.

use std::{f64::consts::TAU, time::Duration};

use fleetyard_api::{
    Clock, Key,
    kind::Kind,
    matches::{Entry, Origin, Outcome, Record},
};
use fleetyard_history::{History, Location, Measure, Readings, Settings};
use jiff::Timestamp;
use k8s_openapi::api::core::v1::Namespace;

use crate::support::*;

/// A page that took this for markup would show an image and a dialog.
const MARKUP: &str = "<img src=x onerror=alert(1)>";
/// Each has its name, the players in a match, the matches in play, and its buffer.
const LARGE_FLEETS: [(&str, i64, i64, u32); 3] = [
    ("battle-royale", 48, 22, 6),
    ("ranked-5v5", 10, 64, 12),
    ("co-op", 4, 37, 8),
];
/// The last hours have matches on record, and the rest of the day only its charts.
const MINUTES_ON_RECORD: u32 = 100;
const MINUTES_PAST: u32 = 24 * 60;

pub struct Studio {
    pub yard: Yard,
    pub backend: Backend,
    duel: Value,
    receiver: Receiver,
}

impl Studio {
    pub async fn open() -> Self {
        let receiver = Receiver::start("127.0.0.1").await;
        let mut yard = Yard::on_machine(&["--webhook", &receiver.url, "--region", "eu-west"]).await;
        let backend = yard.backend("backend", "--role matchmaker").await;
        for (number, (name, players, in_play, buffer)) in LARGE_FLEETS.into_iter().enumerate() {
            let counters =
                json!({"counters": {"players": {"count": players, "capacity": players}}});
            let mut fleet = yard.dev_fleet(name, in_play as u32 + buffer, counters);
            fleet["spec"]["template"]["metadata"]["annotations"][names::DEV_ADDRESS] =
                format!("192.0.2.{}", 11 + number).into();
            yard.warm(fleet).await;
            for _ in 0..in_play {
                backend
                    .call("POST /matches", json!({"fleet": name, "wait": "3m"}))
                    .await;
            }
            yard.keep_buffer(
                name,
                buffer + 2,
                json!({"spec": {"policy": {"buffer": {"maxReplicas": 400}}}}),
            )
            .await;
        }
        add_a_staging_build_that_cannot_start(&yard).await;
        let duel = begin_a_canary(&yard, &backend).await;

        let operator = yard.realm(yard.game(&[])).await;
        for world in ["owls-hall", "valley"] {
            yard.add_world(&operator, world, json!({})).await;
        }
        let hall = operator.join("owls-hall", "ann").await;
        let player = Player::in_match(&hall);
        player.sees_match(hall["id"].as_str().unwrap()).await;
        player.join(&ticket_of(&hall, "ann")).await;

        make_up_the_past(&mut yard).await;
        backend.start("duel-2", json!({})).await;
        Self {
            yard,
            backend,
            duel,
            receiver,
        }
    }

    pub async fn lose_a_webhook_and_a_region(&mut self) {
        self.receiver.set_up(false);
        self.backend
            .start("unheard-of", json!({"fleet": "battle-royale"}))
            .await;
        let key = self.yard.machine().write("other.key", &self.backend.token);
        let words = [
            "region",
            "add",
            "us-east",
            "--url",
            "https://127.0.0.1:1",
            "--key-file",
            &key,
        ];
        self.yard.cli(&words).await.unwrap();
    }

    /// Returns what the scripts need to know. Each gets keys of its own.
    pub async fn description(&mut self) -> Value {
        let machine = self.yard.machine();
        let link = async |flags: &[&str]| {
            let mut command = machine.command(&[&["console", "--no-browser"], flags].concat());
            command.env("USER", "On-Call").env_remove("SUDO_USER");
            run(command).await.unwrap().trim().to_owned()
        };
        json!({
            "operator": link(&[]).await,
            "viewer": link(&["--role", "viewer"]).await,
            "staging": link(&["-n", "staging"]).await,
            "duel": self.duel,
            "markup": MARKUP,
            "program": env!("CARGO_BIN_EXE_fleetyard"),
            "dataDir": machine.data_dir(),
        })
    }
}

async fn add_a_staging_build_that_cannot_start(yard: &Yard) {
    let namespace =
        json!({"apiVersion": "v1", "kind": "Namespace", "metadata": {"name": "staging"}});
    let fleet = yard.fleet("arena", 1, yard.game(&["--exit-at-start", "3"]));
    for (path, object) in [
        ("/api/v1/namespaces".into(), namespace),
        (Kind::Fleet.collection_path(Some("staging")), fleet),
    ] {
        yard.api
            .call::<Value>(http::Method::POST, &path, Some(&object))
            .await
            .unwrap();
    }
}

/// One match has ended well and one has crashed, and the duel that it returns plays on while a new build is tried.
async fn begin_a_canary(yard: &Yard, backend: &Backend) -> Value {
    let fleet = over_tcp_too(yard.fleet("arena", 4, yard.game(&[])));
    yard.warm(merged(fleet, option("canary", "10%:20,50%:20")))
        .await;
    for (id, last_words) in [("won", "WIN <b>cy</b>"), ("broke", "CRASH")] {
        let player = Player::in_match(&backend.start(id, json!({"players": ["cy"]})).await);
        player.sees_match(id).await;
        player.order(last_words).await;
        backend.ended(id).await;
    }
    let terms = json!({"players": ["ann", MARKUP, "cy"], "capacity": 4, "labels": {"mode": "duel"}, "payload": {"map": MARKUP, "seed": u64::MAX}});
    let duel = backend.start("duel-1", terms).await;
    let player = Player::in_match(&duel);
    player.sees_match("duel-1").await;
    for id in ["ann", MARKUP] {
        player.join(&ticket_of(&duel, id)).await;
    }
    player.say(MARKUP).await;
    yard.patch(Kind::Fleet, "arena", version(2)).await;
    yard.says("Progressing", "True", "Canary").await;
    duel
}

async fn make_up_the_past(yard: &mut Yard) {
    let settings = Settings {
        region: "eu-west".into(),
        location: Location::Sqlite(yard.machine().data_dir().join("history.sqlite")),
        keep_for: Duration::MAX,
        most_bytes: u64::MAX,
        receivers: Vec::new(),
        receiver_authorities: None,
    };
    let history = History::new(settings, Clock::system()).unwrap();
    let home: Namespace = yard
        .api
        .get(&Key::new("", "default"))
        .await
        .unwrap()
        .unwrap();
    history.belong_to(home.uid());

    let (now, mut random) = (Timestamp::now(), fastrand::Rng::with_seed(7));
    let (mut entries, mut readings) = (Vec::new(), Readings::default());
    for ago in 0..MINUTES_PAST {
        let time = now - Duration::from_mins(ago.into());
        let tide = 0.62 + 0.38 * (f64::from(ago) / f64::from(MINUTES_PAST) * TAU).cos();
        readings.mark_counted(time);
        for (name, players, peak, _) in LARGE_FLEETS {
            let (fleet, in_play) = (
                Key::new("default", name),
                (peak as f64 * tide * (0.93 + 0.1 * random.f64())) as i64,
            );
            let starts = (in_play as f64 / 20.0 + random.f64()) as i64;
            let longest = if ago == 82 {
                41_000
            } else {
                random.i64(6000..12_000)
            };
            for (measure, amount) in [
                (Measure::InPlay, in_play),
                (Measure::Players, in_play * players),
                (Measure::Served, starts),
                (Measure::TotalWait, starts * random.i64(4000..5500)),
                (Measure::LongestWait, longest),
            ] {
                readings.add(&fleet, "", time, measure, amount);
            }
            for _ in 0..starts {
                let crash_rate = if (300..360).contains(&ago) { 0.3 } else { 0.01 };
                let outcome = if random.f64() < crash_rate {
                    Outcome::Crashed
                } else {
                    Outcome::Completed
                };
                if ago < MINUTES_ON_RECORD {
                    entries.push(past_match(name, entries.len(), time, outcome));
                } else {
                    readings.add(&fleet, "", time, Measure::Started, 1);
                    readings.add(&fleet, "", time, Measure::Ended(outcome), 1);
                }
            }
        }
    }
    history.store(&entries).await.unwrap();
    history.store_readings(&readings).await.unwrap();
}

fn past_match(fleet: &str, number: usize, end: Timestamp, outcome: Outcome) -> Entry {
    let mut record = Record {
        id: format!("{fleet}-{number}"),
        namespace: "default".into(),
        region: "eu-west".into(),
        fleet: fleet.into(),
        server: format!("{fleet}-old-{number}"),
        node: "retired-node".into(),
        address: "192.0.2.10".into(),
        started_at: end - Duration::from_secs(50),
        ..Record::default()
    };
    record.end(outcome, end);
    Entry {
        key: record.id.clone(),
        origin: Origin::Post,
        moves: 0,
        revision: 1,
        record,
        log: String::new(),
    }
}
