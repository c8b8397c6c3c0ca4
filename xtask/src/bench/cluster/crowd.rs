//! What takes a thousand servers to measure. They run on simulated nodes.

use std::time::Duration;

use anyhow::{Context, Result, ensure};
use fleetyard_api::{GameServer, Key, Meta, State};
use fleetyard_client::Scope;
use fleetyard_tls::{Credential, Dialer};
use http::Method;
use k8s_openapi::api::{
    apps::v1::Deployment,
    core::v1::{Secret, Service},
};
use serde_json::{Value, json};
use tokio::time::sleep;

use super::{SYSTEM, processes};
use crate::{
    bench::{
        callers::{Callers, Given, for_seat, for_server},
        figures::{Figures, GIVEN_TWICE, MISCOUNTED},
        load::{Burst, closed_loop, in_turns, open_loop, timed},
        subject::{NAMESPACE, Subject, eventually, game},
    },
    cluster::simulator::{self, SIMULATED},
};

const SERVERS: usize = 1000;
const LIGHT: usize = 100;
const BURST: usize = 800;
/// Bursts are repeated until they add up to this, because one spans only a few of the API server's
/// garbage collections.
const ALLOCATING: Duration = Duration::from_secs(8);
const CALLERS: usize = 32;
const NO_LIMIT: Duration = Duration::MAX;

pub async fn measure(subject: &Subject, image: &str, figures: &mut Figures) -> Result<()> {
    for node in simulator::nodes(11) {
        let created = subject
            .api
            .call::<Value>(Method::POST, "/api/v1/nodes", Some(&node))
            .await;
        created.map(drop).or_else(|failure| {
            if failure.is_stale() {
                Ok(())
            } else {
                Err(failure)
            }
        })?;
    }
    let mut template = game(Some(image), &[]);
    let pod = &mut template["spec"]["template"]["spec"];
    pod["nodeSelector"] = json!({SIMULATED: "true"});
    pod["tolerations"] = json!([{"key": SIMULATED, "operator": "Exists"}]);

    scale_up(subject, template.clone(), figures).await?;
    let keys: Vec<_> = subject
        .servers("crowd")
        .await?
        .iter()
        .map(Meta::key)
        .collect();
    let given = Given::default();
    light_load(subject, &keys, &given, figures).await?;
    figures.note(GIVEN_TWICE, given.take_repeats());

    let floor = bursts(subject, "1 replica", &keys, figures).await?;
    seats(subject, template, floor, figures).await?;
    let allocator = allocator_deployment(subject).await?;
    scale(subject, &allocator, 3).await?;
    bursts(subject, "3 replicas", &keys, figures).await?;

    let replicas = allocator.spec.replicas;
    subject
        .api
        .patch::<Deployment>(&allocator.key(), &json!({"spec": {"replicas": replicas}}))
        .await?;
    subject
        .api
        .delete_if::<fleetyard_api::Fleet>(&Key::new(NAMESPACE, "crowd"), json!({}))
        .await?;
    Ok(())
}

async fn scale_up(subject: &Subject, template: Value, figures: &mut Figures) -> Result<()> {
    let control = processes(
        subject,
        Scope {
            namespace: SYSTEM.into(),
            ..Scope::default()
        },
        |_| true,
    )
    .await?;
    let before = control
        .as_ref()
        .map_or(0.0, |control| control.cpu_seconds());
    let took = timed(subject.warm("crowd", SERVERS, template)).await?;
    figures.note("0 to 1,000 Ready on simulated nodes, s", took.as_secs_f64());
    settle(subject).await?;
    if let Some(control) = control {
        figures.note(
            "Control plane: CPU time for that, s",
            control.cpu_seconds() - before,
        );
        figures.note(
            "Control plane: private memory afterwards, MiB",
            control.private_mib(),
        );
    }
    Ok(())
}

/// Writes and allocations take turns, so that both meet the same noise.
async fn light_load(
    subject: &Subject,
    keys: &[Key],
    given: &Given,
    figures: &mut Figures,
) -> Result<()> {
    let call = async |number: usize| {
        if number.is_multiple_of(2) {
            subject.touch(&keys[keys.len() - 1 - number]).await
        } else {
            given.add(subject.allocate("crowd").await?)
        }
    };
    let [writes, allocations] = in_turns(&open_loop(2 * LIGHT, 8.0, call).await?);
    let floor = figures.latency("Bare write at light load", &writes);
    let latency = figures.latency("GameServerAllocation at light load", &allocations);
    figures.note("GameServerAllocation, in bare writes", latency / floor);
    Ok(())
}

/// Bursts of bare writes and of allocations take turns. Returns the rate of the writes.
async fn bursts(subject: &Subject, name: &str, keys: &[Key], figures: &mut Figures) -> Result<f64> {
    let (callers, request) = (callers(subject, CALLERS).await?, for_server("crowd")?);
    let (mut writes, mut allocations, mut repeats) = (Burst::default(), Burst::default(), 0.0);
    while allocations.took < ALLOCATING {
        make_ready_again(subject).await?;
        settle(subject).await?;
        let (touch, given) = (
            async |_, number: usize| subject.touch(&keys[number]).await,
            Given::default(),
        );
        writes.add(closed_loop(CALLERS, BURST, NO_LIMIT, touch).await);
        allocations.add(callers.burst(&request, BURST, NO_LIMIT, &given).await);
        repeats += given.take_repeats();
    }
    let floor = figures.note(
        &format!("Bare writes a second, 32 callers, {name}"),
        writes.per_second(),
    );
    let rate = figures.note(
        &format!("Allocations a second, 32 callers, {name}"),
        allocations.per_second(),
    );
    figures.note(
        &format!("As a share of the bare write rate, {name}, %"),
        rate / floor * 100.0,
    );
    figures.latency(
        &format!("Allocation in those bursts, {name}"),
        &allocations.latencies,
    );
    let calls = allocations.failures + allocations.latencies.len();
    figures.note(
        &format!("Failed in those bursts, {name}, %"),
        (100 * allocations.failures) as f64 / calls as f64,
    );
    figures.note(GIVEN_TWICE, repeats);
    Ok(floor)
}

