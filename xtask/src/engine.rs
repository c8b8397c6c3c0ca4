//! A container engine and a private registry of the tests' own, in a sandbox.

use std::{fs, process::Command};

use anyhow::Result;
use clap::Args;
use data_encoding::BASE64;
use serde_json::json;

use crate::{
    dist,
    e2e::Tests,
    sandbox::Sandbox,
    shell::{Run, command},
    tools,
};

const D: &str = "/var/tmp/fleetyard-engine";
const SANDBOX: Sandbox = Sandbox {
    network: "fleetyard-engine",
    directory: D,
};
/// As the tests know them.
const REGISTRY: &str = "127.0.0.1:5000";
const USER: &str = "studio";
const PASSWORD: &str = "open-sesame";

#[derive(Args)]
pub struct Arguments {
    /// The tests whose names start with this. Those of behaviour:: run on images too
    #[arg(default_value = "containers::")]
    prefix: String,
    /// Use Podman instead of Docker
    #[arg(long)]
    podman: bool,
}

pub fn test(Arguments { prefix, podman }: &Arguments) -> Result<()> {
    tools::install_from_debian(tools::FOR_AN_ENGINE)?;
    if *podman {
        tools::install_from_debian("podman")?;
    }
    let tests = Tests::build()?;
    down()?;
    let outcome = up(*podman).and_then(|()| {
        let mut wrapper = inside("");
        wrapper.env("FLEETYARD_TEST_ENGINE", format!("unix://{D}/engine.sock"));
        tests.run(wrapper, "--include-ignored --test-threads=2", |name| {
            name.starts_with(prefix)
        })
    });
    outcome.and(down())
}

fn up(podman: bool) -> Result<()> {
    SANDBOX.create()?;
    command(&format!("htpasswd -cbB {D}/users {USER} {PASSWORD}")).read()?;
    let registry = json!({
        "version": "0.1",
        "http": {"addr": REGISTRY},
        "storage": {"filesystem": {"rootdirectory": SANDBOX.path("registry")}},
        "auth": {"htpasswd": {"realm": "tests", "path": SANDBOX.path("users")}},
    });
    fs::write(SANDBOX.path("registry.json"), registry.to_string())?;
    SANDBOX.start(
        "registry",
        &mut inside(&format!("docker-registry serve {D}/registry.json")),
    )?;

    fs::write(SANDBOX.path("daemon.json"), "{}")?;
    fs::write(
        SANDBOX.path("registries.conf"),
        format!("[[registry]]\nlocation = '{REGISTRY}'\ninsecure = true\n"),
    )?;
    // Podman's own defaults can be above the machine's hard limits.
    fs::write(
        SANDBOX.path("containers.conf"),
        "[containers]\ndefault_ulimits = ['nofile=1024:1024', 'nproc=4096:4096']\n",
    )?;
    let engine = if podman {
        format!(
            "podman --root {D}/root --runroot {D}/run --tmpdir {D}/tmp --cgroup-manager cgroupfs system service --time 0 unix://{D}/engine.sock"
        )
    } else {
        format!(
            "dockerd --config-file {D}/daemon.json --data-root {D}/root --exec-root {D}/run --pidfile {D}/engine.pid --host unix://{D}/engine.sock"
        )
    };
    SANDBOX.start(
        "engine",
        inside(&engine)
            .env(
                "CONTAINERS_REGISTRIES_CONF",
                SANDBOX.path("registries.conf"),
            )
            .env("CONTAINERS_CONF", SANDBOX.path("containers.conf"))
            // Or Podman would pull with the login for anyone.
            .env("DOCKER_CONFIG", SANDBOX.path("no-login")),
    )?;
    SANDBOX.await_success(&mut inside("docker version"))?;

    for image in [dist::test_image()?, dist::busybox_image()?] {
        inside("docker load --quiet").feed(&image)?;
    }
    // What `docker login` would write. Podman lets it log in only over TLS.
    let login = json!({"auths": {REGISTRY: {"auth": BASE64.encode(format!("{USER}:{PASSWORD}").as_bytes())}}});
    fs::create_dir_all(SANDBOX.path("client"))?;
    fs::write(SANDBOX.path("client/config.json"), login.to_string())?;
    for name in ["by-login", "by-secret"] {
        let private = format!("{REGISTRY}/{name}:latest");
        for step in [
            format!("tag {} {private}", dist::BUSYBOX_IMAGE),
            format!("push {private}"),
            format!("rmi {private}"),
        ] {
            SANDBOX.await_success(&mut inside(&format!("docker {step}")))?;
        }
    }
    Ok(())
}

fn down() -> Result<()> {
    for container in inside("docker ps --all --quiet")
        .read()
        .unwrap_or_default()
        .split_whitespace()
    {
        inside("docker rm --force").arg(container).read().ok();
    }
    SANDBOX.destroy()
}

fn inside(words: &str) -> Command {
    let mut command = SANDBOX.command(words);
    command
        .env("DOCKER_HOST", format!("unix://{D}/engine.sock"))
        .env("DOCKER_CONFIG", SANDBOX.path("client"));
    command
}
