//! Pulls images: each once, however many servers wait for it, and without holding up any loop.

use std::{collections::BTreeMap, sync::Arc, time::Duration};

use base64::{Engine as _, engine::general_purpose::URL_SAFE};
use docker_credential::{DockerCredential, get_credential, get_podman_credential};
use fleetyard_runtime::RuntimeError;
use http::{Method, Request};
use k8s_openapi::api::core::v1::Container;
use parking_lot::Mutex;
use serde::Deserialize;
use serde_json::{Value, json};
use tokio::{
    io::AsyncBufReadExt,
    time::{Instant, sleep, timeout},
};

use super::logins::Login;
use crate::engine::{Engine, EngineError, query};

/// How long the outcome of a pull stands for the servers that come after it.
const OUTCOME_STANDS: Duration = Duration::from_secs(5);
const REPORT_EVERY: Duration = Duration::from_secs(1);
const STALL_LIMIT: Duration = Duration::from_mins(5);
const DOCKER_HUB: &str = "https://index.docker.io/v1/";

#[derive(Clone, Default)]
pub struct Images(Arc<Mutex<BTreeMap<String, Pull>>>);

#[derive(Clone)]
enum Pull {
    Running(String),
    Done,
    Failed(String),
}

/// One line of the engine's account of a pull.
#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct PullProgress {
    id: String,
    status: String,
    progress_detail: Bytes,
    /// Newer engines give only the detail.
    error: Option<String>,
    error_detail: Option<ErrorDetail>,
}

impl PullProgress {
    fn failure(&self) -> Option<String> {
        self.error
            .as_ref()
            .or(self.error_detail.as_ref().map(|detail| &detail.message))
            .cloned()
    }
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct ErrorDetail {
    message: String,
}

#[derive(Clone, Copy, Default, Deserialize)]
#[serde(default)]
struct Bytes {
    current: i64,
    total: i64,
}

impl Images {
    /// Succeeds once the container's image is there. `logins` are tried before the user's own.
    ///
    /// Unlike in Kubernetes, `latest` does not imply Always, so that an image that was just built here runs.
    pub async fn provide(
        &self,
        engine: &Engine,
        container: &Container,
        logins: &[Login],
    ) -> Result<(), RuntimeError> {
        let (image, policy) = (
            container.image.as_deref().unwrap_or_default(),
            container.image_pull_policy.as_deref(),
        );
        let known = self.0.lock().get(image).cloned();
        if !matches!(known, Some(Pull::Running(_))) && policy != Some("Always") {
            match engine
                .call(Method::GET, &format!("/images/{image}/json"), None)
                .await
            {
                Ok(_) => return Ok(()),
                Err(error) if !error.is_not_found() => {
                    return Err(RuntimeError::Refused(error.to_string()));
                }
                Err(_) if policy == Some("Never") => {
                    let why = format!(
                        "the image {image} is not on this machine, and its imagePullPolicy is Never"
                    );
                    return Err(RuntimeError::Refused(why));
                }
                Err(_) => {}
            }
        }
        let mut pulls = self.0.lock();
        let begin = || {
            tokio::spawn(self.clone().see_through(
                engine.clone(),
                image.into(),
                Login::matching(logins, image),
            ));
            Pull::Running(format!("pulling {image}"))
        };
        match pulls.entry(image.into()).or_insert_with(begin).clone() {
            Pull::Running(progress) => Err(RuntimeError::Preparing(progress)),
            Pull::Done => Ok(()),
            Pull::Failed(reason) => Err(RuntimeError::Refused(reason)),
        }
    }

    async fn see_through(self, engine: Engine, image: String, logins: Vec<Login>) {
        tracing::info!("pulling {image}");
        let outcome = match self.pull(&engine, &image, logins).await {
            Ok(()) => {
                tracing::info!("pulled {image}");
                Pull::Done
            }
            Err(error @ EngineError::Refused(..)) => Pull::Failed(format!(
                "cannot pull {image}: {error}. Check its name and tag; if it is private, run `docker login` as this user"
            )),
            Err(error) => Pull::Failed(format!("cannot pull {image}: {error}")),
        };
        self.0.lock().insert(image.clone(), outcome);
        // A server with several images needs all of their outcomes at once.
        sleep(OUTCOME_STANDS).await;
        while self
            .0
            .lock()
            .values()
            .any(|pull| matches!(pull, Pull::Running(_)))
        {
            sleep(OUTCOME_STANDS).await;
        }
        self.0.lock().remove(&image);
    }