async fn seats(
    subject: &Subject,
    mut template: Value,
    floor: f64,
    figures: &mut Figures,
) -> Result<()> {
    const HALLS: usize = 20;
    const CAPACITY: usize = 500;
    template["spec"]["counters"] = json!({"seats": {"count": 0, "capacity": CAPACITY}});
    subject.warm("halls", HALLS, template).await?;
    let (callers, given) = (callers(subject, 256).await?, Given::default());
    settle(subject).await?;
    let burst = callers
        .burst(
            &for_seat("halls")?,
            HALLS * CAPACITY,
            Duration::from_secs(5),
            &given,
        )
        .await;
    figures.note("Seats a second, 256 callers", burst.per_second());
    figures.note("Seats for each bare write", burst.per_second() / floor);
    figures.note("Seats refused", burst.failures as f64);
    let error = |server: &GameServer| {
        let count = server
            .status
            .counters
            .get("seats")
            .map_or(0, |seats| seats.count);
        (count - given.times(server.name())).abs()
    };
    figures.note(
        MISCOUNTED,
        subject
            .servers("halls")
            .await?
            .iter()
            .map(error)
            .sum::<i64>() as f64,
    );
    subject.remove_fleet("halls").await
}

async fn make_ready_again(subject: &Subject) -> Result<()> {
    let (mut used, ready) = (
        subject.servers("crowd").await?,
        json!({"status": {"state": State::Ready}}),
    );
    used.retain(|server| server.state() == State::Allocated);
    let reset = async |_, number: usize| {
        Ok(subject
            .api
            .patch::<GameServer>(&used[number].key(), &ready)
            .await
            .map(drop)?)
    };
    ensure!(
        closed_loop(CALLERS, used.len(), NO_LIMIT, reset)
            .await
            .failures
            == 0,
        "cannot reset the servers"
    );
    subject.ready("crowd", SERVERS).await
}

/// Waits until the cluster is writing next to nothing, as Events and statuses trail what caused them.
async fn settle(subject: &Subject) -> Result<()> {
    let nothing = Scope {
        namespace: SYSTEM.into(),
        labels: "no=such".into(),
        ..Scope::default()
    };
    let revision = async || anyhow::Ok(subject.api.list::<Service>(&nothing, |_| {}).await?.1);
    eventually("the cluster to fall quiet", async || {
        let before = revision().await?;
        sleep(Duration::from_secs(1)).await;
        Ok((revision().await? < before + 10).then_some(()))
    })
    .await
}

async fn allocator_service(subject: &Subject) -> Result<Value> {
    let service = subject
        .api
        .get::<Service>(&Key::new(SYSTEM, "agones-allocator"))
        .await?;
    Ok(json!(
        service
            .context("there is no Service agones-allocator")?
            .spec
    ))
}

async fn callers(subject: &Subject, count: usize) -> Result<Callers> {
    let read = async |namespace: &str, name: &str, entry: &str| {
        let secret = subject
            .api
            .get::<Secret>(&Key::new(namespace, name))
            .await?;
        let bytes = secret.and_then(|secret| secret.data?.remove(entry));
        anyhow::Ok(String::from_utf8(
            bytes
                .with_context(|| format!("the Secret {name} has no {entry}"))?
                .0,
        )?)
    };
    let client = format!("allocator-client.{NAMESPACE}");
    let own = Credential {
        certificate: read(NAMESPACE, &client, "tls.crt").await?,
        key: read(NAMESPACE, &client, "tls.key").await?,
    };
    // Trusting the server's very certificate spares it a name for the cluster IP.
    let dialer = Dialer::new(
        &own,
        read(SYSTEM, "allocator-tls", "tls.crt").await?.as_bytes(),
    )?;
    let service = allocator_service(subject).await?;
    let port = service["ports"][0]["port"]
        .as_u64()
        .context("the allocator has no port")?;
    Callers::connect(
        count,
        &dialer,
        service["clusterIP"].as_str().unwrap_or_default(),
        port.try_into()?,
    )
    .await
}

/// The one whose Pods the allocator's Service selects.
async fn allocator_deployment(subject: &Subject) -> Result<Deployment> {
    let service = allocator_service(subject).await?;
    let scope = Scope {
        namespace: SYSTEM.into(),
        ..Scope::default()
    };
    let (all, _) = subject.api.list::<Deployment>(&scope, |_| {}).await?;
    let is_selected = |deployment: &Deployment| {
        let labels = &json!(deployment.spec)["template"]["metadata"]["labels"];
        service["selector"]
            .as_object()
            .into_iter()
            .flatten()
            .all(|(key, value)| labels[key] == *value)
    };
    all.into_iter()
        .find(is_selected)
        .context("no Deployment serves the allocator")
}

async fn scale(subject: &Subject, deployment: &Deployment, replicas: i32) -> Result<()> {
    subject
        .api
        .patch::<Deployment>(&deployment.key(), &json!({"spec": {"replicas": replicas}}))
        .await?;
    eventually("the allocator's replicas", async || {
        let now = subject.api.get::<Deployment>(&deployment.key()).await?;
        Ok((now.and_then(|now| now.status?.available_replicas) == Some(replicas)).then_some(()))
    })
    .await?;
    // Until kube-proxy has heard of them.
    sleep(Duration::from_secs(2)).await;
    Ok(())
}
