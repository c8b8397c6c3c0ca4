use super::*;

const POD: &str = "template: {spec: {containers: [{name: game, image: game}]}}";

fn review(kind: Kind, yaml: &str, stored: Option<&Value>) -> (Value, Vec<String>) {
    let mut object: Value = serde_saphyr::from_str(&yaml.replace("POD", POD)).unwrap();
    if object["metadata"]["name"].is_null() {
        object["metadata"]["name"] = "example".into();
    }
    let findings = admit(kind, &mut object, stored, &Features::default());
    (
        object,
        findings
            .unknown_fields
            .iter()
            .chain(&findings.problems)
            .map(Problem::to_string)
            .collect(),
    )
}

fn accepted(kind: Kind, yaml: &str) -> Value {
    let (object, problems) = review(kind, yaml, None);
    assert_eq!(problems, [""; 0]);
    object
}

#[track_caller]
fn assert_refused(kind: Kind, cases: &[(&str, &str)]) {
    for (yaml, expected) in cases {
        let (_, problems) = review(kind, yaml, None);
        assert!(
            problems.iter().any(|problem| problem.starts_with(expected)),
            "{yaml}\ngave {problems:#?}"
        );
    }
}

#[test]
fn a_server_gets_agones_defaults() {
    let server = accepted(
        Kind::GameServer,
        "spec: {ports: [{containerPort: 7654}], counters: {rooms: }, POD}",
    );
    assert_eq!(
        server["metadata"]["finalizers"],
        json!(["agones.dev/controller"])
    );
    let spec = &server["spec"];
    assert_eq!(
        spec["ports"],
        json!([{"container": "game", "containerPort": 7654, "portPolicy": "Dynamic", "protocol": "UDP", "range": "default"}])
    );
    assert_eq!(
        spec["health"],
        json!({"periodSeconds": 5, "failureThreshold": 3, "initialDelaySeconds": 5})
    );
    assert_eq!(
        spec["sdkServer"],
        json!({"logLevel": "Info", "grpcPort": 9357, "httpPort": 9358})
    );
    assert_eq!(
        (&spec["scheduling"], &spec["eviction"]["safe"]),
        (&json!("Packed"), &json!("Never"))
    );
    assert_eq!(server["status"]["state"], "PortAllocation");
    assert_eq!(
        server["status"]["counters"],
        json!({"rooms": {"count": 0, "capacity": 1000}})
    );
    assert_eq!(
        accepted(Kind::GameServer, "spec: {POD}")["status"]["state"],
        "Creating"
    );
}

#[test]
fn a_fleet_is_defaulted_but_its_template_is_not() {
    let fleet = accepted(
        Kind::Fleet,
        "spec: {scheduling: '', strategy: {}, template: {spec: {POD}}}",
    );
    assert_eq!(fleet["spec"]["scheduling"], "Packed");
    assert_eq!(
        fleet["spec"]["strategy"]["rollingUpdate"],
        json!({"maxSurge": "25%", "maxUnavailable": "25%"})
    );
    assert_eq!(fleet["spec"]["template"]["spec"].get("health"), None);
}