    /// Tries each login in turn, and last the user's own or none.
    async fn pull(
        &self,
        engine: &Engine,
        image: &str,
        logins: Vec<Login>,
    ) -> Result<(), EngineError> {
        let (registry, mut first_refusal) = (registry(image).to_owned(), None);
        for Login {
            username,
            password,
            identitytoken,
            ..
        } in logins
        {
            let login = json!({"serveraddress": registry, "username": username, "password": password, "identitytoken": identitytoken});
            match self.pull_as(engine, image, Some(login)).await {
                Err(refusal @ EngineError::Refused(..)) => {
                    first_refusal = first_refusal.or(Some(refusal))
                }
                outcome => return outcome,
            }
        }
        // A credential helper is a program, and may be slow.
        let own = tokio::task::spawn_blocking(move || own_login(&registry))
            .await
            .unwrap_or_default();
        self.pull_as(engine, image, own)
            .await
            .map_err(|error| first_refusal.unwrap_or(error))
    }

    async fn pull_as(
        &self,
        engine: &Engine,
        image: &str,
        login: Option<Value>,
    ) -> Result<(), EngineError> {
        let login = login.map(|login| URL_SAFE.encode(login.to_string()));
        let request = Request::post(format!(
            "/images/create?{}",
            query(&[("fromImage", &tagged(image))])
        ));
        let request = login.into_iter().fold(request, |request, login| {
            request.header("X-Registry-Auth", login)
        });
        let stalled = |elapsed: tokio::time::error::Elapsed| engine.unreachable(elapsed.into());
        let mut lines = timeout(STALL_LIMIT, engine.open(request, None))
            .await
            .map_err(stalled)??
            .lines();

        let (mut layers, mut reported) = (BTreeMap::<String, Bytes>::new(), None::<Instant>);
        while let Some(text) = timeout(STALL_LIMIT, lines.next_line())
            .await
            .map_err(stalled)?
            .map_err(|error| engine.unreachable(error))?
        {
            let line: PullProgress = serde_json::from_str(&text).unwrap_or_default();
            let (
                failure,
                PullProgress {
                    id,
                    status,
                    progress_detail,
                    ..
                },
            ) = (line.failure(), line);
            match (failure, status.as_str()) {
                (Some(error), _) => return Err(EngineError::Refused(500, error)),
                (None, "Downloading") => drop(layers.insert(id, progress_detail)),
                (None, "Download complete") => layers
                    .get_mut(&id)
                    .into_iter()
                    .for_each(|layer| layer.current = layer.total),
                _ => {}
            }
            if !layers.is_empty() && reported.is_none_or(|time| time.elapsed() >= REPORT_EVERY) {
                let mib = |part: fn(&Bytes) -> i64| {
                    layers.values().map(part).fold(0, i64::saturating_add) >> 20
                };
                let progress = format!(
                    "pulling {image}: {} of {} MiB",
                    mib(|it| it.current),
                    mib(|it| it.total)
                );
                tracing::info!("{progress}");
                self.0.lock().insert(image.into(), Pull::Running(progress));
                reported = Some(Instant::now());
            }
        }
        Ok(())
    }
}

fn own_login(registry: &str) -> Option<Value> {
    Some(
        match get_credential(registry)
            .or_else(|_| get_podman_credential(registry))
            .ok()?
        {
            DockerCredential::IdentityToken(token) => {
                json!({"serveraddress": registry, "identitytoken": token})
            }
            DockerCredential::UsernamePassword(name, password) => {
                json!({"serveraddress": registry, "username": name, "password": password})
            }
        },
    )
}

fn registry(image: &str) -> &str {
    let first = image.split_once('/').map(|(first, _)| first);
    first
        .filter(|host| (host.contains(['.', ':']) || *host == "localhost") && *host != "docker.io")
        .unwrap_or(DOCKER_HUB)
}

/// Adds `latest` to an image that has no tag, for which the engine would pull every one.
fn tagged(image: &str) -> String {
    let has_tag = image
        .rsplit('/')
        .next()
        .is_some_and(|name| name.contains(':'));
    if has_tag {
        image.into()
    } else {
        format!("{image}:latest")
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_pulls_failure_is_read_from_either_field() {
        let failure = |text| {
            serde_json::from_str::<PullProgress>(text)
                .unwrap()
                .failure()
        };
        assert_eq!(failure(r#"{"error": "denied"}"#).unwrap(), "denied");
        assert_eq!(
            failure(r#"{"errorDetail": {"code": 401, "message": "denied"}}"#).unwrap(),
            "denied"
        );
        assert_eq!(failure(r#"{"status": "Downloading"}"#), None);
    }

    #[test]
    fn a_login_goes_only_to_the_images_own_registry() {
        for (image, host, pulled) in [
            ("game", DOCKER_HUB, "game:latest"),
            ("studio/game:1.2", DOCKER_HUB, "studio/game:1.2"),
            (
                "docker.io/studio/game",
                DOCKER_HUB,
                "docker.io/studio/game:latest",
            ),
            (
                "localhost:5000/game",
                "localhost:5000",
                "localhost:5000/game:latest",
            ),
            (
                "registry.example/game@sha256:ab",
                "registry.example",
                "registry.example/game@sha256:ab",
            ),
        ] {
            assert_eq!((registry(image), tagged(image).as_str()), (host, pulled));
        }
    }
}
