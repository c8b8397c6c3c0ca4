//! Sees each server through, from its start or adoption to the removal of its containers and files.

use std::{fs, sync::atomic::Ordering, time::Duration};

use fleetyard_api::{GameServer, Key, Meta, names, problem::printable};
use fleetyard_client::Backoff;
use fleetyard_plan::instance::{Blocker, Ending};
use jiff::Timestamp;
use rustix::process::Signal;
use tokio::time::timeout;
use tokio_util::sync::CancellationToken;

use super::{HostRuntime, Tracked, remove};
use crate::{
    Engine, STOP_SIGNAL, containers,
    directory::Record,
    environment::MARKER,
    log,
    process::{self, Process},
};

/// How much longer than its game a sidecar gets to stop.
const SIDECAR_GRACE: Duration = Duration::from_secs(5);
/// How often the removal of containers is tried. What is left then is a stray for the next sweep.
/// A world's are tried until they are gone.
const REMOVALS: u32 = 10;

impl HostRuntime {
    /// A server that an earlier run started may not be what this one would start.
    fn why_outdated(&self, record: &Record) -> Option<&'static str> {
        if record.is_private && !self.0.settings.address.is_loopback() {
            Some("its ports may be on loopback, and players are now sent elsewhere")
        } else {
            let has_other_sandbox = record
                .sandbox
                .as_ref()
                .is_some_and(|sandbox| *sandbox != self.0.sandbox);
            has_other_sandbox
                .then_some("it began with another sandbox, user, data directory or --tls-key")
        }
    }

    pub(super) fn track(&self, record: Record, sidecar: Option<Process>) {
        let (key, stop) = (
            Key::new(&record.namespace, &record.name),
            CancellationToken::new(),
        );
        let ending = self
            .directory(&record.uid)
            .ending()
            .or_else(|| sidecar.is_none().then(vanished));
        let outdated = self.why_outdated(&record).filter(|_| ending.is_none());
        if let Some(why) = outdated
            && !self.0.settings.is_for_stopping
        {
            tracing::warn!("GameServer {key} gets no new match, because {why}");
        }
        let tracked = Tracked {
            uid: record.uid.clone(),
            game: record.game.clone(),
            ports: record.ports.clone(),
            requests: record.requests,
            has_tls: record.has_tls,
            world: record.world(),
            is_abandoned: false,
            blocker: match outdated {
                Some(_) => Some(Blocker::Cordoned),
                None => (!record.has_match_routes).then_some(Blocker::OldSidecar),
            },
            ending,
            is_alive: true,
            keeps_remains: false,
            since: Timestamp::now(),
            stop: stop.clone(),
        };
        self.0.servers.lock().insert(key.clone(), tracked);
        self.0.changes.push(&key);
        tokio::spawn(self.clone().supervise(key, record, sidecar, stop));
    }

    /// Sees one server through: its exit or its stopping, and then the removal of its files.
    async fn supervise(
        self,
        key: Key,
        record: Record,
        sidecar: Option<Process>,
        stop: CancellationToken,
    ) {
        if let Some(sidecar) = sidecar {
            if stop.run_until_cancelled(sidecar.exited()).await.is_none() {
                sidecar.signal(STOP_SIGNAL);
                if timeout(
                    Duration::from_secs(record.grace_seconds) + SIDECAR_GRACE,
                    sidecar.exited(),
                )
                .await
                .is_err()
                {
                    sidecar.signal(Signal::KILL);
                    sidecar.exited().await;
                }
            }
            sidecar.reap();
        }
        let directory = self.directory(&record.uid);
        let ending = directory.ending().unwrap_or_else(vanished);
        if let Some(line) = log::last_line(&directory)
            .filter(|_| ending != Ending::Completed && !stop.is_cancelled())
            && self.has_had_no_match(&key).await
        {
            tracing::warn!(
                "GameServer {key}: its last output was: {}",
                printable(&line)
            );
        }
        self.edit(&key, |server| server.ending = Some(ending));

        if let Some(engine) = record.engine.as_ref().filter(|_| directory.is_running()) {
            self.remove_containers(engine, &key, &record).await;
        } else if directory.is_running() && record.sidecar.is_of_this_boot() {
            let marker = format!("{MARKER}={}", record.uid);
            tokio::task::spawn_blocking(move || {
                process::kill_all(|pid| process::has_variable(&marker, pid))
            })
            .await
            .ok();
            directory.set_running(false).ok();
        }
        self.edit(&key, |server| server.is_alive = false);

        stop.cancelled().await;
        record.sdk_folder.map(fs::remove_dir_all);
        let keeps_remains = self
            .0
            .servers
            .lock()
            .get(&key)
            .is_some_and(|server| server.keeps_remains);
        if !keeps_remains {
            remove(&directory);
        }
        self.0.servers.lock().remove(&key);
        self.0.changes.push(&key);
    }

    /// A match's output needs a key, so none of it may reach Fleetyard's own log.
    async fn has_had_no_match(&self, key: &Key) -> bool {
        let stored = self.0.api.get::<GameServer>(key).await;
        stored.is_ok_and(|server| {
            server.is_some_and(|server| server.annotation(names::LAST_ALLOCATED).is_none())
        })
    }

    fn edit(&self, key: &Key, edit: impl FnOnce(&mut Tracked)) {
        self.0.servers.lock().get_mut(key).map(edit);
        self.0.changes.push(key);
    }

    async fn remove_containers(&self, engine: &Engine, key: &Key, record: &Record) {
        let mut backoff = Backoff::new(Duration::from_millis(100), Duration::from_secs(5));
        while let Err(error) = containers::remove(engine, &record.uid, record.grace_seconds).await {
            let is_abandoned = self
                .0
                .servers
                .lock()
                .get(key)
                .is_none_or(|server| server.is_abandoned);
            if record.world.is_some() && !is_abandoned {
                let why = format!("its containers cannot be stopped ({error})");
                self.edit(key, |server| server.blocker = Some(Blocker::Stuck(why)));
            } else if is_abandoned || backoff.failures() == REMOVALS {
                self.0.may_have_strays.store(true, Ordering::Relaxed);
                return tracing::warn!(
                    "GameServer {key}: its containers stay until the next one starts: {error}"
                );
            }
            backoff.pause().await;
        }
    }

    pub(super) async fn remove_strays(&self, engine: &Engine) {
        if self.0.may_have_strays.swap(false, Ordering::Relaxed)
            && let Err(error) = containers::remove_strays(engine, &self.0.settings.directory).await
        {
            self.0.may_have_strays.store(true, Ordering::Relaxed);
            tracing::warn!("cannot remove the containers of servers that are gone: {error}");
        }
    }
}

fn vanished() -> Ending {
    Ending::Lost {
        reason: "its sidecar is gone: it was killed, or the machine restarted".into(),
        exit_code: None,
    }
}
