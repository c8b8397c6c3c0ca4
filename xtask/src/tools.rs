//! Programs from conda-forge and PyPI, kept in the user's cache directory, and from Debian.

use std::{env, fs, path::Path, process::Command};

use anyhow::{Result, ensure};

use crate::shell::{Run, command, search_path, tools_folder};

pub struct Toolset {
    name: &'static str,
    packages: &'static str,
}

pub const CLIENTS: Toolset = Toolset {
    name: "clients",
    packages: "kubernetes-client=1.34 kubernetes-helm=4 shellcheck",
};
pub const LINTERS: Toolset = Toolset {
    name: "linters",
    packages: "actionlint cargo-deny",
};
pub const NODE: Toolset = Toolset {
    name: "node",
    packages: "nodejs",
};

pub const SERVERS: Toolset = Toolset {
    name: "servers",
    packages: "kubernetes-server=1.34 kubernetes-node=1.34 coredns",
};

/// What a node needs of the system.
pub const FOR_A_NODE: &str = "busybox-static containerd containernetworking-plugins etcd-server iproute2 iptables procps runc";

pub const FOR_AN_ENGINE: &str =
    "apache2-utils busybox-static docker-registry docker.io iproute2 iptables netcat-openbsd";
/// The package's own server is not used. Each test starts one on a free port.
pub const FOR_HISTORY: &str = "postgresql";
const PYTHON_PACKAGES: &str =
    "schemathesis==4.32.5 openapi-python-client==0.29.1 standardwebhooks==1.4.2";

pub const FOR_PACKAGES: &str = "man-db netcat-openbsd systemd-container";

pub const FOR_GUIDES: &str = "curl iproute2 jq netcat-openbsd openssl python3";

pub const FOR_FAULTS: &str = "libfaketime mount";

pub fn install_from_debian(packages: &str) -> Result<()> {
    let query = command("dpkg-query --show --showformat=${db:Status-Status},")
        .args(packages.split(' '))
        .read();
    if query.is_ok_and(|states| {
        states
            .split_terminator(',')
            .all(|state| state == "installed")
    }) {
        return Ok(());
    }
    ensure!(
        is_on_path("apt-get"),
        "this needs Debian or Ubuntu, for the packages {packages}"
    );
    command("apt-get update -qq").run()?;
    command(&format!(
        "apt-get install --yes -qq --no-install-recommends {packages}"
    ))
    .env("DEBIAN_FRONTEND", "noninteractive")
    .read()
    .map(drop)
}

/// Has `make` fill the folder of this `name`, unless a receipt there shows that it has these `packages` already.
fn install_once(name: &str, packages: &str, make: impl FnOnce(&Path) -> Result<()>) -> Result<()> {
    let prefix = tools_folder().join(name);
    let receipt = prefix.join("installed-by-xtask");
    if fs::read_to_string(&receipt).is_ok_and(|installed| installed == packages) {
        return Ok(());
    }
    make(&prefix)?;
    Ok(fs::write(receipt, packages)?)
}

pub fn install(toolset: Toolset) -> Result<()> {
    install_once(toolset.name, toolset.packages, |prefix| {
        ensure!(
            is_on_path("micromamba"),
            "micromamba is needed to install {}. Get it from https://mamba.readthedocs.io and put it on the PATH",
            toolset.packages
        );
        fs::remove_dir_all(prefix).ok();
        command(&format!(
            "micromamba create --yes --quiet --channel conda-forge {} --prefix",
            toolset.packages
        ))
        .arg(prefix)
        .run()
    })
}

/// Installs Python's tools for OpenAPI and webhooks, in an environment of their own. They bring ruff with them.
pub fn install_python_tools() -> Result<()> {
    install_once("python", PYTHON_PACKAGES, |prefix| {
        fs::remove_dir_all(prefix).ok();
        command("python3 -m venv").arg(prefix).run()?;
        Command::new(prefix.join("bin/pip"))
            .args(["install", "--quiet", "--disable-pip-version-check"])
            .args(PYTHON_PACKAGES.split(' '))
            .run()
    })
}

pub fn is_on_path(program: &str) -> bool {
    env::split_paths(&search_path()).any(|folder| folder.join(program).is_file())
}

pub fn install_clients() -> Result<()> {
    if !is_on_path("chromium") {
        install_from_debian("chromium")?;
    }
    install_from_debian("minetest-server openarena-server pebble qstat")?;
    install(CLIENTS)?;
    install_python_tools()?;
    install_node_packages()
}

pub fn install_node_packages() -> Result<()> {
    if !is_on_path("npm") {
        install(NODE)?;
    }
    command("npm ls")
        .read()
        .or_else(|_| {
            command("npm install --no-package-lock --no-audit --no-fund --loglevel error").read()
        })
        .map(drop)
}
