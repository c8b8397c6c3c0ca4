//! Pebble, which is Let's Encrypt's authority for tests. It checks each address for real.

use std::{fs, process::Command, time::Duration};

use fleetyard_tls::Dialer;
use rustix::process::Signal;

use crate::support::*;

struct Pebble {
    process: Running,
    own_authority: String,
    first_port: u16,
}

impl Pebble {
    async fn start(instance: &Instance, lifetime_seconds: u32) -> Self {
        let (issuer, first_port) = (Issuer::new(), instance.spare_port(0));
        let own = issuer.issue(&["127.0.0.1"], Duration::from_hours(1));
        let settings = json!({"pebble": {
            "listenAddress": format!("127.0.0.1:{first_port}"),
            "managementListenAddress": format!("127.0.0.1:{}", first_port + 1),
            "httpPort": first_port + 2,
            "certificate": instance.write("pebble.crt", own.certificate),
            "privateKey": instance.write("pebble.key", own.key),
            "certificateValidityPeriod": lifetime_seconds,
        }});
        let mut pebble = Command::new("pebble");
        pebble.args(["-config", &instance.write("pebble.json", settings)]);
        // By default it dawdles, refuses some good requests, and skips some checks.
        pebble.envs([
            ("PEBBLE_VA_NOSLEEP", "1"),
            ("PEBBLE_WFE_NONCEREJECT", "0"),
            ("PEBBLE_AUTHZREUSE", "0"),
        ]);
        let pebble = Self {
            process: instance.spawn(&mut pebble),
            own_authority: instance.write("pebble-ca.crt", &issuer.0.certificate),
            first_port,
        };
        for port in [first_port, first_port + 1] {
            let dial = async || {
                pebble
                    .dialer()
                    .dial("127.0.0.1", port)
                    .await
                    .map_err(|it| it.to_string())
            };
            eventually("Pebble", dial).await;
        }
        pebble
    }

    fn dialer(&self) -> Dialer {
        Dialer::anonymous(&fs::read(&self.own_authority).unwrap()).unwrap()
    }

    async fn root(&self) -> String {
        let stream = self
            .dialer()
            .dial("127.0.0.1", self.first_port + 1)
            .await
            .unwrap();
        http(stream, "GET /roots/0", "").await.1
    }

    async fn certify(&self, instance: Instance, address: &str, port: u16) -> Yard {
        let (directory, port) = (
            format!("https://127.0.0.1:{}/dir", self.first_port),
            port.to_string(),
        );
        let flags = [
            ["--address", address],
            ["--acme-email", "ops@example.com"],
            ["--acme-directory", &directory],
            ["--acme-ca-file", &self.own_authority],
            ["--acme-port", &port],
        ];
        let yard = Yard::with(instance, flags.as_flattened()).await;
        let fleet = with_tls(
            yard.fleet("arena", 1, yard.game(&["--bind", "127.0.0.1"])),
            "agones",
        );
        yard.try_create(fleetyard_api::kind::Kind::Fleet, fleet)
            .await
            .unwrap();
        yard
    }

    fn orders(&self) -> usize {
        self.process.output().matches("Added order").count()
    }
}

#[tokio::test]
#[ignore = "needs Pebble: cargo xtask test-clients"]
async fn a_certificate_is_issued_and_renewed_for_a_name_and_for_an_ip_address() {
    let try_with = async |address| {
        let instance = Instance::new();
        let pebble = Pebble::start(&instance, 20).await;
        let yard = pebble
            .certify(instance, address, pebble.first_port + 2)
            .await;
        let answer = yard.wait_for(json!({})).await;
        assert_eq!(answer.address, address);
        let player = Dialer::anonymous(pebble.root().await.as_bytes()).unwrap();
        let dial = async || {
            player
                .dial(address, answer.ports[0].port)
                .await
                .map_err(|it| it.to_string())
        };
        let mut first = eventually("a handshake", dial).await;
        eventually("a renewal", async || {
            let later = dial().await?;
            when(
                later.get_ref().1.peer_certificates() != first.get_ref().1.peer_certificates(),
                |is_new| *is_new,
            )
        })
        .await;
        assert_eq!(say_securely(&mut first, "hello").await, "ACK: hello");
    };
    tokio::join!(try_with("localhost"), try_with("127.0.0.1"));
}

#[tokio::test]
#[ignore = "needs Pebble: cargo xtask test-clients"]
async fn a_restart_orders_nothing_after_a_success_or_a_failure() {
    for is_reachable in [true, false] {
        let instance = Instance::new();
        let pebble = Pebble::start(&instance, 86_400).await;
        let port = pebble.first_port + if is_reachable { 2 } else { 3 };
        let mut yard = pebble.certify(instance, "127.0.0.1", port).await;
        for replicas in 2..4 {
            // A new server shows that this run, too, has the certificate or knows of the failure.
            yard.cli(&["scale", "arena", &replicas.to_string()])
                .await
                .unwrap();
            if is_reachable {
                yard.settles("arena", replicas, 0).await;
            } else {
                let says_why = |why: &str| {
                    why.contains("could not check the address") && why.contains("next attempt")
                };
                yard.until("arena", |fleet: &Fleet| {
                    fleet.status.replicas as usize == replicas
                        && replica_failure(fleet).is_some_and(says_why)
                })
                .await;
            }
            assert_eq!(pebble.orders(), 1);
            yard.machine().stop(Signal::KILL).await;
            yard.restart(&[]).await;
        }
    }
}
