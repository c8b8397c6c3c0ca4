//! The cluster and two machines as regions, each in a network namespace of its own.

use fleetyard_api::kind::Kind;

use super::*;

/// A network namespace, with a cable to the cluster's.
struct Network {
    name: String,
    address: String,
}

async fn ip(words: &str) {
    let mut command = Command::new("ip");
    command.args(words.split(' '));
    run(command).await.unwrap();
}

impl Network {
    async fn new(number: u8) -> Self {
        let (name, subnet) = (
            format!("fy-{:08x}", fastrand::u32(..)),
            format!("10.99.{number}"),
        );
        let network = Self {
            name: name.clone(),
            address: format!("{subnet}.2"),
        };
        for step in [
            format!("netns add {name}"),
            format!("link add {name} type veth peer name eth0 netns {name}"),
            format!("address add {subnet}.1/24 dev {name}"),
            format!("link set {name} up"),
            format!("-n {name} address add {subnet}.2/24 dev eth0"),
            format!("-n {name} link set eth0 up"),
            format!("-n {name} link set lo up"),
            format!("-n {name} route add default via {subnet}.1"),
        ] {
            ip(&step).await;
        }
        network
    }

    async fn machine(&self, region: &'static str, namespace: &str) -> Region {
        let mut instance = Instance::new();
        let plain = instance.up_command(&[
            "--region",
            region,
            "--address",
            &self.address,
            "--api-bind",
            &self.address,
        ]);
        let mut up = Command::new("nsenter");
        up.arg(format!("--net=/run/netns/{}", self.name))
            .arg(plain.get_program())
            .args(plain.get_args());
        up.envs(
            plain
                .get_envs()
                .filter_map(|(name, value)| Some((name, value?))),
        );
        let running = instance.spawn(&mut up);
        instance.up.insert(running).printed("Kubeconfig").await;
        let mut yard = Yard::on(instance).await;
        yard.kubectl(&format!("create namespace {namespace}"))
            .await
            .unwrap();
        yard.namespace = namespace.into();
        Region::of(region, yard).await
    }
}

impl Drop for Network {
    fn drop(&mut self) {
        for kind in ["link", "netns"] {
            Command::new("ip")
                .args([kind, "delete", &self.name])
                .output()
                .ok();
        }
    }
}

#[tokio::test]
#[ignore = "needs a cluster: cargo xtask test-cluster"]
async fn two_machines_and_the_cluster_place_fail_over_and_show_each_others_matches() {
    let cloud = Region::of("cloud", Yard::in_cluster().await).await;
    let networks = [Network::new(1).await, Network::new(2).await];
    let eu = networks[0].machine("eu", &cloud.yard.namespace).await;
    let us = networks[1].machine("us", &cloud.yard.namespace).await;
    for Region { yard, .. } in [&eu, &us, &cloud] {
        yard.warm(yard.fleet("arena", 2, yard.game(&[]))).await;
    }
    join_up(&[&eu, &us, &cloud]).await;
    assert_eq!(
        eu.sees("cloud", "up").await["ping"]["udp"],
        "ping.play.test:50000"
    );

    for (asked, region) in [(&cloud, "us"), (&us, "eu"), (&eu, "cloud")] {
        let found = asked.start_near(&format!("in-{region}"), region).await;
        assert_eq!(found["region"], region);
        assert!(
            Player::in_match(&found)
                .join(&ticket_of(&found, "ann"))
                .await
                .contains("ann")
        );
    }
    assert_eq!(us.backend.search("").await, ["in-cloud", "in-eu", "in-us"]);
    assert!(
        cloud
            .yard
            .cli(&["logs", "match/in-eu"])
            .await
            .unwrap()
            .contains("Ready")
    );

    ip(&format!("link set {} down", networks[1].name)).await;
    let moved = eu.start_near("moved", "us").await;
    assert_eq!(
        [&moved["region"], &moved["placement"]["reason"]],
        ["cloud", "failover"]
    );
    cloud.sees("us", "down").await;
    assert!(
        cloud
            .yard
            .cli(&["region", "list"])
            .await
            .unwrap()
            .contains("down")
    );
    ip(&format!("link set {} up", networks[1].name)).await;
    for other in ["eu", "cloud"] {
        us.sees(other, "up").await;
    }
    us.yard.settles("arena", 1, 1).await;
    assert_eq!(
        us.start_near("moved", "us").await["server"],
        moved["server"]
    );
    us.backend
        .call("DELETE /matches/in-cloud", Value::Null)
        .await;
    assert_eq!(eu.backend.ended("in-cloud").await["outcome"], "stopped");
    cloud.yard.delete(Kind::Fleet, "arena", "Background").await;
    for name in ["eu", "us"] {
        cloud.yard.cli(&["region", "remove", name]).await.unwrap();
    }
}