#[test]
fn server_refusals_name_the_field_the_value_and_the_rule() {
    assert_refused(
        Kind::GameServer,
        &[
            ("spec: {}", "spec.template: Required value"),
            (
                "spec: {ports: [{}], POD}",
                "spec.ports[0].containerPort: Required value: ContainerPort must be defined",
            ),
            (
                "spec: {ports: [{containerPort: 70000}], POD}",
                "spec.ports[0].containerPort: Invalid value: 70000: must be less than or equal to 65535",
            ),
            (
                "spec: {ports: [{containerPort: 1, hostPort: 7777}], POD}",
                "spec.ports[0].hostPort: Forbidden: HostPort cannot be specified with a Dynamic or Passthrough PortPolicy (it is 7777)",
            ),
            (
                "spec: {ports: [{portPolicy: Passthrough, containerPort: 1}], POD}",
                "spec.ports[0].containerPort: Required value: ContainerPort cannot be specified",
            ),
            (
                "spec: {ports: [{containerPort: 1, container: other}], POD}",
                r#"spec.ports[0].container: Invalid value: "other""#,
            ),
            (
                "spec: {ports: [{protocol: udp}], POD}",
                r#"spec.ports[0].protocol: Unsupported value: "udp": supported values: "UDP", "TCP", "TCPUDP""#,
            ),
            (
                "spec: {helth: {}, POD}",
                r#"spec.helth: unknown field; did you mean "health"?"#,
            ),
            (
                "spec: {lists: {p: {values: [a, a]}}, POD}",
                r#"spec.lists[p].values[1]: Duplicate value: "a""#,
            ),
            ("spec: {players: {}, POD}", "spec.players: Forbidden"),
            (
                "spec: {template: {spec: {containers: [{name: a}, {name: b}]}}}",
                "spec.container: Required value",
            ),
            (
                "spec: {template: {spec: {containers: [{name: a, args: [7]}]}}}",
                "spec.template.spec.containers[0].args[0]: Invalid value: 7: must be a string; put it in quotes",
            ),
            (
                "spec: {template: {spec: {containers: [{name: a, resources: {requests: {cpu: 2}, limits: {cpu: 500m}}}]}}}",
                r#"spec.template.spec.containers[0].resources.requests: Invalid value: "2": must be less than or equal to cpu limit of 500m"#,
            ),
            (
                "{metadata: {name: Big}, spec: {POD}}",
                r#"metadata.name: Invalid value: "Big""#,
            ),
            (
                "{metadata: {annotations: {agones.dev/dev-address: here}}, spec: {POD}}",
                "metadata.annotations.agones.dev/dev-address: Invalid value",
            ),
            (
                "{metadata: {annotations: {agones.dev/dev-address: '::1'}}, spec: {ports: [{hostPort: 1}], POD}}",
                "spec.ports[0].portPolicy: Required value: PortPolicy must be Static",
            ),
            (
                "{metadata: {annotations: {fleetyard.dev/reson: x}}, spec: {POD}}",
                r#"metadata.annotations: Invalid value: "fleetyard.dev/reson": Fleetyard has no such annotation; did you mean "fleetyard.dev/reason"?"#,
            ),
        ],
    );
}

#[test]
fn fleet_refusals() {
    let long_name = format!(
        "{{metadata: {{name: {}}}, spec: {{template: {{spec: {{POD}}}}}}}}",
        "a".repeat(64)
    );
    assert_refused(
        Kind::Fleet,
        &[
            (&long_name, "metadata.name: Too long"),
            (
                "spec: {replicas: -1, template: {spec: {POD}}}",
                "spec.replicas: Invalid value: -1",
            ),
            (
                "spec: {replicas: 100001, template: {spec: {POD}}}",
                "spec.replicas: Invalid value: 100001: must be less than or equal to 100000",
            ),
            (
                "spec: {strategy: {rollingUpdate: {maxSurge: 0}}, template: {spec: {POD}}}",
                "spec.strategy.rollingUpdate.maxSurge: Invalid value: 0: must be at least 1",
            ),
            (
                "spec: {strategy: {rollingUpdate: {maxSurge: 1.5}}, template: {spec: {POD}}}",
                "spec.strategy.rollingUpdate.maxSurge: Invalid value: 1.5",
            ),
            (
                "spec: {strategy: {rollingUpdate: {maxUnavailable: 100%}}, template: {spec: {POD}}}",
                r#"spec.strategy.rollingUpdate.maxUnavailable: Invalid value: "100%""#,
            ),
            (
                "spec: {template: {metadata: {labels: {a: b c}}, spec: {POD}}}",
                r#"spec.template.metadata.labels: Invalid value: "b c""#,
            ),
        ],
    );
}

