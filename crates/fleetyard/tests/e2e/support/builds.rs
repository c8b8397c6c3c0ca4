//! GameServerBuilds, and a matchmaker that was written for Thundernetes.

use fleetyard_api::{Random, kind::Kind};
use tokio::net::TcpStream;

use super::*;

pub fn uuid() -> String {
    Random::system().uid()
}

impl Yard {
    /// A build of the example game. `spec` is merged into its spec.
    pub fn build(&self, name: &str, arguments: &[&str], spec: Value) -> Value {
        let mut template = self.game(arguments)["template"].take();
        template["spec"]["containers"][0]["ports"] = json!([{"name": "game", "containerPort": 7654, "protocol": "UDP"}, {"name": "rcon", "containerPort": 7654}]);
        let defaults = json!({"titleID": "1E03", "buildID": uuid(), "standingBy": 1, "max": 4, "portsToExpose": [7654], "template": template});
        // A busy test machine must not be mistaken for a hung game.
        let patience = json!({"fleetyard.dev/heartbeat-timeout": "2m", "fleetyard.dev/first-heartbeat-timeout": "3m"});
        json!({"apiVersion": "mps.playfab.com/v1alpha1", "kind": "GameServerBuild", "metadata": {"name": name, "annotations": patience}, "spec": merged(defaults, spec)})
    }

    /// Returns the build's id.
    pub async fn create_build(&self, build: Value) -> String {
        self.try_create(Kind::GameServerBuild, build).await.unwrap()["spec"]["buildID"]
            .as_str()
            .unwrap()
            .into()
    }

    pub async fn servers_of(&self, build: &str) -> Vec<GameServer> {
        self.list(&format!("BuildName={build}")).await
    }

    /// Waits until the build has exactly these servers and says so, and returns the idle ones.
    pub async fn stands(&self, build: &str, standing_by: usize, active: usize) -> Vec<GameServer> {
        self.until(build, |_: &Fleet| true).await;
        let idle = self.settles(build, standing_by, active).await;
        self.until(build, |found: &GameServerBuild| {
            (
                found.status.current_standing_by as usize,
                found.status.current_active as usize,
            ) == (standing_by, active)
        })
        .await;
        idle
    }

    /// Calls the port that needs no certificate.
    pub async fn thundernetes(&self) -> Matchmaker {
        Matchmaker(match &self.instance {
            Some(instance) => {
                let printed = instance.up.as_ref().unwrap().output();
                printed
                    .split("Allocation  http://")
                    .nth(1)
                    .unwrap()
                    .split(' ')
                    .next()
                    .unwrap()
                    .into()
            }
            None => {
                self.service_address("thundernetes-controller-manager")
                    .await
            }
        })
    }
}

pub struct Matchmaker(pub String);

impl Matchmaker {
    pub async fn send(&self, method: &str, body: &str) -> (u16, String) {
        http(
            TcpStream::connect(&self.0).await.unwrap(),
            &format!("{method} /api/v1/allocate"),
            body,
        )
        .await
    }

    pub async fn ask(&self, build_id: &str, session: &str) -> (u16, String) {
        self.send(
            "POST",
            &json!({"buildID": build_id, "sessionID": session}).to_string(),
        )
        .await
    }

    /// Takes a server that is known to be standing by.
    pub async fn allocate(&self, build_id: &str) -> Player {
        let (code, reply) = self.ask(build_id, &uuid()).await;
        assert_eq!(code, 200, "{reply}");
        Self::player(&reply)
    }

    pub fn player(reply: &str) -> Player {
        let reply: Value = serde_json::from_str(reply).unwrap();
        let host_port = reply["Ports"]
            .as_str()
            .unwrap()
            .split([':', ','])
            .nth(1)
            .unwrap();
        Player::at(
            reply["IPV4Address"].as_str().unwrap(),
            host_port.parse().unwrap(),
        )
    }
}
