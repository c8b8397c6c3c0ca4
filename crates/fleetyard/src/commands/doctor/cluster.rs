//! What can be wrong in a cluster.

use anyhow::Result;
use fleetyard_api::{Key, Meta, kind::Kind, names::SDK_ACCOUNT};
use fleetyard_client::{Api, Scope};
use fleetyard_kubernetes::{certificate_in, missing_sidecar_rights, refused_verbs};
use fleetyard_plan::ports::{PortRange, PortRanges};
use http::Method;
use k8s_openapi::api::core::v1::{Node, Pod, Secret, ServiceAccount};
use serde_json::{Value, json};

use super::Report;
use crate::connection::Connection;

pub async fn examine(connection: &Connection, report: &mut Report) {
    let outcome = rivals(&connection.api, report).await;
    report.unless_examined("Rivals", outcome);
    let mut account = SDK_ACCOUNT.to_owned();
    match replicas(&connection.api, report).await {
        Ok(None) => return,
        Ok(Some(replica)) => {
            account = flag_values(&replica, "--sdk-account")
                .next()
                .map_or(account, String::from);
            let outcome = certificates(&connection.api, &replica, report).await;
            report.unless_examined("Certificates", outcome);
            let outcome = public_certificates(connection, &replica, report).await;
            report.unless_examined("Certificates", outcome);
            let outcome = controller_rights(connection, &replica, report).await;
            report.unless_examined("Rights", outcome);
            let outcome = ports(&connection.api, &replica, report).await;
            report.unless_examined("Ports", outcome);
        }
        Err(error) => report.unless_examined("Replicas", Err(error)),
    }
    extensions(connection, report).await;
    let outcome = rights(connection, &account, report).await;
    report.unless_examined("Rights", outcome);
}

/// Lists the live Pods with these labels, in every namespace.
async fn live_pods(api: &Api, labels: &str) -> Result<Vec<Pod>> {
    let fields = "status.phase!=Succeeded,status.phase!=Failed".into();
    Ok(api
        .list(
            &Scope {
                labels: labels.into(),
                fields,
                ..Scope::default()
            },
            |_| {},
        )
        .await?
        .0)
}

async fn rivals(api: &Api, report: &mut Report) -> Result<()> {
    let agones = live_pods(api, "agones.dev/role=controller").await?;
    let mut thundernetes = live_pods(api, "control-plane=controller-manager").await?;
    thundernetes.retain(|pod| pod.name().starts_with("thundernetes"));
    if let Some(pod) = agones.first() {
        report.problem(
            "Rivals",
            format_args!(
                "Agones' controller runs as Pod {}, so Fleetyard stands back; scale it to 0",
                pod.key()
            ),
        );
    } else if let Some(pod) = thundernetes.first() {
        report.problem(
            "Rivals",
            format_args!(
                "Thundernetes' controller runs as Pod {}, and serves the same builds; remove it",
                pod.key()
            ),
        );
    } else {
        report.fine(
            "Rivals",
            "no controller of Agones or Thundernetes is running",
        );
    }
    Ok(())
}

/// Returns one of them.
async fn replicas(api: &Api, report: &mut Report) -> Result<Option<Pod>> {
    let mut pods = live_pods(api, "app.kubernetes.io/name=fleetyard").await?;
    let ready = pods
        .iter()
        .filter(|pod| json!(pod.status)["containerStatuses"][0]["ready"] == true)
        .count();
    match (pods.first(), ready) {
        (None, _) => report.problem(
            "Replicas",
            "Fleetyard is not running in this cluster; install its Helm chart",
        ),
        (Some(pod), 0) => report.problem(
            "Replicas",
            format_args!(
                "none is ready; see `kubectl describe pod -n {} {}`",
                pod.namespace(),
                pod.name()
            ),
        ),
        (_, 1) => report.doubt(
            "Replicas",
            "only one is ready, so allocations fail while it restarts",
        ),
        _ => report.fine(
            "Replicas",
            format_args!("{ready} of {} are ready", pods.len()),
        ),
    }
    Ok(pods.pop())
}

fn flag_values<'a>(replica: &'a Pod, flag: &'a str) -> impl Iterator<Item = &'a str> {
    let arguments = replica
        .spec
        .iter()
        .flat_map(|pod| &pod.containers)
        .flat_map(|container| container.args.iter().flatten());
    arguments.filter_map(move |argument| argument.strip_prefix(flag)?.strip_prefix('='))
}

async fn certificates(api: &Api, replica: &Pod, report: &mut Report) -> Result<()> {
    for name in flag_values(replica, "--webhook-secret").chain(["allocator-tls", "fleetyard-ca"]) {
        let secret = api.get::<Secret>(&replica.key().sibling(name)).await?;
        let pem = secret
            .and_then(|secret| secret.data?.remove("tls.crt"))
            .unwrap_or_default();
        report.certificate(
            &format!("the Secret {name}"),
            &pem.0,
            "replace it, or delete it and Fleetyard makes its own",
        );
    }
    Ok(())
}

/// The players' is looked for in the connection's namespace. One that is missing may not be needed there.
async fn public_certificates(
    connection: &Connection,
    replica: &Pod,
    report: &mut Report,
) -> Result<()> {
    for (flag, namespace, purpose) in [
        (
            "--players-secret",
            connection.namespace.as_str(),
            "TLS ports",
        ),
        ("--public-secret", replica.namespace(), "the public API"),
    ] {
        for key in flag_values(replica, flag).map(|name| Key::new(namespace, name)) {
            let name = format!("the Secret {key}");
            match connection.api.get::<Secret>(&key).await? {
                Some(secret) => report.public_certificate(&name, certificate_in(&secret)),
                None => report.doubt(
                    "Certificates",
                    format_args!("{name} is missing, and is needed for {purpose}"),
                ),
            }
        }
    }
    Ok(())
}

