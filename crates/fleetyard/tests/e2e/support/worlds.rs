use std::{fs, os::unix::fs::PermissionsExt};

use fleetyard_api::kind::Kind;
use http::Method;

use super::*;

impl Yard {
    /// Makes the Fleet `realm`, whose worlds may set `GAME_MOTD`. Returns an operator's backend.
    pub async fn realm(&self, mut game: Value) -> Backend {
        let pod = &mut game["template"]["spec"];
        pod["terminationGracePeriodSeconds"] = 60.into();
        pod["containers"][0]["env"] = json!([{"name": "GAME_SECRET", "value": "hidden"}]);
        let fleet = merged(
            self.fleet("realm", 0, game),
            option("world-env", "GAME_MOTD"),
        );
        self.try_create(Kind::Fleet, fleet).await.unwrap();
        self.backend("operator", "--role operator").await
    }

    /// The test cluster has no provisioner, so this makes a volume that waits for the world's claim.
    pub async fn provide_volume(&self, world: &str) {
        if self.instance.is_some() {
            return;
        }
        let name = format!("{}-{world}", self.namespace);
        let folder = self.kubeconfig.with_file_name("volumes").join(&name);
        fs::create_dir_all(&folder).unwrap();
        fs::set_permissions(&folder, fs::Permissions::from_mode(0o777)).unwrap();
        let claim =
            json!({"namespace": self.namespace, "name": format!("fleetyard-world-{world}")});
        let spec = json!({"accessModes": ["ReadWriteOnce"], "capacity": {"storage": "1Gi"}, "hostPath": {"path": folder}, "claimRef": claim});
        let volume = json!({"metadata": {"name": name}, "spec": spec});
        self.api
            .call::<Value>(Method::POST, "/api/v1/persistentvolumes", Some(&volume))
            .await
            .unwrap();
    }

    /// Creates a world of the Fleet `realm`. `more` is merged into the request.
    pub async fn add_world(&self, backend: &Backend, name: &str, more: Value) -> Value {
        self.provide_volume(name).await;
        backend
            .call(
                &format!("PUT /worlds/{name}"),
                merged(json!({"fleet": "realm"}), more),
            )
            .await
    }

    pub async fn world_is(&self, name: &str, state: WorldState) -> World {
        self.until(name, |world: &World| world.status.state == state)
            .await
    }
}

impl Backend {
    pub async fn join(&self, world: &str, player: &str) -> Value {
        self.call(
            &format!("POST /worlds/{world}/players"),
            json!({"players": [player], "wait": "3m"}),
        )
        .await
    }

    pub async fn visit(&self, world: &str) -> Player {
        Player::in_match(&self.join(world, "ann").await)
    }

    pub async fn put_to_sleep(&self, world: &str) {
        let stopped = self
            .call(&format!("POST /worlds/{world}/stop?wait=3m"), Value::Null)
            .await;
        assert_eq!(stopped["state"], "asleep", "{stopped}");
    }
}