#[test]
fn a_sets_template_cannot_change() {
    let stored = accepted(
        Kind::GameServerSet,
        "spec: {replicas: 1, template: {spec: {POD}}}",
    );
    let update = |yaml| review(Kind::GameServerSet, yaml, Some(&stored)).1;
    assert_eq!(
        update("spec: {replicas: 2, template: {spec: {container: game, POD}}}"),
        [""; 0]
    );
    assert!(
        update("spec: {replicas: 1, template: {spec: {health: {disabled: true}, POD}}}")[0]
            .ends_with("cannot be updated")
    );
}

#[test]
fn autoscaler_defaults_and_refusals() {
    let buffer = |settings: &str| {
        format!("spec: {{fleetName: f, policy: {{type: Buffer, buffer: {{{settings}}}}}}}")
    };
    let scaler = accepted(
        Kind::FleetAutoscaler,
        &buffer("bufferSize: 2, maxReplicas: 9"),
    );
    assert_eq!(
        scaler["spec"]["sync"],
        json!({"type": "FixedInterval", "fixedInterval": {"seconds": 30}})
    );
    assert_refused(
        Kind::FleetAutoscaler,
        &[
            (
                "spec: {fleetName: f, policy: {type: Buffer}}",
                "spec.policy.buffer: Required value",
            ),
            (
                "spec: {fleetName: f, policy: {type: Schedule, schedule: {activePeriod: {timezone: Mars}, policy: {type: Chain}}}}",
                "spec.policy.schedule.activePeriod.timezone: Invalid value",
            ),
            (
                "spec: {fleetName: f, policy: {type: Schedule, schedule: {activePeriod: {startCron: 'TZ=UTC * * * * *'}, policy: {type: Chain}}}}",
                "spec.policy.schedule.activePeriod.startCron: Invalid value",
            ),
            (
                "spec: {fleetName: f, policy: {type: Chain, chain: [{type: Webhook}, {type: Webhook}]}}",
                "spec.policy.chain[1].id: Invalid value",
            ),
            (
                &buffer("maxReplicas: 9"),
                "spec.policy.buffer.bufferSize: Invalid value: 0",
            ),
            (
                &buffer("bufferSize: 2"),
                "spec.policy.buffer.maxReplicas: Required value",
            ),
            (
                &buffer("bufferSize: 5, maxReplicas: 4"),
                "spec.policy.buffer.maxReplicas: Invalid value: 4",
            ),
            (
                &buffer("bufferSize: 5, minReplicas: 2, maxReplicas: 9"),
                "spec.policy.buffer.minReplicas: Invalid value: 2",
            ),
            (
                &buffer("bufferSize: 10%, maxReplicas: 9"),
                "spec.policy.buffer.minReplicas: Invalid value: 0",
            ),
        ],
    );
}

#[test]
fn allocation_refusals() {
    assert_refused(
        Kind::GameServerAllocation,
        &[
            (
                "spec: {selectors: [{gameServerState: Reserved}]}",
                "spec.selectors[0].gameServerState: Unsupported value",
            ),
            (
                "spec: {required: {matchExpressions: [{key: a, operator: Is}]}}",
                "spec.required.matchExpressions[0].operator",
            ),
            (
                "spec: {selectors: [{counters: {a: {minCount: 3, maxCount: 2}}}]}",
                "spec.selectors[0].counters[a].maxCount",
            ),
            (
                "spec: {counters: {a: {amount: 1}}}",
                "spec.counters[a]: Invalid value",
            ),
            (
                "spec: {metadata: {annotations: {agones.dev/dev-address: '::1'}}}",
                "spec.metadata.annotations: Invalid value",
            ),
            (
                "spec: {metadata: {labels: {'$': x}}}",
                "spec.metadata.labels: Invalid value",
            ),
        ],
    );
}