/// Both go through the API server to a replica, so they try the Service and its certificate too.
async fn extensions(connection: &Connection, report: &mut Report) {
    match connection
        .api
        .call::<Value>(Method::GET, &Kind::GameServerAllocation.api_path(), None)
        .await
    {
        Ok(_) => report.fine("API", "GameServerAllocation is served"),
        Err(failure) => report.problem(
            "API",
            format_args!("{failure}; see `kubectl describe apiservice v1.allocation.agones.dev`"),
        ),
    }
    let pod = json!({"spec": {"containers": [{"name": "game", "image": "game"}]}});
    let fleet = json!({"apiVersion": "agones.dev/v1", "kind": "Fleet", "metadata": {"generateName": "doctor-"}, "spec": {"template": {"spec": {"template": pod}}}});
    let path = Kind::Fleet.collection_path(Some(&connection.namespace)) + "?dryRun=All";
    match connection
        .api
        .call::<Value>(Method::POST, &path, Some(&fleet))
        .await
    {
        Ok(_) => report.fine("API", "a Fleet would be admitted"),
        Err(failure) if failure.code().is_some() => {
            report.doubt("API", format_args!("a Fleet would be refused: {failure}"))
        }
        Err(failure) => report.problem(
            "API",
            format_args!("{failure}; the API server must reach port 8081 of the replicas"),
        ),
    }
}

async fn controller_rights(
    connection: &Connection,
    replica: &Pod,
    report: &mut Report,
) -> Result<()> {
    let account = replica.key().sibling(
        replica
            .spec
            .as_ref()
            .and_then(|pod| pod.service_account_name.as_deref())
            .unwrap_or_default(),
    );
    for (group, resource) in [("", "pods"), ("agones.dev", "gameservers")] {
        let verbs = ["list", "watch", "create", "patch", "delete"];
        match &refused_verbs(
            &connection.api,
            &account,
            &connection.namespace,
            (group, resource),
            &verbs,
        )
        .await?[..]
        {
            [] => report.fine(
                "Rights",
                format_args!("the controller can manage {resource}"),
            ),
            refused => report.problem(
                "Rights",
                format_args!(
                    "the controller cannot {} {resource}; `helm upgrade` restores its role",
                    refused.join(", ")
                ),
            ),
        }
    }
    Ok(())
}

async fn rights(
    Connection { api, namespace, .. }: &Connection,
    name: &str,
    report: &mut Report,
) -> Result<()> {
    let facts = Kind::GameServerAllocation.facts();
    let wanted = json!({"namespace": namespace, "verb": "create", "group": facts.group, "resource": facts.plural});
    let question = json!({"spec": {"resourceAttributes": wanted}});
    let answer: Value = api
        .call(
            Method::POST,
            "/apis/authorization.k8s.io/v1/selfsubjectaccessreviews",
            Some(&question),
        )
        .await?;
    if answer["status"]["allowed"] == true {
        report.fine(
            "Rights",
            format_args!("you can allocate in namespace {namespace}"),
        );
    } else {
        report.doubt(
            "Rights",
            format_args!(
                "you cannot allocate in namespace {namespace}; that takes the right to create {}",
                facts.plural
            ),
        );
    }

    let account = Key::new(namespace, name);
    if api.get::<ServiceAccount>(&account).await?.is_none() {
        report.problem(
            "Rights",
            format_args!(
                "namespace {namespace} has no account {name}; add it to the chart's gameservers.namespaces"
            ),
        );
    } else if let Some(missing) = missing_sidecar_rights(api, &account).await? {
        report.problem("Rights", missing);
    } else {
        report.fine(
            "Rights",
            format_args!("sidecars in namespace {namespace} can do their work"),
        );
    }
    Ok(())
}

async fn ports(api: &Api, replica: &Pod, report: &mut Report) -> Result<()> {
    let ranges = flag_values(replica, "--port-range")
        .map(str::parse::<PortRange>)
        .collect::<Result<_, _>>()?;
    let nodes = api
        .list::<Node>(&Scope::default(), |node| node.status = None)
        .await?
        .0
        .len();
    let (servers, _) = api
        .list::<fleetyard_api::GameServer>(&Scope::default(), |server| {
            server.spec.template = Default::default()
        })
        .await?;
    for PortRange { ports, .. } in PortRanges::new(ranges)?.iter() {
        let held = servers
            .iter()
            .filter(|server| server.dev_address().is_none())
            .map(|server| {
                let numbers = server
                    .spec
                    .ports
                    .iter()
                    .filter_map(|port| port.on_host().filter(|port| ports.contains(port)));
                numbers.collect::<std::collections::BTreeSet<_>>().len()
            });
        let (used, room) = (held.sum::<usize>(), ports.len() * nodes);
        let finding = format!(
            "{used} of the {room} host ports in {}-{} are in use",
            ports.start(),
            ports.end()
        );
        if used * 10 < room * 9 {
            report.fine("Ports", finding)
        } else {
            report.doubt("Ports", finding + "; widen the range, or add nodes")
        }
    }
    Ok(())
}