#[test]
fn a_port_may_be_on_an_init_container_only_if_that_lasts() {
    for (policy, problems) in [(Some("Always"), 0), (None, 1)] {
        let pod = serde_json::json!({"initContainers": [{"name": "proxy", "restartPolicy": policy}], "containers": [{"name": "game"}]});
        let spec = serde_json::json!({"ports": [{"containerPort": 1, "container": "proxy"}], "template": {"spec": pod}});
        let mut server = serde_json::json!({"metadata": {"name": "a"}, "spec": spec});
        assert_eq!(
            super::admit(Kind::GameServer, &mut server, None, &Features::ALL)
                .problems
                .len(),
            problems
        );
    }
}

#[test]
fn tls_is_refused_where_it_could_not_be_safe() {
    let server = |options: &str, port: &str, pod: &str| {
        format!(
            "{{metadata: {{annotations: {{{options}}}}}, spec: {{ports: [{{name: game, containerPort: 1, {port}}}],
              template: {{spec: {{containers: [{{name: game, image: game}}], {pod}}}}}}}}}"
        )
    };
    let (tls, tcp) = ("fleetyard.dev/tls-ports: game", "protocol: TCP");
    let twin = "protocol: TCP}, {name: plain, containerPort: 1, protocol: TCPUDP";
    for (yaml, expected) in [
        (server(tls, twin, ""), "has another host port"),
        (
            server("fleetyard.io/require-ticket: 'true'", tcp, ""),
            "unless it is the annotation",
        ),
        (
            server("}, labels: {fleetyard.dev/require-ticket: 'true'", tcp, ""),
            "unless it is the annotation",
        ),
        (
            server("fleetyard.dev/tls-ports: gmae", tcp, ""),
            r#"those are ["game"]"#,
        ),
        (server(tls, "", ""), "must have protocol: TCP"),
        (
            server(tls, "protocol: TCP, portPolicy: None", ""),
            "needs a host port",
        ),
        (
            server("fleetyard.dev/require-ticket: 'true'", tcp, ""),
            "guards the ports",
        ),
        (
            server(tls, tcp, "hostNetwork: true"),
            "could reach the plain port",
        ),
        (
            server(tls, tcp, "shareProcessNamespace: true"),
            "could read the private key",
        ),
    ] {
        let fleet = format!("{{spec: {{template: {yaml}}}}}");
        for (kind, yaml) in [(Kind::GameServer, &yaml), (Kind::Fleet, &fleet)] {
            let (_, problems) = review(kind, yaml, None);
            assert!(
                matches!(&problems[..], [sole] if sole.contains(expected)),
                "{yaml}\ngave {problems:#?}"
            );
        }
    }
    let stored = accepted(Kind::GameServer, &server(tls, tcp, ""));
    let (_, problems) = review(Kind::GameServer, &server("", tcp, ""), Some(&stored));
    assert!(
        problems[0].contains("settled when it is created"),
        "{problems:?}"
    );
}

#[test]
fn a_query_needs_a_port_that_it_can_ask_on() {
    let server = |query: &str| {
        format!(
            "{{metadata: {{annotations: {{fleetyard.dev/query: '{query}'}}}},
              spec: {{ports: [{{containerPort: 1}}, {{name: both, containerPort: 2, protocol: TCPUDP}}], POD}}}}"
        )
    };
    for query in ["a2s", "A2S: both", "minecraft:both"] {
        accepted(Kind::GameServer, &server(query));
    }
    assert_refused(
        Kind::GameServer,
        &[
            (
                &server("minecraft"),
                "spec.ports: Required value: fleetyard.dev/query needs the first port to have protocol: TCP",
            ),
            (
                &server("a2s:27015"),
                "spec.ports: Required value: fleetyard.dev/query needs a port named",
            ),
            (
                &server("steam"),
                "metadata.annotations[fleetyard.dev/query]: Invalid value",
            ),
        ],
    );
}
